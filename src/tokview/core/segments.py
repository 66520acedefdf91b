"""A text with what it lost and gained marked."""

from typing import Literal, NamedTuple


class Segment(NamedTuple):
    kind: Literal["same", "lost", "gained"]
    text: str
