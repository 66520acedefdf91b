"""The vocabulary of a Rust model, read on demand."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from tokenizers import Tokenizer, models

from tokview.backends.compat.versions import share_one_model
from tokview.backends.library_errors import failing_as
from tokview.backends.stages import model_from_json
from tokview.core.errors import EditError, InputError
from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.phrases import quote
from tokview.core.piece_table import PieceTable, merged
from tokview.core.vocabulary import Vocabulary
from tokview.core.writes import Write, attribute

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
    """Costs nothing in proportion to its size until somebody asks for all of it."""

    def __init__(self, model: Any, renamed_from: Vocabulary | None = None) -> None:
        self.model = self._equal_model = model
        self._token, self._id = model.id_to_token, model.token_to_id
        self.kind = type(model).__name__
        self._span = self.size = Tokenizer(model).get_vocab_size(False)
        self._derived = {}
        self._renamed_from = renamed_from
        self._fingerprint = fingerprint(model)
        self._options = {name: getattr(model, name) for name in _OPTIONS if hasattr(model, name)}
        has_gap = None in self._fingerprint.tokens or self._token(self.size) is not None
        _check_span(self.exact_span() if has_gap else self.span)

    def equals(self, model: Any) -> bool:
        """In tokens, merges or scores, and options. Another model is compared whole, once."""
        if fingerprint(model) != self._fingerprint:  # Also shows what was changed in place.
            return False
        if share_one_model(model, self.model) or share_one_model(model, self._equal_model):
            return True
        other = RustVocabulary(model)
        if self.rules != other.rules or list(self.tokens()) != list(other.tokens()):
            return False
        self._equal_model = model
        return True

    def option_writes(self) -> list[Write]:
        """Takes back options, such as dropout, that were set in place on the shared model."""
        changed = {
            n: value for n, value in self._options.items() if getattr(self.model, n) != value
        }
        return [attribute(self.model, name, value) for name, value in changed.items()]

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
        if self.kind == "BPE":
            # Hashing the JSON's tail spares parsing hundreds of thousands of merges.
            merges = self._serialised().rpartition(b'"merges":[')[2]
            rules: dict[str, Any] = {"merges": hashlib.sha256(merges).hexdigest()[:12]}
        elif self.kind == "Unigram":
            model = self._json()
            # Nine digits, because the library's JSON parser moves the last bit of a float.
            scores = ",".join(f"{score:.9g}" for _, score in model["vocab"]).encode()
            rules = {"scores": hashlib.sha256(scores).hexdigest()[:12]}
            rules |= {key: model.get(key) for key in ("unk_id", "byte_fallback")}
        else:
            rules = {}
        options = self._fingerprint.options | {"unk_token": self.unknown_id}
        if self.unknown_id is None:
            options.pop("fuse_unk", None)
        return {"type": self.kind} | rules | options

    @cached_property
    def unknown_id(self) -> int | None:
        text = getattr(self.model, "unk_token", None)
        return self.id_of(text) if text else None

    def table(self) -> PieceTable:
        model = self._json()
        vocab, merges = model.pop("vocab"), _merges(model)
        options = {n: model[n] for n in (*_OPTIONS, "unk_id") if model.get(n) is not None}
        if self.kind != "Unigram":
            tokens = {id_: text for text, id_ in vocab.items()}
            return PieceTable(self.kind, tokens, merges, {}, options)
        tokens, scores = ({id_: row[at] for id_, row in enumerate(vocab)} for at in (0, 1))
        return PieceTable(self.kind, tokens, merges, scores, options)

    def successor(self, table: PieceTable) -> "RustVocabulary":
        vocabulary = RustVocabulary(model_from_table(table))
        vocabulary.made_from = self
        return vocabulary

    def renamed(self, names: Mapping[int, str]) -> Vocabulary:
        model = self._json()
        changes = {self.token(id_): new for id_, new in names.items()}
        prefix = model.get("continuing_subword_prefix") or ""
        for left, right in _merges(model):
            for piece in (left, right, merged(left, right, prefix)):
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
        return RustVocabulary(model_from_json(model), self.origin)


def model_from_table(table: PieceTable) -> Any:
    """Not through JSON, whose parser moves the last bit of a score, and so decides ties."""
    with failing_as(EditError, "The tokenizers library could not build this vocabulary"):
        if table.kind == "Unigram":
            rows = [(table.tokens[id_], table.scores[id_]) for id_ in range(len(table.tokens))]
            unknown, has_bytes = (table.options.get(name) for name in ("unk_id", "byte_fallback"))
            return models.Unigram(rows, unknown, bool(has_bytes))
        merges = {"merges": table.merges} if table.kind == "BPE" else {}
        return getattr(models, table.kind)(vocab=table.ids, **merges, **table.options)


def _check_span(span: int) -> int:
    check_limit("The largest token id", span - 1, MAX_TOKEN_ID)
    return span


def _merges(model: Mapping[str, Any]) -> list[tuple[str, str]]:
    merges = model.get("merges", ())
    pairs: list[Any] = [tuple(m.split(" ") if type(m) is str else m) for m in merges]
    return pairs


def model_options(model: Any) -> dict[str, Any]:
    return {name: value for name in _OPTIONS if (value := getattr(model, name, None))}


class Fingerprint(NamedTuple):
    """A sample of a model. Two that differ prove that the models do."""

    kind: str
    size: int
    options: dict[str, Any]
    tokens: list[str | None]
    #: How it splits pairs of those tokens, which shows its merges or scores.
    splits: list[list[int]]


def fingerprint(model: Any) -> Fingerprint:
    size = Tokenizer(model).get_vocab_size(False)
    ids = [*range(min(size, _SAMPLES)), *range(size - 1, -1, -max(1, size // _SAMPLES))]
    tokens, options = list(map(model.id_to_token, ids)), model_options(model)
    pairs = pairwise(filter(None, tokens[_SAMPLES:]))
    words = [a[-_SAMPLE_CHARS:] + b[:_SAMPLE_CHARS] for a, b in pairs]
    splits = [] if "dropout" in options else [_split(model, word) for word in words]
    return Fingerprint(type(model).__name__, size, options, tokens, splits)


def _split(model: Any, word: str) -> list[int]:
    try:
        return [token.id for token in model.tokenize(word)]
    except Exception:  # It has an unknown piece, and the model has no token for those.
        return []
