"""The one table of column names, and which columns of some rows are read."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, product
from typing import Any, Literal

from tokview.core.choices import DataLayout
from tokview.core.errors import InputError
from tokview.core.phrases import quote, quote_all, suggest_closest
from tokview.core.row_values import is_missing, to_plain
from tokview.data.rows import Row
from tokview.encoding.messages import get_standard_role

#: "texts" are several in one cell, such as the languages of a translation.
Form = Literal["text", "texts", "messages", "ids"]
Forms = Mapping[Any, Form | None]
Columns = str | int | Sequence[str | int] | None

WORD = "word"
COUNT = "count"
ASKING_ROLES = ("user", "system", "developer", "tool", "ipython")
_WORDS = (WORD, "token", "term")
_COUNTS = (COUNT, "frequency", "freq")
CHAT_NAMES = ("messages", "conversations", "conversation")
PROMPT_NAMES = ("prompt", "instruction", "question", "query", "problem")
INPUT_NAMES = ("input", "context")
_ANSWERS = ("completion", "output", "response", "answer", "solution")
_PAIR = ("chosen", "rejected")
#: Each is the text if no other column has a known name.
_LONE_TEXTS = ("sentence", "body", "document", "article", "review", "comment", "tweet", "message")

#: Each layout with the sets of names that its columns usually have. The first that fits is taken.
#: As in TRL, a prompt outranks messages, and messages outrank a text.
_USUAL: tuple[tuple[DataLayout, Iterable[tuple[str, ...]]], ...] = (
    ("tokenized", [("input_ids",)]),
    ("seq2seq", [("input_ids", "labels")]),
    ("preference", [("prompt", *_PAIR)]),
    ("preference", [(*prompt, *_PAIR) for prompt in product(PROMPT_NAMES, INPUT_NAMES)]),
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
_USUAL_NAME_SETS = chain.from_iterable(name_sets for _, name_sets in _USUAL)
_KNOWN = set(chain(*_USUAL_NAME_SETS, _WORDS, _COUNTS, _LONE_TEXTS))
#: What the columns of each layout may hold.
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


def normalize_name(name: Any) -> str:
    """Gives a column's name as the table of names spells it."""
    return str(name).strip().lower()


def is_known_name(name: Any) -> bool:
    """Tells whether datasets commonly give a column this name."""
    return normalize_name(name) in _KNOWN


def is_number(value: Any) -> bool:
    """Tells whether a value is a number, or is one written out as in a CSV."""
    if isinstance(value, str):
        return _NUMBER.fullmatch(value) is not None
    return isinstance(value, int | float) and not is_missing(value)


def is_message(value: Any) -> bool:
    """Tells whether a value is one message, in the usual form or in ShareGPT's."""
    return isinstance(value, Mapping) and bool(value.get("role") or value.get("from"))


def extract_texts(value: Any) -> list[str] | None:
    """Extracts the texts of a cell, or of a chat in it. Gives None if it holds something else."""
    if not isinstance(value, str):
        value = to_plain(value)
    if isinstance(value, str):
        return [str(value)]
    if is_missing(value):
        return []
    if isinstance(value, Mapping):
        keys = [key for key in ("content", "value", "text") if key in value]
        if keys or value.keys() & {"type", "role"}:
            # Arrow fills the keys that only other messages have with None.
            contents = (value[key] for key in keys if value[key] is not None)
            return extract_texts(next(contents, None))
        value = list(value.values())  # As the languages of a translation.
    if not isinstance(value, list):
        return None
    texts: list[str] = []
    for item in value:
        item_texts = extract_texts(item)
        if item_texts is None:
            return None
        texts += item_texts
    return texts


def detect_form(column: Any, value: Any) -> Form | None:
    """Detects what a cell holds. Gives None if it is nothing that can be tokenized."""
    name = normalize_name(column)
    if isinstance(value, str):
        if name in ("input_ids", "labels") and value[:1] == "[":
            return "ids"
        is_named = name in CHAT_NAMES and value[:1] == "["
        is_printed = name != "text" and _PRINTED_MESSAGES.match(value)
        return "messages" if is_named or is_printed else "text"
    if getattr(value, "ndim", 1) > 1 and name != "input_ids":
        return None  # Pixels or a spectrogram, which would be slow to make a list of.
    value = to_plain(value)
    if is_message(value):
        return "messages"
    if isinstance(value, list) and value:
        if isinstance(value[0], Mapping):
            return "messages"
        if isinstance(value[0], int) or name == "input_ids":
            return "ids"
    return "texts" if extract_texts(value) else None


def find_forms(first: Sequence[Row]) -> dict[Any, Form | None]:
    """Finds what each column holds, going by the first row that has something in it."""
    names = dict.fromkeys(chain.from_iterable(first))
    return {name: _find_form(first, name) for name in names}


def _find_form(first: Sequence[Row], name: Any) -> Form | None:
    values = [row.get(name) for row in first]
    # An empty string counts as text, so it is looked at only when no row has more.
    values.sort(key=lambda value: isinstance(value, str) and not value)
    for value in values:
        if form := detect_form(name, value):
            return form
    return None


