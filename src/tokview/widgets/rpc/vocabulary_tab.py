"""The Vocabulary tab."""

from typing import TypedDict

from tokview import Matches, Summary, TokenDetail, Workbench
from tokview.core.choices import Field, Kind, Mode, Sort
from tokview.core.limits import MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.vocabulary import Spelled, spell_bytes
from tokview.widgets.rpc.corpus_tab import get_measured_corpus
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


def find_untrained_ids(bench: Workbench, wanted: Filter) -> list[int] | None:
    """Finds the tokens whose rows look untrained. Gives None if the filter does not ask."""
    model = bench.summary().model if wanted["untrained"] else None
    return bench.untrained()["id"].tolist() if model and model.has_rows else None


def _search(request: Request, wanted: Filter, ids: list[int] | None = None) -> Matches:
    """Searches as the table does, among some ids or among all."""
    untrained = None
    if wanted["untrained"]:
        untrained = request.remember(
            "untrained", None, lambda: find_untrained_ids(request.bench, wanted)
        )
    if untrained is None:
        # Training changes rows without a new revision, so switching the filter on reads them anew.
        request.widget.remembered.pop("untrained", None)
    elif ids is None:
        ids = untrained
    else:
        ids = sorted(set(untrained) & set(ids))
    return search_by_filter(request.widget, wanted, ids)


def search_by_filter(widget: WidgetState, wanted: Filter, ids: list[int] | None) -> Matches:
    """Calls `Workbench.search` with the table's filter, but for its `untrained`."""
    corpus = get_measured_corpus(widget)
    length = None
    if wanted["length"]:
        least, most = wanted["length"]  # JSON has made a list of the pair.
        length = (least, most)
    return widget.bench.search(
        wanted["text"],
        regex=wanted["mode"] == "regex",
        exact=wanted["mode"] == "exact",
        field=wanted["field"],
        kind=wanted["kinds"],
        script=wanted["script"],
        length=length,
        sort="id" if wanted["sort"] == "count" and corpus is None else wanted["sort"],
        descending=wanted["descending"],
        ids=ids,
        corpus=corpus,
    )


def _expand_runs(runs: list[tuple[int, int]]) -> list[int]:
    """Lists the ids of a selection, which comes as the first and last id of each run."""
    check_limit(_SELECTED, sum(last - first + 1 for first, last in runs), MAX_TOKENS_PER_EDIT)
    ids: list[int] = []
    for first, last in runs:
        ids += range(first, last + 1)
    return ids


def make_page(summary: Summary, matches: Matches, start: int) -> VocabPage:
    """Makes a page without scores, which are slow to read and would hold up the first rows."""
    roles_by_token: dict[tuple[int | None, str], list[str]] = {}
    for role in summary.roles:
        roles_by_token.setdefault((role.id, role.text), []).append(role.name)
    rows: list[VocabRow] = [
        {
            "id": token.id,
            "token": token.token[:_CELL_CHARS],
            "text": spell_bytes(token.data, _CELL_CHARS),
            "length": len(token.data),
            "kind": token.kind,
            "roles": roles_by_token.get((token.id, token.token), []),
            "score": None,
            "count": None,
            "text_marks": [],
            "token_marks": [],
        }
        for token in matches.rows(start, start + PAGE_ROWS)
    ]
    return {"total": len(matches), "rows": rows}


def _to_text(parts: Spelled) -> str:
    """Joins a token's text, with one character standing in for each raw byte."""
    return "".join(part if isinstance(part, str) else "\ufffd" for part in parts)


@reads
def vocab_page(request: Request, filter: Filter, start: int) -> VocabPage:
    """Gives a page of the table, with its marks, scores and counts."""
    summary = request.bench.summary()
    matches = _search(request, filter)
    page = make_page(summary, matches, start)
    rows = page["rows"]
    text_marks = matches.highlights([_to_text(row["text"]) for row in rows], "text")
    token_marks = matches.highlights([row["token"] for row in rows], "token")
    for index, row in enumerate(rows):
        row["text_marks"] = text_marks[index]
        row["token_marks"] = token_marks[index]
    if summary.has_scores:
        for row, score in zip(rows, matches.scores(start, start + PAGE_ROWS), strict=True):
            row["score"] = score
    counts = matches.counts(start, start + PAGE_ROWS)
    if counts:
        for row, count in zip(rows, counts, strict=True):
            row["count"] = count
    return page


@reads
def vocab_prepare(request: Request) -> int:
    """Builds the search index, as any search does, while the user reaches for the first key."""
    return len(request.bench.search("a"))


@reads
def vocab_ids(request: Request, filter: Filter, start: int, stop: int) -> list[int]:
    """Gives the ids of a range of the table's rows."""
    check_limit(_SELECTED, stop - start, MAX_TOKENS_PER_EDIT)
    return _search(request, filter).ids(start, stop)


@reads
def vocab_hidden(request: Request, filter: Filter, selected: list[tuple[int, int]]) -> int:
    """Counts the selected tokens that the filter leaves out."""
    ids = _expand_runs(selected)
    return len(request.bench.search(ids=ids)) - len(_search(request, filter, ids))


@reads
def vocab_histograms(request: Request, filter: Filter) -> Histograms:
    """Counts the matching tokens by length and by script."""
    matches = _search(request, filter)
    return {"lengths": matches.length_counts(), "scripts": [*matches.script_counts().items()]}


@reads
def vocab_export(request: Request, filter: Filter) -> str:
    """Gives the matching tokens as CSV."""
    return _search(request, filter).to_csv()


@reads
def selection_export(request: Request, selected: list[tuple[int, int]]) -> str:
    """Gives the selected tokens as CSV."""
    return request.bench.search(ids=_expand_runs(selected)).to_csv()


@reads
def token_detail(request: Request, id: int) -> TokenDetail:
    """Gives what the detail pane shows of a token."""
    return request.bench.token(id)


@reads
def neighbors(request: Request, id: int) -> list[Neighbor]:
    """Lists the tokens whose rows in the model are nearest to this one's."""
    nearest = request.bench.neighbors(id, _NEIGHBORS)
    ids = nearest["id"].tolist()
    data_by_id = {token.id: token.data for token in request.bench.search(ids=ids).rows()}
    return [
        {"id": other, "text": spell_bytes(data_by_id[other], _CELL_CHARS), "score": score}
        for other, score in zip(ids, nearest["score"].tolist(), strict=True)
    ]
