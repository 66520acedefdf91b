"""Seeded text to fit a vocabulary to."""

import random
from functools import cache
from pydoc_data.topics import topics

LATIN = ("bdfghklmnprstwz", "aeiouäöü")
CYRILLIC = ("бвгдзклмнпрстчш", "аеиоуыя")
THAI = ("กขคงจดตนบปมรลสห", "ะาเแ")
#: What breaks cutting a text at its spaces, if anything does.
AWKWARD = [
    " leading",
    "trailing ",
    "two  spaces and   three",
    "a line.\n\n  indented\tand \t mixed \n",
    "don't, 3.14 (1,000) e\u0301 ＡＢ ﬁ",
    "zero\u200b width\x07 and\xa0 hard ▁ mark▁ s",
    "你好， 世界 🙂 👩‍👩‍👧",
    " ",
]


@cache
def english():
    """Python's own reference manual, a paragraph a text."""
    parts = (part for name in sorted(topics) for part in topics[name].split("\n\n"))
    return tuple(dict.fromkeys(filter(str.strip, parts)))


def invented(letters, count, seed=0, gap=" "):
    """Sentences of one made-up language, whose words are as unevenly common as real ones."""
    consonants, vowels = letters
    language = random.Random(consonants)
    syllables = [consonant + vowel for consonant in consonants for vowel in vowels]
    words = ["".join(language.choices(syllables, k=language.randint(1, 4))) for _ in range(800)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    chance = random.Random(seed)
    return [
        gap.join(chance.choices(words, weights, k=chance.randint(3, 12))).capitalize()
        + chance.choice([".", ".", "?", '!"\n', "..."])
        for _ in range(count)
    ]
