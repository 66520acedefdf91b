import json

import pytest

from tests.support import real
from tests.support.oracle import CHAT
from tests.support.requests import TEXT, ask, result
from tokview import InputError, Workbench
from tokview.backends import calls
from tokview.widgets.rpc.request import WidgetState

LONG = "Hello, unbelievable world.\n" * 200
CHAT_INPUT = {
    "messages": json.dumps(CHAT),
    "tools": "",
    "add_generation_prompt": False,
    "template": None,
}


def test_turning_a_page_encodes_nothing(bench, widget, monkeypatch):
    bench.add("unbelievable", special=False)
    chat = CHAT_INPUT | {"messages": json.dumps([{"role": "user", "content": LONG}])}

    def turn_to(page):
        result(widget, "encode_chat", input=chat, start=500 * page)
        result(widget, "compare", text=LONG, add_special_tokens=True, page=page)
        return result(widget, "encode", input=TEXT | {"text": LONG}, start=500 * page)

    turn_to(0)
    for name in ("encode", "encode_many"):
        monkeypatch.delattr(calls, name)
    later = turn_to(1)
    assert later["trace"]["start"] == later["before"]["trace"]["start"] == 500


@pytest.mark.parametrize("other", ["bert", "mistral", "wav2vec2"])
def test_the_pages_of_a_comparison_hold_every_token_once(tok, bench, stock, other):
    widget, found = WidgetState(bench, [Workbench(stock(other))]), [[], []]
    options = {"text": LONG, "add_special_tokens": True}
    for page in range(result(widget, "compare", **options, page=0)["pages"]):
        shown = result(widget, "compare", **options, page=page)
        for ids, column in zip(found, shown["columns"], strict=True):
            ids += [token["id"] for token in column["window"]["tokens"]]
            if column["sizes"] is not None:
                assert len(column["sizes"]) == len(shown["differs"])
                assert sum(column["sizes"]) == len(column["window"]["tokens"])
    assert found == [tok(LONG).input_ids, stock(other)(LONG).input_ids]


def test_a_failing_template_is_applied_only_when_asked_twice(tok, widget):
    draft = {"name": "default", "text": "{{ raise_exception('no') }}", "chat": CHAT_INPUT}
    template = tok.chat_template
    for chat in (CHAT_INPUT, CHAT_INPUT | {"messages": "[{"}):
        assert ask(widget, "set_template", **draft | {"chat": chat})["error"]["remedy"] == "force"
    assert ask(widget, "set_template", **draft | {"text": "{% if"})["error"]["remedy"] is None
    assert tok.chat_template == template
    result(widget, "set_template", **draft, force=True)
    assert tok.chat_template == draft["text"]


def test_the_template_in_use_is_the_one_that_transformers_takes(tok, bench, widget):
    bench.configure(chat_template={"default": "a", "tool_use": "b"})
    for tools in (None, [{"name": "f"}]):
        known = result(widget, "templates", with_tools=bool(tools))
        assert known["texts"][known["automatic"]] == tok.get_chat_template(tools=tools)


@pytest.mark.parametrize("write_tools", [list, json.dumps])
def test_a_pasted_row_is_split_into_messages_and_tools(widget, write_tools):
    tools = [{"type": "function", "function": {"name": "half", "default": 20.0}}]
    row = {"id": 7, "messages": CHAT, "tools": write_tools(tools)}
    pasted = CHAT_INPUT | {"messages": repr(row), "template": "{{ messages }}{{ tools }}"}
    in_boxes = pasted | result(widget, "chat_as_json", pasted=repr(row), tools="")
    assert json.loads(in_boxes["messages"]) == CHAT
    for chat in (pasted, in_boxes):
        assert result(widget, "copy", what="text", chat=chat) == f"{CHAT}{tools}"
    row["chat_template_kwargs"] = {"enable_thinking": False}
    assert (
        "stays as text"
        in ask(widget, "chat_as_json", pasted=repr(row), tools="")["error"]["message"]
    )


