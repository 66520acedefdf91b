"""Changes as a person reads them: with each token's text and flags, and numbered runs folded."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from types import MappingProxyType
from typing import NamedTuple

from tokview.core.state import Added, State
from tokview.core.vocabulary import Spelling
from tokview.diffing.change import Change
from tokview.vocab.special_groups import TokenEntry, fold
from tokview.vocab.token_info import as_text, token_bytes

_OF_TOKENS = ("added", "removed", "renamed", "moved", "flags", "extras")


class Side(NamedTuple):
    """What is needed to read one tokenizer's tokens. It does not keep the tokenizer alive."""

    spelling: Spelling
    added: dict[str, Added]
    size: int
    #: By id, the tokens that moved and are stored in another form on the other side.
    respelled: Mapping[int, str] = MappingProxyType({})

    @classmethod
    def of(cls, state: State) -> "Side":
        return cls(state.spelling, {t.text: t for t in state.added.values()}, state.size)

    def data(self, token: str) -> bytes:
        return token.encode() if token in self.added else token_bytes(token, self.spelling)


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


def changed_token(change: Change, a: Side, b: Side) -> ChangedToken | None:
    if change.area not in _OF_TOKENS:
        return None
    token = change.after if change.area == "renamed" else change.subject
    is_gone = change.area == "removed" or (change.area == "extras" and change.before)
    side = a if is_gone else b
    earlier = a.respelled.get(change.before) if change.area == "moved" else None
    return ChangedToken(token, side.data(token), side.added.get(token), earlier)


def groups(changes: Iterable[Change], a: Side, b: Side) -> Iterator[ChangeGroup]:
    def shared(change: Change) -> tuple[object, ...] | None:
        """What the changes of a run have in common."""
        token = change.after if change.area == "renamed" else change.subject
        if change.area not in _OF_TOKENS or not (token in a.added or token in b.added):
            return None
        if change.area in ("flags", "extras"):
            return change.area, change.before, change.after
        return (change.area, change.after - change.before if change.area == "moved" else 0)

    for key, alike in groupby(changes, shared):
        if key is None:
            yield from (ChangeGroup(None, [change]) for change in alike)
            continue
        members, start = list(alike), 0
        for run in fold(_entry(change, a, b) for change in members):
            stop = start + len(run.entries)
            yield ChangeGroup(run.label if len(run.entries) > 1 else None, members[start:stop])
            start = stop


def _entry(change: Change, a: Side, b: Side) -> TokenEntry:
    token = changed_token(change, a, b)
    assert token is not None
    ids = {"added": change.after, "moved": change.after, "removed": change.before}
    id_ = change.subject if change.area == "renamed" else ids.get(change.area)
    return TokenEntry(id_, token.token, token.added, (), "")
