"""Reads rows that hold ids already: a dataset's, or a collator's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, compress
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.phrases import count, quote
from tokview.core.row_values import to_plain
from tokview.data.rows import Row, require_value
from tokview.encoding.decode_ids import as_ids, decode_ids
from tokview.encoding.trace import IGNORED_LABEL, Trace
from tokview.scan.images import MISMATCH_COLUMN
from tokview.scan.layouts import LayoutChoice, has_targets
from tokview.scan.sequences import Example

_LOSS_MASKS = ("assistant_masks", "completion_mask")
_BESIDE = ("labels", "attention_mask", "position_ids", "seq_lengths", "decoder_input_ids")
_HOW = (
    "The ids are read as they are. Labels say what is trained, or else every mask together. A "
    "collator may still change them, so only a trainer's own batches are certain."
)
_NOT_SHIFTED = "decoder_input_ids are the labels without a shift, so the decoder sees each answer."


class TokenizedReader:
    """Makes examples of a dataset's ids, and of the labels and masks beside them."""

    def __init__(self, snapshot: Snapshot, choice: LayoutChoice) -> None:
        self._snapshot = snapshot
        self._state = snapshot.state
        self._choice = choice
        self._pad = self._state.role_id("pad_token")
        self._eos = self._state.role_id("eos_token")
        #: A language model's collator makes labels of the ids.
        self._trains_all = not self._state.is_for_an_encoder
        #: An encoder's labels are tags, or the words behind its masks.
        self._labels_are_the_ids = not self._state.is_for_an_encoder
        self.description = str(choice)
        self.remarks = [_HOW]
        self.parts: tuple[str, ...] = ("input", "target") if len(choice.columns) == 2 else ()
        self.wanted = {*choice.columns, *_BESIDE, *_LOSS_MASKS, MISMATCH_COLUMN}

    def read_examples(self, rows: Sequence[Row]) -> list[list[Example]]:
        return [list(self._read_parts(row)) for row in rows]

    def trace(self, row: Row, part: int, example: Example) -> Trace:
        return decode_ids(self._snapshot, example.ids, attention=example.attention)

    def _read_parts(self, row: Row) -> Iterator[Example]:
        """Yields a row's one example, or an encoder-decoder's input and target."""
        *inputs, last = (as_ids(require_value(row, column)) for column in self._choice.columns)
        if self._choice.layout == "tokenized":
            yield self._read_labelled(row, last)
            return
        for ids in inputs:
            mask = _read_numbers(row, "attention_mask")
            yield Example(ids, None, self._find_attention(mask, ids, starts=()))
        target = [id_ for id_ in last if id_ != IGNORED_LABEL]
        example = Example(target, [1] * len(target), self._find_attention(None, target, starts=()))
        example.is_target = True
        given = _read_numbers(row, "decoder_input_ids")
        if given and len(target) > 1 and given[: len(target)] == target:
            example.faults["labels_mismatch"] = [_NOT_SHIFTED]
        yield example

    def _read_labelled(self, row: Row, ids: list[int]) -> Example:
        """Makes an example of the ids, with the masks and labels that are as long as they are."""
        example = Example(ids, None)
        mismatches = []
        beside: dict[str, list[int]] = {}
        for name in ("attention_mask", "labels", *_LOSS_MASKS):
            values = _read_numbers(row, name)
            if values is None:
                continue
            if len(values) == len(ids):
                beside[name] = values
                continue
            mismatches.append(
                f"{quote(name)} has {count(len(values), 'value')} for {count(len(ids), 'id')}."
            )
            if name == "labels" and set(values) <= {IGNORED_LABEL}:
                example.trained = [0] * len(ids)

        attention = beside.get("attention_mask")
        example.starts = _find_starts(row, len(ids), attention)
        if attention and (hidden := self._find_hidden(attention, ids, example.starts, beside)):
            token = quote(self._state.token(ids[hidden[0]]))
            example.faults["hidden_tokens"] = [
                f"The attention mask hides {token} at position {hidden[0]}, which is no padding. A "
                "mask that is made by comparing ids with the pad id does that if pad is eos."
            ]
            attention = list(attention)
            for position in hidden:
                attention[position] = 1
        example.attention = self._find_attention(attention, ids, example.starts)
        if mismatch := row.get(MISMATCH_COLUMN):
            example.faults["images_mismatch"] = [mismatch.note]

        loss_masks = [beside[name] for name in _LOSS_MASKS if beside.get(name)]
        if "labels" in beside:
            example.trained = [int(label != IGNORED_LABEL) for label in beside["labels"]]
            if self._labels_are_the_ids:
                mismatches += _compare_labels(example, beside["labels"])
        elif loss_masks:
            example.trained = [int(all(bits)) for bits in zip(*loss_masks, strict=True)]
        elif self._trains_all and "labels" not in row:
            example.trained = example.attention or [1] * len(ids)
        if mismatches:
            example.faults["labels_mismatch"] = mismatches
        return example

    def _find_hidden(
        self, mask: list[int], ids: list[int], starts: Sequence[int], beside: dict[str, list[int]]
    ) -> list[int]:
        """Finds the tokens that the mask hides and that are no padding, which lies at the ends."""
        if 0 not in mask or 1 not in mask or starts:
            return []
        first = mask.index(1)
        end = len(mask) - mask[::-1].index(1)
        hidden = []
        if 0 in mask[first:end]:
            inner = (position for position in range(first, end) if not mask[position])
            hidden = [at for at in inner if ids[at] != self._pad or self._pad == self._eos]
        if end == len(ids) or not ids[end] == self._eos == self._pad or ids[end - 1] == self._eos:
            return hidden
        # The first pad is the text's own eos if others are hidden too, or if it alone is learned.
        labels = beside.get("labels", [])[end:]
        is_learned = labels[:1] == [self._eos] and labels.count(self._eos) == 1
        return [*hidden, end] if hidden or is_learned else hidden

    def _find_attention(
        self, mask: list[int] | None, ids: list[int], starts: Sequence[int]
    ) -> list[int] | None:
        """Gives a mask with 0 for padding, or None if there is none.

        Unless the row's own mask marks some padding, the pad tokens at either end are that.
        """
        if mask and len(mask) == len(ids) and 0 in mask:
            return mask
        end = self._find_end_of_text(ids, starts)
        start = 0
        while start < end and self._is_leading_padding(ids, start):
            start += 1
        if start == 0 and end == len(ids):
            return None
        return [0] * start + [1] * (end - start) + [0] * (len(ids) - end)

    def _find_end_of_text(self, ids: list[int], starts: Sequence[int]) -> int:
        """Finds where the padding on the right begins."""
        pad = self._pad
        end = len(ids)
        while end and ids[end - 1] == pad:
            end -= 1
        if pad == self._eos and end < len(ids) and end not in starts:
            end += 1  # The first of them ends the text.
            may_be_doubled_eos = end + 1 == len(ids) and end not in starts
            if may_be_doubled_eos:
                end += 1
        return end

    def _is_leading_padding(self, ids: list[int], position: int) -> bool:
        id_ = ids[position]
        if id_ != self._pad:
            return False
        # Where pad is eos or bos too, the last of them may open the text.
        has_other_role = len(self._state.roles_by_id.get(id_, ())) > 1
        return not has_other_role or ids[position + 1 : position + 2] == [id_]


