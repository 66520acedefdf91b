from tokview.checks.rows_to_train import find_untrained_in_use
from tokview.checks.rule import Problem, Rule, Subject


def detect(subject: Subject) -> Problem | None:
    scores = find_untrained_in_use(subject)
    if not scores:
        return None
    first, score = next(iter(scores.items()))
    sign = "is blank or equals another" if score == 1 else f"has cosine {score:.4f} to unused rows"
    return Problem(
        f"The embedding of {subject.name(list(scores))} is probably untrained. Make sure that the "
        "embeddings are trainable; with LoRA, pass peft_options().",
        evidence=f"row {first} {sign}",
        ids=list(scores),
    )


RULE = Rule(
    code="untrained-rows",
    severity="warning",
    needs="weights",
    finds=(
        "A role or chat-template token whose row is zero, sits at the mean, equals another's, or "
        "points where the never-used rows point. The pad and unknown tokens are left out. This is "
        "a hint, not proof."
    ),
    why=(
        "Such rows were probably never trained, and cannot be told apart. If they stay "
        "frozen, as under plain LoRA, the model cannot learn to write them, and so to stop."
    ),
    fix=(
        "None. Train the embeddings, or start the rows from a phrase with `sync_model(init=...)`."
    ),
    detect=detect,
)
