"""The calls that read a corpus and measure it."""

import warnings
from collections.abc import Sequence
from typing import Any, TypeGuard

from tokview.backends.progress_bars import reporting
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError, TokviewWarning
from tokview.core.progress import Progress
from tokview.data.columns import Columns
from tokview.data.open_data import ReadOptions
from tokview.fitting.corpus import Corpus, read_corpus, usage_of
from tokview.fitting.corpus_reader import CorpusReader
from tokview.fitting.measure import CorpusReport, measure
from tokview.vocab.query import Counts
from tokview.workbench.workbench_base import WorkbenchBase

_BEFORE_THE_EDITS = "before your edits"


class CorpusCalls(WorkbenchBase):
    def read_corpus(
        self,
        corpus: Any,
        *others: Any,
        columns: Columns = None,
        split: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> Corpus:
        """Counts the words of a corpus, so that several calls need not each read it.

        An interrupt ends the reading, and you get what was read until then.

        Args:
            corpus: The path of a file or a folder, or a list of paths. Or a list or generator of
                texts or rows, a dataset, a pandas, polars or Arrow table, or a mapping of word to
                count.
            *others: Tokenizers that it will also be measured with.
            columns: Those with the text, where their names do not tell.
            split: Which split to read. By default it is "train", or else the first.
            encoding: That of files which are not Unicode, such as "cp1251".
            progress: In place of the progress bar. It is given a stage, the amount done, and
                the total or None, and may raise `KeyboardInterrupt` to stop.

        Returns:
            A `Corpus`, with `texts`, `words` and `bytes`.

        Raises:
            InputError: It is empty or cannot be read.

        Example:
            >>> bench.read_corpus(["one two", "three"])
            corpus: 2 texts, 3 words
        """
        options = ReadOptions(columns, split, encoding)
        if _is_counted(corpus, options):
            return corpus
        snapshots = [snapshot for _, snapshot in self._compared(others)]
        with reporting(progress) as report:
            counted = read_corpus(CorpusReader(corpus, options), snapshots, report, keeps_part=True)
        _ = counted.words  # Now, while the caller still shows that it is reading.
        if not counted.is_complete and progress is None:
            warnings.warn(counted.notes[-1], TokviewWarning, stacklevel=2)
        return counted

    def measure(
        self,
        corpus: Any,
        *others: Any,
        columns: Columns = None,
        split: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> CorpusReport:
        """What a corpus costs with this tokenizer, with it before your edits, and with others.

        Args:
            corpus: Whatever `read_corpus` takes or gives.
            *others: Whatever `Workbench` opens.
            columns: As for `read_corpus`.
            split: As for `read_corpus`.
            encoding: As for `read_corpus`.
            progress: As for `read_corpus`.

        Returns:
            A `CorpusReport`. `to_pandas()` has a row for each tokenizer, this one first.

        Raises:
            InputError: The corpus is empty or cannot be read, or a tokenizer cannot encode it.

        Example:
            >>> int(bench.measure(["one two", "three"]).to_pandas()["words"][0])
            3
        """
        named = self._compared(others)
        with reporting(progress) as report:
            options = ReadOptions(columns, split, encoding)
            counted = self._counted(corpus, options, [snapshot for _, snapshot in named], report)
            return measure(counted, named, report)

    def _token_counts(self, corpus: Any, snapshot: Snapshot) -> Counts:
        with reporting(None) as report:
            return usage_of(
                self._counted(corpus, ReadOptions(), [snapshot], report), snapshot, report
            ).counts

    def _compared(self, others: Sequence[Any]) -> list[tuple[str, Snapshot]]:
        now, start = self._session.read(), self._session.history.start
        now.require("encode", InputError)
        named = {self.summary().name: now}
        if _splitting(start) != _splitting(now):
            named[_BEFORE_THE_EDITS] = start.without_caches()
        for bench in map(self._opened, others):
            name = bench.summary().name
            named[f"{name} ({len(named) + 1})" if name in named else name] = bench._session.read()
        return list(named.items())

    def _opened(self, source: Any) -> WorkbenchBase:
        opener: Any = type(self)
        bench: WorkbenchBase = opener(source)
        return bench

    def _counted(
        self,
        corpus: Any,
        options: ReadOptions,
        snapshots: Sequence[Snapshot],
        progress: Progress,
        title: str = "The corpus",
    ) -> Corpus:
        if _is_counted(corpus, options):
            return corpus
        return read_corpus(CorpusReader(corpus, options, title), snapshots, progress)


def _is_counted(corpus: Any, options: ReadOptions) -> TypeGuard[Corpus]:
    if isinstance(corpus, Corpus) and any(option is not None for option in options):
        raise InputError(
            "This Corpus has been read already, so columns, split and encoding do not apply."
        )
    return isinstance(corpus, Corpus)


def _splitting(snapshot: Snapshot) -> object:
    state, pipeline = snapshot.state, snapshot.state.pipeline
    stages = pipeline and (pipeline.normalizer, pipeline.pre_tokenizer)
    return state.base, state.added, stages, state.settings["split_special_tokens"]
