"""Reads rows that hold ids already: a dataset's, or a collator's."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, compress
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.phrases import count, quote
from tokview.data.rows import Record, plain, value_in
from tokview.encoding.decode_ids import as_ids, decode_ids
from tokview.encoding.trace import IGNORED_LABEL, Trace
from tokview.scan.layouts import Choice, has_targets
from tokview.scan.sequences import Example

_LOSS_MASKS = ("assistant_masks", "completion_mask")
_BESIDE = ("labels", "attention_mask", "position_ids", "seq_lengths", *_LOSS_MASKS)
_HOW = (
    "The ids are read as they are. Labels say what is trained, or else every mask together. A "
    "collator may still change them, so only a trainer's own batches are certain."
)


class TokenizedReader:
    def __init__(self, snapshot: Snapshot, choice: Choice) -> None:
        self._snapshot, self._state, self._choice = snapshot, snapshot.state, choice
        self._pad, self._eos = (self._state.role_id(f"{name}_token") for name in ("pad", "eos"))
        #: A language model's collator makes labels of the ids.
        self._trains_all = not self._state.is_for_an_encoder
        self.reading, self.remarks = str(choice), [_HOW]
        self.parts: tuple[str, ...] = ("input", "target") if len(choice.columns) == 2 else ()
        self.wanted = {*choice.columns, *_BESIDE}

    def examples(self, records: Sequence[Record]) -> list[list[Example]]:
        return [list(self._parts(record)) for record in records]

    def trace(self, record: Record, part: int, example: Example) -> Trace:
        return decode_ids(self._snapshot, example.ids, attention=example.attention)

    def _parts(self, record: Record) -> Iterator[Example]:
        *inputs, last = (as_ids(value_in(record, column)) for column in self._choice.columns)
        if self._choice.layout == "tokenized":
            yield self._labelled(record, last)
            return
        for ids in inputs:
            yield Example(ids, None, self._attention(_numbers(record, "attention_mask"), ids, ()))
        target = [id_ for id_ in last if id_ != IGNORED_LABEL]
        yield Example(target, [1] * len(target), self._attention(None, target, ()))

    def _labelled(self, record: Record, ids: list[int]) -> Example:
        example, beside = Example(ids, None), {}
        for name in ("attention_mask", "labels", *_LOSS_MASKS):
            values = _numbers(record, name)
            if values is None or len(values) == len(ids):
                beside[name] = values
                continue
            example.found.setdefault("labels_mismatch", []).append(
                f"{quote(name)} has {count(len(values), 'value')} for {count(len(ids), 'id')}."
            )
            if name == "labels" and set(values) <= {IGNORED_LABEL}:
                example.trained = [0] * len(ids)
        example.starts = _starts(record, len(ids), beside.get("attention_mask"))
        example.attention = self._attention(beside.get("attention_mask"), ids, example.starts)
        if (labels := beside.get("labels")) is not None:
            example.trained = [int(label != IGNORED_LABEL) for label in labels]
            if self._labels_are_the_ids and (note := _unlike(example, labels)):
                example.found.setdefault("labels_mismatch", []).append(note)
        elif masks := [mask for name in _LOSS_MASKS if (mask := beside.get(name))]:
            example.trained = [int(all(bits)) for bits in zip(*masks, strict=True)]
        elif self._trains_all and "labels" not in record:
            example.trained = example.attention or [1] * len(ids)
        return example

    @property
    def _labels_are_the_ids(self) -> bool:
        """An encoder's labels are tags, or the words behind its masks."""
        return not self._state.is_for_an_encoder

    def _attention(
        self, mask: list[int] | None, ids: list[int], starts: Sequence[int]
    ) -> list[int] | None:
        """Pad tokens at either end are padding, whatever the mask says."""
        pad, first, last = self._pad, 0, len(ids)
        mask = mask if mask and len(mask) == len(ids) else None
        if mask and 0 in mask:
            return mask
        while last and ids[last - 1] == pad:
            last -= 1
        if pad == self._eos and last < len(ids) and last not in starts:
            last += 1  # The first of them ends the text.
            last += last + 1 == len(ids) and last not in starts  # Two may be a doubled eos.
        while first < last and ids[first] == pad and self._pads_the_start(ids, first):
            first += 1
        if (first, last) == (0, len(ids)):
            return None
        return [0] * first + [1] * (last - first) + [0] * (len(ids) - last)

    def _pads_the_start(self, ids: list[int], at: int) -> bool:
        """Where pad is eos or bos too, the last of them may open the text."""
        has_other_role = len(self._state.roles_by_id.get(ids[at], ())) > 1
        return not has_other_role or ids[at + 1 : at + 2] == [ids[at]]


