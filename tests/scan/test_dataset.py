import importlib.util
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from tests.support.needs import V5
from tests.support.oracle import CHAT, chat_ids
from tokview import InputError, Workbench
from tokview.core import choices

TEXTS = ["Hello<|eos|>", "no end", "<|bos|>twice<|eos|>", "", None, "fine<|eos|>"]
FOUND = {"double_bos": [2], "no_eos": [1, 3], "nothing_to_train": [3], "unreadable": [4]}
FAULTS = {fault: FOUND.get(fault, []) for fault in choices.FAULTS}


@pytest.fixture
def datasets():
    if not V5 and importlib.util.find_spec("datasets") is None:
        pytest.skip("datasets is installed only beside transformers 5")
    return importlib.import_module("datasets")


@pytest.mark.parametrize(
    "hold",
    [
        list,
        pd.Series,
        lambda texts: [{"id": 1, "body": text} for text in texts],
        lambda texts: pd.DataFrame({"text": texts, "source": "x"}, index=range(9, 15)),
        lambda texts: {"text": texts},
    ],
)
def test_texts_in_plain_containers(tok, bench, hold):
    report = bench.scan(hold(TEXTS), layout="plain")
    assert report.rows == FAULTS
    assert report.lengths == Counter(len(tok(t).input_ids) for t in TEXTS if t is not None)
    assert report.coverage == "All 6 rows"


def test_the_datasets_library(bench, datasets):
    data = datasets.Dataset.from_dict({"text": TEXTS})
    splits = datasets.DatasetDict(test=data.select([0]), train=data)
    for holder in (data, splits, data.to_iterable_dataset(), data.with_format("pandas")):
        assert bench.scan(holder, layout="plain").rows == FAULTS
    assert bench.scan(splits, split="test").scanned == 1
    sample = bench.scan(data.to_iterable_dataset(), sample=2)
    assert (sample.coverage, sample.is_complete) == ("Sample: the first 2 rows of a stream", False)


def test_a_padded_batch_with_labels(tok, bench):
    bench.set_role("pad_token", "<|pad|>")
    batch = tok(["a<|eos|>", "a b c d<|eos|>"], padding=True, return_tensors="np")
    batch["labels"] = batch.input_ids * [[0], [1]] - [[100], [0]]
    report = bench.scan(batch)
    assert report.lengths == Counter(batch.attention_mask.sum(1).tolist())
    assert (report.rows["nothing_to_train"], report.rows["no_eos"]) == ([0], [])
    assert report.share_over(3) == 0.5
    assert bench.scan(tok("one row")).scanned == 1


def test_chats(tok, bench):
    chats = [CHAT, CHAT[:1], [{"content": "no role"}]]
    report = bench.scan([{"messages": chat} for chat in chats])
    assert report.lengths == Counter(len(chat_ids(tok, chat)) for chat in chats[:2])
    assert (report.rows["nothing_to_train"], report.rows["unreadable"]) == ([1], [2])


def test_pairs_and_unknown_tokens(stock):
    rows = [{"question": "Why?", "answer": "So."}, {"question": "🙂", "answer": "x"}]
    assert Workbench(stock("llama3")).scan(rows).counts["double_bos"] == 2
    report = Workbench(stock("bert")).scan(rows)
    assert (report.rows["unknown"], report.counts["no_eos"]) == ([1], 0)


def test_a_sample_is_labelled_and_comes_from_all_over(bench):
    report = bench.scan(["a<|eos|>"] * 900 + ["a"] * 100, sample=200)
    assert report.coverage == "Sample: 200 rows of 1,000, chosen at random"
    assert 5 < report.counts["no_eos"] < 40


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([], {}, "no rows"),
        (42, {}, "Expected a list"),
        ([{"a": "x", "b": "y", "c": "z"}], {}, "Pass columns="),
        ([{"body": "x"}], {"columns": "bodies"}, "no column 'bodies'"),
    ],
)
def test_data_that_cannot_be_read(bench, data, options, cause):
    with pytest.raises(InputError, match=cause):
        bench.scan(data, **options)


def test_tools_and_messages_count_alike_however_they_are_stored(tok, bench):
    bench.configure(chat_template="{{ tools | tojson }}{{ messages[0].content }}")
    tools = [{"name": "add", "required": ["a"]}]
    nested = np.array([{"name": "add", "required": np.array(["a"])}])
    rows = [{"messages": CHAT, "tools": held} for held in (tools, nested, json.dumps(tools))]
    rows.append({"messages": json.dumps(CHAT), "tools": tools})
    for row in rows:
        assert bench.scan([row]).lengths == {len(chat_ids(tok, tools=tools)): 1}


def test_ids_from_a_csv_a_seq2seq_target_and_tags(bench):
    assert bench.scan(pd.DataFrame({"input_ids": ["[5, 6, 991]"]})).lengths == {3: 1}
    assert bench.scan([{"input_ids": [5, 6, 7], "labels": [-100]}]).counts["nothing_to_train"] == 1
    with pytest.raises(InputError, match="Pass columns="):
        bench.scan([{"tokens": ["a", "b"], "ner_tags": [0, 1]}])


def test_sharegpt_turns_are_read_as_the_chat_that_they_stand_for(tok, bench):
    turns = [{"from": "human", "value": "Hi there"}, {"from": "gpt", "value": "Hello!"}]
    report = bench.scan([{"conversations": turns}, {"conversations": turns[:1]}])
    assert set(report.lengths) == {len(chat_ids(tok, CHAT)), len(chat_ids(tok, CHAT[:1]))}
    assert report.rows["nothing_to_train"] == [1]


def test_sharegpt_as_it_is_found(tok, bench):
    # Arrow gives every turn the keys of all the others.
    blank = dict.fromkeys(("role", "content"))
    turns = [
        {"from": "Human", "value": "Hi there", **blank},
        {"from": "chatgpt", "value": "Hello!", **blank},
    ]
    rows = [
        {"conversations": turns, "system": "Be brief"},
        {"conversations": [{"from": "narrator", "value": "Night."}]},
    ]
    report = bench.scan(rows)
    assert report.lengths == {
        len(chat_ids(tok, [{"role": "system", "content": "Be brief"}, *CHAT])): 1
    }
    assert "Row 1: Message 1 is from 'narrator'" in repr(report)


def test_the_report_says_why_a_row_is_unreadable(bench):
    report = bench.scan([{"conversations": [{"speaker": "me", "text": "Hi"}]}])
    assert "Row 0: Message 1 needs a 'role'" in repr(report)


def test_only_the_chosen_columns_are_read(bench, datasets):
    broken = {"text": ["a"], "audio": [{"bytes": b"no sound", "path": None}]}
    data = datasets.Dataset.from_dict(broken).cast_column("audio", datasets.Audio())
    for holder in (data, data.to_iterable_dataset()):
        report = bench.scan(holder)
        assert (report.scanned, report.row(0).text) == (1, "a<|eos|>")
