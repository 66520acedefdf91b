"""The Vocabulary tab."""

import unicodedata
from collections.abc import Sequence
from typing import TypedDict

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.limits import MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.spelling import Spelled, spelled
from tokview.edits.validation import resolve
from tokview.vocab.query import Mode, Query, Sort
from tokview.vocab.rows import Kind, Row, row
from tokview.widgets.rpc.request import Peer, reads

PAGE_ROWS = 64
#: A cell cannot show more, and the detail pane has all of it.
_CELL_CHARS = 200
_MOST_CODE_POINTS = 40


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


class TokenDetail(TypedDict):
    id: int
    token: str
    text: Spelled
    #: None when it is not whole characters.
    plain: str | None
    kind: Kind
    hex: str
    code_points: list[str]
    #: What its text encodes to; None when that cannot be tried.
    encodes_to: list[int] | None
    roles: list[str]
    flags: dict[str, bool] | None
    #: Why it cannot be renamed or removed, by the edit's name.
    locked: dict[str, str]


def _query(wanted: Filter) -> Query:
    length = wanted["length"]
    return Query(**{**wanted, "length": length and (length[0], length[1])})  # type: ignore[arg-type]


def _slice(snapshot: Snapshot, query: Query, start: int, stop: int) -> tuple[int, Sequence[int]]:
    if query.sort == "id" and not query.filters:
        ids = range(snapshot.state.span) if snapshot.tokenizer_class else list(snapshot.state.added)
        return len(ids), (ids[::-1] if query.descending else ids)[start:stop]
    from tokview.vocab.search import Index

    index = Index.of(snapshot)
    positions = index.select(query)
    return len(positions), index.numbers("ids", positions[start:stop]).tolist()


def page_of(snapshot: Snapshot, query: Query, start: int) -> VocabPage:
    state = snapshot.state
    total, ids = _slice(snapshot, query, start, start + PAGE_ROWS)
    rows = [_vocab_row(row(state, id_), state.roles_by_id.get(id_, ())) for id_ in ids]
    if query.text:
        from tokview.vocab.search import highlights

        texts = ["".join(p if isinstance(p, str) else "\ufffd" for p in r["text"]) for r in rows]
        marks = highlights(texts + [found["token"] for found in rows], query)
        for at, found in enumerate(rows):
            found["text_marks"], found["token_marks"] = marks[at], marks[len(rows) + at]
    if query.sort == "score":
        from tokview.vocab.search import scores_of

        for found, score in zip(rows, scores_of(state, ids).tolist(), strict=True):
            found["score"] = None if score != score else score
    return {"total": total, "rows": rows}


def _vocab_row(token: Row, roles: Sequence[str]) -> VocabRow:
    return {
        "id": token.id,
        "token": token.token[:_CELL_CHARS],
        "text": spelled(token.data, _CELL_CHARS),
        "length": len(token.data),
        "kind": token.kind,
        "roles": list(roles),
        "score": None,
        "text_marks": [],
        "token_marks": [],
    }


@reads
def vocab_page(peer: Peer, filter: Filter, start: int) -> VocabPage:
    query = _query(filter)
    page = page_of(peer.snapshot, query, start)
    peer.query = query
    return page


@reads
def vocab_prepare(peer: Peer) -> None:
    """Builds the index while the user reaches for the first key."""
    _slice(peer.snapshot, Query("a"), 0, 0)


@reads
def vocab_ids(peer: Peer, filter: Filter, start: int, stop: int) -> list[int]:
    check_limit("The number of selected rows", stop - start, MAX_TOKENS_PER_EDIT)
    return list(_slice(peer.snapshot, _query(filter), start, stop)[1])


@reads
def vocab_histograms(peer: Peer, filter: Filter) -> Histograms:
    from tokview.vocab.search import Index

    index, query = Index.of(peer.snapshot), _query(filter)
    return {"lengths": index.length_counts(query), "scripts": [*index.script_counts(query).items()]}


@reads
def vocab_export(peer: Peer, filter: Filter) -> str:
    from tokview.vocab.frame import vocab_csv

    return vocab_csv(peer.snapshot, _query(filter))


@reads
def token_detail(peer: Peer, id: int) -> TokenDetail:
    snapshot, state = peer.snapshot, peer.snapshot.state
    token, added = row(state, resolve(state, id)), state.added.get(id)
    text = spelled(token.data)
    plain = token.text if all(isinstance(part, str) for part in text) else None
    locked = {}
    if state.base.token(id) is not None:
        locked["remove"] = "It is part of the model's own vocabulary, so it cannot be removed."
        if state.pipeline is None:
            locked["rename"] = "A pure-Python tokenizer's vocabulary file cannot be rewritten."
    return {
        "id": id,
        "token": token.token,
        "text": text,
        "plain": plain,
        "kind": token.kind,
        "hex": token.data.hex(" "),
        "code_points": [
            f"U+{ord(char):04X} {unicodedata.name(char, '').lower()}".strip()
            for char in token.data.decode(errors="ignore")[:_MOST_CODE_POINTS]
        ],
        "encodes_to": _encodes_to(snapshot, id, plain),
        "roles": list(state.roles_by_id.get(id, ())),
        "flags": added.flags() if added else None,
        "locked": locked,
    }


def _encodes_to(snapshot: Snapshot, id_: int, text: str | None) -> list[int] | None:
    if text is None or snapshot.tokenizer_class is None:
        return None
    # A tokenizer that prepends a space does not want the token's own as well.
    alone, trimmed = calls.encode_many(
        snapshot, [text, text.removeprefix(" ")], add_special_tokens=False
    )
    return trimmed if trimmed == [id_] else alone
