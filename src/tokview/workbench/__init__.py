"""The Python API. Every click in a widget is one of these calls."""

import os
import threading
import weakref
from dataclasses import replace
from numbers import Integral
from typing import Any

from tokview.backends.driver import Driver, ReadOnlyDriver
from tokview.backends.library_errors import panics_unprinted
from tokview.backends.wrapping import unwrap
from tokview.core.choices import Ability
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.diffing.conversion import conversion_differences
from tokview.diffing.diff import Diff
from tokview.diffing.differences import differences
from tokview.diffing.folder_changes import file_changes
from tokview.encoding.comparison import Comparison
from tokview.formats.hf.hub import local_path
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.open_source import open_source
from tokview.saving.destination import recover_before_opening
from tokview.session.session import Session
from tokview.workbench.check_calls import CheckCalls
from tokview.workbench.encoding_calls import EncodingCalls
from tokview.workbench.fitting_calls import FittingCalls
from tokview.workbench.history_calls import HistoryCalls
from tokview.workbench.model_calls import ModelCalls
from tokview.workbench.setting_calls import SettingEdits
from tokview.workbench.templates import TemplateEdits
from tokview.workbench.token_calls import TokenEdits
from tokview.workbench.vocabulary_calls import VocabularyCalls

_OPEN: "weakref.WeakValueDictionary[int, Workbench]" = weakref.WeakValueDictionary()
_OPENING = threading.RLock()
_IN_THE_PAST = "This is an earlier state of a tokenizer. Undo steps to edit or save it."


class Workbench(
    VocabularyCalls,
    EncodingCalls,
    TokenEdits,
    SettingEdits,
    TemplateEdits,
    FittingCalls,
    ModelCalls,
    CheckCalls,
    HistoryCalls,
):
    """Looks at, edits and saves one tokenizer.

    Edits change your own object, whole or not at all. Each tokenizer object has a single
    workbench, so asking again gives the same one, with its history.

    Args:
        tokenizer: A transformers tokenizer or processor, a `tokenizers.Tokenizer`, a hub name, a
            folder, or one of a tokenizer's JSON files. A GGUF, SentencePiece, tiktoken or Tekken
            file, a `SentencePieceProcessor` or a `tiktoken.Encoding` is read into a new tokenizer.
        model: A transformers or PEFT model. A folder or a hub name is read without its weights,
            which is enough for the checks. It replaces the model that is attached. Leaving it out
            keeps that one, or takes the model's files from the tokenizer's own folder.
        trust_remote_code: Lets a hub name or a folder run its own Python code.
        revision: The branch, tag or commit of a hub name.
        subfolder: Where in the repository or folder the files are.
        token: The access token for a private or gated repository.
        pattern: For a file of tiktoken ranks, its splitting regex, or a name such as "llama3".
        recover: Restores a folder in which a save was interrupted. False refuses such a folder.

    Raises:
        InputError: It is not a tokenizer or cannot be loaded, or `model` is not a model.

    Example:
        >>> tok = example_tokenizer()
        >>> bench = Workbench(tok)
        >>> bench.add("<audio>")
        [1014]
    """

    def __new__(
        cls,
        tokenizer: Any,
        model: Any = None,
        *,
        trust_remote_code: bool = False,
        revision: str | None = None,
        subfolder: str | None = None,
        token: str | bool | None = None,
        pattern: str | None = None,
        recover: bool = True,
    ) -> "Workbench":
        options = LoadOptions(trust_remote_code is True, revision, subfolder, token, pattern)
        options.check_fits(tokenizer if _is_name(tokenizer) or not _is_name(model) else model)
        with _OPENING:
            source = tokenizer if isinstance(tokenizer, Workbench) else unwrap(tokenizer)
            bench = source if isinstance(source, Workbench) else _OPEN.get(id(source))
            if bench is None:
                if isinstance(source, str | os.PathLike):
                    folder = local_path(source) / (subfolder or "")
                    recover_before_opening(folder, is_allowed=recover)
                bench = cls._around(open_source(source, options))
                if bench.tokenizer is not None:
                    _OPEN[id(bench.tokenizer)] = bench
        if source is not tokenizer:
            bench._session.attached.note_processor(tokenizer)
        if _is_name(model):
            recover_before_opening(local_path(model), is_allowed=recover)
        if model is not None:
            # A revision or a subfolder belongs to one repository.
            is_models = not _is_name(tokenizer) or tokenizer == model
            bench._session.attach(model, options if is_models else LoadOptions(token=token))
        return bench

    @classmethod
    def _around(cls, driver: Driver) -> "Workbench":
        bench = object.__new__(cls)
        bench._session = Session(driver)
        return bench

    def compare(self, text: str, *others: Any, add_special_tokens: bool = True) -> Comparison:
        """Encodes one text with this tokenizer and with others.

        Args:
            text: Up to 2 MB.
            *others: Whatever `Workbench` opens.
            add_special_tokens: Whether each puts BOS, EOS and the like around the text.

        Returns:
            A `Comparison`. It displays the splits side by side, and `to_pandas()` has the counts.

        Raises:
            InputError: A tokenizer cannot be opened, or cannot encode the text.

        Example:
            >>> list(bench.compare("Hello", example_tokenizer()).traces)
            ['example', 'example (2)']
        """
        return Comparison(
            (bench.summary().name, bench.encode(text, add_special_tokens=add_special_tokens))
            for bench in (self, *map(Workbench, others))
        )

    def as_of(self, steps: int) -> "Workbench":
        """The tokenizer as it was earlier in its history, to try or to diff. Changes nothing.

        Args:
            steps: How many steps had been made: 0 is the start. -1 is before the last step.

        Returns:
            A workbench that cannot edit or save, and whose `tokenizer` is None.

        Raises:
            InputError: The history is not that long.

        Example:
            >>> _ = bench.add("<audio>")
            >>> len(bench.encode("<audio>")) < len(bench.as_of(0).encode("<audio>"))
            True
        """
        with self._session.lock:
            self._session.read("keystroke")
            made = len(self._session.history.done)
            if not isinstance(steps, Integral) or not -made <= steps <= made:
                raise InputError(f"steps must be from {-made} to {made}, not {quote(steps)}.")
            then = self._session.history.as_of(steps if steps >= 0 else made + steps)
        cannot: dict[Ability, str] = {"edit": _IN_THE_PAST, "save": _IN_THE_PAST}
        then = replace(then.without_caches(), cannot={**cannot, **then.cannot})
        return self._around(ReadOnlyDriver(None, then))


