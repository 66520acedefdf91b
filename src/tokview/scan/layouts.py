"""Which layout the rows have, and which columns hold its parts."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tokview.core.choices import LAYOUTS, DataLayout
from tokview.core.errors import InputError, LayoutError
from tokview.core.phrases import join_phrases, quote, quote_all, suggest_closest
from tokview.core.row_values import to_plain
from tokview.core.state import State
from tokview.data.columns import (
    FORMS_OF,
    Columns,
    Form,
    Forms,
    check_columns,
    detect_form,
    find_forms,
    find_lone_column,
    find_named_layout,
    find_usual_columns,
    normalize_name,
)
from tokview.data.rows import BareRow, Row
from tokview.encoding.trace import IGNORED_LABEL

_IN_WORDS: dict[Form | None, str] = {
    "text": "text",
    "texts": "several texts a row",
    "messages": "messages",
    "ids": "ids",
    None: "nothing that can be read",
}
_LAYOUT_BY_FORMS: dict[tuple[Form | None, ...], DataLayout] = {
    ("text",): "plain",
    ("text", "text"): "pair",
    ("ids",): "tokenized",
}


class LayoutChoice(NamedTuple):
    """A layout, with the columns that hold its parts."""

    layout: DataLayout
    columns: tuple[str, ...]
    #: Whether one of the columns holds messages.
    is_chat: bool = False

    @property
    def answers(self) -> int:
        """How many of the last columns hold an answer."""
        return 2 if self.layout == "preference" else 1

    @property
    def optional_input(self) -> str | None:
        """The column between prompt and answers, such as Alpaca's `input`, which may be empty."""
        has_input = self.has_prompt and len(self.columns) == self.answers + 2
        return self.columns[1] if has_input else None

    @property
    def has_prompt(self) -> bool:
        return self.layout in ("prompt_completion", "preference")

    def __str__(self) -> str:
        label = LAYOUTS[self.layout].label
        named = join_phrases(map(str, self.columns))
        is_evident = named in (label, "text")
        return label if is_evident else f"{label} from {named}"


def find_usable_columns(first: Sequence[Row]) -> list[str]:
    """Finds the columns that some layout could read."""
    return [name for name, form in find_forms(first).items() if form not in (None, "texts")]


def has_targets(state: State, first: Sequence[Row]) -> bool:
    """Tells whether the labels are an encoder-decoder's: a text of their own, with its eos."""
    if any("decoder_input_ids" in row or "input_ids" not in row for row in first):
        return any(detect_form("labels", row.get("labels")) == "ids" for row in first)
    return state.adds_eos and any(_is_target(state, row) for row in first)


def _is_target(state: State, row: Row) -> bool:
    ids = to_plain(row.get("input_ids"))
    labels = to_plain(row.get("labels"))
    if not (isinstance(ids, list) and isinstance(labels, list)):
        return False
    eos = state.role_id("eos_token")
    pad = state.role_id("pad_token")
    skipped = (IGNORED_LABEL,) if pad == eos else (IGNORED_LABEL, pad)
    trained = [label for label in labels if label not in skipped]
    if trained[-1:] != [eos]:
        return False
    if len(labels) != len(ids):
        return True
    size = len(trained)
    is_unmasked = labels[:size] == trained
    # Labels that belong to the ids repeat them, or skip the token that the tokenizer puts first.
    repeats_ids = trained in (ids[:size], ids[1 : size + 1])
    return is_unmasked and not repeats_ids


