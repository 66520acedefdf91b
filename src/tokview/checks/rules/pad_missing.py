from tokview.checks.rule import Problem, Rule, Subject
from tokview.edits.pad_choice import pad_fix


def detect(subject: Subject) -> Problem | None:
    if subject.state.roles.get("pad_token"):
        return None
    return Problem(
        "There is no pad token. Batching with padding=True will raise.",
        pad_fix(subject.state),
        "tok.pad_token is not set",
    )


RULE = Rule(
    code="pad-missing",
    severity="warning",
    needs="config",
    finds="No `pad_token`.",
    why="Padding a batch raises.",
    fix="Uses an existing pad-like token, else a free slot, else a new token.",
    detect=detect,
)
