"""The history as the user sees it: its steps, and the outcome of an edit."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tokview.core.phrases import count
from tokview.core.report import Outline, Report

Part = Literal["tokenizer", "processor", "model"]


@dataclass(frozen=True, repr=False, eq=False)
class Step(Report):
    """One entry of the history. It prints as its description."""

    description: str
    #: The Python that repeats it.
    code: str
    #: Which of the tokenizer, the processor and the model it changed.
    changed: tuple[Part, ...] = ("tokenizer",)
    #: Whether it was made directly on the tokenizer, and tokview only noticed it.
    outside: bool = False

    def _outline(self) -> Outline:
        return Outline(self.description)


class Steps(list[Step], Report):
    """A list that a notebook shows as a table."""

    def to_dict(self) -> dict[str, Any]:
        """Gives the steps as plain data, under the key "steps"."""
        return {"steps": [step.to_dict() for step in self]}

    def _outline(self) -> Outline:
        if not self:
            return Outline("No steps.")
        table = [(str(number), step.description) for number, step in enumerate(self, 1)]
        return Outline(count(len(self), "step"), table=[("step", "what it did"), *table])


@dataclass(frozen=True, repr=False)
class Outcome(Report):
    """What one edit, undo or redo did."""

    #: None if there was nothing to change.
    step: Step | None
    #: The ids of the tokens that the call named, in its order.
    ids: list[int]
    #: What the user should know. Python gives each as a `TokviewWarning`.
    notes: list[str]
    #: What a widget also says, such as that a token was there already. These give no warning.
    remarks: list[str] = field(default_factory=list)

    def _outline(self) -> Outline:
        title = self.step.description if self.step else "Nothing changed"
        return Outline(title, [*self.notes, *self.remarks])
