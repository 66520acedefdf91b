"""Makes a series of writes whole or not at all, also when the stop button is pressed."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

#: The value of a key that a table does not have.
ABSENT: Any = object()


class Write(NamedTuple):
    """A change, with the way to take it back.

    Preparing one changes nothing. `revert` must work after any part of `commit` or of itself.
    """

    commit: Callable[[], object]
    revert: Callable[[], object]


def prepare_entries(table: dict[str, Any], values: Mapping[str, Any]) -> Write:
    """Prepares a write that sets keys of a dict, such as `vars(tok)`. `ABSENT` deletes one."""

    def put(wanted: Mapping[str, Any]) -> None:
        table.update({key: value for key, value in wanted.items() if value is not ABSENT})
        for key, value in wanted.items():
            if value is ABSENT:
                table.pop(key, None)

    before = {key: table.get(key, ABSENT) for key in values}
    return Write(partial(put, values), partial(put, before))


def prepare_attribute(holder: object, name: str, value: Any) -> Write:
    """Prepares a write through `setattr`, for an object that must see it, as a torch module."""
    before = getattr(holder, name, None)
    return Write(partial(setattr, holder, name, value), partial(setattr, holder, name, before))


def commit_all(writes: Iterable[Write]) -> None:
    """Commits the writes in order. After any exception it reverts those that were begun.

    `writes` may be a generator that checks the result so far, and raises to take it back.
    """
    begun: list[Write] = []
    try:
        try:
            for write in writes:
                begun.append(write)
                write.commit()
            begun.clear()
        finally:
            _revert(begun)
    finally:
        _revert(begun)  # For an interrupt that comes just as the reverting above begins.


def _revert(begun: list[Write]) -> None:
    """Reverts the writes, the last first. It finishes even if it is interrupted."""
    try:
        while begun:
            begun[-1].revert()
            begun.pop()
    except KeyboardInterrupt:
        _revert(begun)
        raise
