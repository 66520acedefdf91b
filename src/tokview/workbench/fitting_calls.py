"""The calls that grow or prune the model's own vocabulary, and that show what that would do."""

from collections.abc import Iterable
from typing import Any, Literal

from tokview.backends.progress_bars import reporting
from tokview.core.errors import EditError, InputError
from tokview.core.limits import check_count
from tokview.core.phrases import quote
from tokview.core.piece_table import NewToken
from tokview.core.progress import Progress
from tokview.data.columns import Columns
from tokview.data.open_data import ReadOptions
from tokview.edits.extend import Extend, as_new_tokens
from tokview.edits.extend_words import ExtendWords
from tokview.edits.token_lists import as_tokens
from tokview.fitting.preview import (
    SizeCurve,
    SizePreview,
)
from tokview.session.copies import Pruned, make_pruned
from tokview.session.corpus_work import Fitting, check_new_tokens, read_kept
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
        ways = [corpus is not None or n is not None, words is not None, tokens is not None]
        if sum(ways) != 1 or (corpus is None) != (n is None):
            raise InputError(
                "extend takes a corpus and n, or words=, or tokens=: one of the three."
            )
        self._session.read().require("edit", EditError)
        edit: Extend | ExtendWords
        with reporting(progress) as report:
            if corpus is not None:
                n = check_new_tokens("n", n)
                options = ReadOptions(columns, split, encoding)
                fitting = Fitting(self._session, corpus, options, keep, report)
                edit = fitting.learn(n, learn_unknown=learn_unknown, force=force)
            elif words is not None:
                kept = read_kept(self._session, keep, report)
                edit = ExtendWords(as_tokens(words), kept, force=force)
            else:
                kept = read_kept(self._session, keep, report)
                edit = Extend(as_new_tokens(tokens), keep=kept, force=force)
        return self._reported(self._session.apply, edit).ids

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
        """A new tokenizer with the tokens that a corpus needs, and the attached model to match.

        Added tokens, what the templates write and the alphabet always stay, so any text that
        encoded without loss still does. Your own tokenizer and model are not changed.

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
        size = None if size is None else check_count("size", size)
        options = ReadOptions(columns, split, encoding)
        with reporting(progress) as report:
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
        """Tokens of a held-out tenth of a corpus, against the size of a vocabulary for the rest.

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
        with reporting(progress) as report:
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
        """What growing or pruning the vocabulary to a size would do. Nothing is changed.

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
        with reporting(progress) as report:
            fitting = Fitting(self._session, corpus, options, keep, report)
            return fitting.preview(size, other, learn_unknown=learn_unknown)
