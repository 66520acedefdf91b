from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import join_phrases, quote
from tokview.model.files.loading import find_loading_faults


def detect(subject: Subject) -> Problem | None:
    if subject.checkpoint is None:
        return None
    contents = subject.checkpoint.contents
    damage = contents.damage
    unseen = contents.unseen
    if damage:
        return Problem(f"The model's files are damaged. {damage[0]}", evidence=" ".join(damage[1:]))
    if contents.with_bom:
        return Problem(
            f"There is a byte-order mark in {join_phrases(contents.with_bom)}. "
            "transformers then fails, or silently ignores the file. Save it as UTF-8 without one.",
            severity="warning",
        )
    faults = find_loading_faults(subject.checkpoint)
    if faults.configs:
        return Problem("The model cannot be loaded from its configs.", evidence=faults.configs[0])
    if faults.unknown_type:
        return Problem(
            f"This release of transformers cannot load the model_type {quote(faults.unknown_type)}"
            ". Upgrade it, unless you load the model elsewhere.",
            severity="warning",
        )
    if unseen:
        message = f"The model was not checked in full. {unseen[0]}"
        return Problem(message, evidence=" ".join(unseen[1:]), severity="info")
    return None


RULE = Rule(
    code="checkpoint-unreadable",
    severity="error",
    needs="model",
    finds=(
        "A model's config or safetensors file that is broken, cut short, empty or missing, or a "
        "config that transformers refuses. It is a warning for a config with a byte-order mark, "
        "or with a `model_type` that the installed release lacks. "
        "It is an info where the files may be sound "
        "but could not be looked at: pickled weights, Git LFS pointers to weights, or an adapter's "
        "base that is out of reach."
    ),
    why="The model does not load as it was saved, and no other check can see into the file.",
    fix="None.",
    detect=detect,
    is_slow=True,
)
