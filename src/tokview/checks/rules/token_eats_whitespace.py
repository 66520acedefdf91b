from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import choose_form, quote


def detect(subject: Subject) -> Problem | None:
    stripping = {
        id_: token for id_, token in subject.state.added.items() if token.lstrip or token.rstrip
    }
    chat = subject.chat if stripping else None
    if chat is None:
        return None
    ids = []
    for id_, token in stripping.items():
        eats_after = token.rstrip and f"{token.text}\n" in chat
        eats_before = token.lstrip and f"\n{token.text}" in chat
        if eats_after or eats_before:
            ids.append(id_)
    if not ids:
        return None
    token = stripping[ids[0]]
    sample = f"{token.text}\nHi" if token.rstrip else f"Hi\n{token.text}"
    return Problem(
        f"{subject.name(ids)} {choose_form(ids, 'swallows', 'swallow')} "
        "adjacent whitespace, so the template's newlines never reach the model.",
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
