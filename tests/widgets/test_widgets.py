import gc
import subprocess
import sys
import weakref
from html.parser import HTMLParser

import ipywidgets
import pytest
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell

import tokview
from tests.support import small
from tests.support.oracle import CHAT
from tokview import (
    DatasetView,
    Playground,
    SpecialTokenEditor,
    TokenizerDiff,
    TokenizerView,
    TokviewError,
    VocabTable,
    example_tokenizer,
)

ATTACK = "<img src=x onerror=alert(1)>"


def parsed(html):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(html)
    return tags, "".join(texts)


def test_the_repr_is_short_and_stable(tok):
    assert repr(TokenizerView(tok)) == (
        "TokenizerView: example\n"
        "  byte-level BPE, 1,014 tokens, 24 added, max length 2,048\n"
        "  roles: bos '<|bos|>' (990) and eos '<|eos|>' (991)"
    )


def test_an_edit_from_python_reaches_every_view_at_once(tok, bench):
    views = [kind(tok) for kind in (TokenizerView, VocabTable, Playground, SpecialTokenEditor)]
    bench.add("<a>")
    assert [view._summary["size"] for view in views] == [1015] * 4


def test_a_token_is_text_in_every_static_display(tok, bench):
    bench.add(ATTACK)
    bench.set_role("pad_token", ATTACK)
    pages = [
        TokenizerView(tok)._repr_mimebundle_()[0]["text/html"],
        TokenizerDiff(example_tokenizer(), tok)._repr_mimebundle_()[0]["text/html"],
        bench.encode(ATTACK)._repr_html_(),
        bench.encode_chat([{**CHAT[0], "content": ATTACK}])._repr_html_(),
        bench.explain(ATTACK)._repr_html_(),
        bench.compare(ATTACK, tok)._repr_html_(),
    ]
    for tags, text in map(parsed, pages):
        assert not tags & {"img", "script"}
        assert ATTACK in text.replace("·", " ")


def test_the_static_summary_stays_under_20_kb(tok, bench):
    bench.add([f"{'<&' * 400}{chr(0x4E00 + n)}" for n in range(500)])
    for n in range(60):
        bench.set_role(f"r{n}_token", 1014 + n)
    html = TokenizerView(tok)._repr_mimebundle_()[0]["text/html"]
    assert len(html.encode()) < 20_000
    assert "<|reserved_0…19|>" in parsed(html)[1]


@pytest.mark.parametrize("roles", [{}, {"pad_token": "t1", "eos_token": "t1"}])
def test_a_display_does_not_read_the_whole_vocabulary(roles, monkeypatch):
    tok = small.huge(50_000)
    tok.add_special_tokens(roles)
    tok.chat_template = "{% for m in messages %}<|turn|>{{ m.content }}{% endfor %}"
    view = TokenizerView(tok)
    base = view.workbench._session.read().state.base
    read, token_of = [], base._token
    monkeypatch.setattr(base, "_token", lambda id_: read.append(id_) or token_of(id_))
    assert "template-marker-split" in view._repr_mimebundle_()[0]["text/html"]
    assert 0 < len(read) < 5_000


def test_selection_and_filtered_rows_are_data_frames(tok):
    table = VocabTable(tok, query="reserved_1")
    assert len(table.filtered) == 11
    table.selected_ids = [991, 5]
    assert list(table.selection.token) == tok.convert_ids_to_tokens([5, 991])


def test_bad_arguments_are_errors(tok):
    with pytest.raises(TypeError, match="hieght"):
        TokenizerView(tok, hieght=300)
    for make in (lambda: Playground(tok, text="\ud800"), lambda: VocabTable(tok, height="tall")):
        with pytest.raises(TokviewError):
            make()


def test_a_layout_and_other_traits_are_passed_on(tok):
    own = ipywidgets.Layout(width="50%")
    assert VocabTable(tok, layout=own).layout is own
    layout = Playground(tok, layout={"border_top": "1px solid"}).layout
    assert (layout.border_top, layout.width) == ("1px solid", "100%")
    assert VocabTable(tok, selected_ids=[5]).selection.id.tolist() == [5]


def test_close_releases_the_tokenizer():
    tok = example_tokenizer()
    views = [TokenizerView(tok), DatasetView(tok, ["a"]), TokenizerDiff(tok, tok)]
    views[0].workbench.add("<a>")
    alive = weakref.ref(tok)
    del tok
    gc.collect()
    assert alive() is not None
    for view in views:
        view.close()
    gc.collect()
    assert alive() is None


def test_the_first_rows_need_neither_pandas_nor_pyarrow(tok, tmp_path):
    tok.backend_tokenizer.save(str(tmp_path / "t.json"))
    script = f"""
import sys, tokenizers, tokview
raw = tokenizers.Tokenizer.from_file({str(tmp_path / "t.json")!r})
bench = tokview.Workbench(raw)
sys.modules["pandas"] = sys.modules["pyarrow"] = None
view = tokview.TokenizerView(bench)
view._repr_mimebundle_()
print(len(view._first_page["rows"]), [found.code for found in bench.check()])
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout.strip() == "64 ['pad-missing']", printed.stderr


def test_the_extension_shows_the_view_and_unloading_restores_the_repr(tok):
    shell = InteractiveShell.instance()
    shell.display_formatter.active_types = shell.display_formatter.format_types
    widget_type = "application/vnd.jupyter.widget-view+json"
    shell.run_line_magic("load_ext", tokview.__name__)
    for subject in (tok, tok.backend_tokenizer):
        shown = shell.display_formatter.format(subject)[0]
        assert widget_type in shown
        assert shown["text/plain"].startswith("Workbench: ")
    shell.run_line_magic("unload_ext", tokview.__name__)
    assert shell.display_formatter.format(tok)[0] == {"text/plain": repr(tok)}
    InteractiveShell.clear_instance()


def test_ipython_gets_the_fallback_from_an_open_widget_and_none_from_a_closed_one(tok):
    view, formatter = TokenizerView(tok), DisplayFormatter()
    assert {"text/html", "application/vnd.jupyter.widget-view+json"} < set(
        formatter.format(view)[0]
    )
    view.close()
    assert formatter.format(view)[0] == {"text/plain": "TokenizerView (closed)"}
