"""Reads ids in the forms that people have them, and decodes them."""

import operator
import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeVar

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.limits import check_text
from tokview.core.phrases import count, join_phrases, quote, quote_all
from tokview.encoding.trace import IGNORED_LABEL, NoEos, Trace
from tokview.encoding.traced_tokens import Details

T = TypeVar("T")
#: Larger numbers would lose digits on the way to the browser.
_LARGEST = 2**53
#: What is printed around ids: `tensor(`, `dtype=…`, `Out[3]:` and `batch[`.
_WRAPPING = re.compile(
    r"""\b(?:dtype|device|grad_fn|requires_grad)\s*=\s*(?:'[^']*'|"[^"]*"|[\w.<>]+)"""
    r"|\b(?:torch\.Size|TensorShape)\(\[[^\]]*\]\)"
    r"|(?m:^)[ \t]*\(\d+,[\d, ]*\)(?=\s+(?:\[|[A-Za-z.]+\())"
    r"|\b[A-Za-z_][\w.]{0,40}\s*\("
    r"|\bOut\s?\[\d+\]:"
    r"|\b[A-Za-z_]\w{0,40}\[(?=['\"])"
)
#: "Shape: (1, 3)" or "Labels size: torch.Size([3])". Values after it belong to its owner.
_NAMED_SHAPE = re.compile(
    r"""(?:\b(?P<owner>[A-Za-z_][\w. ]{0,60}?)[. ])?["']?\b(?:[Ss]hape|[Ss]ize)["']?\s*[:=]\s*"""
    r"(?:[\w.]*\([^)]{0,200}\)|\[[\d, ]*\]|\d+(?: ?x ?\d+)*)"
)
#: A key or a variable, up to its colon or equals sign.
_NAME = re.compile(r"""["']?\b([A-Za-z_][\w. ]{0,60}?)["']?\]?\s*[:=]""")
_BETWEEN_SEQUENCES = re.compile(r"\][\s,)]*\[")
#: pandas prints a row's number before each value, and perhaps a line with the dtype below them.
_PANDAS_FOOTER = re.compile(r"^(?:Name: .*?, )?(?:Length: \d+, )?dtype: \S+\s*\Z", re.MULTILINE)
_ROW_NUMBER = re.compile(r"^[ \t]*\d+[ \t]+(?=\S)", re.MULTILINE)
_NUMBERED_LIST = re.compile(r"^[ \t]*\d+[ \t]+\[", re.MULTILINE)
_FRAME_HEADER = re.compile(r"\A[ \t]*(\w+)[ \t]*\n")
#: The last word of a name as people print it, with the column that it means.
_USUAL_NAMES = {"ids": "input_ids", "label": "labels", "mask": "attention_mask"}
_AROUND = " \t\r\n,;[](){}"
_WORD = re.compile(r"[^\s,;\[\](){}]+")


def decode_sequences(snapshot: Snapshot, value: Any) -> list[Trace]:
    """Decodes each sequence of a batch.

    Labels and an attention mask that come with the ids, in their shape, mark the tokens.
    """
    columns = _read_columns(value)
    sequences = _read_id_sequences(columns)
    unused = ["decoder_input_ids"] if "decoder_input_ids" in columns else []
    marks = {}
    for name in ("attention_mask", "labels"):
        if name not in columns:
            continue
        aligned = _read_aligned(columns[name], sequences)
        if aligned is None:
            unused.append(name)
        else:
            marks[name] = aligned
    remarks = []
    if unused:
        remarks.append(
            f"Not shown, because they do not line up with input_ids: {join_phrases(unused)}. "
            "Ids among them can be decoded by themselves."
        )

    traces = []
    for index, ids in enumerate(sequences):
        attention = marks["attention_mask"][index] if "attention_mask" in marks else None
        labels = marks["labels"][index] if "labels" in marks else None
        no_eos: NoEos = "warning" if labels else "remark"
        trace = decode_ids(
            snapshot, ids, attention=attention, labels=labels, no_eos=no_eos, remarks=remarks
        )
        traces.append(trace)
    return traces


def decode_ids(
    snapshot: Snapshot,
    ids: list[int],
    *,
    attention: Sequence[int] | None = None,
    labels: Sequence[int] | None = None,
    no_eos: NoEos = "warning",
    remarks: Sequence[str] = (),
) -> Trace:
    """Traces one sequence. Ids that have no token are noted, and left out of the text."""
    known = [id_ for id_ in ids if snapshot.state.token(id_) is not None]
    remarks = list(remarks)
    warnings = []
    ignored = ids.count(IGNORED_LABEL)
    if ignored:
        remarks.append(f"{count(ignored, 'id')} of -100, the label that the loss ignores.")
    if strays := len(ids) - len(known) - ignored:
        warnings.append(
            f"{count(strays, 'id')} with no token; ids end at {snapshot.state.span - 1}."
        )
    trained = None if labels is None else [label != IGNORED_LABEL for label in labels]
    return Trace(
        snapshot,
        ids,
        calls.decode(snapshot, known),
        lambda: Details(ids, attention=attention, trained=trained),
        decoded_from_ids=True,
        remarks=remarks,
        warnings=warnings,
        no_eos=no_eos,
    )


def as_ids(value: Any) -> list[int]:
    """Converts one sequence of ids, in any of the forms that `decode` takes, to a list."""
    return take_only_sequence(_read_id_sequences(_read_columns(value)))


