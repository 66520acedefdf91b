"""Finds the characters that get no token, without asking for the offsets of every text."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.spelling import BYTE_SYMBOLS
from tokview.encoding.round_trip import dropped_positions


class LostCharacters:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, state = snapshot, snapshot.state
        #: By code point.
        self._is_seen = np.zeros(sys.maxunicode + 1, bool)
        #: Those that get no token when they stand alone.
        self._suspects: set[str] = set()
        pipeline = state.pipeline
        has_all_bytes = state.spelling.byte_alphabet == "mapped" and all(
            state.id_of(BYTE_SYMBOLS[byte]) is not None for byte in range(256)
        )
        self._can_lose = pipeline is not None and bool(pipeline.normalizer or not has_all_bytes)

    def each(self, texts: Sequence[str]) -> Iterator[str]:
        """The characters that each text loses, whitespace aside."""
        if self._can_lose:
            codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
            new = np.unique(codes[~self._is_seen[codes]])
            self._suspects.update(char for char in map(chr, new) if self._lost_from(char))
            self._is_seen[new] = True
        suspects = self._suspects
        for text in texts:
            yield self._lost_from(text) if suspects and not suspects.isdisjoint(text) else ""

    def _lost_from(self, text: str) -> str:
        encoded = calls.encode(self._snapshot, text, add_special_tokens=False)
        lost = dropped_positions(self._snapshot, text, encoded.offsets or ())
        return "".join(dict.fromkeys(text[at] for at in lost))
