"""Reads a corpus for a session, and measures, grows or prunes its vocabulary by it.

None of this holds the session's lock, so the tokenizer can be used meanwhile.
"""

from collections.abc import Sequence
from typing import Any, TypeGuard

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.limits import MAX_TOKENS_PER_EDIT, check_count, check_limit
from tokview.core.phrases import count, printable, quote_all
from tokview.core.progress import Progress
from tokview.data.open_data import ReadOptions
from tokview.edits.extend import Extend
from tokview.edits.validation import check_bool
from tokview.fitting.append import check_can_fit
from tokview.fitting.corpus import Corpus, count_usage, get_text_sample, read_corpus
from tokview.fitting.corpus_reader import CorpusReader
from tokview.fitting.learn import Learner
from tokview.fitting.measure import CorpusReport, measure
from tokview.fitting.preview import (
    SizeCurve,
    SizePreview,
    make_growth_curve,
    make_pruning_curve,
    preview_growth,
    preview_pruning,
)
from tokview.fitting.prune import Pruner
from tokview.fitting.text_sample import TextSample, read_text_sample
from tokview.model.config_ids import find_named_ids
from tokview.session.session import Session
from tokview.vocab.overview import choose_display_name
from tokview.vocab.query import Counts

_BEFORE_THE_EDITS = "before your edits"


def read_for_later(
    session: Session, others: Sequence[Session], data: Any, options: ReadOptions, progress: Progress
) -> Corpus:
    """Reads a corpus for all of these tokenizers. After an interrupt it gives what it has."""
    if _is_read_already(data, options):
        return data
    snapshots = list(_name_snapshots(session, others).values())
    return read_corpus(CorpusReader(data, options), snapshots, progress, keeps_part=True)


def measure_corpus(
    session: Session, others: Sequence[Session], data: Any, options: ReadOptions, progress: Progress
) -> CorpusReport:
    """Measures a corpus with the tokenizer, with it before its edits, and with the others."""
    named = _name_snapshots(session, others)
    corpus = _read(data, options, list(named.values()), progress)
    return measure(corpus, list(named.items()), progress)


def read_texts(data: Any, options: ReadOptions, progress: Progress) -> TextSample:
    """Gives the sample of a corpus's texts that a model reads."""
    if _is_read_already(data, options):
        return get_text_sample(data)
    return read_text_sample(CorpusReader(data, options), progress)


def count_tokens(data: Any, snapshot: Snapshot, progress: Progress) -> Counts:
    """Counts how often a corpus uses each id."""
    corpus = _read(data, ReadOptions(), [snapshot], progress)
    return count_usage(corpus, snapshot, progress).counts


def read_kept(session: Session, keep: Any, progress: Progress) -> Corpus | None:
    """Reads the text whose ids must stay, if there is one."""
    if keep is None:
        return None
    snapshot = session.read()
    check_can_fit(snapshot)
    return _read(keep, ReadOptions(), [snapshot], progress, "The text to keep")


def check_new_tokens(name: str, value: Any) -> int:
    """Refuses a number of tokens that one edit cannot add."""
    number = check_count(name, value)
    check_limit("The number of tokens in one edit", number, MAX_TOKENS_PER_EDIT)
    return number


class Fitting:
    """A tokenizer with a corpus to fit it to, and the text to keep. Making one reads both."""

    def __init__(
        self, session: Session, data: Any, options: ReadOptions, keep: Any, progress: Progress
    ) -> None:
        before = session.read()
        check_can_fit(before)
        self.corpus = _read(data, options, [before], progress)
        self.kept = read_kept(session, keep, progress)
        self.snapshot = session.read("keystroke")  # It may have been edited during the reading.
        self.progress = progress
        self._keep = keep
        self._attached = session.attached

    def make_learner(self, learn_unknown: bool) -> Learner:
        """Makes the ranking of the tokens that the vocabulary could gain."""
        check_bool("learn_unknown", learn_unknown)
        return Learner(
            self.snapshot, self.corpus, self.kept, self.progress, learn_unknown=learn_unknown
        )

    def make_pruner(self) -> Pruner:
        """Makes the ranking of the tokens to keep. Those that the model's configs name stay."""
        attached = self._attached
        model_ids = () if attached.explain_no_rows() else find_named_ids(attached.read_configs())
        return Pruner(self.snapshot, self.corpus, self.kept, model_ids, self.progress)

    def learn(self, n: int, *, learn_unknown: bool, force: bool) -> Extend:
        """Gives the edit that appends the n best tokens."""
        learner = self.make_learner(learn_unknown)
        tokens = learner.learn_tokens(n)
        notes = learner.notes(n, len(tokens))
        if unknown := learner.still_unknown():
            notes.append(
                f"The corpus has {count(len(unknown), 'character')} that this tokenizer does not "
                f"know, such as {quote_all(unknown[:3])}. To give them tokens too, pass "
                "learn_unknown=True."
            )
        return Extend(tuple(tokens), tuple(notes), self.kept, force=force)

    def compute_curve(self, direction: str, most: int, *, learn_unknown: bool) -> SizeCurve:
        """Measures held-out text at many sizes, above the present one or below it."""
        if direction == "grow":
            return make_growth_curve(self.snapshot, self.make_learner(learn_unknown), most)
        return make_pruning_curve(self.snapshot, self.corpus, self.make_pruner(), self.progress)

    def preview(self, size: int, other: Any, *, learn_unknown: bool) -> SizePreview:
        """Measures the corpus, and another text, with a vocabulary of this size."""
        snapshot = self.snapshot
        progress = self.progress
        if other is None:
            other_text = None
        elif other is self._keep:
            other_text = self.kept  # A generator can be read only once.
        else:
            other_text = _read(other, ReadOptions(), [snapshot], progress, "The other text")
        if size <= snapshot.state.size:
            pruner = self.make_pruner()
            return preview_pruning(snapshot, pruner, size, self.corpus, other_text, progress)
        n = check_new_tokens("The number of new tokens", size - snapshot.state.size)
        learner = self.make_learner(learn_unknown)
        return preview_growth(snapshot, learner, n, self.corpus, other_text, progress)


def _read(
    data: Any,
    options: ReadOptions,
    snapshots: Sequence[Snapshot],
    progress: Progress,
    title: str = "The corpus",
) -> Corpus:
    if _is_read_already(data, options):
        return data
    return read_corpus(CorpusReader(data, options, title), snapshots, progress)


def _is_read_already(data: Any, options: ReadOptions) -> TypeGuard[Corpus]:
    if isinstance(data, Corpus) and any(option is not None for option in options):
        raise InputError(
            "This Corpus has been read already, so columns, split and encoding do not apply."
        )
    return isinstance(data, Corpus)


def _name_snapshots(session: Session, others: Sequence[Session]) -> dict[str, Snapshot]:
    """Gives each tokenizer to compare under a name of its own, the session's first."""
    now = session.read()
    start = session.history.start
    now.require("encode", InputError)
    named = {printable(choose_display_name(now)): now}
    if _get_what_splits(start) != _get_what_splits(now):
        named[_BEFORE_THE_EDITS] = start.without_caches()
    for other in others:
        snapshot = other.read()
        name = printable(choose_display_name(snapshot))
        if name in named:
            name = f"{name} ({len(named) + 1})"
        named[name] = snapshot
    return named


def _get_what_splits(snapshot: Snapshot) -> object:
    """Gives the parts of a tokenizer that decide how it splits a text."""
    state = snapshot.state
    return state.base, state.added, state.splitting_stages, state.settings["split_special_tokens"]
