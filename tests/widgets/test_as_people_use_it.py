"""What people paste, type and search for, and what the widgets then get from the kernel."""

import json
import sys

import pandas as pd
import pytest
from tokenizers import Tokenizer

from tests.support import real, small
from tests.support.requests import ask
from tokview import InputError, TokenizerView, Workbench, diff, example_tokenizer

IDS = [[990, 20, 991], [990, 21, 991]]


@pytest.mark.parametrize(
    ("printed", "ids"),
    [
        ("torch.Size([1, 3]) tensor([[990, 20, 991]])", IDS[:1]),
        ("Shape: torch.Size([2, 3])\nInput IDs: tensor([[990, 20, 991],\n [990, 21, 991]])", IDS),
        ("Input IDs shape: torch.Size([3])\nInput IDs: [990, 20, 991]", IDS[:1]),
        (str(pd.Series(IDS, name="input_ids")), IDS),
        (str(pd.Series(IDS[0], index=[7, 3, 5])), IDS[:1]),
        (str(pd.DataFrame({"input_ids": IDS})), IDS),
        (str(pd.DataFrame({"input_ids": IDS[0]})), IDS[:1]),
        (pd.Series(IDS[0]).to_string(), IDS[:1]),
        ("(1, 3) [[990  20 991]]", IDS[:1]),
        ("(3,) array([990,  20, 991])", IDS[:1]),
        ("shape: (3,) [990 20 991]", IDS[:1]),
        ("Shape: torch.Size([1, 3])\ntensor([[990, 20, 991]])", IDS[:1]),
        ("Input IDs shape: [1, 3] [[990, 20, 991]]", IDS[:1]),
        ("Batch size: 2\n[[990, 20, 991], [990, 21, 991]]", IDS),
        ("ids: 990 20 991 shape: 1 x 3", IDS[:1]),
        ("{'shape': [1, 3], 'input_ids': [[990, 20, 991]]}", IDS[:1]),
        ("x.shape = (3,)\nx = array([990, 20, 991], shape=(3,))", IDS[:1]),
        ("[990, 20, 991]\nLabels shape: (3,) [-100, 20, 991]", IDS[:1]),
        ("(990, 20, 991)", IDS[:1]),
        ("990 20\n991", IDS[:1]),
    ],
)
def test_shapes_and_row_numbers_are_no_ids(bench, printed, ids):
    assert [trace.ids for trace in bench.decode_batch(printed)] == ids


def test_ids_and_labels_as_a_log_names_them(bench):
    trace = bench.decode(
        "Input IDs: [990, 20, 991] Labels: [-100, 20, 991] Token type IDs: [0, 0, 0]"
    )
    assert (trace.ids, trace.trained) == (IDS[0], [False, True, True])
    counts = bench.decode([-100, 20, 5000]).counts
    assert (counts["ignored"], counts["invalid"]) == (1, 1)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_pasted_row_keeps_its_tools(bench, as_text):
    bench.configure(chat_template="{{ tools | tojson }}{{ mood }}{{ messages[0].content }}")
    tools = [{"type": "function", "function": {"name": "add"}}]
    row = {"messages": [{"role": "user", "content": "Hi"}], "chat_template_kwargs": {"mood": "!"}}
    row["tools"] = json.dumps(tools) if as_text else tools
    assert bench.encode_chat(json.dumps(row)).text == f"{json.dumps(tools)}!Hi"


def test_search_finds_what_the_table_shows(stock):
    bench = Workbench(stock("gpt2"))

    def find(query, **options):
        return bench.vocab(query, **options).id.tolist()

    assert find("·the", exact=True) == [262]
    assert set(find("·the")) == set(find(" the"))
    assert find("↵") == find("\n")
    assert find("U+200B") == find("\u200b") != []
    assert find("eos_token") == [50256]
    assert 50256 in find("eos")
    assert bench.search("·the").highlights([" theory"]) == [[(0, 4)]]


def test_a_dotted_capital_i_is_not_every_i(stock):
    texts = Workbench(stock("llama3")).vocab("İ").text
    assert len(texts) > 10
    assert all("İ" in text for text in texts)


def test_a_token_with_a_partial_byte_has_the_script_of_its_letters(stock):
    cyrillic = Workbench(stock("gpt2")).vocab(kind="byte", script="Cyrillic")
    assert "о\\xd0" in cyrillic.text.tolist()


def test_the_error_for_pythons_escape_names_the_form_that_works(bench):
    with pytest.raises(InputError, match=r"write \\x\{4e00\} for \\u4e00"):
        bench.vocab(r"[\u4e00-\u9fff]", regex=True)
    assert bench.vocab(r"\x{61}", regex=True).shape[0] > 0


