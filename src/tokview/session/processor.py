"""A processor keeps its own copies of token names and of the chat template. Renames reach them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokview.edits.rename import with_renamed_templates
from tokview.hf.attributes import named_templates
from tokview.hf.state import State, renames_between
from tokview.templates.renaming import renamer


@dataclass(frozen=True)
class ProcessorChange:
    """The attributes that change, by name."""

    before: Mapping[str, Any]
    after: Mapping[str, Any]

    def apply(self, processor: Any, *, undo: bool = False) -> None:
        """An attribute that the user has set since then keeps the user's value."""
        expected, wanted = (self.after, self.before) if undo else (self.before, self.after)
        own = getattr(processor, "__dict__", {})
        for name, value in wanted.items():
            if own.get(name) is expected[name]:
                own[name] = value


def follow_renames(processor: Any, old: State, new: State, force: bool) -> ProcessorChange | None:
    """Refuses, as for the tokenizer's own template, if chats would get other ids."""
    own = getattr(processor, "__dict__", None)
    if not own or not (renames := renames_between(old, new)):
        return None
    rename, after = renamer(renames, old.added_ids), dict[str, Any]()
    for name, value in own.items():
        text = getattr(value, "content", value)  # Some hold an AddedToken.
        # Such as image_token and full_image_sequence. Other strings are options.
        holds_tokens = isinstance(text, str) and ("token" in name or "sequence" in name)
        if holds_tokens and not name.endswith("_class") and rename(text) != text:
            after[name] = rename(text)
    if templates := named_templates(own.get("chat_template")):
        renamed = with_renamed_templates(
            replace(old, templates=templates), new, renames, force
        ).templates
        if renamed != templates:
            is_lone = isinstance(own["chat_template"], str)
            after["chat_template"] = renamed["default"] if is_lone else renamed
    return ProcessorChange({name: own[name] for name in after}, after) if after else None
