"""What encoding does not keep: characters without a token, and text that decodes differently."""

import difflib
from collections.abc import Sequence
from functools import cache

from tokview.backends.calls import Span
from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalize_texts
from tokview.core.text_diff import Segment, count_shared_start

_CONTEXT = 24
_LONGEST_DIFF = 1_000


def find_dropped_positions(snapshot: Snapshot, text: str, spans: Sequence[Span]) -> list[int]:
    """Finds the characters of `text`, other than spaces, that no token's span covers."""

    @cache
    def is_composed(before: str, char: str) -> bool:
        """Tells whether the normalizer joins it to a letter. Such an accent is kept, spanless."""
        lead, both, last = normalize_texts(snapshot.state.pipeline, [before, before + char, char])
        return both not in (lead, lead + last)

    dropped: list[int] = []
    covered = 0
    for start, end in [*spans, (len(text), len(text))]:
        if start > covered:
            for position in range(covered, start):
                char = text[position]
                if char.isspace():
                    continue
                if not is_composed(text[max(0, position - 2) : position], char):
                    dropped.append(position)
        if end > covered:
            covered = end
    return dropped


def diff_round_trip(text: str, decoded: str) -> list[Segment]:
    """Compares a text with its decoding, from their first difference on.

    Only a stretch of them is compared, because difflib takes quadratic time.
    """
    start = max(0, count_shared_start(text, decoded) - _CONTEXT)
    stop = start + _LONGEST_DIFF
    old = text[start:stop]
    new = decoded[start:stop]
    steps = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    is_cropped = max(len(text), len(decoded)) > stop
    if is_cropped and len(steps) > 2:
        steps.pop()  # Cropping made that last difference.

    segments = [Segment("same", "…")] if start else []
    for kind, old_start, old_end, new_start, new_end in steps:
        part = old[old_start:old_end]
        if kind != "equal":
            segments += [Segment("lost", part), Segment("gained", new[new_start:new_end])]
        elif len(part) > 3 * _CONTEXT:
            segments.append(Segment("same", f"{part[:_CONTEXT]}…{part[-_CONTEXT:]}"))
        else:
            segments.append(Segment("same", part))
    if is_cropped:
        segments.append(Segment("same", "…"))
    return [segment for segment in segments if segment.text]
