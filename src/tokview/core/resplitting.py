"""How a model would spell one of its own tokens if some of its tokens were gone.

The library can only answer that by building the smaller model, and it cannot take a piece from
the middle of a word.
"""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

from tokview.core.piece_table import Merge, PieceTable, characters_of, merged

#: Whether the token with this id may be used.
Allowed = Callable[[int], bool]


class Resplitter:
    def __init__(self, table: PieceTable) -> None:
        self._table, self._ids, self._mark = table, table.ids, table.continuation

    @cached_property
    def ranks(self) -> dict[Merge, int]:
        merges = self._table.merges
        return dict(zip(merges, range(len(merges)), strict=True))

    def pieces(self, token: str, allowed: Allowed) -> list[int] | None:
        """None if some character would be unknown."""
        if self._table.kind == "BPE":
            texts: list[str] | None = self.merge(token, allowed)
        elif self._table.kind == "WordPiece":
            texts = self._longest_first(token, allowed)
        else:
            texts = self._likeliest(token, allowed)
        found: list[int] = []
        for text in texts or ():
            if not (ids := [self._ids[text]] if self._has(text, allowed) else self._bytes(text)):
                return None
            found += ids
        return found or None

    def merge(self, token: str, allowed: Allowed | None = None) -> list[str]:
        """What BPE's merges make of its characters, known or not."""
        pieces, ranks = characters_of(token, self._mark, self._table.word_end), self.ranks
        while True:
            found = [(ranks[pair], at) for at, pair in enumerate(pairwise(pieces)) if pair in ranks]
            for _, at in sorted(found):
                joined = merged(pieces[at], pieces[at + 1], self._mark)
                if allowed is None or self._has(joined, allowed):
                    pieces[at : at + 2] = [joined]
                    break
            else:
                return pieces

    def _has(self, text: str, allowed: Allowed) -> bool:
        return text in self._ids and allowed(self._ids[text])

    def _bytes(self, text: str) -> list[int]:
        if not self._table.options.get("byte_fallback"):
            return []
        names = [f"<0x{byte:02X}>" for byte in text.encode()]
        return [self._ids[name] for name in names] if self._ids.keys() >= set(names) else []

    def _longest_first(self, token: str, allowed: Allowed) -> list[str] | None:
        pieces: list[str] = []
        mark, rest = self._mark, token
        while True:
            shortest = len(mark) + 1 if rest.startswith(mark) and rest != mark else 1
            ends = range(len(rest), shortest - 1, -1)
            end = next((end for end in ends if self._has(rest[:end], allowed)), None)
            if end is None:
                return None
            pieces.append(rest[:end])
            if end == len(rest):
                return pieces
            rest = mark + rest[end:]

    def _likeliest(self, token: str, allowed: Allowed) -> list[str]:
        table = self._table
        unknown = table.lowest_score - 10  # The library's own penalty.
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for end in range(1, len(token) + 1):
            top, chosen = -math.inf, 0
            for start in range(end):
                if self._has(text := token[start:end], allowed):
                    score = best[start][0] + table.scores[self._ids[text]]
                else:
                    score = best[start][0] + unknown if len(text) == 1 else -math.inf
                if score > top:
                    top, chosen = score, start
            best.append((top, [*best[chosen][1], token[chosen:end]]))
        return best[-1][1]
