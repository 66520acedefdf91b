from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.core.phrases import agree, quote
from tokview.edits.set_flags import SetFlags


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    if state.settings["split_special_tokens"]:
        candidates = {i: t for i, t in state.added.items() if not t.special}
    else:
        candidates = dict(state.added)
    suspects = {i: t.text for i, t in candidates.items() if t.normalized and not t.single_word}
    if state.pipeline and state.pipeline.normalizer is None:
        return None
    encoded = subject.encode(*(f"ok{text}" for text in suspects.values()))
    missed = {id_: ids for id_, ids in zip(suspects, encoded, strict=True) if id_ not in ids}
    if not missed:
        return None
    first = next(iter(missed))
    sample = f"ok{suspects[first]}"
    return Problem(
        f"{subject.name(list(missed))} {agree(missed, 'is', 'are')} not recognised next to other "
        "text, which gets other ids instead.",
        fix(
            "Match before normalizing",
            SetFlags(tuple(map(suspects.__getitem__, missed)), {"normalized": False}),
        ),
        f"{quote(sample)} gives {subject.tokens(missed[first])}",
        list(missed),
        sample,
    )


RULE = Rule(
    code="token-not-matched",
    severity="warning",
    needs="vocabulary",
    finds=(
        "An added token that is not found when text touches it, because it is matched after "
        "normalizing."
    ),
    why="The marker splits into ordinary pieces, and its own id is never trained.",
    fix="Sets `normalized=False`.",
    detect=detect,
)
