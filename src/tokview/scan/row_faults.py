"""The faults of one sequence, for the counts of a scan and for the notes of its trace."""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress, pairwise

from tokview.backends.snapshot import Snapshot
from tokview.core.choices import FAULTS, Fault
from tokview.core.phrases import count
from tokview.data.rows import Record
from tokview.encoding.sequence_ends import Ends
from tokview.encoding.trace import Trace
from tokview.scan.scan_input import Source
from tokview.scan.sequences import Cutting, Example, Found


class Judge:
    def __init__(
        self, snapshot: Snapshot, cutting: Cutting, stops: Collection[int], *, trusts_ids: bool
    ) -> None:
        """`trusts_ids` where they come from the tokenizer, and so have tokens."""
        self._state, self._ends, self._cutting = (
            snapshot.state,
            Ends(snapshot.state, stops),
            cutting,
        )
        self._unknown, self._trusts_ids = snapshot.unknown_id(), trusts_ids
        self._is_decoder = not self._state.is_for_an_encoder
        own = None if cutting.is_done else cutting.max_length
        self._limit: int | None = own or self._state.settings["model_max_length"]

    def faults(self, example: Example) -> Found:
        found = dict(example.found)
        if example.attention is None and not example.starts:
            sequences = [(example.ids, example.trained)]
        else:
            sequences = list(_sequences(example))
            if padded := example.trained_padding:
                found["padding_trained"] = [
                    f"The loss sees {count(padded, 'token')} of padding. "
                    "Their labels should be -100."
                ]
        for number, (ids, trained) in enumerate(sequences, 1):
            for fault, notes in self._in_sequence(ids, trained):
                if notes and fault not in found:
                    where = f"Sequence {number} of {len(sequences)}. " if len(sequences) > 1 else ""
                    found[fault] = [where + note for note in notes]
        return found

    def _in_sequence(
        self, ids: Sequence[int], trained: Sequence[int] | None
    ) -> Iterator[tuple[Fault, list[str]]]:
        ends, cutting = self._ends, self._cutting
        yield "double_bos", ends.second_bos_notes(ids)
        if not cutting.is_running_text:
            no_eos, is_full = (
                ends.no_eos_notes(ids),
                cutting.is_done and len(ids) == cutting.max_length,
            )
            if is_full and (no_eos or cutting.keeps_end):
                side = "start" if cutting.keeps_end else "end"
                yield (
                    "answer_cut",
                    [f"The trainer cut its {side} off at {count(len(ids), 'token')}."],
                )
            else:
                yield "no_eos", no_eos
                yield "no_bos", ends.no_bos_notes(ids) if ids else []
        if self._limit and len(ids) > self._limit:
            yield from self._cut(len(ids), trained, self._limit)
        if not ids or (trained is not None and 1 not in trained):
            yield "nothing_to_train", ["Nothing to train on: the loss sees no token."]
        elif trained is not None and self._is_decoder and 0 in trained:
            yield "eos_not_trained", ends.untrained_eos_notes(ids, trained)
        if self._unknown is not None and self._unknown in ids:
            yield "unknown", [f"It holds the unknown token, {ends.name(self._unknown)}."]
        elif ids and not self._trusts_ids and not 0 <= min(ids) <= max(ids) < self._state.span:
            yield "unknown", [f"It holds an id with no token; ids end at {self._state.span - 1}."]

    def _cut(
        self, size: int, trained: Sequence[int] | None, limit: int
    ) -> Iterator[tuple[Fault, list[str]]]:
        lost = size - limit if trained is None else sum(trained[limit:])
        if lost:
            what = count(lost, "token" if trained is None else "trained token")
            is_all = trained is not None and 1 not in trained[:limit]
            rest = " None is left." if is_all else ""
            yield "answer_cut", [f"The max length of {limit:,} cuts off {what}.{rest}"]


def _sequences(example: Example) -> Iterator[tuple[list[int], list[int] | None]]:
    """Those of a packed row, or the only one, without padding."""
    seen, trained = example.attention or [1] * len(example.ids), example.trained
    for start, stop in pairwise([0, *example.starts, len(example.ids)]):
        kept = seen[start:stop]
        if 1 in kept or not start:
            ids = list(compress(example.ids[start:stop], kept))
            yield ids, trained and list(compress(trained[start:stop], kept))


def row_trace(source: Source, judge: Judge, record: Record, part: int) -> Trace:
    [examples] = source.reader.examples([record])
    faults, example = list(map(judge.faults, examples)), examples[part]
    warnings = [note for fault in FAULTS for note in faults[part].get(fault, ())]
    warnings += _in_other_parts(source.reader.parts, faults, faults[part])
    whole = source.reader.trace(record, part, example)
    most = None if source.cutting.is_done else source.cutting.max_length
    return whole._as_row(example.trained, most, warnings, [*example.remarks, *_packing(example)])


def _in_other_parts(names: Sequence[str], faults: list[Found], shown: Found) -> Iterator[str]:
    """A click on a fault leads to the row, whichever of its parts has it."""
    for name, found in zip(names, faults, strict=False):
        if only_there := found.keys() - shown.keys():
            labels = ", ".join(label for fault, label in FAULTS.items() if fault in only_there)
            yield f"In this row's {name} part: {labels}."


def _packing(example: Example) -> list[str]:
    starts = [at for at in example.starts if not example.attention or example.attention[at]]
    return [f"{count(len(starts) + 1, 'sequence')} are packed into this row."] if starts else []
