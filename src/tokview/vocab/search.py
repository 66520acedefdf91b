"""Finds, filters and sorts tokens. The base vocabulary's index outlives every edit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.state import State
from tokview.vocab import columns
from tokview.vocab.columns import KINDS, POOL, Columns, Mask
from tokview.vocab.query import Query, check_choice
from tokview.vocab.scripts import SCRIPTS

LONGEST_BUCKET = 16
Positions = NDArray[np.intp]


class Index:
    """The base columns followed by the added ones. A position is a row of the two together."""

    def __init__(self, snapshot: Snapshot) -> None:
        state = self._state = snapshot.state
        spelling = state.spelling
        base = state.base.derived(spelling, lambda origin: columns.base_columns(origin, spelling))
        added = columns.added_columns(list(state.added), list(state.added.values()))
        self._parts = (base, added)
        self._shadowed = added.ids[added.ids < len(base.ids)]
        self._last: tuple[Query, Positions] | None = None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Index":
        return snapshot.derived(cls, lambda: cls(snapshot))

    def numbers(self, name: str, positions: Positions) -> NDArray[Any]:
        base, added = (getattr(part, name) for part in self._parts)
        in_base = positions < len(base)
        values = np.empty(len(positions), base.dtype)
        values[in_base] = base[positions[in_base]]
        values[~in_base] = added[positions[~in_base] - len(base)]
        return values

    def strings(self, name: str, positions: Positions) -> Any:
        base, added = (getattr(part, name) for part in self._parts)
        in_base = positions < len(base)
        taken = [_take(base, positions[in_base]), _take(added, positions[~in_base] - len(base))]
        order = np.argsort(np.argsort(~in_base, kind="stable"), kind="stable")
        return _take(pa.concat_arrays(taken, memory_pool=POOL), order)

    def scores(self, positions: Positions) -> NDArray[np.float64]:
        return scores_of(self._state, self.numbers("ids", positions))

    def select(self, query: Query) -> Positions:
        last = self._last
        if last is None or last[0] != query:
            last = self._last = (query, self._sorted(self._find(query), query))
        return last[1]

    def _find(self, query: Query) -> Positions:
        base, added = (_matches(part, query) for part in self._parts)
        base[self._shadowed] = False
        return np.concatenate([np.flatnonzero(base), np.flatnonzero(added) + len(base)])

    def _sorted(self, positions: Positions, query: Query) -> Positions:
        if len(self._shadowed):
            positions = positions[np.argsort(self.numbers("ids", positions), kind="stable")]
        if query.sort == "id":
            return positions[::-1] if query.descending else positions
        if query.sort == "text":
            order = "descending" if query.descending else "ascending"
            ranks = pc.array_sort_indices(self.strings("text", positions), order, memory_pool=POOL)
            return positions[np.frombuffer(ranks.buffers()[1] or b"", np.int64, len(ranks))]
        if query.sort == "score" and self._state.base.kind != "Unigram":
            raise InputError(f"Only a Unigram model has scores; this is {self._state.base.kind}.")
        key = self.scores(positions) if query.sort == "score" else self.numbers("length", positions)
        return positions[np.argsort(-key if query.descending else key, kind="stable")]

    def length_counts(self, query: Query) -> list[int]:
        """Tokens of 0, 1, 2, … bytes, the last bucket open. Its own filter is left out."""
        lengths = self.numbers("length", self._find(replace(query, length=None)))
        buckets = np.bincount(np.minimum(lengths, LONGEST_BUCKET), minlength=LONGEST_BUCKET + 1)
        return [int(number) for number in buckets]

    def script_counts(self, query: Query) -> dict[str, int]:
        counts = np.bincount(self.numbers("script", self._find(replace(query, script=None))))
        return {SCRIPTS[at]: int(counts[at]) for at in np.argsort(-counts) if counts[at]}


def scores_of(state: State, ids: Any) -> NDArray[np.float64]:
    """NaN for a token that the model does not have."""
    known = state.base.derived("scores", lambda base: np.array([*(base.scores() or ()), np.nan]))
    return np.take(known, np.asarray(ids, np.intp), mode="clip")


def _take(column: Any, positions: NDArray[Any]) -> Any:
    indexes = pa.py_buffer(np.ascontiguousarray(positions, np.int64))
    wanted = pa.Array.from_buffers(pa.int64(), len(positions), [None, indexes])
    return pc.take(column, wanted, memory_pool=POOL)


def _matches(part: Columns, query: Query) -> Mask:
    found = _text_matches(part, query)
    if query.id_range:
        found |= (part.ids >= query.id_range[0]) & (part.ids <= query.id_range[1])
    if query.ids is not None:
        found &= np.isin(part.ids, query.ids)
    if query.kind:
        found &= part.kind == KINDS.index(query.kind)
    else:
        found &= part.kind != KINDS.index("hole")
    if query.script:
        check_choice("script", query.script, SCRIPTS)
        found &= part.script == SCRIPTS.index(query.script)
    if query.length:
        least, most = query.length
        found &= (part.length >= least) & (part.length <= (np.inf if most is None else most))
    return found


def _text_matches(part: Columns, query: Query) -> Mask:
    if not query.text or query.ids_only:
        return np.full(len(part.ids), not query.text)
    if query.mode == "substring":
        needle = columns.fold(columns.strings([query.text]))[0].as_py().encode()
        text, token = part.folded
        return columns.contains(text, needle) | columns.contains(token, needle)
    search = _exact_matches if query.mode == "exact" else _regex_matches
    return search(part.text, query.text) | search(part.token, query.text)


def _exact_matches(column: Any, text: str) -> Mask:
    needle = text.encode()
    same_size: Mask = np.diff(columns.buffers(column)[0]) == len(needle)
    return columns.contains(column, needle) & same_size


def _regex_matches(column: Any, pattern: str) -> Mask:
    try:
        # An empty column would let a bad pattern pass.
        found = pc.match_substring_regex(
            column if len(column) else columns.strings([""]), pattern, memory_pool=POOL
        )
    except pa.ArrowInvalid as error:
        reason = str(error).removeprefix("Invalid regular expression: ")
        raise InputError(
            f"Not a valid regular expression: {reason}. The syntax is RE2, which has no "
            "lookaround or backreferences."
        ) from None
    bits = np.unpackbits(np.frombuffer(found.buffers()[1], np.uint8), bitorder="little")
    return bits[: len(column)].astype(bool)


def highlights(texts: list[str], query: Query) -> list[list[tuple[int, int]]]:
    """Where the query matches in each text, in code points. Uses the search's own engine."""
    if not query.text or query.ids_only:
        return [[] for _ in texts]
    if query.mode == "exact":
        return [[(0, len(text))] if text == query.text else [] for text in texts]
    literal = "".join(rf"\x{{{ord(char):x}}}" for char in query.text)
    pattern = query.text if query.mode == "regex" else f"(?i){literal}"
    mark = "\U0010fffe"  # A noncharacter, so no real token holds it.
    marked = pc.replace_substring_regex(columns.strings(texts), pattern, rf"{mark}\0{mark}")
    spans = []
    for text in marked.to_pylist():
        ends = np.cumsum([len(part) for part in text.split(mark)]).tolist()
        spans.append([(a, b) for a, b in zip(ends[::2], ends[1::2], strict=False) if a < b])
    return spans
