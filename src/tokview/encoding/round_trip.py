"""What encoding loses: characters without a token, and text that decodes differently."""

import difflib
from collections.abc import Sequence
from functools import cache

from tokview.backends.calls import Span
from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalized
from tokview.core.text_diff import Segment, shared_length

_CONTEXT = 24
_LONGEST_DIFF = 1_000


def dropped_positions(snapshot: Snapshot, text: str, spans: Sequence[Span]) -> list[int]:
    @cache
    def is_composed(before: str, char: str) -> bool:
        """An accent that the normalizer joins to its letter has no span, and yet is kept."""
        alone, both, own = normalized(snapshot.state.pipeline, [before, before + char, char])
        return both not in (alone, alone + own)

    dropped: list[int] = []
    covered = 0
    for start, end in [*spans, (len(text), len(text))]:
        if start > covered:
            dropped += (
                at
                for at in range(covered, start)
                if not text[at].isspace() and not is_composed(text[max(0, at - 2) : at], text[at])
            )
        if end > covered:
            covered = end
    return dropped


def text_diff(text: str, decoded: str) -> list[Segment]:
    """From the first difference on. It is bounded, because difflib takes quadratic time."""
    same = shared_length(text, decoded)
    start = max(0, same - _CONTEXT)
    a, b = text[start : start + _LONGEST_DIFF], decoded[start : start + _LONGEST_DIFF]
    steps = difflib.SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    cropped = max(len(text), len(decoded)) > start + _LONGEST_DIFF
    if cropped and len(steps) > 2:
        steps.pop()  # Cropping made that last difference.
    segments = [Segment("same", "…")] if start else []
    for kind, a_start, a_end, b_start, b_end in steps:
        was = a[a_start:a_end]
        if kind != "equal":
            segments += [Segment("lost", was), Segment("gained", b[b_start:b_end])]
        elif len(was) > 3 * _CONTEXT:
            segments.append(Segment("same", f"{was[:_CONTEXT]}…{was[-_CONTEXT:]}"))
        else:
            segments.append(Segment("same", was))
    if cropped:
        segments.append(Segment("same", "…"))
    return [segment for segment in segments if segment.text]