def as_column_list(columns: Columns) -> list[Any]:
    """Gives what the user passed as `columns` as a list, which is empty for None."""
    if columns is None:
        return []
    columns = to_plain(columns)  # Such as a part of a DataFrame's columns.
    return list(columns) if isinstance(columns, list | tuple) else [columns]


def check_columns(columns: Columns, names: Collection[Any]) -> tuple[Any, ...]:
    """Gives the columns that the user named, and refuses one that the rows lack."""
    for name in as_column_list(columns):
        if name not in list(names):
            hint = suggest_closest(str(name), map(str, names))
            raise InputError(
                f"There is no column {quote(name)}; there are {quote_all(names, 12)}.{hint}"
            )
    return tuple(as_column_list(columns))


def find_usual_columns(
    first: Sequence[Row], forms: Forms, layouts: Collection[DataLayout]
) -> tuple[Any, ...]:
    """Finds the columns of the first of `layouts` whose usual names the rows have, if any."""
    spelled = {normalize_name(name): name for name in reversed(list(forms))}
    for layout, names in _list_usual_layouts():
        if layout not in layouts or not all(name in spelled for name in names):
            continue
        columns = tuple(spelled[name] for name in names)
        if _can_hold(layout, columns, forms) and not _repeats_prompt(first, columns, forms):
            return columns
    return ()


def find_lone_column(first: Sequence[Row], forms: Forms, wanted: Collection[Form]) -> Any:
    """Finds the column to read when the names tell no layout. Gives None if several could be."""
    usable = [name for name, form in forms.items() if form in wanted]
    worded = [name for name in usable if _has_words(first, name)]
    named = [name for name in usable if is_known_name(name) and normalize_name(name) not in _COUNTS]
    for candidates in (usable, worded, named):
        if len(candidates) == 1:
            return candidates[0]
    return None


def find_named_layout(columns: Sequence[Any], forms: Forms) -> DataLayout | None:
    """Finds the layout whose usual names are exactly these columns."""
    asked = tuple(map(normalize_name, columns))
    for layout, names in _list_usual_layouts():
        if names == asked and _can_hold(layout, columns, forms):
            return layout
    return None


def find_count_columns(first: Sequence[Row], asked: Sequence[Any]) -> tuple[Any, Any] | None:
    """Finds the columns of the word and of its count, if the rows are a table of counts."""
    spelled = {normalize_name(name): name for name in asked or first[0]}
    word_column = next((spelled[name] for name in _WORDS if name in spelled), None)
    count_column = next((spelled[name] for name in _COUNTS if name in spelled), None)
    if word_column is not None and count_column is not None:
        has_texts = not spelled.keys().isdisjoint(("text", "content", *CHAT_NAMES))
        return None if has_texts else (word_column, count_column)
    if len(asked) == 2 and all(is_number(row.get(asked[1])) for row in first):
        return None if is_known_name(asked[1]) else (asked[0], asked[1])
    return None


def _list_usual_layouts() -> Iterator[tuple[DataLayout, tuple[str, ...]]]:
    for layout, name_sets in _USUAL:
        for names in name_sets:
            yield layout, names


def _can_hold(layout: DataLayout, columns: Sequence[Any], forms: Forms) -> bool:
    """Tells whether these columns hold what the layout needs."""
    for name in columns:
        if normalize_name(name) in CHAT_NAMES and forms[name] != "messages":
            return False
        is_empty_input = (
            forms[name] is None and name in columns[1:-1] and normalize_name(name) in INPUT_NAMES
        )
        if not (forms[name] in FORMS_OF[layout] or is_empty_input):
            return False
    return True


def _has_words(first: Sequence[Row], name: Any) -> bool:
    """Tells whether a column holds more than blanks and numbers that are written out."""
    values = [row.get(name) for row in first]
    written = [value for value in values if isinstance(value, str)]
    return not written or any(value.strip() and not is_number(value) for value in written)


def _repeats_prompt(first: Sequence[Row], columns: Sequence[Any], forms: Forms) -> bool:
    """Tells whether the answers hold the question too, as in some datasets."""
    prompt = columns[0]
    answer = columns[-1]
    is_trl_format = normalize_name(prompt) == "prompt" and forms[prompt] == forms[answer]
    if is_trl_format or len(columns) == 1 or normalize_name(prompt) == "chosen":
        return False
    asked = first[0].get(prompt)
    answered = first[0].get(answer)
    if forms[answer] == "messages":
        return _find_first_role(answered) in ASKING_ROLES
    if not (isinstance(asked, str) and asked and isinstance(answered, str)):
        return False
    return normalize_name(answer) == "rejected" and answered.startswith(asked)


def _find_first_role(chat: Any) -> str | None:
    """Finds who speaks first in a chat, which may be printed or a single message."""
    if isinstance(chat, str):
        found = _PRINTED_TURN.search(chat)
        return get_standard_role({"from": found[1]}) if found else None
    chat = to_plain(chat)
    return get_standard_role(chat[0] if isinstance(chat, list) and chat else chat)
