from collections.abc import Iterator
from typing import NamedTuple

from tokview.backends.compat.classes import has_task_prefix
from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.core.phrases import joined, quote
from tokview.core.post_processor import Side, named_ids
from tokview.edits.set_role import SIDES, SetRole


class Stale(NamedTuple):
    added: int
    meant: str
    role: str | None


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    if not (stale := [*_stale(subject, "prefix"), *_stale(subject, "suffix")]):
        return None
    ids = [one.added for one in stale]
    tokens = (
        f"id {i}, which is no token" if state.token(i) is None else subject.name([i]) for i in ids
    )
    meant = (
        f"{role} is {quote(text)}" if role else f"{quote(text)} is id {state.id_of(text)}"
        for _, text, role in stale
    )
    edits = [SetRole(role, text, promote=True, replaces=old) for old, text, role in stale if role]
    return Problem(
        f"The post-processor still adds {joined(tokens)}, but {joined(meant)}.",
        fix("Rewrite the post-processor", *edits) if len(edits) == len(stale) else None,
        f"'hi' gives {subject.split('hi')}" if not subject.encoding_failure else "",
        [id_ for id_ in ids if state.token(id_) is not None],
        "hi",
    )


def _stale(subject: Subject, side: Side) -> Iterator[Stale]:
    state = subject.state
    if state.pipeline is None:
        return
    added = getattr(state.layout, side)
    roles = [r for r, own in SIDES.items() if own == side and state.role_id(r) is not None]
    misnamed = [
        Stale(id_, text, next((role for role in roles if state.roles[role] == text), None))
        for text, id_ in named_ids(state.pipeline.post_processor).items()
        if id_ in added and state.id_of(text) not in (None, *added)
    ]
    is_own = side == "prefix" and has_task_prefix(subject.snapshot.attributes)
    if misnamed:
        yield from misnamed
    elif len(added) == 1 and roles and not is_own and added[0] not in state.roles_by_id:
        yield Stale(added[0], state.roles[roles[0]], roles[0])


RULE = Rule(
    code="post-processor-stale",
    severity="error",
    needs="vocabulary",
    finds=(
        "The post-processor adds a token that has no role while the bos, eos, cls or sep role"
        " points elsewhere, as after assigning `tok.bos_token`. Or it adds an id that is not "
        "the one of the token that it names."
    ),
    why="Every encoding still starts or ends with the old token.",
    fix="Rewrites the post-processor.",
    detect=detect,
)
