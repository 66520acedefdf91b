"""A corpus that has been read once: how often each word occurs, and a sample of its texts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import split_model_words
from tokview.core.errors import InputError, TokviewError
from tokview.core.phrases import count, quote_all
from tokview.core.piece_table import split_characters
from tokview.core.progress import Progress
from tokview.core.state import State
from tokview.fitting.chunks import Chunks, Mask, find_joints
from tokview.fitting.corpus_reader import CorpusReader, Texts
from tokview.fitting.sample import Sample, draw_sample
from tokview.fitting.split import Split, Splitter, build_plain_backend
from tokview.fitting.tally import Tally, count_words
from tokview.fitting.text_sample import TextSample
from tokview.templates.sample_chats import build_template_variables
from tokview.templates.sandbox import render_each
from tokview.vocab.query import Counts

T = TypeVar("T")
_MOST_REMEMBERED = 4
_TEXTS_SHOWN = 3
_CHARACTERS_SHOWN = 200
_NOT_RENDERED = (
    "No chat template writes some of these chats, so only their messages were read. Within a "
    "chat, the first word of a message may be split in another way."
)


class Corpus:
    """The word counts of a corpus. Any call that takes a corpus takes this, and reads nothing."""

    def __init__(
        self,
        reader: CorpusReader,
        tally: Tally,
        first_texts: list[str],
        text_sample: TextSample,
        *,
        is_complete: bool,
    ) -> None:
        #: The name of the file or the folder, or else "corpus".
        self.name = reader.name
        #: The split that was read. Data without splits has one, named "".
        self.split = reader.data.split
        #: The names of all splits.
        self.splits = list(reader.data.splits)
        #: The starts of the first few texts or words, to see that they were read right.
        self.first_texts = first_texts
        #: How many texts were read. A mapping of word to count has none.
        self.texts = tally.texts
        #: Their size in UTF-8.
        self.bytes = tally.bytes
        #: False if it was stopped before the end.
        self.is_complete = is_complete
        #: What to know about how it was read.
        self.notes = list(reader.notes)
        if not is_complete:
            self.notes.append(f"Stopped after {count(self.texts, 'text')}; the rest is left out.")
        self._parts = tally.finish()
        self._text_sample = text_sample
        self._joints = tally.joints
        self._counted_words = tally.words
        self._sample: Sample | None = None
        self._distinct = sum(map(len, self._parts))
        self._splits: dict[object, Split] = {}
        self._usages: dict[object, Usage] = {}

    @cached_property
    def words(self) -> int:
        """How many it has. In a script without spaces, such as Chinese, each letter is one."""
        if self._counted_words is not None:
            return self._counted_words
        return sum(map(count_words, self._parts))

    def __repr__(self) -> str:
        texts = f"{count(self.texts, 'text')}, " if self.texts else ""
        return f"{self.name}: {texts}{count(self.words, 'word')}"


class Usage(NamedTuple):
    """Which ids a tokenizer gives the whole of a corpus."""

    counts: Counts
    #: True for an id that is counted, or that only an uncounted form needs, as in a rendered chat.
    is_needed: Mask


def get_sample(corpus: Corpus, progress: Progress) -> Sample:
    """Gives the part of a corpus that is learned from, which is drawn only once."""
    if corpus._sample is None:
        corpus._sample = draw_sample(corpus._parts, progress)
    return corpus._sample


def get_text_sample(corpus: Corpus) -> TextSample:
    """Gives the texts that were kept for a model to read."""
    return corpus._text_sample


def iterate_parts(corpus: Corpus) -> Iterator[Chunks]:
    """Yields all of a corpus's chunks, in parts that fit in memory."""
    return iter(corpus._parts)


def split_each(
    corpus: Corpus, splitter: Splitter, progress: Progress
) -> Iterator[tuple[Chunks, Split]]:
    """Yields each part of a corpus with its split."""
    done = 0

    def report(stage: str, in_part: int, _: int | None) -> None:
        progress(stage, done + in_part, corpus._distinct)

    for part in corpus._parts:
        yield part, splitter.split(part, report)
        done += len(part)


def split_parts(
    corpus: Corpus, snapshot: Snapshot, progress: Progress, *, with_words: bool = False
) -> Iterator[tuple[Chunks, Split]]:
    """Yields what `split_each` does, but a corpus that is in memory remembers its split."""
    if isinstance(corpus._parts, list):
        [chunks] = corpus._parts
        yield chunks, _split_once(corpus, chunks, snapshot, progress, with_words)
    else:
        yield from split_each(corpus, Splitter(snapshot, with_words=with_words), progress)


def split_sample(
    corpus: Corpus, snapshot: Snapshot, progress: Progress, *, with_words: bool = False
) -> Split:
    """Splits the chunks of the corpus's sample."""
    chunks = get_sample(corpus, progress).chunks
    return _split_once(corpus, chunks, snapshot, progress, with_words)


def _split_once(
    corpus: Corpus, chunks: Chunks, snapshot: Snapshot, progress: Progress, with_words: bool
) -> Split:
    """Splits chunks, or recalls one of the last few splits, since a slider asks at each stop."""
    is_whole = isinstance(corpus._parts, list) and chunks.texts is corpus._parts[0].texts
    key = is_whole, _make_splitting_key(snapshot)
    split = corpus._splits.get(key)
    if split is None or (with_words and not split.has_words):
        split = Splitter(snapshot, with_words=with_words).split(chunks, progress)
    corpus._splits = _remember(corpus._splits, key, split)
    return split


