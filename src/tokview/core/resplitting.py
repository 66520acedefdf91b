"""How a model would spell one of its own tokens if some of its tokens were gone.

The library can only answer that by building the smaller model, and it cannot take a piece from
the middle of a word.
"""

import heapq
import math
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property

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
        return self.merge_pieces(characters_of(token, self._mark, self._table.word_end), allowed)

    def merge_pieces(self, start: list[str], allowed: Allowed | None = None) -> list[str]:
        """Applies the merges, the lowest rank first and then the leftmost."""
        # A piece that was joined to its left is empty. One more stands for both ends.
        pieces, ranks = [*start, ""], self.ranks
        before, after = list(range(-1, len(start))), list(range(1, len(start) + 2))
        queue: list[tuple[int, int]] = []

        def rank_at(at: int) -> int | None:
            return ranks.get((pieces[at], pieces[after[at]])) if pieces[at] else None

        def offer(at: int) -> None:
            if (rank := rank_at(at)) is not None:
                heapq.heappush(queue, (rank, at))

        for at in range(len(start) - 1):
            offer(at)
        while queue:
            rank, at = heapq.heappop(queue)
            if rank != rank_at(at):  # One of the two has been joined to another since.
                continue
            right = after[at]
            joined = merged(pieces[at], pieces[right], self._mark)
            if allowed is None or self._has(joined, allowed):
                pieces[at], pieces[right] = joined, ""
                after[at] = after[right]
                before[after[at]] = at
                offer(before[at])
                offer(at)
        return list(filter(None, pieces))

    @cached_property
    def _lengths(self) -> list[int]:
        return sorted({1, *map(len, self._ids)})

    def _lengths_up_to(self, most: int) -> list[int]:
        """Those that tokens have, the longest first. Trying all would be slow on a long word."""
        return self._lengths[: bisect_right(self._lengths, most)][::-1]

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
            ends = (end for end in self._lengths_up_to(len(rest)) if end >= shortest)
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
        # For each end: the best score up to there, and where its last piece starts.
        best = [(0.0, 0)]
        for end in range(1, len(token) + 1):
            top, chosen = -math.inf, 0
            for length in self._lengths_up_to(end):
                start = end - length
                if self._has(text := token[start:end], allowed):
                    score = best[start][0] + table.scores[self._ids[text]]
                else:
                    score = best[start][0] + unknown if len(text) == 1 else -math.inf
                if score > top:
                    top, chosen = score, start
            best.append((top, chosen))
        pieces, end = [], len(token)
        while end:
            start = best[end][1]
            pieces.append(token[start:end])
            end = start
        return pieces[::-1]
