from tokview.backends import calls
from tokview.backends.compat.classes import has_task_prefix
from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.core.phrases import joined, quote
from tokview.edits.affixes import SIDES
from tokview.edits.set_role import SetRole


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    if state.pipeline is None:
        return None
    stale: dict[str, int] = {}
    for side in ("prefix", "suffix"):
        added = getattr(state.layout, side)
        roles = [r for r, own in SIDES.items() if own == side and state.role_id(r) is not None]
        is_own = side == "prefix" and has_task_prefix(subject.snapshot.attributes)
        if len(added) == 1 and roles and not is_own and added[0] not in state.roles_by_id:
            stale[roles[0]] = added[0]
    if not stale:
        return None
    edits = (SetRole(r, state.roles[r], promote=True, replaces=old) for r, old in stale.items())
    return Problem(
        f"The post-processor still adds {subject.name(list(stale.values()))}, but "
        f"{joined(f'{role} is {quote(state.roles[role])}' for role in stale)}.",
        fix("Rewrite the post-processor", *edits),
        f"'hi' gives {calls.encode(subject.snapshot, 'hi').ids}",
        list(stale.values()),
        "hi",
    )


RULE = Rule(
    code="post-processor-stale",
    severity="error",
    needs="vocabulary",
    finds=(
        "The post-processor adds a token that has no role while the bos, eos, cls or sep role"
        " points elsewhere, as after assigning `tok.bos_token`."
    ),
    why="Every encoding still starts or ends with the old token.",
    fix="Rewrites the post-processor.",
    detect=detect,
)
