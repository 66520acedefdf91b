"""One row as a `Trace`, whose notes are the very faults that the scan counts."""

from collections.abc import Iterator, Sequence

from tokview.core.choices import FAULTS
from tokview.core.phrases import count
from tokview.data.rows import Record
from tokview.encoding.trace import Trace
from tokview.scan.row_faults import Judge
from tokview.scan.scan_input import Source
from tokview.scan.sequences import Example, Found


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