class BatchReader(TokenizedReader):
    """Makes examples of the sequences that a collator has made of each row."""

    def __init__(
        self,
        snapshot: Snapshot,
        first: Sequence[Row],
        whose: str,
        *,
        keeps_padding: bool,
        is_seq2seq: bool,
    ) -> None:
        sequences_by_row = [row["sequences"] for row in first if "sequences" in row]
        sequences = list(chain.from_iterable(sequences_by_row))
        choice = LayoutChoice("tokenized", ("input_ids",))
        if sequences and (is_seq2seq or has_targets(snapshot.state, sequences)):
            names = tuple(name for name in ("input_ids", "labels") if name in sequences[0])
            choice = LayoutChoice("seq2seq", names)
        super().__init__(snapshot, choice)
        self._trains_all = False
        self._keeps_padding = keeps_padding
        if sequences_by_row and len(sequences_by_row[0]) == 2 and not self.parts:
            self.parts = ("chosen", "rejected")
        self.description = f"the {whose}'s own batches"
        self.remarks = ["These are the ids and labels after the collator, in the dataset's order."]

    def _read_parts(self, row: Row) -> Iterator[Example]:
        if "error" in row:
            raise InputError(row["error"])
        for sequence in row["sequences"]:
            for example in super()._read_parts(sequence):
                yield example if self._keeps_padding else _drop_idle_padding(example)


def _drop_idle_padding(example: Example) -> Example:
    """Drops an example's padding, unless the loss sees it. Its amount depends on the shuffle."""
    attention = example.attention
    if not attention or example.trained_padding:
        return example
    ids = example.real_ids
    trained = None if example.trained is None else list(compress(example.trained, attention))
    starts = [sum(attention[:start]) for start in example.starts if attention[start]]
    return replace(example, ids=ids, trained=trained, attention=None, starts=starts)


def _read_numbers(row: Row, column: str) -> list[int] | None:
    """Reads a cell with a whole number for each token. Gives None for a score or a matrix."""
    value: Any = row.get(column)
    if isinstance(value, str):
        return as_ids(value) if value[:1] == "[" else None
    value = to_plain(value) if getattr(value, "ndim", 1) == 1 else None
    if not isinstance(value, list) or not set(map(type, value)) <= {int, bool, float}:
        return None
    is_scores = column == "labels" and float in map(type, value)
    return None if is_scores else list(map(int, value))


def _find_starts(row: Row, size: int, attention: list[int] | None) -> list[int]:
    """Finds where the second and later sequences of a packed row start."""
    lengths = _read_numbers(row, "seq_lengths")
    if lengths and sum(lengths) == size:
        return [start for start in accumulate(lengths) if 0 < start < size]
    position_ids = _read_numbers(row, "position_ids")
    if not position_ids or len(position_ids) != size or position_ids.count(0) < 2:
        return []
    # Padding may be at position 0 too, so only a 0 between two real tokens starts a sequence.
    is_real = attention or [1] * size
    zeros = [index for index in range(1, size) if position_ids[index] == 0]
    return [index for index in zeros if is_real[index] and is_real[index - 1]]


def _compare_labels(example: Example, labels: list[int]) -> list[str]:
    """Says how the labels that the loss sees differ from the ids, if they do."""
    ids = example.ids
    is_real = example.attention or [1] * len(labels)
    trained = [i for i, label in enumerate(labels) if label != IGNORED_LABEL and is_real[i]]
    odd = next((i for i in trained if labels[i] != ids[i]), None)
    if odd is None:
        return []
    with_next = (i for i in trained if i + 1 < len(ids) and is_real[i + 1])
    if all(labels[i] == ids[i + 1] for i in with_next):
        return [
            "The labels are the ids shifted by one, and a transformers model shifts them again."
        ]
    return [f"The label at position {odd} is {labels[odd]}, and the id there is {ids[odd]}."]