def _is_name(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def diff(a: Any, b: Any) -> Diff:
    """What changes from one tokenizer to another: tokens, roles, settings, pipeline and templates.

    Of two folders or hub names it also compares the files, as other runtimes read them.
    Against a GGUF file it leaves out what that format cannot hold, and so shows what was lost.

    Args:
        a: The first, as whatever `Workbench` opens.
        b: The second.

    Returns:
        A `Diff`, which is falsy when they behave the same.

    Raises:
        InputError: One of them cannot be opened.

    Example:
        >>> _ = bench.add("<audio>")
        >>> diff(example_tokenizer(), tok)["added"][0].subject
        '<audio>'
    """
    sessions = Workbench(a)._session, Workbench(b)._session
    with panics_unprinted():  # A text that one of them fails on is reported as a difference.
        return _diff(sessions)


def _diff(sessions: tuple[Session, Session]) -> Diff:
    first, second = (session.read() for session in sessions)
    is_gguf = [
        one.source is not None and one.source.format == "GGUF" and not session.history.done
        for one, session in zip((first, second), sessions, strict=True)
    ]
    if is_gguf[0] != is_gguf[1] and not (
        first.source and second.source and first.source == second.source
    ):
        return conversion_differences(first, second, gguf_is_first=is_gguf[0])
    loaded = differences(first, second)
    folders = [session.driver.folder for session in sessions if not session.history.done]
    if len(folders) == 2 and folders[0] and folders[1]:
        loaded.changes += file_changes(loaded, folders[0], folders[1], first)
    return loaded
