"""The vocabulary of a Rust model, read on demand."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from tokenizers import Tokenizer, models

from tokview.backends.compat.versions import is_same_model
from tokview.backends.library_errors import failing_as
from tokview.backends.stages import parse_model_json
from tokview.core.errors import EditError, InputError
from tokview.core.limits import check_largest_id
from tokview.core.phrases import quote
from tokview.core.piece_table import PieceTable, join_pieces
from tokview.core.vocabulary import Vocabulary
from tokview.core.writes import Write, prepare_attribute

_SAMPLES = 64
#: Unigram and WordPiece take at least the square of a word's length.
_SAMPLE_CHARS = 50
_OPTIONS = (
    "unk_token",
    "continuing_subword_prefix",
    "end_of_word_suffix",
    "dropout",
    "fuse_unk",
    "byte_fallback",
    "ignore_merges",
    "max_input_chars_per_word",
)


class RustVocabulary(Vocabulary):
    """A Rust model's vocabulary. Its size costs nothing until somebody asks for all of it."""

    def __init__(self, model: Any, renamed_from: Vocabulary | None = None) -> None:
        self.model = model
        #: The last model that was compared whole and found equal.
        self._equal_model = model
        self._token = model.id_to_token
        self._id = model.token_to_id
        self.kind = type(model).__name__
        self._span = self.size = Tokenizer(model).get_vocab_size(False)
        self._derived = {}
        self._renamed_from = renamed_from
        self._fingerprint = take_fingerprint(model)
        self._options = {name: getattr(model, name) for name in _OPTIONS if hasattr(model, name)}
        has_gap = None in self._fingerprint.tokens or self._token(self.size) is not None
        _check_span(self.exact_span() if has_gap else self.span)

    def equals(self, model: Any) -> bool:
        """Tells whether a model has the same tokens, merges or scores, and options.

        Another model than this one is compared whole, but only once.
        """
        if take_fingerprint(model) != self._fingerprint:  # Also shows what was changed in place.
            return False
        if is_same_model(model, self.model) or is_same_model(model, self._equal_model):
            return True
        other = RustVocabulary(model)
        if self.rules != other.rules or list(self.tokens()) != list(other.tokens()):
            return False
        self._equal_model = model
        return True

    def option_writes(self) -> list[Write]:
        """Prepares to take back options, such as dropout, that were set on the shared model."""
        writes = []
        for name, value in self._options.items():
            if getattr(self.model, name) != value:
                writes.append(prepare_attribute(self.model, name, value))
        return writes

    def ids(self) -> Mapping[str, int]:
        ids: dict[str, int] = Tokenizer(self.model).get_vocab(False)
        return ids

    def exact_span(self) -> int:
        if self.is_dense():
            return self.size
        return self.derived("span", lambda base: _check_span(max(base.ids().values()) + 1))

    def _serialised(self) -> bytes:
        _check_span(self.exact_span())  # Serialising walks every id up to the largest.
        with failing_as(InputError, "The tokenizer's model could not be read"):
            return bytes(self.model.__getstate__())

    def _json(self) -> dict[str, Any]:
        model: dict[str, Any] = json.loads(self._serialised())
        return model

    def scores(self) -> list[float] | None:
        return [score for _, score in self._json()["vocab"]] if self.kind == "Unigram" else None

    def merges(self) -> list[tuple[str, str]] | None:
        return _merges(self._json()) if self.kind == "BPE" else None

    @cached_property
    def rules(self) -> dict[str, Any]:
        rules: dict[str, Any] = {"type": self.kind}
        if self.kind == "BPE":
            # Hashing the JSON's tail spares parsing hundreds of thousands of merges.
            merges = self._serialised().rpartition(b'"merges":[')[2]
            rules["merges"] = hashlib.sha256(merges).hexdigest()[:12]
        elif self.kind == "Unigram":
            model = self._json()
            # Nine digits, because the library's JSON parser moves the last bit of a float.
            scores = ",".join(f"{score:.9g}" for _, score in model["vocab"]).encode()
            rules["scores"] = hashlib.sha256(scores).hexdigest()[:12]
            rules["unk_id"] = model.get("unk_id")
            rules["byte_fallback"] = model.get("byte_fallback")
        options = self._fingerprint.options | {"unk_token": self.unknown_id}
        if self.unknown_id is None:
            options.pop("fuse_unk", None)
        return rules | options

    @cached_property
    def unknown_id(self) -> int | None:
        text = getattr(self.model, "unk_token", None)
        return self.id_of(text) if text else None

    def table(self) -> PieceTable:
        """Reads the whole model into plain data."""
        model = self._json()
        vocab = model["vocab"]
        options = {
            name: model[name] for name in (*_OPTIONS, "unk_id") if model.get(name) is not None
        }
        if self.kind == "Unigram":
            tokens = {id_: text for id_, (text, _) in enumerate(vocab)}
            scores = {id_: score for id_, (_, score) in enumerate(vocab)}
        else:
            tokens = {id_: text for text, id_ in vocab.items()}
            scores = {}
        return PieceTable(self.kind, tokens, _merges(model), scores, options)

    def successor(self, table: PieceTable) -> "RustVocabulary":
        """Builds the vocabulary of `table`, which remembers that it was made from this one."""
        vocabulary = RustVocabulary(build_model(table))
        vocabulary.made_from = self
        return vocabulary

    def renamed(self, names: Mapping[int, str]) -> Vocabulary:
        """Gives a vocabulary with new names at these ids. It refuses a piece of a merge."""
        model = self._json()
        changes = {self.token(id_): new for id_, new in names.items()}
        prefix = model.get("continuing_subword_prefix") or ""
        for left, right in _merges(model):
            for piece in (left, right, join_pieces(left, right, prefix)):
                if piece in changes:
                    raise EditError(
                        f"{quote(piece)} is a piece of the BPE merge {quote(left)} + "
                        f"{quote(right)}. Renaming it would change how ordinary text is split."
                    )
        if self.kind == "Unigram":
            for id_, new in names.items():
                model["vocab"][id_][0] = new
        else:
            model["vocab"] = {changes.get(text, text): id_ for text, id_ in model["vocab"].items()}
        if model.get("unk_token") in changes:
            model["unk_token"] = changes[model["unk_token"]]
        return RustVocabulary(parse_model_json(model), self.origin)


