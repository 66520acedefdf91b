"""Notices answers, and parts of a prompt, that lie in columns which are not read."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from tokview.core.phrases import quote
from tokview.data.chat_rows import read_system_texts
from tokview.data.columns import INPUT_NAMES, PROMPT_NAMES, extract_texts, is_number, normalize_name
from tokview.data.rows import Row

_PART_OF_AN_EXAMPLE = re.compile(
    r"(?:.*_)?(?:completion|output|response|answer|solution|reply|target|chosen|rejected)s?"
    r"(?:_?\d+|_\w|_text)?|history|system(?:_prompt|_message)?"
)


class UnreadColumns:
    """Watches the rows, and makes a note for each such column, once."""

    def __init__(self, read: Sequence[Any]) -> None:
        self._read = read
        self._has_prompt = any(
            normalize_name(name) in (*PROMPT_NAMES, *INPUT_NAMES) for name in read
        )
        self._is_watched: dict[Any, bool] = dict.fromkeys(read, False)
        self.notes: list[str] = []

    def select_watched(self, names: Iterable[Any]) -> list[Any]:
        """Selects the names that look like such a column, and have not been reported yet."""
        watched = []
        for name in names:
            if name not in self._is_watched:
                is_input = self._has_prompt and normalize_name(name) in INPUT_NAMES
                is_part = _PART_OF_AN_EXAMPLE.fullmatch(normalize_name(name)) is not None
                self._is_watched[name] = is_input or is_part
            if self._is_watched[name]:
                watched.append(name)
        return watched

    def watch(self, row: Row) -> None:
        """Notes each watched column in which this row has something that is not read."""
        for name in self.select_watched(row):
            if self._adds_to(row, name):
                self._is_watched[name] = False
                self.notes.append(
                    f"The column {quote(name)} is not read, but looks like a part of the examples."
                )

    def _adds_to(self, row: Row, name: Any) -> bool:
        """Tells whether a column holds something that those which are read do not."""
        value = row[name]
        if is_number(value):
            return "answer" in normalize_name(name)  # Under another name it is a label or a score.
        texts = [text.strip() for text in extract_texts(value) or ()]
        if not any(texts):
            return False
        read = read_system_texts(row, self._read[0])
        for column in self._read:
            read += extract_texts(row.get(column)) or ()
        joined = "".join(read)
        return not all(text in joined for text in texts)
