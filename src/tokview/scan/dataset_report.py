"""Counts lengths and faults over many rows, a batch at a time, keeping none of the text."""

import math
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from tokview.backends.progress_bars import report_progress
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import FAULTS, DataLayout, Fault
from tokview.core.errors import InputError, TokviewError
from tokview.core.limits import check_count
from tokview.core.phrases import count, printable, quote, quote_all
from tokview.core.progress import Progress, report_nothing
from tokview.core.report import Outline, Report, to_plain_data
from tokview.data.rows import Row, failing_as_unreadable
from tokview.encoding.trace import Trace
from tokview.scan.row_faults import FaultFinder, trace_row
from tokview.scan.scan_input import ScanInput
from tokview.scan.sequences import RUNNING_TEXT
from tokview.templates.sandbox import RunawayTemplateError

#: Row numbers listed for each fault. The counts and `next_row` go on past it.
MOST_KEPT_ROWS = 10_000
_FIRST_BATCH = 4
_LARGEST_BATCH = 256
_BATCH_SECONDS = 0.1
_FROM_THE_TEMPLATE = {"no_bos", "no_eos", "double_eos", "eos_not_trained", "dropped_content"}
_FROM_THE_SETUP = {
    *_FROM_THE_TEMPLATE,
    "double_bos",
    "padding_trained",
    "nothing_to_train",
    "unreadable",
}
_BLOCK = 4096
_LONGEST_VALUE = 2_000