def take_only_sequence(batch: Sequence[T]) -> T:
    """Gives the one sequence of a batch, and refuses a batch of several."""
    if len(batch) > 1:
        raise InputError(
            f"This is a batch of {len(batch)} sequences; pass one of them, or use decode_batch()."
        )
    return batch[0]


def _read_columns(value: Any) -> Mapping[str, Any]:
    """Gives `input_ids`, `labels` and their like by name, from text, a mapping or examples."""
    if isinstance(value, str):
        return _parse_columns(value)
    if isinstance(value, Mapping) and ("input_ids" in value or "labels" in value):
        return value
    is_list = isinstance(value, list | tuple)
    if is_list and value and all(isinstance(item, Mapping) for item in value):
        examples = [_read_columns(example) for example in value]
        shared = {}
        for name in examples[0]:
            if all(name in example for example in examples):
                shared[name] = [example[name] for example in examples]
        return _read_columns(shared)
    return {"input_ids": value}


def _read_id_sequences(columns: Mapping[str, Any]) -> list[list[int]]:
    return _read_sequences(columns["input_ids" if "input_ids" in columns else "labels"])


def _read_aligned(column: Any, sequences: list[list[int]]) -> list[list[int]] | None:
    """Reads a column of whole numbers in the shape of `sequences`. Gives None for any other."""
    try:
        values = _read_sequences(column)
    except InputError:  # Such as the float labels of a regression.
        return None
    return values if list(map(len, values)) == list(map(len, sequences)) else None


def _read_sequences(value: Any) -> list[list[int]]:
    """Reads one id, a sequence or a batch, as a batch."""
    if isinstance(value, str):
        return _parse_sequences(value)
    value = _unwrap(value)
    items = list(value) if isinstance(value, Sequence) else [value]
    if items and isinstance(_unwrap(items[0]), list | tuple):
        sequences = []
        for item in items:
            sequences += _read_sequences(item)
        return sequences
    return [_check_ids(items)]


def _unwrap(value: Any) -> Any:
    """Takes the ids out of an encoding, a tensor or an array."""
    value = getattr(value, "ids", value)
    return value.tolist() if hasattr(value, "tolist") else value


def _check_ids(items: list[Any]) -> list[int]:
    try:
        ids = list(map(operator.index, items))
    except TypeError:
        bad = next(item for item in items if not isinstance(item, Integral))
        raise InputError(f"{quote(bad)} is not a token id.") from None
    extreme = max(ids, key=abs, default=0)
    if not -_LARGEST <= extreme < _LARGEST:
        raise InputError(f"{quote(extreme)} is not a token id.")
    return ids


def _parse_columns(text: str) -> dict[str, str]:
    """Gives what follows each name, as in a printed BatchEncoding. Bare numbers are `input_ids`."""
    check_text("The ids", text)
    text = _drop_row_numbers(text).replace("−", "-")
    text = _NAMED_SHAPE.sub(lambda found: f"{found['owner']}:" if found["owner"] else " ", text)
    bare, *rest = _NAME.split(_WRAPPING.sub(" ", text))
    pieces: dict[str, list[str]] = {}
    for name, value in zip(rest[::2], rest[1::2], strict=True):
        if value.strip(" \t\r\n,;"):
            pieces.setdefault(_read_name(name), []).append(value)
    # A name comes again for each item in a list of examples, or of JSON Lines.
    named = {name: _join_sequences(values) for name, values in pieces.items()}
    if _WORD.search(bare) or not named:
        return {**named, "input_ids": bare}
    if len(named) == 1 and "labels" not in named:
        return {"input_ids": next(iter(named.values()))}
    if not {"input_ids", "labels"} & set(named):
        raise InputError(f"There are no input_ids or labels, only {quote_all(named)}.")
    return named


def _drop_row_numbers(text: str) -> str:
    """Takes the row numbers out of a column as pandas prints it. Any other text stays."""
    if footer := _PANDAS_FOOTER.search(text):
        return _ROW_NUMBER.sub("", text[: footer.start()])
    rows = _FRAME_HEADER.sub("", text).strip().splitlines()
    is_counted = len(rows) > 1 and all(
        re.fullmatch(rf"\s*{number}\s\s+-?\d+\s*", row) for number, row in enumerate(rows)
    )
    if is_counted or (rows and all(map(_NUMBERED_LIST.match, rows))):
        return _ROW_NUMBER.sub("", "\n".join(rows))
    return text


def _read_name(name: str) -> str:
    """Gives the column that a name such as "batch.labels" or "Input IDs" stands for."""
    *others, last = re.split(r"[. ]+", name.strip().lower())
    if {"type", "position", "decoder"}.intersection(others):
        return "_".join([*others, last])
    if last == "ids" and others[-1:] == ["label"]:
        return "labels"
    return _USUAL_NAMES.get(last, last)


def _join_sequences(printed: list[str]) -> str:
    if len(printed) == 1:
        return printed[0]
    return "][".join(sequence.strip(_AROUND) for sequence in printed)


def _parse_sequences(text: str) -> list[list[int]]:
    parts = _BETWEEN_SEQUENCES.split(text)
    return [list(map(_parse_id, _WORD.findall(part))) for part in parts]


def _parse_id(word: str) -> int:
    if word in ("...", "…"):
        raise InputError(
            "These ids were printed with '...' in the middle, so most are missing. "
            "Print them with .tolist()."
        )
    if not re.fullmatch(r"[-+]?[0-9]{1,15}(\.0*)?", word):
        raise InputError(f"{quote(word)} is not a token id.")
    return int(word.partition(".")[0])
