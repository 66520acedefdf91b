"""How two texts differ: their shared start, and the words that were lost or gained."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

_WORD = re.compile(r"<[^<>\s]+>|\w+|\s+|.", re.DOTALL)
#: difflib takes quadratic time, so a longer stretch is marked whole.
_MOST_PARTS = 4_000


class Segment(NamedTuple):
    """A stretch of text that is in both texts, only in the old one, or only in the new one."""

    kind: Literal["same", "lost", "gained"]
    text: str


def count_shared_start(first: Sequence[Any], second: Sequence[Any]) -> int:
    """Counts the items that two sequences have in common at their start."""
    if second[: len(first)] == first:
        return len(first)
    for index, (left, right) in enumerate(zip(first, second, strict=False)):
        if left != right:
            return index
    return len(second)


def diff_words(old: str, new: str) -> list[Segment]:
    """Compares two texts line by line, and then word by word within the lines that changed."""
    segments = []
    for is_same, old_lines, new_lines in _align(old.splitlines(True), new.splitlines(True)):
        if is_same:
            segments.append(Segment("same", old_lines))
        else:
            segments += _compare_words(old_lines, new_lines)
    return [segment for segment in segments if segment.text]


def _compare_words(old: str, new: str) -> Iterator[Segment]:
    for is_same, old_words, new_words in _align(_WORD.findall(old), _WORD.findall(new)):
        if is_same:
            yield Segment("same", old_words)
        else:
            yield Segment("lost", old_words)
            yield Segment("gained", new_words)


def _align(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, str, str]]:
    """Yields each stretch of two lists: whether it is the same, its old text and its new text."""
    if max(len(old), len(new)) > _MOST_PARTS:
        yield False, "".join(old), "".join(new)
        return
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield kind == "equal", "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
