"""The Python API. Every click in a widget is one of these calls."""

import threading
import weakref
from typing import Any

from tokview.diffing.diff import Diff
from tokview.encoding.comparison import Comparison
from tokview.formats.hf.loading import LoadOptions
from tokview.session.opening import open_session
from tokview.session.session import Session
from tokview.session.tokenizer_queries import open_as_of
from tokview.session.two_sessions import diff_sessions
from tokview.workbench.check_calls import CheckCalls
from tokview.workbench.corpus_calls import CorpusCalls
from tokview.workbench.encoding_calls import EncodingCalls
from tokview.workbench.fitting_calls import FittingCalls
from tokview.workbench.history_calls import HistoryCalls
from tokview.workbench.model_calls import ModelCalls
from tokview.workbench.running_calls import RunningCalls
from tokview.workbench.setting_calls import SettingCalls
from tokview.workbench.token_calls import TokenCalls
from tokview.workbench.vocabulary_calls import VocabularyCalls

#: The workbenches that are in use, by the `id` of their sessions.
_WORKBENCHES: "weakref.WeakValueDictionary[int, Workbench]" = weakref.WeakValueDictionary()
_MAKING = threading.Lock()


class Workbench(
    VocabularyCalls,
    EncodingCalls,
    TokenCalls,
    SettingCalls,
    CorpusCalls,
    FittingCalls,
    ModelCalls,
    RunningCalls,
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
        model: A transformers or PEFT model. Of a folder or a hub name, only the configs are
            read, and the token tensors once a call needs them. It replaces the model that is
            attached. Leaving it out keeps that one, or takes the model's files from the
            tokenizer's own folder.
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
        source = tokenizer._session if isinstance(tokenizer, Workbench) else tokenizer
        return cls._find_or_make(open_session(source, model, options, recover=recover))

    @classmethod
    def _find_or_make(cls, session: Session) -> "Workbench":
        """Gives the one workbench of a session."""
        with _MAKING:
            bench = _WORKBENCHES.get(id(session))
            if bench is None:
                bench = object.__new__(cls)
                bench._session = session
                _WORKBENCHES[id(session)] = bench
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
        benches = [self, *map(Workbench, others)]
        return Comparison(
            (bench.summary().name, bench.encode(text, add_special_tokens=add_special_tokens))
            for bench in benches
        )

    def as_of(self, steps: int) -> "Workbench":
        """Gives the tokenizer as it was earlier, to try or to diff. Changes nothing.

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
        return self._find_or_make(open_as_of(self._session, steps))


def diff(a: Any, b: Any) -> Diff:
    """Lists how two tokenizers differ in tokens, roles, settings, pipeline and templates.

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
    return diff_sessions(Workbench._open(a), Workbench._open(b))
