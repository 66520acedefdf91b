"""The playground's Text, Pair and Ids modes, and what any mode copies."""

from typing import Literal, TypedDict

from tokview import InputError, Trace
from tokview.widgets.rpc.chat_mode import ChatInput, chat_trace
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.trace_view import TraceView, clipped, trace_view
from tokview.widgets.rpc.vocabulary_tab import PAGE_ROWS

_MOST_MERGES = 100
_PREVIEW_CHARS = 200


class TextInput(TypedDict):
    text: str
    pair: str | None
    add_special_tokens: bool
    max_length: int | None
    truncation: bool
    padding: Literal["max_length", False]


class Before(TypedDict):
    edit: str
    trace: TraceView


class TextResult(TypedDict):
    trace: TraceView
    #: The same input before the last edit, if that changed its ids.
    before: Before | None


class IdsInput(TypedDict):
    ids: str
    #: Of a batch. One past its end means the last.
    row: int


class IdsResult(TypedDict):
    rows: int
    trace: TraceView
    text: str
    text_without_special: str


class BatchRow(TypedDict):
    index: int
    tokens: int
    text: str


class BatchPage(TypedDict):
    total: int
    rows: list[BatchRow]


class MergeStep(TypedDict):
    rank: int
    symbols: list[str]
    #: Which of the symbols is new, and the two that it was made of.
    at: int
    pair: tuple[str, str]


class ExplainedPiece(TypedDict):
    text: str
    tokens: list[str]
    ids: list[int]
    merges: list[MergeStep]
    how: str


class Explained(TypedDict):
    word: str
    normalized: str
    pieces: list[ExplainedPiece]


def _text(request: Request, input: TextInput) -> Trace:
    return request.remember("text", input, lambda: request.bench.encode(**input))


def _before_last_edit(request: Request, input: TextInput) -> Trace | None:
    earlier = request.remember("before", None, lambda: request.bench.as_of(-1))
    try:
        old = earlier.encode(**input)
    except InputError:  # Padding, say, which only the edit made possible.
        return None
    return None if old.ids == _text(request, input).ids else old


@reads
def encode(request: Request, input: TextInput, start: int) -> TextResult:
    trace, last_edit = _text(request, input), request.bench.summary().undo
    before: Before | None = None
    if last_edit is not None:
        old = request.remember("text before", input, lambda: _before_last_edit(request, input))
        before = None if old is None else {"edit": last_edit, "trace": trace_view(old, start)}
    return {"trace": trace_view(trace, start), "before": before}


def _batch(request: Request, ids: str) -> list[Trace]:
    return request.remember("ids", ids, lambda: request.bench.decode_batch(ids))


def _decoded(request: Request, input: IdsInput) -> Trace:
    return _batch(request, input["ids"])[: input["row"] + 1][-1]


@reads
def decode(request: Request, input: IdsInput, start: int) -> IdsResult:
    trace = _decoded(request, input)
    return {
        "rows": len(_batch(request, input["ids"])),
        "trace": trace_view(trace, start),
        "text": clipped(trace.text),
        "text_without_special": clipped(trace.text_without_special),
    }


@reads
def batch_page(request: Request, ids: str, start: int) -> BatchPage:
    traces = _batch(request, ids)
    rows = [
        BatchRow(index=index, tokens=len(trace), text=trace.text_without_special[:_PREVIEW_CHARS])
        for index, trace in enumerate(traces[start : start + PAGE_ROWS], start)
    ]
    return {"total": len(traces), "rows": rows}


@reads
def copy(
    request: Request,
    what: Literal["ids", "text", "text_without_special"],
    text: TextInput | None = None,
    chat: ChatInput | None = None,
    ids: IdsInput | None = None,
) -> str:
    """All of one input, for the clipboard. Ids come as a Python list."""
    if text:
        trace = _text(request, text)
    elif chat:
        trace = chat_trace(request, chat)
    elif ids:
        trace = _decoded(request, ids)
    else:
        raise InputError("There is nothing to copy.")
    if what == "ids":
        return repr(trace.ids)
    return trace.text if what == "text" else trace.text_without_special


@reads
def explain(request: Request, text: str, span: tuple[int, int]) -> Explained:
    found = request.bench.explain(text, span=span)
    pieces: list[ExplainedPiece] = []
    for piece in found.pieces:
        merges = [
            MergeStep(rank=merge.rank, symbols=merge.symbols, at=at, pair=(merge.left, merge.right))
            for merge, at in zip(piece.merges[:_MOST_MERGES], piece.merged_at, strict=False)
        ]
        pieces.append(
            ExplainedPiece(
                text=piece.text, tokens=piece.tokens, ids=piece.ids, merges=merges, how=piece.how
            )
        )
    return {"word": found.text, "normalized": found.normalized, "pieces": pieces}
