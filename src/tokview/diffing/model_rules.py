"""Says how two models' merges or scores differ, where their digests only show that they do."""

import math
from collections.abc import Sequence

from tokview.core.phrases import count, join_phrases
from tokview.core.vocabulary import Vocabulary

#: So many entries that differ are named.
_FEW = 5


def describe_merges(old: Vocabulary, new: Vocabulary) -> tuple[str, str]:
    """Describes each side's merges: how many, which the other lacks, and which changed places."""
    before = [" ".join(merge) for merge in old.merges() or ()]
    after = [" ".join(merge) for merge in new.merges() or ()]
    # Only among the shared ones, or a single new merge would move all that follow it.
    shared = set(before) & set(after)
    old_order = [merge for merge in before if merge in shared]
    new_order = [merge for merge in after if merge in shared]
    moved = [pair for pair in zip(old_order, new_order, strict=False) if pair[0] != pair[1]]

    def describe(merges: list[str], others: list[str], side: int) -> str:
        own = _describe_own_merges(merges, others)
        if not moved:
            return own
        first = moved[0][side]
        return f"{own}, {len(moved):,} at other ranks; {merges.index(first)} is «{first}»"

    return describe(before, after, 0), describe(after, before, 1)


def _describe_own_merges(merges: Sequence[str], others: Sequence[str]) -> str:
    shared = set(others)
    own = [f"«{merge}»" for merge in merges if merge not in shared]
    total = count(len(merges), "merge")
    if not own:
        return total
    named = f": {join_phrases(own, most=_FEW)}" if len(own) <= _FEW else f", such as {own[0]}"
    return f"{total}, {len(own):,} only here{named}"


def describe_scores(old: Vocabulary, new: Vocabulary) -> tuple[str, str]:
    """Describes each side's scores: how many it has, and those that differ."""
    before = old.scores() or []
    after = new.scores() or []
    pairs = enumerate(zip(before, after, strict=False))
    ids = [id_ for id_, (one, other) in pairs if not math.isclose(one, other, rel_tol=1e-9)]

    def describe(base: Vocabulary, scores: list[float]) -> str:
        total = count(len(scores), "score")
        if not ids:
            return total
        shown = ids if len(ids) <= _FEW else ids[:1]
        named = join_phrases((f"«{base.token(id_)}» {scores[id_]:.9g}" for id_ in shown), most=_FEW)
        return f"{total}, {len(ids):,} changed{':' if shown is ids else ', such as'} {named}"

    return describe(old, before), describe(new, after)
