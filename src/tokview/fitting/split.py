"""The ids of each distinct chunk, as the tokenizer gives them in the middle of a text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from tokview.backends import calls
from tokview.backends.library_errors import failing_as
from tokview.backends.rust_backend import build_backend
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.progress import Progress
from tokview.core.state import State
from tokview.fitting.chunks import Chunks, Mask, Numbers, Start

#: The library takes about 200 times as much memory to encode them. Smaller batches cost more time.
BATCH_BYTES = 400_000
#: Goes before a chunk where the tokenizer treats the start of a text in its own way.
LEAD = "a"
_FAILED = "The tokenizer could not encode the corpus"
_Encode = Callable[[list[str]], "Split"]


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
        weights = np.repeat(counts.astype(float), self.lengths)
        return np.bincount(self.ids, weights, span).astype(np.int64)

    def per_chunk(self, marked: Mask) -> Numbers:
        return np.bincount(self.chunk_of[marked], minlength=len(self.lengths))

    def continues_a_word(self) -> Mask:
        same = (np.diff(self.chunk_of) == 0) & (np.diff(self.words) == 0)
        continues = np.zeros(len(self.ids), bool)
        continues[1:] = same
        return continues

    def pairs(self, span: int) -> Numbers:
        """A number for each token together with the one before it."""
        return np.roll(self.ids, 1) * span + self.ids

    def without_first(self, numbers: Numbers) -> "Split":
        """Drops so many tokens from the start of each chunk."""
        firsts = np.cumsum(self.lengths) - self.lengths
        stays = np.arange(len(self.ids)) >= np.repeat(firsts + numbers, self.lengths)
        words = self.words[stays] if len(self.words) else self.words
        return Split(self.ids[stays], (self.lengths - numbers).clip(0), words)

    def rows(self) -> list[list[int]]:
        ids, ends = self.ids.tolist(), np.cumsum(self.lengths).tolist()
        return [ids[start:end] for start, end in pairwise([0, *ends])]


class Splitter:
    """Splits chunks with one tokenizer, which is built only once."""

    def __init__(self, snapshot: Snapshot, *, with_words: bool = False) -> None:
        self._encode = _encoder(snapshot, with_words)
        self._lead_tokens, self._lead_matters = _try_lead(self._encode, snapshot.state)

    def split(self, chunks: Chunks, progress: Progress | None = None) -> Split:
        splits = []
        done = 0
        for batch in chunks.in_parts(BATCH_BYTES):
            if progress:
                progress("Splitting words", done, len(chunks))
            splits.append(self._split_batch(batch))
            done += len(batch)
        return join_splits(splits)

    def _split_batch(self, batch: Chunks) -> Split:
        is_led = batch.starts == Start.WITHIN
        if self._lead_matters:
            is_led |= batch.starts == Start.AFTER_SPACE
        if not (self._lead_tokens and is_led.any()):
            return self._encode(batch.texts)
        texts = list(batch.texts)
        for at in np.flatnonzero(is_led).tolist():
            texts[at] = LEAD + texts[at]
        return self._encode(texts).without_first(is_led * self._lead_tokens)


def split_chunks(
    snapshot: Snapshot,
    chunks: Chunks,
    progress: Progress | None = None,
    *,
    with_words: bool = False,
) -> Split:
    return Splitter(snapshot, with_words=with_words).split(chunks, progress)


def _flatten(rows: Iterable[list[int]]) -> Numbers:
    return np.fromiter(chain.from_iterable(rows), np.int64)


def join_splits(splits: Iterable[Split]) -> Split:
    parts = [Split(_flatten([]), _flatten([]), _flatten([])), *splits]
    return Split(
        np.concatenate([part.ids for part in parts]),
        np.concatenate([part.lengths for part in parts]),
        np.concatenate([part.words for part in parts]),
    )


def plain_backend(snapshot: Snapshot) -> Any:
    """One that neither cuts nor pads."""
    return build_backend(replace(snapshot.state, truncation=None, padding=None), snapshot.patches)


def _encoder(snapshot: Snapshot, with_words: bool) -> _Encode:
    snapshot.require("encode", InputError)
    if snapshot.state.pipeline is not None:
        return rust_encoder(plain_backend(snapshot), with_words=with_words)

    def encode(texts: list[str]) -> Split:
        rows = calls.encode_many(snapshot, texts, add_special_tokens=False)
        return Split(_flatten(rows), np.fromiter(map(len, rows), np.int64), _flatten([]))

    return encode


def rust_encoder(backend: Any, *, with_words: bool) -> _Encode:
    call = backend.encode_batch if with_words else backend.encode_batch_fast

    def encode(texts: list[str]) -> Split:
        with failing_as(InputError, _FAILED):
            rows = call(texts, add_special_tokens=False)
        # No list of all the rows' lists is made, since that would set off the garbage collector.
        return Split(
            _flatten(row.ids for row in rows),
            np.fromiter(map(len, rows), np.int64),
            _flatten(row.word_ids for row in rows if with_words),
        )

    return encode


def _try_lead(encode: _Encode, state: State) -> tuple[int, bool]:
    """How many tokens the lead takes, and whether it changes what follows a space."""
    marker = next(iter(state.added.values())).text if state.added else ""
    samples = [" b", "  b", " ", " \nb", f" {marker}b"]
    try:
        lead, *rows = encode([LEAD, *samples, *(LEAD + sample for sample in samples)]).rows()
    except InputError:  # It knows no such letters, and has no token for unknown ones.
        return 0, False
    alone, led = rows[: len(samples)], rows[len(samples) :]
    if any(row[: len(lead)] != lead for row in led):
        return 0, False
    return len(lead), alone != [row[len(lead) :] for row in led]


def unknown_id(snapshot: Snapshot) -> int | None:
    """A Unigram model knows its own, also where no role names it."""
    base, named = snapshot.state.base, snapshot.unknown_id()
    if base.kind == "Unigram" and named is None:
        own: int | None = base.rules.get("unk_id")
        return own
    return named
