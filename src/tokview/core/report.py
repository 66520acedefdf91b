"""Results as plain data."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any


def json_ready(value: Any) -> Any:
    """Dicts, lists, strings and numbers. A dataclass gives its public fields."""
    if is_dataclass(value):
        names = (own.name for own in fields(value) if not own.name.startswith("_"))
        return {name: json_ready(getattr(value, name)) for name in names}
    if hasattr(value, "_asdict"):
        return json_ready(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [json_ready(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


class PlainData:
    """For a dataclass whose public fields are its whole result."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain data, ready for `json.dumps`."""
        plain: dict[str, Any] = json_ready(self)
        return plain
