from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import count, join_phrases
from tokview.edits.repairs import ClearTruncation


def detect(subject: Subject) -> Problem | None:
    truncation = subject.state.truncation
    padding = subject.state.padding
    if not truncation and not padding:
        return None
    effects = []
    if truncation:
        effects.append(f"cut every input at {count(truncation['max_length'], 'token')}")
    if padding:
        effects.append(f"pad to {padding['length'] or 'the longest in a batch'}")
    return Problem(
        f"Saved now, tokenizer.json would make other runtimes {join_phrases(effects)}.",
        fix=make_fix("Clear truncation and padding", ClearTruncation()),
        evidence=f"truncation={truncation}, padding={padding}",
    )


RULE = Rule(
    code="truncation-baked-in",
    severity="warning",
    needs="vocabulary",
    finds=(
        "Truncation or padding left in the backend by an earlier call, such as `tok(text, "
        "truncation=True)`."
    ),
    why=(
        "`save_pretrained` writes it into `tokenizer.json`. transformers ignores it, but other "
        "runtimes then cut or pad every input. tokview's save keeps what that file had."
    ),
    fix="Clears it.",
    detect=detect,
)
