"""Counts lengths and faults over many rows, a batch at a time, keeping none of the text."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from tokview.backends.snapshot import Snapshot
from tokview.core import static_html
from tokview.core.errors import InputError, TokviewError
from tokview.core.limits import check_count
from tokview.core.phrases import count
from tokview.corpus.reading import Example, Reader, choose_reader
from tokview.corpus.rows import Record, Rows, splits_of
from tokview.templates.sandbox import RunawayTemplateError
from tokview.tracing import faults

Fault = Literal["double_bos", "no_eos", "unknown", "nothing_to_train", "unreadable"]
FAULTS: dict[Fault, str] = {
    "double_bos": "doubled BOS",
    "no_eos": "no EOS",
    "unknown": "unknown tokens",
    "nothing_to_train": "nothing to train on",
    "unreadable": "unreadable",
}
SAMPLE_ROWS = 1_000
#: Row numbers kept for each fault. The counts go on past it.
MOST_KEPT_ROWS = 10_000
_LARGEST_BATCH = 128


class Data:
    """The user's data with its splits, and how to read each."""

    def __init__(self, data: Any, columns: str | Sequence[str] | None = None) -> None:
        self.splits = splits_of(data)
        self.default_split = "train" if "train" in self.splits else next(iter(self.splits))
        self._columns = columns
        self._readers: dict[str, Reader] = {}
        self.open(None)

    def open(self, split: str | None) -> tuple[Rows, Reader]:
        split = self.default_split if split is None else split
        if split not in self.splits:
            raise InputError(f"There is no split {split!r}; there are {list(self.splits)}.")
        source = self.splits[split]
        if split not in self._readers:
            self._readers[split] = choose_reader(list(islice(source.rows(), 20)), self._columns)
        return source, self._readers[split]


class DatasetReport:
    """Lengths and faults of the rows scanned so far."""

    def __init__(
        self, snapshot: Snapshot, source: Rows, reader: Reader, sample: int | None
    ) -> None:
        self.scanned = 0
        #: None for a stream, until its end is reached.
        self.total = source.length
        self.finished = False
        #: Why the first unreadable row is so.
        self.first_error = ""
        #: How many rows have each length, padding aside.
        self.lengths: Counter[int] = Counter()
        self.counts = dict.fromkeys(FAULTS, 0)
        self.rows: dict[Fault, list[int]] = {fault: [] for fault in FAULTS}
        self._snapshot, self._reader, self._sample, self._batch = snapshot, reader, sample, 4
        self._is_stream = source.length is None
        self._pending: Iterator[tuple[int, Record]] = (
            enumerate(source.rows()) if sample is None else source.sample(sample)
        )

    @property
    def is_complete(self) -> bool:
        """Whether the figures cover every row, and not a sample or a scan that was stopped."""
        return self.scanned == self.total

    @property
    def coverage(self) -> str:
        if self.is_complete:
            return f"All {count(self.scanned, 'row')}"
        of = "of a stream" if self.total is None else f"of {self.total:,}"
        if self._sample is None:
            return f"First {count(self.scanned, 'row')} {of}"
        which = "the first " if self._is_stream else ""
        spread = "" if self._is_stream else ", chosen at random"
        return f"Sample: {which}{count(self.scanned, 'row')} {of}{spread}"

    def share_over(self, max_length: int) -> float:
        """The share of the rows that truncating at `max_length` would cut."""
        max_length = check_count("max_length", max_length, least=0)
        over = sum(rows for length, rows in self.lengths.items() if length > max_length)
        return over / max(1, self.lengths.total())

    def advance(self, seconds: float = float("inf")) -> None:
        deadline = time.monotonic() + seconds
        while not self.finished:
            started = time.monotonic()
            batch = list(islice(self._pending, self._batch))
            self._tally(batch)
            if len(batch) < self._batch:
                self.finished = True
                if self._is_stream and self.scanned != self._sample:
                    self.total = self.scanned
            # Long rows make for small batches, so that memory stays low and cancelling is quick.
            quick = time.monotonic() - started < 0.05
            self._batch = (
                min(_LARGEST_BATCH, self._batch * 2) if quick else max(1, self._batch // 2)
            )
            if time.monotonic() > deadline:
                return

    def _tally(self, batch: Sequence[tuple[int, Record]]) -> None:
        if not batch:
            return
        try:
            examples = self._reader.examples(self._snapshot, [record for _, record in batch])
        except RunawayTemplateError:
            raise
        except TokviewError as error:
            if len(batch) == 1:
                self.first_error = self.first_error or f"Row {batch[0][0]}: {error}"
                self._note(batch[0][0], ["unreadable"])
            else:
                self._tally(batch[: len(batch) // 2])
                self._tally(batch[len(batch) // 2 :])
            return
        for (index, _), example in zip(batch, examples, strict=True):
            self.lengths[len(example.ids)] += 1
            self._note(index, self._faults(example))

    def _faults(self, example: Example) -> list[Fault]:
        state, ids = self._snapshot.state, example.ids
        stray = bool(ids) and not 0 <= min(ids) <= max(ids) < state.span
        found: dict[Fault, bool] = {
            "double_bos": faults.second_bos(state, ids) is not None,
            "no_eos": faults.lacks_eos(state, ids),
            "unknown": stray or self._snapshot.unknown_id() in ids,
            "nothing_to_train": example.trained == 0,
        }
        return [fault for fault, present in found.items() if present]

    def _note(self, index: int, found: Sequence[Fault]) -> None:
        self.scanned += 1
        for fault in found:
            self.counts[fault] += 1
            if len(self.rows[fault]) < MOST_KEPT_ROWS:
                self.rows[fault].append(index)

    def __repr__(self) -> str:
        lines = [f"{self.coverage} ({self._reader})"]
        if self.lengths:
            mean = sum(n * rows for n, rows in self.lengths.items()) / self.lengths.total()
            lines.append(f"length {min(self.lengths):,} to {max(self.lengths):,}, mean {mean:,.1f}")
        found = [f"{FAULTS[f]}: {count(n, 'row')}" for f, n in self.counts.items() if n]
        found += [self.first_error] if self.first_error else []
        return "\n  ".join(lines + (found or ["no faults"]))

    def _repr_html_(self) -> str:
        return str(static_html.tag("pre", repr(self)))
