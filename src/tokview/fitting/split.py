"""The ids of each distinct chunk, as the tokenizer gives them in the middle of a text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from tokview.backends import calls
from tokview.backends.library_errors import failing_as
from tokview.backends.progress import Progress
from tokview.backends.rust_backend import build_backend
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.state import State
from tokview.fitting.chunks import Chunks, Mask, Numbers

_BATCH = 8192
#: Goes before a chunk where the tokenizer treats the start of a text in its own way.
LEAD = "a"
_FAILED = "The tokenizer could not encode the corpus"
#: For each text its ids, and the numbers of their words if those were asked for.
_Encode = Callable[[list[str]], tuple[list[list[int]], list[list[int]]]]


@dataclass(frozen=True, eq=False)
class Split:
    #: Of all chunks, end to end.
    ids: Numbers
    lengths: Numbers
    #: For each id, which of the pre-tokenizer's words in its chunk it is from. It may be empty.
    words: Numbers

    @cached_property
    def chunk_of(self) -> Numbers:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def total(self, counts: Numbers) -> int:
        return int(self.lengths @ counts)

    def uses(self, counts: Numbers, span: int) -> Numbers:
        """How often each id occurs."""
        return np.bincount(self.ids, counts[self.chunk_of], span).astype(np.int64)

    def per_chunk(self, marked: Mask) -> Numbers:
        return np.bincount(self.chunk_of[marked], minlength=len(self.lengths))

    def continues_a_word(self) -> Mask:
        same = (np.diff(self.chunk_of) == 0) & (np.diff(self.words) == 0)
        continues = np.zeros(len(self.ids), bool)
        continues[1:] = same
        return continues

    def rows(self) -> list[list[int]]:
        return [row.tolist() for row in np.split(self.ids, np.cumsum(self.lengths))[:-1]]


def split_chunks(
    snapshot: Snapshot,
    chunks: Chunks,
    progress: Progress | None = None,
    *,
    with_words: bool = False,
) -> Split:
    encode = _encoder(snapshot, with_words)
    lead = _lead_tokens(encode, snapshot.state)
    parts = []
    for start in range(0, len(chunks), _BATCH):
        if progress:
            progress("Splitting words", start, len(chunks))
        texts = chunks.texts[start : start + _BATCH]
        if lead is None:
            parts.append(_flat(*encode(texts)))
            continue
        opens = chunks.is_opening[start : start + _BATCH].tolist()
        columns = encode([t if is_ else LEAD + t for t, is_ in zip(texts, opens, strict=True)])
        cut = ([r if is_ else r[lead:] for r, is_ in zip(c, opens, strict=False)] for c in columns)
        parts.append(_flat(*cut))
    return Split(*map(np.concatenate, zip(_flat([], []), *parts, strict=True)))


def split_of(rows: Sequence[list[int]]) -> Split:
    return Split(*_flat(rows, []))


def _flat(ids: Sequence[list[int]], words: Sequence[list[int]]) -> tuple[Numbers, Numbers, Numbers]:
    return (
        np.fromiter(chain.from_iterable(ids), np.int64),
        np.fromiter(map(len, ids), np.int64),
        np.fromiter(chain.from_iterable(words), np.int64),
    )


def plain_backend(snapshot: Snapshot) -> Any:
    """One that neither cuts nor pads."""
    return build_backend(replace(snapshot.state, truncation=None, padding=None), snapshot.patches)


def _encoder(snapshot: Snapshot, with_words: bool) -> _Encode:
    snapshot.require("encode", InputError)
    if snapshot.state.pipeline is None:
        return lambda texts: (calls.encode_many(snapshot, texts, add_special_tokens=False), [])
    backend = plain_backend(snapshot)
    call = backend.encode_batch if with_words else backend.encode_batch_fast

    def encode(texts: list[str]) -> tuple[list[list[int]], list[list[int]]]:
        with failing_as(InputError, _FAILED):
            rows = call(texts, add_special_tokens=False)
        return [row.ids for row in rows], [row.word_ids for row in rows] if with_words else []

    return encode


def _lead_tokens(encode: _Encode, state: State) -> int | None:
    """How many the lead takes. None if it makes no difference, which spares encoding it."""
    marker = next(iter(state.added.values())).text if state.added else ""
    samples = [" b", "  b", " ", " \nb", f" {marker}b"]
    try:
        lead, *rows = encode([LEAD, *samples, *(LEAD + sample for sample in samples)])[0]
    except InputError:  # It knows no such letters, and has no token for unknown ones.
        return None
    alone, led = rows[: len(samples)], rows[len(samples) :]
    can_lead = all(row[: len(lead)] == lead for row in led)
    return len(lead) if can_lead and alone != [row[len(lead) :] for row in led] else None


def unknown_id(snapshot: Snapshot) -> int | None:
    """A Unigram model knows its own, also where no role names it."""
    base, named = snapshot.state.base, snapshot.unknown_id()
    if base.kind == "Unigram" and named is None:
        own: int | None = base.rules.get("unk_id")
        return own
    return named
