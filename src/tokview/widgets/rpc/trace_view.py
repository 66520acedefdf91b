"""A window of a trace, cut up for the browser. Offsets are code points, so slicing is done here."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypedDict

from tokview import Trace, TracedToken
from tokview.core.choices import Kind
from tokview.core.vocabulary import Spelled, spell_bytes

WINDOW_TOKENS = 500
_LONGEST_TOKEN = 200
_LONGEST_GAP = 200
_LONGEST_PART = 2_000
_LONGEST_WORD = 60
Mark = Literal["inserted", "cut", "padding", "unknown", "from_content", "trained", "untrained"]
DiffKind = Literal["same", "lost", "gained"]


class Likely(TypedDict):
    text: Spelled
    probability: float


class TokenLoss(TypedDict):
    #: None if it is not finite, which JSON cannot say.
    nats: float | None
    likeliest: list[Likely]


class TraceToken(TypedDict):
    id: int
    text: Spelled
    kind: Kind
    marks: list[Mark]
    sequence: int | None
    type_id: int
    attention: int
    loss: TokenLoss | None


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
    kind: DiffKind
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


class _Stretch(NamedTuple):
    """A stretch of text, and the positions in the window of the tokens that it became."""

    begin: int
    end: int
    tokens: list[int]


def to_token_window(tokens: Sequence[TracedToken]) -> TokenWindow:
    """Converts tokens to the chips that the browser draws."""
    return {
        "tokens": [_describe_token(token) for token in tokens],
        "groups": list(_group_bytes(tokens)),
    }


def to_trace_view(trace: Trace, start: int = 0) -> TraceView:
    """Converts the window that begins at `start`, or the last window if that is past the end."""
    total = len(trace.details.ids)
    last_start = (total - 1) // WINDOW_TOKENS * WINDOW_TOKENS
    start = max(0, min(start, last_start))
    tokens = trace.tokens(start, start + WINDOW_TOKENS)
    texts = []
    if trace.details.spans is not None:
        for sequence in range(len(trace.texts)):
            texts.append(list(_cut_text(trace, sequence, tokens, start)))
    return {
        "total": total,
        "start": start,
        **to_token_window(tokens),
        "texts": texts,
        "diffs": [to_diff_parts(segments) for segments in trace.round_trip_diffs()],
        "counts": trace.counts,
        "notes": [note for note in trace.notes if note not in trace.remarks],
        "remarks": trace.remarks,
    }


def to_diff_parts(segments: Iterable[tuple[DiffKind, str]]) -> list[DiffPart]:
    """Converts the segments of a difference between two texts."""
    return [DiffPart(kind=kind, text=text) for kind, text in segments]


def _describe_token(token: TracedToken) -> TraceToken:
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
        "text": spell_bytes(token.row.data, _LONGEST_TOKEN),
        "kind": token.row.kind,
        "marks": [mark for mark, present in marks.items() if present],
        "sequence": token.sequence,
        "type_id": token.type_id,
        "attention": token.attention,
        "loss": _describe_loss(token),
    }


def _describe_loss(token: TracedToken) -> TokenLoss | None:
    if token.loss is None:
        return None
    likeliest = [
        Likely(text=spell_bytes(row.data, _LONGEST_TOKEN), probability=probability)
        for row, probability in token.alternatives
        if math.isfinite(probability)
    ]
    return {"nats": token.loss if math.isfinite(token.loss) else None, "likeliest": likeliest}


def _group_bytes(tokens: Sequence[TracedToken]) -> Iterator[ByteGroup]:
    """Finds the runs of tokens in which each goes on with a character that the last one began."""
    first = 0
    for stop in range(1, len(tokens) + 1):
        if stop < len(tokens) and _continues_character(tokens[stop - 1], tokens[stop]):
            continue
        if stop - first > 1:
            data = b"".join(token.row.data for token in tokens[first:stop])
            yield {"first": first, "last": stop - 1, "text": spell_bytes(data, _LONGEST_TOKEN)}
        first = stop


def _continues_character(previous: TracedToken, token: TracedToken) -> bool:
    is_continuation_byte = b"\x80" <= token.row.data[:1] <= b"\xbf"
    return is_continuation_byte and previous.row.kind == "byte"


def _merge_spans(tokens: Sequence[TracedToken], sequence: int) -> list[_Stretch]:
    """Gives the stretches of one text that the tokens cover. Tokens that overlap share one."""
    stretches: list[_Stretch] = []
    for position, token in enumerate(tokens):
        if token.sequence != sequence or not token.span:
            continue
        begin, end = token.span
        if stretches and begin < stretches[-1].end:
            last = stretches[-1]
            stretches[-1] = _Stretch(last.begin, max(end, last.end), [*last.tokens, position])
        else:
            stretches.append(_Stretch(begin, end, [position]))
    return stretches


def _cut_text(
    trace: Trace, sequence: int, tokens: Sequence[TracedToken], start: int
) -> Iterator[TextPart]:
    """Cuts the window's share of one text into what its tokens cover, and the gaps between."""
    text = trace.texts[sequence]
    dropped = set(trace.dropped[sequence])
    stretches = _merge_spans(tokens, sequence)
    sequences = trace.details.sequences or ()
    begins_earlier = sequence in sequences[:start]
    ends_later = sequence in sequences[start + len(tokens) :]
    if not stretches and (begins_earlier or ends_later):
        return
    covered = stretches[0].begin if begins_earlier else 0
    if not ends_later:
        stretches.append(_Stretch(len(text), len(text), []))  # Shows what follows the last token.
    for begin, end, positions in stretches:
        if begin > covered:
            gap = text[covered:begin][:_LONGEST_GAP]
            is_dropped = not dropped.isdisjoint(range(covered, begin))
            yield TextPart(text=gap, tokens=[], dropped=is_dropped, word=None)
        if end > begin:
            part = text[begin:end][:_LONGEST_PART]
            word = _find_word(text, begin, end)
            yield TextPart(text=part, tokens=positions, dropped=False, word=word)
        covered = end


def _find_word(text: str, begin: int, end: int) -> tuple[int, int]:
    """Widens a stretch to its whole word, with the leading space that decides how it splits."""
    end = min(end, begin + _LONGEST_WORD)
    before = re.search(r" ?\S*\Z", text[max(0, begin - _LONGEST_WORD) : begin])
    after = re.match(r"\S*", text[end : end + _LONGEST_WORD])
    head = before[0] if before and not text[begin].isspace() else ""
    tail = after[0] if after and not text[end - 1].isspace() else ""
    return begin - len(head), end + len(tail)
