import numpy as np

from tokview.checks.fixes import explain_cannot_grow
from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import join_phrases
from tokview.edits.sync_model import SyncModel
from tokview.model.files.loading import find_loading_faults
from tokview.model.live.adapters import has_adapter
from tokview.model.live.row_scores import can_tie_head

_MOST_COMPARED = 64


def detect(subject: Subject) -> Problem | None:
    return _detect_other_rows(subject) or _detect_other_tensors(subject) or _detect_tie(subject)


def _detect_other_rows(subject: Subject) -> Problem | None:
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


def _detect_other_tensors(subject: Subject) -> Problem | None:
    faults = find_loading_faults(subject.checkpoint).tensors if subject.checkpoint else ()
    if not faults:
        return None
    return Problem(
        f"The model's config does not describe its weights: {faults[0]}. Loading it fails, or "
        "fills the tensor with random values.",
        evidence=join_phrases(faults[1:], most=3),
    )


def _detect_tie(subject: Subject) -> Problem | None:
    tables = subject.weights.tables
    if not subject.facts.is_tied or len(tables) != 2 or has_adapter(subject.model):
        return None
    if subject.model is not None and not can_tie_head(subject.model):
        return None
    inputs, head = tables
    added = [id_ for id_ in subject.state.added if id_ < inputs.shape[0]][-_MOST_COMPARED:]
    if inputs.shape != head.shape:
        return None
    are_equal = np.array_equal(inputs.sample, head.sample, equal_nan=True)
    if are_equal and added:
        are_equal = np.array_equal(inputs.read(added), head.read(added), equal_nan=True)
    if are_equal:
        return None
    return Problem(
        "tie_word_embeddings is true, but the output head differs from the input embeddings. A "
        "resize, or a load by transformers 4 or vLLM, throws the head away. If the head was "
        "trained apart, set tie_word_embeddings to false in the config.",
        severity="warning",
    )


RULE = Rule(
    code="weights-disagree",
    severity="error",
    needs="model",
    finds=(
        "A `vocab_size` that is not the number of rows of the embeddings or the output head. "
        "Also weight files that lack one of those, hold it flattened, or have the names of a "
        "wrapper such as `torch.compile`. Where torch is in use, every other tensor's shape is "
        "compared with the config too. A head that differs from the embeddings to which the "
        "config ties it is a warning."
    ),
    why="`from_pretrained` raises, or starts the tensor at random with only a log line.",
    fix="For another number of rows, `sync_model()` gives the configs and tensors one size.",
    detect=detect,
    is_slow=True,
)
