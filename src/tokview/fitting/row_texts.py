"""Where in a corpus's rows the text is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tokview.core.errors import InputError, LayoutError
from tokview.core.phrases import did_you_mean, joined, quote, quoted
from tokview.corpus.rows import plain

Columns = str | Sequence[str] | None
_WHOLE_TEXTS = ("text", "content", "messages", "conversations")
_PARTS = {"prompt", "completion", "chosen", "rejected", "instruction", "input", "output"}
_PARTS |= {"question", "answer", "context", "response"}


def texts_in_row(row: Any, columns: Sequence[str], number: int) -> Iterator[str]:
    values = [row]
    if isinstance(row, Mapping):
        values = [row[name] for name in columns if name in row]
        if row and not values:
            lacks = f"no column {quoted(columns)}" if columns else "columns, unlike those before"
            raise InputError(f"Row {number:,} of the corpus has {lacks}: {quote(dict(row))}.")
    for value in values:
        if (texts := _texts_in(value)) is None:
            raise InputError(f"Row {number:,} of the corpus holds no text: {quote(value)}.")
        yield from texts


def _texts_in(value: Any) -> list[str] | None:
    """Also those of a chat's messages. None for what is neither text nor missing."""
    value = value if isinstance(value, str) else plain(value)
    if isinstance(value, str):
        return [str(value)]
    if value is None or type(value).__name__ == "NAType" or value != value:
        return []
    if isinstance(value, Mapping):
        key = next((key for key in ("content", "value", "text") if key in value), None)
        if key or value.keys() & {"type", "role"}:
            return _texts_in(value.get(key))
        value = list(value.values())  # As the languages of a translation.
    parts = list(map(_texts_in, value)) if isinstance(value, list) else [None]
    return None if None in parts else [text for part in parts for text in part or ()]


def _by_plain_name(columns: Iterable[str]) -> dict[str, str]:
    return {str(name).strip().lower(): name for name in columns}


def text_columns(records: Sequence[Mapping[str, Any]], asked: Columns) -> list[str]:
    names = list(dict.fromkeys(name for record in records for name in record))
    usable = [name for name in names if any(_texts_in(record.get(name)) for record in records)]
    if asked is not None:
        chosen = [asked] if isinstance(asked, str) else list(asked)
        if missing := [name for name in chosen if name not in names]:
            hint = did_you_mean(str(missing[0]), map(str, names))
            raise InputError(
                f"There is no column {quote(missing[0])}; there are {quoted(names, 12)}.{hint}"
            )
        return chosen
    spelled = _by_plain_name(names)
    whole = [spelled[name] for name in _WHOLE_TEXTS if name in spelled]
    parts = [own for name, own in spelled.items() if name in _PARTS and own in usable]
    if chosen := [name for name in whole if name in usable][:1] or parts or whole[:1]:
        return chosen
    if len(usable) == 1:
        return usable
    if not usable:
        raise InputError(f"None of the columns {quoted(names, 12)} holds text.")
    raise LayoutError(
        f"Cannot tell which of the columns {joined(map(quote, usable), most=12)} to read.",
        usable,
        f"Pass bench.read_corpus(data, columns={usable[-1]!r}) as the corpus.",
    )


def count_columns(names: Iterable[str], asked: Columns) -> tuple[str, str] | None:
    """Those of the word and of its count, if the rows are a word list."""
    named = _by_plain_name(name for name in names if asked is None or name in asked)
    is_word_list = named.keys() >= {"word", "count"} and named.keys().isdisjoint(_WHOLE_TEXTS)
    return (named["word"], named["count"]) if is_word_list else None


def chats_in_row(row: Any, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    """As the variables of a chat template."""
    is_record = isinstance(row, Mapping)
    for value in (row.get(name) for name in columns) if is_record else [row]:
        messages = None if isinstance(value, str) else plain(value)
        if isinstance(messages, list) and messages and isinstance(messages[0], Mapping):
            yield {"messages": messages, "tools": plain(row.get("tools")) if is_record else None}
