"""The call that makes a base model a chat model."""

from dataclasses import replace
from typing import Any

from tokview.core.errors import EditError
from tokview.core.phrases import quote
from tokview.edits.adoption import adoption
from tokview.formats.hf.processor_files import templates_of
from tokview.workbench.workbench_base import WorkbenchBase


class TemplateEdits(WorkbenchBase):
    def adopt_template(self, source: Any, *, force: bool = False) -> None:
        """Takes another tokenizer's chat template with all that it needs, as one step.

        The markers that it writes go into free slots, or else are appended. The end of a turn
        becomes eos, pad becomes another token, and an attached model is synced. Nothing else of
        the source is copied.

        Args:
            source: Whatever `Workbench` opens. Its tokenizer_config.json alone will do.
            force: Makes the edit even if the tokenizer's class would lose it after
                `save_pretrained` and a load.

        Raises:
            EditError: The source has no template that works, or a part of the edit was refused.
            InputError: The source cannot be opened.

        Example:
            >>> base = Workbench(example_tokenizer())
            >>> base.configure(chat_template=None)
            >>> base.adopt_template(tok)
            >>> base.templates == bench.templates
            True
        """
        other = type(self)(source)  # type: ignore[call-arg]
        theirs, name = other._session.read().state, quote(other.summary().name)
        templates = templates_of(other._session.attached.processor) or theirs.templates
        if not templates:
            raise EditError(
                f"{name} has no chat template. Its instruct or chat model may have one."
            )
        with self._session.lock:
            subject = self._session.subject()
            subject.snapshot.require("edit", EditError)
            edit = adoption(subject.situation, theirs, templates, name)
            if subject.processor_templates not in ({}, subject.state.templates, templates):
                note = "The processor keeps its own template, which chats still get. Assign it too."
                edit = replace(edit, notes=(*edit.notes, note))
            self._reported(self._session.apply, edit.forced() if force else edit)
