"""How two texts differ: their shared start, and the words that were lost or gained."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple


class Segment(NamedTuple):
    kind: Literal["same", "lost", "gained"]
    text: str


def shared_length(a: Sequence[Any], b: Sequence[Any]) -> int:
    if b[: len(a)] == a:
        return len(a)
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(b))


_WORD = re.compile(r"<[^<>\s]+>|\w+|\s+|.", re.DOTALL)
#: difflib takes quadratic time, so a longer stretch is marked whole.
_MOST_PARTS = 4_000


def word_diff(old: str, new: str) -> list[Segment]:
    """Line by line, and then word by word within the lines that changed."""
    segments = []
    for is_same, was, now in _stretches(old.splitlines(True), new.splitlines(True)):
        words = (
            [(True, was, now)] if is_same else _stretches(_WORD.findall(was), _WORD.findall(now))
        )
        for same, lost, gained in words:
            segments += (
                [Segment("same", lost)]
                if same
                else [Segment("lost", lost), Segment("gained", gained)]
            )
    return [segment for segment in segments if segment.text]


def _stretches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, str, str]]:
    """Each with whether it is the same, its old text and its new text."""
    if max(len(old), len(new)) > _MOST_PARTS:
        yield False, "".join(old), "".join(new)
        return
    for kind, a, b, c, d in SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes():
        yield kind == "equal", "".join(old[a:b]), "".join(new[c:d])
