"""The rows of a trainer or a DataLoader, as its collator hands them to the model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any

from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.phrases import quote, quoted
from tokview.data.rows import Record, Rows, StreamedRows, by_row, transposed
from tokview.model.live.collators import Loader, own_randomness, private_copy


class Collated(dict[str, Any]):
    """One row of the dataset: its `sequences` in the batch, or the collator's `error`."""


class Batches:
    def __init__(self, loader: Loader, snapshot: Snapshot, tokenizer: Any) -> None:
        self._loader, self._size = loader, loader.batch_size or 1
        self._stand_ins = {id(tokenizer): snapshot.new_twin()} if tokenizer is not None else {}

    def rows(self) -> Rows:
        loader = self._loader
        if loader.is_stream or loader.batch_size is None:
            return StreamedRows(self._streamed)
        return Rows(len(loader.dataset), self._between)

    def _between(self, start: int, stop: int) -> Iterator[Record]:
        dataset, size = self._loader.dataset, self._size
        for first in range(start - start % size, min(stop, len(dataset)), size):
            with own_randomness(first):
                items = [dataset[at] for at in range(first, min(first + size, len(dataset)))]
                records = self._collated(items)
            yield from records[max(0, start - first) : stop - first]

    def _streamed(self) -> Iterator[Record]:
        dataset = self._loader.dataset
        with own_randomness(0):
            if self._loader.is_stream:
                stream = iter(private_copy(dataset, self._stand_ins))
            else:
                stream = (dataset[at] for at in range(len(dataset)))
        for number in count(1):
            with own_randomness(number):
                items = list(islice(stream, self._size))
                records = self._collated(items) if items else []
            if not records:
                return
            yield from records

    def _collated(self, items: Sequence[Any]) -> list[Collated]:
        try:
            with failing_as(InputError, "The collator failed on this row's batch"):
                collate = private_copy(self._loader.collate, self._stand_ins)
                batch = collate(items[0] if self._loader.batch_size is None else list(items))
        except InputError as error:
            return [Collated(error=str(error))] * len(items)
        sequences, size = _sequences(batch), len(items)
        if self._loader.batch_size is None:
            return [Collated(sequences=[one]) for one in sequences]
        if len(sequences) in (size, 2 * size):  # All that are chosen, then all that are rejected.
            return [Collated(sequences=sequences[at::size]) for at in range(size)]
        if size > 1:  # It joins or drops rows, so only by itself can a row be told apart.
            return [record for item in items for record in self._collated([item])]
        return [Collated(error=f"The collator makes {len(sequences)} sequences of this one row.")]


def _sequences(batch: Any) -> list[Record]:
    if getattr(batch, "ndim", 0) == 2:
        batch = {"input_ids": batch}
    if not (isinstance(batch, Mapping) and ("input_ids" in batch or "labels" in batch)):
        has = quoted(list(batch), 12) if isinstance(batch, Mapping) else quote(batch)
        raise InputError(
            f"A batch must be a dict with input_ids or labels; this one has {has}. If the trainer "
            "tokenizes or generates only while it trains, scan its dataset instead."
        )
    columns = by_row(batch)
    size = len(columns.get("input_ids", columns.get("labels", ())))
    return list(transposed({name: rows for name, rows in columns.items() if len(rows) == size}))
