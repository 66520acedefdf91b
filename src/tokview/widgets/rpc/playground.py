"""The Playground tab."""

from contextlib import suppress
from typing import Any, Literal, TypedDict

from tokview import InputError, TokviewError, Trace, Workbench
from tokview.core.files import parse_json
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.traces import TraceView, clipped, trace_view


class TextInput(TypedDict):
    text: str
    pair: str | None
    add_special_tokens: bool
    max_length: int | None
    truncation: bool
    padding: Literal["max_length", False]


class ChatInput(TypedDict):
    #: JSON, both of them.
    messages: str
    tools: str
    add_generation_prompt: bool
    #: A template's name or its text.
    template: str | None


class Before(TypedDict):
    edit: str
    trace: TraceView


class TextResult(TypedDict):
    trace: TraceView
    #: The same input before the last edit, if that changed its ids.
    before: Before | None


class IdsResult(TypedDict):
    trace: TraceView
    text: str
    text_without_special: str


class Column(TypedDict):
    name: str
    trace: TraceView | None
    error: str | None
    #: Its place among the other tokenizers, for those that can be taken away.
    other: int | None


class MergeStep(TypedDict):
    rank: int
    symbols: list[str]


class ExplainedPiece(TypedDict):
    text: str
    tokens: list[str]
    ids: list[int]
    merges: list[MergeStep]
    how: str


class Explained(TypedDict):
    normalized: str
    pieces: list[ExplainedPiece]


def _text(request: Request, input: TextInput) -> Trace:
    return request.remember("trace", input, lambda: request.bench.encode(**input))


def _chat(request: Request, input: ChatInput) -> Trace:
    options: dict[str, Any] = {"add_generation_prompt": input["add_generation_prompt"]}
    if input["template"] is not None:
        options["chat_template"] = input["template"]
    if input["tools"].strip():
        options["tools"] = parse_json("The tools", input["tools"])
    return request.remember(
        "trace", input, lambda: request.bench.encode_chat(input["messages"], **options)
    )


@reads
def encode(request: Request, input: TextInput, start: int) -> TextResult:
    trace, last_edit = _text(request, input), request.bench.summary().undo
    before: Before | None = None
    if last_edit is not None:
        earlier = request.remember("before", None, lambda: request.bench.as_of(-1))
        with suppress(InputError):  # Padding, say, which only the edit made possible.
            if (old := earlier.encode(**input)).ids != trace.ids:
                before = {"edit": last_edit, "trace": trace_view(old, start)}
    return {"trace": trace_view(trace, start), "before": before}


@reads
def encode_chat(request: Request, input: ChatInput, start: int) -> TraceView:
    return trace_view(_chat(request, input), start)


@reads
def decode(request: Request, ids: str, start: int) -> IdsResult:
    trace = request.remember("trace", ids, lambda: request.bench.decode(ids))
    return {
        "trace": trace_view(trace, start),
        "text": clipped(trace.text),
        "text_without_special": clipped(trace.text_without_special),
    }


@reads
def all_ids(
    request: Request, text: TextInput | None = None, chat: ChatInput | None = None, ids: str = ""
) -> str:
    """As a Python list, for the clipboard."""
    trace = (
        _text(request, text)
        if text
        else _chat(request, chat)
        if chat
        else request.bench.decode(ids)
    )
    return repr(trace.ids)


@reads
def templates(request: Request) -> dict[str, str]:
    return request.bench.templates


@reads
def explain(request: Request, word: str) -> Explained:
    found = request.bench.explain(word)
    return {
        "normalized": found.normalized,
        "pieces": [
            {
                "text": piece.text,
                "tokens": piece.tokens,
                "ids": piece.ids,
                "merges": [{"rank": m.rank, "symbols": m.symbols} for m in piece.merges[:100]],
                "how": piece.how,
            }
            for piece in found.pieces
        ],
    }


@reads
def compare(request: Request, text: str, add_special_tokens: bool, start: int) -> list[Column]:
    def column(name: str, bench: Workbench, other: int | None) -> Column:
        try:
            trace = bench.encode(text, add_special_tokens=add_special_tokens)
            return {"name": name, "trace": trace_view(trace, start), "error": None, "other": other}
        except TokviewError as error:
            return {"name": name, "trace": None, "error": str(error), "other": other}

    summary = request.bench.summary()
    columns = [column(summary.name, request.bench, None)]
    if summary.steps:
        unedited = request.remember("start", None, lambda: request.bench.as_of(0))
        columns.append(column("Before your edits", unedited, None))
    others = enumerate(request.widget.others)
    return columns + [column(bench.summary().name, bench, at) for at, bench in others]


@reads
def compare_with(request: Request, source: str) -> None:
    request.widget.others.append(Workbench(source.strip()))


@reads
def compare_without(request: Request, other: int) -> None:
    del request.widget.others[other : other + 1]
