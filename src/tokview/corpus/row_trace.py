"""One row as a `Trace`, whose notes are the very faults that the scan counts."""

from collections.abc import Iterator

from tokview.core.choices import FAULTS
from tokview.core.phrases import count
from tokview.corpus.example import Example
from tokview.corpus.faults import Judge
from tokview.corpus.rows import Record
from tokview.corpus.source import Source
from tokview.tracing.trace import Trace


def row_trace(source: Source, judge: Judge, record: Record, part: int) -> Trace:
    example, whole = source.reader.trace(record, part)
    found = judge.faults(example)
    warnings = [note for fault in FAULTS for note in found.get(fault, ())]
    warnings += _in_other_parts(source, judge, record, part)
    most = None if source.cutting.is_done else source.cutting.max_length
    return whole._as_row(example.trained, most, warnings, [*example.remarks, *_packing(example)])


def _in_other_parts(source: Source, judge: Judge, record: Record, shown: int) -> Iterator[str]:
    """A click on a fault leads to the row, whichever of its parts has it."""
    names = source.reader.parts
    examples = source.reader.examples([record])[0] if names else []
    for at, (name, example) in enumerate(zip(names, examples, strict=False)):
        only_there = judge.faults(example).keys() - judge.faults(examples[shown]).keys()
        if at != shown and only_there:
            labels = ", ".join(label for fault, label in FAULTS.items() if fault in only_there)
            yield f"In this row's {name} part: {labels}."


def _packing(example: Example) -> list[str]:
    starts = [at for at in example.starts if not example.attention or example.attention[at]]
    return [f"{count(len(starts) + 1, 'sequence')} are packed into this row."] if starts else []
