"""Encodes a text or a pair."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tokview.backends import calls
from tokview.backends.calls import Encoded
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.limits import MAX_TEXT_BYTES, check_count, check_limit, check_text
from tokview.core.phrases import quote
from tokview.encoding.trace import NoEos, Trace
from tokview.encoding.traced_tokens import Details


def encode_text(
    snapshot: Snapshot,
    text: str,
    pair: str | None = None,
    *,
    add_special_tokens: bool = True,
    max_length: int | None = None,
    truncation: bool | None = None,
    padding: bool | str = False,
    no_eos: NoEos = "warning",
) -> Trace:
    check_text("The text", text)
    if pair is not None:
        check_text("The second text", pair)
    sizing = _sizing(snapshot, max_length, truncation, padding)
    if pair is not None and sizing.get("truncation") and snapshot.can("offsets"):
        # The library pairs every piece cut from one text with every piece cut from the other,
        # which takes gigabytes for two long texts and a small length. So the cut is made here.
        uncut = calls.encode(snapshot, text, pair, add_special_tokens=add_special_tokens)
        if cut := _cut_from_pair(snapshot, uncut, sizing):
            ids = [id_ for at, id_ in enumerate(uncut.ids) if at not in cut]
            marked = replace(details_of(uncut), cut=cut)
            return Trace(snapshot, ids, text, lambda: marked, pair=pair, no_eos=no_eos)
    encoded = calls.encode(snapshot, text, pair, add_special_tokens=add_special_tokens, **sizing)

    def details() -> Details:
        whole = encoded
        if sizing:
            whole = calls.encode(snapshot, text, pair, add_special_tokens=add_special_tokens)
        found = details_of(whole, _first_length(snapshot, text, whole) if pair else None)
        return _with_sizing(found, encoded, snapshot) if sizing else found

    return Trace(snapshot, encoded.ids, text, details, pair=pair, no_eos=no_eos)


def _sizing(
    snapshot: Snapshot, length: Any, truncation: bool | None, padding: bool | str
) -> dict[str, Any]:
    if padding not in (False, True, "longest", "do_not_pad", "max_length"):
        raise InputError(f"padding must be True, False or 'max_length', not {quote(padding)}.")
    # As in transformers: a max length on its own truncates, and one text is its own longest.
    truncation = length is not None and not padding if truncation is None else truncation
    pads = padding == "max_length"
    length = (
        snapshot.state.settings["model_max_length"]
        if length is None
        else check_count("max_length", length)
    )
    if not (truncation or pads):
        return {}
    if length is None:
        raise InputError("Give a max length: this tokenizer has no model_max_length.")
    if pads:
        check_limit("The length to pad to", length, MAX_TEXT_BYTES)
        if snapshot.state.role_id("pad_token") is None:
            raise InputError("Padding needs a pad_token, and this tokenizer has none.")
    return {"max_length": length, "truncation": truncation, "padding": pads and "max_length"}


def _first_length(snapshot: Snapshot, text: str, whole: Encoded) -> int | None:
    if whole.sequences is not None:
        return None
    return len(calls.encode(snapshot, text, add_special_tokens=False).ids)


def details_of(encoded: Encoded, first_length: int | None = None) -> Details:
    inserted, sequences = encoded.inserted, encoded.sequences
    if sequences is None:  # A pure-Python tokenizer does not say, so count.
        sequences, seen = [], 0
        for put in inserted:
            seen += not put
            sequences.append(None if put else int(first_length is not None and seen > first_length))
    return Details(
        encoded.ids, encoded.offsets, sequences, encoded.type_ids, encoded.attention, inserted
    )


def _with_sizing(whole: Details, sized: Encoded, snapshot: Snapshot) -> Details:
    """The whole encoding with the cut tokens marked and the padding attached."""
    settings, pads = snapshot.state.settings, sized.attention.count(0)
    assert whole.sequences is not None
    if sized.sequences is not None:
        kept = [sized.sequences.count(n) for n in (0, 1)]
    else:
        kept = [whole.sequences.count(n) for n in (0, 1)]
        for _ in range(len(whole.ids) - (len(sized.ids) - pads)):
            # transformers takes from the longer text, the second on a tie.
            kept[0 if kept[0] > kept[1] else 1] -= 1
    cut = _cut_positions(snapshot, whole.sequences, kept)
    pad_left = settings["padding_side"] == "left"

    def padded(column: Any, value: Any) -> Any:
        return column and ([value] * pads + column if pad_left else column + [value] * pads)

    if not whole.ids:
        return details_of(sized)
    pad_at = 0 if pad_left else -1
    return Details(
        ids=padded(whole.ids, sized.ids[pad_at] if pads else None),
        spans=padded(whole.spans, (0, 0)),
        sequences=padded(whole.sequences, None),
        type_ids=padded(whole.type_ids, sized.type_ids[pad_at] if pads else None),
        attention=padded(whole.attention, 0),
        inserted=padded(whole.inserted, 1),
        cut={at + (pads if pad_left else 0) for at in cut},
    )


def _cut_from_pair(snapshot: Snapshot, uncut: Encoded, sizing: Mapping[str, Any]) -> set[int]:
    """Empty if it fits, or if it cannot be made to fit: the library then has the last word."""
    assert uncut.sequences is not None
    first, second = (uncut.sequences.count(n) for n in (0, 1))
    room = sizing["max_length"] - (len(uncut.ids) - first - second)
    if room <= 0 or first + second <= room:
        return set()
    shorter = min(first, second, room // 2)
    longest_first = (room - shorter, shorter) if first > second else (shorter, room - shorter)
    only_one = {"only_first": (room - second, second), "only_second": (first, room - first)}
    if sizing["truncation"] in (True, "longest_first"):
        return _cut_positions(snapshot, uncut.sequences, longest_first)
    kept = only_one.get(sizing["truncation"])
    return _cut_positions(snapshot, uncut.sequences, kept) if kept and min(kept) > 0 else set()


def _cut_positions(
    snapshot: Snapshot, sequences: Sequence[int | None], kept: Sequence[int]
) -> set[int]:
    """Those that go when each text keeps that many tokens."""
    from_left = snapshot.state.settings["truncation_side"] == "left"
    cut: set[int] = set()
    for sequence, keep in enumerate(kept):
        positions = [at for at, own in enumerate(sequences) if own == sequence]
        cut.update(positions[: len(positions) - keep] if from_left else positions[keep:])
    return cut
