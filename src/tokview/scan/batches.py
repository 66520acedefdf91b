"""The rows of a trainer or a DataLoader, as its collator hands them to the model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.phrases import quote, quote_all
from tokview.data.rows import Row, Rows, StreamedRows, select_row_columns, transpose
from tokview.model.live.collators import Loader, isolate_randomness, make_private_copy
from tokview.scan.images import ImageCounter


class CollatedRow(dict[str, Any]):
    """One row of the dataset: its `sequences` in the batch, or the collator's `error`."""


class Batches:
    """Runs a loader's collator on its dataset, in order, and changes neither."""

    def __init__(
        self, loader: Loader, snapshot: Snapshot, tokenizer: Any, images: ImageCounter
    ) -> None:
        self._images = images
        self._loader = loader
        self._size = loader.batch_size or 1
        #: A call of the tokenizer would change it, so copies of the collator get a twin.
        self._stand_ins = {id(tokenizer): snapshot.new_twin()} if tokenizer is not None else {}

    def rows(self) -> Rows:
        """Gives a `CollatedRow` for each row of the dataset."""
        loader = self._loader
        if loader.is_stream or loader.batch_size is None:
            return StreamedRows(self._read_from_start)
        return Rows(len(loader.dataset), self._read_range)

    def _read_range(self, start: int, stop: int) -> Iterator[Row]:
        """Collates the whole batches that these rows are in, and yields only these rows."""
        dataset = self._loader.dataset
        first_batch_start = start - start % self._size
        for first in range(first_batch_start, min(stop, len(dataset)), self._size):
            with isolate_randomness(first):
                end = min(first + self._size, len(dataset))
                rows = self._collate([dataset[index] for index in range(first, end)])
            yield from rows[max(0, start - first) : stop - first]

    def _read_from_start(self) -> Iterator[Row]:
        dataset = self._loader.dataset
        with isolate_randomness(0):
            if self._loader.is_stream:
                stream = iter(make_private_copy(dataset, self._stand_ins))
            else:
                stream = (dataset[index] for index in range(len(dataset)))
        for number in count(1):
            with isolate_randomness(number):
                items = list(islice(stream, self._size))
                rows = self._collate(items) if items else []
            if not rows:
                return
            yield from rows

    def _collate(self, items: Sequence[Any]) -> list[CollatedRow]:
        """Makes one batch, and gives each of its sequences back to the row that it came from."""
        size = len(items)
        try:
            with failing_as(InputError, "The collator failed on this row's batch"):
                collate = make_private_copy(self._loader.collate, self._stand_ins)
                batch = collate(items[0] if self._loader.batch_size is None else list(items))
        except InputError as error:
            return [CollatedRow(error=str(error))] * size
        sequences = _split_batch(self._images.annotate(batch))
        if self._loader.batch_size is None:
            return [CollatedRow(sequences=[sequence]) for sequence in sequences]
        if len(sequences) in (size, 2 * size):  # All that are chosen, then all that are rejected.
            return [CollatedRow(sequences=sequences[index::size]) for index in range(size)]
        if size == 1:
            error_text = f"The collator makes {len(sequences)} sequences of this one row."
            return [CollatedRow(error=error_text)]
        # It joins or drops rows, so a row can be told apart only in a batch of its own.
        rows = []
        for item in items:
            rows += self._collate([item])
        return rows


def _split_batch(batch: Any) -> list[Row]:
    """Splits a batch into a dict for each of its sequences."""
    if getattr(batch, "ndim", 0) == 2:
        batch = {"input_ids": batch}
    if not (isinstance(batch, Mapping) and ("input_ids" in batch or "labels" in batch)):
        content = quote_all(list(batch), 12) if isinstance(batch, Mapping) else quote(batch)
        raise InputError(
            f"A batch must be a dict with input_ids or labels; this one has {content}. If the "
            "trainer tokenizes or generates only while it trains, scan its dataset instead."
        )
    columns = select_row_columns(batch)
    size = len(columns.get("input_ids", columns.get("labels", ())))
    fitting = {name: column for name, column in columns.items() if len(column) == size}
    return list(transpose(fitting))
