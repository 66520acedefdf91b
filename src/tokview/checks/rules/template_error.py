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
    own_fields = [subject.renders_by_name[name].missing_fields for name in failed]
    if all(own_fields):
        return Problem(
            f"The chat template {quote_all(failed)} asks for fields of its own, such as "
            f"{quote_all(own_fields[0], 3)}, so the checks could not try it.",
            evidence=str(next(iter(failed.values()))),
            severity="info",
        )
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
        "documents and with reasoning. It is an info if the template refuses them for lack of "
        "fields of its own."
    ),
    why="`apply_chat_template` raises.",
    fix="None.",
    detect=detect,
)