class RowSet:
    """A set of row numbers that takes one bit a row, in blocks that are each one integer."""

    def __init__(self) -> None:
        self._blocks: dict[int, int] = {}

    def add(self, row: int) -> None:
        block, bit = divmod(row, _BLOCK)
        self._blocks[block] = self._blocks.get(block, 0) | (1 << bit)

    def find_from(self, row: int) -> int | None:
        """Finds the smallest number in the set that is at least `row`."""
        for block in sorted(block for block in self._blocks if block >= row // _BLOCK):
            skipped = max(0, row - block * _BLOCK)
            bits = self._blocks[block] >> skipped
            if bits:
                lowest_bit = (bits & -bits).bit_length() - 1
                return block * _BLOCK + skipped + lowest_bit
        return None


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

    def __init__(self, snapshot: Snapshot, scan_input: ScanInput, sample: int | None) -> None:
        reader = scan_input.reader
        choice = scan_input.choice
        #: The name of the file or the folder. None for other data.
        self.name = scan_input.name
        #: The split that is scanned. Data without splits has one, named "".
        self.split = scan_input.split
        #: The number of rows in each split; None for a stream or a file.
        self.splits = scan_input.splits
        #: How the rows are read, such as "pair from question and answer".
        self.reading = reader.description
        #: None for a trainer's or a DataLoader's batches.
        self.layout: DataLayout | None = choice.layout if choice else None
        #: Whether the rows go through the chat template.
        self.is_chat = bool(choice and choice.is_chat)
        #: The columns that are read.
        self.columns = list(choice.columns) if choice else []
        #: All the columns that could be read.
        self.usable_columns = scan_input.usable_columns
        #: The names of a row's sequences if it has several, such as "chosen" and "rejected".
        self.parts = list(reader.parts)
        #: The length at which rows are cut, if it was given or a trainer has one.
        self.max_length = scan_input.cutting.max_length
        self.scanned = 0
        #: None for a stream, until its end is reached.
        self.total = scan_input.rows.length
        self.finished = False
        #: Why the first unreadable row is so.
        self.first_error = ""
        #: How many rows have each length, padding aside. Of several parts, the longest counts.
        self.lengths: Counter[int] = Counter()
        #: How many rows have each fault.
        self.counts = dict.fromkeys(FAULTS, 0)
        #: The numbers of the first 10,000 rows with each fault.
        self.rows: dict[Fault, list[int]] = {fault: [] for fault in FAULTS}
        #: For each fault that was found, what is wrong with the first such row.
        self.first_notes: dict[Fault, str] = {}
        self._faulty = {fault: RowSet() for fault in FAULTS}
        self._input = scan_input
        self._sample = sample
        self._batch_size = _FIRST_BATCH
        self._finder = FaultFinder(snapshot, scan_input)
        self._is_stream = scan_input.rows.length is None
        self._pending: Iterator[tuple[int, Row]] | None = None

    @property
    def remarks(self) -> list[str]:
        """Those of the `notes` that only say how the rows were read."""
        remarks = list(self._input.reader.remarks)
        if self._input.cutting.is_running_text:
            remarks.append(RUNNING_TEXT)
        return remarks

    @property
    def notes(self) -> list[str]:
        """What to know before you trust the counts."""
        notes = list(self._input.warnings)
        if self._input.unread:
            notes += self._input.unread.notes
        notes += self._explain_universal_faults()
        notes += self._warn_of_full_rows()
        return notes + self.remarks

    def _explain_universal_faults(self) -> list[str]:
        """Names the likely cause of the faults that every row has."""
        faults = [fault for fault, rows in self.counts.items() if rows == self.scanned]
        if not faults or self.scanned < 2:
            return []
        every_row = f"Every row has {quote_all([FAULTS[fault] for fault in faults])}."
        if self.is_chat and not self._input.can_chat:
            return [f"{every_row} The cause is that the tokenizer has no chat template."]
        if not _FROM_THE_SETUP.issuperset(faults):  # The notes of any row say what is wrong.
            return []
        if self.layout is None:
            cause = "a setting of the trainer or its collator"
        elif self.is_chat and _FROM_THE_TEMPLATE.issuperset(faults):
            cause = "the chat template, or else the layout"
        else:
            cause = "the layout, unless one mistake was made in all of the data"
        return [f"{every_row} The likely cause is {cause}."]

    def _warn_of_full_rows(self) -> list[str]:
        """Warns of rows that end well, but just where the trainer cuts."""
        cutting = self._input.cutting
        if not cutting.is_done or not cutting.max_length:
            return []
        if cutting.packs or cutting.is_running_text:
            return []
        full = self.lengths[cutting.max_length] - self.counts["answer_cut"]
        if full <= 0:
            return []
        return [f"Perhaps cut just after a turn: {count(full, 'row')} of exactly the max length."]

    @property
    def is_complete(self) -> bool:
        """Whether the figures cover every row, and not a sample or a scan that was stopped."""
        return self.scanned == self.total

    @property
    def coverage(self) -> str:
        """Which rows the figures cover, in words."""
        scanned = count(self.scanned, "row")
        if self.is_complete:
            return f"All {scanned}"
        whole = self._input.rows.noun if self.total is None else f"{self.total:,}"
        if self._sample is None:
            return f"First {scanned} of {whole}"
        if self._is_stream:
            return f"Sample: the first {scanned} of {whole}"
        return f"Sample: {scanned} of {whole}, chosen at random"

    def share_over(self, max_length: int) -> float:
        """Gives the share of the scanned rows that truncation would cut, from 0 to 1.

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
        """Traces one row as the model sees it, whether or not it has been scanned.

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
                f"There is no part {quote(part)}; a row has {quote_all(self.parts) or 'one'}."
            )
        with failing_as_unreadable():
            row = self._input.rows.fetch(index)
        part_index = self.parts.index(part) if part else 0
        return trace_row(self._input, self._finder, row, part_index)

    def values(self, index: int) -> dict[str, str]:
        """Gives a row's raw values as Python prints them, also if the row cannot be encoded.

        Args:
            index: The row's number in the split, from 0.

        Returns:
            The columns that are read, each with up to 2,000 characters of its value.

        Raises:
            InputError: There is no such row.

        Example:
            >>> bench.scan([{"text": "Hi"}, {"text": None}]).values(1)
            {'text': 'None'}
        """
        with failing_as_unreadable():
            row = self._input.rows.fetch(check_count("index", index, least=0))
        return {printable(str(name)): repr(value)[:_LONGEST_VALUE] for name, value in row.items()}

    def next_row(self, fault: Fault, after: int = -1) -> int | None:
        """Finds the next scanned row with a fault, also past the 10,000 that `rows` lists.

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
        later = self._faulty[fault].find_from(start)
        return self._faulty[fault].find_from(0) if later is None else later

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
        is_duration = isinstance(seconds, int | float) and seconds >= 0
        if seconds is not None and not is_duration:
            raise InputError(f"seconds must be a number, at least 0; got {quote(seconds)}.")
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        bounds = [bound for bound in (self.total, self._sample) if bound]
        total = min(bounds, default=None)
        if progress is None and seconds is not None:
            progress = report_nothing  # A bar for each short part would only flicker.
        with report_progress(progress) as report:
            while not self.finished:
                started = time.monotonic()
                if started >= deadline:
                    break
                self._step()
                self._resize_batch(time.monotonic() - started)
                report("Scanning", self.scanned, total)

    def _resize_batch(self, seconds_taken: float) -> None:
        """Gives long rows small batches, so that memory stays low and stopping is quick."""
        if seconds_taken < _BATCH_SECONDS:
            self._batch_size = min(_LARGEST_BATCH, self._batch_size * 2)
        else:
            self._batch_size = max(1, self._batch_size // 2)

    def _step(self) -> None:
        """Reads and counts the next batch of rows."""
        pending = self._pending or self._input.rows.iterate_numbered(self._sample, self.scanned)
        # If anything stops this step, the next one starts again from the last row counted.
        self._pending = None
        batch: list[tuple[int, Row]] = []
        try:
            with failing_as_unreadable():
                batch.extend(islice(pending, self._batch_size))
        except InputError as error:
            self._tally(batch)
            raise InputError(f"Stopped after {count(self.scanned, 'row')}. {error}") from error
        self._tally(batch)
        self._pending = pending
        self.finished = len(batch) < self._batch_size
        if self.finished and self._is_stream and self.scanned != self._sample:
            self.total = self.scanned

    def _tally(self, batch: Sequence[tuple[int, Row]]) -> None:
        """Counts the lengths and faults of a batch. An unreadable row is found by halving it."""
        if not batch:
            return
        try:
            examples_by_row = self._input.reader.read_examples([row for _, row in batch])
        except RunawayTemplateError:
            raise
        except TokviewError as error:
            if len(batch) == 1:
                [(index, _)] = batch
                self.first_error = self.first_error or f"Row {index}: {error}"
                self._count_row(index, ["unreadable"])
            else:
                self._tally(batch[: len(batch) // 2])
                self._tally(batch[len(batch) // 2 :])
            return
        for (index, row), examples in zip(batch, examples_by_row, strict=True):
            if self._input.unread:
                self._input.unread.watch(row)
            faults: set[Fault] = set()
            for found in self._finder.find_in_row(examples):
                for fault, notes in found.items():
                    faults.add(fault)
                    self.first_notes.setdefault(fault, notes[0])
            self.lengths[max(example.length for example in examples)] += 1
            self._count_row(index, faults)

    def _count_row(self, index: int, faults: Collection[Fault]) -> None:
        self.scanned += 1
        for fault in faults:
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
            tokens = sum(length * rows for length, rows in self.lengths.items())
            mean = tokens / self.lengths.total()
            lines.append(f"length {min(self.lengths):,} to {max(self.lengths):,}, mean {mean:,.1f}")
        found = [f"{FAULTS[fault]}: {count(n, 'row')}" for fault, n in self.counts.items() if n]
        if self.first_error:
            found.append(self.first_error)
        lines += found or ["no faults"]
        return Outline(f"{self.coverage} ({self.reading})", [*lines, *self.notes])
