"""What all parts of a Workbench share: the session, and following its changes."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tokview.core.errors import InputError, StaleError, TokviewWarning
from tokview.core.phrases import quote
from tokview.formats.hf.loading import LoadOptions
from tokview.session.opening import open_session
from tokview.session.session import Session
from tokview.session.step import Outcome
from tokview.session.summary import Summary, summarize
from tokview.session.tokenizer_queries import lock_history

#: A token's text or its id.
TokenOrId = str | int


class WorkbenchBase:
    """The session of a `Workbench`, and the calls that follow its changes."""

    _session: Session
    #: Collects the outcomes of edits, while an `outcomes` block is open.
    _outcomes: list[Outcome] | None = None

    @property
    def tokenizer(self) -> Any:
        """Your own object, never a copy. None for a config file that was opened alone."""
        return self._session.driver.subject

    @property
    def model(self) -> Any:
        """The loaded model that is attached, or None."""
        return self._session.attached.model

    @property
    def templates(self) -> dict[str, str]:
        """The chat templates by name. A tokenizer's only template is "default"."""
        return dict(self._session.read("keystroke").state.templates)

    @property
    def revision(self) -> int:
        """A number that grows whenever the tokenizer, its history or its model changes."""
        with lock_history(self._session, "keystroke") as history:
            return history.revision

    def summary(self) -> Summary:
        """Gives the facts in a widget's header: sizes, roles, settings, and what it can do.

        Returns:
            A `Summary`. It displays itself, and `to_dict()` gives plain data.

        Example:
            >>> bench.summary().can["offsets"]
            True
        """
        with lock_history(self._session, "keystroke") as history:
            return summarize(history, self._session.attached)

    def __repr__(self) -> str:
        return self.summary().to_text("Workbench")

    def refresh(self) -> None:
        """Looks for changes that were made directly on the tokenizer, and tells the widgets.

        In a notebook this happens after every cell, so it is needed only in the middle of one.

        Raises:
            InputError: The tokenizer can no longer be read.

        Example:
            >>> tok.padding_side = "left"
            >>> bench.refresh()
        """
        self._session.read("cell")

    def subscribe(self, method: Callable[[], None]) -> None:
        """Registers a method to be called after each change of `revision`.

        Args:
            method: A bound method without arguments. Its object is not kept alive.

        Raises:
            InputError: It is not a bound method.

        Example:
            >>> class Panel:
            ...     def redraw(self): ...
            >>> panel = Panel()
            >>> bench.subscribe(panel.redraw)
        """
        if not inspect.ismethod(method):
            raise InputError(f"subscribe takes a method of an object; got {quote(method)}.")
        self._session.subscribe(method)

    def unsubscribe(self, method: Callable[[], None]) -> None:
        """Stops the calls that `subscribe` began.

        Args:
            method: The same method. One that is not subscribed is ignored.

        Example:
            >>> bench.unsubscribe(bench.refresh)
        """
        self._session.unsubscribe(method)

    @contextmanager
    def outcomes(self, revision: int | None = None) -> Iterator[list[Outcome]]:
        """Collects what each edit in a `with` block did. Its notes then give no warning.

        No other thread can edit during the block. Each edit is still a step of its own.

        Args:
            revision: The `revision` at which the edits were decided, if that must still hold.

        Returns:
            A list that gains an `Outcome`, with `step`, `ids` and `notes`, for each edit.

        Raises:
            StaleError: The tokenizer has changed since `revision`.

        Example:
            >>> with bench.outcomes() as outcomes:
            ...     bench.set_role("pad", "<|pad|>")
            >>> outcomes[0].ids
            [992]
        """
        with lock_history(self._session) as history:
            if revision not in (None, history.revision):
                raise StaleError(
                    "The tokenizer changed since this was shown, so nothing was done. "
                    "Look at it again, then retry."
                )
            enclosing = self._outcomes
            collected: list[Outcome] = []
            try:
                self._outcomes = collected
                yield collected
            finally:
                self._outcomes = enclosing
                if enclosing is not None:
                    enclosing += collected

    @staticmethod
    def _open(source: Any) -> Session:
        """Gives the session of another workbench, or of whatever `Workbench` opens."""
        if isinstance(source, WorkbenchBase):
            return source._session
        return open_session(source, None, LoadOptions(), recover=True)

    def _run_change(self, change: Callable[..., Outcome], *arguments: Any) -> Outcome:
        """Makes a change, and gives its notes as warnings unless `outcomes` collects them.

        Call it straight from a public call, so that the warnings point at the user's line.
        """
        with self._session.lock:
            outcome = change(*arguments)
            if self._outcomes is not None:
                self._outcomes.append(outcome)
                return outcome
        for note in outcome.notes:
            warnings.warn(note, TokviewWarning, stacklevel=3)
        return outcome
