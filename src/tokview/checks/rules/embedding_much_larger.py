import math

from tokview.checks.rule import Problem, Rule, Subject

_USUAL_MULTIPLE = 128
_LARGEST_MULTIPLE = 1024
_SPARE_SHARE = 0.1


def detect(subject: Subject) -> Problem | None:
    rows = subject.facts.rows
    span = subject.state.span
    if rows is None or rows - span <= max(_USUAL_MULTIPLE, _SPARE_SHARE * span):
        return None
    multiple = math.gcd(rows, _LARGEST_MULTIPLE)
    if rows - span < multiple:  # The spare rows only round the size up.
        return None
    return Problem(
        f"The model has {rows - span:,} more embedding rows than the tokenizer has ids, which "
        "padding does not explain. It is probably another tokenizer's model.",
        evidence=f"{rows:,} rows, highest id {span - 1}",
    )


RULE = Rule(
    code="embedding-much-larger",
    severity="warning",
    needs="model",
    finds=(
        "More spare rows than 128 and than a tenth of the vocabulary, unless they round it up to "
        "a multiple of 256, 512 or 1,024."
    ),
    why="With another tokenizer's ids the model runs without any error, and writes nonsense.",
    fix="None. Load the tokenizer that the model was trained with.",
    detect=detect,
)
