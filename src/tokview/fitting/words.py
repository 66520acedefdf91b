"""What counts as a word, also in scripts that put no spaces between words."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import regex

from tokview.fitting.chunks import Chunks

_BATCH_BYTES = 1_000_000
_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_UNSPACED = "[[" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + r"ー]&&\p{L}]"
UNSPACED_LETTER = regex.compile(_UNSPACED, regex.V1)
_SPACED = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{_UNSPACED}]"
_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|{_SPACED}+", regex.V1)
#: Hyphens and signs that belong to a word are kept, as in COVID-19, C++, #tag or $5.
_WITH_SIGNS = rf"[+#@\p{{Sc}}]?{_SPACED}+(?:-{_SPACED}+)*\+*"
_AS_IT_STANDS = regex.compile(rf" ?(?:{_UNSPACED}\p{{M}}*|{_WITH_SIGNS})", regex.V1)


def count_words(chunks: Chunks) -> int:
    total = 0
    for text, times in _join_by_count(chunks):
        words = text.split()
        total += times * len(words)
        if UNSPACED_LETTER.search(text):
            unspaced = filter(UNSPACED_LETTER.search, words)
            total += times * sum(len(_WORD.findall(word)) - 1 for word in unspaced)
    return total


def word_counts(chunks: Chunks) -> Counter[str]:
    """Counts words without the punctuation around them, but with a space that comes before."""
    found: Counter[str] = Counter()
    for text, times in _join_by_count(chunks):
        for word, number in Counter(_AS_IT_STANDS.findall(text)).items():
            found[word] += times * number
    return found


def _join_by_count(chunks: Chunks) -> Iterator[tuple[str, int]]:
    """Joins chunks that occur equally often, since one long search is faster than many short."""
    for batch in chunks.in_parts(_BATCH_BYTES):
        groups = defaultdict(list)
        for text, times in zip(batch.texts, batch.counts.tolist(), strict=True):
            groups[times].append(text)
        for times, texts in groups.items():
            yield "\n".join(texts), times
