from tokview.checks.rule import Problem, Rule, Subject
from tokview.model.reading import distances_from_mean

#: As a share of the typical row's distance from the mean.
_NEAR = 0.1


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    used = {i for i, roles in state.roles_by_id.items() if set(roles) - {"pad_token", "unk_token"}}
    used |= {id_ for id_ in subject.encode(subject.chat or "")[0] if id_ in state.added}
    distances = distances_from_mean(subject.model, sorted(used))
    ids = [id_ for id_, distance in distances.items() if distance < _NEAR]
    if not ids:
        return None
    return Problem(
        f"The embedding of {subject.name(ids)} sits at the mean, so it is probably untrained. "
        "Make sure that the embeddings are trainable.",
        evidence=f"its distance from the mean is {distances[ids[0]]:.0%} of a typical row's",
        ids=ids,
    )


RULE = Rule(
    code="untrained-rows",
    severity="warning",
    needs="model",
    finds=(
        "A role or chat-template token whose embedding is almost the mean of all rows. The "
        "pad and unknown tokens are left out. This is a hint, not proof."
    ),
    why=(
        "Such rows were probably never trained, and cannot be told apart. If they stay "
        "frozen, as under plain LoRA, training is unstable."
    ),
    fix=(
        "None. Train the embeddings, or start the rows from a phrase with `sync_model(init=...)`."
    ),
    detect=detect,
)
