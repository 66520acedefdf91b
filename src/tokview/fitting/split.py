"""The ids of each distinct chunk, as the tokenizer gives them in the middle of a text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from tokview.backends import calls
from tokview.backends.compat.added_tokens import add_to_backend
from tokview.backends.library_errors import failing_as
from tokview.backends.rust_backend import build_backend
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.progress import Progress
from tokview.core.state import Added, State
from tokview.fitting.chunks import Chunks, Mask, Numbers, Start

#: The library takes about 200 times as much memory to encode them. Smaller batches cost more time.
BATCH_BYTES = 400_000
#: Goes before a chunk where the tokenizer treats the start of a text in its own way.
LEAD = "a"
#: A noncharacter, which stands between the chunks that are encoded as one text.
_DIVIDER = "\ufdd0"
#: A batch is joined into so many texts, which the library spreads over the cores.
_JOINED_TEXTS = 256
_FAILED = "The tokenizer could not encode the corpus"
_Encode = Callable[[list[str]], "Split"]


@dataclass(frozen=True, eq=False)
class Split:
    """The tokens of many chunks, as flat arrays."""

    #: Of all chunks, end to end.
    ids: Numbers
    #: How many ids each chunk has.
    lengths: Numbers
    #: For each id, a number that changes where the pre-tokenizer starts a word. It may be empty.
    words: Numbers

    @property
    def has_words(self) -> bool:
        return len(self.words) == len(self.ids)

    @cached_property
    def chunk_of(self) -> Numbers:
        """For each id, the number of its chunk."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def count_tokens(self, counts: Numbers) -> int:
        """Counts the tokens, if each chunk occurs as often as `counts` says."""
        return int(self.lengths @ counts)

    def count_uses(self, counts: Numbers, span: int) -> Numbers:
        """Counts how often each id below `span` occurs, if the chunks occur `counts` times."""
        weights = np.repeat(counts.astype(float), self.lengths)
        return np.bincount(self.ids, weights, span).astype(np.int64)

    def count_per_chunk(self, marked: Mask) -> Numbers:
        """Counts the marked tokens in each chunk."""
        return np.bincount(self.chunk_of[marked], minlength=len(self.lengths))

    def continues_a_word(self) -> Mask:
        """Marks the tokens that are in the same chunk and word as the one before."""
        same = (np.diff(self.chunk_of) == 0) & (np.diff(self.words) == 0)
        continues = np.zeros(len(self.ids), bool)
        continues[1:] = same
        return continues

    def number_pairs(self, span: int) -> Numbers:
        """Gives each token a number that stands for it together with the one before it."""
        return np.roll(self.ids, 1) * span + self.ids

    def drop_first(self, numbers: Numbers) -> "Split":
        """Drops so many tokens from the start of each chunk."""
        firsts = np.cumsum(self.lengths) - self.lengths
        stays = np.arange(len(self.ids)) >= np.repeat(firsts + numbers, self.lengths)
        words = self.words[stays] if len(self.words) else self.words
        return Split(self.ids[stays], (self.lengths - numbers).clip(0), words)

    def to_lists(self) -> list[list[int]]:
        """Gives the ids of each chunk as a list."""
        ids = self.ids.tolist()
        ends = np.cumsum(self.lengths).tolist()
        return [ids[start:end] for start, end in pairwise([0, *ends])]


class Splitter:
    """Splits chunks with one tokenizer, which is built only once."""

    def __init__(self, snapshot: Snapshot, *, with_words: bool = False) -> None:
        self._encode = _make_encoder(snapshot, with_words)
        self._lead_tokens, self._lead_matters = _try_lead(self._encode, snapshot.state)

    def split(self, chunks: Chunks, progress: Progress | None = None) -> Split:
        """Splits chunks, a batch at a time."""
        splits = []
        done = 0
        for batch in chunks.in_parts(BATCH_BYTES):
            if progress:
                progress("Splitting words", done, len(chunks))
            splits.append(self._split_batch(batch))
            done += len(batch)
        return join_splits(splits)

    def _split_batch(self, batch: Chunks) -> Split:
        """Encodes chunks. Where a text's start would differ, `LEAD` goes first and is dropped."""
        is_led = batch.starts == Start.WITHIN
        if self._lead_matters:
            is_led |= batch.starts == Start.AFTER_SPACE
        if not (self._lead_tokens and is_led.any()):
            return self._encode(batch.texts)
        texts = list(batch.texts)
        for index in np.flatnonzero(is_led).tolist():
            texts[index] = LEAD + texts[index]
        return self._encode(texts).drop_first(np.where(is_led, self._lead_tokens, 0))


def split_chunks(
    snapshot: Snapshot,
    chunks: Chunks,
    progress: Progress | None = None,
    *,
    with_words: bool = False,
) -> Split:
    """Splits chunks once. To split several lots with one tokenizer, make a `Splitter`."""
    return Splitter(snapshot, with_words=with_words).split(chunks, progress)