def changed(tok, change):
    content = json.loads(tok.backend_tokenizer.to_str())
    change(content["model"])
    return Tokenizer.from_str(json.dumps(content))


def test_a_diff_counts_and_names_merges_and_scores(tok):
    last = " ".join(json.loads(tok.backend_tokenizer.to_str())["model"]["merges"][-1])
    [change] = diff(tok, changed(tok, lambda model: model["merges"].pop()))["pipeline"]
    assert change.before.endswith(f"merges, 1 only here: «{last}»")
    [change] = diff(tok, changed(tok, lambda model: model["merges"].reverse()))["pipeline"]
    assert "at other ranks" in change.after

    def swap_and_drop(model):
        merges = model["merges"]
        merges[5], merges[6] = merges[6], merges[5]
        merges.pop()

    [change] = diff(tok, changed(tok, swap_and_drop))["pipeline"]
    assert f"1 only here: «{last}», 2 at other ranks; 5 is " in change.before
    assert "merges, 2 at other ranks; 5 is " in change.after
    scored = small.unigram()
    other = changed(scored, lambda model: model["vocab"].__setitem__(6, ["▁hello", -9.0]))
    [change] = diff(scored, other)["pipeline"]
    assert (change.before, change.after) == (
        "33 scores, 1 changed: «▁hello» -1.5",
        "33 scores, 1 changed: «▁hello» -9",
    )


def test_a_diffs_search_finds_the_kinds_of_change(bench):
    bench.rename("<|reserved_0|>", "<a>")
    bench.configure(chat_template="x")
    changes = bench.changes()
    assert [change.area for change in changes.search("Renamed")] == ["renamed"]
    assert [change.area for change in changes.search("template")] == ["templates"]


def test_a_lone_config_counts_and_filters_what_it_shows(tmp_path):
    config = {"bos_token": "", "eos_token": "</s>", "additional_special_tokens": ["<a>"]}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    view = TokenizerView(tmp_path / "tokenizer_config.json")
    assert "3 listed tokens" in view.workbench.summary().facts
    assert len(view.workbench.vocab()) == 3
    assert (
        ask(view._state, "special_page", filter="none", unfolded=[], start=0)["result"]["total"]
        == 0
    )
    assert ask(view._state, "special_page", filter="", unfolded=[], start=0)["result"]["total"] == 3


def run_copied_code(view, variables):
    exec(ask(view._state, "history")["result"]["code"], variables)
    return variables["bench"].tokenizer


def test_copied_code_runs_as_it_is(monkeypatch):
    for source in (str(real.folder("gpt2-short")), example_tokenizer()):
        view = TokenizerView(source)
        view.workbench.add("<a>")
        assert "<a>" in run_copied_code(view, {}).get_vocab()
    mine = small.wordpiece()
    monkeypatch.setattr(sys.modules["__main__"], "my_tokenizer", mine, raising=False)
    view, fresh = TokenizerView(mine), small.wordpiece()
    view.workbench.add("<a>")
    assert run_copied_code(view, {"my_tokenizer": fresh}) is fresh


def test_every_box_takes_a_quoted_path(tok, tmp_path):
    view = TokenizerView(tok)
    folder = tmp_path / "my folder"
    assert "result" in ask(view._state, "save", path=f'"{folder}"')
    assert ask(view._state, "destination", path=f"'{folder}' ")["result"]["exists"]
    assert "error" not in ask(view._state, "adopt_template", source=f'"{folder}"')
    assert "error" not in ask(view._state, "compare_with", source=f'"{folder}"')
    assert ask(TokenizerView(folder)._state, "destination", path=str(folder))["result"]["is_origin"]


def test_a_view_takes_the_pattern_of_a_rank_file():
    path = real.package_file("llama-models", "llama_models/llama3/tokenizer.model")
    assert TokenizerView(path, pattern=r"\S|\s").workbench.encode("ab").ids == [64, 65]


def test_a_missing_template_is_not_blamed_on_the_layout():
    report = Workbench(small.wordpiece()).scan([[{"role": "user", "content": "Hi"}]] * 2)
    assert "has no chat template" in report.notes[0]
    assert "layout" not in report.notes[0]


def test_two_lists_of_texts_have_names_that_tell_them_apart(tok):
    state = TokenizerView(tok, corpus=["Brücke"], other_text=["bridge"])._state
    assert ask(state, "corpus_read", which="corpus")["result"]["facts"]["name"] == "corpus"
    assert ask(state, "corpus_read", which="other")["result"]["facts"]["name"] == "other text"
