"""A corpus that has been read once: how often each word occurs, and none of its texts."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

from tokview.backends.progress import Progress
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError, TokviewError
from tokview.core.phrases import count, quoted
from tokview.core.state import State
from tokview.fitting.chunks import Chunks, joints_of
from tokview.fitting.sources import Opened, Texts
from tokview.fitting.split import Split, split_chunks
from tokview.fitting.tally import Tally
from tokview.fitting.words import count_words
from tokview.templates.chats import variables
from tokview.templates.sandbox import render_each
from tokview.vocab.query import Counts

_MOST_REMEMBERED = 4
_NOT_RENDERED = (
    "No chat template writes some of these chats, so only their messages were read. Within a "
    "chat, the first word of a message may be split in another way."
)


class Corpus:
    """The word counts of a corpus. Any call that takes a corpus takes this, and reads nothing."""

    def __init__(self, opened: Opened, tally: Tally, *, is_complete: bool) -> None:
        #: The file's name, or "corpus".
        self.name = opened.name
        #: How many texts were read. A mapping of word to count has none.
        self.texts = tally.texts
        #: Their size in UTF-8.
        self.bytes = tally.bytes
        #: False if the reading was stopped.
        self.is_complete = is_complete
        #: What to know about how it was read.
        self.notes = list(opened.notes)
        if not is_complete:
            self.notes.append(f"Stopped after {count(self.texts, 'text')}; the rest is left out.")
        self._chunks, self._joints = tally.chunks(), tally.joints
        self._splits: dict[object, Split] = {}
        self._counts: tuple[Split, Counts] | None = None

    @cached_property
    def words(self) -> int:
        """How many it has. In a script without spaces, such as Chinese, each letter is one."""
        return count_words(self._chunks)

    def __repr__(self) -> str:
        texts = f"{count(self.texts, 'text')}, " if self.texts else ""
        return f"{self.name}: {texts}{count(self.words, 'word')}"


def chunks_of(corpus: Corpus) -> Chunks:
    return corpus._chunks


def split_corpus(
    corpus: Corpus, snapshot: Snapshot, progress: Progress, *, with_words: bool = False
) -> Split:
    """Remembered for the last few tokenizers, since a slider asks again at each stop."""
    state = snapshot.state
    key = (state.base, tuple(state.added.items()), state.pipeline, *state.settings.items())
    split = corpus._splits.get(key) if state.pipeline and not state.pipeline.custom else None
    if split is None or (with_words and len(split.words) != len(split.ids)):
        split = split_chunks(snapshot, corpus._chunks, progress, with_words=with_words)
    others = [item for item in list(corpus._splits.items()) if item[0] != key]
    corpus._splits = dict([*others, (key, split)][-_MOST_REMEMBERED:])
    return split


def token_counts(corpus: Corpus, snapshot: Snapshot, progress: Progress) -> Counts:
    """The same object for the same split, so that a sorted table is not sorted for each page."""
    split, last = split_corpus(corpus, snapshot, progress), corpus._counts
    if last is None or last[0] is not split:
        uses = split.uses(corpus._chunks.counts, snapshot.state.exact_span())
        last = corpus._counts = split, Counts(uses)
    return last[1]


def notes_for(corpus: Corpus, snapshots: Iterable[Snapshot]) -> list[str]:
    unforeseen = sorted({c for one in snapshots for c in joints_of(one.state)} - corpus._joints)
    if not unforeseen:
        return list(corpus.notes)
    return [
        *corpus.notes,
        f"Some tokens reach across a space after {quoted(unforeseen)}, where the corpus was cut "
        "into words. Read it again for exact figures.",
    ]


def read_corpus(
    opened: Opened, snapshots: Sequence[Snapshot], progress: Progress, *, keeps_part: bool = False
) -> Corpus:
    """With `keeps_part`, an interrupt ends the reading and not the call."""
    tally = Tally(frozenset().union(*(joints_of(snapshot.state) for snapshot in snapshots)))
    is_complete = True
    try:
        for batch in opened.batches:
            if isinstance(batch, Texts):
                tally.add_texts(batch.texts)
                tally.add_forms(_rendered(snapshots[0].state, batch.chats, opened.notes))
            else:
                tally.add_counts(batch)
            progress("Reading texts", tally.texts, opened.expected(tally.texts))
    except KeyboardInterrupt:
        if not (keeps_part and tally.bytes):
            raise
        is_complete = False
    corpus = Corpus(opened, tally, is_complete=is_complete)
    chunks = chunks_of(corpus)
    if not any(map(str.strip, compress(chunks.texts, chunks.counts))):
        raise InputError(f"{opened.title} is empty: it has no words.")
    return corpus


def _rendered(state: State, chats: list[dict[str, Any]], notes: list[str]) -> list[str]:
    """A template puts its own spaces and signs around each message, which changes its split."""
    texts: list[str] = []
    for chat_template in state.templates.values() if chats else ():
        try:
            results = render_each(chat_template, [variables(state, chat) for chat in chats])
        except TokviewError:
            results = []
        texts += [result for result in results if isinstance(result, str)]
    if len(texts) < len(chats) and _NOT_RENDERED not in notes:
        notes.append(_NOT_RENDERED)
    return texts
