"""A window of a trace, cut up for the browser. Offsets are code points, so slicing is done here."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict

from tokview import Trace, TracedToken
from tokview.core.choices import Kind
from tokview.core.vocabulary import Spelled, spelled

WINDOW_TOKENS = 500
_LONGEST_TEXT = 20_000
_LONGEST_WORD = 60
Mark = Literal["inserted", "cut", "padding", "unknown", "from_content", "trained", "untrained"]


class TraceToken(TypedDict):
    id: int
    text: Spelled
    kind: Kind
    marks: list[Mark]
    sequence: int | None
    type_id: int
    attention: int


class ByteGroup(TypedDict):
    """Tokens that are whole characters only together."""

    first: int
    last: int
    text: Spelled


class TextPart(TypedDict):
    text: str
    #: The tokens that it became, as positions in the window.
    tokens: list[int]
    dropped: bool
    #: The start and end of the word that it is in.
    word: tuple[int, int] | None


class DiffPart(TypedDict):
    kind: Literal["same", "lost", "gained"]
    text: str


class TraceView(TypedDict):
    total: int
    start: int
    tokens: list[TraceToken]
    groups: list[ByteGroup]
    #: One for each text; none when the tokenizer gives no offsets.
    texts: list[list[TextPart]]
    diffs: list[list[DiffPart]]
    counts: dict[str, int]
    notes: list[str]
    #: What holds for most inputs, and so is only information.
    remarks: list[str]


class TokenWindow(TypedDict):
    tokens: list[TraceToken]
    groups: list[ByteGroup]


def token_window(tokens: Sequence[TracedToken]) -> TokenWindow:
    return {"tokens": list(map(_token, tokens)), "groups": list(_groups(tokens))}


def trace_view(trace: Trace, start: int = 0, size: int = WINDOW_TOKENS) -> TraceView:
    total = len(trace.details.ids)
    start = max(0, min(start, (total - 1) // size * size))
    tokens = trace.tokens(start, start + size)
    texts = []
    if trace.details.spans is not None:
        texts = [list(_text_parts(trace, n, tokens, start)) for n in range(len(trace.texts))]
    return {
        "total": total,
        "start": start,
        **token_window(tokens),
        "texts": texts,
        "diffs": [
            [DiffPart(kind=kind, text=text) for kind, text in segments]
            for segments in trace.round_trip_diffs()
        ],
        "counts": trace.counts,
        "notes": [note for note in trace.notes if note not in trace.remarks],
        "remarks": trace.remarks,
    }


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _token(token: TracedToken) -> TraceToken:
    marks: dict[Mark, bool] = {
        "inserted": token.inserted,
        "cut": token.cut,
        "padding": not token.attention,
        "unknown": token.unknown,
        "from_content": token.from_content,
        "trained": token.trained is True,
        "untrained": token.trained is False,
    }
    return {
        "id": token.row.id,
        "text": spelled(token.row.data, 200),
        "kind": token.row.kind,
        "marks": [mark for mark, present in marks.items() if present],
        "sequence": token.sequence,
        "type_id": token.type_id,
        "attention": token.attention,
    }


def _groups(tokens: Sequence[TracedToken]) -> Iterator[ByteGroup]:
    first = 0
    for at in range(1, len(tokens) + 1):
        continues = at < len(tokens) and b"\x80" <= tokens[at].row.data[:1] <= b"\xbf"
        if not (continues and tokens[at - 1].row.kind == "byte"):
            if at - first > 1:
                data = b"".join(token.row.data for token in tokens[first:at])
                yield {"first": first, "last": at - 1, "text": spelled(data, 200)}
            first = at


def _text_parts(
    trace: Trace, sequence: int, tokens: Sequence[TracedToken], start: int
) -> Iterator[TextPart]:
    text, dropped = trace.texts[sequence], set(trace.dropped[sequence])
    merged: list[tuple[int, int, list[int]]] = []
    for at, token in enumerate(tokens):
        if token.sequence == sequence and token.span:
            begin, end = token.span
            if merged and begin < merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]), [*merged[-1][2], at])
            else:
                merged.append((begin, end, [at]))
    owners = trace.details.sequences or ()
    earlier, later = sequence in owners[:start], sequence in owners[start + len(tokens) :]
    if not merged and (earlier or later):
        return
    covered = merged[0][0] if earlier else 0
    if not later:
        merged.append((len(text), len(text), []))  # So that what follows the last token shows.
    for begin, end, members in merged:
        if begin > covered:
            is_dropped = not dropped.isdisjoint(range(covered, begin))
            yield TextPart(text=text[covered:begin][:200], tokens=[], dropped=is_dropped, word=None)
        if end > begin:
            word = _word_at(text, begin, end)
            yield TextPart(text=text[begin:end][:2000], tokens=members, dropped=False, word=word)
        covered = end


def _word_at(text: str, begin: int, end: int) -> tuple[int, int]:
    """With its leading space, which decides how it splits."""
    end = min(end, begin + _LONGEST_WORD)
    before = re.search(r" ?\S*\Z", text[max(0, begin - _LONGEST_WORD) : begin])
    after = re.match(r"\S*", text[end : end + _LONGEST_WORD])
    head = before[0] if before and not text[begin].isspace() else ""
    tail = after[0] if after and not text[end - 1].isspace() else ""
    return begin - len(head), end + len(tail)
