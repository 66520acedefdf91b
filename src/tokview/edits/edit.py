"""What every edit has, and the edit made of several."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from tokview.backends.snapshot import Snapshot
from tokview.core.phrases import printable
from tokview.core.plan import Plan
from tokview.core.state import State
from tokview.model.facts import ModelFacts
from tokview.model.in_step import RowStatus

Token = TypeVar("Token")


class Situation(NamedTuple):
    """What an edit plans from."""

    #: In a batch it is ahead of the snapshot's, by the edits that came before.
    state: State
    snapshot: Snapshot
    model: ModelFacts | None = None
    #: The tokenizer as tokview first saw it.
    start: State | None = None
    #: How the model's rows stand to the tokens of a state.
    row_status: Callable[[State], RowStatus] = lambda _: RowStatus()
    #: Reads the rows of a model that is only files. A trial of a fix does without them.
    load_rows: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Edit(ABC):
    """A change that the user asks for, as data."""

    #: Apply it even though the tokenizer's class would discard it on load.
    force: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        # An enum member or a numpy value would put its class's name into tokens and into code.
        vars(self).update({name: to_built_in(value) for name, value in vars(self).items()})

    @abstractmethod
    def plan(self, now: Situation) -> Plan:
        """Works out the next state, or refuses. It changes nothing."""

    @abstractmethod
    def to_code(self) -> str:
        """Writes the call on a Workbench named `bench` that makes this edit."""

    def named(self, state: State) -> "Edit":
        """Gives the same edit with texts for ids, so that its code can be read."""
        return self

    def forced(self) -> "Edit":
        """Gives the same edit with `force` on."""
        return replace(self, force=True)

    def _call(self, method: str, *arguments: Any, promote: bool = False, **options: Any) -> str:
        if promote:
            options["promote"] = True
        if self.force:
            options["force"] = True
        return write_call(method, *arguments, **options)


def to_token_name(state: State, token: Token) -> Token | str:
    """Gives the text for an id, unless that text stands for another id. Anything else stays."""
    if not isinstance(token, int):
        return token
    text = state.token(token)
    return text if text and state.id_of(text) == token else token


def write_call(method: str, *arguments: Any, **options: Any) -> str:
    """Writes a call of a method of `bench`."""
    written = [repr(argument) for argument in arguments]
    written += [f"{name}={value!r}" for name, value in options.items()]
    return f"bench.{method}({', '.join(written)})"


def to_built_in(value: Any) -> Any:
    """Converts texts and whole numbers to Python's own str and int. Anything else stays."""
    if isinstance(value, str):
        return str.__str__(value)
    if type(value) is tuple:
        return tuple(item if type(item) is str else to_built_in(item) for item in value)
    if isinstance(value, Mapping):
        return {to_built_in(key): to_built_in(item) for key, item in value.items()}
    if isinstance(value, bool):
        return value
    try:
        return operator.index(value)
    except TypeError:
        return value


@dataclass(frozen=True, repr=False)
class Batch(Edit):
    """Several edits as one step. Each plans from the state that the one before it leaves.

    Its code has a call for each edit, so a script repeats it as several steps.
    """

    summary: str
    edits: tuple[Edit, ...]
    notes: tuple[str, ...] = ()

    def plan(self, now: Situation) -> Plan:
        whole = Plan(now.state)
        for edit in self.edits:
            whole = whole.then(edit.plan(now._replace(state=whole.state)))
        summary = self.summary
        if whole.model and not whole.model.is_empty:
            summary += f": {whole.model.description}"
        return replace(whole, description=summary, notes=(*whole.notes, *self.notes))

    def forced(self) -> Edit:
        return replace(self, edits=tuple(edit.forced() for edit in self.edits), force=True)

    def to_code(self) -> str:
        return "\n".join(edit.to_code() for edit in self.edits)

    def __repr__(self) -> str:
        return printable(self.summary)
