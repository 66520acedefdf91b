"""Changes as a person reads them: with each token's text and flags, and numbered runs folded."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from types import MappingProxyType
from typing import NamedTuple

from tokview.core.state import Added, State
from tokview.core.vocabulary import Spelling
from tokview.diffing.change import Change
from tokview.vocab.special_groups import TokenEntry, fold_runs
from tokview.vocab.token_info import as_text, to_token_bytes

_OF_TOKENS = ("added", "removed", "renamed", "moved", "flags", "extras")


class DiffSide(NamedTuple):
    """What is needed to read one tokenizer's tokens. It does not keep the tokenizer alive."""

    spelling: Spelling
    added: dict[str, Added]
    size: int
    #: By id, the tokens that moved and are stored in another form on the other side.
    respelled: Mapping[int, str] = MappingProxyType({})

    @classmethod
    def of(cls, state: State) -> "DiffSide":
        added = {token.text: token for token in state.added.values()}
        return cls(state.spelling, added, state.size)

    def to_bytes(self, token: str) -> bytes:
        return token.encode() if token in self.added else to_token_bytes(token, self.spelling)


class ChangedToken(NamedTuple):
    """The token that a change is about. For a rename, it is the new one."""

    token: str
    data: bytes
    #: None for a token that is not an added one.
    added: Added | None
    #: How the first tokenizer stores it, if that differs: "Ġthe" for "▁the".
    earlier: str | None = None

    @property
    def text(self) -> str:
        return as_text(self.data)


class ChangeGroup(NamedTuple):
    """One change, or the same change to a numbered run of added tokens."""

    #: For a run, such as "<a_0…99>". Otherwise None.
    label: str | None
    changes: list[Change]


def find_changed_token(change: Change, a: DiffSide, b: DiffSide) -> ChangedToken | None:
    """Finds the token that a change is about, on the side that has it."""
    if change.area not in _OF_TOKENS:
        return None
    token = change.latest_subject
    is_gone = change.area == "removed" or (change.area == "extras" and change.before)
    side = a if is_gone else b
    earlier = a.respelled.get(change.before) if change.area == "moved" else None
    return ChangedToken(token, side.to_bytes(token), side.added.get(token), earlier)


def fold_changes(changes: Iterable[Change], a: DiffSide, b: DiffSide) -> Iterator[ChangeGroup]:
    """Folds each numbered run of like changes into a group. Any other is a group of one."""
    for key, alike in groupby(changes, lambda change: _make_run_key(change, a, b)):
        if key is None:
            yield from (ChangeGroup(None, [change]) for change in alike)
            continue
        members = list(alike)
        start = 0
        for run in fold_runs(_as_entry(change, a, b) for change in members):
            stop = start + len(run.entries)
            yield ChangeGroup(run.label if len(run.entries) > 1 else None, members[start:stop])
            start = stop


def _make_run_key(change: Change, a: DiffSide, b: DiffSide) -> tuple[object, ...] | None:
    """Gives what the changes of a run have in common. None for one that is in no run."""
    if change.area not in _OF_TOKENS:
        return None
    token = change.latest_subject
    if token not in a.added and token not in b.added:
        return None
    if change.area in ("flags", "extras"):
        return change.area, change.before, change.after
    if change.area == "moved":
        return change.area, change.after - change.before
    return (change.area,)


def _as_entry(change: Change, a: DiffSide, b: DiffSide) -> TokenEntry:
    token = find_changed_token(change, a, b)
    assert token is not None
    id_by_area = {
        "added": change.after,
        "moved": change.after,
        "removed": change.before,
        "renamed": change.subject,
    }
    return TokenEntry(id_by_area.get(change.area), token.token, token.added, (), "")
