from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.file_names import ADAPTER_CONFIG
from tokview.model.files.adapter_fit import count_adapter_rows, find_misfits, is_for_other_class
from tokview.model.files.checkpoint import Checkpoint
from tokview.vocab.slots import is_placeholder


def detect(subject: Subject) -> Problem | None:
    files = subject.checkpoint
    if files is None or ADAPTER_CONFIG not in files.contents.configs:
        return None
    if misfits := find_misfits(files):
        return Problem(
            f"The adapter does not fit: {misfits[0]}. PEFT raises on loading it, or leaves that "
            "part out with only a log line.",
            evidence="; ".join(misfits[1:4]),
        )
    if is_for_other_class(files):
        return Problem(
            "The adapter was trained on another class than its base's config names: only one of "
            "them has a language model inside a larger one. Load the base as that same class, or "
            "the adapter silently does nothing.",
            severity="warning",
        )
    return _detect_unsaved_rows(subject, files) or _detect_other_size(subject, files)


def _detect_unsaved_rows(subject: Subject, files: Checkpoint) -> Problem | None:
    """Finds tokens that are new to the base, and whose rows the adapter does not bring."""
    if files.base is None or count_adapter_rows(files) or not files.contents.headers:
        return None
    known = files.base.contents.derive("tokens", files.base.home.read_tokens)
    if known is None:
        return None
    facts = subject.facts
    state = subject.start  # A token that was added since is no fault of the files.
    ids = []
    for id_, token in state.added.items():
        is_new = id_ not in known or is_placeholder(known[id_])
        is_learned = id_ != state.role_id("pad_token") and not is_placeholder(token.text)
        if is_new and is_learned and id_ < (facts.rows or 0) and id_ not in facts.adapter_rows:
            ids.append(id_)
    if not ids:
        return None
    return Problem(
        f"The adapter has no saved row for {subject.name(ids)}, which its base does not know. "
        "Whatever was trained for it is lost. Train with LoraConfig(**bench.peft_options()).",
        evidence="it is in neither trainable_token_indices nor modules_to_save",
        ids=ids,
        severity="warning",
    )


def _detect_other_size(subject: Subject, files: Checkpoint) -> Problem | None:
    base = files.base_facts
    if base is None or base.rows is None:
        return None
    highest = max(subject.facts.adapter_rows, default=0)
    rows = count_adapter_rows(files) or max(base.rows, highest + 1)
    if rows == base.rows:
        return None
    return Problem(
        f"The adapter needs {rows:,} embedding rows, and its base has {base.rows:,}. Loading it "
        f"onto the stock base raises, so first call resize_token_embeddings({rows}) on the base.",
        # After new tokens that is as it must be.
        severity="info" if base.rows < subject.state.span <= rows else "warning",
    )


RULE = Rule(
    code="adapter-disagrees",
    severity="error",
    needs="model",
    finds=(
        "An adapter's tensors that its base has no place for, that have another shape, or that "
        "its config does not describe. It is a warning for an adapter of another model class, "
        "for a new token whose row was not saved, "
        "and for another number of rows than the base has. That is an info if new tokens "
        "explain it."
    ),
    why="The adapter does not load, or loads as a model that never learned a part of its job.",
    fix="None.",
    detect=detect,
    is_slow=True,
)
