from tokview.checks.fixes import explain_cannot_grow
from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.edits.sync_model import SyncModel


def detect(subject: Subject) -> Problem | None:
    faults = subject.facts.shape_faults
    if not faults:
        return None
    loading = "Once saved, loading" if subject.facts.is_loaded else "Loading"
    return Problem(
        f"The model's config does not describe its weights: {faults[0]}. {loading} it fails, or "
        "fills the tensor with random values.",
        fix=None if explain_cannot_grow(subject) else make_fix("Set all sizes alike", SyncModel()),
        evidence="; ".join(faults[1:]),
    )


RULE = Rule(
    code="weights-disagree",
    severity="error",
    needs="model",
    finds=(
        "A `vocab_size` that is not the number of rows of the embeddings or the output head. "
        "Also weight files that lack one of those, hold it flattened, or have the names of a "
        "wrapper such as `torch.compile`."
    ),
    why="`from_pretrained` raises, or starts the tensor at random with only a log line.",
    fix="Gives the model's configs and tensors one size with `sync_model()`.",
    detect=detect,
)
