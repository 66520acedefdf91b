from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import agree, quote


def detect(subject: Subject) -> Problem | None:
    stripping = {i: t for i, t in subject.state.added.items() if t.lstrip or t.rstrip}
    chat = subject.chat if stripping else None
    if chat is None:
        return None
    ids = [
        id_
        for id_, token in stripping.items()
        if (token.rstrip and f"{token.text}\n" in chat)
        or (token.lstrip and f"\n{token.text}" in chat)
    ]
    if not ids:
        return None
    token = stripping[ids[0]]
    sample = f"{token.text}\nHi" if token.rstrip else f"Hi\n{token.text}"
    return Problem(
        f"{subject.name(ids)} {agree(ids, 'swallows', 'swallow')} adjacent whitespace, so the "
        "template's newlines never reach the model.",
        evidence=f"{quote(sample)} loses its newline",
        ids=ids,
        sample=sample,
    )


RULE = Rule(
    code="token-eats-whitespace",
    severity="info",
    needs="config",
    finds="A chat marker with `rstrip` or `lstrip` that the template puts next to a newline.",
    why=("The template's newlines vanish from the ids. That is right if the model was trained so."),
    fix="None.",
    detect=detect,
)
