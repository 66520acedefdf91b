"""How a model would spell one of its own tokens if some of its tokens were gone.

The library can only answer that by building the smaller model, and it cannot take a piece from
the middle of a word.
"""

import heapq
import math
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property

from tokview.core.piece_table import Merge, PieceTable, join_pieces, split_characters

#: Whether the token with this id may be used.
Allowed = Callable[[int], bool]
#: The library scores an unknown character this much below its least likely token.
_UNKNOWN_PENALTY = 10


class Resplitter:
    """Splits a token as its model would, but only into the tokens that are allowed."""

    def __init__(self, table: PieceTable) -> None:
        self._table = table
        self._ids = table.ids
        self._mark = table.continuation

    @cached_property
    def ranks(self) -> dict[Merge, int]:
        """The place of each merge in the list. A lower one is applied first."""
        merges = self._table.merges
        return dict(zip(merges, range(len(merges)), strict=True))

    def pieces(self, token: str, allowed: Allowed) -> list[int] | None:
        """Splits a token into allowed ones, and gives their ids.

        Gives None if some character would be unknown.
        """
        if self._table.kind == "BPE":
            texts: list[str] | None = self.merge(token, allowed)
        elif self._table.kind == "WordPiece":
            texts = self._longest_first(token, allowed)
        else:
            texts = self.likeliest(token, allowed)
        found: list[int] = []
        for text in texts or ():
            if self._has(text, allowed):
                found.append(self._ids[text])
            elif byte_ids := self._byte_ids(text):
                found += byte_ids
            else:
                return None
        return found or None

    def merge(self, token: str, allowed: Allowed | None = None) -> list[str]:
        """Applies BPE's merges to a token's characters, known or not."""
        return self.merge_pieces(split_characters(token, self._mark, self._table.word_end), allowed)

    def merge_pieces(self, start: list[str], allowed: Allowed | None = None) -> list[str]:
        """Applies the merges, the lowest rank first and then the leftmost."""
        ranks = self.ranks
        # A piece that was joined to its left is empty. The extra one stands for both ends.
        pieces = [*start, ""]
        # A linked list: for each piece, the index of its neighbour on either side.
        before = list(range(-1, len(start)))
        after = list(range(1, len(start) + 2))
        queue: list[tuple[int, int]] = []

        def rank_at(index: int) -> int | None:
            return ranks.get((pieces[index], pieces[after[index]])) if pieces[index] else None

        def offer(index: int) -> None:
            if (rank := rank_at(index)) is not None:
                heapq.heappush(queue, (rank, index))

        for index in range(len(start) - 1):
            offer(index)
        while queue:
            rank, index = heapq.heappop(queue)
            if rank != rank_at(index):  # One of the two has been joined to another since.
                continue
            right = after[index]
            joined = join_pieces(pieces[index], pieces[right], self._mark)
            if allowed is None or self._has(joined, allowed):
                pieces[index] = joined
                pieces[right] = ""
                after[index] = after[right]
                before[after[index]] = index
                offer(before[index])
                offer(index)
        return [piece for piece in pieces if piece]

    @cached_property
    def _lengths(self) -> list[int]:
        return sorted({1, *map(len, self._ids)})

    def _lengths_up_to(self, most: int) -> list[int]:
        """Lists the lengths that tokens have, the longest first.

        Trying every length would be slow on a long word.
        """
        return self._lengths[: bisect_right(self._lengths, most)][::-1]

    def _has(self, text: str, allowed: Allowed) -> bool:
        return text in self._ids and allowed(self._ids[text])

    def _byte_ids(self, text: str) -> list[int]:
        """Spells a text in byte tokens. Empty if the model cannot."""
        if not self._table.options.get("byte_fallback"):
            return []
        names = [f"<0x{byte:02X}>" for byte in text.encode()]
        if not self._ids.keys() >= set(names):
            return []
        return [self._ids[name] for name in names]

    def _longest_first(self, token: str, allowed: Allowed) -> list[str] | None:
        """Splits as WordPiece does, by taking the longest allowed piece each time."""
        pieces: list[str] = []
        mark = self._mark
        rest = token
        while True:
            is_marked = rest.startswith(mark) and rest != mark
            shortest = len(mark) + 1 if is_marked else 1
            for end in self._lengths_up_to(len(rest)):
                if end >= shortest and self._has(rest[:end], allowed):
                    break
            else:
                return None
            pieces.append(rest[:end])
            if end == len(rest):
                return pieces
            rest = mark + rest[end:]

    def likeliest(self, token: str, allowed: Allowed) -> list[str]:
        """Splits as Unigram does, into the pieces with the best sum of scores."""
        table = self._table
        unknown_score = table.lowest_score - _UNKNOWN_PENALTY
        # For each end: the best score up to there, and where the last piece of that split starts.
        best_scores = [0.0]
        last_starts = [0]
        for end in range(1, len(token) + 1):
            best_score = -math.inf
            best_start = 0
            for length in self._lengths_up_to(end):
                start = end - length
                text = token[start:end]
                if self._has(text, allowed):
                    score = best_scores[start] + table.scores[self._ids[text]]
                elif len(text) == 1:
                    score = best_scores[start] + unknown_score
                else:
                    continue
                if score > best_score:
                    best_score = score
                    best_start = start
            best_scores.append(best_score)
            last_starts.append(best_start)
        pieces = []
        end = len(token)
        while end:
            start = last_starts[end]
            pieces.append(token[start:end])
            end = start
        return pieces[::-1]
