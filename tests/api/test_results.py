"""What the calls give back: plain data, tables, outcomes and earlier states."""

import json
import warnings
from enum import Enum

import numpy as np
import pandas as pd
import pytest

from tests.support.oracle import CHAT, observed
from tokview import (
    EditError,
    Finding,
    InputError,
    SaveError,
    StaleError,
    Step,
    TokviewError,
    TokviewWarning,
    diff,
    example_tokenizer,
    recover,
)

MARKUP = "<b>&"


def test_every_report_is_plain_data(tok, bench, tmp_path):
    (tmp_path / "a.txt").write_text("<x>\n")
    bench.rename("<|reserved_0|>", "<é>")
    bench.configure(chat_template="{{ messages[0].content }}", model_max_length=None)
    reports = {
        "finding": next(found for found in bench.check() if found.fix),
        "diff": bench.changes(),
        "plan": bench.preview_save(tmp_path / "out"),
        "save": bench.save(tmp_path / "out"),
        "import": bench.preview_import(tmp_path / "a.txt"),
        "scan": bench.scan(["a", "<|bos|>a"]),
        "explain": bench.explain("Hello"),
        "compare": bench.compare("Hello", example_tokenizer()),
        "trace": bench.encode_chat(CHAT),
        "summary": bench.summary(),
        "token": bench.token(5),
        "step": bench.history[0],
    }
    data = {name: report.to_dict() for name, report in reports.items()}
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    assert data["finding"]["code"] == "pad-missing"
    assert "set_role('pad_token', '<|pad|>')" in json.dumps(data["finding"])
    assert data["save"]["path"] == str(tmp_path / "out")
    assert data["import"]["new"] == ["<x>"]
    assert data["scan"]["rows"]["double_bos"] == [1]
    assert "<é>" in json.dumps(data["diff"], ensure_ascii=False)


def test_findings_and_history_are_lists_that_display_as_tables(bench):
    assert bench.history == []
    bench.add(MARKUP)
    bench.configure(chat_template="{{ raise_exception('<b>&') }}")
    for shown, kind in ((bench.history, Step), (bench.check(), Finding)):
        assert isinstance(shown, list)
        assert {type(item) for item in shown} == {kind}
        html = shown._repr_html_()
        assert html.count("<tr") == len(shown) + 1
        assert MARKUP not in html
        assert "&lt;b&gt;&amp;" in html


def test_outcomes_carry_ids_and_notes_in_place_of_warnings(bench):
    with warnings.catch_warnings(), bench.outcomes() as outcomes:
        warnings.simplefilter("error")
        bench.add("<a>")
        bench.add("<a>", lstrip=True)
        bench.undo()
    added, repeated, undone = outcomes
    assert (added.ids, added.notes, added.step.changed) == ([1014], [], ("tokenizer",))
    assert (repeated.step, repeated.ids) == (None, [1014])
    assert "flags stay" in repeated.notes[0]
    assert undone.step is added.step is bench.undone[0]
    bench.redo()
    with pytest.warns(TokviewWarning, match="flags stay") as caught:
        bench.add("<a>", lstrip=True)
    assert caught[0].filename == __file__


def test_outcomes_refuses_a_revision_that_has_passed(tok, bench):
    seen = bench.revision
    tok.add_tokens(["<a>"])
    with pytest.raises(StaleError), bench.outcomes(seen):
        bench.add("<b>")
    assert len(tok) == 1015


