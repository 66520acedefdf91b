"""The playground's Compare mode: one text in several columns, lined up passage by passage."""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from tokview import Comparison, Passage, TokviewError, Trace, Workbench
from tokview.widgets.rpc.request import Request, reads
from tokview.widgets.rpc.trace_view import WINDOW_TOKENS, TokenWindow, token_window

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


class _Entrant(NamedTuple):
    name: str
    other: int | None
    result: Trace | TokviewError


class _Alignment(NamedTuple):
    entrants: list[_Entrant]
    pages: list[list[Passage]]
    differing: int


def _benches(request: Request) -> Iterator[tuple[str, int | None, Workbench]]:
    summary = request.bench.summary()
    yield summary.name, None, request.bench
    if summary.steps:
        unedited = request.remember("start", None, lambda: request.bench.as_of(0))
        yield "Before your edits", None, unedited
    for at, bench in enumerate(request.widget.others):
        yield bench.summary().name, at, bench


def _aligned(request: Request, text: str, add_special_tokens: bool) -> _Alignment:
    entrants = []
    for name, other, bench in _benches(request):
        try:
            trace = bench.encode(text, add_special_tokens=add_special_tokens)
            entrants.append(_Entrant(name, other, trace))
        except TokviewError as error:
            entrants.append(_Entrant(name, other, error))
    traces = [(str(at), e.result) for at, e in enumerate(entrants) if isinstance(e.result, Trace)]
    passages = Comparison(traces).passages()
    return _Alignment(entrants, _paged(passages), sum(passage.differs for passage in passages))


def _paged(passages: list[Passage]) -> list[list[Passage]]:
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


def _line_starts(text: str, passages: list[Passage]) -> list[int]:
    starts: list[int] = []
    for at, passage in enumerate(passages):
        line = text[passages[starts[-1]].start : passage.start] if starts else "\n"
        is_at_space = (line[-1:] + text[passage.start : passage.start + 1]).count(" ") > 0
        if "\n" in line or len(line) >= _LINE_CHARS * (1 if is_at_space else 2):
            starts.append(at)
    return starts


def _column(entrant: _Entrant, spans: list[range] | None, page: int) -> ComparedColumn:
    name, other, result = entrant
    column = ComparedColumn(
        name=name, other=other, error=None, counts={}, window=token_window([]), sizes=None
    )
    if isinstance(result, TokviewError):
        return {**column, "error": result.reason}
    start, stop = page * WINDOW_TOKENS, (page + 1) * WINDOW_TOKENS
    if spans is not None:
        start, stop = (spans[0].start, spans[-1].stop) if spans else (0, 0)
        column["sizes"] = list(map(len, spans))
    tokens = result.tokens(start, min(stop, start + WINDOW_TOKENS))
    return {**column, "counts": result.counts, "window": token_window(tokens)}


@reads
def compare(request: Request, text: str, add_special_tokens: bool, page: int) -> Compared:
    key = (text, add_special_tokens, [(bench, bench.revision) for bench in request.widget.others])
    found = request.remember("compare", key, lambda: _aligned(request, text, add_special_tokens))
    placed = found.pages[0][0].tokens if found.pages else {}
    unplaced = [
        len(entrant.result)
        for at, entrant in enumerate(found.entrants)
        if isinstance(entrant.result, Trace) and str(at) not in placed
    ]
    pages = max(1, len(found.pages), *(-(-size // WINDOW_TOKENS) for size in unplaced))
    page = max(0, min(page, pages - 1))
    passages = found.pages[page] if page < len(found.pages) else []
    columns = []
    for at, entrant in enumerate(found.entrants):
        spans = [passage.tokens[str(at)] for passage in passages] if str(at) in placed else None
        columns.append(_column(entrant, spans, page))
    return {
        "columns": columns,
        "page": page,
        "pages": pages,
        "differs": [passage.differs for passage in passages],
        "line_starts": _line_starts(text, passages),
        "differing": found.differing,
    }


@reads
def compare_with(request: Request, source: str) -> None:
    request.widget.others.append(Workbench(source.strip()))


@reads
def compare_without(request: Request, other: int) -> None:
    del request.widget.others[other : other + 1]
    request.widget.remembered.pop("compare", None)  # It would keep that tokenizer alive.
