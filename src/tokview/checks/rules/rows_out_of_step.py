from tokview.checks.fixes import explain_cannot_grow
from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.edits.sync_model import SyncModel


def detect(subject: Subject) -> Problem | None:
    status = subject.row_status(subject.state)
    if status.is_foreign or status.is_in_step:
        return None
    reason = explain_cannot_grow(subject)
    sync = None if reason else make_fix("Give each token its row", SyncModel())
    if fault := status.fault(subject.state):
        return Problem(f"{fault} {reason or ''}".strip(), fix=sync, ids=status.misplaced)
    return Problem(
        f"The model's row for {subject.name(status.blank)} is a spare one that nothing has "
        "started, so training begins with no idea of the token.",
        fix=sync,
        ids=status.blank,
        severity="warning",
    )


RULE = Rule(
    code="rows-out-of-step",
    severity="error",
    needs="model",
    finds=(
        "A token on the trained row of one that was removed, or away from its own trained row. "
        "It is a warning for a token on a blank spare row of a loaded model."
    ),
    why="The model reads the token as another one, or cannot tell it from the other blank rows.",
    fix="`sync_model()` moves each trained row to its token, and starts the others from pieces.",
    detect=detect,
    is_slow=True,
)
