"""What counts as a word, also in scripts that put no spaces between words."""

from collections import Counter

import regex

from tokview.fitting.chunks import Chunks

_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_UNSPACED = "[[" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + r"ー]&&\p{L}]"
UNSPACED_LETTER = regex.compile(_UNSPACED, regex.V1)
_SPACED = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{_UNSPACED}]"
_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|{_SPACED}+", regex.V1)
_AS_IT_STANDS = regex.compile(rf" ?(?:{_WORD.pattern})", regex.V1)


def count_words(chunks: Chunks) -> int:
    total = 0
    for text, times in zip(chunks.texts, chunks.counts.tolist(), strict=True):
        words = text.split()
        if not text.isascii() and UNSPACED_LETTER.search(text):
            total += times * sum(len(_WORD.findall(word)) or 1 for word in words)
        else:
            total += times * len(words)
    return total


def word_counts(chunks: Chunks) -> Counter[str]:
    """Without the punctuation around them, but with the space before, if there is one."""
    found: Counter[str] = Counter()
    for text, times in zip(chunks.texts, chunks.counts.tolist(), strict=True):
        for word in _AS_IT_STANDS.findall(text):
            found[word] += times
    return found
