from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import quote_all


def detect(subject: Subject) -> Problem | None:
    failed = {
        name: renders.error
        for name, renders in subject.renders_by_name.items()
        if not renders.texts
    }
    if not failed:
        return None
    return Problem(
        f"The chat template {quote_all(failed)} fails on every "
        "kind of chat, so apply_chat_template raises.",
        evidence=str(next(iter(failed.values()))),
    )


RULE = Rule(
    code="template-error",
    severity="error",
    needs="config",
    finds=(
        "A chat template that does not compile, or renders none of the sample chats: plain, with "
        "a system turn, of several turns, with typed content, with tools and a call, with "
        "documents and with reasoning."
    ),
    why="`apply_chat_template` raises.",
    fix="None.",
    detect=detect,
)
