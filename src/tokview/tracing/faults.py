"""Faults in a sequence of ids that spoil a training run. Padding must be stripped first."""

from collections.abc import Sequence

from tokview.core.state import State
from tokview.vocab.rows import row


def second_bos(state: State, ids: Sequence[int]) -> int | None:
    """Where a BOS repeats. One after an EOS starts a packed document, and is no fault."""
    bos, eos = state.role_id("bos_token"), state.role_id("eos_token")
    if bos is None or ids.count(bos) < 2:
        return None
    if ids[0] == ids[1] == bos:
        return 1
    if not state.adds_bos or bos == eos:
        return None  # Then it is an ordinary marker, such as ChatML's start of a turn.
    later = range(ids.index(bos) + 1, len(ids))
    return next((at for at in later if ids[at] == bos and ids[at - 1] != eos), None)


def end_id(state: State) -> int | None:
    eos = state.role_id("eos_token")
    return state.role_id("sep_token") if eos is None else eos


def lacks_eos(state: State, ids: Sequence[int]) -> bool:
    """Whitespace after it does not count, since chat templates end a turn with a newline."""
    eos = end_id(state)
    if eos is None:
        return False
    for id_ in reversed(ids):
        if id_ == eos or row(state, id_).data.strip():
            return id_ != eos
    return True
