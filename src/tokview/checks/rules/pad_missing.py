from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import quote
from tokview.edits.choosing import choose_pad_edit
from tokview.edits.edit import Batch
from tokview.edits.set_role import SetRole


def detect(subject: Subject) -> Problem | None:
    if subject.state.roles.get("pad_token"):
        return None
    fix = _choose_models_pad(subject)
    if fix is None and subject.wants_fixes:
        fix = choose_pad_edit(subject.state)
    return Problem(
        "There is no pad token. Batching with padding=True will raise, so set one if you pad.",
        fix=fix,
        evidence="tok.pad_token is not set",
    )


def _choose_models_pad(subject: Subject) -> Batch | None:
    """Chooses a classifier's own pad. It finds the last token by that, so no other will do."""
    facts = subject.model_facts
    if facts is None or facts.task != "classify":
        return None
    for (_, name), id_ in facts.values.items():
        if name == "pad_token_id" and type(id_) is int and id_ in subject.state.added:
            text = subject.state.added[id_].text
            return make_fix(f"Use the model's {quote(text)} as pad", SetRole("pad_token", text))
    return None


RULE = Rule(
    code="pad-missing",
    severity="warning",
    needs="config",
    finds="No `pad_token`.",
    why="Padding a batch raises.",
    fix="Uses a classifier's own pad, else a pad-like token, else a free slot, else a new token.",
    detect=detect,
)
