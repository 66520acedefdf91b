from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.errors import TemplateError
from tokview.core.phrases import quoted


def detect(subject: Subject) -> Problem | None:
    failed = {name: r for name, r in subject.renders.items() if isinstance(r, TemplateError)}
    if not failed:
        return None
    return Problem(
        f"The chat template {quoted(failed)} fails on a plain chat, so apply_chat_template raises.",
        evidence=str(next(iter(failed.values()))),
    )


RULE = Rule(
    code="template-error",
    severity="error",
    needs="config",
    finds=("A chat template that does not compile, or fails on a user turn and an assistant turn."),
    why="`apply_chat_template` raises.",
    fix="None.",
    detect=detect,
)
