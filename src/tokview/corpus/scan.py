"""Counts lengths and faults over many rows, a batch at a time, keeping none of the text."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core import static_html
from tokview.core.choices import FAULTS, Fault
from tokview.core.errors import InputError, TokviewError
from tokview.core.json_ready import json_ready
from tokview.core.limits import check_count
from tokview.core.phrases import count, quote
from tokview.corpus.reading import Example, choose_reader
from tokview.corpus.rows import Record, splits_of
from tokview.templates.sandbox import RunawayTemplateError
from tokview.tracing import faults
from tokview.tracing.trace import Trace

#: Row numbers kept for each fault. The counts go on past it.
MOST_KEPT_ROWS = 10_000
_LARGEST_BATCH = 128
_ROWS_TO_CHOOSE_READER = 20


class DatasetReport:
    """Lengths and faults of the rows that `Workbench.scan` has read so far."""

    def __init__(
        self,
        snapshot: Snapshot,
        data: Any,
        columns: str | Sequence[str] | None,
        split: str | None,
        sample: int | None,
    ) -> None:
        splits = splits_of(data)
        if split is None:
            split = "train" if "train" in splits else next(iter(splits))
        if split not in list(splits):
            raise InputError(f"There is no split {split!r}; there are {list(splits)}.")
        rows = self._data = splits[split]
        reader = choose_reader(list(islice(rows.rows(), _ROWS_TO_CHOOSE_READER)), columns)
        #: The split that is scanned. Data without splits has one, named "".
        self.split = split
        #: The number of rows in each split; None for a stream.
        self.splits = {name: own.length for name, own in splits.items()}
        #: How the rows are read, such as "pair from question and answer".
        self.reading = str(reader)
        self.scanned = 0
        #: None for a stream, until its end is reached.
        self.total = rows.length
        self.finished = False
        #: Why the first unreadable row is so.
        self.first_error = ""
        #: How many rows have each length, padding aside.
        self.lengths: Counter[int] = Counter()
        #: How many rows have each fault.
        self.counts = dict.fromkeys(FAULTS, 0)
        #: The numbers of the first 10,000 rows with each fault.
        self.rows: dict[Fault, list[int]] = {fault: [] for fault in FAULTS}
        self._snapshot, self._reader, self._sample, self._batch = snapshot, reader, sample, 4
        self._is_stream = rows.length is None
        self._pending: Iterator[tuple[int, Record]] = (
            enumerate(rows.rows()) if sample is None else rows.sample(sample)
        )

    @property
    def is_complete(self) -> bool:
        """Whether the figures cover every row, and not a sample or a scan that was stopped."""
        return self.scanned == self.total

    @property
    def coverage(self) -> str:
        """Which rows the figures cover, in words."""
        if self.is_complete:
            return f"All {count(self.scanned, 'row')}"
        of = "of a stream" if self.total is None else f"of {self.total:,}"
        if self._sample is None:
            return f"First {count(self.scanned, 'row')} {of}"
        which = "the first " if self._is_stream else ""
        spread = "" if self._is_stream else ", chosen at random"
        return f"Sample: {which}{count(self.scanned, 'row')} {of}{spread}"

    def share_over(self, max_length: int) -> float:
        """The share of the scanned rows that truncation would cut, from 0 to 1.

        Args:
            max_length: The most tokens that a row may keep.

        Raises:
            InputError: It is not a whole number.

        Example:
            >>> bench.scan(["Hello", "Hello there, world"]).share_over(2)
            0.5
        """
        max_length = check_count("max_length", max_length, least=0)
        over = sum(rows for length, rows in self.lengths.items() if length > max_length)
        return over / max(1, self.lengths.total())

    def row(self, index: int) -> Trace:
        """One row as the model sees it, whether or not it has been scanned.

        Args:
            index: The row's number in the split, from 0, as in `rows`.

        Raises:
            InputError: There is no such row, or it cannot be read.

        Example:
            >>> bench.scan(["Hello", "world"]).row(1).text
            'world'
        """
        index = check_count("index", index, least=0)
        return self._reader.trace(self._snapshot, self._data.row(index))

    def advance(self, seconds: float | None = None) -> None:
        """Goes on with a scan that `seconds` cut short.

        Args:
            seconds: Returns after about this long. By default it reads to the end.

        Raises:
            InputError: `seconds` is not a number, or is negative.

        Example:
            >>> report = bench.scan(["Hello", "world"], seconds=0)
            >>> report.advance()
            >>> report.coverage
            'All 2 rows'
        """
        if not (seconds is None or (isinstance(seconds, int | float) and seconds >= 0)):
            raise InputError(f"seconds must be a number, at least 0; got {quote(seconds)}.")
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while not self.finished and time.monotonic() < deadline:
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

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data. `lengths` has pairs of a length and a number of rows."""
        names = (
            "split",
            "reading",
            "coverage",
            "scanned",
            "total",
            "counts",
            "rows",
            "first_error",
        )
        plain = {name: json_ready(getattr(self, name)) for name in names}
        return plain | {"lengths": json_ready(sorted(self.lengths.items()))}

    def __repr__(self) -> str:
        lines = [f"{self.coverage} ({self.reading})"]
        if self.lengths:
            mean = sum(n * rows for n, rows in self.lengths.items()) / self.lengths.total()
            lines.append(f"length {min(self.lengths):,} to {max(self.lengths):,}, mean {mean:,.1f}")
        found = [f"{FAULTS[f]}: {count(n, 'row')}" for f, n in self.counts.items() if n]
        found += [self.first_error] if self.first_error else []
        return "\n  ".join(lines + (found or ["no faults"]))

    def _repr_html_(self) -> str:
        return str(static_html.tag("pre", repr(self)))
