"""Which layout the rows have, and which columns hold its parts."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tokview.core.choices import LAYOUTS, DataLayout
from tokview.core.errors import InputError, LayoutError
from tokview.core.phrases import did_you_mean, joined, quote, quoted
from tokview.core.state import State
from tokview.data.columns import (
    FORMS_OF,
    Columns,
    Form,
    Forms,
    check_columns,
    find_forms,
    find_lone_column,
    find_usual_columns,
    form_of,
    layout_named_by,
    plain_name,
)
from tokview.data.rows import Bare, Record, plain
from tokview.encoding.trace import IGNORED_LABEL

_IN_WORDS: dict[Form | None, str] = {
    "text": "text",
    "texts": "several texts a row",
    "messages": "messages",
    "ids": "ids",
    None: "nothing that can be read",
}


class Choice(NamedTuple):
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
        """Alpaca's `input`, which is empty in many rows."""
        has_prompt = self.layout in ("prompt_completion", "preference")
        return self.columns[1] if has_prompt and len(self.columns) == self.answers + 2 else None

    def __str__(self) -> str:
        label, named = LAYOUTS[self.layout].label, joined(map(str, self.columns))
        is_evident = named in (label, "text")
        return label if is_evident else f"{label} from {named}"


def usable_columns(first: Sequence[Record]) -> list[str]:
    return [name for name, form in find_forms(first).items() if form not in (None, "texts")]


def has_targets(state: State, first: Sequence[Record]) -> bool:
    """Whether the labels are an encoder-decoder's: a text of their own, which ends as texts do."""
    if any("decoder_input_ids" in record or "input_ids" not in record for record in first):
        return any(form_of("labels", record.get("labels")) == "ids" for record in first)
    return state.adds_eos and any(_is_target(state, record) for record in first)


def _is_target(state: State, record: Record) -> bool:
    ids, labels = plain(record.get("input_ids")), plain(record.get("labels"))
    if not (isinstance(ids, list) and isinstance(labels, list)):
        return False
    eos, pad = state.role_id("eos_token"), state.role_id("pad_token")
    words = [label for label in labels if label != IGNORED_LABEL and (label != pad or pad == eos)]
    # Labels that belong to the ids repeat them, or skip the token that the tokenizer puts first.
    is_own_text = labels[: len(words)] == words and words not in (
        ids[: len(words)],
        ids[1:][: len(words)],
    )
    return words[-1:] == [eos] and (len(labels) != len(ids) or is_own_text)


def choose(state: State, first: Sequence[Record], layout: str | None, columns: Columns) -> Choice:
    forms, named = find_forms(first), _named_layout(layout)
    usable = usable_columns(first)
    chosen = check_columns(columns, forms) or _usual_columns(first, forms, named)
    found = named or _evident_layout(state, first, chosen, forms)
    if found is None or not chosen:
        raise LayoutError(
            f"Cannot tell what to tokenize among the columns {quoted(forms, 12)}.",
            usable,
            'Pass columns= and layout=, as in columns=["instruction", "output"], '
            'layout="prompt_completion".',
        )
    if (
        found == "tokenized"
        and not named
        and chosen == ("input_ids",)
        and has_targets(state, first)
    ):
        found, chosen = "seq2seq", ("input_ids", "labels")
    choice = Choice(found, chosen, any(forms[name] == "messages" for name in chosen))
    if choice.optional_input is not None:
        forms[choice.optional_input] = forms[choice.optional_input] or "text"
    if problem := _misfit(found, chosen, forms):
        raise LayoutError(problem, usable)
    return choice


def _named_layout(layout: str | None) -> DataLayout | None:
    spelled = re.sub(r"[- ]", "_", str(layout)).replace("input_ids", "tokenized")
    found = next((name for name in LAYOUTS if name == spelled), None)
    if found is None and layout is not None:
        raise InputError(
            f"{quote(layout)} is no layout.{did_you_mean(spelled, LAYOUTS)} The layouts are "
            f"{', '.join(LAYOUTS)}."
        )
    return found


def _usual_columns(
    first: Sequence[Record], forms: Forms, layout: DataLayout | None
) -> tuple[Any, ...]:
    if usual := find_usual_columns(first, forms, [layout] if layout else LAYOUTS):
        return usual
    if layout is not None and _least_columns(layout) > 1:
        fitting = tuple(name for name, form in forms.items() if form in FORMS_OF[layout])
        return fitting if len(fitting) == _least_columns(layout) else ()
    lone = find_lone_column(first, forms, FORMS_OF[layout] if layout else ("text", "messages"))
    if lone is not None:
        return (lone,)
    usable = usable_columns(first)
    if layout is not None or len(usable) != 1:
        return ()
    # A list of numbers under another name is more likely tags than token ids.
    has_features = any(str(name).startswith(("input_", "pixel_")) for name in forms)
    are_ids = "ids" in str(usable[0]) or (usable == ["labels"] and has_features)
    return tuple(usable) if are_ids else ()


def _evident_layout(
    state: State, first: Sequence[Record], columns: tuple[Any, ...], forms: Forms
) -> DataLayout | None:
    names, held = tuple(map(plain_name, columns)), tuple(forms[name] for name in columns)
    if names == ("text",) and held == ("text",):
        # No trainer takes bare strings, and an encoder is not trained as SFTTrainer trains.
        has_no_eos = state.role_id("eos_token") is None
        is_plain = isinstance(first[0], Bare) or state.is_for_an_encoder or has_no_eos
        return "plain" if is_plain else "text"
    if names == ("labels",) and held == ("ids",):
        return "seq2seq"
    by_forms: dict[tuple[Form | None, ...], DataLayout] = {
        ("text",): "plain",
        ("text", "text"): "pair",
        ("ids",): "tokenized",
    }
    by_names = layout_named_by(columns, forms)
    return by_names or ("messages" if set(held) == {"messages"} else by_forms.get(held))


def _least_columns(layout: DataLayout) -> int:
    return len(LAYOUTS[layout].slots) - len(LAYOUTS[layout].optional)


def _misfit(layout: DataLayout, columns: Sequence[str], forms: Forms) -> str:
    label, slots, optional = LAYOUTS[layout]
    if layout != "messages" and not _least_columns(layout) <= len(columns) <= len(slots):
        wanted = joined(f"{slot} (optional)" if slot in optional else slot for slot in slots)
        return f"The layout {quote(label)} takes a column for {wanted}; got {quoted(columns)}."
    for name in columns:
        if forms[name] not in FORMS_OF[layout]:
            wanted = " or ".join(sorted(FORMS_OF[layout]))
            return (
                f"The column {quote(name)} holds {_IN_WORDS[forms[name]]}, and must hold {wanted}."
            )
    return ""
