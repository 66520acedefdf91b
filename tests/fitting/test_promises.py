"""What `measure`, `extend` and `pruned` promise, on random corpora and all four kinds of model."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import texts
from tests.support.kinds import KINDS, decoded, ids_of, pieces, replayed, total
from tests.support.oracle import own_round_trip, saved_bytes
from tokview import InputError, Workbench

pytestmark = [
    pytest.mark.parametrize("make", KINDS.values(), ids=KINDS),
    pytest.mark.filterwarnings("ignore::tokview.TokviewWarning"),
]
BITS = ["the", "in", "ka", "ö", "ти", "界", "7", " ", " ", "  ", "\n", ".", "##", "</s>", "<|eos|>"]
NOISE = st.lists(st.lists(st.sampled_from(BITS), max_size=12).map("".join), max_size=8)
ANY_TEXT = st.lists(st.text(st.characters(exclude_categories=["Cs"]), max_size=20), max_size=5)


@st.composite
def corpora(draw):
    seed, start = draw(st.integers(0, 99)), draw(st.integers(0, 900))
    other = texts.invented(draw(st.sampled_from([texts.LATIN, texts.CYRILLIC])), 15, seed)
    english = texts.english()[start : start + 4]
    return [*texts.invented(texts.LATIN, 30, seed), *other, *english, *draw(NOISE) * 2]


def can_be_reached(tok, token):
    """A WordPiece that goes on with a word needs something before it."""
    model = tok.backend_tokenizer.model
    words = [first + token[2:] for first in "QZ7"] if token.startswith("##") else []
    return any(token in [t.value for t in model.tokenize(word)] for word in [token, *words])


@settings(max_examples=15)
@given(corpus=corpora(), others=ANY_TEXT)
def test_measure_counts_what_the_library_does(make, corpus, others):
    tok, corpus = make(), [*corpus, *others, *texts.AWKWARD]
    assert Workbench(tok).measure(corpus).to_pandas()["tokens"][0] == total(tok, corpus)


@settings(max_examples=12)
@given(corpus=corpora(), n=st.integers(1, 150), kept=st.none() | NOISE, others=ANY_TEXT)
def test_extend(make, corpus, n, kept, others):
    tok, old = make(), make()
    bench, files = Workbench(tok), saved_bytes(tok)
    kept = None if kept is None else [*kept, *texts.english()[:20]]
    ids = bench.extend(corpus, n, keep=kept)

    assert 0 < len(ids) <= n
    assert ids == list(range(len(old), len(tok)))
    assert old.get_vocab().items() <= tok.get_vocab().items()
    assert all(can_be_reached(tok, token) for token in tok.convert_ids_to_tokens(ids))
    assert total(tok, corpus) < total(old, corpus)
    everything = [*corpus, *others, *texts.AWKWARD]
    assert decoded(tok, everything) == decoded(old, everything)
    if kept:
        assert tok(kept).input_ids == old(kept).input_ids
    for again in (own_round_trip(tok), replayed(bench, make())):
        assert again.get_vocab() == tok.get_vocab()
        assert again(everything).input_ids == tok(everything).input_ids
    bench.undo()
    assert ids_of(tok, everything) == ids_of(old, everything)
    assert saved_bytes(tok) == files


@settings(max_examples=12)
@given(corpus=corpora(), share=st.none() | st.floats(0, 1), others=ANY_TEXT, grows=st.booleans())
def test_pruned(make, corpus, share, others, grows):
    tok = make()
    bench, kept = Workbench(tok), texts.english()[:2]
    if grows:
        bench.extend(corpus, 30)
    files, size = saved_bytes(tok), None
    if share is not None:
        with pytest.raises(InputError) as refusal:
            bench.pruned(corpus, 1, keep=kept)
        least = int(re.search(r"at least (\d+)", str(refusal.value))[1])
        size = least + int(share * (len(tok) - least))
    pruned = bench.pruned(corpus, size, keep=kept)
    assert saved_bytes(tok) == files

    new, everything = pruned.tokenizer, [*corpus, *others, *texts.AWKWARD]
    assert len(new) == (size or len(new)) == len(tok) - pruned.tokens_lost
    assert new.get_vocab() == {tok.convert_ids_to_tokens(a): b for a, b in pruned.id_map.items()}
    assert new.get_added_vocab().keys() == tok.get_added_vocab().keys()
    same = [*kept, *(corpus if size is None else ())]
    assert pieces(new, same) == pieces(tok, same)
    assert pruned.corpus[:2] == (total(tok, corpus), total(new, corpus))
    assert decoded(new, everything) == decoded(tok, everything)
    assert own_round_trip(new)(everything).input_ids == new(everything).input_ids