class BatchReader(TokenizedReader):
    def __init__(
        self,
        snapshot: Snapshot,
        first: Sequence[Record],
        whose: str,
        *,
        keeps_padding: bool,
        is_seq2seq: bool,
    ) -> None:
        rows = [record["sequences"] for record in first if "sequences" in record]
        sequences = [one for row in rows for one in row]
        choice = Choice("tokenized", ("input_ids",))
        if sequences and (is_seq2seq or has_targets(snapshot.state, sequences)):
            names = tuple(name for name in ("input_ids", "labels") if name in sequences[0])
            choice = Choice("seq2seq", names)
        super().__init__(snapshot, choice)
        self._trains_all, self._keeps_padding = False, keeps_padding
        if rows and len(rows[0]) == 2 and not self.parts:
            self.parts = ("chosen", "rejected")
        self.reading = f"the {whose}'s own batches"
        self.remarks = ["These are the ids and labels after the collator, in the dataset's order."]

    def _parts(self, record: Record) -> Iterator[Example]:
        if "error" in record:
            raise InputError(record["error"])
        for sequence in record["sequences"]:
            for example in super()._parts(sequence):
                yield example if self._keeps_padding else _without_idle_padding(example)


def _without_idle_padding(example: Example) -> Example:
    """How much padding a row gets depends on the shuffle, and it matters only if it is trained."""
    kept, trained = example.attention, example.trained
    if not kept or example.trained_padding:
        return example
    starts = [sum(kept[:start]) for start in example.starts if kept[start]]
    ids, trained = list(compress(example.ids, kept)), trained and list(compress(trained, kept))
    return Example(ids, trained, None, starts, example.found)


def _numbers(record: Record, column: str) -> list[int] | None:
    """None for what has no whole number a token, such as a class, a score or a matrix."""
    value: Any = record.get(column)
    if isinstance(value, str):
        return as_ids(value) if value[:1] == "[" else None
    value = plain(value) if getattr(value, "ndim", 1) == 1 else None
    if not isinstance(value, list) or not set(map(type, value)) <= {int, bool, float}:
        return None
    is_scores = column == "labels" and float in map(type, value)
    return None if is_scores else list(map(int, value))


def _starts(record: Record, size: int, attention: list[int] | None) -> list[int]:
    if (lengths := _numbers(record, "seq_lengths")) and sum(lengths) == size:
        return [start for start in accumulate(lengths) if 0 < start < size]
    positions = _numbers(record, "position_ids")
    if not positions or len(positions) != size or positions.count(0) < 2:
        return []
    seen = attention or [1] * size
    return [at for at in range(1, size) if positions[at] == 0 and seen[at] and seen[at - 1]]


def _unlike(example: Example, labels: list[int]) -> str | None:
    ids, seen = example.ids, example.attention or [1] * len(labels)
    real = [at for at, label in enumerate(labels) if label != IGNORED_LABEL and seen[at]]
    odd = next((at for at in real if labels[at] != ids[at]), None)
    if odd is None:
        return None
    if all(labels[at] == ids[at + 1] for at in real if at + 1 < len(ids) and seen[at + 1]):
        return "The labels are the ids shifted by one, and a transformers model shifts them again."
    return f"The label at position {odd} is {labels[odd]}, and the id there is {ids[odd]}."
