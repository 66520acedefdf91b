"""Edits as the browser asks for them, and what they answer."""

import pytest

from tests.support import real
from tests.support.requests import ask, result
from tokview import Workbench, example_tokenizer
from tokview.widgets.rpc.request import WidgetState

APPEND = {"claim": False, "special": True}


def test_clicks_that_were_made_before_any_answer_queue(tok, bench, widget):
    seen = bench.revision
    for method, params in (
        ("add", {"lines": "<a>", **APPEND}),
        ("rename", {"id": 994, "name": "<b>"}),
        ("set_role", {"role": "pad_token", "id": 994}),
        ("add", {"lines": "<c>", **APPEND}),
        ("undo", {}),
    ):
        assert "error" not in ask(widget, method, seen, **params)
    assert (tok.pad_token, len(tok)) == ("<b>", 1015)


def test_a_change_from_elsewhere_ends_the_queue(bench, widget):
    seen = bench.revision
    ask(widget, "add", seen, lines="<a>", **APPEND)
    bench.add("<elsewhere>")
    assert "changed since" in ask(widget, "undo", seen)["error"]["message"]
    ask(widget, "add", lines="<b>", **APPEND)
    assert "changed since" in ask(widget, "undo", seen)["error"]["message"]


def test_a_queued_click_never_lands_on_a_token_that_took_over_its_id(tok, bench, widget):
    bench.add("<a>")
    seen = bench.revision
    ask(widget, "remove", seen, first=1014, last=1014)
    ask(widget, "add", seen, lines="<b>", **APPEND)
    assert "error" in ask(widget, "rename", seen, id=1014, name="<meant for a>")
    assert tok.convert_ids_to_tokens(1014) == "<b>"


def test_every_edit_answers(bench, widget):
    def did(method, **params):
        return ask(widget, method, **params)["did"]

    assert did("add", lines="<a>\n<|pad|>", **APPEND) == [
        "Done: Add '<a>'",
        "Already in the vocabulary: '<|pad|>' (id 992).",
    ]
    assert did("add", lines="<a>", claim=True, special=True) == [
        "Already in the vocabulary: '<a>' (id 1014)."
    ]
    assert did("fix", code="pad-missing") == ["Done: Use '<|pad|>' as pad"]
    assert did("fix", code="pad-missing") == ["It was so already."]
    assert did("undo") == ["Undid: Use '<|pad|>' as pad"]


@pytest.mark.parametrize(
    ("typed", "name"), [("<a> ", "<a>"), ("\t<a>\xa0", "<a>"), ('" <a> "', " <a> ")]
)
def test_a_new_name_is_trimmed_unless_it_is_quoted(tok, widget, typed, name):
    result(widget, "rename", id=994, name=typed)
    assert tok.convert_ids_to_tokens(994) == name


@pytest.mark.parametrize("typed", [" ", "<a_{0..3}>"])
def test_a_token_gets_one_name(widget, typed):
    assert "one name" in ask(widget, "rename", id=994, name=typed)["error"]["message"]


def test_copied_code_names_tokens(bench, widget):
    result(widget, "rename", id=994, name="<a>")
    result(widget, "set_role", role="pad_token", id=994)
    result(widget, "set_flags", first=995, last=997, flags={"lstrip": True})
    result(widget, "add", lines="<b>", **APPEND)
    result(widget, "remove", first=1014, last=1014)
    code = result(widget, "history")["code"]
    assert not any(id_ in code for id_ in ("994", "995", "1014"))
    names = {}
    exec(code, names)
    replayed = names["bench"].tokenizer
    assert replayed is not bench.tokenizer
    assert replayed.added_tokens_decoder == bench.tokenizer.added_tokens_decoder


def test_the_folder_starts_as_the_origin_but_never_as_a_cache(tok, widget, tmp_path):
    assert result(widget, "origin") is None
    tok.save_pretrained(tmp_path)
    assert result(WidgetState(Workbench(tmp_path)), "origin") == str(tmp_path)


def test_another_tokenizer_in_the_folder_is_named(tok, bench, widget, tmp_path):
    def warning():
        return result(widget, "destination", path=str(tmp_path))["plan"]["other_tokenizer"]

    tok.save_pretrained(tmp_path)
    bench.rename("<|reserved_0|>", "<a>")
    assert warning() is None
    real.load("bert").save_pretrained(tmp_path)
    assert "it has 30,522 tokens" in warning()


def test_a_chat_model_in_the_folder_is_another_tokenizer_to_its_base(bench, tmp_path):
    chat = example_tokenizer()
    chat.eos_token, chat.chat_template = "<|turn|>", "{{ messages }}"
    chat.save_pretrained(tmp_path)
    warning = bench.preview_save(tmp_path).other_tokenizer
    assert "its eos is '<|turn|>' and it has a chat template" in warning
