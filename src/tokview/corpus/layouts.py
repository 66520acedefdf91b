"""Which layout the rows have, and which columns hold its parts."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from tokview.core.choices import LAYOUTS, DataLayout
from tokview.core.errors import InputError, LayoutError
from tokview.core.phrases import did_you_mean, joined, quote, quoted
from tokview.core.state import State
from tokview.corpus.rows import Bare, Record, plain
from tokview.tracing.trace import IGNORED_LABEL

Form = Literal["text", "messages", "ids"]
#: In TRL's order: a prompt outranks messages, and those a text.
_USUAL: tuple[tuple[DataLayout, tuple[str, ...]], ...] = (
    ("tokenized", ("input_ids",)),
    ("seq2seq", ("input_ids", "labels")),
    ("preference", ("prompt", "chosen", "rejected")),
    ("preference", ("chosen", "rejected")),
    ("prompt_completion", ("prompt", "completion")),
    ("messages", ("messages",)),
    ("messages", ("conversations",)),
    ("pair", ("text", "text_pair")),
    ("text", ("text",)),
    ("plain", ("text",)),
    ("pair", ("question", "answer")),
    ("pair", ("question", "context")),
    ("pair", ("premise", "hypothesis")),
    ("pair", ("sentence1", "sentence2")),
)
_FORMS: dict[DataLayout, set[Form]] = {
    "text": {"text"},
    "plain": {"text"},
    "messages": {"messages"},
    "prompt_completion": {"text", "messages"},
    "preference": {"text", "messages"},
    "tokenized": {"ids"},
    "seq2seq": {"ids"},
    "pair": {"text"},
}
_IN_WORDS: dict[Form | None, str] = {
    "text": "text",
    "messages": "messages",
    "ids": "ids",
    None: "nothing that can be read",
}
#: A CSV holds lists as text.
_PRINTED_MESSAGES = re.compile(r"""\[\s*\{\s*["'](?:role|content|from|value)["']""")


class Choice(NamedTuple):
    layout: DataLayout
    columns: tuple[str, ...]
    #: Whether the last column holds messages.
    is_chat: bool = False

    @property
    def optional_input(self) -> str | None:
        """Alpaca's `input`, which is empty in many rows."""
        has_it = self.layout == "prompt_completion" and len(self.columns) == 3
        return self.columns[1] if has_it else None

    def __str__(self) -> str:
        label, named = LAYOUTS[self.layout].label, joined(map(str, self.columns))
        is_evident = named in (label, "text")
        return label if is_evident else f"{label} from {named}"


def _form_of(column: str, value: Any) -> Form | None:
    if isinstance(value, str):
        if column in ("input_ids", "labels") and value[:1] == "[":
            return "ids"
        is_named = column in ("messages", "conversations") and value[:1] == "["
        is_printed = column != "text" and _PRINTED_MESSAGES.match(value)
        return "messages" if is_named or is_printed else "text"
    if getattr(value, "ndim", 1) > 1 and column != "input_ids":
        return None  # Pixels or a spectrogram, which would be slow to make a list of.
    value = plain(value)
    if not (isinstance(value, list) and value):
        return None
    if isinstance(value[0], Mapping):
        return "messages"
    return "ids" if isinstance(value[0], int) or column == "input_ids" else None


def _forms(first: Sequence[Record]) -> dict[str, Form | None]:
    names = dict.fromkeys(name for record in first for name in record)
    return {
        name: next(filter(None, (_form_of(name, record.get(name)) for record in first)), None)
        for name in names
    }


def usable_columns(first: Sequence[Record]) -> list[str]:
    return [name for name, form in _forms(first).items() if form]


def has_targets(state: State, first: Sequence[Record]) -> bool:
    """Whether the labels are an encoder-decoder's: a text of their own, which ends as texts do."""
    if any("decoder_input_ids" in record or "input_ids" not in record for record in first):
        return any(_form_of("labels", record.get("labels")) == "ids" for record in first)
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


def choose(
    state: State, first: Sequence[Record], layout: str | None, columns: str | Sequence[str] | None
) -> Choice:
    forms, named = _forms(first), _named_layout(layout)
    usable = [name for name, form in forms.items() if form]

    chosen: tuple[Any, ...]
    if columns is None:
        chosen = _usual_columns(forms, named)
    else:
        chosen = tuple(columns) if isinstance(columns, list | tuple) else (columns,)
    for name in chosen:
        if name not in list(forms):
            hint = did_you_mean(str(name), map(str, forms))
            raise InputError(
                f"There is no column {quote(name)}; there are {quoted(forms, 12)}.{hint}"
            )
    found = named or _evident_layout(state, first, chosen, [forms[name] for name in chosen])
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
    choice = Choice(found, chosen, forms[chosen[-1]] == "messages")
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


def _usual_columns(forms: Mapping[str, Form | None], layout: DataLayout | None) -> tuple[str, ...]:
    for own, names in _USUAL:
        if layout in (None, own) and all(forms.get(name) in _FORMS[own] for name in names):
            # Some datasets repeat the question as a text, beside chats that hold it too.
            is_repeated = names[0] == "prompt" and forms["prompt"] != forms[names[-1]]
            if not is_repeated:
                return names
    usable = tuple(name for name, form in forms.items() if form)
    if layout is not None:
        fitting = tuple(name for name in usable if forms[name] in _FORMS[layout])
        return fitting if len(fitting) == _least_columns(layout) else ()
    if usable == ("labels",) and any(str(name).startswith(("input_", "pixel_")) for name in forms):
        return usable
    # A list of numbers under another name is more likely tags than token ids.
    is_evident = len(usable) == 1 and (forms[usable[0]] != "ids" or "ids" in str(usable[0]))
    return usable if is_evident else ()


def _evident_layout(
    state: State, first: Sequence[Record], columns: tuple[str, ...], forms: list[Form | None]
) -> DataLayout | None:
    if columns == ("text",) and forms == ["text"]:
        # No trainer takes bare strings, and an encoder is not trained as SFTTrainer trains.
        has_no_eos = state.role_id("eos_token") is None
        is_plain = isinstance(first[0], Bare) or state.is_for_an_encoder or has_no_eos
        return "plain" if is_plain else "text"
    if columns == ("labels",) and forms == ["ids"]:
        return "seq2seq"
    fits = (own for own, names in _USUAL if names == columns and _FORMS[own].issuperset(forms))
    by_forms: dict[tuple[Form | None, ...], DataLayout] = {
        ("text",): "plain",
        ("text", "text"): "pair",
        ("ids",): "tokenized",
    }
    return next(fits, "messages" if set(forms) == {"messages"} else by_forms.get(tuple(forms)))


def _least_columns(layout: DataLayout) -> int:
    return len(LAYOUTS[layout].slots) - bool(LAYOUTS[layout].optional)


def _misfit(layout: DataLayout, columns: Sequence[str], forms: Mapping[str, Form | None]) -> str:
    label, slots, optional = LAYOUTS[layout]
    if layout != "messages" and not _least_columns(layout) <= len(columns) <= len(slots):
        wanted = joined(f"{slot} (optional)" if slot == optional else slot for slot in slots)
        return f"The layout {quote(label)} takes a column for {wanted}; got {quoted(columns)}."
    for name in columns:
        if forms[name] not in _FORMS[layout]:
            wanted = " or ".join(sorted(_FORMS[layout]))
            return (
                f"The column {quote(name)} holds {_IN_WORDS[forms[name]]}, and must hold {wanted}."
            )
    if len({forms[name] for name in columns}) > 1:
        return f"The columns {quoted(columns)} must all hold text, or all hold messages."
    return ""
