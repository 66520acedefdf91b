"""The playground's Text, Pair and Ids modes, and what any mode copies."""

from dataclasses import replace
from typing import Literal, TypedDict

from tokview import Explanation, InputError, Trace
from tokview.widgets.rpc.chat_mode import ChatInput, trace_chat
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.trace_view import TraceView, to_trace_view
from tokview.widgets.rpc.vocabulary_tab import PAGE_ROWS

_LONGEST_TEXT = 20_000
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


class Explained(TypedDict):
    explanation: Explanation
    #: For each merge of each piece, which of the symbols is new.
    merged_at: list[list[int]]


def trace_text(request: Request, input: TextInput) -> Trace:
    return request.remember("text", input, lambda: request.bench.encode(**input))


def _trace_before_last_edit(request: Request, input: TextInput) -> Trace | None:
    """Encodes a text as before the last edit. Gives None if its ids were the same."""
    earlier = request.remember("before", None, lambda: request.bench.as_of(-1))
    try:
        old = earlier.encode(**input)
    except InputError:  # Padding, say, which only the edit made possible.
        return None
    return None if old.ids == trace_text(request, input).ids else old


@reads
def encode(request: Request, input: TextInput, start: int) -> TextResult:
    """Gives a window of a text's tokens."""
    trace = trace_text(request, input)
    last_edit = request.bench.summary().undo
    before: Before | None = None
    if last_edit is not None:
        old = request.remember(
            "text before", input, lambda: _trace_before_last_edit(request, input)
        )
        if old is not None:
            before = {"edit": last_edit, "trace": to_trace_view(old, start)}
    return {"trace": to_trace_view(trace, start), "before": before}


def _decode_batch(request: Request, ids: str) -> list[Trace]:
    return request.remember("ids", ids, lambda: request.bench.decode_batch(ids))


def _decode_sequence(request: Request, input: IdsInput) -> Trace:
    traces = _decode_batch(request, input["ids"])
    return traces[min(input["row"], len(traces) - 1)]


def _clip(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


@reads
def decode(request: Request, input: IdsInput, start: int) -> IdsResult:
    """Decodes one sequence of the pasted ids."""
    trace = _decode_sequence(request, input)
    return {
        "rows": len(_decode_batch(request, input["ids"])),
        "trace": to_trace_view(trace, start),
        "text": _clip(trace.text),
        "text_without_special": _clip(trace.text_without_special),
    }


@reads
def batch_page(request: Request, ids: str, start: int) -> BatchPage:
    """Lists a page of the sequences in a pasted batch."""
    traces = _decode_batch(request, ids)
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
    """Gives all of one input, for the clipboard. Ids come as a Python list."""
    if text:
        trace = trace_text(request, text)
    elif chat:
        trace = trace_chat(request, chat)
    elif ids:
        trace = _decode_sequence(request, ids)
    else:
        raise InputError("There is nothing to copy.")
    if what == "ids":
        return repr(trace.ids)
    return trace.text if what == "text" else trace.text_without_special


@reads
def explain(request: Request, text: str, span: tuple[int, int]) -> Explained:
    """Tells why one word of a text is split as it is, up to each piece's hundredth merge."""
    explanation = request.bench.explain(text, span=span)
    pieces = [piece._replace(merges=piece.merges[:_MOST_MERGES]) for piece in explanation.pieces]
    return {
        "explanation": replace(explanation, pieces=pieces),
        "merged_at": [piece.merged_at for piece in pieces],
    }
