"""Faults in how a sequence of ids starts and ends. Padding must be stripped first."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from tokview.core.phrases import quote
from tokview.core.state import State
from tokview.vocab.token_info import describe_token


class SequenceEnds:
    """A tokenizer's BOS and EOS, and the notes on ids that lack or repeat them.

    An encoder's [CLS] and [SEP] count as BOS and EOS. A model's `stops` count as EOS too.
    """

    def __init__(self, state: State, stops: Collection[int] = ()) -> None:
        self._state = state
        bos = state.role_id("bos_token")
        starts = (bos, state.role_id("cls_token"))
        #: The one of those that the post-processor puts before every text.
        self._added_start = next((id_ for id_ in starts if id_ in state.affixes.prefix), None)
        self._bos = bos if self._added_start is None else self._added_start
        eos = state.role_id("eos_token")
        self._eos = state.role_id("sep_token") if eos is None else eos
        self._ends = {id_ for id_ in (self._eos, *stops) if id_ is not None}

        @lru_cache(maxsize=4096)
        def is_blank(id_: int) -> bool:
            return id_ not in self._ends and not describe_token(state, id_).data.strip()

        #: Chat templates put a newline after a turn, so whitespace does not count as an end.
        self._is_blank = is_blank

    def _follows_an_end(self, ids: Sequence[int], stop: int) -> bool:
        """Tells whether the last id before `stop`, whitespace aside, is an EOS."""
        for position in range(stop - 1, -1, -1):
            if not self._is_blank(ids[position]):
                return ids[position] in self._ends
        return False

    def second_bos_notes(self, ids: Sequence[int]) -> list[str]:
        """Reports a second BOS. One after an EOS starts a packed document, and is no fault."""
        bos = self._bos
        if bos is None or ids.count(bos) < 2:
            return []
        position = self._find_second_bos(ids, bos)
        if position is None:
            return []
        return [f"A second BOS, {self.name(bos)}, is at position {position}."]

    def _find_second_bos(self, ids: Sequence[int], bos: int) -> int | None:
        if ids[0] == ids[1] == bos:
            return 1
        if self._added_start is None or bos == self._eos:
            return None  # Then it is an ordinary marker, such as ChatML's start of a turn.
        for position in find_positions(ids, bos)[1:]:
            if not self._follows_an_end(ids, position):
                return position
        return None

    def no_bos_notes(self, ids: Sequence[int]) -> list[str]:
        """Reports ids that lack the BOS which the tokenizer puts before plain text."""
        start = self._added_start
        if start is None or start in ids[: len(self._state.affixes.prefix)]:
            return []
        return [f"No BOS: plain text starts with {self.name(start)}, and this does not."]

    def no_eos_notes(self, ids: Sequence[int]) -> list[str]:
        """Reports ids that do not end with an EOS."""
        if self._eos is None or self._follows_an_end(ids, len(ids)):
            return []
        return [f"No EOS: it does not end with {self.name(self._eos)}."]

    def find_second_eos(self, ids: Sequence[int]) -> int | None:
        """Finds an EOS at the end that follows the same EOS, whitespace aside."""
        positions = (at for at in range(len(ids) - 1, -1, -1) if not self._is_blank(ids[at]))
        last = next(positions, None)
        if last is None or ids[last] not in self._ends:
            return None
        before = next(positions, None)
        opens_the_text = before == 0 and ids[0] == self._bos
        if before is None or ids[before] != ids[last] or opens_the_text:
            return None
        return last

    def untrained_eos_notes(self, ids: Sequence[int], trained: Sequence[int]) -> list[str]:
        """Reports an untrained EOS after trained words.

        The end of a user's turn is rightly untrained, as its words are too.
        """
        positions = []
        for end in self._ends:
            positions += find_positions(ids, end)
        for position in sorted(positions):
            if trained[position]:
                continue
            before = position - 1
            while before > 0 and not trained[before] and self._is_blank(ids[before]):
                before -= 1
            if before >= 0 and trained[before] and not self._follows_an_end(ids, position):
                return [
                    f"EOS is not trained: the loss skips {self.name(ids[position])} at position "
                    f"{position}, so the model does not learn to stop."
                ]
        return []

    def name(self, id_: int) -> str:
        """Quotes a token for a note."""
        return quote(self._state.token(id_))


def find_positions(ids: Sequence[int], id_: int) -> list[int]:
    """Finds each place of an id. `count` and `index` are much faster than a loop over the ids."""
    positions = []
    position = -1
    for _ in range(ids.count(id_)):
        position = ids.index(id_, position + 1)
        positions.append(position)
    return positions
