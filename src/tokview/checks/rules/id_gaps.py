from collections import Counter

from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import count, joined, quoted


def detect(subject: Subject) -> Problem | None:
    state, base = subject.state, subject.state.base
    shared = [
        i
        for i, t in state.added.items()
        if i < base.exact_span() and base.token(i) not in (None, t.text)
    ]
    inside = [] if base.is_dense() else [i for i, text in enumerate(base.tokens()) if text is None]
    holes = [i for i in (*inside, *range(base.span, state.span)) if i not in state.added]
    if not base.is_dense():
        shared += [id_ for id_, tokens in Counter(base.ids().values()).items() if tokens > 1]
    if not holes and not shared:
        return None
    faults = [f"no token has id {quoted(holes)}"] if holes else []
    faults += [f"several tokens share id {quoted(shared)}"] if shared else []
    return Problem(
        f"The ids are not consecutive: {joined(faults)}. A token added by transformers may "
        "collide with an existing one.",
        evidence=f"{count(state.size, 'token')}, highest id {state.span - 1}",
        ids=[*shared, *holes],
    )


RULE = Rule(
    code="id-gaps",
    severity="error",
    needs="vocabulary",
    finds="Ids that no token has, or two tokens on one id.",
    why=(
        "`len(tok)` is then not the highest id plus one: embeddings sized by it are too "
        "small, and the next added token takes an id that is in use."
    ),
    fix="None: closing a gap would move ids.",
    detect=detect,
)
