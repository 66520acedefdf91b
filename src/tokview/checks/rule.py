"""What a check is, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Severity
from tokview.core.errors import TemplateError
from tokview.core.phrases import joined, quote
from tokview.core.state import State
from tokview.edits.base import Batch, Edit
from tokview.model.reading import ModelFacts, model_facts
from tokview.templates import chats, sandbox

Need = Literal["config", "vocabulary", "model"]


@dataclass(frozen=True)
class Problem:
    """A finding without the parts that its rule supplies."""

    message: str
    fix: Edit | None = None
    evidence: str = ""
    ids: Sequence[int | None] = ()
    sample: str | None = None


@dataclass
class Subject:
    """What checks look at. Work that several of them need is done once."""

    snapshot: Snapshot
    model: Any

    @property
    def state(self) -> State:
        return self.snapshot.state

    @cached_property
    def facts(self) -> ModelFacts:
        return model_facts(self.model)

    @cached_property
    def renders(self) -> dict[str, str | TemplateError]:
        """A plain chat under each template."""
        found: dict[str, str | TemplateError] = {}
        for name, template in self.state.templates.items():
            # Templates for tools or documents may rightly refuse a chat that has none.
            extra = {} if name == "default" else {"tools": chats.TOOLS, "documents": []}
            variables = chats.variables(self.state, {"messages": chats.PLAIN_CHAT, **extra})
            try:
                found[name] = sandbox.render(template, variables)
            except TemplateError as error:
                found[name] = error
        return found

    @property
    def chat(self) -> str | None:
        rendered = self.renders.get("default")
        return rendered if isinstance(rendered, str) else None

    def encode(self, *texts: str) -> list[list[int]]:
        return calls.encode_many(self.snapshot, texts, add_special_tokens=False)

    def name(self, ids: Sequence[int]) -> str:
        return joined((f"{quote(self.state.token(id_))} ({id_})" for id_ in ids), len(ids))

    def tokens(self, ids: Sequence[int]) -> str:
        return quote([self.state.token(id_) for id_ in ids[:12]])


@dataclass(frozen=True)
class Rule:
    code: str
    severity: Severity
    needs: Need
    #: These three make the docs page.
    finds: str
    why: str
    fix: str
    detect: Callable[[Subject], Problem | None]


def fix(summary: str, *edits: Edit) -> Edit | None:
    return Batch(summary, edits) if edits else None
