"""Faults in how a sequence of ids starts and ends. Padding must be stripped first."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from tokview.core.phrases import quote
from tokview.core.state import State
from tokview.vocab.token_info import row


class Ends:
    """An encoder's [CLS] and [SEP] count as BOS and EOS. So do a model's `stops` as EOS."""

    def __init__(self, state: State, stops: Collection[int] = ()) -> None:
        self._state = state
        starts = [state.role_id(role) for role in ("bos_token", "cls_token")]
        self._added_start = next((id_ for id_ in starts if id_ in state.layout.prefix), None)
        self.bos = starts[0] if self._added_start is None else self._added_start
        eos = state.role_id("eos_token")
        self.eos = state.role_id("sep_token") if eos is None else eos
        self._ends = {id_ for id_ in (self.eos, *stops) if id_ is not None}
        #: Chat templates put a newline after a turn, so whitespace does not count as an end.
        self.is_blank = lru_cache(maxsize=4096)(
            lambda id_: id_ not in self._ends and not row(state, id_).data.strip()
        )

    def last_word(self, ids: Sequence[int], stop: int) -> int | None:
        """The last id before `stop` that is no whitespace."""
        for at in range(stop - 1, -1, -1):
            if not self.is_blank(ids[at]):
                return ids[at]
        return None

    def second_bos_notes(self, ids: Sequence[int]) -> list[str]:
        """One after an EOS starts a packed document, and is no fault."""
        bos = self.bos
        if bos is None or ids.count(bos) < 2:
            return []
        if ids[0] == ids[1] == bos:
            again: int | None = 1
        elif self._added_start is None or bos == self.eos:
            return []  # Then it is an ordinary marker, such as ChatML's start of a turn.
        else:
            later = (at for at in range(ids.index(bos) + 1, len(ids)) if ids[at] == bos)
            again = next((at for at in later if self.last_word(ids, at) not in self._ends), None)
        return [] if again is None else [f"A second BOS, {self.name(bos)}, is at position {again}."]

    def no_bos_notes(self, ids: Sequence[int]) -> list[str]:
        start = self._added_start
        if start is None or start in ids[: len(self._state.layout.prefix)]:
            return []
        return [f"No BOS: plain text starts with {self.name(start)}, and this does not."]

    def no_eos_notes(self, ids: Sequence[int]) -> list[str]:
        if self.eos is None or self.last_word(ids, len(ids)) in self._ends:
            return []
        return [f"No EOS: it does not end with {self.name(self.eos)}."]

    def untrained_eos_notes(self, ids: Sequence[int], trained: Sequence[int]) -> list[str]:
        """The end of a user's turn is rightly untrained, as its words are too."""
        for at in sorted(at for end in self._ends for at in _places(ids, end) if not trained[at]):
            before = at - 1
            while before > 0 and not trained[before] and self.is_blank(ids[before]):
                before -= 1
            if before >= 0 and trained[before] and self.last_word(ids, at) not in self._ends:
                return [
                    f"EOS is not trained: the loss skips {self.name(ids[at])} at position {at}, "
                    "so the model does not learn to stop."
                ]
        return []

    def name(self, id_: int) -> str:
        return quote(self._state.token(id_))


def _places(ids: Sequence[int], id_: int) -> Iterator[int]:
    at = -1
    for _ in range(ids.count(id_)):
        at = ids.index(id_, at + 1)
        yield at