def test_an_earlier_state_encodes_as_it_did_and_cannot_be_changed(tok, bench, tmp_path):
    text, ids = "<a><|reserved_0|><b>", []
    for edit in (lambda: bench.add("<a>"), lambda: bench.rename("<|reserved_0|>", "<b>")):
        ids.append(tok(text).input_ids)
        edit()
    ids.append(tok(text).input_ids)
    before = observed(tok)
    assert [bench.as_of(steps).encode(text).ids for steps in (0, 1, 2, -1)] == [*ids, ids[1]]
    assert not diff(bench.as_of(0), example_tokenizer())
    with pytest.raises(EditError, match="earlier state"):
        bench.as_of(1).add("<c>")
    with pytest.raises(SaveError, match="earlier state"):
        bench.as_of(1).save(tmp_path)
    with pytest.raises(InputError, match="from -2 to 2"):
        bench.as_of(3)
    assert observed(tok) == before


def test_what_the_widgets_show_has_a_call(tok, bench):
    detail = bench.token("Ġthe")
    assert (detail.id, detail.text) == (tok.convert_tokens_to_ids("Ġthe"), " the")
    assert bench.scan(["a", "Hello"]).row(1).ids == tok("Hello").input_ids
    assert isinstance(bench.vocab(ids=[7, 5]), pd.DataFrame)
    assert bench.vocab(ids=[7, 5]).id.tolist() == [5, 7]
    bench.configure(chat_template="same\nold")
    bench.configure(chat_template="same\nnew")
    lines = diff(bench.as_of(-1), bench).template_diff().splitlines()
    assert lines[-3:] == [" same", "-old", "+new"]


@pytest.mark.parametrize(
    "text", [np.str_, lambda value: Enum("Names", {"ONE": value}, type=str).ONE]
)
def test_generated_code_has_no_class_of_the_caller(tok, bench, text):
    bench.add(text("<a>"))
    bench.claim([text("<b>")])
    bench.rename(np.int64(995), text("<c>"))
    bench.set_role(text("pad_token"), text("<a>"))
    bench.configure(chat_template={text("x"): text("{{ 1 }}")}, model_max_length=np.int32(9))
    fresh = example_tokenizer()
    exec(bench.to_code(), {"tok": fresh})
    assert not diff(tok, fresh)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda bench: bench.set_role("pad", np.array([992])), "not ndarray"),
        (lambda bench: bench.token(np.array([1, 2])), "not ndarray"),
        (lambda bench: bench.set_role("pda", 992), "Did you mean 'pad_token'"),
        (lambda bench: bench.set_role("eos_tokn", 992), "Did you mean 'eos_token'"),
        (lambda bench: bench.save("out", progress=True), "takes a function"),
        (lambda bench: bench.save("out", progress=lambda stage: 0), "stage, done, total"),
        (lambda bench: bench.scan(["a"], progress=lambda: 0), "stage, done, total"),
        (lambda bench: bench.measure(["a"], progress=3), "stage, done, total"),
        (lambda bench: bench.scan(["a"], split=["train"]), "no split"),
        (lambda bench: bench.scan(["a"], seconds=0).advance("1"), "must be a number"),
        (lambda bench: bench.search().ids(1.5, 3), "whole numbers"),
        (lambda bench: bench.import_tokens("a\0b"), "not a path"),
        (lambda _: recover(None), "Name the folder"),
    ],
)
def test_a_wrong_argument_names_its_cause(bench, call, cause):
    with pytest.raises(TokviewError, match=cause):
        call(bench)
    assert bench.history == []


@pytest.mark.parametrize("call", ["scan", "measure", "save"])
def test_every_long_call_tells_its_stage_and_how_far_it_is(bench, tmp_path, call):
    told = []
    argument = tmp_path if call == "save" else ["a b"] * 30
    getattr(bench, call)(argument, progress=lambda *arguments: told.append(arguments))
    assert told
    for stage, done, total in told:
        assert stage[0].isupper()
        assert 0 <= done <= (total or done)


def test_findings_are_a_list_and_a_report(bench):
    bench.set_role("pad_token", None)
    findings = bench.check()
    codes = [finding.code for finding in findings]
    assert "pad-missing" in codes
    assert list(findings.to_pandas()["code"]) == codes
    assert [found["code"] for found in findings.to_dict()["findings"]] == codes
