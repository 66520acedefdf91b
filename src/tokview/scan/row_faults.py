"""The faults of one sequence, for the counts of a scan and for the notes of its trace."""

from collections.abc import Iterator, Sequence
from itertools import compress, islice, pairwise

from tokview.backends.snapshot import Snapshot
from tokview.core.choices import FAULTS
from tokview.core.phrases import count
from tokview.data.rows import Row
from tokview.encoding.sequence_ends import SequenceEnds, find_positions
from tokview.encoding.trace import Trace
from tokview.scan.scan_input import ScanInput
from tokview.scan.sequences import Example, FaultNotes
from tokview.scan.text_rows import TextReader
from tokview.scan.turns import Found

_SAME_ANSWERS = "Chosen and rejected are the same tokens, so the row teaches no preference."
_TWO_ENDS = "SFTTrainer appends eos to a text unless the text ends with just that."


class FaultFinder:
    """Finds the faults of examples, for one tokenizer, one model and one way of cutting rows."""

    def __init__(self, snapshot: Snapshot, scan_input: ScanInput) -> None:
        self._state = snapshot.state
        self._needs = scan_input.needs
        self._ends = SequenceEnds(snapshot.state, self._needs.stops)
        self._cutting = scan_input.cutting
        self._turns = scan_input.turns
        self._unknown = snapshot.unknown_id()
        #: Then the ids come from the tokenizer, so each has a token.
        self._is_from_text = isinstance(scan_input.reader, TextReader)
        self._is_from_template = bool(scan_input.choice and scan_input.choice.is_chat)
        self._has_two_answers = scan_input.reader.parts == ("chosen", "rejected")
        self._is_collated = scan_input.is_collated
        self._is_decoder = self._needs.generates and not self._state.is_for_an_encoder
        self._needs_eos = self._needs.generates or bool(self._state.affixes.suffix)
        self._limit: int | None = (
            self._cutting.pending_length or self._state.settings["model_max_length"]
        )

    def find_in_row(self, examples: Sequence[Example]) -> list[FaultNotes]:
        """Finds the faults of each part of a row."""
        faults = list(map(self._find, examples))
        if self._has_two_answers and len(examples) == 2:
            chosen, rejected = (one.real_ids[: self._cutting.pending_length] for one in examples)
            if chosen == rejected:
                faults[0]["same_answers"] = faults[1]["same_answers"] = [_SAME_ANSWERS]
        return faults

    def _find(self, example: Example) -> FaultNotes:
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
            for fault, notes in self._check_sequence(ids, trained, example.is_target):
                if notes and fault not in found:
                    where = f"Sequence {number} of {len(sequences)}. " if len(sequences) > 1 else ""
                    found[fault] = [where + note for note in notes]
        if self._is_from_template and "wrong_markers" in found:  # A message has brought the second.
            found.pop("double_eos", None)
        return found

    def _check_sequence(
        self, ids: Sequence[int], trained: Sequence[int] | None, is_target: bool
    ) -> Found:
        """Yields faults with their notes. One without notes was looked for, and is not there."""
        yield "double_bos", self._ends.second_bos_notes(ids)
        if not self._cutting.is_running_text:
            yield from self._check_ends(ids)
        yield from self._check_markers(ids, trained)
        yield from self._check_length(len(ids), trained, is_target)
        yield from self._check_loss(ids, trained, is_target)
        if self._unknown is not None and self._unknown in ids:
            yield "unknown", [f"It holds the unknown token, {self._ends.name(self._unknown)}."]
        elif ids and not self._is_from_text and (min(ids) < 0 or max(ids) >= self._state.span):
            yield "unknown", [f"It holds an id with no token; ids end at {self._state.span - 1}."]
        elif ids and self._needs.rows is not None and max(ids) >= self._needs.rows:
            yield "unknown", [f"The model has no row for {self._ends.name(max(ids))}."]

    def _check_ends(self, ids: Sequence[int]) -> Found:
        """Looks for a missing bos or eos, and tells that from one which the trainer cut off."""
        cutting = self._cutting
        no_eos = self._ends.no_eos_notes(ids) if self._needs_eos else []
        is_full = cutting.is_done and len(ids) == cutting.max_length
        if is_full and cutting.splits:
            return
        if is_full and (no_eos or cutting.keeps_end):
            side = "start" if cutting.keeps_end else "end"
            yield "answer_cut", [f"The trainer cut its {side} off at {count(len(ids), 'token')}."]
            return
        yield "no_eos", no_eos
        if ids and not cutting.splits:
            yield "no_bos", self._ends.no_bos_notes(ids)

    def _check_markers(self, ids: Sequence[int], trained: Sequence[int] | None) -> Found:
        """Looks for a second eos, and holds what comes before it against the template."""
        second = self._ends.find_second_eos(ids)
        if second is not None:
            if trained is None or trained[second]:  # Otherwise it is padding.
                name = self._ends.name(ids[second])
                cause = "" if self._is_from_template else _TWO_ENDS
                yield "double_eos", [f"It ends with {name} twice. {cause}".strip()]
            ids = ids[:second]
        if not self._is_from_template:
            yield from self._turns.check_ids(ids, trained)
        if not self._is_from_text:
            yield from self._turns.check_opening(ids)

    def _check_length(self, size: int, trained: Sequence[int] | None, is_target: bool) -> Found:
        if self._limit and size > self._limit:
            notes = _describe_cut(size, trained, self._limit)
            yield "answer_cut", notes
            if notes or self._cutting.pending_length:
                size = self._limit
        positions = self._needs.target_positions if is_target else self._needs.positions
        if positions and size > positions:
            yield "too_long", [f"It has {size:,} tokens, and the model {positions:,} positions."]

    def _check_loss(
        self, ids: Sequence[int], trained: Sequence[int] | None, is_target: bool
    ) -> Found:
        """Looks at what the loss sees, after the shift that the model itself makes."""
        is_shifted = self._is_decoder and not is_target  # Nothing predicts its first token.
        if not ids or (trained is not None and 1 not in islice(trained, int(is_shifted), None)):
            yield "nothing_to_train", ["Nothing to train on: the loss sees no token."]
            return
        if is_target and self._is_collated and ids[0] == self._needs.decoder_start:
            name = self._ends.name(ids[0])
            yield "double_bos", [f"The labels start with {name}, which the model puts first again."]
        if trained is None:
            return
        if self._is_decoder and 0 in trained:
            yield "eos_not_trained", self._ends.untrained_eos_notes(ids, trained)
        if self._is_from_text:
            return
        for kind, id_ in self._needs.placeholders.items():
            if any(trained[position] for position in find_positions(ids, id_)):
                note = f"The loss sees the {kind}'s placeholders. Their labels should be -100."
                yield "placeholder_trained", [note]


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
    faults = finder.find_in_row(examples)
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
