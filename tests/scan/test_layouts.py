import io
import json

import pandas as pd
import pytest

from tests.support.oracle import CHAT
from tokview import InputError, LayoutError, Workbench

ALPACA = [
    {"instruction": "Count", "input": "apples", "output": " Two"},
    {"instruction": "Greet", "input": "", "output": " Hello"},
]
ANSWERS = {"chosen": CHAT, "rejected": [CHAT[0], {**CHAT[1], "content": "No"}]}


@pytest.mark.parametrize(
    ("row", "layout", "columns"),
    [
        ("Hi", "plain", ["text"]),
        ({"text": "Hi"}, "text", ["text"]),
        ({"body": "Hi"}, "plain", ["body"]),
        ({"text": "Hi", "messages": CHAT}, "messages", ["messages"]),
        ({"prompt": "Hi", "messages": CHAT}, "messages", ["messages"]),
        (
            {"prompt": "a", "completion": "b", "text": "ab"},
            "prompt_completion",
            ["prompt", "completion"],
        ),
        ({"prompt": "Hi there", **ANSWERS}, "preference", ["chosen", "rejected"]),
        ({"question": "a", "answer": "b"}, "pair", ["question", "answer"]),
        ({"input_ids": [1], "text": "a"}, "tokenized", ["input_ids"]),
    ],
)
def test_the_columns_tell_the_layout(bench, row, layout, columns):
    report = bench.scan([row])
    assert (report.layout, report.columns) == (layout, columns)


def test_only_a_trainers_text_gets_eos(tok, bench, stock):
    assert bench.scan(["Hi"], layout="text").row(0).ids == tok("Hi<|eos|>").input_ids
    assert bench.scan([{"text": "Hi"}], layout="plain").row(0).ids == tok("Hi").input_ids
    roberta = stock("roberta")
    assert Workbench(roberta).scan([{"text": "Hi"}]).row(0).ids == roberta("Hi").input_ids


def test_other_columns_by_name(bench):
    rows = [dict(zip("abc", row.values(), strict=True)) for row in ALPACA]
    with pytest.raises(LayoutError, match="Pass columns= and layout=") as refusal:
        bench.scan(rows)
    assert refusal.value.columns == list("abc")
    report = bench.scan(rows, layout="prompt_completion", columns=list("abc"))
    assert [report.row(at).text for at in (0, 1)] == [
        "Count\n\napples Two<|eos|>",
        "Greet Hello<|eos|>",
    ]
    assert "Only a trainer's own batches are certain." in report.notes[0]


def test_turns_from_a_csv(bench, tmp_path):
    rows = [{"prompt": CHAT[:1], "completion": CHAT[1:]}]
    pd.DataFrame(rows).to_csv(tmp_path / "printed.csv")
    as_json = [{name: json.dumps(value) for name, value in rows[0].items()}]
    for data in (pd.read_csv(tmp_path / "printed.csv"), as_json):
        assert bench.scan(data).row(0).to_dict() == bench.scan(rows).row(0).to_dict()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"layout": "prompt_competion"}, "Did you mean 'prompt_completion'"),
        ({"layout": "messages", "columns": "input"}, "holds text, and must hold messages"),
        ({"layout": "pair", "columns": ["input"]}, "takes a column for first and second"),
        ({"columns": "input", "assistant_only_loss": True}, "replies alone is for messages"),
        ({"columns": "input", "max_length": 0}, "positive whole number"),
    ],
)
def test_arguments_that_do_not_fit(bench, options, cause):
    with pytest.raises(InputError, match=cause):
        bench.scan(ALPACA, **options)


def test_a_loss_on_replies_needs_a_mask(stock):
    with pytest.raises(LayoutError, match="nothing marks the replies"):
        Workbench(stock("smollm2")).scan([{"messages": CHAT}], assistant_only_loss=True)


def test_a_fault_in_every_row_points_at_the_layout(stock):
    bench, rows = Workbench(stock("llama3")), [{"question": "Why?", "answer": " So."}] * 3
    report = bench.scan(rows)
    assert report.counts["double_bos"] == 3
    assert "The likely cause is the layout" in report.notes[0]
    joined = bench.scan(rows, layout="prompt_completion")
    assert (any(joined.counts.values()), joined.notes) == (False, joined.remarks)


def test_an_empty_cell_is_an_empty_input(bench):
    frame = pd.read_csv(io.StringIO("instruction,input,output\nGreet,, Hello"))
    report = bench.scan(frame, layout="prompt_completion", columns=list(frame))
    assert (report.row(0).text, any(report.counts.values())) == ("Greet Hello<|eos|>", False)


def test_slices_of_running_text_need_no_ends(tok, bench):
    stream = [id_ for n in range(20) for id_ in tok(f"It is {n} apples<|eos|>").input_ids]
    blocks = [{"input_ids": stream[at : at + 16]} for at in range(0, 96, 16)]
    assert not any(bench.scan(blocks).counts.values())
    cut_alike = [{"input_ids": stream[:16]}] * 6
    assert bench.scan(cut_alike).counts["no_eos"] == 6


def test_a_chat_fault_in_every_row_points_at_the_template(bench):
    bench.configure(
        chat_template="{{ bos_token }}{{ messages[0].content }} {{ messages[1].content }}"
    )
    assert "cause is the chat template" in bench.scan([CHAT, CHAT]).notes[0]