def _flatten(sequences: Iterable[list[int]]) -> Numbers:
    return np.fromiter(chain.from_iterable(sequences), np.int64)


def join_splits(splits: Iterable[Split]) -> Split:
    """Joins splits end to end."""
    # An empty one comes first, since numpy cannot concatenate nothing.
    parts = [Split(_flatten([]), _flatten([]), _flatten([])), *splits]
    return Split(
        np.concatenate([part.ids for part in parts]),
        np.concatenate([part.lengths for part in parts]),
        np.concatenate([part.words for part in parts]),
    )


def build_plain_backend(snapshot: Snapshot) -> Any:
    """Builds a backend that neither truncates nor pads."""
    return build_backend(replace(snapshot.state, truncation=None, padding=None), snapshot.patches)


def _make_encoder(snapshot: Snapshot, with_words: bool) -> _Encode:
    """Makes the function that encodes texts without special tokens, for any tokenizer."""
    snapshot.require("encode", InputError)
    pipeline = snapshot.state.pipeline
    if pipeline is not None:
        # This one step treats the start of a text unlike the place after an added token.
        steps = pipeline.steps("pre_tokenizer")
        marks_only_the_start = any(step.get("prepend_scheme") == "first" for step in steps)
        if with_words and not marks_only_the_start and not pipeline.custom:
            return _make_joining_encoder(snapshot)
        return make_rust_encoder(build_plain_backend(snapshot), with_words=with_words)

    def encode(texts: list[str]) -> Split:
        sequences = calls.encode_many(snapshot, texts, add_special_tokens=False)
        return Split(_flatten(sequences), np.fromiter(map(len, sequences), np.int64), _flatten([]))

    return encode


def _make_joining_encoder(snapshot: Snapshot) -> _Encode:
    """Makes an encoder that joins many chunks into one text, with an added token between them.

    The library encodes what lies between added tokens separately, so the ids are the same. That
    saves a third of the time, because each text has a fixed cost.
    """
    backend = build_plain_backend(snapshot)
    add_to_backend(backend, [Added(_DIVIDER, special=False, normalized=False)])
    divider_id = backend.token_to_id(_DIVIDER)
    encode_joined = make_rust_encoder(backend, with_words=True)

    def encode(texts: list[str]) -> Split:
        size = len(texts) // _JOINED_TEXTS + 1
        groups = [texts[start : start + size] for start in range(0, len(texts), size)]
        joined = encode_joined([_DIVIDER.join(group) + _DIVIDER for group in groups])
        is_divider = joined.ids == divider_id
        if is_divider.sum() != len(texts):  # A chunk has the divider, or another token its id.
            return make_rust_encoder(build_plain_backend(snapshot), with_words=True)(texts)
        lengths = np.diff(np.flatnonzero(is_divider), prepend=-1) - 1
        return Split(joined.ids[~is_divider], lengths, joined.words[~is_divider])

    return encode


def make_rust_encoder(backend: Any, *, with_words: bool) -> _Encode:
    """Makes the function that encodes texts with a Rust backend, without special tokens."""
    call = backend.encode_batch if with_words else backend.encode_batch_fast

    def encode(texts: list[str]) -> Split:
        with failing_as(InputError, _FAILED):
            encodings = call(texts, add_special_tokens=False)
        # Each list of ids dies at once, since keeping so many would set off the garbage collector.
        ids = _flatten(encoding.ids for encoding in encodings)
        lengths = np.fromiter(map(len, encodings), np.int64)
        if not with_words:
            return Split(ids, lengths, _flatten([]))
        return Split(ids, lengths, _flatten(encoding.word_ids for encoding in encodings))

    return encode


def _try_lead(encode: _Encode, state: State) -> tuple[int, bool]:
    """Finds how many tokens the lead takes, and whether it changes what follows a space.

    It gives 0 tokens if the lead cannot be told apart from what follows.
    """
    marker = next(iter(state.added.values())).text if state.added else ""
    samples = [" b", "  b", " ", " \nb", f" {marker}b"]
    try:
        lead, *sequences = encode(
            [LEAD, *samples, *(LEAD + sample for sample in samples)]
        ).to_lists()
    except InputError:  # It knows no such letters, and has no token for unknown ones.
        return 0, False
    alone = sequences[: len(samples)]
    led = sequences[len(samples) :]
    if any(ids[: len(lead)] != lead for ids in led):
        return 0, False
    return len(lead), alone != [ids[len(lead) :] for ids in led]


def find_unknown_id(snapshot: Snapshot) -> int | None:
    """Finds the unknown token's id. A Unigram model knows it, also where no role names it."""
    base = snapshot.state.base
    named = snapshot.unknown_id()
    if base.kind == "Unigram" and named is None:
        in_model: int | None = base.rules.get("unk_id")
        return in_model
    return named
