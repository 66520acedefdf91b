"""Prints the TypeScript types of the protocol, from the handlers' signatures and result classes."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from tokview import Summary
from tokview.core import limits
from tokview.core.report import Report
from tokview.core.vocabulary import HIDDEN_CHARACTER
from tokview.encoding.trace import HIGH_LOSS
from tokview.running.training import DEFAULT_TOKENS
from tokview.widgets.rpc.dispatch import Failure, Feedback
from tokview.widgets.rpc.jobs import Job, Work
from tokview.widgets.rpc.request import METHODS
from tokview.widgets.rpc.trace_view import WINDOW_TOKENS
from tokview.widgets.rpc.vocabulary_tab import PAGE_ROWS

SCALARS = {
    str: "string",
    Path: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    Any: "unknown",
}
CONSTANTS = {
    "PAGE_ROWS": PAGE_ROWS,
    "WINDOW_TOKENS": WINDOW_TOKENS,
    "HIGH_LOSS": HIGH_LOSS,
    "DEFAULT_TOKENS": DEFAULT_TOKENS,
    "MAX_TEXT_BYTES": limits.MAX_TEXT_BYTES,
    "MAX_QUERY_CHARS": limits.MAX_QUERY_CHARS,
    "MAX_FILE_BYTES": limits.MAX_FILE_BYTES,
}
#: Those that travel outside any handler's result.
ENVELOPE_TYPES = (Summary, Failure, Feedback, Work)

#: By name, each class that has been met and its TypeScript interface.
classes: dict[str, type] = {}
interfaces: dict[str, str] = {}


def to_typescript(hint: Any) -> str:
    """Gives the type that a value has in the browser, and declares the interfaces that it names."""
    if hint in SCALARS:
        return SCALARS[hint]
    origin = get_origin(hint)
    arguments = get_args(hint)
    if origin is None:
        return declare_interface(hint)
    if origin is Literal:
        return " | ".join(map(json.dumps, arguments))
    if origin is Job:  # The client follows a job to its end, and gives only the result.
        return to_typescript(arguments[0])
    if origin in (Union, UnionType):
        return " | ".join(map(to_typescript, arguments))
    if origin in (list, Sequence) or (origin is tuple and arguments[-1] is ...):
        return f"Array<{to_typescript(arguments[0])}>"
    if origin is tuple:
        return f"[{', '.join(map(to_typescript, arguments))}]"
    if origin in (dict, Mapping):
        return f"Record<{to_typescript(arguments[0])}, {to_typescript(arguments[1])}>"
    raise TypeError(f"No TypeScript type for {hint}")


def declare_interface(cls: type) -> str:
    """Declares the interface of a class under the class's name, and gives that name."""
    name = cls.__name__
    if classes.setdefault(name, cls) is not cls:
        raise TypeError(f"{cls} and {classes[name]} would have the same name in TypeScript.")
    lines = [f"  {field}: {to_typescript(hint)};\n" for field, hint in list_fields(cls).items()]
    interfaces[name] = f"export interface {name} {{\n{''.join(lines)}}}\n"
    return name


def list_fields(cls: Any) -> dict[str, Any]:
    """Gives the type of each field that a class has as plain data, as `Report.to_dict` makes it."""
    if not (is_typeddict(cls) or is_dataclass(cls) or hasattr(cls, "_asdict")):
        raise TypeError(f"No TypeScript type for {cls}")
    if getattr(cls, "to_dict", Report.to_dict) is not Report.to_dict:
        raise TypeError(f"{cls} has a to_dict of its own, so its fields do not tell its type.")
    hints = get_type_hints(cls)
    names = getattr(cls, "_plain_names", ())
    if not names:
        names = [name for name in hints if not name.startswith("_")]
    fields = {}
    for name in names:
        if name in hints:
            fields[name] = hints[name]
        else:
            fields[name] = get_type_hints(getattr(cls, name).fget)["return"]
    return fields


def write_method_table(name: str, kinds: Sequence[str]) -> str:
    """Writes the interface that gives the parameters and the result of each request."""
    lines = []
    for method, (handler, kind) in sorted(METHODS.items()):
        if kind not in kinds:
            continue
        hints = get_type_hints(handler)
        _request, *parameters = inspect.signature(handler).parameters.values()
        fields = []
        for parameter in parameters:
            optional = "" if parameter.default is parameter.empty else "?"
            fields.append(f"{parameter.name}{optional}: {to_typescript(hints[parameter.name])}")
        params = f"{{ {'; '.join(fields)} }}" if fields else "Record<string, never>"
        result = to_typescript(hints["return"])
        lines.append(f"  {method}: {{ params: {params}; result: {result} }};\n")
    return f"export interface {name} {{\n{''.join(lines)}}}\n"


def main() -> None:
    tables = [
        write_method_table("Reads", ["read"]),
        write_method_table("Writes", ["write", "long write"]),
    ]
    for cls in ENVELOPE_TYPES:
        declare_interface(cls)
    print("// Generated by scripts/generate_types.py. Do not edit; run `make bundle`.\n")
    print(f"export const HIDDEN_CHARACTER = /{HIDDEN_CHARACTER}/u;")
    for name, value in CONSTANTS.items():
        print(f"export const {name} = {value};")
    for name in sorted(interfaces):
        print(f"\n{interfaces[name]}", end="")
    for table in tables:
        print(f"\n{table}", end="")


if __name__ == "__main__":
    main()
