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

from tokview.backends.compat.model_code import ModelQuirks, find_model_quirks
from tokview.core.plan import Key

CONFIG = "config"
GENERATION = "generation_config"
ROLE_KEYS = ("bos_token_id", "eos_token_id", "pad_token_id")
#: The name of a token id, such as "eos_token_id". Its group is the role.
ID_KEY = re.compile(r"(\w*token)_(?:id|index)")
_HOLDS_NAMES = re.compile(r"\w*(?:_token|_to_id)|vocabulary_map|language|stop_strings")
_TEXT_SIZES = ("text_vocab_size", "src_vocab_size")
_OUTPUT_SIZES = ("tgt_vocab_size", "decoder_vocab_size")
_POSITIONS = ("max_position_embeddings", "n_positions", "max_seq_len")
_GENERATION_SETTINGS = (
    "suppress_tokens",
    "begin_suppress_tokens",
    "bad_words_ids",
    "force_words_ids",
    "forced_decoder_ids",
    "sequence_bias",
    "min_length",
    "min_new_tokens",
    "max_length",
    "max_new_tokens",
)
#: These three match the path of a nested config, such as "config.text_config".
_TEXT_PART = re.compile(r"\.(?:text|llm|language)\w*$")
_HALF = re.compile(r"\.(?:encoder|decoder|generator)(?:_config)?$")
_DECODER = re.compile(r"\.decoder(?:_config)?$")


def _get_fields(config: Any) -> Mapping[str, Any]:
    return config if isinstance(config, dict) else getattr(config, "__dict__", {})


