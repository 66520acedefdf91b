"""Reads ids in the forms that people have them, and decodes them."""

import operator
import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.limits import check_text
from tokview.core.phrases import count, quote
from tokview.tracing.tokens import Details
from tokview.tracing.trace import IGNORED_LABEL, Trace

_INPUT_IDS = re.compile(
    r"""input_ids["']?\s*[:=]\s*(.*?)(?=["']?[A-Za-z_]+["']\s*:|\Z)""", re.DOTALL
)
_WRAPPING = re.compile(
    r"""\b(?:dtype|device|grad_fn|requires_grad)\s*=\s*(?:'[^']*'|"[^"]*"|[\w.<>]+)"""
    r"|\b(?:shape|size)\s*=\s*\([^)]*\)"
    r"|\b[A-Za-z_][\w.]{0,40}\s*[(=]"
)
_WORD = re.compile(r"[^\s,;\[\](){}]+")
#: Larger numbers would lose digits on the way to the browser.
_LARGEST = 2**53


def parse_ids(text: str) -> list[int]:
    """A list, a tensor's or an array's print, a BatchEncoding's, or numbers in any layout."""
    check_text("The ids", text)
    if found := _INPUT_IDS.search(text):
        text = found[1]
    if re.search(r"\]\s*,?\s*\[", text):
        raise InputError("These ids are a batch of several sequences; paste one of them.")
    words = _WORD.findall(_WRAPPING.sub(" ", text.replace("−", "-")))
    for word in words:
        if word in ("...", "…"):
            raise InputError(
                "These ids were printed with '...' in the middle, so most are missing. "
                "Print them with .tolist()."
            )
        if not re.fullmatch(r"[-+]?[0-9]{1,15}(\.0*)?", word):
            raise InputError(f"{quote(word)} is not a token id.")
    return [int(word.partition(".")[0]) for word in words]


def as_ids(value: Any) -> list[int]:
    if isinstance(value, str):
        return parse_ids(value)
    if isinstance(value, Mapping) and "input_ids" in value:
        value = value["input_ids"]
    value = getattr(value, "ids", value)
    value = value.tolist() if hasattr(value, "tolist") else value
    items = list(value) if isinstance(value, Sequence) else [value]
    if items and all(isinstance(item, list | tuple) for item in items):
        if len(items) > 1:
            raise InputError(f"This is a batch of {len(items)} sequences; pass one of them.")
        items = list(items[0])
    try:
        ids = list(map(operator.index, items))
    except TypeError:
        bad = next(item for item in items if not isinstance(item, Integral))
        raise InputError(f"{quote(bad)} is not a token id.") from None
    if ids and (extreme := max(ids, key=abs)) not in range(-_LARGEST, _LARGEST):
        raise InputError(f"{quote(extreme)} is not a token id.")
    return ids


def decode_ids(
    snapshot: Snapshot,
    ids: Any,
    *,
    attention: Sequence[int] | None = None,
    labels: Sequence[int] | None = None,
) -> Trace:
    ids = as_ids(ids)
    known = [id_ for id_ in ids if snapshot.state.token(id_) is not None]
    ignored, remarks = ids.count(IGNORED_LABEL), []
    if ignored:
        remarks.append(f"{count(ignored, 'id')} of -100, the label that the loss ignores.")
    if strays := len(ids) - len(known) - ignored:
        remarks.append(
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
    )
