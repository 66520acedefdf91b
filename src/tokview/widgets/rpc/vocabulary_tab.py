"""The Vocabulary tab."""

from typing import TypedDict

from tokview import Matches, Summary, TokenDetail, Workbench
from tokview.core.choices import Field, Kind, Mode, Sort
from tokview.core.limits import MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.vocabulary import Spelled, spelled
from tokview.widgets.rpc.corpus_tab import measured_corpus
from tokview.widgets.rpc.request import Request, WidgetState, reads

PAGE_ROWS = 64
#: A cell cannot show more, and the detail pane has all of it.
_CELL_CHARS = 200
_NEIGHBORS = 8
_SELECTED = "The number of selected rows"


class Filter(TypedDict):
    text: str
    mode: Mode
    field: Field | None
    kinds: list[Kind]
    script: str | None
    length: tuple[int, int | None] | None
    untrained: bool
    sort: Sort
    descending: bool


UNFILTERED: Filter = {
    "text": "",
    "mode": "substring",
    "field": None,
    "kinds": [],
    "script": None,
    "length": None,
    "untrained": False,
    "sort": "id",
    "descending": False,
}


class VocabRow(TypedDict):
    #: None where a lone config file gives none.
    id: int | None
    token: str
    text: Spelled
    length: int
    kind: Kind
    roles: list[str]
    score: float | None
    #: In the widget's corpus.
    count: int | None
    #: Matches, in code points, with a raw byte as one.
    text_marks: list[tuple[int, int]]
    token_marks: list[tuple[int, int]]


class VocabPage(TypedDict):
    total: int
    rows: list[VocabRow]


class Histograms(TypedDict):
    lengths: list[int]
    scripts: list[tuple[str, int]]


class Neighbor(TypedDict):
    id: int
    text: Spelled
    score: float


def untrained_ids(bench: Workbench, wanted: Filter) -> list[int] | None:
    """None if the filter does not ask for them."""
    is_asked = wanted["untrained"] and bench.model is not None
    return bench.untrained()["id"].tolist() if is_asked else None


def _matches(request: Request, wanted: Filter, ids: list[int] | None = None) -> Matches:
    """Training changes rows without a new revision, so switching the filter on reads them anew."""
    bench = request.bench
    among = (
        request.remember("untrained", None, lambda: untrained_ids(bench, wanted))
        if wanted["untrained"]
        else None
    )
    if among is None:
        request.widget.remembered.pop("untrained", None)
        return matches_of(request.widget, wanted, ids)
    return matches_of(request.widget, wanted, among if ids is None else sorted({*among} & {*ids}))


def matches_of(widget: WidgetState, wanted: Filter, ids: list[int] | None) -> Matches:
    least_and_most, corpus = wanted["length"], measured_corpus(widget)
    return widget.bench.search(
        wanted["text"],
        regex=wanted["mode"] == "regex",
        exact=wanted["mode"] == "exact",
        field=wanted["field"],
        kind=wanted["kinds"],
        script=wanted["script"],
        length=least_and_most and (least_and_most[0], least_and_most[1]),
        sort="id" if wanted["sort"] == "count" and corpus is None else wanted["sort"],
        descending=wanted["descending"],
        ids=ids,
        corpus=corpus,
    )


def _ids(runs: list[tuple[int, int]]) -> list[int]:
    """A selection comes as the first and last id of each run, so selecting all is one pair."""
    check_limit(_SELECTED, sum(last - first + 1 for first, last in runs), MAX_TOKENS_PER_EDIT)
    return [id_ for first, last in runs for id_ in range(first, last + 1)]


def page_of(summary: Summary, matches: Matches, start: int) -> VocabPage:
    """Without scores, which would hold up the first rows: they are read from the whole model."""
    roles = summary.roles
    rows: list[VocabRow] = [
        {
            "id": token.id,
            "token": token.token[:_CELL_CHARS],
            "text": spelled(token.data, _CELL_CHARS),
            "length": len(token.data),
            "kind": token.kind,
            "roles": [r.name for r in roles if (r.id, r.text) == (token.id, token.token)],
            "score": None,
            "count": None,
            "text_marks": [],
            "token_marks": [],
        }
        for token in matches.rows(start, start + PAGE_ROWS)
    ]
    return {"total": len(matches), "rows": rows}


@reads
def vocab_page(request: Request, filter: Filter, start: int) -> VocabPage:
    summary, matches = request.bench.summary(), _matches(request, filter)
    page = page_of(summary, matches, start)
    rows = page["rows"]
    texts = ["".join(p if isinstance(p, str) else "\ufffd" for p in row["text"]) for row in rows]
    text_marks = matches.highlights(texts, "text")
    token_marks = matches.highlights([row["token"] for row in rows], "token")
    for at, row in enumerate(rows):
        row["text_marks"], row["token_marks"] = text_marks[at], token_marks[at]
    if summary.has_scores:
        for row, score in zip(rows, matches.scores(start, start + PAGE_ROWS), strict=True):
            row["score"] = score
    for row, count in zip(rows, matches.counts(start, start + PAGE_ROWS) or (), strict=False):
        row["count"] = count
    return page


@reads
def vocab_prepare(request: Request) -> int:
    """Any search builds the index, here while the user reaches for the first key."""
    return len(request.bench.search("a"))


@reads
def vocab_ids(request: Request, filter: Filter, start: int, stop: int) -> list[int]:
    check_limit(_SELECTED, stop - start, MAX_TOKENS_PER_EDIT)
    return _matches(request, filter).ids(start, stop)


@reads
def vocab_hidden(request: Request, filter: Filter, selected: list[tuple[int, int]]) -> int:
    """How many of the selected tokens the filter leaves out."""
    ids = _ids(selected)
    return len(request.bench.search(ids=ids)) - len(_matches(request, filter, ids))


@reads
def vocab_histograms(request: Request, filter: Filter) -> Histograms:
    matches = _matches(request, filter)
    return {"lengths": matches.length_counts(), "scripts": [*matches.script_counts().items()]}


@reads
def vocab_export(request: Request, filter: Filter) -> str:
    return _matches(request, filter).to_csv()


@reads
def selection_export(request: Request, selected: list[tuple[int, int]]) -> str:
    return request.bench.search(ids=_ids(selected)).to_csv()


@reads
def token_detail(request: Request, id: int) -> TokenDetail:
    return request.bench.token(id)


@reads
def neighbors(request: Request, id: int) -> list[Neighbor]:
    nearest = request.bench.neighbors(id, _NEIGHBORS)
    rows = {row.id: row for row in request.bench.search(ids=nearest["id"].tolist()).rows()}
    return [
        {"id": other, "text": spelled(rows[other].data, _CELL_CHARS), "score": score}
        for other, score in zip(nearest["id"].tolist(), nearest["score"].tolist(), strict=True)
    ]
