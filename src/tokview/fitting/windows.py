"""Cuts a long stretch without spaces into windows, with no knowledge of the tokenizer.

Many tokenizers have no place at which they always cut Chinese or DNA. But an edge disturbs only
the tokens near it. So the tokens of the whole are those of overlapping windows, less those of the
overlaps: each overlap has the false start of one window, and the false end of the one before.
"""

from collections.abc import Iterator

#: A multiple of 3 and of 256, so that digits and repeated signs stay in their groups.
OVERLAP = 768
LONGEST_CHUNK = 32 * OVERLAP
_PATTERN_CHARS = 64


def cut_into_windows(text: str) -> Iterator[str]:
    """Each window but the first starts with the last `OVERLAP` characters of the one before."""
    start = 0
    while len(text) - start > LONGEST_CHUNK:
        places = range(start + LONGEST_CHUNK - OVERLAP, start + OVERLAP, -OVERLAP)
        varied = (at for at in places if not _is_monotonous(text[at : at + OVERLAP]))
        next_start = next(varied, places[0])
        yield text[start : next_start + OVERLAP]
        start = next_start
    yield text[start:]


def _is_monotonous(text: str) -> bool:
    """In a run of digits or of one pattern, the place of the start decides every later token."""
    return text.isdigit() or text[:_PATTERN_CHARS] in text[1:]
