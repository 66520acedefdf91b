"""A diff as a person reads it."""

import pytest

from tests.support.requests import result
from tokview import Workbench, diff, example_tokenizer
from tokview.widgets.rpc.request import WidgetState


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        (lambda bench: None, "identical"),
        (lambda bench: bench.set_role("pad", "<|pad|>"), "same-ids"),
        (lambda bench: bench.add("<a>"), "extended"),
        (lambda bench: bench.rename("<|reserved_0|>", "<a>"), "incompatible"),
    ],
)
def test_the_verdict(tok, bench, edit, verdict):
    edit(bench)
    assert diff(example_tokenizer(), tok).verdict == verdict


def test_unrelated_vocabularies(stock):
    a, b = stock("gpt2").get_vocab(), stock("llama3").get_vocab()
    found = diff(stock("gpt2"), stock("llama3"))
    assert (found.verdict, found.in_common) == ("incompatible", len(a.keys() & b.keys()))
    assert not found["renamed"]
    assert {change.subject for change in found["added"]} == b.keys() - a.keys()
    for query in ("跳", "è·³", str(b["è·³"])):
        first = found.search(query)[0]
        assert (first.after, found.token_of(first).text) == (b["è·³"], "跳")


def test_tokens_that_read_the_same_are_in_common_across_spellings(stock):
    [change] = diff(stock("gpt2-short"), stock("mistral-short")).search("▁the")
    assert change == ("moved", "▁the", 262, stock("mistral-short").convert_tokens_to_ids("▁the"))
    for query in ("Ġthe", "#262"):
        assert change in diff(stock("gpt2-short"), stock("mistral-short")).search(query)


def test_flags_are_compared_between_a_token_and_itself(stock):
    assert diff(stock("bert"), stock("t5"))["flags"] == []


def test_runs_fold_and_added_tokens_have_their_flags(bench):
    bench.add("<a_{0..99}>", lstrip=True)
    widget = WidgetState(Workbench(example_tokenizer()), [bench])
    options = {"area": "added", "query": "", "start": 0}
    [run] = result(widget, "diff_page", **options, unfolded=[])["rows"]
    assert (run["subject"], run["after"]) == (["<a_0…99>"], "ids 1014-1113")
    assert set(run["flags"]) == {"special", "lstrip"}
    assert result(widget, "diff_page", **options, unfolded=[run["key"]])["total"] == 101


def test_the_changed_words_of_a_template(tok, bench):
    before = tok.chat_template
    bench.rename("<|turn|>", "<t>")
    parts = bench.changes().template_words()
    assert {part for part in parts if part.kind != "same"} == {
        ("lost", "<|turn|>"),
        ("gained", "<t>"),
    }
    assert "".join(text for kind, text in parts if kind != "gained") == before
    assert "".join(text for kind, text in parts if kind != "lost") == tok.chat_template
