"""Encoding and decoding, through transformers itself and without changing the user's object."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from tokview.backends.compat.classes import has_own_calls, needs_more_than_text
from tokview.backends.library_errors import failing_as
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import make_backend
from tokview.core.errors import InputError
from tokview.core.pipeline import Pipeline

Span = tuple[int, int]
_ONLY_FIRST = '"prepend_scheme":"first"'
_ENCODE_FAILED = "The tokenizer could not encode this"


class Encoded:
    """One call's output. Columns are fetched on demand, since most callers want only the ids."""

    def __init__(self, output: Any, index: int | None = None) -> None:
        """Takes the output for one text, or that for a batch with the `index` of a sequence."""
        self._output = output
        if index is not None:
            self._output = {key: sequences[index] for key, sequences in output.items()}
        encodings = getattr(output, "encodings", None)
        self._rust = encodings[index or 0] if encodings else None
        self.ids: list[int] = self._output["input_ids"]
        self.assistant_mask: list[int] | None = self._output.get("assistant_masks")

    def _column(self, rust_name: str, key: str, default: int) -> list[int]:
        """Gives a value for each token, from the Rust encoding or else from the output's `key`."""
        if self._rust is not None:
            return list(getattr(self._rust, rust_name))
        values = self._output.get(key, ())
        return list(values) if len(values) == len(self.ids) else [default] * len(self.ids)

    @cached_property
    def type_ids(self) -> list[int]:
        return self._column("type_ids", "token_type_ids", 0)

    @cached_property
    def attention(self) -> list[int]:
        return self._column("attention_mask", "attention_mask", 1)

    @cached_property
    def inserted(self) -> list[int]:
        """1 for a token that the post-processor or padding put there."""
        return self._column("special_tokens_mask", "special_tokens_mask", 0)

    @cached_property
    def offsets(self) -> list[Span] | None:
        return None if self._rust is None else list(self._rust.offsets)

    @cached_property
    def words(self) -> list[int | None] | None:
        """Which of the pre-tokenizer's pieces each token is from."""
        return None if self._rust is None else list(self._rust.word_ids)

    @cached_property
    def sequences(self) -> list[int | None] | None:
        """Which text of a pair each token is from."""
        return None if self._rust is None else list(self._rust.sequence_ids)


def encode(snapshot: Snapshot, text: str, pair: str | None = None, **options: Any) -> Encoded:
    """Encodes a text or a pair on the twin. `options` go to the tokenizer's call."""
    texts = (text,) if pair is None else (text, pair)
    snapshot.require("encode" if pair is None else "pairs", InputError)
    if snapshot.can("offsets"):  # The encoding has every mask then.
        options["return_attention_mask"] = options["return_token_type_ids"] = False
    elif snapshot.can("pairs"):
        options |= {"return_special_tokens_mask": True, "return_attention_mask": True}
    with snapshot.twin(_ENCODE_FAILED) as twin:
        output = twin(*texts, verbose=False, **options)
    return Encoded(output)


def encode_many(
    snapshot: Snapshot,
    texts: Sequence[str],
    pairs: Sequence[str] | None = None,
    *,
    add_special_tokens: bool = True,
) -> list[list[int]]:
    """Gives the ids of many texts or pairs, with no truncation or padding."""
    if not texts:
        return []
    columns = [list(texts)] if pairs is None else [list(texts), list(pairs)]
    with snapshot.twin(_ENCODE_FAILED) as twin:
        if snapshot.state.pipeline is None or has_own_calls(type(twin)):
            output = twin(*columns, add_special_tokens=add_special_tokens, verbose=False)
            return list(output.input_ids)
        # The backend alone is faster. An earlier call may have left its options in it.
        backend = twin._tokenizer
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = bool(snapshot.state.settings["split_special_tokens"])
        inputs = columns[0] if pairs is None else list(zip(*columns, strict=True))
        encodings = backend.encode_batch_fast(inputs, add_special_tokens=add_special_tokens)
    return [encoding.ids for encoding in encodings]


def encode_target(snapshot: Snapshot, text: str) -> list[int]:
    """Gives the ids of a text as the labels of an encoder-decoder."""
    with snapshot.twin(_ENCODE_FAILED) as twin:
        return list(twin(text_target=text, verbose=False)["input_ids"])


def encode_batch(
    snapshot: Snapshot, texts: Sequence[str], *, truncation: bool = False
) -> dict[str, list[list[int]]]:
    """Gives all that a call of the tokenizer does for these texts. They are padded if need be."""
    with snapshot.twin(_ENCODE_FAILED) as twin:
        return dict(twin(list(texts), padding=len(texts) > 1, truncation=truncation, verbose=False))


