"""The calls that run the loaded model. Only `train_rows` changes it."""

from collections.abc import Callable
from typing import Any

from tokview.backends.progress_bars import report_progress
from tokview.core.progress import Progress
from tokview.data.columns import Columns
from tokview.data.open_data import ReadOptions
from tokview.encoding.trace import Trace
from tokview.model.live.runner import take_weights_stamp
from tokview.running.evaluation import Evaluation
from tokview.running.prompts import Reply
from tokview.running.training import DEFAULT_TOKENS, Point, Training
from tokview.session import model_runs
from tokview.workbench.workbench_base import WorkbenchBase


class RunningCalls(WorkbenchBase):
    @property
    def weights_stamp(self) -> int | None:
        """A number that differs once the loaded model has been trained. None without one."""
        return None if self.model is None else take_weights_stamp(self.model)

    def score(self, text: Any, *, source: Any = None) -> Trace:
        """Runs the model on a text, and gives its loss on each token.

        Args:
            text: A text, a chat as a list of messages, or a `Trace`, such as a dataset's row.
            source: For an encoder-decoder, the text or `Trace` that the encoder reads. `text` is
                then the target. The trace of a pair gives both.

        Returns:
            A `Trace`. Its `loss` has the nats of each token, or None where nothing predicts it.
            Each of its `tokens()` has the model's likeliest `alternatives`.

        Raises:
            InputError: No model is loaded, it does not predict text, or it lacks a token's row.

        Example:
            >>> Workbench(tok, model).score("Hello").loss[0] is None
            True
        """
        return model_runs.score(self._session, text, source)

    def generate(
        self, text: Any, *, max_new_tokens: int = 64, progress: Progress | None = None
    ) -> Reply:
        """Has the model go on with a text or reply to a chat, greedily, by its generation config.

        Args:
            text: A text, a chat as a list of messages, or a `Trace` of the whole prompt. If a chat
                ends with the assistant's message, the reply takes the place of that.
            max_new_tokens: It writes at most so many.
            progress: As for `read_corpus`.

        Returns:
            A `Reply` with `ids`, `text` and `stopped_by`: the id that ended it, or None.

        Raises:
            InputError: No model is loaded, it does not predict text, or the prompt is too long.

        Example:
            >>> len(Workbench(tok, model).generate("Hello", max_new_tokens=1).ids)
            1
        """
        with report_progress(progress) as report:
            return model_runs.generate(self._session, text, max_new_tokens, report)

    def evaluate(
        self,
        data: Any,
        *,
        sample: int | None = None,
        columns: Columns = None,
        split: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> Evaluation:
        """Measures how well the model reads a seeded sample of text, before your edits and now.

        Args:
            data: Whatever `read_corpus` takes or gives.
            sample: How many texts to read. By default, as many as make 20,000 bytes.
            columns: As for `read_corpus`.
            split: As for `read_corpus`.
            encoding: As for `read_corpus`.
            progress: As for `read_corpus`.

        Returns:
            An `Evaluation` with `metric`, `before` and `after`. A language model is measured in
            bits a byte, and an encoder by the cosine to its earlier vectors.

        Raises:
            InputError: No model is loaded, it is out of step, or the data has no texts.

        Example:
            >>> Workbench(tok, model).evaluate(["Hello, world"]).metric
            'bits a byte'
        """
        options = ReadOptions(columns, split, encoding)
        with report_progress(progress) as report:
            return model_runs.evaluate_model(self._session, data, options, sample, report)

    def train_rows(
        self,
        data: Any,
        *,
        tokens: int = DEFAULT_TOKENS,
        columns: Columns = None,
        split: str | None = None,
        encoding: str | None = None,
        progress: Progress | None = None,
        on_curve: Callable[[list[Point]], object] | None = None,
    ) -> Training:
        """Trains the new rows of a language model, and no other weight, as one step.

        It keeps the rows that read held-out texts best, and so never makes them worse on those.
        An interrupt stops it, and keeps what it has.

        Args:
            data: Whatever `read_corpus` takes or gives.
            tokens: How many tokens to train on.
            columns: As for `read_corpus`.
            split: As for `read_corpus`.
            encoding: As for `read_corpus`.
            progress: As for `read_corpus`.
            on_curve: Is given the curve so far, each time that it gains a point.

        Returns:
            A `Training`, with the held-out bits a byte `before` and `after`, and their `curve`.

        Raises:
            EditError: The model has no new rows, is out of step, or is no causal language model.
            InputError: No model is loaded, or the data has too few texts with the new tokens.

        Example:
            >>> bench = Workbench(tok, model)
            >>> texts = [f"Straßenbahn {number}" for number in range(20)]
            >>> _ = bench.extend(texts, 4), bench.sync_model()
            >>> bench.train_rows(texts, tokens=500).rows
            4
        """
        session = self._session
        options = ReadOptions(columns, split, encoding)
        with session.lock, report_progress(progress) as report:
            edit = model_runs.train_new_rows(session, data, options, tokens, report, on_curve)
            self._run_change(session.apply, edit)
        return edit.trained.training
