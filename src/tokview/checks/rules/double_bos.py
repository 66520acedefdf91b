from tokview.backends import calls
from tokview.checks.rule import Problem, Rule, Subject


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    bos = state.role_id("bos_token")
    chat = subject.chat if state.adds_bos else None
    if chat is None:
        return None
    ids = calls.encode(subject.snapshot, chat).ids
    if ids[:2] != [bos, bos]:
        return None
    return Problem(
        f"The template writes {subject.name(ids[:1])} and the tokenizer adds another. When you "
        "tokenize a rendered chat, pass add_special_tokens=False.",
        evidence=f"the rendered chat tokenizes as {ids[:4]} …",
        ids=ids[:1],
        sample=chat,
    )


RULE = Rule(
    code="double-bos",
    severity="info",
    needs="vocabulary",
    finds="A chat template that writes BOS on a tokenizer that also adds one.",
    why=(
        "Rendering a chat to text and tokenizing that gives two. Pass "
        "`add_special_tokens=False`, and do not strip the template's own."
    ),
    fix="None.",
    detect=detect,
)
