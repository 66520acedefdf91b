"""Counts lengths and faults over many rows, a batch at a time, keeping none of the text."""

import math
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from tokview.backends.progress_bars import reporting
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import FAULTS, DataLayout, Fault
from tokview.core.errors import InputError, TokviewError
from tokview.core.limits import check_count
from tokview.core.phrases import count, quote, quoted
from tokview.core.progress import Progress, report_nothing
from tokview.core.report import Outline, Report, to_plain_data
from tokview.data.rows import Record, reading
from tokview.encoding.trace import Trace
from tokview.scan.row_faults import Judge, row_trace
from tokview.scan.scan_input import Source
from tokview.scan.sequences import RUNNING_TEXT
from tokview.scan.text_rows import TextReader
from tokview.templates.sandbox import RunawayTemplateError

_BLOCK = 4096


class RowSet:
    def __init__(self) -> None:
        self._blocks: dict[int, int] = {}

    def add(self, row: int) -> None:
        block, bit = divmod(row, _BLOCK)
        self._blocks[block] = self._blocks.get(block, 0) | 1 << bit

    def first_from(self, row: int) -> int | None:
        for block in sorted(block for block in self._blocks if block >= row // _BLOCK):
            skipped = max(0, row - block * _BLOCK)
            if bits := self._blocks[block] >> skipped:
                return block * _BLOCK + skipped + (bits & -bits).bit_length() - 1
        return None


#: Row numbers listed for each fault. The counts and `next_row` go on past it.
MOST_KEPT_ROWS = 10_000
_LARGEST_BATCH = 256
_FROM_THE_TEMPLATE = {"no_bos", "no_eos", "eos_not_trained", "dropped_content"}


class DatasetReport(Report):
    """Lengths and faults of the rows that `Workbench.scan` has read so far."""

    _plain_names = (
        "split",
        "reading",
        "layout",
        "columns",
        "notes",
        "coverage",
        "scanned",
        "total",
        "counts",
        "rows",
        "first_error",
    )

    def __init__(
        self, snapshot: Snapshot, source: Source, sample: int | None, stops: Collection[int]
    ) -> None:
        reader, choice = source.reader, source.choice
        #: The name of the file or the folder. None for other data.
        self.name = source.name
        #: The split that is scanned. Data without splits has one, named "".
        self.split = source.split
        #: The number of rows in each split; None for a stream or a file.
        self.splits = source.splits
        #: How the rows are read, such as "pair from question and answer".
        self.reading = reader.reading
        #: None for a trainer's or a DataLoader's batches.
        self.layout: DataLayout | None = choice.layout if choice else None
        #: Whether the rows go through the chat template.
        self.is_chat = bool(choice and choice.is_chat)
        #: The columns that are read, and all that could be.
        self.columns, self.usable_columns = list(choice.columns if choice else ()), source.usable
        #: The names of a row's sequences if it has several, such as "chosen" and "rejected".
        self.parts = list(reader.parts)
        #: The length at which rows are cut, if it was given or a trainer has one.
        self.max_length = source.cutting.max_length
        self.scanned = 0
        #: None for a stream, until its end is reached.
        self.total = source.rows.length
        self.finished = False
        #: Why the first unreadable row is so.
        self.first_error = ""
        #: How many rows have each length, padding aside. Of several parts, the longest counts.
        self.lengths: Counter[int] = Counter()
        #: How many rows have each fault.
        self.counts = dict.fromkeys(FAULTS, 0)
        #: The numbers of the first 10,000 rows with each fault.
        self.rows: dict[Fault, list[int]] = {fault: [] for fault in FAULTS}
        self._faulty = {fault: RowSet() for fault in FAULTS}
        self._source, self._sample, self._batch = source, sample, 4
        self._judge = Judge(
            snapshot, source.cutting, stops, trusts_ids=isinstance(reader, TextReader)
        )
        self._is_stream = source.rows.length is None
        self._pending: Iterator[tuple[int, Record]] | None = None

    @property
    def remarks(self) -> list[str]:
        """Those of the `notes` that only say how the rows were read."""
        running = [RUNNING_TEXT] if self._source.cutting.is_running_text else []
        return [*self._source.reader.remarks, *running]

    @property
    def notes(self) -> list[str]:
        """What to know before you trust the counts."""
        unread = self._source.unread.notes if self._source.unread else []
        found = [*unread, *self._everywhere(), *self._perhaps_cut()]
        return [*self._source.warnings, *found, *self.remarks]

    def _everywhere(self) -> Iterator[str]:
        faults = [fault for fault, rows in self.counts.items() if rows == self.scanned > 1]
        if not faults:
            return
        cause = "the layout, unless one mistake was made in all of the data"
        if self.layout is None:
            cause = "a setting of the trainer or its collator"
        elif self.is_chat and _FROM_THE_TEMPLATE.issuperset(faults):
            cause = "the chat template, which the checks explain, or else the layout"
        yield f"Every row has {quoted([FAULTS[f] for f in faults])}. The likely cause is {cause}."

    def _perhaps_cut(self) -> Iterator[str]:
        cutting = self._source.cutting
        full = self.lengths[cutting.max_length or -1] - self.counts["answer_cut"]
        if cutting.is_done and not cutting.packs and not cutting.is_running_text and full > 0:
            yield (
                f"Perhaps cut just after a turn: {count(full, 'row')} of exactly the max length."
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
        of = f"of {self._source.rows.noun}" if self.total is None else f"of {self.total:,}"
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

    def row(self, index: int, part: str | None = None) -> Trace:
        """One row as the model sees it, whether or not it has been scanned.

        Args:
            index: The row's number in the split, from 0, as in `rows`.
            part: One of `parts`, such as "rejected". By default it is the first.

        Returns:
            A `Trace`. Its `trained` says which tokens the loss sees, and its `notes` explain the
            row's faults.

        Raises:
            InputError: There is no such row or part, or it cannot be read.

        Example:
            >>> bench.scan([{"prompt": "Hello", "completion": " world"}]).row(0).trained
            [False, False, True, True]
        """
        index = check_count("index", index, least=0)
        if part is not None and part not in self.parts:
            raise InputError(
                f"There is no part {quote(part)}; a row has {quoted(self.parts) or 'one'}."
            )
        with reading():
            record = self._source.rows.row(index)
        return row_trace(self._source, self._judge, record, self.parts.index(part) if part else 0)

    def next_row(self, fault: Fault, after: int = -1) -> int | None:
        """The next scanned row with a fault, also past the 10,000 that `rows` lists.

        Args:
            fault: A key of `counts`.
            after: A row's number. Past the last row with the fault, it starts over.

        Returns:
            The row's number, or None if no scanned row has the fault.

        Raises:
            InputError: There is no such fault.

        Example:
            >>> bench.scan(["<|bos|>a", "b", "<|bos|>c"]).next_row("double_bos", after=0)
            2
        """
        if fault not in list(FAULTS):
            raise InputError(f"{quote(fault)} is no fault. The faults are {', '.join(FAULTS)}.")
        start = 0 if after == -1 else check_count("after", after, least=0) + 1
        later = self._faulty[fault].first_from(start)
        return self._faulty[fault].first_from(0) if later is None else later

    def advance(self, seconds: float | None = None, *, progress: Progress | None = None) -> None:
        """Goes on with a scan that `seconds`, an interrupt or an error cut short.

        Args:
            seconds: Returns after about this long. By default it reads to the end.
            progress: As for `scan`.

        Raises:
            InputError: `seconds` is not a number or is negative, or the data cannot be read.

        Example:
            >>> report = bench.scan(["Hello", "world"], seconds=0)
            >>> report.advance()
            >>> report.coverage
            'All 2 rows'
        """
        if not (seconds is None or (isinstance(seconds, int | float) and seconds >= 0)):
            raise InputError(f"seconds must be a number, at least 0; got {quote(seconds)}.")
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        total = min(filter(None, (self.total, self._sample)), default=None)
        if progress is None and seconds is not None:
            progress = report_nothing  # A bar for each short part would only flicker.
        with reporting(progress) as report:
            while not self.finished and (started := time.monotonic()) < deadline:
                self._step()
                # Long rows make for small batches, so that memory stays low and stopping is quick.
                size = self._batch * 2 if time.monotonic() - started < 0.1 else self._batch // 2
                self._batch = max(1, min(_LARGEST_BATCH, size))
                report("Scanning", self.scanned, total)

    def _step(self) -> None:
        # If anything stops this step, the next one starts again from the last row counted.
        pending, self._pending = self._pending, None
        pending = pending or self._source.rows.numbered(self._sample, self.scanned)
        batch: list[tuple[int, Record]] = []
        try:
            with reading():
                batch.extend(islice(pending, self._batch))
        except InputError as error:
            self._tally(batch)
            raise InputError(f"Stopped after {count(self.scanned, 'row')}. {error}") from error
        self._tally(batch)
        self._pending, self.finished = pending, len(batch) < self._batch
        if self.finished and self._is_stream and self.scanned != self._sample:
            self.total = self.scanned

    def _tally(self, batch: Sequence[tuple[int, Record]]) -> None:
        if not batch:
            return
        try:
            rows = self._source.reader.examples([record for _, record in batch])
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
        for (index, record), parts in zip(batch, rows, strict=True):
            if self._source.unread:
                self._source.unread.watch(record)
            found = {fault for example in parts for fault in self._judge.faults(example)}
            self.lengths[max(example.length for example in parts)] += 1
            self._note(index, found)

    def _note(self, index: int, found: Collection[Fault]) -> None:
        self.scanned += 1
        for fault in found:
            self.counts[fault] += 1
            self._faulty[fault].add(index)
            if len(self.rows[fault]) < MOST_KEPT_ROWS:
                self.rows[fault].append(index)

    def to_dict(self) -> dict[str, Any]:
        """Gives the figures as plain data. `lengths` has pairs of a length and a number of rows."""
        return {**super().to_dict(), "lengths": to_plain_data(sorted(self.lengths.items()))}

    def _outline(self) -> Outline:
        lines = []
        if self.lengths:
            mean = sum(n * rows for n, rows in self.lengths.items()) / self.lengths.total()
            lines.append(f"length {min(self.lengths):,} to {max(self.lengths):,}, mean {mean:,.1f}")
        found = [f"{FAULTS[fault]}: {count(n, 'row')}" for fault, n in self.counts.items() if n]
        if self.first_error:
            found.append(self.first_error)
        lines += found or ["no faults"]
        return Outline(f"{self.coverage} ({self.reading})", [*lines, *self.notes])