def build_model(table: PieceTable) -> Any:
    """Builds the library's model of a table.

    It does not go through JSON, whose parser moves the last bit of a score, and so decides ties.
    """
    with failing_as(EditError, "The tokenizers library could not build this vocabulary"):
        if table.kind == "Unigram":
            scored = [(table.tokens[id_], table.scores[id_]) for id_ in range(len(table.tokens))]
            has_bytes = bool(table.options.get("byte_fallback"))
            return models.Unigram(scored, table.options.get("unk_id"), has_bytes)
        if table.kind == "BPE":
            return models.BPE(vocab=table.ids, merges=table.merges, **table.options)
        return getattr(models, table.kind)(vocab=table.ids, **table.options)


def _check_span(span: int) -> int:
    check_largest_id(span - 1)
    return span


def _merges(model: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Gives the merges in a model's JSON as pairs. Older releases write each as one string."""
    merges = model.get("merges", ())
    pairs: list[Any] = [
        tuple(merge.split(" ") if type(merge) is str else merge) for merge in merges
    ]
    return pairs


def read_model_options(model: Any) -> dict[str, Any]:
    """Gives those of a model's options that are set, such as its unknown token."""
    options = {name: getattr(model, name, None) for name in _OPTIONS}
    return {name: value for name, value in options.items() if value}


class Fingerprint(NamedTuple):
    """A sample of a model. Two that differ prove that the models do."""

    kind: str
    size: int
    options: dict[str, Any]
    tokens: list[str | None]
    #: How it splits pairs of those tokens, which shows its merges or scores.
    splits: list[list[int]]


def take_fingerprint(model: Any) -> Fingerprint:
    """Samples a model: its first tokens, some spread over all ids, and how it splits those."""
    size = Tokenizer(model).get_vocab_size(False)
    stride = max(1, size // _SAMPLES)
    ids = [*range(min(size, _SAMPLES)), *range(size - 1, -1, -stride)]
    tokens = list(map(model.id_to_token, ids))
    options = read_model_options(model)
    splits = []
    if "dropout" not in options:  # With dropout, a split is random.
        spread = [token for token in tokens[_SAMPLES:] if token]
        for left, right in pairwise(spread):
            splits.append(_split(model, left[-_SAMPLE_CHARS:] + right[:_SAMPLE_CHARS]))
    return Fingerprint(type(model).__name__, size, options, tokens, splits)


def _split(model: Any, word: str) -> list[int]:
    try:
        return [token.id for token in model.tokenize(word)]
    except Exception:  # It has an unknown piece, and the model has no token for those.
        return []
