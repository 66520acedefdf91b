import pytest

from tests.support import models, small
from tests.support.oracle import CHAT
from tokview import Workbench

BOS, EOS, PAD, OFF = 990, 991, 992, -100
ROW = [BOS, 20, 21, EOS]


def faults(bench, row, **options):
    report = bench.scan([row], **options)
    found = {fault for fault, rows in report.counts.items() if rows}
    trace = report.row(0)
    assert len(trace.notes) - len(trace.remarks) >= len(found), "each fault is explained"
    return found


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"labels": ROW}, None),
        ({"labels": [OFF, OFF, 21, EOS]}, None),
        ({"labels": 3}, None),
        ({"labels": [BOS, 20, 21, OFF]}, "eos_not_trained"),
        ({"completion_mask": [0, 0, 1, 0]}, "eos_not_trained"),
        ({"assistant_masks": [0, 1, 0, 0], "completion_mask": [0, 0, 0, 1]}, "nothing_to_train"),
        ({"labels": [20, 21, EOS]}, "labels_mismatch"),
        ({"labels": [20, 21, EOS, OFF]}, "labels_mismatch eos_not_trained"),
        ({"labels": [BOS, 20, 77, EOS]}, "labels_mismatch"),
        ({"completion_mask": [1]}, "labels_mismatch"),
        ({"input_ids": ROW[1:]}, "no_bos"),
        ({"input_ids": [*ROW, PAD, PAD]}, None),
        ({"input_ids": [PAD, PAD, *ROW], "labels": [OFF, OFF, *ROW]}, None),
        ({"input_ids": [PAD, *ROW], "labels": [PAD, *ROW]}, "padding_trained"),
        (
            {"input_ids": [*ROW, PAD], "labels": [*ROW, PAD], "attention_mask": [1] * 5},
            "padding_trained",
        ),
        ({"input_ids": ROW * 2, "labels": [*ROW[:3], OFF, *ROW]}, "eos_not_trained"),
        ({"input_ids": ROW * 2, "labels": [OFF] * 4 + ROW}, None),
        ({"input_ids": [*ROW[:3], *ROW], "seq_lengths": [3, 4]}, "no_eos"),
        ({"input_ids": [*ROW, *ROW[1:]], "position_ids": [0, 1, 2, 3, 0, 1, 2]}, "no_bos"),
    ],
)
def test_tokenized_rows(bench, row, expected):
    bench.set_role("pad", PAD)
    assert faults(bench, {"input_ids": ROW, **row}) == set((expected or "").split())


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([*ROW, OFF, OFF], set()),
        ([*ROW[:3], OFF, OFF, OFF], {"eos_not_trained"}),
        ([*ROW, EOS, EOS], {"padding_trained"}),
    ],
)
@pytest.mark.parametrize("mask", [{}, {"attention_mask": [1, 1, 1, 1, 0, 0]}])
def test_padding_with_eos(bench, labels, expected, mask):
    bench.set_role("pad", EOS)
    assert faults(bench, {"input_ids": [*ROW, EOS, EOS], "labels": labels, **mask}) == expected


def test_shifted_labels_are_named_as_such(bench):
    notes = bench.scan([{"input_ids": ROW, "labels": [*ROW[1:], OFF]}]).row(0).notes
    assert any("shifted by one" in note for note in notes)


def test_an_encoders_rows(stock):
    bench = Workbench(stock("bert"))
    assert faults(bench, {"text": "[CLS] twice"}) == {"double_bos"}
    assert faults(bench, {"input_ids": [101, 2000, 102], "labels": [OFF, 3, OFF]}) == set()
    assert faults(bench, {"input_ids": [2000, 102]}) == {"no_bos"}


def test_an_answer_that_the_max_length_cuts_off(tok, bench):
    row = {"prompt": "How many", "completion": " apples are left"}
    size = len(tok("How many apples are left<|eos|>").input_ids)
    assert faults(bench, row, max_length=size) == set()
    assert faults(bench, row, max_length=size - 1) == {"answer_cut"}
    trace = bench.scan([row], max_length=2).row(0)
    assert (len(trace), trace.counts["cut"], trace.trained) == (2, size - 2, [False, False])
    assert "None is left" in trace.notes[0]
    bench.configure(model_max_length=3)
    assert faults(bench, row) == {"answer_cut"}


def test_lost_characters():
    bench = Workbench(small.wordpiece())
    report = bench.scan(["hello", "a\x07b", "a b\n", "c\u200bd"])
    assert report.rows["characters_lost"] == [1, 3]
    assert "No token has '\\x07'." in report.row(1).notes


def test_chats(bench):
    bench.configure(
        chat_template="{% for m in messages if m.role != 'system' %}{% generation %}"
        "{{ m.content }}{% endgeneration %} <|eos|>{% endfor %}"
    )
    assert faults(bench, {"messages": CHAT}) == {"no_bos"}
    bench.configure(add_bos=False)
    assert faults(bench, {"messages": CHAT}, assistant_only_loss=True) == {"eos_not_trained"}
    system = {"role": "system", "content": "Be brief"}
    assert faults(bench, {"messages": [system, *CHAT]}) == {"dropped_content"}


def test_a_fault_of_the_rejected_answer_is_named_on_the_chosen_one(bench):
    report = bench.scan([{"prompt": "Hi", "chosen": " there", "rejected": ""}])
    assert report.rows["nothing_to_train"] == [0]
    assert report.row(0).notes == ["In this row's rejected part: nothing to train on."]


def test_a_models_stop_id_ends_a_row_as_eos_does(tmp_path):
    folder, row = models.checkpoint(tmp_path), [BOS, 20, 993]
    assert faults(Workbench(folder), {"input_ids": row}) == {"no_eos"}
    models.put(folder / "generation_config.json", eos_token_id=[EOS, 993])
    assert faults(Workbench(folder), {"input_ids": row}) == set()
    assert faults(Workbench(folder), {"input_ids": row, "labels": [BOS, 20, OFF]}) == {
        "eos_not_trained"
    }
