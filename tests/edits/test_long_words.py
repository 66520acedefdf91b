"""`extend(words=…)` does work in proportion to a word's length."""

import random

import pytest

from tests.support import small
from tests.support.oracle import refused
from tokview import EditError, LimitError, Workbench
from tokview.core.resplitting import Resplitter
from tokview.edits import extend_words

WORD = "".join(random.Random(0).choices("acgt", k=3000))


@pytest.mark.filterwarnings("ignore:Some characters")
@pytest.mark.parametrize("word", [WORD, "a" * 3000, "界面" * 500], ids=["mixed", "run", "bytes"])
@pytest.mark.parametrize("kind", ["BPE", "Unigram"])
def test_a_long_word_becomes_one_token_by_short_steps(kind, word):
    tok = small.BY_MODEL[kind]()
    ids = Workbench(tok).extend(words=[word])
    assert len(tok.tokenize(word)) == len(tok.tokenize(f" {word}")) == 1
    # A token of each length would come to a thousand times the word.
    assert sum(map(len, tok.convert_ids_to_tokens(ids))) < 40 * len(word.encode())


def test_unigram_tries_only_the_lengths_that_tokens_have(monkeypatch):
    tried, has = [], Resplitter._has
    monkeypatch.setattr(Resplitter, "_has", lambda *given: tried.append(1) or has(*given))
    Workbench(small.unigram()).extend(words=[WORD])
    assert len(WORD) < len(tried) < 20 * len(WORD)


def test_wordpiece_says_why_it_cannot_know_a_long_word():
    tok = small.wordpiece()
    with refused(tok, "over 100 for unknown", EditError):
        Workbench(tok).extend(words=[WORD])


def test_the_limit_counts_the_token_as_it_is_stored(tok, bench):
    with refused(tok, "is 12,001; the limit is 10,000", LimitError):
        bench.extend(words=["界" * 4000])
    with refused(tok, "is 12,000; the limit is 10,000", LimitError):
        bench.extend(tokens=["q" * 6000, ("q" * 6000, "q" * 6000)])


def test_the_steps_count_towards_the_size_of_the_edit(tok, bench, monkeypatch):
    monkeypatch.setattr(extend_words, "MAX_EDIT_CHARS", 2 * len(WORD))
    with refused(tok, "characters in one edit", LimitError):
        bench.extend(words=[WORD])
