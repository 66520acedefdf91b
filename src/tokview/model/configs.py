"""Finds the vocabulary's size, and the token ids and names, in a model's configs.

A config is a transformers object or the JSON of its file, and may have others nested in it.
"""

import copy
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tokview.backends.compat.model_code import Habits, habits_of
from tokview.core.plan import Key

CONFIG, GENERATION = "config", "generation_config"
ROLE_KEYS = ("bos_token_id", "eos_token_id", "pad_token_id")
ID_KEY = re.compile(r"(\w*token)_(?:id|index)")
_HOLDS_NAMES = re.compile(r"\w*(?:_token|_to_id)|vocabulary_map|language|stop_strings")
_TEXT_SIZES = ("text_vocab_size", "src_vocab_size")
_OUTPUT_SIZES = ("tgt_vocab_size", "decoder_vocab_size")
_TEXT_PART = re.compile(r"\.(?:text|llm|language)\w*$")
_HALF = re.compile(r"\.(?:encoder|decoder|generator)(?:_config)?$")
_DECODER = re.compile(r"\.decoder(?:_config)?$")


def _fields(config: Any) -> Mapping[str, Any]:
    return config if isinstance(config, dict) else getattr(config, "__dict__", {})


def _nested(where: str, config: Any) -> Iterator[tuple[str, Mapping[str, Any]]]:
    yield where, _fields(config)
    for name, value in _fields(config).items():
        is_part = isinstance(value, dict) and name.endswith(("config", "coder", "generator"))
        if name.isidentifier() and (is_part or hasattr(type(value), "model_type")):
            yield from _nested(f"{where}.{name}", value)


def _rank(key: Key) -> int | None:
    """How likely it is the size of the text vocabulary, best first."""
    where, name = key
    if name in _TEXT_SIZES:
        return 0
    places = (_TEXT_PART.search(where), where == CONFIG, _HALF.search(where))
    ranks = (rank for rank, is_there in enumerate(places, 1) if is_there and name == "vocab_size")
    return next(ranks, None)


@dataclass
class Configs:
    config: Any
    generation: Any = None
    #: Those of a loaded model's input embeddings, which show which size is theirs.
    known_rows: int | None = None

    @cached_property
    def parts(self) -> dict[str, Mapping[str, Any]]:
        return dict(_nested(CONFIG, self.config))

    @cached_property
    def sizes(self) -> dict[Key, int]:
        return {
            (where, name): value
            for where, fields in self.parts.items()
            for name, value in fields.items()
            if "vocab_size" in name and name != "type_vocab_size" and type(value) is int
        }

    @cached_property
    def size_key(self) -> Key | None:
        sizes = self.sizes
        return min(
            (key for key in sizes if _rank(key) is not None),
            key=lambda key: (sizes[key] != self.known_rows, _rank(key), -sizes[key]),
            default=None,
        )

    @property
    def size(self) -> int | None:
        return self.sizes[self.size_key] if self.size_key else None

    @property
    def text_part(self) -> str:
        texts = filter(_TEXT_PART.search, self.parts)
        return self.size_key[0] if self.size_key else next(texts, CONFIG)

    @property
    def writes_other_vocabulary(self) -> bool:
        """As a model of speech or music does, whose stop ids are then not the tokenizer's."""
        text_is_named = self.size_key is not None and self.size_key[1] in _TEXT_SIZES
        return any(
            size != self.size
            for (where, name), size in self.sizes.items()
            if name in _OUTPUT_SIZES
            or (name == "vocab_size" and (text_is_named or _DECODER.search(where)))
        )

    @property
    def habits(self) -> Habits:
        return self._habits(self.text_part)

    @property
    def other_rows(self) -> int:
        terms = [
            [int(name) if name.isdecimal() else self.setting(name) for name in term]
            for term in self.habits.other_rows
        ]
        return sum(math.prod(term) for term in terms if all(type(n) is int for n in term))

    def _habits(self, where: str) -> Habits:
        config = self.config
        for name in where.split(".")[1:]:
            config = _fields(config)[name]
        kind = config.get("model_type") if isinstance(config, dict) else type(config).model_type
        return habits_of(kind) if isinstance(kind, str) and kind else Habits()

    @property
    def has_rows_after_vocabulary(self) -> bool:
        """Whether rows of other things follow the tokens', so that a resize would move them."""
        return bool(self.other_rows or self.setting("additional_vocab_size"))

    def setting(self, name: str) -> Any:
        """The outermost config's, or else the text config's."""
        return self.parts[CONFIG].get(name, self.parts[self.text_part].get(name))

    def token_values(self) -> dict[Key, Any]:
        """A bos, eos or pad id that is missing where it belongs is None."""
        values: dict[Key, Any] = {}
        for where, fields in self.parts_about_text().items():
            if where in (self.text_part, GENERATION):
                values |= {(where, name): None for name in ROLE_KEYS}
            values |= {
                (where, name): copy.copy(value)
                for name, value in fields.items()
                if value is not None and (ID_KEY.fullmatch(name) or _HOLDS_NAMES.fullmatch(name))
            }
            if where != GENERATION and any(
                self._habits(part).counts_from_pad for part in (where, self.text_part)
            ):
                values.pop((where, "pad_token_id"), None)
        return values

    def parts_about_text(self) -> dict[str, Mapping[str, Any]]:
        text, size = self.text_part, self.size
        if self.writes_other_vocabulary:
            return {} if text == CONFIG else {text: self.parts[text]}
        parts = {
            where: fields
            for where, fields in self.parts.items()
            if f"{text}.".startswith(f"{where}.") or (size and fields.get("vocab_size") == size)
        }
        return parts if self.generation is None else {**parts, GENERATION: _fields(self.generation)}
