"""Two small clean-ups that checks offer as fixes."""

from dataclasses import dataclass, replace

from tokview.core.plan import Plan
from tokview.edits.edit import Edit, Situation, call_code
from tokview.formats.hf.file_state import SourceJson


@dataclass(frozen=True)
class Tidy(Edit):
    def plan(self, now: Situation) -> Plan:
        extras = tuple(text for text in dict.fromkeys(now.state.extras) if text)
        description = "Drop empty and repeated entries from the list of special tokens"
        return Plan(replace(now.state, extras=extras), description)

    def to_code(self) -> str:
        return call_code("tidy")


@dataclass(frozen=True)
class ClearTruncation(Edit):
    def plan(self, now: Situation) -> Plan:
        cleared = replace(now.state, truncation=None, padding=None)
        source = SourceJson.of(now.snapshot)
        return Plan(
            cleared,
            "Clear the truncation and padding left in the backend",
            clears_leftovers=bool(source and (source.truncation or source.padding)),
        )

    def to_code(self) -> str:
        return call_code("clear_truncation")