def encode_to_ids(snapshot: Snapshot, text: str) -> list[int]:
    """Gives the ids of a text with its affixes, whatever else the class's call may want."""
    with snapshot.twin(_ENCODE_FAILED) as twin:
        return _encode_ids(twin, text, True)


def _encode_ids(tok: Any, text: str, add_special_tokens: bool) -> list[int]:
    """Encodes a text, also with a class whose call wants boxes or a table beside it."""
    try:
        output = tok(text, add_special_tokens=add_special_tokens, padding=False, verbose=False)
        return list(output["input_ids"])
    except (ValueError, TypeError, AssertionError):
        if not needs_more_than_text(tok):
            raise
    if tok.is_fast:
        return list(tok._tokenizer.encode(text, add_special_tokens=add_special_tokens).ids)
    return list(tok.convert_tokens_to_ids(tok.tokenize(text)))


def make_in_place_encoder(tok: Any, snapshot: Snapshot) -> Callable[[str, bool], list[int]]:
    """Makes a function that encodes on the user's own object, as far as that leaves it unchanged.

    A call of a Rust-backed one rewrites its backend's truncation, even under another thread. So
    its backend is asked directly, and the code of its class runs on a twin. A pure-Python one may
    set attributes in a call, so a stand-in that shares all of its tables is called.
    """
    state = snapshot.state
    if state.pipeline is None:
        stand_in = object.__new__(type(tok))
        vars(stand_in).update(vars(tok))
        return partial(_encode_ids, stand_in)
    cuts_or_pads = bool(state.truncation or state.padding)
    twin = None
    if cuts_or_pads or not snapshot.is_generic:
        twin = snapshot.new_twin()

    def encode(text: str, add_special_tokens: bool) -> list[int]:
        if twin is not None and (cuts_or_pads or add_special_tokens):
            return _encode_ids(twin, text, add_special_tokens)
        return list(tok._tokenizer.encode(text, add_special_tokens=add_special_tokens).ids)

    return encode


def decode(snapshot: Snapshot, ids: Sequence[int], *, skip_special_tokens: bool = False) -> str:
    """Decodes ids on the twin."""
    with snapshot.twin("The tokenizer could not decode these ids") as twin:
        return str(twin.decode(list(ids), skip_special_tokens=skip_special_tokens))


def run_stages(
    snapshot: Snapshot, text: str, *, is_start: bool
) -> tuple[str, list[tuple[str, list[int]]]]:
    """Gives the normalizer's output, and each of the pre-tokenizer's pieces with its ids.

    `is_start` is false for a text that follows an added token.
    """
    pipeline = snapshot.state.pipeline
    assert pipeline is not None
    with snapshot.twin(_ENCODE_FAILED) as twin:
        backend = twin._tokenizer
        splitter = backend.pre_tokenizer
        if not is_start and pipeline.pre_tokenizer and _ONLY_FIRST in pipeline.pre_tokenizer:
            # After an added token, a space is not prepended where the scheme is "first".
            later = pipeline.pre_tokenizer.replace(_ONLY_FIRST, '"prepend_scheme":"never"')
            splitter = make_backend(Pipeline(pre_tokenizer=later)).pre_tokenizer
        normalized = text if backend.normalizer is None else backend.normalizer.normalize_str(text)
        pieces = [normalized]
        if splitter:
            pieces = [piece for piece, _ in splitter.pre_tokenize_str(normalized)]
        encoded = []
        for piece in pieces:
            ids = [token.id for token in backend.model.tokenize(piece)]
            encoded.append((piece, ids))
        return normalized, encoded


def encode_bare(snapshot: Snapshot, pipeline: Pipeline, texts: Sequence[str]) -> list[list[int]]:
    """Encodes with this vocabulary under other stages, with no added tokens or affixes."""
    assert isinstance(snapshot.state.base, RustVocabulary)
    backend = make_backend(pipeline, snapshot.state.base.model)
    with failing_as(InputError, _ENCODE_FAILED):
        return [backend.encode(text, add_special_tokens=False).ids for text in texts]


def encode_without_added(snapshot: Snapshot, texts: Sequence[str]) -> list[list[int]]:
    """Encodes as if there were no added tokens. A text that then fails gets no ids."""
    pipeline = snapshot.state.pipeline
    base = snapshot.state.base
    found = []
    with snapshot.twin(_ENCODE_FAILED) as twin:
        if pipeline:
            assert isinstance(base, RustVocabulary)
            backend = make_backend(pipeline, base.model)
        for text in texts:
            try:
                with failing_as(InputError, _ENCODE_FAILED):
                    if pipeline:
                        ids = backend.encode(text, add_special_tokens=False).ids
                    else:
                        ids = [base.id_of(piece) for piece in twin._tokenize(text)]
            except InputError:
                ids = []
            found.append([id_ for id_ in ids if id_ is not None])
    return found
