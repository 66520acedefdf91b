from tokview.checks.rule import Problem, Rule, Subject


def detect(subject: Subject) -> Problem | None:
    if subject.checkpoint is None:
        return None
    damage, unseen = subject.checkpoint.contents.damage, subject.checkpoint.contents.unseen
    if damage:
        return Problem(f"The model will not load. {damage[0]}", evidence=" ".join(damage[1:]))
    if unseen:
        message = f"The model was not checked in full. {unseen[0]}"
        return Problem(message, evidence=" ".join(unseen[1:]), severity="info")
    return None


RULE = Rule(
    code="checkpoint-unreadable",
    severity="error",
    needs="model",
    finds=(
        "A model's config or safetensors file that is broken, cut short, missing from its index "
        "or only a Git LFS pointer. It is an info where the files may be sound but could not be "
        "looked at: pickled weights, or an adapter's base that is out of reach."
    ),
    why="The model does not load, and the other checks say nothing about what they cannot read.",
    fix="None.",
    detect=detect,
)
