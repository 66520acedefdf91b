"""Finds the nulls that Arrow puts into tool calls, to give all rows the same fields."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tokview.core.phrases import quote_all
from tokview.core.row_values import to_plain
from tokview.data.rows import Row
from tokview.encoding.chat_encoder import Chat


def describe_nulls(chat: Chat) -> list[str]:
    """Gives a note if a call's arguments, or a tool's parameters, have a field that is null."""
    tables = [*_list_arguments(chat.messages), *_list_parameters(chat.options.get("tools"))]
    names = dict.fromkeys(name for table in tables for name in _find_null_fields(table))
    if not names:
        return []
    return [
        f"A tool or its call has {quote_all(names)} as null. Arrow gives each row the fields of "
        "all others, and the model learns to write them. Store tools and arguments as JSON."
    ]


def look_filled(first: Sequence[Row], columns: Sequence[Any]) -> bool:
    """Tells whether rows have passed through Arrow: their calls have the same fields, some null."""
    tables: list[Mapping[str, Any]] = []
    for row in first:
        for column in columns:
            tables += _list_arguments(to_plain(row.get(column)))
    fields = {frozenset(table) for table in tables}
    nulls = {frozenset(name for name in table if table[name] is None) for table in tables}
    return len(fields) == 1 and sum(map(bool, nulls)) > 1


def _list_arguments(messages: Any) -> Iterator[Mapping[str, Any]]:
    for message in _list_mappings(messages):
        for call in _list_mappings(message.get("tool_calls")):
            arguments = _get_function(call).get("arguments")
            if isinstance(arguments, Mapping):
                yield arguments


def _list_parameters(tools: Any) -> Iterator[Mapping[str, Any]]:
    for tool in _list_mappings(tools):
        parameters = _get_function(tool).get("parameters")
        if isinstance(parameters, Mapping) and isinstance(parameters.get("properties"), Mapping):
            yield parameters["properties"]


def _get_function(item: Mapping[str, Any]) -> Mapping[str, Any]:
    function = item.get("function")
    return function if isinstance(function, Mapping) else item


def _list_mappings(items: Any) -> list[Mapping[str, Any]]:
    return [item for item in items if isinstance(item, Mapping)] if isinstance(items, list) else []


def _find_null_fields(table: Mapping[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        if value is None and name != "default":  # A schema may mean a default of null.
            yield name
        elif isinstance(value, Mapping):
            yield from _find_null_fields(value)
