"""The history as the user sees it: its steps, and the outcome of an edit."""

from dataclasses import dataclass, field
from typing import Literal

from tokview.core import static_html
from tokview.core.phrases import printable
from tokview.core.report import PlainData

Part = Literal["tokenizer", "processor", "model"]


@dataclass(frozen=True, repr=False, eq=False)
class Step(PlainData):
    """One entry of the history. It prints as its description."""

    description: str
    #: The Python that repeats it.
    code: str
    #: Which of the tokenizer, the processor and the model it changed.
    changed: tuple[Part, ...] = ("tokenizer",)
    #: Whether it was made directly on the tokenizer, and tokview only noticed it.
    outside: bool = False

    def __repr__(self) -> str:
        return printable(self.description)


class Steps(list[Step]):
    """A list that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        if not self:
            return str(static_html.lines("No steps."))
        return str(static_html.table(("step", "what it did"), enumerate(self, 1)))


@dataclass(frozen=True)
class Outcome(PlainData):
    """What one edit, undo or redo did."""

    #: None if there was nothing to change.
    step: Step | None
    #: Those of the tokens that the call named, in its order.
    ids: list[int]
    #: What the user should know. Python gives each as a `TokviewWarning`.
    notes: list[str]
    #: What a widget also says, such as that a token was there already. These give no warning.
    remarks: list[str] = field(default_factory=list)
