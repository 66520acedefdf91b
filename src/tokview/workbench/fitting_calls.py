"""The calls that grow or prune the model's own vocabulary, and that show what that would do."""

from collections.abc import Iterable
from typing import Any, Literal

from tokview.backends import calls
from tokview.backends.compat.attributes import forget_vocabulary_files
from tokview.backends.compat.classes import renumber_attributes
from tokview.backends.progress_bars import reporting
from tokview.backends.snapshot import Snapshot
from tokview.core import llama_cpp
from tokview.core.errors import EditError, InputError
from tokview.core.limits import MAX_TOKENS_PER_EDIT, check_count, check_limit
from tokview.core.phrases import count, quote, quoted
from tokview.core.piece_table import NewToken
from tokview.core.progress import Progress
from tokview.core.state import State
from tokview.data.columns import Columns
from tokview.data.open_data import ReadOptions
from tokview.edits.extend import Extend, as_new_tokens
from tokview.edits.extend_words import ExtendWords
from tokview.edits.token_lists import as_tokens
from tokview.edits.validation import check_bool
from tokview.fitting.append import check_can_fit
from tokview.fitting.corpus import Corpus, notes_for
from tokview.fitting.learn import Learner
from tokview.fitting.preview import (
    SizeCurve,
    SizePreview,
    effect_of_pruning,
    growth_curve,
    growth_preview,
    pruning_curve,
    pruning_preview,
)
from tokview.fitting.prune import Pruner, numbered, pruned_state
from tokview.model.config_ids import named_ids
from tokview.model.live.copying import check_can_gather, gathered, parameters_of
from tokview.model.live.inspection import configs_of
from tokview.workbench.corpus_calls import CorpusCalls
from tokview.workbench.pruned import Pruned

_KEPT = "The text to keep"
_ONLY_FILES = "No model was pruned, since only its files are known. Its rows have the old ids."
_NO_PROCESSOR = "The processor is not part of the copy. Give it the pruned tokenizer yourself."


class FittingCalls(CorpusCalls):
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
        options = ReadOptions(columns, split, encoding)
        with reporting(progress) as report:
            if corpus is not None:
                wanted = _new_tokens("n", n)
                snapshot, counted, kept = self._inputs(corpus, options, keep, report)
                learner = _learner(snapshot, counted, kept, report, learn_unknown)
                edit = Extend(*_learned(learner, wanted), kept, force=force)
            else:
                kept = self._read_kept(keep, report)
                if words is not None:
                    edit = ExtendWords(as_tokens(words), kept, force=force)
                else:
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
        model, attached = self.model, self._session.attached
        if model is not None:
            check_can_fit(now := self._session.read())
            self._session.find_checkpoint()
            check_can_gather(model, now.state, attached.rows.status(now.state))
        options = ReadOptions(columns, split, encoding)
        with reporting(progress) as report:
            snapshot, counted, kept = self._inputs(corpus, options, keep, report)
            pruner = self._pruner(snapshot, counted, kept, report)
            new_ids = numbered(pruner.kept_ids(size))
            state = pruned_state(snapshot.state, pruner.table, new_ids)
            effect = effect_of_pruning(counted, snapshot, state, new_ids, report)
        tokenizer = _copy_in(snapshot, state, new_ids)
        if self._session.driver.subject is not self._session.driver.tok:
            tokenizer = tokenizer._tokenizer  # A bare Tokenizer gives a bare one.
        smaller = None if model is None else gathered(model, list(new_ids))
        bench: Any = self._opened(tokenizer)
        bench._session.read("keystroke").state.base.made_from = snapshot.state.base
        if smaller is not None:
            bench = type(bench)(tokenizer, smaller)
        bench._session.note_copied_from(self._session)
        notes = notes_for(counted, [snapshot])
        notes += [_ONLY_FILES] * bool(attached.checkpoint)
        notes += [_NO_PROCESSOR] * (attached.processor is not None)
        notes += _converter_notes(snapshot, bench._session.read("keystroke"))
        before, after = (0 if one is None else parameters_of(one) for one in (model, smaller))
        size_before = snapshot.state.size
        return Pruned(
            tokenizer, smaller, new_ids, size_before, before, before - after, effect, notes, bench
        )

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
        most = _new_tokens("most", most)
        options = ReadOptions(columns, split, encoding)
        with reporting(progress) as report:
            snapshot, counted, kept = self._inputs(corpus, options, keep, report)
            if direction == "grow":
                learner = _learner(snapshot, counted, kept, report, learn_unknown)
                return growth_curve(snapshot, learner, most)
            return pruning_curve(
                snapshot, counted, self._pruner(snapshot, counted, kept, report), report
            )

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
            snapshot, counted, kept = self._inputs(corpus, options, keep, report)
            others = kept if other is keep else None
            if others is None and other is not None:
                others = self._counted(other, ReadOptions(), [snapshot], report, "The other text")
            if size <= snapshot.state.size:
                pruner = self._pruner(snapshot, counted, kept, report)
                return pruning_preview(snapshot, pruner, size, counted, others, report)
            n = _new_tokens("The number of new tokens", size - snapshot.state.size)
            learner = _learner(snapshot, counted, kept, report, learn_unknown)
            return growth_preview(snapshot, learner, n, counted, others, report)

    def _inputs(
        self, corpus: Any, options: ReadOptions, keep: Any, progress: Progress
    ) -> tuple[Snapshot, Corpus, Corpus | None]:
        """The tokenizer is not held up while they are read."""
        check_can_fit(before := self._session.read())
        counted = self._counted(corpus, options, [before], progress)
        kept = self._read_kept(keep, progress)
        return self._session.read("keystroke"), counted, kept

    def _read_kept(self, keep: Any, progress: Progress) -> Corpus | None:
        if keep is None:
            return None
        check_can_fit(now := self._session.read())
        return self._counted(keep, ReadOptions(), [now], progress, _KEPT)

    def _pruner(
        self, snapshot: Snapshot, corpus: Corpus, keep: Corpus | None, progress: Progress
    ) -> Pruner:
        ids = () if self.model is None else named_ids(configs_of(self.model))
        return Pruner(snapshot, corpus, keep, ids, progress)


