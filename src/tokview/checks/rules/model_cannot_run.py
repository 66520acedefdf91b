from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.errors import InputError


def detect(subject: Subject) -> Problem | None:
    if not subject.trial.runner.reads_text:
        return Problem(
            f"The model was not run: {subject.facts.name} needs more than a text.", severity="info"
        )
    outcome = subject.trial.outcome
    if not isinstance(outcome, InputError):
        return None
    return Problem(
        "The model fails on what the tokenizer gives it.",
        evidence=outcome.reason,
        sample=subject.trial.texts[0],
    )


RULE = Rule(
    code="model-cannot-run",
    severity="error",
    needs="run",
    finds=(
        "A model that raises an error on `tok(texts, padding=True)`, with all of its keys, in a "
        "forward pass or in `generate`. A model that needs more than a text is not run."
    ),
    why="The first batch of training, or the first request, fails in the same way.",
    fix="None. The evidence is the model's own error.",
    detect=detect,
)
