from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import choose_form, quote
from tokview.edits.set_flags import SetFlags


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    if state.pipeline and state.pipeline.normalizer is None:
        return None
    suspects = {}
    for id_, token in state.added.items():
        is_meant_to_split = token.special and state.settings["split_special_tokens"]
        if token.normalized and not token.single_word and not is_meant_to_split:
            suspects[id_] = token.text
    encoded = subject.encode(*(f"ok{text}" for text in suspects.values()))
    missed = {id_: ids for id_, ids in zip(suspects, encoded, strict=True) if id_ not in ids}
    if not missed:
        return None
    first = next(iter(missed))
    sample = f"ok{suspects[first]}"
    edit = SetFlags(tuple(suspects[id_] for id_ in missed), {"normalized": False})
    return Problem(
        f"{subject.name(list(missed))} {choose_form(missed, 'is', 'are')} "
        "not recognised next to other text, which gets other ids instead.",
        fix=make_fix("Match before normalizing", edit),
        evidence=f"{quote(sample)} gives {subject.quote_tokens(missed[first])}",
        ids=list(missed),
        sample=sample,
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
