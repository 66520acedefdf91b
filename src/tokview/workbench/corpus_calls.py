"""The calls that read a corpus and measure it."""

import warnings
from typing import Any

from tokview.backends.progress_bars import report_progress
from tokview.core.errors import TokviewWarning
from tokview.core.progress import Progress
from tokview.data.columns import Columns
from tokview.data.open_data import ReadOptions
from tokview.fitting.corpus import Corpus
from tokview.fitting.measure import CorpusReport
from tokview.session.corpus_work import measure_corpus, read_for_later
from tokview.workbench.workbench_base import WorkbenchBase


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

        An interrupt stops it, and you get what was read until then.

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
        sessions = [self._open(other) for other in others]
        with report_progress(progress) as report:
            counted = read_for_later(self._session, sessions, corpus, options, report)
        was_interrupted = counted is not corpus and not counted.is_complete
        if was_interrupted and progress is None:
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
        """Measures what a corpus costs with this tokenizer, before your edits, and with others.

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
        sessions = [self._open(other) for other in others]
        options = ReadOptions(columns, split, encoding)
        with report_progress(progress) as report:
            return measure_corpus(self._session, sessions, corpus, options, report)
