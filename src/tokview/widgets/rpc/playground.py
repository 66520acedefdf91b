"""The Playground tab."""

from typing import Any, Literal, TypedDict

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError, TokviewError
from tokview.core.files import parse_json
from tokview.tracing.text import encode_text
from tokview.tracing.trace import Trace
from tokview.vocab.summary import display_name
from tokview.widgets.rpc.request import Peer, reads
from tokview.widgets.rpc.traces import TraceView, clipped, trace_view
from tokview.workbench import Workbench, session_of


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


def _text(peer: Peer, input: TextInput) -> Trace:
    return peer.remember("trace", input, lambda: peer.bench.encode(**input))


def _chat(peer: Peer, input: ChatInput) -> Trace:
    options: dict[str, Any] = {"add_generation_prompt": input["add_generation_prompt"]}
    if input["template"] is not None:
        options["chat_template"] = input["template"]
    if input["tools"].strip():
        options["tools"] = parse_json("The tools", input["tools"])
    return peer.remember(
        "trace", input, lambda: peer.bench.encode_chat(input["messages"], **options)
    )


@reads
def encode(peer: Peer, input: TextInput, start: int) -> TextResult:
    trace, done = _text(peer, input), peer.session.history.done
    before: Before | None = None
    if done:
        earlier = peer.remember("before", None, done[-1].before.without_caches)
        try:
            old = encode_text(earlier, **input)
            if old.ids != trace.ids:
                before = {"edit": done[-1].description, "trace": trace_view(old, start)}
        except InputError:
            pass  # Padding, say, which only the edit made possible.
    return {"trace": trace_view(trace, start), "before": before}


@reads
def encode_chat(peer: Peer, input: ChatInput, start: int) -> TraceView:
    return trace_view(_chat(peer, input), start)


@reads
def decode(peer: Peer, ids: str, start: int) -> IdsResult:
    trace = peer.remember("trace", ids, lambda: peer.bench.decode(ids))
    return {
        "trace": trace_view(trace, start),
        "text": clipped(trace.text),
        "text_without_special": clipped(trace.text_without_special),
    }


@reads
def all_ids(
    peer: Peer, text: TextInput | None = None, chat: ChatInput | None = None, ids: str = ""
) -> str:
    """As a Python list, for the clipboard."""
    trace = _text(peer, text) if text else _chat(peer, chat) if chat else peer.bench.decode(ids)
    return repr(trace.ids)


@reads
def templates(peer: Peer) -> dict[str, str]:
    return dict(peer.snapshot.state.templates)


@reads
def explain(peer: Peer, word: str) -> Explained:
    found = peer.bench.explain(word)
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
def compare(peer: Peer, text: str, add_special_tokens: bool, start: int) -> list[Column]:
    def column(name: str, snapshot: Snapshot, other: int | None) -> Column:
        try:
            trace = encode_text(snapshot, text, add_special_tokens=add_special_tokens)
            return {"name": name, "trace": trace_view(trace, start), "error": None, "other": other}
        except TokviewError as error:
            return {"name": name, "trace": None, "error": str(error), "other": other}

    history = peer.session.history
    columns = [column(display_name(peer.snapshot), peer.snapshot, None)]
    if history.done:
        columns.append(
            column(
                "Before your edits",
                peer.remember("start", None, history.start.without_caches),
                None,
            )
        )
    for at, bench in enumerate(peer.others):
        snapshot = session_of(bench).look(glance=True)
        columns.append(column(display_name(snapshot), snapshot, at))
    return columns


@reads
def compare_with(peer: Peer, source: str) -> None:
    peer.others.append(Workbench(source.strip()))


@reads
def compare_without(peer: Peer, other: int) -> None:
    del peer.others[other : other + 1]
