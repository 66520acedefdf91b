"""Reads ids in the forms that people have them, and decodes them."""

import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any, TypeVar

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.limits import check_text
from tokview.core.phrases import count, joined, quote, quoted
from tokview.encoding.trace import IGNORED_LABEL, NoEos, Trace
from tokview.encoding.traced_tokens import Details

T = TypeVar("T")
#: Larger numbers would lose digits on the way to the browser.
_LARGEST = 2**53


def _columns(value: Any) -> Mapping[str, Any]:
    if isinstance(value, str):
        return printed_columns(value)
    if isinstance(value, Mapping) and ("input_ids" in value or "labels" in value):
        return value
    if isinstance(value, list | tuple) and value and all(isinstance(v, Mapping) for v in value):
        examples = [_columns(example) for example in value]
        shared = [name for name in examples[0] if all(name in one for one in examples)]
        return _columns({name: [one[name] for one in examples] for name in shared})
    return {"input_ids": value}


def _plain(value: Any) -> Any:
    value = getattr(value, "ids", value)
    return value.tolist() if hasattr(value, "tolist") else value


def _rows(value: Any) -> list[list[int]]:
    if isinstance(value, str):
        return printed_rows(value)
    value = _plain(value)
    items = list(value) if isinstance(value, Sequence) else [value]
    if items and isinstance(_plain(items[0]), list | tuple):
        return [row for item in items for row in _rows(item)]
    return [_checked(items)]


def _checked(items: list[Any]) -> list[int]:
    try:
        ids = list(map(operator.index, items))
    except TypeError:
        bad = next(item for item in items if not isinstance(item, Integral))
        raise InputError(f"{quote(bad)} is not a token id.") from None
    if ids and (extreme := max(ids, key=abs)) not in range(-_LARGEST, _LARGEST):
        raise InputError(f"{quote(extreme)} is not a token id.")
    return ids


def _id_rows(columns: Mapping[str, Any]) -> list[list[int]]:
    return _rows(columns["input_ids" if "input_ids" in columns else "labels"])


def only_row(rows: Sequence[T]) -> T:
    if len(rows) > 1:
        raise InputError(
            f"This is a batch of {len(rows)} sequences; pass one of them, or use decode_batch()."
        )
    return rows[0]


def as_ids(value: Any) -> list[int]:
    return only_row(_id_rows(_columns(value)))


def decode_rows(snapshot: Snapshot, value: Any) -> list[Trace]:
    """Labels and an attention mask that come with the ids, in their shape, mark the tokens."""
    columns = _columns(value)
    rows = _id_rows(columns)

    unused = [name for name in ("decoder_input_ids",) if name in columns]

    def beside(name: str) -> Sequence[list[int] | None]:
        with suppress(InputError):  # Such as the float labels of a regression.
            own = _rows(columns[name]) if name in columns else []
            if list(map(len, own)) == list(map(len, rows)):
                return own
        if name in columns:
            unused.append(name)
        return [None] * len(rows)

    marks = list(zip(rows, beside("attention_mask"), beside("labels"), strict=True))
    remark = (
        f"Not shown, because they do not line up with input_ids: {joined(unused)}. "
        "Ids among them can be decoded by themselves."
    )
    return [
        decode_ids(
            snapshot,
            ids,
            attention=mask,
            labels=labels,
            no_eos="warning" if labels else "remark",
            remarks=[remark] if unused else [],
        )
        for ids, mask, labels in marks
    ]


def decode_ids(
    snapshot: Snapshot,
    ids: list[int],
    *,
    attention: Sequence[int] | None = None,
    labels: Sequence[int] | None = None,
    no_eos: NoEos = "warning",
    remarks: Sequence[str] = (),
) -> Trace:
    known = [id_ for id_ in ids if snapshot.state.token(id_) is not None]
    ignored, remarks, warnings = ids.count(IGNORED_LABEL), list(remarks), []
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


_WRAPPING = re.compile(
    r"""\b(?:dtype|device|grad_fn|requires_grad)\s*=\s*(?:'[^']*'|"[^"]*"|[\w.<>]+)"""
    r"|\b(?:shape|size)\s*=\s*\([^)]*\)"
    r"|\b[A-Za-z_][\w.]{0,40}\s*\("
    r"|\bOut\s?\[\d+\]:"
    r"|\b[A-Za-z_]\w{0,40}\[(?=['\"])"
)
_NAME = re.compile(r"""["']?\b([A-Za-z_][\w. ]{0,60}?)["']?\]?\s*[:=]""")
_BETWEEN_ROWS = re.compile(r"\][\s,)]*\[")
_AROUND = " \t\r\n,;[](){}"
_WORD = re.compile(r"[^\s,;\[\](){}]+")


def printed_columns(text: str) -> dict[str, str]:
    """What follows each name, as in a printed BatchEncoding. Bare numbers are `input_ids`."""
    check_text("The ids", text)
    bare, *rest = _NAME.split(_WRAPPING.sub(" ", text.replace("−", "-")))
    pieces: dict[str, list[str]] = {}
    for name, value in zip(rest[::2], rest[1::2], strict=True):
        pieces.setdefault(re.split(r"[. ]", name.strip())[-1], []).append(value)
    # A name comes again for each row of a list of examples, or of JSON Lines.
    named = {name: _as_rows(values) for name, values in pieces.items()}
    if _WORD.search(bare) or not named:
        return {**named, "input_ids": bare}
    if len(named) == 1 and "labels" not in named:
        return {"input_ids": next(iter(named.values()))}
    if not {"input_ids", "labels"} & set(named):
        raise InputError(f"There are no input_ids or labels, only {quoted(named)}.")
    return named


def _as_rows(values: list[str]) -> str:
    return values[0] if len(values) == 1 else "][".join(v.strip(_AROUND) for v in values)


def printed_rows(text: str) -> list[list[int]]:
    return [list(map(_printed_id, _WORD.findall(row))) for row in _BETWEEN_ROWS.split(text)]


def _printed_id(word: str) -> int:
    if word in ("...", "…"):
        raise InputError(
            "These ids were printed with '...' in the middle, so most are missing. "
            "Print them with .tolist()."
        )
    if not re.fullmatch(r"[-+]?[0-9]{1,15}(\.0*)?", word):
        raise InputError(f"{quote(word)} is not a token id.")
    return int(word.partition(".")[0])
