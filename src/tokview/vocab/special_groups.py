"""The list of added and special tokens, with numbered runs folded."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.state import Added, State
from tokview.vocab.slots import base_placeholders, free_slots, is_placeholder

_SHORTEST_RUN = 4
_NUMBERED = re.compile(r"(.*?)([0-9]{1,15}(?:\.[0-9]{1,15})?)([^0-9]*)", re.DOTALL)
_LONGEST_NUMBERED = 200


class TokenEntry(NamedTuple):
    """One token of `Workbench.special_tokens`."""

    #: None for a token that a config names but the vocabulary lacks.
    id: int | None
    text: str
    #: None for a token that is not an added one.
    added: Added | None
    roles: tuple[str, ...]
    note: str


class TokenGroup(NamedTuple):
    """One token, or a numbered run of them."""

    label: str
    entries: list[TokenEntry]


def special_groups(snapshot: Snapshot, start: State | None = None) -> list[TokenGroup]:
    """`start` is the tokenizer before any edit, which tells new and renamed tokens apart."""
    return snapshot.derived("groups", lambda: list(fold(_entries(snapshot, start))))


def _entries(snapshot: Snapshot, start: State | None) -> Iterator[TokenEntry]:
    state = snapshot.state
    free, affixes = set(free_slots(state)), state.layout.ids
    templates = "\n".join(state.templates.values())
    listed = {text: state.id_of(text) for text in (*state.roles.values(), *state.extras)}

    def note(id_: int, text: str) -> str:
        if start and (was := start.token(id_)) != text:
            return "new" if was is None else "renamed"
        if id_ in free:
            return "free slot"
        if text in templates:
            return "in chat template"
        return "in every text" if id_ in affixes else ""

    known = {id_ for id_ in listed.values() if id_ is not None}
    for id_ in sorted({*state.added, *base_placeholders(state), *known}):
        text = state.token(id_) or ""
        yield TokenEntry(
            id_, text, state.added.get(id_), state.roles_by_id.get(id_, ()), note(id_, text)
        )
    for text, found in listed.items():
        if found is None:
            lacking = "not in the vocabulary" if snapshot.can("encode") else ""
            roles = state.roles_of(text)
            is_slot = is_placeholder(text) and not roles and not lacking
            yield TokenEntry(None, text, None, roles, "free slot" if is_slot else lacking)


def fold(entries: Iterable[TokenEntry]) -> Iterator[TokenGroup]:
    run: list[TokenEntry] = []
    numbers: list[str] = []
    shape: tuple[object, ...] | None = None
    for entry in entries:
        foldable = not entry.roles and len(entry.text) <= _LONGEST_NUMBERED
        found = _NUMBERED.fullmatch(entry.text) if foldable else None
        its_shape = found and (
            found[1],
            found[3],
            entry.added and entry.added.unnamed(),
            entry.note,
        )
        if not (found and its_shape == shape and _continues(run[-1], entry, numbers, found[2])):
            yield from _close(run, numbers, shape)
            run, numbers, shape = [], [], its_shape
        run.append(entry)
        numbers.append(found[2] if found else "")
    yield from _close(run, numbers, shape)


def _continues(last: TokenEntry, entry: TokenEntry, numbers: list[str], number: str) -> bool:
    if entry.id != (None if last.id is None else last.id + 1):
        return False
    step = float(number) - float(numbers[-1])
    if "." not in number and abs(step) != 1:
        return False
    return len(numbers) == 1 or abs(step - (float(numbers[1]) - float(numbers[0]))) < 1e-6


def _close(
    run: list[TokenEntry], numbers: list[str], shape: tuple[object, ...] | None
) -> Iterator[TokenGroup]:
    if shape and len(run) >= _SHORTEST_RUN:
        yield TokenGroup(f"{shape[0]}{numbers[0]}…{numbers[-1]}{shape[1]}", run)
    else:
        yield from (TokenGroup(entry.text, [entry]) for entry in run)
