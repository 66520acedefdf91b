"""Which columns hold the example, and how a row of them becomes ids."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.files import parse_json
from tokview.core.limits import check_text
from tokview.core.phrases import did_you_mean, joined, quote, quoted
from tokview.corpus.rows import Record, plain
from tokview.tracing.chat import as_messages, encode_chat, encode_chats
from tokview.tracing.ids import as_ids, decode_ids
from tokview.tracing.text import encode_text
from tokview.tracing.trace import IGNORED_LABEL, Trace

Form = Literal["text", "pair", "messages", "input_ids"]
_USUAL_COLUMNS = (
    ("input_ids",),
    ("messages",),
    ("conversations",),
    ("text", "text_pair"),
    ("text",),
    ("prompt", "completion"),
    ("question", "answer"),
    ("question", "context"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
)


class Example(NamedTuple):
    #: Without padding.
    ids: Sequence[int]
    #: How many tokens the loss sees; None when nothing says.
    trained: int | None


@dataclass(frozen=True)
class Reader:
    form: Form
    columns: tuple[str, ...]

    def __str__(self) -> str:
        named = joined(self.columns)
        return named if named == self.form else f"{self.form} from {named}"

    def trace(self, snapshot: Snapshot, record: Record) -> Trace:
        if self.form == "input_ids":
            ids, attention, labels = self._tokenized(snapshot, record)
            return decode_ids(snapshot, ids, attention=attention, labels=labels)
        if self.form == "messages":
            return encode_chat(snapshot, self._messages(record), **_chat_options(record))
        return encode_text(snapshot, *self._texts(record))

    def examples(self, snapshot: Snapshot, records: Sequence[Record]) -> list[Example]:
        """All or nothing; the caller finds a bad row by trying them one at a time."""
        if self.form == "input_ids":
            return [_example(record, *self._tokenized(snapshot, record)) for record in records]
        if self.form == "messages":
            if len(records) > 1 and any(map(_chat_options, records)):
                return [self.examples(snapshot, [record])[0] for record in records]
            chats = [self._messages(record) for record in records]
            encoded, _ = encode_chats(snapshot, chats, _chat_options(records[0]))
            masks = (one.assistant_mask for one in encoded)
            trained = (None if mask is None else sum(mask) for mask in masks)
            return [Example(one.ids, n) for one, n in zip(encoded, trained, strict=True)]
        texts = [self._texts(record) for record in records]
        encodings = calls.encode_many(snapshot, *zip(*texts, strict=True))
        empty = (not "".join(row).strip() for row in texts)
        return [Example(ids, 0 if no else None) for ids, no in zip(encodings, empty, strict=True)]

    def _value(self, record: Record, column: str) -> Any:
        value = record.get(column)
        if value is None or (isinstance(value, float) and math.isnan(value)):
            raise InputError(f"This row has no value in the column {quote(column)}.")
        return value

    def _texts(self, record: Record) -> list[str]:
        texts = [self._value(record, column) for column in self.columns]
        for column, text in zip(self.columns, texts, strict=True):
            check_text(f"The column {quote(column)}", text)
        return texts

    def _messages(self, record: Record) -> list[dict[str, Any]]:
        parts = [as_messages(plain(self._value(record, column))) for column in self.columns]
        first, system = parts[0][0], record.get("system")
        if first.get("from") and first["role"] != "system" and isinstance(system, str) and system:
            parts.insert(0, [{"role": "system", "content": system}])  # As ShareGPT data has it.
        # Arrow fills the keys that only some messages have with None, which templates mistake.
        return [
            {key: value for key, value in message.items() if value is not None or key == "content"}
            for part in parts
            for message in part
        ]

    def _tokenized(
        self, snapshot: Snapshot, record: Record
    ) -> tuple[list[int], list[int] | None, list[int] | None]:
        ids = as_ids(self._value(record, self.columns[0]))

        def aligned(*names: str) -> list[int] | None:
            """A class label or a seq2seq target does not line up with the input, so is ignored."""
            values = (as_ids(record[n]) for n in names if _is_sequence(record.get(n)))
            return next((value for value in values if len(value) == len(ids)), None)

        attention = aligned("attention_mask") or _attention_from_pads(snapshot, ids)
        labels = aligned("labels")
        if labels is None and (mask := aligned("assistant_masks", "completion_mask")) is not None:
            labels = [id_ if on else IGNORED_LABEL for id_, on in zip(ids, mask, strict=True)]
        return ids, attention, labels


def _is_sequence(value: Any) -> bool:
    return (
        value[:1] == "["
        if isinstance(value, str)
        else getattr(value, "ndim", isinstance(value, list | tuple)) > 0
    )


def _attention_from_pads(snapshot: Snapshot, ids: list[int]) -> list[int] | None:
    pad = snapshot.state.role_id("pad_token")
    if pad is None or pad == snapshot.state.role_id("eos_token") or pad not in ids:
        return None
    return [int(id_ != pad) for id_ in ids]


def _example(
    record: Record, ids: list[int], attention: list[int] | None, labels: list[int] | None
) -> Example:
    if attention:
        ids = [id_ for id_, seen in zip(ids, attention, strict=True) if seen]
    if labels is None and isinstance(target := plain(record.get("labels")), list):
        labels = target  # That of an encoder-decoder, which has a length of its own.
    if labels is None:
        return Example(ids, None if ids else 0)
    return Example(ids, len(labels) - labels.count(IGNORED_LABEL))


def _chat_options(record: Record) -> dict[str, Any]:
    tools = plain(record.get("tools"))
    if isinstance(tools, str) and tools.strip():
        tools = parse_json("The column 'tools'", tools)
    return {"tools": tools} if isinstance(tools, list) and tools else {}


def _form_of(column: str, value: Any) -> Form | None:
    if isinstance(value, str):
        # A CSV holds these two as text.
        if column == "input_ids" or (column in ("messages", "conversations") and value[:1] == "["):
            return "input_ids" if column == "input_ids" else "messages"
        return "text"
    value = plain(value)
    if not (isinstance(value, list) and value):
        return None
    if isinstance(value[0], Mapping):
        return "messages"
    return "input_ids" if isinstance(value[0], int) else None


def choose_reader(first_rows: Sequence[Record], columns: str | Sequence[str] | None) -> Reader:
    if not first_rows:
        raise InputError("The data has no rows.")
    names = list(dict.fromkeys(name for record in first_rows for name in record))
    forms = {
        name: next(filter(None, (_form_of(name, record.get(name)) for record in first_rows)), None)
        for name in names
    }
    usable = [name for name in names if forms[name]]
    if columns is None:
        usual = (option for option in _USUAL_COLUMNS if set(option) <= set(usable))
        # A list of numbers under another name is more likely tags than token ids.
        is_evident = len(usable) == 1 and (
            forms[usable[0]] != "input_ids" or "ids" in str(usable[0])
        )
        columns = next(usual, usable if is_evident else ())
    chosen = tuple(columns) if isinstance(columns, list | tuple) else (columns,)
    for name in chosen:
        if name not in names:
            hint = did_you_mean(str(name), map(str, names))
            raise InputError(
                f"There is no column {quote(name)}; there are {quoted(names, 12)}.{hint}"
            )
    found = [forms[name] for name in chosen]
    if found == ["text", "text"]:
        return Reader("pair", chosen)
    if found and found[0] and (len(found) == 1 or set(found) == {"messages"}):
        return Reader(found[0], chosen)
    raise InputError(
        f"Cannot tell what to tokenize among the columns {quoted(names, 12)}. Pass columns= with "
        "one column of text, messages or ids, or with two of text for a pair."
    )