def count_usage(corpus: Corpus, snapshot: Snapshot, progress: Progress) -> Usage:
    """Counts the ids that a tokenizer gives the corpus.

    It gives the same object for the same tokenizer, so that a table is not sorted for each page.
    """
    key = _make_splitting_key(snapshot)
    usage = corpus._usages.get(key)
    if usage is None:
        span = snapshot.state.exact_span()
        uses = np.zeros(span, np.int64)
        uncounted_uses = np.zeros(span, np.int64)
        for chunks, split in split_parts(corpus, snapshot, progress):
            uses += split.count_uses(chunks.counts, span)
            is_uncounted = chunks.counts == 0
            if is_uncounted.any():
                uncounted_uses += split.count_uses(is_uncounted.astype(np.int64), span)
        uses = uses.clip(0)  # In a very long run of one sign, an overlap can have its own tokens.
        usage = Usage(Counts(uses), is_needed=uses + uncounted_uses > 0)
    corpus._usages = _remember(corpus._usages, key, usage)
    return usage


def _make_splitting_key(snapshot: Snapshot) -> object:
    """Makes a key that is equal for tokenizers which split alike."""
    state = snapshot.state
    if state.pipeline is None or state.pipeline.custom:
        return object()  # Python code may split in another way each time.
    return state.base, tuple(state.added.items()), state.pipeline, *state.settings.items()


def _remember(remembered: dict[object, T], key: object, value: T) -> dict[object, T]:
    """Remembers a value and forgets the oldest, in a new dict: other threads read the old one."""
    others = [item for item in remembered.items() if item[0] != key]
    return dict([*others, (key, value)][-_MOST_REMEMBERED:])


def collect_corpus_notes(corpus: Corpus, snapshots: Iterable[Snapshot]) -> list[str]:
    """Gives the corpus's notes, and one more if it was cut where these tokenizers do not cut."""
    unforeseen = sorted(_find_all_joints(snapshots) - corpus._joints)
    if not unforeseen:
        return list(corpus.notes)
    return [
        *corpus.notes,
        f"Some tokens reach across a space after {quote_all(unforeseen)}, where the corpus was cut "
        "into words. Read it again for exact figures.",
    ]


def _find_all_joints(snapshots: Iterable[Snapshot]) -> frozenset[str]:
    joints: set[str] = set()
    for snapshot in snapshots:
        joints |= find_joints(snapshot.state)
    return frozenset(joints)


def read_corpus(
    reader: CorpusReader,
    snapshots: Sequence[Snapshot],
    progress: Progress,
    *,
    keeps_part: bool = False,
) -> Corpus:
    """Counts the chunks of a corpus.

    With `keeps_part`, an interrupt gives what was read until then, and does not end the call. The
    words are then counted here too, along the way, so that no long step is left afterwards.
    """
    tally = Tally(_find_all_joints(snapshots), counts_words=keeps_part)
    first_texts: list[str] = []
    text_sample = TextSample(reader)
    is_complete = True
    try:
        for batch in reader.batches():
            if isinstance(batch, Texts):
                tally.add_texts(batch.texts)
                tally.add_forms(_render_chats(snapshots[0].state, batch.chats, reader))
                if (
                    keeps_part
                ):  # Only such a corpus is handed to the user, who may run a model on it.
                    text_sample.add(batch)
            else:
                tally.add_counts(batch.counts, batch.opens)
            texts = batch.texts if isinstance(batch, Texts) else batch.counts
            shown = islice(texts, _TEXTS_SHOWN - len(first_texts))
            first_texts += [text[:_CHARACTERS_SHOWN] for text in shown]
            progress("Reading texts", tally.texts, reader.expect_texts(tally.texts))
    except KeyboardInterrupt:
        if not (keeps_part and tally.bytes):
            raise
        is_complete = False
    corpus = Corpus(reader, tally, first_texts, text_sample, is_complete=is_complete)
    if not any(map(_has_words, corpus._parts)):
        raise InputError(f"{reader.title} is empty: it has no words.")
    return corpus


def _has_words(chunks: Chunks) -> bool:
    counted = compress(chunks.texts, chunks.counts)
    return any(map(str.strip, counted))


def _render_chats(state: State, chats: list[dict[str, Any]], reader: CorpusReader) -> list[str]:
    """Renders chats with each template, whose own spaces and signs change a message's split."""
    texts: list[str] = []
    whole = [chat for chat in chats if chat["messages"]]
    chat_templates = list(state.templates.values()) if whole else []
    for chat_template in chat_templates:
        try:
            results = render_each(
                chat_template, [build_template_variables(state, chat) for chat in whole]
            )
        except TokviewError:
            results = []
        texts += [result for result in results if isinstance(result, str)]
    if len(texts) < len(chats):
        reader.note(_NOT_RENDERED)
    return texts


def find_fallback_ids(state: State) -> list[int]:
    """Finds the ids of the byte tokens that the model falls back on, if it does."""
    if not state.spelling.byte_fallback:
        return []
    names = (f"<0x{byte:02X}>" for byte in range(256))
    return list(state.base.ids_of(names).values())


def find_missing_characters(
    snapshot: Snapshot, chunks: Chunks, split: Split, stand_ins: list[int]
) -> list[str]:
    """Finds the characters without a token, in the chunks that have one of the ids `stand_ins`.

    They are in stored form, with the marks of their place in a word.
    """
    state = snapshot.state
    suspects = chunks.select(split.count_per_chunk(np.isin(split.ids, stand_ins)) > 0)
    if not suspects:
        return []
    backend = build_plain_backend(snapshot)
    continuation = state.spelling.continuation
    word_end = state.spelling.word_end or ""
    found: set[str] = set()
    for text in suspects.texts:
        for word in split_model_words(backend, text):
            found.update(split_characters(word + word_end, continuation, word_end))
    return sorted(text for text in found if state.id_of(text) is None)
