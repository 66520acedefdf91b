"""Reads ids out of what Python, numpy and torch print."""

import re

from tokview.core.errors import InputError
from tokview.core.limits import check_text
from tokview.core.phrases import quote, quoted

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
