"""The list of added and special tokens, with numbered runs folded."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.core.state import Added, State
from tokview.vocab.slots import find_base_placeholders, find_free_slots, is_placeholder

_SHORTEST_RUN = 4
_NUMBERED = re.compile(r"(.*?)([0-9]{1,15}(?:\.[0-9]{1,15})?)([^0-9]*)", re.DOTALL)
_LONGEST_NUMBERED = 200

_FREE_SLOT = "free slot"


class TokenEntry(NamedTuple):
    """One token of `Workbench.special_tokens`."""

    #: None for a token that a config names but the vocabulary lacks.
    id: int | None
    text: str
    #: None for a token that is not an added one.
    added: Added | None
    roles: tuple[str, ...]
    note: str

    @property
    def is_free_slot(self) -> bool:
        """Whether it is a placeholder that nothing uses."""
        return self.note == _FREE_SLOT


class TokenGroup(NamedTuple):
    """One token, or a numbered run of them."""

    label: str
    entries: list[TokenEntry]


def group_special_tokens(snapshot: Snapshot, start: State | None = None) -> list[TokenGroup]:
    """Lists the added, special and reserved tokens in groups.

    `start` is the tokenizer before any edit, which tells new and renamed tokens apart.
    """
    return snapshot.derived("groups", lambda: list(fold_runs(_list_entries(snapshot, start))))


def _list_entries(snapshot: Snapshot, start: State | None) -> Iterator[TokenEntry]:
    state = snapshot.state
    free = set(find_free_slots(state))
    affixes = state.affixes.ids
    templates = "\n".join(state.templates.values())
    listed = {text: state.id_of(text) for text in (*state.roles.values(), *state.extras)}

    def choose_note(id_: int, text: str) -> str:
        text_at_start = start.token(id_) if start else text
        if text_at_start != text:
            return "new" if text_at_start is None else "renamed"
        if id_ in free:
            return _FREE_SLOT
        if text in templates:
            return "in chat template"
        return "in every text" if id_ in affixes else ""

    known = {id_ for id_ in listed.values() if id_ is not None}
    for id_ in sorted({*state.added, *find_base_placeholders(state), *known}):
        text = state.token(id_) or ""
        roles = state.roles_by_id.get(id_, ())
        yield TokenEntry(id_, text, state.added.get(id_), roles, choose_note(id_, text))

    without_id = [text for text, id_ in listed.items() if id_ is None]
    for text in without_id:
        roles = state.roles_of(text)
        if snapshot.can("encode"):
            note = "not in the vocabulary"
        elif is_placeholder(text) and not roles:
            note = _FREE_SLOT
        else:
            note = ""
        yield TokenEntry(None, text, None, roles, note)


class _Shape(NamedTuple):
    """What the tokens of a numbered run share."""

    before_number: str
    after_number: str
    flags: Added | None
    note: str


def fold_runs(entries: Iterable[TokenEntry]) -> Iterator[TokenGroup]:
    """Folds each numbered run of like tokens into a group. Any other token is a group of one."""
    run: list[TokenEntry] = []
    numbers: list[str] = []
    run_shape = None
    for entry in entries:
        shape, number = _split_number(entry)
        is_alike = shape is not None and shape == run_shape
        if not (is_alike and _is_next(run[-1], entry, numbers, number)):
            yield from _close_run(run, numbers, run_shape)
            run = []
            numbers = []
            run_shape = shape
        run.append(entry)
        numbers.append(number)
    yield from _close_run(run, numbers, run_shape)


def _split_number(entry: TokenEntry) -> tuple[_Shape | None, str]:
    """Splits a token into its shape and its last number. One that cannot be folded has neither."""
    if entry.roles or len(entry.text) > _LONGEST_NUMBERED:
        return None, ""
    match = _NUMBERED.fullmatch(entry.text)
    if match is None:
        return None, ""
    before, number, after = match.groups()
    flags = entry.added.unnamed() if entry.added else None
    return _Shape(before, after, flags, entry.note), number


def _is_next(last: TokenEntry, entry: TokenEntry, numbers: list[str], number: str) -> bool:
    """Tells whether a token continues a run, both in its id and in the step of its number."""
    next_id = None if last.id is None else last.id + 1
    if entry.id != next_id:
        return False
    step = float(number) - float(numbers[-1])
    if "." not in number and abs(step) != 1:
        return False
    if len(numbers) == 1:
        return True
    first_step = float(numbers[1]) - float(numbers[0])
    return abs(step - first_step) < 1e-6


def _close_run(
    run: list[TokenEntry], numbers: list[str], shape: _Shape | None
) -> Iterator[TokenGroup]:
    if shape and len(run) >= _SHORTEST_RUN:
        label = f"{shape.before_number}{numbers[0]}…{numbers[-1]}{shape.after_number}"
        yield TokenGroup(label, run)
    else:
        yield from (TokenGroup(entry.text, [entry]) for entry in run)
