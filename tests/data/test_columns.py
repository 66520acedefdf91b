"""Which columns are read, by a scan and for a corpus alike."""

import json

import pytest

from tests.support.kinds import total
from tests.support.oracle import chat_ids


def turn(speaker, value):
    return {"from": speaker, "value": value}


def message(role, content):
    return {"role": role, "content": content}


ASKED = [message("user", "Ping")]
GOOD, BAD = message("assistant", "the cat"), message("assistant", "a dog")


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"instruction": "a", "input": "b", "output": "c"}, ["instruction", "input", "output"]),
        ({"instruction": "a", "input": None, "output": "c"}, ["instruction", "input", "output"]),
        ({"Prompt": "a", "Response": "b", "source": "c"}, ["Prompt", "Response"]),
        ({"question": "a", "context": "b", "answer": "c"}, ["question", "context", "answer"]),
        ({"prompt": "a", "completion": "b", "text": "ab<|eos|>"}, ["prompt", "completion"]),
        (
            {"instruction": "a", "input": "b", "chosen": "c", "rejected": "d"},
            ["instruction", "input", "chosen", "rejected"],
        ),
        ({"question": "Q", "chosen": "Q a", "rejected": "Q b"}, ["chosen", "rejected"]),
        ({"content": "a", "path": "b"}, ["content"]),
        ({"id": "17", "satz": "a"}, ["satz"]),
    ],
)
def test_both_read_the_same_columns(tok, bench, row, columns):
    assert bench.scan([row]).columns == columns
    expected = total(tok, [row[name] or "" for name in columns])
    assert bench.measure([row]).measurements[0].tokens == expected


@pytest.mark.parametrize(
    "row",
    [
        {
            "conversations": [turn("human", "Ping")],
            "chosen": turn("gpt", "the cat"),
            "rejected": turn("gpt", "a dog"),
        },
        {"messages": ASKED, "chosen": [GOOD], "rejected": [BAD]},
        {"messages": ASKED, "chosen": "the cat", "rejected": "a dog"},
        {"prompt": "Ping", "chosen": GOOD, "rejected": BAD},
        {"messages": [*ASKED, GOOD], "chosen": [*ASKED, GOOD], "rejected": [*ASKED, BAD]},
    ],
)
def test_preferences_of_chats(tok, bench, row):
    printed = {name: own if type(own) is str else json.dumps(own) for name, own in row.items()}
    for report in (bench.scan([row]), bench.scan([printed])):
        assert report.row(0, "chosen").ids == chat_ids(tok, [*ASKED, GOOD])
        assert report.row(0, "rejected").ids == chat_ids(tok, [*ASKED, BAD])
        assert not any(report.counts.values())

    repeats = 2 if row["chosen"] == [*ASKED, GOOD] else 1
    expected = total(tok, ["Ping"] * repeats + ["the cat", "a dog"])
    assert bench.measure([row]).measurements[0].tokens == expected


def test_sharegpt_function_calls(tok, bench):
    bench.configure(
        chat_template="{{ tools[0].function.name }}{% for m in messages %}{{ m.role }}"
        "{{ m.content }}{{ m.tool_calls | tojson if m.tool_calls }}{% endfor %}"
    )
    tool, call = {"name": "add", "parameters": {}}, {"name": "add", "arguments": {"a": 1}}
    turns = [
        turn("human", "Ping"),
        turn("function_call", json.dumps(call)),
        turn("observation", "2"),
        turn("gpt", "the cat"),
    ]
    row = {"conversations": turns, "tools": json.dumps([tool]), "system": "Be brief"}
    calling = {**message("assistant", ""), "tool_calls": [{"type": "function", "function": call}]}
    chat = [message("system", "Be brief"), *ASKED, calling, message("tool", "2"), GOOD]
    expected = chat_ids(tok, chat, tools=[{"type": "function", "function": tool}])
    assert bench.scan([row]).row(0).ids == expected
    report = bench.measure([row])
    assert report.measurements[0].tokens == total(tok, ["Be brief", *(t["value"] for t in turns)])
    assert not any("No chat template" in note for note in report.notes)


@pytest.mark.parametrize(
    ("rows", "unread"),
    [
        ([{"text": "Why?", "answer": "So."}], ["answer"]),
        ([{"question": "2+2", "answer": 4}], ["answer"]),
        ([{"messages": ASKED, "system": "Be brief"}], ["system"]),
        ([{"conversations": [turn("human", "Ping")], "system": "Be brief"}], []),
        ([{"messages": ASKED, "gold_response": "So."}], ["gold_response"]),
        ([{"instruction": "a", "output": "b", "history": [["c", "d"]]}], ["history"]),
        (
            [{"prompt": "a", "output": "b"}] * 30 + [{"prompt": "a", "input": "c", "output": "b"}],
            ["input"],
        ),
        ([{"text": "Why? So.", "output": "So.", "label": "good", "target": "1"}], []),
    ],
)
def test_an_answer_that_is_not_read_is_named(bench, rows, unread):
    for notes in (bench.scan(rows).notes, bench.measure(rows).notes):
        assert [note.split("'")[1] for note in notes if "is not read" in note] == unread
