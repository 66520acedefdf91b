from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import count
from tokview.model.in_step import describe_other_name


def detect(subject: Subject) -> Problem | None:
    status = subject.row_status(subject.state)
    if not status.renamed:
        return None
    ids = list(status.renamed)
    evidence = describe_other_name(subject.state, status.renamed)
    if status.is_foreign:
        return Problem(
            f"The model was trained with another tokenizer: it reads {count(len(ids), 'id')} as "
            "other tokens, so it runs without any error and writes nonsense. Load its own, or "
            "transplant the model to this one.",
            evidence=evidence,
            ids=ids,
        )
    return Problem(
        f"The model was trained with other names for {subject.name(ids)}. That is right only if "
        "they were renamed on purpose.",
        evidence=evidence,
        ids=ids,
        severity="warning",
    )


RULE = Rule(
    code="vocabulary-differs",
    severity="error",
    needs="model",
    finds=(
        "Ids that mean other tokens in [the model's own vocabulary](models.md#whose-rows-they-are)."
        " Up to ten are a warning, and of added tokens up to 1% of all. A claimed slot, and a "
        "rename in this history, do not count."
    ),
    why="Each row then stands under a token that it was not trained for.",
    fix=(
        "None in place. Load the model's own tokenizer, or make a copy of the model for this one "
        "with [`transplant(tok)`](surgery.md#transplant-a-tokenizer). The Checks tab offers that. "
        "`sync_model(force=True)` takes this tokenizer for the model's, and leaves the rows."
    ),
    detect=detect,
    is_slow=True,
)
