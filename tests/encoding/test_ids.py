import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokview import InputError
from tokview.encoding.decode_ids import as_ids

FORMS = [
    repr,
    lambda ids: "\r\n".join(map(str, ids)),
    lambda ids: " ".join(map(str, ids)),
    lambda ids: f"tensor([{ids}], device='cuda:0', dtype=torch.int32)",
    lambda ids: np.array2string(np.array(ids, int), threshold=sys.maxsize),
    lambda ids: repr(np.array([ids], np.int32)),
    lambda ids: repr(list(np.array(ids, int))),
    lambda ids: f"{{'input_ids': tensor([{ids}]), 'attention_mask': [1, 1]}}",
    lambda ids: f"labels: tensor({ids})",
    lambda ids: f"batch['labels'] = tensor([{ids}])",
    lambda ids: f'{{"labels": [9], "input_ids": {ids}}}',
]


@given(ids=st.lists(st.integers(-100, 200_000), max_size=40), form=st.sampled_from(FORMS))
def test_ids_are_read_as_people_have_them(ids, form):
    assert as_ids(form(ids)) == ids


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ("tensor([1, 2, ..., 9])", "most are missing"),
        ("1, 2.5", "'2.5' is not a token id"),
        ("1 hello", "'hello' is not a token id"),
        ([1, None], "None is not a token id"),
        ([[1], [2]], "batch of 2"),
        ("tensor([[1, 2],\n [3, 4]])", "batch of 2.*decode_batch"),
        ([10**30], "not a token id"),
    ],
)
def test_what_is_not_ids_is_refused(bench, ids, cause):
    with pytest.raises(InputError, match=cause):
        bench.decode(ids)


def test_labels_and_strays_are_marked_and_not_fatal(tok, bench):
    ids = tok("Hello 🙂<|eos|>").input_ids
    trace = bench.decode(np.array([[-100, *ids, 5_000_000_000]]))
    assert trace.text == tok.decode(ids)
    assert trace.text_without_special == "Hello 🙂"
    assert list(trace.to_pandas().kind.iloc[[0, -1]]) == ["hole", "hole"]
    assert trace.notes[0] == "1 id with no token; ids end at 1013."
    assert trace.remarks[0] == "1 id of -100, the label that the loss ignores."
    assert bench.decode(tok("Hello")).ids == tok("Hello").input_ids


@pytest.mark.parametrize("form", [lambda batch: batch, repr, lambda batch: repr(batch.input_ids)])
@pytest.mark.parametrize("tensors", [None, "np"])
def test_a_batch_decodes_as_batch_decode_does(tok, bench, form, tensors):
    tok.pad_token = "<|pad|>"
    batch = tok(["Hello world", "Hi", "🦩"], padding=True, return_tensors=tensors)
    traces = bench.decode_batch(form(batch))
    assert [trace.text for trace in traces] == tok.batch_decode(batch.input_ids)


def test_labels_and_the_attention_mask_mark_their_batch(bench):
    printed = """{'input_ids': tensor([[5, 6, 991],
        [7, 991, 992]]), 'attention_mask': tensor([[1, 1, 1], [1, 1, 0]]),
        'labels': tensor([[-100, 6, 991], [-100, 991, -100]])}"""
    counts = [trace.counts for trace in bench.decode_batch(printed)]
    assert [(row["trained"], row.get("padding", 0)) for row in counts] == [(2, 0), (1, 1)]


@pytest.mark.parametrize(
    "form", [lambda rows: rows, repr, lambda rows: "\n".join(map(json.dumps, rows))]
)
def test_a_list_of_examples_is_a_batch(bench, form):
    rows = [{"input_ids": [5, 6], "labels": [-100, 6]}, {"input_ids": [7], "labels": [-100]}]
    traces = bench.decode_batch(form(rows))
    assert [(trace.ids, trace.counts["trained"]) for trace in traces] == [([5, 6], 1), ([7], 0)]


def test_labels_of_another_length_are_not_dropped_in_silence(bench):
    [remark, *_] = bench.decode({"input_ids": [5, 6, 991], "labels": [7, 991]}).remarks
    assert "do not line up with input_ids: labels" in remark
