"""Corpora past the bounds on memory, which are made small here."""

import random
import tracemalloc
from collections import Counter

import pytest
from transformers import ByT5Tokenizer

from tests.support import kinds, texts
from tests.support.kinds import ids_of, pieces, total
from tests.support.sweeps import sweep
from tokview import TokviewWarning, Workbench, example_tokenizer
from tokview.fitting import sample, tally
from tokview.fitting.chunks import LONGEST_CHUNK

GERMAN = texts.invented(texts.LATIN, 6000)
RARE = "Quixotic jazz, xylophone!"
SOME_KINDS = sweep(kinds.KINDS, quick=["byte-level"])


def random_text(letters, length, seed=0):
    return "".join(random.Random(seed).choices(letters, k=length))


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr(tally, "_TABLE_BYTES", 100_000)
    monkeypatch.setattr(tally, "_COMMON_CHUNKS", 100)
    monkeypatch.setattr(tally, "_PART_BYTES", 5_000)
    monkeypatch.setattr(tally, "_CUT_AT_ONCE", 3_000)
    monkeypatch.setattr(tally, "SAMPLE_BYTES", 15_000)
    monkeypatch.setattr(sample, "SAMPLE_BYTES", 15_000)


def assert_counted_exactly(tok, corpus):
    frame = Workbench(tok).vocab(corpus=corpus)
    expected = Counter(id_ for ids in ids_of(tok, corpus) for id_ in ids)
    assert dict(frame[frame["count"] > 0][["id", "count"]].values) == expected


@pytest.mark.parametrize(
    "name",
    sweep(
        ["llama3", "smollm2", "mistral", "t5", "xlmr", "bert", "byt5"],
        quick=["llama3", "t5", "byt5"],
    ),
)
def test_long_text_without_spaces_is_counted_exactly(stock, name):
    length = 2 * LONGEST_CHUNK + 1234
    chinese = "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年，。龘\n"
    corpus = [
        random_text(chinese, length),
        "a gene " + random_text("ACGT", length) + " ends",
        "".join(texts.invented(texts.THAI, 2500, gap="")),
        random_text("0123456789", length),
        random_text(chinese, 20_000, 1) + "=" * 9001 + "1234567" * 2000 + random_text(chinese, 999),
    ]
    assert_counted_exactly(ByT5Tokenizer() if name == "byt5" else stock(name), corpus)


def test_words_are_counted_once_where_windows_overlap(bench):
    report = bench.measure(["很好，" * LONGEST_CHUNK])
    assert report.measurements[0].words == 2 * LONGEST_CHUNK
    assert {word.occurrences for word in report.costliest_words} == {LONGEST_CHUNK}


def test_an_overlap_does_not_make_a_token_occur_twice():
    letters = [chr(code) for code in range(0x4E00, 0x5E00)]
    text = random_text(letters, 2 * LONGEST_CHUNK)
    bench = Workbench(kinds.sentencepiece_bpe())
    with pytest.warns(TokviewWarning, match="only"):
        ids = bench.extend([text], 20_000)
    learned = bench.tokenizer.convert_ids_to_tokens(ids)
    assert all(text.count(token) >= 2 for token in learned if len(token) > 1)


@pytest.mark.parametrize("kind", SOME_KINDS)
def test_measure_and_pruned_see_all_of_a_corpus_on_disk(kind, small_bounds):
    tok, corpus = (
        kinds.KINDS[kind](),
        [RARE, *GERMAN[:3000], " ".join(GERMAN[3000:]), *texts.AWKWARD],
    )
    bench = Workbench(tok)
    counted = bench.read_corpus(corpus)
    assert len(counted._parts) > 3
    assert counted.words == bench.measure(corpus).measurements[0].words
    assert_counted_exactly(tok, corpus)
    assert pieces(bench.pruned(counted).tokenizer, corpus) == pieces(tok, corpus)
    size = bench.size_curve(counted, "shrink").sizes[3]
    smaller = bench.preview_size(counted, size)
    assert smaller.corpus.tokens_after == total(bench.pruned(counted, size).tokenizer, corpus)


def test_the_report_is_that_of_a_corpus_in_memory(bench, request):
    whole = bench.measure(GERMAN)
    request.getfixturevalue("small_bounds")
    spilled = bench.measure(GERMAN)
    assert spilled.measurements == whole.measurements
    assert spilled.costliest_words[:20] == whole.costliest_words[:20]


@pytest.mark.parametrize("gap", [" ", ""], ids=["spaces", "no spaces"])
@pytest.mark.parametrize("kind", SOME_KINDS)
def test_a_sample_teaches_nearly_as_much_and_says_so(kind, gap, request):
    make = kinds.KINDS[kind]
    corpus = texts.invented(texts.LATIN, 6000, gap=gap)
    english, exact, tok = texts.english()[:150], make(), make()
    Workbench(exact).extend(corpus, 60, keep=english)
    request.getfixturevalue("small_bounds")
    bench, before = Workbench(tok), ids_of(tok, english)
    preview = bench.preview_size(corpus, len(tok) + 60, keep=english)
    with pytest.warns(TokviewWarning, match="seeded sample"):
        bench.extend(corpus, 60, keep=english)
    assert total(tok, corpus) == preview.corpus.tokens_after < 1.03 * total(exact, corpus)
    assert ids_of(tok, english) == before


@pytest.mark.parametrize("common", [5_000_000, 10**13])
def test_a_rare_word_in_a_table_of_counts_is_learned_after_the_common_ones(common):
    counts = {"quux": 50, "zebra": common, "yak": common // 1000, "jinx": 2, "vex": 1}
    tok = example_tokenizer()
    with pytest.warns(TokviewWarning, match="only"):
        Workbench(tok).extend(counts, 30)
    ids = ids_of(tok, [" zebra", " yak", " quux", " jinx"])
    assert ids == sorted([own[0]] for own in ids)
    assert total(tok, [" vex"]) > 1


def test_a_rare_word_survives_the_sample_of_a_large_table(small_bounds):
    counts = {f"{n:05}": 1 for n in range(10_000)} | {"zebra": 10**9, "quux": 5000}
    tok = example_tokenizer()
    with pytest.warns(TokviewWarning, match="seeded sample"):
        Workbench(tok).extend(counts, 30)
    assert total(tok, [" quux"]) == 1


def test_memory_does_not_grow_with_new_words(bench, small_bounds):
    def peak(number):
        tracemalloc.start()
        bench.read_corpus(f"word{n} and{n}" for n in range(number))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(10)
    assert peak(30_000) < 1.5 * peak(3_000)
