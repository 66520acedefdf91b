"""Seeded text to fit a vocabulary to."""

import random
import unicodedata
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


def over_unicode(count, seed=0):
    """Runs of spaces, digits, words and any assigned characters, run together at random."""
    chance = random.Random(seed)
    assigned = [c for c in map(chr, range(0x20000)) if unicodedata.category(c) not in ("Cn", "Cs")]
    words = " ".join(english()[:50]).split()

    def run():
        start, length = chance.randrange(len(assigned)), chance.randint(1, 6)
        return chance.choice(
            [
                "".join(chance.choices(assigned[start : start + 40], k=length)),
                "".join(chance.choices(assigned[:0x530], k=length)),
                "".join(chance.choices(" \n\t\r", [8, 2, 1, 1], k=length)),
                chance.choice([" ", "=", "a", "'S", "0", "\n"]) * chance.randint(1, 20),
                str(chance.randrange(10**length)),
                " " + chance.choice(words),
                chance.choice(words).upper(),
            ]
        )

    return ["".join(run() for _ in range(chance.randint(0, 8))) for _ in range(count)]
