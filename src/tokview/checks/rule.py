"""What a check is, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.compare.probes import TEXTS
from tokview.core.choices import Severity
from tokview.core.errors import InputError, TemplateError
from tokview.core.phrases import joined, quote
from tokview.core.state import State
from tokview.edits.base import Batch, Edit
from tokview.formats.origin import origin_folder
from tokview.model.checkpoint import Checkpoint
from tokview.model.facts import ModelFacts
from tokview.templates import chats, sandbox

Need = Literal["config", "vocabulary", "model", "weights"]


@dataclass(frozen=True)
class Problem:
    """A finding without the parts that its rule supplies."""

    message: str
    fix: Edit | None = None
    evidence: str = ""
    ids: Sequence[int | None] = ()
    sample: str | None = None
    #: Where this case is milder than the rule's usual one.
    severity: Severity | None = None


@dataclass
class Subject:
    """What checks look at. Work that several of them need is done once."""

    snapshot: Snapshot
    #: The tokenizer as tokview first saw it, and as it last saved it.
    start: State
    saved: State | None = None
    #: The folder that tokview itself loaded it from.
    opened: Path | None = None
    has_processor: bool = False
    #: The loaded model, or else its files, or neither.
    model: Any = None
    checkpoint: Checkpoint | None = None
    checkpoint_is_named: bool = False
    model_facts: ModelFacts | None = None
    #: Of the tokens that are new to the model, and those that were started again.
    changed_rows: Sequence[int] = ()

    @property
    def state(self) -> State:
        return self.snapshot.state

    @property
    def facts(self) -> ModelFacts:
        assert self.model_facts is not None
        return self.model_facts

    @cached_property
    def folder(self) -> Path | None:
        return self.opened or origin_folder(self.snapshot)

    @property
    def versions(self) -> list[State]:
        """A file that agrees with any of them is only ahead of the edits, or behind."""
        return [self.start, *([self.saved] if self.saved else []), self.state]

    @cached_property
    def encoding_failure(self) -> tuple[str, InputError] | None:
        """A text that raises."""
        for text in TEXTS if self.snapshot.can("encode") else ():
            try:
                self.split(text)
            except InputError as error:
                return text, error
        return None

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

    @cached_property
    def reply_ending(self) -> str:
        """What the template writes after the assistant's last words."""
        _, reply, ending = (self.chat or "").rpartition(chats.REPLY)
        return ending if reply else ""

    @cached_property
    def ending_ids(self) -> list[int]:
        """The special tokens in that. The first ends the turn."""
        ids = self.encode(self.reply_ending)[0] if self.reply_ending else []
        return [id_ for id_ in ids if self.state.is_special(id_)]

    def encode(self, *texts: str) -> list[list[int]]:
        return calls.encode_many(self.snapshot, texts, add_special_tokens=False)

    def split(self, text: str) -> list[int]:
        """With the tokens that the tokenizer puts around it."""
        return calls.split(self.snapshot, text)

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
