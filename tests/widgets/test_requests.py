import json

import pytest

from tests.support.needs import VERSION
from tests.support.oracle import saved_bytes
from tests.support.requests import TEXT, ask, result
from tokview import TokviewWarning, Workbench
from tokview.widgets.rpc.dispatch import dispatch
from tokview.widgets.rpc.request import WidgetState
from tokview.widgets.rpc.vocabulary_tab import UNFILTERED


@pytest.mark.parametrize("outside", [False, True])
def test_a_click_on_a_stale_revision_changes_nothing(tok, bench, widget, outside):
    seen = widget.bench.revision
    tok.add_tokens(["<a>"]) if outside else bench.add("<a>")
    before = saved_bytes(tok)
    for method, params in (
        ("undo", {}),
        ("add", {"lines": "<b>", "claim": False, "special": True}),
    ):
        assert (
            "changed since this was shown"
            in ask(widget, method, seen, **params)["error"]["message"]
        )
    assert saved_bytes(tok) == before


@pytest.mark.parametrize(
    "request_", [None, {}, {"method": "nope"}, {"method": "decode", "params": {"x": "\ud800"}}]
)
def test_every_request_gets_an_answer(widget, request_):
    assert dispatch(widget, request_)["error"]["message"].encode()


def test_a_refusal_carries_its_way_out(widget):
    params = {"lines": "Hello", "claim": False, "special": True}
    error = ask(widget, "add", **params)["error"]
    assert error["remedy"] == "promote"
    assert error["message"].endswith("is split.")  # A button takes the keyword's place.
    assert "result" in ask(widget, "add", **params, promote=True)


@pytest.mark.parametrize(
    ("text", "mode", "marks"),
    [("ELL", "substring", [[2, 5]]), ("l+o$", "regex", [[3, 6]]), (" hello", "exact", [[0, 6]])],
)
def test_matches_are_marked(widget, text, mode, marks):
    page = ask(widget, "vocab_page", filter=UNFILTERED | {"text": text, "mode": mode}, start=0)[
        "result"
    ]
    assert next(r for r in page["rows"] if r["text"] == [" hello"])["text_marks"] == marks


def test_token_details(stock):
    widget = WidgetState(Workbench(stock("mistral")))
    id_ = stock("mistral").convert_tokens_to_ids("▁Hello")
    detail = ask(widget, "token_detail", id=id_)["result"]
    assert (detail["hex"], detail["encodes_to"]) == ("20 48 65 6c 6c 6f", [id_])
    partial = ask(widget, "token_detail", id=3 + 0xE2)["result"]
    assert (partial["spelled"], partial["encodes_to"]) == ([0xE2], None)


def test_byte_tokens_are_grouped_and_the_source_is_whole(stock):
    widget, text = WidgetState(Workbench(stock("mistral"))), "a 🦩 b"
    trace = ask(widget, "encode", input=TEXT | {"text": text}, start=0)["result"]["trace"]
    assert trace["groups"] == [{"first": 3, "last": 6, "text": ["🦩"]}]
    assert "".join(part["text"] for part in trace["texts"][0]) == text
    assert {"text": "🦩", "tokens": [3, 4, 5, 6], "dropped": False, "word": [1, 3]} in trace[
        "texts"
    ][0]


def test_a_long_text_comes_in_windows_that_add_up(tok, widget):
    text, ids, source = "Hello, world. " * 400, [], ""
    while len(ids) < len(tok(text).input_ids):
        trace = ask(widget, "encode", input=TEXT | {"text": text}, start=len(ids))["result"][
            "trace"
        ]
        ids += [token["id"] for token in trace["tokens"]]
        source += "".join(part["text"] for part in trace["texts"][0])
    assert (ids, source) == (tok(text).input_ids, text)


def test_a_file_arrives_in_chunks_and_each_display_has_its_own(tok, widget):
    for offset, chunk in ((0, b"<a>\n<"), (5, b"b>")):
        ask(widget, "upload", offset=offset, buffers=[memoryview(chunk)])
    ask(widget, "upload", display="second", offset=0, buffers=[b"<other>"])
    assert "went missing" in ask(widget, "upload", offset=99)["error"]["message"]
    params = {"name": "a.txt", "claim": False, "special": True, "skip_ordinary": False}
    preview = ask(widget, "import_preview", **params)["result"]
    assert (preview["first_id"], preview["lines"][-1]) == (1014, "Read as UTF-8")
    ask(widget, "import_tokens", **params)
    ask(widget, "import_tokens", display="second", **params)
    assert tok.convert_ids_to_tokens([1014, 1015, 1016]) == ["<a>", "<b>", "<other>"]


def test_the_reply_to_an_edit_has_the_notes_that_python_gives_as_warnings(bench, widget, recwarn):
    notes = ask(widget, "add", lines="<|pad|>", claim=False, special=False)["notes"]
    assert not recwarn.list
    with pytest.warns(TokviewWarning) as caught:
        bench.add("<|pad|>", special=False)
    assert notes == [str(caught[0].message)]


def test_a_bug_in_a_handler_is_answered_and_logged_with_its_traceback(widget, monkeypatch, caplog):
    monkeypatch.setattr(Workbench, "explain", lambda self, word, span: self.no_such_thing)
    assert (
        "Unexpected AttributeError"
        in ask(widget, "explain", text="a", span=[0, 1])["error"]["message"]
    )
    assert (caplog.records[-1].levelname, "Traceback" in caplog.text) == ("ERROR", True)


@pytest.mark.skipif(VERSION.release < (4, 56), reason="its tokenizers adds in quadratic time")
@pytest.mark.exhaustive
def test_200_000_added_tokens(bench, widget):
    ids = bench.add("<|code_{0..199999}|>")
    page = ask(widget, "special_page", filter="", unfolded=[], start=0)["result"]
    assert page["rows"][-1]["text"] == "<|code_0…199999|>"
    opened = ask(
        widget, "special_page", filter="", unfolded=[page["rows"][-1]["key"]], start=200_000
    )
    assert opened["result"]["rows"][-1]["id"] == ids[-1]
    bench.rename(ids[5], "<x>")
    assert list(bench.vocab("<x>").id) == [ids[5]]
    assert [found.code for found in bench.check()] == ["pad-missing", "double-bos"]


def test_scores_come_in_any_order(stock):
    widget = WidgetState(Workbench(stock("t5")))
    rows = result(widget, "vocab_page", filter=UNFILTERED, start=64)["rows"]
    model = json.loads(stock("t5").backend_tokenizer.to_str())["model"]
    assert [row["score"] for row in rows] == pytest.approx([s for _, s in model["vocab"][64:128]])


def test_a_selection_is_counted_against_the_filter_and_exported_whole(widget):
    selected, special = [[0, 1], [990, 992]], UNFILTERED | {"kinds": ["special"]}
    assert result(widget, "vocab_hidden", filter=special, selected=selected) == 2
    lines = result(widget, "selection_export", selected=selected).splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == ["0", "1", "990", "991", "992"]
