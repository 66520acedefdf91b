"""The playground's Compare mode: one text in several columns, lined up passage by passage."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from tokview import Comparison, Passage, TokviewError, Trace, Workbench
from tokview.widgets.rpc.request import Request, read_typed_path, reads
from tokview.widgets.rpc.trace_view import WINDOW_TOKENS, TokenWindow, to_token_window

#: A line ends at the first space after so many characters, and at twice as many in any case.
_LINE_CHARS = 20


class ComparedColumn(TypedDict):
    name: str
    #: Its place among the other tokenizers, for those that can be taken away.
    other: int | None
    error: str | None
    counts: dict[str, int]
    window: TokenWindow
    #: How many of the window's tokens each passage has. None without offsets.
    sizes: list[int] | None


class Compared(TypedDict):
    columns: list[ComparedColumn]
    page: int
    pages: int
    #: For each passage on this page, whether the splits differ.
    differs: list[bool]
    #: The passages that start a line.
    line_starts: list[int]
    #: In the whole text.
    differing: int


class _Encoding(NamedTuple):
    """What one of the tokenizers made of the text."""

    name: str
    other: int | None
    result: Trace | TokviewError


class _Alignment(NamedTuple):
    encodings: list[_Encoding]
    pages: list[list[Passage]]
    differing: int


def _list_benches(request: Request) -> Iterator[tuple[str, int | None, Workbench]]:
    """Yields each column's name, its place among the other tokenizers, and its workbench."""
    summary = request.bench.summary()
    yield summary.name, None, request.bench
    if summary.steps:
        unedited = request.remember("start", None, lambda: request.bench.as_of(0))
        yield "Before your edits", None, unedited
    for place, bench in enumerate(request.widget.others):
        yield bench.summary().name, place, bench


def _align(request: Request, text: str, add_special_tokens: bool) -> _Alignment:
    """Encodes the text with each tokenizer. A passage knows a column by its number, as text."""
    encodings = []
    traces = []
    for column, (name, other, bench) in enumerate(_list_benches(request)):
        try:
            trace = bench.encode(text, add_special_tokens=add_special_tokens)
        except TokviewError as error:
            encodings.append(_Encoding(name, other, error))
        else:
            encodings.append(_Encoding(name, other, trace))
            traces.append((str(column), trace))
    passages = Comparison(traces).passages()
    differing = [passage for passage in passages if passage.differs]
    return _Alignment(encodings, _split_into_pages(passages), len(differing))


def _split_into_pages(passages: list[Passage]) -> list[list[Passage]]:
    pages: list[list[Passage]] = []
    room = 0
    for passage in passages:
        size = max(map(len, passage.tokens.values()))
        if size > room:
            pages.append([])
            room = WINDOW_TOKENS
        pages[-1].append(passage)
        room -= size
    return pages


def _find_line_starts(text: str, passages: list[Passage]) -> list[int]:
    starts: list[int] = []
    for index, passage in enumerate(passages):
        if not starts:
            starts.append(index)
            continue
        line = text[passages[starts[-1]].start : passage.start]
        is_at_space = line.endswith(" ") or text.startswith(" ", passage.start)
        full_length = _LINE_CHARS if is_at_space else 2 * _LINE_CHARS
        if "\n" in line or len(line) >= full_length:
            starts.append(index)
    return starts


def _describe_column(encoding: _Encoding, spans: list[range] | None, page: int) -> ComparedColumn:
    """Gives one page of a column. `spans` are its passages' tokens, or None without offsets."""
    name, other, result = encoding
    column = ComparedColumn(
        name=name, other=other, error=None, counts={}, window=to_token_window([]), sizes=None
    )
    if isinstance(result, TokviewError):
        return {**column, "error": result.reason}
    if spans is None:
        start = page * WINDOW_TOKENS
        stop = start + WINDOW_TOKENS
    else:
        start = spans[0].start if spans else 0
        stop = spans[-1].stop if spans else 0
        column["sizes"] = [len(span) for span in spans]
    tokens = result.tokens(start, min(stop, start + WINDOW_TOKENS))
    return {**column, "counts": result.counts, "window": to_token_window(tokens)}


def _is_lined_up(alignment: _Alignment, column: int) -> bool:
    return bool(alignment.pages) and str(column) in alignment.pages[0][0].tokens


def _count_pages(alignment: _Alignment) -> int:
    """Counts the pages. A column that is not lined up may need more than the passages do."""
    pages = max(1, len(alignment.pages))
    for column, encoding in enumerate(alignment.encodings):
        if isinstance(encoding.result, Trace) and not _is_lined_up(alignment, column):
            pages = max(pages, math.ceil(len(encoding.result) / WINDOW_TOKENS))
    return pages


@reads
def compare(request: Request, text: str, add_special_tokens: bool, page: int) -> Compared:
    """Gives one page of a text as each tokenizer splits it."""
    key = (text, add_special_tokens, [(bench, bench.revision) for bench in request.widget.others])
    alignment = request.remember("compare", key, lambda: _align(request, text, add_special_tokens))
    pages = _count_pages(alignment)
    page = max(0, min(page, pages - 1))
    passages = alignment.pages[page] if page < len(alignment.pages) else []
    columns = []
    for column, encoding in enumerate(alignment.encodings):
        spans = None
        if _is_lined_up(alignment, column):
            spans = [passage.tokens[str(column)] for passage in passages]
        columns.append(_describe_column(encoding, spans, page))
    return {
        "columns": columns,
        "page": page,
        "pages": pages,
        "differs": [passage.differs for passage in passages],
        "line_starts": _find_line_starts(text, passages),
        "differing": alignment.differing,
    }


@reads
def compare_with(request: Request, source: str) -> None:
    """Opens another tokenizer to compare with."""
    request.widget.others.append(Workbench(read_typed_path(source)))


@reads
def compare_without(request: Request, other: int) -> None:
    """Takes one of the other tokenizers away."""
    del request.widget.others[other : other + 1]
    request.widget.remembered.pop("compare", None)  # It would keep that tokenizer alive.
