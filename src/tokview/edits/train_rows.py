"""Gives the model's new rows the values that training has found for them."""

from dataclasses import dataclass

from tokview.core.phrases import count, printable
from tokview.core.plan import ModelPlan, Plan
from tokview.core.row_map import RowMap
from tokview.edits.edit import Edit, Situation, write_call
from tokview.running.training import TrainedRows


@dataclass(frozen=True, repr=False)
class TrainRows(Edit):
    """The result of a run, with what it takes to repeat that."""

    trained: TrainedRows
    #: What its code calls data that was an object.
    variable: str = "data"

    def plan(self, now: Situation) -> Plan:
        assert now.model is not None and now.model.rows is not None
        training = self.trained.training
        if not self.trained.given:
            return Plan(now.state, notes=training.notes)
        description = (
            f"Train {count(training.rows, 'row')} on {count(training.tokens, 'token')} of "
            f"{self.trained.sample.name}: held-out bits a byte fall from {training.before:.2f} "
            f"to {training.after:.2f}"
        )
        change = ModelPlan({}, RowMap(now.model.rows, given=self.trained.given))
        return Plan(now.state, description, model=change, notes=training.notes)

    def to_code(self) -> str:
        sample = self.trained.sample
        options = {name: value for name, value in sample.options._asdict().items() if value}
        options["tokens"] = self.trained.budget
        if sample.path is None:
            keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
            call = f"bench.train_rows({self.variable}, {keywords})"
            remarks = [f"{self.variable} must be the same data again"]
        else:
            call = write_call("train_rows", sample.path, **options)
            remarks = []
        if not self.trained.training.is_complete:
            remarks.append(f"it was stopped after {count(self.trained.training.tokens, 'token')}")
        return f"{call}  # {printable('; '.join(remarks))}" if remarks else call
