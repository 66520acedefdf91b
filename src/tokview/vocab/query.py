"""What to look for in the vocabulary."""

import re
from dataclasses import dataclass
from typing import Any, get_args

from tokview.core.choices import Field, Kind, Mode, Sort
from tokview.core.errors import InputError
from tokview.core.limits import MAX_QUERY_CHARS, check_count, check_limit, check_unicode
from tokview.core.phrases import quote, suggest_closest

_IDS = re.compile(r"\s*(#?)([0-9]{1,12})(?:\s*(?:-|\.\.|–)\s*([0-9]{1,12}))?\s*")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuses a value that is none of the choices, and suggests the nearest."""
    if value not in choices:
        hint = suggest_closest(value, choices) if isinstance(value, str) else ""
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {quote(value)}.{hint}")


@dataclass(frozen=True, eq=False)
class Counts:
    """How often a corpus uses each token."""

    #: A numpy array.
    by_id: Any


@dataclass(frozen=True)
class Query:
    """The filters and the order of a search. It is checked when it is made."""

    text: str = ""
    mode: Mode = "substring"
    field: Field | None = None
    kinds: tuple[Kind, ...] = ()
    script: str | None = None
    #: The least and the most bytes; None for no upper end.
    length: tuple[int, int | None] | None = None
    sort: Sort = "id"
    descending: bool = False
    ids: tuple[int, ...] | None = None
    counts: Counts | None = None

    def __post_init__(self) -> None:
        check_unicode("The query", self.text)
        check_limit("The length of the query", len(self.text), MAX_QUERY_CHARS)
        check_choice("mode", self.mode, get_args(Mode))
        check_choice("sort", self.sort, get_args(Sort))
        if self.sort == "count" and self.counts is None:
            raise InputError("Sorting by count needs a corpus.")
        if self.length is not None:
            if not (isinstance(self.length, tuple | list) and len(self.length) == 2):
                raise InputError(f"length must be (least, most), not {quote(self.length)}.")
            least, most = self.length
            check_count("Each end of length", least, least=0)
            if most is not None:
                check_count("Each end of length", most, least=0)
        if self.field is not None:
            check_choice("field", self.field, get_args(Field))
        for kind in self.kinds:
            check_choice("kind", kind, get_args(Kind))

    @property
    def has_filter(self) -> bool:
        return bool(self.text or self.kinds or self.script or self.length) or self.ids is not None

    @property
    def id_range(self) -> tuple[int, int] | None:
        """The ids that "7", "5-9" or "5..9" names, both ends included."""
        match = _IDS.fullmatch(self.text)
        if match is None or self.mode == "regex":
            return None
        first = int(match[2])
        last = int(match[3] or first)
        return min(first, last), max(first, last)

    @property
    def ids_only(self) -> bool:
        """Whether it is an id after "#", which is not looked for in the tokens' texts."""
        return self.id_range is not None and self.text.lstrip().startswith("#")
