from collections import Counter

from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import quote_all
from tokview.edits.repairs import Tidy


def detect(subject: Subject) -> Problem | None:
    extras = subject.state.extras
    repeated = [text for text, times in Counter(extras).items() if text and times > 1]
    if not repeated:
        return None
    return Problem(
        f"The list of special tokens repeats {quote_all(repeated)}, "
        "so its length is not the number of tokens.",
        fix=make_fix("Drop the repeats", Tidy()),
        evidence=f"{len(extras):,} entries, {len(set(extras)):,} different",
        ids=list(map(subject.state.id_of, repeated)),
    )


RULE = Rule(
    code="duplicate-token",
    severity="warning",
    needs="config",
    finds="One text listed twice among the special tokens.",
    why=(
        "The list is longer than the number of tokens in it, so sizes worked out from it are wrong."
    ),
    fix="Keeps the first of each.",
    detect=detect,
)
