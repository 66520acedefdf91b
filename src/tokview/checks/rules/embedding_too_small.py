from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.edits.sync_model import SyncModel
from tokview.model.reading import obstacle


def detect(subject: Subject) -> Problem | None:
    state, rows = subject.state, subject.facts.rows
    if rows >= state.span:
        return None
    ids = [id_ for id_ in range(rows, state.span) if state.token(id_) is not None]
    reason = obstacle(subject.model)
    return Problem(
        f"The model has no embedding row for {subject.name(ids)}. Training on it raises "
        f"IndexError. {reason or ''}".strip(),
        None if reason else fix("Grow the embeddings", SyncModel()),
        f"{rows:,} rows, highest id {state.span - 1}",
        ids,
    )


RULE = Rule(
    code="embedding-too-small",
    severity="error",
    needs="model",
    finds="Token ids past the model's last embedding row. Spare rows are normal.",
    why=(
        "The first batch with such a token raises `IndexError`, or a device-side assert on a GPU."
    ),
    fix="Grows the embeddings with `sync_model()`.",
    detect=detect,
)