def _walk_parts(where: str, config: Any) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Gives the path and the fields of a config, and of each one that is nested in it."""
    yield where, _get_fields(config)
    for name, value in _get_fields(config).items():
        is_part = isinstance(value, dict) and name.endswith(("config", "coder", "generator"))
        if name.isidentifier() and (is_part or hasattr(type(value), "model_type")):
            yield from _walk_parts(f"{where}.{name}", value)


def _rank(key: Key) -> int | None:
    """Ranks a size by how likely it is that of the text vocabulary: 0 is best, and None never."""
    where, name = key
    if name in _TEXT_SIZES:
        return 0
    if name != "vocab_size":
        return None
    if _TEXT_PART.search(where):
        return 1
    if where == CONFIG:
        return 2
    if _HALF.search(where):
        return 3
    return None


@dataclass
class Configs:
    """A model's config, with those nested in it, and its generation config."""

    config: Any
    generation: Any = None
    #: The rows of a loaded model's input embeddings, which show which size is theirs.
    known_rows: int | None = None

    @cached_property
    def parts(self) -> dict[str, Mapping[str, Any]]:
        """The fields of the config and of each nested one, by its path."""
        return dict(_walk_parts(CONFIG, self.config))

    @cached_property
    def sizes(self) -> dict[Key, int]:
        """Every vocabulary size in any part. Some may be those of sounds or images."""
        sizes = {}
        for where, fields in self.parts.items():
            for name, value in fields.items():
                if "vocab_size" in name and name != "type_vocab_size" and type(value) is int:
                    sizes[where, name] = value
        return sizes

    @cached_property
    def size_key(self) -> Key | None:
        """Where the size of the text vocabulary is. One that equals `known_rows` comes first."""
        sizes = self.sizes
        return min(
            (key for key in sizes if _rank(key) is not None),
            key=lambda key: (sizes[key] != self.known_rows, _rank(key), -sizes[key]),
            default=None,
        )

    @property
    def size(self) -> int | None:
        """The size of the text vocabulary."""
        return self.sizes[self.size_key] if self.size_key else None

    @property
    def text_part(self) -> str:
        """The path of the config that is about text."""
        if self.size_key:
            return self.size_key[0]
        return next(filter(_TEXT_PART.search, self.parts), CONFIG)

    @property
    def writes_other_vocabulary(self) -> bool:
        """Whether it writes speech or music, so that its stop ids are not the tokenizer's."""
        text_has_own_name = self.size_key is not None and self.size_key[1] in _TEXT_SIZES
        for (where, name), size in self.sizes.items():
            if name == "vocab_size":
                is_output_size = text_has_own_name or bool(_DECODER.search(where))
            else:
                is_output_size = name in _OUTPUT_SIZES
            if is_output_size and size != self.size:
                return True
        return False

    @property
    def habits(self) -> ModelQuirks:
        """What the code of its text architecture does, and no config says."""
        return self._get_habits(self.text_part)

    @property
    def other_rows(self) -> int:
        """How many rows of other things, such as audio codes, the input embeddings also hold."""
        total = 0
        for term in self.habits.other_rows:  # A product of numbers and of settings.
            factors = [int(name) if name.isdecimal() else self.get_setting(name) for name in term]
            if all(type(factor) is int for factor in factors):
                total += math.prod(factors)
        return total

    def _get_habits(self, where: str) -> ModelQuirks:
        config = self.config
        for name in where.split(".")[1:]:
            config = _get_fields(config)[name]
        kind = config.get("model_type") if isinstance(config, dict) else type(config).model_type
        return find_model_quirks(kind) if isinstance(kind, str) and kind else ModelQuirks()

    @property
    def has_rows_after_vocabulary(self) -> bool:
        """Whether rows of other things follow the tokens', so that a resize would move them."""
        return bool(self.other_rows or self.get_setting("additional_vocab_size"))

    def get_setting(self, name: str) -> Any:
        """Gives a value of the outermost config, or else of the text config."""
        return self.parts[CONFIG].get(name, self.parts[self.text_part].get(name))

    def get_number(self, name: str) -> int | None:
        """Gives a setting if it is a positive whole number."""
        value = self.get_setting(name)
        return value if type(value) is int and value > 0 else None

    @property
    def positions(self) -> int | None:
        """How many tokens of one text the model has positions for."""
        limit = next(filter(None, map(self.get_number, _POSITIONS)), None)
        is_relative = self.get_setting("relative_attention_num_buckets") is not None
        if limit is None or (is_relative and not self.get_number(_POSITIONS[0])):
            return None  # T5's config has a length that nothing reads.
        scaling = self.get_setting("rope_parameters") or self.get_setting("rope_scaling")
        if isinstance(scaling, dict) and isinstance(scaling.get("factor"), int | float):
            original = scaling.get("original_max_position_embeddings") or limit
            return max(limit, int(original * scaling["factor"]))
        if self.habits.counts_from_pad and not self.get_setting("is_encoder_decoder"):
            return limit - (self.get_number("pad_token_id") or 0) - 1
        return limit

    @property
    def position_rows(self) -> int | None:
        """The size of a table of positions. ESM-2 and DeBERTa-v3 store one that nothing reads."""
        is_rotary = self.get_setting("position_embedding_type") == "rotary"
        if is_rotary or self.get_setting("position_biased_input") is False:
            return None
        return next(filter(None, map(self.get_number, _POSITIONS)), None)

    @property
    def is_tied(self) -> bool | None:
        """Whether the head is meant to be the input embeddings. None if the parts do not agree."""
        if self.get_setting("scale_decoder_outputs") is False:
            return None  # transformers 5 calls every T5 tied, and keeps an untied one's flag here.
        flags = {self.parts[part].get("tie_word_embeddings") for part in (CONFIG, self.text_part)}
        flags.discard(None)
        return bool(flags.pop()) if len(flags) == 1 else None

    def collect_generation_settings(self) -> dict[str, Any]:
        """Collects the settings of generation that hold ids or lengths."""
        if self.writes_other_vocabulary:
            return {}
        fields = _get_fields(self.config if self.generation is None else self.generation)
        names = [name for name in _GENERATION_SETTINGS if fields.get(name) is not None]
        return {name: copy.copy(fields[name]) for name in names}

    def collect_token_values(self) -> dict[Key, Any]:
        """Collects the token ids and names. A bos, eos or pad id that is missing is None."""
        values: dict[Key, Any] = {}
        for where, fields in self.find_text_parts().items():
            if where in (self.text_part, GENERATION):
                values |= {(where, name): None for name in ROLE_KEYS}
            for name, value in fields.items():
                if value is not None and (ID_KEY.fullmatch(name) or _HOLDS_NAMES.fullmatch(name)):
                    values[where, name] = copy.copy(value)
            if where != GENERATION and self._counts_from_pad(where):
                values.pop((where, "pad_token_id"), None)  # Another would shift every position.
        return values

    def _counts_from_pad(self, where: str) -> bool:
        return self._get_habits(where).counts_from_pad or self.habits.counts_from_pad

    def find_text_parts(self) -> dict[str, Mapping[str, Any]]:
        """Finds the configs whose ids are the tokenizer's, and gives their fields by path."""
        text_part = self.text_part
        if self.writes_other_vocabulary:
            return {} if text_part == CONFIG else {text_part: self.parts[text_part]}
        parts = {}
        for where, fields in self.parts.items():
            holds_text_part = f"{text_part}.".startswith(f"{where}.")
            has_text_size = bool(self.size) and fields.get("vocab_size") == self.size
            if holds_text_part or has_text_size:
                parts[where] = fields
        if self.generation is not None:
            parts[GENERATION] = _get_fields(self.generation)
        return parts
