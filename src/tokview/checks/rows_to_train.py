"""Which of a loaded model's rows a fine-tune has to learn."""

from contextlib import suppress
from itertools import takewhile
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.checks.rule import Subject
from tokview.core.errors import InputError
from tokview.core.state import State
from tokview.model.live.marks import find_marked_rows
from tokview.model.live.row_scores import (
    find_rows_at_their_start,
    get_token_weights,
    score_untrained,
)
from tokview.model.starts import find_old_pieces
from tokview.vocab.slots import find_free_slots, is_placeholder

_NOT_LEARNED = {"pad_token", "unk_token"}


def is_learned(subject: Subject, id_: int) -> bool:
    """Tells whether training can teach this token. Padding is masked, and unk may never occur."""
    roles = subject.state.roles_by_id.get(id_)
    return not roles or not _NOT_LEARNED.issuperset(roles)


def list_ids_in_use(subject: Subject) -> set[int]:
    """Lists the tokens that have a role to learn, or that the chat template writes."""
    state = subject.state
    used = {id_ for id_ in state.roles_by_id if is_learned(subject, id_)}
    return used | {id_ for id_ in subject.encode(subject.chat or "")[0] if id_ in state.added}


def find_untrained_in_use(subject: Subject) -> dict[int, float]:
    """Finds the role and template tokens whose rows look untrained, each with its score.

    In an untied head, only the tokens that end a reply are looked at.
    """
    state = subject.state
    try:
        inputs, *heads = get_token_weights(subject.model)
    except InputError:
        return {}
    used = list_ids_in_use(subject)
    endings = sorted(used.intersection((state.role_id("eos_token"), subject.end_of_turn_id)))
    slots = find_free_slots(state)
    scores: dict[int, float] = {}
    for head in heads:
        scores |= score_untrained(head, state, slots, endings)
    scores |= score_untrained(inputs, state, slots, sorted(used))
    return dict(sorted(scores.items()))


def find_started_rows(snapshot: Snapshot, inputs: Any) -> set[int]:
    """Finds the tokens whose input rows are still as tokview started them, in any process."""
    state = snapshot.state
    marked = {id_ for id_ in find_marked_rows(inputs) if state.token(id_) is not None}
    unmarked = [id_ for id_ in _list_named(state) if id_ not in marked]
    return marked.union(
        find_rows_at_their_start(inputs, find_old_pieces(snapshot, state, unmarked))
    )


def _list_named(state: State) -> list[int]:
    return [id_ for id_, token in state.added.items() if not is_placeholder(token.text)]


def find_rows_to_train(subject: Subject) -> list[int]:
    """Finds the ids whose rows are new or untrained.

    The model may have grown before tokview saw it, so the rows are looked at as well as the
    history.
    """
    state = subject.state
    ids = {*subject.changed_rows, *find_untrained_in_use(subject)}
    with suppress(InputError):
        inputs = get_token_weights(subject.model)[0]
        ids |= find_started_rows(subject.snapshot, inputs)
        scores = score_untrained(inputs, state, (), _list_named(state))
        # Rows that were appended lie at the end, so the search stops at the first trained one.
        appended = reversed(range(state.base.span, state.span))
        ids.update(takewhile(lambda id_: id_ in ids or scores.get(id_) == 1, appended))
    return sorted(ids.difference(subject.facts.ids_without_row(state)))
