from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import join_phrases, quote
from tokview.edits.add import Add
from tokview.edits.edit import Edit
from tokview.edits.set_role import SetRole


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    roles = {role: text for role, text in state.roles.items() if role in state.unsaved}
    if not roles:
        return None
    missing = tuple(text for text in roles.values() if text and state.id_of(text) is None)
    edits: list[Edit] = [Add(missing)] if missing else []
    edits += [SetRole(role, text or None) for role, text in roles.items()]
    is_ordinary = any(state.id_of(text) not in (None, *state.added) for text in roles.values())
    return Problem(
        f"{join_phrases(roles)} will be lost on save. A role that "
        "is set as a plain attribute is not written by save_pretrained.",
        fix=None
        if is_ordinary
        else make_fix(f"Make {join_phrases(roles, most=2)} permanent", *edits),
        evidence=join_phrases(f"tok.{role} = {quote(text)}" for role, text in roles.items()),
        ids=list(map(state.id_of, roles.values())),
    )


RULE = Rule(
    code="role-not-saved",
    severity="error",
    needs="vocabulary",
    finds='A role set as a plain attribute, as in `tok.audio_token = "<audio>"`.',
    why="`save_pretrained` does not write it, so it is gone after a reload.",
    fix="Makes it a real role.",
    detect=detect,
)