def choose_layout(
    state: State, first: Sequence[Row], layout: str | None, columns: Columns, *, generates: bool
) -> LayoutChoice:
    """Chooses the layout and the columns, by what the user named or else by the first rows."""
    forms = find_forms(first)
    named = _parse_layout(layout)
    usable = find_usable_columns(first)
    chosen = check_columns(columns, forms) or _choose_columns(first, forms, named)
    found = named or _detect_layout(state, first, chosen, forms)
    if found is None or not chosen:
        raise LayoutError(
            f"Cannot tell what to tokenize among the columns {quote_all(forms, 12)}.",
            usable,
            'Pass columns= and layout=, as in columns=["instruction", "output"], '
            'layout="prompt_completion".',
        )
    if found == "text" and not (named or generates):  # SFTTrainer is for models that generate.
        found = "plain"
    may_be_seq2seq = not named and found == "tokenized" and chosen == ("input_ids",)
    if may_be_seq2seq and has_targets(state, first):
        found = "seq2seq"
        chosen = ("input_ids", "labels")
    choice = LayoutChoice(found, chosen, is_chat=any(forms[name] == "messages" for name in chosen))
    if choice.optional_input is not None and forms[choice.optional_input] is None:
        forms[choice.optional_input] = "text"  # It is empty in all the first rows.
    if problem := _describe_misfit(found, chosen, forms):
        raise LayoutError(problem, usable)
    return choice


def _parse_layout(layout: str | None) -> DataLayout | None:
    """Gives the layout that the user named, and refuses a name that is none."""
    spelled = re.sub(r"[- ]", "_", str(layout)).replace("input_ids", "tokenized")
    found = next((name for name in LAYOUTS if name == spelled), None)
    if found is None and layout is not None:
        raise InputError(
            f"{quote(layout)} is no layout.{suggest_closest(spelled, LAYOUTS)} The layouts are "
            f"{', '.join(LAYOUTS)}."
        )
    return found


def _choose_columns(
    first: Sequence[Row], forms: Forms, layout: DataLayout | None
) -> tuple[Any, ...]:
    """Finds the columns to read when the user named none. Gives none if they are in doubt."""
    if usual := find_usual_columns(first, forms, [layout] if layout else LAYOUTS):
        return usual
    if layout is not None and _count_required_columns(layout) > 1:
        fitting = tuple(name for name, form in forms.items() if form in FORMS_OF[layout])
        return fitting if len(fitting) == _count_required_columns(layout) else ()
    lone = find_lone_column(first, forms, FORMS_OF[layout] if layout else ("text", "messages"))
    if lone is not None:
        return (lone,)
    usable = find_usable_columns(first)
    if layout is not None or len(usable) != 1:
        return ()
    # A list of numbers under another name is more likely tags than token ids.
    [column] = usable
    has_features = any(str(name).startswith(("input_", "pixel_")) for name in forms)
    are_ids = "ids" in str(column) or (column == "labels" and has_features)
    return (column,) if are_ids else ()


def _detect_layout(
    state: State, first: Sequence[Row], columns: tuple[Any, ...], forms: Forms
) -> DataLayout | None:
    """Finds the layout that the names and the content of these columns show, if any."""
    names = tuple(map(normalize_name, columns))
    held = tuple(forms[name] for name in columns)
    if names == ("text",) and held == ("text",):
        # No trainer takes bare strings, and an encoder is not trained as SFTTrainer trains.
        has_no_eos = state.role_id("eos_token") is None
        is_plain = isinstance(first[0], BareRow) or state.is_for_an_encoder or has_no_eos
        return "plain" if is_plain else "text"
    if names == ("labels",) and held == ("ids",):
        return "seq2seq"
    if named := find_named_layout(columns, forms):
        return named
    if set(held) == {"messages"}:
        return "messages"
    return _LAYOUT_BY_FORMS.get(held)


def _count_required_columns(layout: DataLayout) -> int:
    return len(LAYOUTS[layout].slots) - len(LAYOUTS[layout].optional)


def _describe_misfit(layout: DataLayout, columns: Sequence[str], forms: Forms) -> str:
    """Says why these columns do not fit the layout. Gives "" if they do."""
    label, slots, optional = LAYOUTS[layout]
    if layout != "messages" and not _count_required_columns(layout) <= len(columns) <= len(slots):
        wanted = join_phrases(f"{slot} (optional)" if slot in optional else slot for slot in slots)
        return f"The layout {quote(label)} takes a column for {wanted}; got {quote_all(columns)}."
    for name in columns:
        if forms[name] not in FORMS_OF[layout]:
            wanted = " or ".join(sorted(FORMS_OF[layout]))
            return (
                f"The column {quote(name)} holds {_IN_WORDS[forms[name]]}, and must hold {wanted}."
            )
    return ""
