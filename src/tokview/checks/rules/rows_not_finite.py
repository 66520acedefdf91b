from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import join_phrases


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    damaged = {}
    for table in subject.weights.tables:
        if ids := table.find_not_finite(list(state.added)):
            damaged[table.label] = ids
    if damaged:
        ids = sorted(set().union(*damaged.values()))
        return Problem(
            f"The model's row for {subject.name(ids)} holds NaN or infinity. Every loss that it "
            "enters is NaN, and sampling raises. Start it again with sync_model(init=...).",
            evidence=f"in {join_phrases(damaged)}",
            ids=[id_ for id_ in ids if state.token(id_) is not None],
        )
    if names := subject.weights.damaged_names:
        return Problem(
            f"There is NaN or infinity in {join_phrases(names, most=2)}, as after a run that has "
            "diverged. Go back to an earlier checkpoint."
        )
    return None


RULE = Rule(
    code="rows-not-finite",
    severity="error",
    needs="model",
    finds=(
        "NaN or infinity in the embeddings or the head: in the row of any added token, or in a "
        "sample of the others. Also among the first values of up to 256 other tensors."
    ),
    why="One such row in the head makes every loss NaN, whatever the text.",
    fix="None. Start a row again with `sync_model(init=...)`, or take an earlier checkpoint.",
    detect=detect,
    is_slow=True,
)