def _new_tokens(name: str, value: Any) -> int:
    number = check_count(name, value)
    check_limit("The number of tokens in one edit", number, MAX_TOKENS_PER_EDIT)
    return number


def _learner(
    snapshot: Snapshot, corpus: Corpus, keep: Corpus | None, progress: Progress, learn_unknown: bool
) -> Learner:
    check_bool("learn_unknown", learn_unknown)
    return Learner(snapshot, corpus, keep, progress, learn_unknown=learn_unknown)


def _learned(learner: Learner, n: int) -> tuple[tuple[NewToken, ...], tuple[str, ...]]:
    """With notes."""
    tokens = learner.tokens(n)
    notes = learner.notes(n, len(tokens))
    if lost := learner.still_unknown():
        notes.append(
            f"The corpus has {count(len(lost), 'character')} that this tokenizer does not know, "
            f"such as {quoted(lost[:3])}. To give them tokens too, pass learn_unknown=True."
        )
    return tuple(tokens), tuple(notes)


def _converter_notes(before: Snapshot, after: Snapshot) -> list[str]:
    """Only now is the name at hand: the saved copy does not tell what it was pruned from."""
    if not llama_cpp.is_fingerprinted(before.state):
        return []
    try:
        old, new = (calls.split(one, llama_cpp.FINGERPRINT_TEXT) for one in (before, after))
    except InputError:  # One without an unknown token cannot encode that text, but can be pruned.
        return []
    if old == new or not (name := llama_cpp.pre_tokenizer_name(old)):
        return []
    line = llama_cpp.naming_line(new, name)
    return [f"To convert it for llama.cpp, add this to {llama_cpp.WHERE_TO_NAME}: {line}"]


def _copy_in(snapshot: Snapshot, state: State, new_ids: dict[int, int]) -> Any:
    """An object of the user's class, which is no longer the one that its name was loaded from."""
    copy = snapshot.in_state(state).new_twin()
    forget_vocabulary_files(copy, state)
    renumber_attributes(copy, new_ids)
    copy.name_or_path = copy.init_kwargs["name_or_path"] = ""
    return copy
