from tokview.checks.fixes import explain_cannot_grow
from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.edits.sync_model import SyncModel


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    facts = subject.facts
    ids = facts.ids_without_row(state)
    if not ids:
        return None
    reason = explain_cannot_grow(subject)
    files = subject.checkpoint
    is_only_a_config = files and not (files.has_weights or subject.checkpoint_is_named)
    return Problem(
        f"The model has no embedding row for {subject.name(ids)}. Training on it raises "
        f"IndexError. {reason or ''}".strip(),
        fix=None if reason else make_fix("Grow the embeddings", SyncModel()),
        evidence=f"{facts.rows:,} rows, highest id {state.span - 1}",
        ids=ids,
        severity="warning" if is_only_a_config else None,
    )


RULE = Rule(
    code="embedding-too-small",
    severity="error",
    needs="model",
    finds=(
        "Token ids past the last embedding row of the model, or of an adapter and its base. Spare "
        "rows are normal, and so is a token that is only ever read, such as Mllama's image token. "
        "It is a warning for a config with no weights that only lies beside a tokenizer object."
    ),
    why=(
        "The first batch with such a token raises `IndexError`, or a device-side assert on a GPU."
    ),
    fix="Grows the embeddings with `sync_model()`. For a model's files, that needs torch.",
    detect=detect,
)
