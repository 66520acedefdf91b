from collections import Counter

from tokview.checks.rule import Problem, Rule, Subject
from tokview.core.phrases import count, join_phrases, quote_all
from tokview.core.state import State


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    shared = _find_shared_ids(state)
    holes = _find_holes(state)
    faults = []
    if holes:
        faults.append(f"no token has id {quote_all(holes)}")
    if shared:
        faults.append(f"several tokens share id {quote_all(shared)}")
    if not faults:
        return None
    return Problem(
        f"The ids are not consecutive: {join_phrases(faults)}. A token added by transformers may "
        "collide with an existing one.",
        evidence=f"{count(state.size, 'token')}, highest id {state.span - 1}",
        ids=[*shared, *holes],
    )


def _find_shared_ids(state: State) -> list[int]:
    base = state.base
    shared = [
        id_
        for id_, token in state.added.items()
        if id_ < base.exact_span() and base.token(id_) not in (None, token.text)
    ]
    if not base.is_dense():
        shared += [id_ for id_, tokens in Counter(base.ids().values()).items() if tokens > 1]
    return shared


def _find_holes(state: State) -> list[int]:
    base = state.base
    not_in_base = []
    if not base.is_dense():
        not_in_base = [id_ for id_, text in enumerate(base.tokens()) if text is None]
    not_in_base += range(base.span, state.span)
    return [id_ for id_ in not_in_base if id_ not in state.added]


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
    is_slow=True,
)