@pytest.mark.parametrize("own", [[{"name": "b"}], [{"name": "a", "least": 1.0}], None, "[]"])
def test_a_row_never_gets_the_tools_of_an_earlier_row(widget, own):
    earlier = [{"name": "a", "least": 1}]
    typed = json.dumps(earlier, indent=1)
    row = json.dumps({"messages": CHAT, "tools": own})
    chat = CHAT_INPUT | {"messages": row, "tools": typed, "template": "{{ tools }}"}
    assert "has others" in ask(widget, "copy", what="text", chat=chat)["error"]["message"]
    assert "has others" in ask(widget, "chat_as_json", pasted=row, tools=typed)["error"]["message"]
    chat["messages"] = json.dumps({"messages": CHAT, "tools": earlier})
    assert result(widget, "copy", what="text", chat=chat) == str(earlier)


@pytest.mark.parametrize("tools", [None, "", "[]", [], float("nan")])
def test_a_row_without_tools_has_none_in_the_form(bench, widget, tools):
    row = json.dumps({"messages": CHAT, "tools": tools})
    assert bench.encode_chat(row, chat_template="{{ tools is none }}").text == "True"
    assert result(widget, "chat_as_json", pasted=row, tools="")["tools"] == ""


@pytest.mark.parametrize("tools", [{"name": "a"}, '{"name": "a"}', 5])
def test_a_row_whose_tools_are_no_list_is_refused(bench, tools):
    with pytest.raises(InputError, match="'tools' must hold a list"):
        bench.encode_chat({"messages": CHAT, "tools": tools})


def test_the_preview_of_a_setting_shows_tokens_as_they_read():
    widget = WidgetState(Workbench(real.load("gpt2")))
    choices = {one["name"]: one["choices"] for one in result(widget, "stage_settings")}
    [accents] = choices["strip_accents"]
    assert accents["before"] == [["na"], ["ïve"], [" café"]]  # Stored as "Ã¯ve" and "ĠcafÃ©".
    assert accents["after"] == [["na"], ["ive"], [" cafe"]]


def test_a_chat_as_python_prints_it(tok, widget):
    chat = [{"role": "user", "content": 'It\'s "x"\n', "weight": None, "keep": True}]
    typed = CHAT_INPUT | {"messages": repr(chat)}
    rendered = tok.apply_chat_template(chat, tokenize=False)
    assert result(widget, "copy", what="text", chat=typed) == rendered
    assert (
        json.loads(result(widget, "chat_as_json", pasted=repr(chat), tools="")["messages"]) == chat
    )
    code = "[{'role': __import__('os').getcwd()}]"
    assert "only lists" in ask(widget, "chat_as_json", pasted=code, tools="")["error"]["message"]


def test_no_eos_is_a_warning_only_where_one_is_expected(widget):
    def said(trace):
        return [any("No EOS" in line for line in trace[part]) for part in ("notes", "remarks")]

    plain = result(widget, "encode", input=TEXT | {"text": "Hi"}, start=0)["trace"]
    assert said(plain) == [False, False]
    chat = CHAT_INPUT | {"template": "{{ messages[0].content }}"}
    assert said(result(widget, "encode_chat", input=chat, start=0)) == [True, False]
    prompt = chat | {"add_generation_prompt": True}
    assert said(result(widget, "encode_chat", input=prompt, start=0)) == [False, False]


@pytest.mark.parametrize("name", [name for name in real.STOCK if name != "wav2vec2"])
def test_each_word_is_explained_as_it_is_split_in_its_text(stock, name):
    widget = WidgetState(Workbench(stock(name)))
    text = "First,  unbelievably\nThird (naïve) 跳舞🦩 12345"
    trace = result(widget, "encode", input=TEXT | {"text": text}, start=0)["trace"]
    ids = [token["id"] for token in trace["tokens"]]
    for part in (part for parts in trace["texts"] for part in parts if part["word"]):
        answer = result(widget, "explain", text=text, span=part["word"])
        pieces = answer["explanation"]["pieces"]
        explained = [id_ for piece in pieces for id_ in piece["ids"]]
        assert str(explained)[1:-1] in str(ids)
        assert {ids[at] for at in part["tokens"]} <= set(explained)
        for piece, positions in zip(pieces, answer["merged_at"], strict=True):
            for merge, position in zip(piece["merges"], positions, strict=True):
                assert merge["symbols"][position] == merge["left"] + merge["right"]


def test_third_after_a_newline_on_mistral(stock):
    [piece] = Workbench(stock("mistral")).explain("Second\nThird", span=(7, 12)).pieces
    assert piece.tokens == piece.merges[-1].symbols == ["Th", "ird"]
