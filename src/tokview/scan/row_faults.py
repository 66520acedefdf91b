"""The faults of one sequence, for the counts of a scan and for the notes of its trace."""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress, pairwise

from tokview.backends.snapshot import Snapshot
from tokview.core.choices import FAULTS, Fault
from tokview.core.phrases import count
from tokview.data.rows import Row
from tokview.encoding.sequence_ends import SequenceEnds
from tokview.encoding.trace import Trace
from tokview.scan.scan_input import ScanInput
from tokview.scan.sequences import Cutting, Example, FaultNotes


class FaultFinder:
    """Finds the faults of examples, for one tokenizer and one way of cutting the rows."""

    def __init__(
        self, snapshot: Snapshot, cutting: Cutting, stops: Collection[int], *, trusts_ids: bool
    ) -> None:
        """Pass `trusts_ids` if the ids come from the tokenizer, so that each has a token."""
        self._state = snapshot.state
        self._ends = SequenceEnds(snapshot.state, stops)
        self._cutting = cutting
        self._unknown = snapshot.unknown_id()
        self._trusts_ids = trusts_ids
        self._is_decoder = not self._state.is_for_an_encoder
        self._limit: int | None = cutting.pending_length or self._state.settings["model_max_length"]

    def find(self, example: Example) -> FaultNotes:
        """Finds an example's faults. In a packed row, the first sequence with one explains it."""
        found = dict(example.faults)
        if example.attention is None and not example.starts:
            sequences = [(example.ids, example.trained)]
        else:
            sequences = list(_unpack(example))
            if padded := example.trained_padding:
                found["padding_trained"] = [
                    f"The loss sees {count(padded, 'token')} of padding. "
                    "Their labels should be -100."
                ]
        for number, (ids, trained) in enumerate(sequences, 1):
            for fault, notes in self._check_sequence(ids, trained):
                if notes and fault not in found:
                    where = f"Sequence {number} of {len(sequences)}. " if len(sequences) > 1 else ""
                    found[fault] = [where + note for note in notes]
        return found

    def _check_sequence(
        self, ids: Sequence[int], trained: Sequence[int] | None
    ) -> Iterator[tuple[Fault, list[str]]]:
        """Yields faults with their notes. One without notes was looked for, and is not there."""
        yield "double_bos", self._ends.second_bos_notes(ids)
        if not self._cutting.is_running_text:
            yield from self._check_ends(ids)
        if self._limit and len(ids) > self._limit:
            yield "answer_cut", _describe_cut(len(ids), trained, self._limit)
        if not ids or (trained is not None and 1 not in trained):
            yield "nothing_to_train", ["Nothing to train on: the loss sees no token."]
        elif trained is not None and self._is_decoder and 0 in trained:
            yield "eos_not_trained", self._ends.untrained_eos_notes(ids, trained)
        if self._unknown is not None and self._unknown in ids:
            yield "unknown", [f"It holds the unknown token, {self._ends.name(self._unknown)}."]
        elif ids and not self._trusts_ids and (min(ids) < 0 or max(ids) >= self._state.span):
            yield "unknown", [f"It holds an id with no token; ids end at {self._state.span - 1}."]

    def _check_ends(self, ids: Sequence[int]) -> Iterator[tuple[Fault, list[str]]]:
        """Looks for a missing bos or eos, and tells that from one which the trainer cut off."""
        cutting = self._cutting
        no_eos = self._ends.no_eos_notes(ids)
        is_full = cutting.is_done and len(ids) == cutting.max_length
        if is_full and (no_eos or cutting.keeps_end):
            side = "start" if cutting.keeps_end else "end"
            yield "answer_cut", [f"The trainer cut its {side} off at {count(len(ids), 'token')}."]
            return
        yield "no_eos", no_eos
        if ids:
            yield "no_bos", self._ends.no_bos_notes(ids)


def _describe_cut(size: int, trained: Sequence[int] | None, limit: int) -> list[str]:
    """Says what a cut at `limit` takes away, unless the loss sees none of that."""
    if trained is None:
        return [f"The max length of {limit:,} cuts off {count(size - limit, 'token')}."]
    cut_off = sum(trained[limit:])
    if not cut_off:
        return []
    note = f"The max length of {limit:,} cuts off {count(cut_off, 'trained token')}."
    if 1 not in trained[:limit]:
        note += " None is left."
    return [note]


def _unpack(example: Example) -> Iterator[tuple[list[int], list[int] | None]]:
    """Yields the ids and the loss mask of each sequence in a row, without padding."""
    attention = example.attention or [1] * len(example.ids)
    for start, stop in pairwise([0, *example.starts, len(example.ids)]):
        kept = attention[start:stop]
        if start > 0 and 1 not in kept:  # It is all padding.
            continue
        trained = example.trained
        if trained is not None:
            trained = list(compress(trained[start:stop], kept))
        yield list(compress(example.ids[start:stop], kept)), trained


def trace_row(scan_input: ScanInput, finder: FaultFinder, row: Row, part: int) -> Trace:
    """Traces one part of a row, with a note for each of its faults."""
    [examples] = scan_input.reader.read_examples([row])
    example = examples[part]
    faults = list(map(finder.find, examples))
    warnings: list[str] = []
    for fault in FAULTS:
        warnings += faults[part].get(fault, [])
    warnings += _describe_other_parts(scan_input.reader.parts, faults, faults[part])
    remarks = [*example.remarks, *_describe_packing(example)]
    trace = scan_input.reader.trace(row, part, example)
    return trace._as_trained(
        example.trained, scan_input.cutting.pending_length, warnings, remarks, example.starts
    )


def _describe_other_parts(
    names: Sequence[str], faults: list[FaultNotes], shown: FaultNotes
) -> Iterator[str]:
    """Names the faults that only other parts have, since a click on any of them leads here."""
    for name, found in zip(names, faults, strict=False):
        if only_there := found.keys() - shown.keys():
            labels = ", ".join(label for fault, label in FAULTS.items() if fault in only_there)
            yield f"In this row's {name} part: {labels}."


def _describe_packing(example: Example) -> list[str]:
    starts = example.starts
    if example.attention:
        starts = [start for start in starts if example.attention[start]]
    if not starts:
        return []
    return [f"{count(len(starts) + 1, 'sequence')} are packed into this row."]
