"""Chunks that are split together get the ids and the words that the library gives each alone."""

import random
from itertools import pairwise

import pytest
from tokenizers import AddedToken

from tests.support import real, texts
from tests.support.kinds import KINDS
from tokview import Workbench
from tokview.fitting.chunks import Chunks
from tokview.fitting.split import split_chunks

BITS = ["the", "ö", "ти", "界", "7", " ", "  ", "\n", ".", "'s", "</s>", "<l>", "<r>", "<w>", "Tag"]
MARKERS = [
    AddedToken("<l>", lstrip=True, normalized=False),
    AddedToken("<r>", rstrip=True, normalized=False),
    AddedToken("<w>", single_word=True, normalized=False),
    AddedToken("Tag", single_word=True, normalized=True),
]


@pytest.mark.parametrize("odd", [[], ["a\ufdd0b"]], ids=["usual", "with the divider"])
@pytest.mark.parametrize("name", [*KINDS, *(name for name in real.SHORT if name != "wav2vec2")])
def test_each_chunk_is_split_as_if_alone(name, odd):
    tok = KINDS[name]() if name in KINDS else real.load(name)
    tok.add_tokens(MARKERS)
    chance = random.Random(0)
    some = ["".join(chance.choices(BITS, k=chance.randrange(5))) for _ in range(1000)]
    some += [*texts.over_unicode(100), *odd]
    snapshot = Workbench(tok)._session.read()

    split = split_chunks(snapshot, Chunks.once(some, [True] * len(some)), with_words=True)

    alone = tok.backend_tokenizer.encode_batch(some, add_special_tokens=False)
    assert split.to_lists() == [encoding.ids for encoding in alone]
    continues = []
    for encoding in alone:
        continues += [before == word for before, word in pairwise([None, *encoding.word_ids])]
    assert split.continues_a_word().tolist() == continues
