from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.llama_cpp import LOOKS_SPECIAL, RUNTIME


def detect(subject: Subject) -> Problem | None:
    if subject.is_gguf:
        return None
    ordinary = {id_: token.text for id_, token in subject.state.added.items() if not token.special}
    ids = [id_ for id_, text in ordinary.items() if LOOKS_SPECIAL.fullmatch(text)]
    if not ids:
        return None
    return Problem(
        f"llama.cpp's converter makes {subject.name(ids)} special because of the bars, so "
        "llama.cpp leaves it out of generated text. If replies must show it, rename it.",
        ids=ids,
    )


RULE = Rule(
    code="token-made-special",
    severity="warning",
    needs="vocabulary",
    runtime=RUNTIME,
    finds=(
        "An added token like `<|think|>` that is not special. The markers for filling in code are "
        "left out, since no reply shows them."
    ),
    why="The converter makes it a control token, and a parser of the output never sees it.",
    fix="None. Rename it to a form without bars, such as `<think>`, before you train.",
    detect=detect,
)
