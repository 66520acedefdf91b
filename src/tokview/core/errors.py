"""The errors and the warning that tokview gives on purpose.

Each makes its own message printable, so a message may hold a file's name as it is.
"""

from collections.abc import Sequence
from typing import Any, Literal

from tokview.core.phrases import printable_lines

Remedy = Literal["promote", "force", "generic_class", "learn_unknown"]


class TokviewError(Exception):
    """The base of every error that tokview raises on purpose.

    `remedy` names the keyword argument that would let the same call through, if there is one.
    """

    def __init__(self, message: str, *, remedy: Remedy | None = None, then: str = "") -> None:
        advice = f" To go ahead, pass {remedy}=True{then}." if remedy else ""
        super().__init__(printable_lines(message + advice))
        self.remedy = remedy
        #: Without the keyword, for a widget, which offers a button instead.
        self.reason = printable_lines(message)


class InputError(TokviewError, ValueError):
    """An argument or a file cannot be used."""


class LimitError(InputError):
    """An input is past one of the documented limits."""


class LayoutError(InputError):
    """A dataset's columns do not tell how to read it. `columns` lists those that can be read."""

    def __init__(self, message: str, columns: Sequence[Any] = (), advice: str = "") -> None:
        super().__init__(f"{message} {advice}".strip())
        self.reason = printable_lines(message)
        self.columns = list(columns)


class EncodingError(InputError):
    """A file's bytes are no text in the encoding that it was read in."""

    def __init__(self, message: str, example: str) -> None:
        super().__init__(f'{message} If it is text, name its encoding, as in encoding="{example}".')
        self.reason = printable_lines(message)


class EditError(TokviewError):
    """An edit was refused, and nothing changed."""


class StaleError(EditError):
    """The tokenizer changed after the caller last looked at it."""


class SaveError(TokviewError):
    """A save was refused or failed, and the folder is as it was."""


class TemplateError(TokviewError):
    """A chat template did not compile or render. `line` counts from 1."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(f"Chat template, line {line}: {message}" if line else message)
        self.line = line


class TokviewWarning(UserWarning):
    """Every warning of tokview. The call that gave it has gone through."""

    def __init__(self, message: str) -> None:
        super().__init__(printable_lines(message))
