"""The one table of column names, and which columns of some rows are read."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, Literal

from tokview.core.choices import DataLayout
from tokview.core.errors import InputError
from tokview.core.phrases import did_you_mean, quote, quoted
from tokview.data.rows import Record, is_missing, plain
from tokview.encoding.messages import role_of

#: "texts" are several in one cell, such as the languages of a translation.
Form = Literal["text", "texts", "messages", "ids"]
Forms = Mapping[Any, Form | None]
Columns = str | int | Sequence[str | int] | None

WORD, COUNT = "word", "count"
ASKING_ROLES = ("user", "system", "developer", "tool", "ipython")
_WORDS, _COUNTS = (WORD, "token", "term"), (COUNT, "frequency", "freq")
CHAT_NAMES = ("messages", "conversations", "conversation")
PROMPT_NAMES = ("prompt", "instruction", "question", "query", "problem")
INPUT_NAMES = ("input", "context")
_ANSWERS = ("completion", "output", "response", "answer", "solution")
_PAIR = ("chosen", "rejected")
#: Each is the text if no other column has a known name.
_LONE_TEXTS = ("sentence", "body", "document", "article", "review", "comment", "tweet", "message")

#: The first whose columns are there is taken. As in TRL, a prompt outranks messages, and those a
#: text.
_USUAL: tuple[tuple[DataLayout, Iterable[tuple[str, ...]]], ...] = (
    ("tokenized", [("input_ids",)]),
    ("seq2seq", [("input_ids", "labels")]),
    ("preference", [("prompt", *_PAIR)]),
    ("preference", [(*own, *_PAIR) for own in product(PROMPT_NAMES, INPUT_NAMES)]),
    ("preference", [(name, *_PAIR) for name in (*PROMPT_NAMES, "input", *CHAT_NAMES)]),
    ("preference", [_PAIR]),
    ("prompt_completion", [("prompt", "completion")]),
    ("messages", [(name,) for name in CHAT_NAMES]),
    ("pair", [("text", "text_pair")]),
    ("text", [("text",)]),
    ("plain", [("text",), ("content",)]),
    ("prompt_completion", list(product(PROMPT_NAMES, INPUT_NAMES, _ANSWERS))),
    ("pair", [("question", "answer")]),
    ("prompt_completion", list(product((*PROMPT_NAMES, *INPUT_NAMES), _ANSWERS))),
    ("pair", [("question", "context"), ("premise", "hypothesis"), ("sentence1", "sentence2")]),
)
_KNOWN = {name for _, options in _USUAL for names in options for name in names}
_KNOWN.update(_WORDS, _COUNTS, _LONE_TEXTS)
FORMS_OF: dict[DataLayout, set[Form]] = {
    "text": {"text"},
    "plain": {"text"},
    "messages": {"messages"},
    "prompt_completion": {"text", "messages"},
    "preference": {"text", "messages"},
    "tokenized": {"ids"},
    "seq2seq": {"ids"},
    "pair": {"text"},
}
#: A CSV holds lists and dicts as text.
_PRINTED_MESSAGES = re.compile(r"""(?:\[\s*)?\{\s*["'](?:role|content|from|value)["']""")
_PRINTED_TURN = re.compile(r"""["'](?:role|from)["']\s*:\s*["'](\w+)""")
_NUMBER = re.compile(r"\s*[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?\s*")


def plain_name(name: Any) -> str:
    return str(name).strip().lower()


def is_known_name(name: Any) -> bool:
    return plain_name(name) in _KNOWN


def is_number(value: Any) -> bool:
    """Also one that is written out, as every cell of a CSV is."""
    if isinstance(value, str):
        return _NUMBER.fullmatch(value) is not None
    return isinstance(value, int | float) and not is_missing(value)


def is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value.get("role") or value.get("from"))


def texts_in(value: Any) -> list[str] | None:
    """The texts in a cell, a chat's among them. None for what is neither text nor missing."""
    value = value if isinstance(value, str) else plain(value)
    if isinstance(value, str):
        return [str(value)]
    if is_missing(value):
        return []
    if isinstance(value, Mapping):
        keys = [key for key in ("content", "value", "text") if key in value]
        if keys or value.keys() & {"type", "role"}:
            # Arrow fills the keys that only other messages have with None.
            return texts_in(next((value[key] for key in keys if value[key] is not None), None))
        value = list(value.values())  # As the languages of a translation.
    if not isinstance(value, list):
        return None
    texts: list[str] = []
    for item in value:
        if (own := texts_in(item)) is None:
            return None
        texts += own
    return texts


def form_of(column: Any, value: Any) -> Form | None:
    name = plain_name(column)
    if isinstance(value, str):
        if name in ("input_ids", "labels") and value[:1] == "[":
            return "ids"
        is_named = name in CHAT_NAMES and value[:1] == "["
        is_printed = name != "text" and _PRINTED_MESSAGES.match(value)
        return "messages" if is_named or is_printed else "text"
    if getattr(value, "ndim", 1) > 1 and name != "input_ids":
        return None  # Pixels or a spectrogram, which would be slow to make a list of.
    value = plain(value)
    if is_message(value):
        return "messages"
    if isinstance(value, list) and value:
        if isinstance(value[0], Mapping):
            return "messages"
        if isinstance(value[0], int) or name == "input_ids":
            return "ids"
    return "texts" if texts_in(value) else None


def find_forms(first: Sequence[Record]) -> dict[Any, Form | None]:
    """What each column holds, going by the first row that has something in it."""
    forms: dict[Any, Form | None] = {}
    for name in dict.fromkeys(name for record in first for name in record):
        values = [record.get(name) for record in first]
        values.sort(key=lambda value: isinstance(value, str) and not value)
        forms[name] = next(filter(None, (form_of(name, value) for value in values)), None)
    return forms


def as_column_list(columns: Columns) -> list[Any]:
    if columns is None:
        return []
    columns = plain(columns)  # Such as a part of a DataFrame's columns.
    return list(columns) if isinstance(columns, list | tuple) else [columns]


def check_columns(columns: Columns, names: Collection[Any]) -> tuple[Any, ...]:
    """Returns the columns that the user named, if the rows have them."""
    for name in as_column_list(columns):
        if name not in list(names):
            hint = did_you_mean(str(name), map(str, names))
            raise InputError(
                f"There is no column {quote(name)}; there are {quoted(names, 12)}.{hint}"
            )
    return tuple(as_column_list(columns))


def find_usual_columns(
    first: Sequence[Record], forms: Forms, layouts: Collection[DataLayout]
) -> tuple[Any, ...]:
    """The columns of the first of `layouts` whose usual names the rows have, or none."""
    spelled = {plain_name(name): name for name in reversed(list(forms))}
    for layout, names in _usual_layouts():
        if layout not in layouts or not all(name in spelled for name in names):
            continue
        columns = tuple(spelled[name] for name in names)
        if _can_hold(layout, columns, forms) and not _repeats_prompt(first, columns, forms):
            return columns
    return ()


def find_lone_column(first: Sequence[Record], forms: Forms, wanted: Collection[Form]) -> Any:
    """The column that is read when the names tell no layout. None if several could be."""
    usable = [name for name, form in forms.items() if form in wanted]
    worded = [name for name in usable if _has_words(first, name)]
    named = [name for name in usable if is_known_name(name) and plain_name(name) not in _COUNTS]
    return next((own[0] for own in (usable, worded, named) if len(own) == 1), None)


def layout_named_by(columns: Sequence[Any], forms: Forms) -> DataLayout | None:
    asked = tuple(map(plain_name, columns))
    fitting = (layout for layout, names in _usual_layouts() if names == asked)
    return next((layout for layout in fitting if _can_hold(layout, columns, forms)), None)


def find_count_columns(first: Sequence[Record], asked: Sequence[Any]) -> tuple[Any, Any] | None:
    """The columns of the word and of its count, if the rows are a table of counts."""
    spelled = {plain_name(name): name for name in asked or first[0]}
    word = next((spelled[name] for name in _WORDS if name in spelled), None)
    times = next((spelled[name] for name in _COUNTS if name in spelled), None)
    if word is not None and times is not None:
        has_texts = not spelled.keys().isdisjoint(("text", "content", *CHAT_NAMES))
        return None if has_texts else (word, times)
    if len(asked) == 2 and all(is_number(record.get(asked[1])) for record in first):
        return None if is_known_name(asked[1]) else (asked[0], asked[1])
    return None


def _usual_layouts() -> Iterator[tuple[DataLayout, tuple[str, ...]]]:
    return ((layout, names) for layout, options in _USUAL for names in options)


def _can_hold(layout: DataLayout, columns: Sequence[Any], forms: Forms) -> bool:
    for name in columns:
        if plain_name(name) in CHAT_NAMES and forms[name] != "messages":
            return False
        is_empty_input = (
            forms[name] is None and name in columns[1:-1] and plain_name(name) in INPUT_NAMES
        )
        if not (forms[name] in FORMS_OF[layout] or is_empty_input):
            return False
    return True


def _has_words(first: Sequence[Record], name: Any) -> bool:
    values = [record.get(name) for record in first]
    written = [value for value in values if isinstance(value, str)]
    return not written or any(value.strip() and not is_number(value) for value in written)


def _repeats_prompt(first: Sequence[Record], columns: Sequence[Any], forms: Forms) -> bool:
    """Some datasets have the question beside answers that hold it too."""
    prompt, answer = columns[0], columns[-1]
    is_trls = plain_name(prompt) == "prompt" and forms[prompt] == forms[answer]
    if is_trls or len(columns) == 1 or plain_name(prompt) == "chosen":
        return False
    asked, answered = first[0].get(prompt), first[0].get(answer)
    if forms[answer] == "messages":
        return _first_role(answered) in ASKING_ROLES
    if not (isinstance(asked, str) and asked and isinstance(answered, str)):
        return False
    return plain_name(answer) == "rejected" and answered.startswith(asked)


def _first_role(chat: Any) -> str | None:
    if isinstance(chat, str):
        found = _PRINTED_TURN.search(chat)
        return found and role_of({"from": found[1]})
    chat = plain(chat)
    return role_of(chat[0] if isinstance(chat, list) and chat else chat)
