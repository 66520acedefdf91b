import json
import random
from collections import Counter

import pytest
from transformers import ByT5Tokenizer

from tests.support import kinds, texts
from tests.support.kinds import ids_of, total
from tokview import InputError, Workbench, example_tokenizer

GERMAN = texts.invented(texts.LATIN, 600)
MIXED = [*texts.english()[:60], *texts.invented(texts.CYRILLIC, 30), *texts.AWKWARD]


def test_each_figure_is_the_librarys(bench, stock):
    others = [*map(stock, ("llama3", "mistral", "bert", "t5", "xlmr")), ByT5Tokenizer()]
    rows = bench.measure(MIXED, *others).measurements
    for row, tok in zip(rows, [bench.tokenizer, *others], strict=True):
        used = Counter(id_ for ids in ids_of(tok, MIXED) for id_ in ids)
        assert row.tokens == used.total(), row.tokenizer
        assert row.bytes_per_token == len("".join(MIXED).encode()) / used.total()
        assert row.unknown == used[tok.unk_token_id] / used.total()
        assert row.vocabulary_used == len(used) / len(tok)
    assert rows[4].unknown > 0


def test_the_report_has_the_tokenizer_before_the_edits(tok, bench):
    bench.configure(padding_side="left")
    assert len(bench.measure(GERMAN).to_pandas()) == 1
    bench.extend(GERMAN, 50)
    report = bench.measure(GERMAN, kinds.unigram())
    frame = report.to_pandas()
    assert frame["tokenizer"][1] == "before your edits"
    compared = (tok, example_tokenizer(), kinds.unigram())
    assert frame["tokens"].tolist() == [total(one, GERMAN) for one in compared]
    assert set(frame["words"]) == {sum(len(text.split()) for text in GERMAN)}
    assert (
        json.loads(json.dumps(report.to_dict()))["measurements"][0]["tokens"] == frame["tokens"][0]
    )


def test_byte_fallback():
    row = Workbench(kinds.sentencepiece_bpe()).measure(["界"]).measurements[0]
    assert (row.tokens, row.byte_fallback, row.unknown) == (4, 0.75, 0)


def test_the_costliest_words_are_counted_without_their_punctuation(tok, bench):
    report = bench.measure(["the qzqz, the qzqz! the", "xjxjxj <b>the"])
    first, second, *_ = report.costliest_words
    assert (first.word, first.occurrences, second.word) == ("qzqz", 2, "xjxjxj")
    assert tok.decode(first.ids).strip() == "qzqz"


def test_a_costly_word_keeps_its_hyphens_and_signs(bench):
    report = bench.measure(["(COVID-19) in C++, for $5 -- #tag"])
    assert {"COVID-19", "C++", "$5", "#tag"} <= {own.word for own in report.costliest_words}


def test_text_without_spaces_has_a_word_for_each_letter(bench):
    report = bench.measure(["很好，世界。a很好", "two words"])
    assert report.measurements[0].words == 9
    assert report.costliest_words[0][:2] == ("很", 2)
    assert "each letter counts as a word" in report.notes[0]


def test_tokens_that_reach_across_a_space(tok, bench):
    corpus = ["in New York <go> on", "New Jersey"]
    counted = bench.read_corpus(corpus)
    bench.add("<go>", rstrip=True)
    assert bench.measure(counted).measurements[0].tokens == total(tok, corpus)
    bench.add("New York", special=False)
    assert bench.measure(corpus).measurements[0].tokens == total(tok, corpus)
    assert "Read it again" in bench.measure(counted).notes[0]


def test_the_vocabulary_gains_a_count(tok, bench):
    frame = bench.vocab(corpus=GERMAN, sort="count", descending=True)
    used = Counter(id_ for ids in ids_of(tok, GERMAN) for id_ in ids)
    assert dict(frame[frame["count"] > 0][["id", "count"]].values) == used
    assert frame["count"].is_monotonic_decreasing
    with pytest.raises(InputError, match="needs a corpus"):
        bench.vocab(sort="count")


@pytest.mark.parametrize("make", kinds.KINDS.values(), ids=kinds.KINDS)
def test_a_curve_is_what_the_held_out_texts_really_take(make):
    corpus, chance = [*GERMAN, *texts.english()[:80]], random.Random(0)
    is_held = [chance.random() < 0.1 for _ in corpus]
    held, rest = (
        [t for t, h in zip(corpus, is_held, strict=True) if h == side] for side in (True, False)
    )
    tok = make()
    bench = Workbench(tok)
    shrinking, growing = (
        bench.size_curve(corpus, "shrink"),
        bench.size_curve(corpus, "grow", most=90),
    )
    assert shrinking.tokens[5] == total(bench.pruned(rest, shrinking.sizes[5]).tokenizer, held)
    assert growing.tokens[0] == growing.present_tokens == total(tok, held)
    bench.extend(rest, 90)
    assert growing.sizes[-1] == len(tok)
    assert growing.tokens[-1] == pytest.approx(total(tok, held), rel=0.1 * growing.is_estimate)


def test_a_preview_is_what_the_edit_then_does(tok, bench):
    english = texts.english()[:50]
    smaller = bench.preview_size(GERMAN, 450, other=english)
    assert smaller.other.tokens_after == total(bench.pruned(GERMAN, 450).tokenizer, english)
    larger = bench.preview_size(GERMAN, 1064, other=english)
    assert bench.history == []
    bench.extend(tokens=larger.tokens)
    assert larger.corpus.tokens_after == total(tok, GERMAN)
    assert larger.other.tokens_after == total(tok, english) < larger.other.tokens_before
    assert {one.token for one in larger.listed} == set(tok.convert_ids_to_tokens(range(1014, 1064)))
