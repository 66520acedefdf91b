"""The Vocabulary tab."""

from collections.abc import Mapping
from typing import Any, TypedDict

from tokview import TokenDetail, Workbench
from tokview.core.choices import Kind, Mode, Sort
from tokview.core.limits import MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.spelling import Spelled, spelled
from tokview.widgets.rpc.request import Request, reads

PAGE_ROWS = 64
#: A cell cannot show more, and the detail pane has all of it.
_CELL_CHARS = 200


class Filter(TypedDict):
    text: str
    mode: Mode
    kind: Kind | None
    script: str | None
    length: tuple[int, int | None] | None
    sort: Sort
    descending: bool


class VocabRow(TypedDict):
    id: int
    token: str
    text: Spelled
    length: int
    kind: Kind
    roles: list[str]
    score: float | None
    #: Matches, in code points, with a raw byte as one.
    text_marks: list[tuple[int, int]]
    token_marks: list[tuple[int, int]]


class VocabPage(TypedDict):
    total: int
    rows: list[VocabRow]


class Histograms(TypedDict):
    lengths: list[int]
    scripts: list[tuple[str, int]]


def _keywords(wanted: Filter) -> dict[str, Any]:
    """For `Workbench.search`."""
    return {
        "query": wanted["text"],
        "regex": wanted["mode"] == "regex",
        "exact": wanted["mode"] == "exact",
        "kind": wanted["kind"],
        "script": wanted["script"],
        "length": wanted["length"] and tuple(wanted["length"]),
        "sort": wanted["sort"],
        "descending": wanted["descending"],
    }


def page_of(bench: Workbench, search: Mapping[str, Any], start: int) -> VocabPage:
    matches, roles, stop = bench.search(**search), bench.summary().roles, start + PAGE_ROWS
    rows: list[VocabRow] = [
        {
            "id": token.id,
            "token": token.token[:_CELL_CHARS],
            "text": spelled(token.data, _CELL_CHARS),
            "length": len(token.data),
            "kind": token.kind,
            "roles": [role.name for role in roles if role.id == token.id],
            "score": None,
            "text_marks": [],
            "token_marks": [],
        }
        for token in matches.rows(start, stop)
    ]
    texts = ["".join(p if isinstance(p, str) else "\ufffd" for p in row["text"]) for row in rows]
    marks = matches.highlights(texts + [row["token"] for row in rows])
    for at, row in enumerate(rows):
        row["text_marks"], row["token_marks"] = marks[at], marks[len(rows) + at]
    if search.get("sort") == "score":
        for row, score in zip(rows, matches.scores(start, stop), strict=True):
            row["score"] = score
    return {"total": len(matches), "rows": rows}


@reads
def vocab_page(request: Request, filter: Filter, start: int) -> VocabPage:
    page = page_of(request.bench, _keywords(filter), start)
    request.widget.search = _keywords(filter)
    return page


@reads
def vocab_prepare(request: Request) -> int:
    """Any search builds the index, here while the user reaches for the first key."""
    return len(request.bench.search("a"))


@reads
def vocab_ids(request: Request, filter: Filter, start: int, stop: int) -> list[int]:
    check_limit("The number of selected rows", stop - start, MAX_TOKENS_PER_EDIT)
    return request.bench.search(**_keywords(filter)).ids(start, stop)


@reads
def vocab_histograms(request: Request, filter: Filter) -> Histograms:
    matches = request.bench.search(**_keywords(filter))
    return {"lengths": matches.length_counts(), "scripts": [*matches.script_counts().items()]}


@reads
def vocab_export(request: Request, filter: Filter) -> str:
    return request.bench.search(**_keywords(filter)).to_csv()


@reads
def token_detail(request: Request, id: int) -> TokenDetail:
    return request.bench.token(id)
