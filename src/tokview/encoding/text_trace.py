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
    """Traces a text or a pair. Tokens that truncation cuts stay in the trace's details."""
    check_text("The text", text)
    if pair is not None:
        check_text("The second text", pair)
    sizing = _choose_sizing(snapshot, max_length, truncation, padding)
    if pair is not None and sizing.get("truncation") and snapshot.can("offsets"):
        # The library pairs every piece cut from one text with every piece cut from the other,
        # which takes gigabytes for two long texts and a small length. So the cut is made here.
        uncut = calls.encode(snapshot, text, pair, add_special_tokens=add_special_tokens)
        if cut := _cut_from_pair(snapshot, uncut, sizing):
            ids = [id_ for position, id_ in enumerate(uncut.ids) if position not in cut]
            marked = replace(to_details(uncut), cut=cut)
            return Trace(snapshot, ids, text, lambda: marked, pair=pair, no_eos=no_eos)
    encoded = calls.encode(snapshot, text, pair, add_special_tokens=add_special_tokens, **sizing)

    def load_details() -> Details:
        whole = encoded
        if sizing:
            whole = calls.encode(snapshot, text, pair, add_special_tokens=add_special_tokens)
        first_length = None
        if pair and whole.sequences is None:
            first_length = len(calls.encode(snapshot, text, add_special_tokens=False).ids)
        details = to_details(whole, first_length)
        return _apply_sizing(details, encoded, snapshot) if sizing else details

    return Trace(snapshot, encoded.ids, text, load_details, pair=pair, no_eos=no_eos)


def _choose_sizing(
    snapshot: Snapshot, length: Any, truncation: bool | None, padding: bool | str
) -> dict[str, Any]:
    """Gives the library's options for truncation and padding, or none if neither applies."""
    if padding not in (False, True, "longest", "do_not_pad", "max_length"):
        raise InputError(f"padding must be True, False or 'max_length', not {quote(padding)}.")
    # As in transformers: a max length on its own truncates, and one text is its own longest.
    if truncation is None:
        truncation = length is not None and not padding
    pads = padding == "max_length"
    if length is None:
        length = snapshot.state.settings["model_max_length"]
    else:
        length = check_count("max_length", length)
    if not (truncation or pads):
        return {}
    if length is None:
        raise InputError("Give a max length: this tokenizer has no model_max_length.")
    if pads:
        check_limit("The length to pad to", length, MAX_TEXT_BYTES)
        if snapshot.state.role_id("pad_token") is None:
            raise InputError("Padding needs a pad_token, and this tokenizer has none.")
    padding = "max_length" if pads else False
    return {"max_length": length, "truncation": truncation, "padding": padding}


def to_details(encoded: Encoded, first_length: int | None = None) -> Details:
    """Converts an encoding to a trace's details.

    A pure-Python tokenizer does not say which text of a pair a token is from. For that,
    `first_length` is the number of tokens in the first text.
    """
    sequences = encoded.sequences
    if sequences is None:
        sequences = _infer_sequences(encoded.inserted, first_length)
    return Details(
        ids=encoded.ids,
        spans=encoded.offsets,
        sequences=sequences,
        type_ids=encoded.type_ids,
        attention=encoded.attention,
        inserted=encoded.inserted,
    )


def _infer_sequences(inserted: Sequence[int], first_length: int | None) -> list[int | None]:
    sequences: list[int | None] = []
    text_tokens = 0
    for is_inserted in inserted:
        if is_inserted:
            sequences.append(None)
            continue
        text_tokens += 1
        is_second = first_length is not None and text_tokens > first_length
        sequences.append(1 if is_second else 0)
    return sequences


def _apply_sizing(whole: Details, sized: Encoded, snapshot: Snapshot) -> Details:
    """Gives the whole encoding with the cut tokens marked and the padding attached."""
    if not whole.ids:
        return to_details(sized)
    assert whole.sequences is not None
    pads = sized.attention.count(0)
    if sized.sequences is not None:
        kept = _count_by_text(sized.sequences)
    else:
        kept = _count_by_text(whole.sequences)
        for _ in range(len(whole.ids) - (len(sized.ids) - pads)):
            # transformers takes from the longer text, the second on a tie.
            longer = 0 if kept[0] > kept[1] else 1
            kept[longer] -= 1
    cut = _find_cut_positions(snapshot, whole.sequences, kept)
    pads_left = snapshot.state.settings["padding_side"] == "left"

    def pad(column: Any, value: Any) -> Any:
        if not column:
            return column
        return [value] * pads + column if pads_left else column + [value] * pads

    outermost = 0 if pads_left else -1
    shift = pads if pads_left else 0
    return Details(
        ids=pad(whole.ids, sized.ids[outermost] if pads else None),
        spans=pad(whole.spans, (0, 0)),
        sequences=pad(whole.sequences, None),
        type_ids=pad(whole.type_ids, sized.type_ids[outermost] if pads else None),
        attention=pad(whole.attention, 0),
        inserted=pad(whole.inserted, 1),
        cut={position + shift for position in cut},
    )


def _count_by_text(sequences: Sequence[int | None]) -> list[int]:
    """Counts the tokens of the first text, and those of the second."""
    return [sequences.count(0), sequences.count(1)]


def _cut_from_pair(snapshot: Snapshot, uncut: Encoded, sizing: Mapping[str, Any]) -> set[int]:
    """Finds the positions that truncation takes from a pair.

    There are none if it fits, or if it cannot be made to fit: the library then has the last word.
    """
    assert uncut.sequences is not None
    first, second = _count_by_text(uncut.sequences)
    affixes = len(uncut.ids) - first - second
    room = sizing["max_length"] - affixes
    if room <= 0 or first + second <= room:
        return set()
    strategy = sizing["truncation"]
    if strategy in (True, "longest_first"):
        shorter = min(first, second, room // 2)
        kept = (room - shorter, shorter) if first > second else (shorter, room - shorter)
    elif strategy == "only_first" and 0 < second < room:
        kept = (room - second, second)
    elif strategy == "only_second" and 0 < first < room:
        kept = (first, room - first)
    else:
        return set()
    return _find_cut_positions(snapshot, uncut.sequences, kept)


def _find_cut_positions(
    snapshot: Snapshot, sequences: Sequence[int | None], kept: Sequence[int]
) -> set[int]:
    """Finds the positions that go when each text keeps as many tokens as `kept` says."""
    from_left = snapshot.state.settings["truncation_side"] == "left"
    cut: set[int] = set()
    for sequence, keep in enumerate(kept):
        positions = [position for position, owner in enumerate(sequences) if owner == sequence]
        cut.update(positions[: len(positions) - keep] if from_left else positions[keep:])
    return cut
