from typing import NamedTuple

from tokview.backends.compat.classes import has_task_prefix
from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import join_phrases, quote
from tokview.core.post_processor import Side, read_named_ids
from tokview.edits.set_role import SIDES, SetRole


class _StaleAffix(NamedTuple):
    """An id that the post-processor adds, the token that it should add, and that token's role."""

    added: int
    meant: str
    role: str | None


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    stale = _find_stale(subject, "prefix") + _find_stale(subject, "suffix")
    if not stale:
        return None
    ids = []
    added = []
    meant = []
    edits = []
    for id_, text, role in stale:
        if state.token(id_) is None:
            added.append(f"id {id_}, which is no token")
        else:
            added.append(subject.name([id_]))
            ids.append(id_)
        if role:
            meant.append(f"{role} is {quote(text)}")
            edits.append(SetRole(role, text, promote=True, replaces=id_))
        else:
            meant.append(f"{quote(text)} is id {state.id_of(text)}")
    return Problem(
        f"The post-processor still adds {join_phrases(added)}, but {join_phrases(meant)}.",
        fix=make_fix("Rewrite the post-processor", *edits) if len(edits) == len(stale) else None,
        evidence="" if subject.encoding_failure else f"'hi' gives {subject.split('hi')}",
        ids=ids,
        sample="hi",
    )


def _find_stale(subject: Subject, side: Side) -> list[_StaleAffix]:
    """Finds the ids on one side that are not those of the token, or the role, that is meant."""
    state = subject.state
    if state.pipeline is None:
        return []
    added = getattr(state.affixes, side)
    roles = [role for role in SIDES if SIDES[role] == side and state.role_id(role) is not None]
    misnamed = []
    for text, id_ in read_named_ids(state.pipeline.post_processor).items():
        if id_ in added and state.id_of(text) not in (None, *added):
            role = next((role for role in roles if state.roles[role] == text), None)
            misnamed.append(_StaleAffix(id_, text, role))
    if misnamed:
        return misnamed

    is_task_prefix = side == "prefix" and has_task_prefix(subject.snapshot.attributes)
    if len(added) == 1 and roles and not is_task_prefix and added[0] not in state.roles_by_id:
        return [_StaleAffix(added[0], state.roles[roles[0]], roles[0])]
    return []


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
