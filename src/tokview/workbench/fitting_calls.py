"""The calls that grow or prune the model's own vocabulary, and that show what that would do."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from tokview.backends.progress_bars import report_progress
from tokview.core.errors import InputError
from tokview.core.limits import check_count
from tokview.core.phrases import quote
from tokview.core.piece_table import NewToken
from tokview.core.progress import Progress
from tokview.data.columns import Columns
from tokview.data.open_data import ReadOptions
from tokview.edits.validation import check_bool
from tokview.fitting.preview import SizeCurve, SizePreview
from tokview.session.copies import Pruned, make_pruned
from tokview.session.corpus_work import Fitting, check_new_tokens
from tokview.session.derived_edits import choose_extension
from tokview.session.two_sessions import choose_tokens_to_take
from tokview.workbench.workbench_base import WorkbenchBase


class FittingCalls(WorkbenchBase):
    def extend(
        self,
        corpus: Any = None,
        n: int | None = None,
        *,
        keep: Any = None,
        words: str | Iterable[str] | None = None,
        tokens: Iterable[NewToken] | None = None,
        learn_unknown: bool = False,
        force: bool = False,
        columns: Columns = None,
        split: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> list[int]:
        """Learns tokens into the model's own vocabulary. No id moves, and text decodes as before.

        Give a corpus and `n`, or `words`, or `tokens`.

        Args:
            corpus: Whatever `read_corpus` takes or gives.
            n: How many tokens. A corpus that has fewer useful ones gives those, and a warning.
            keep: Another corpus, whose texts must keep their ids.
            words: Each becomes one token, both alone and after a space. One that is an added
                token now becomes an ordinary one under the same id.
            tokens: What was learned before, as `to_code()` and `preview_size` give it.
            learn_unknown: Also gives tokens to the corpus's characters that are unknown now.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.
            columns: For `corpus`, as in `read_corpus`.
            split: For `corpus`, as in `read_corpus`.
            encoding: For `corpus`, as in `read_corpus`.
            progress: As for `read_corpus`.

        Returns:
            The ids of the new tokens. For `words` they include the steps that BPE takes there.

        Raises:
            EditError: It is a pure-Python tokenizer, there is nothing to learn, or a word
                cannot be one token. Nothing changed.
            InputError: The corpus is empty or cannot be read, or an argument cannot be used.

        Example:
            >>> bench.extend(["Kubernetes runs on Kubernetes"] * 2, 3)
            [1014, 1015, 1016]
        """
        has_corpus = corpus is not None
        given = [argument for argument in (corpus, words, tokens) if argument is not None]
        if len(given) != 1 or has_corpus != (n is not None):
            raise InputError(
                "extend takes a corpus and n, or words=, or tokens=: one of the three."
            )
        edit = choose_extension(
            self._session,
            corpus=corpus,
            n=n,
            words=words,
            tokens=tokens,
            keep=keep,
            options=ReadOptions(columns, split, encoding),
            learn_unknown=learn_unknown,
            force=force,
            progress=progress,
        )
        return self._run_change(self._session.apply, edit).ids

    def merge_vocabulary(
        self,
        source: Any,
        n: int | None = None,
        *,
        force: bool = False,
        progress: Progress | None = None,
    ) -> list[int]:
        """Appends the tokens that another tokenizer has and this one lacks. No id moves.

        Its added tokens come with their flags. Its ordinary ones come as merges or pieces, the most
        used first. A token that cannot be taken is skipped, and the history's step counts those.

        Args:
            source: Whatever `Workbench` opens, or a workbench. If its model is a fine-tune of the
                same base as yours, `sync_model` then copies the rows that it has trained.
            n: At most so many tokens. Left out, all.
            force: As for `extend`.
            progress: As for `read_corpus`.

        Returns:
            The ids of the new tokens. They include the steps that BPE takes on the way to one.

        Raises:
            EditError: The tokenizer cannot be edited.
            InputError: The source cannot be opened, or `n` cannot be used.

        Example:
            >>> colleague = example_tokenizer()
            >>> _ = colleague.add_tokens(["<audio>"])
            >>> bench.merge_vocabulary(colleague)
            [1014]
        """
        check_bool("force", force)
        if n is not None:
            n = check_new_tokens("n", n)
        with report_progress(progress) as report:
            edit = choose_tokens_to_take(self._session, self._open(source), n, report)
        return self._run_change(self._session.apply, replace(edit, force=force)).ids

    def pruned(
        self,
        corpus: Any,
        size: int | None = None,
        *,
        keep: Any = None,
        columns: Columns = None,
        split: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> Pruned:
        """Makes a new tokenizer with only the tokens that a corpus needs, and a model to match.

        Added tokens, what the templates write and the alphabet always stay, so any text that
        encoded with no character dropped still does. Your own tokenizer and model are not
        changed.

        Args:
            corpus: Whatever `read_corpus` takes or gives.
            size: How many tokens it has. Left out, the fewest that split the corpus as before.
            keep: Another corpus, whose texts are split as before at any size.
            columns: For `corpus`, as in `read_corpus`.
            split: For `corpus`, as in `read_corpus`.
            encoding: For `corpus`, as in `read_corpus`.
            progress: As for `read_corpus`.

        Returns:
            A `Pruned`, with `tokenizer`, `model`, `id_map` and `save(path)`.

        Raises:
            EditError: It is a pure-Python tokenizer, or the model's rows cannot be gathered.
            InputError: The corpus is empty or cannot be read, or `size` is below what must stay.

        Example:
            >>> len(bench.pruned(["a small corpus"], 400).tokenizer)
            400
        """
        if size is not None:
            size = check_count("size", size)
        options = ReadOptions(columns, split, encoding)
        with report_progress(progress) as report:
            return make_pruned(self._session, corpus, options, size, keep, report)

    def size_curve(
        self,
        corpus: Any,
        direction: Literal["grow", "shrink"],
        *,
        most: int = 10_000,
        keep: Any = None,
        learn_unknown: bool = False,
        columns: Columns = None,
        split: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> SizeCurve:
        """Measures how many tokens a corpus takes at each size of the vocabulary.

        The vocabulary is fitted to nine tenths of the corpus, and the other tenth is counted.

        Args:
            corpus: Whatever `read_corpus` takes or gives.
            direction: "grow" as `extend` does, or "shrink" as `pruned` does.
            most: Up to how many new tokens a growing curve goes.
            keep: As for `extend` and `pruned`.
            learn_unknown: As for `extend`.
            columns: For `corpus`, as in `read_corpus`.
            split: For `corpus`, as in `read_corpus`.
            encoding: For `corpus`, as in `read_corpus`.
            progress: As for `read_corpus`.

        Returns:
            A `SizeCurve`, with `sizes` and `tokens`. Nothing is changed.

        Raises:
            EditError: The vocabulary can neither grow nor be pruned.
            InputError: The corpus is empty or cannot be read, or an argument cannot be used.

        Example:
            >>> bench.size_curve(["Kubernetes runs on Kubernetes"] * 50, "grow").sizes[:2]
            [1014, 1015]
        """
        if direction not in ("grow", "shrink"):
            raise InputError(f'direction must be "grow" or "shrink", not {quote(direction)}.')
        most = check_new_tokens("most", most)
        options = ReadOptions(columns, split, encoding)
        with report_progress(progress) as report:
            fitting = Fitting(self._session, corpus, options, keep, report)
            return fitting.compute_curve(direction, most, learn_unknown=learn_unknown)

    def preview_size(
        self,
        corpus: Any,
        size: int,
        *,
        keep: Any = None,
        other: Any = None,
        learn_unknown: bool = False,
        columns: Columns = None,
        split: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> SizePreview:
        """Shows what growing or pruning the vocabulary to a size would do. Nothing is changed.

        Args:
            corpus: Whatever `read_corpus` takes or gives.
            size: Above the present size it grows, and otherwise it is pruned.
            keep: As for `extend` and `pruned`.
            other: Another corpus, on which the effect is measured too.
            learn_unknown: As for `extend`.
            columns: For `corpus`, as in `read_corpus`.
            split: For `corpus`, as in `read_corpus`.
            encoding: For `corpus`, as in `read_corpus`.
            progress: As for `read_corpus`.

        Returns:
            A `SizePreview`, with the tokens that would come or go, and the effect on each corpus.

        Raises:
            EditError: The vocabulary can neither grow nor be pruned, or there is nothing to learn.
            InputError: A corpus is empty or cannot be read, or `size` is below what must stay.

        Example:
            >>> bench.preview_size(["a small corpus"], 400).changed
            614
        """
        size = check_count("size", size)
        options = ReadOptions(columns, split, encoding)
        with report_progress(progress) as report:
            fitting = Fitting(self._session, corpus, options, keep, report)
            return fitting.preview(size, other, learn_unknown=learn_unknown)
