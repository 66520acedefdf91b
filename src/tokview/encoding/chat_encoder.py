"""Turns chats into texts and ids. Every template runs in the sandbox first."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from tokview.backends import calls, chat_calls
from tokview.backends.calls import Encoded
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError, TemplateError
from tokview.core.limits import check_text
from tokview.core.phrases import quote, quote_all
from tokview.encoding.messages import Message
from tokview.formats.hf.processor_files import read_processor_templates
from tokview.templates import sample_chats, sandbox

#: tokview sets these options of `apply_chat_template` itself.
_RESERVED_OPTIONS = ("tokenize", "return_dict", "return_tensors", "return_assistant_tokens_mask")


class Chat(NamedTuple):
    """Messages, with the options that they are rendered with."""

    messages: list[Message]
    #: For `apply_chat_template`, with the template's text as `chat_template`.
    options: Mapping[str, Any]

    @property
    def is_plain(self) -> bool:
        """Whether each message is just a role and a text."""
        return all(
            len(message) == 2 and type(message.get("content")) is str for message in self.messages
        )

    @property
    def has_options(self) -> bool:
        """Whether it has any option besides the template."""
        return len(self.options) > 1


class RenderedChat(NamedTuple):
    """A chat's text and ids, and its assistant mask if one was asked for and can be had."""

    text: str
    ids: list[int]
    mask: list[int] | None = None


def choose_template_name(templates: Mapping[str, str], *, with_tools: bool) -> str:
    """Gives the name of the template that transformers takes when none is asked for."""
    return "tool_use" if with_tools and "tool_use" in templates else "default"


class ChatEncoder:
    """The chat templates of a tokenizer, or of its processor, and the calls that apply them."""

    def __init__(self, snapshot: Snapshot, processor: Any = None) -> None:
        self.snapshot = snapshot
        #: None unless it has a template, as one for speech has not.
        self.processor = processor if read_processor_templates(processor) else None
        self.templates = read_processor_templates(processor) or snapshot.state.templates

    def chat(self, messages: list[Message], options: Mapping[str, Any]) -> Chat:
        """Makes a `Chat`, whose options hold the template's text and the tools' schemas."""
        options = {name: value for name, value in options.items() if name not in _RESERVED_OPTIONS}
        if self.snapshot.can("templates"):
            tools = options.get("tools")
            options["chat_template"] = self._choose_template(options.get("chat_template"), tools)
            if tools is not None:
                options["tools"] = chat_calls.to_tool_schemas(tools)
        return Chat(messages, options)

    def _choose_template(self, asked: str | None, tools: Any) -> str:
        """Chooses as transformers does: a name, else a template's own text, else by the tools."""
        templates = self.templates
        if asked is not None:
            check_text("The chat template", asked)
            if asked not in templates and re.fullmatch(r"[\w.-]+", asked):
                raise InputError(
                    f"No template is named {quote(asked)}; there is "
                    f"{quote_all(templates) or 'none'}."
                )
            return templates.get(asked, asked)
        if not templates:
            raise TemplateError("This tokenizer has no chat template. Set or adopt one first.")
        name = choose_template_name(templates, with_tools=tools is not None and not self.processor)
        if name not in templates:
            raise TemplateError(f"There is no default template; choose {quote_all(templates)}.")
        return templates[name]

    def render(self, chats: Sequence[Chat]) -> list[str]:
        """Gives each chat as the template writes it, before the library cuts or expands it."""
        if not self.snapshot.can("templates"):
            for chat in chats:
                check_text("The chat", sandbox.as_json(chat.messages))
            return [chat_calls.render_chat_text(self.snapshot, None, *chat) for chat in chats]
        defaults = sample_chats.build_template_variables(self.snapshot.state, {})
        texts = []
        for template, alike in groupby(chats, lambda chat: chat.options["chat_template"]):
            group = list(alike)
            renders = [
                {**defaults, **chat.options, "chat_template": None, "messages": messages}
                for chat, messages in zip(group, self._write_messages(group), strict=True)
            ]
            for result in sandbox.render_each(template, renders):
                if isinstance(result, TemplateError):
                    raise result
                check_text("The rendered chat", result)
                texts.append(result)
        return texts

    def _write_messages(self, chats: Sequence[Chat]) -> list[str]:
        """Writes each chat's messages as JSON, in the form that the library gives a template."""
        conversations = [chat.messages for chat in chats]
        given = None
        # No release changes a message of just a role and a text, and asking costs a second render.
        if not all(chat.is_plain for chat in chats):
            with suppress(InputError):  # Older releases hand on images, which JSON cannot hold.
                given = chat_calls.dump_template_messages(
                    self.snapshot, self.processor, conversations
                )
        given = given or list(map(sandbox.as_json, conversations))
        for chat, messages in zip(chats, given, strict=True):
            check_text("The chat", messages)
            if chat.has_options:
                options = sandbox.as_json({**chat.options, "chat_template": ""})
                check_text("The chat", messages + options)
        return given

    def encode(self, chat: Chat) -> tuple[str, Encoded]:
        """Gives the library's own text and ids, with the assistant mask where one can be had."""
        [text] = self.render([chat])
        if self.snapshot.can("templates"):  # The library may cut what the template wrote.
            text = chat_calls.render_chat_text(self.snapshot, self.processor, *chat)
        return text, self._encode_by_library(chat, with_mask=True)

    def encode_many(self, chats: Sequence[Chat], *, with_masks: bool) -> list[RenderedChat]:
        """Gives the text and the ids of each chat.

        Rendering is half of the work, so where it can, it encodes the sandbox's own texts.
        """
        texts = self.render(chats)
        texts_suffice = all(
            chat_calls.only_encodes_the_text(self.snapshot, chat.options) for chat in chats
        )
        if texts_suffice and not with_masks and self.processor is None:
            ids = calls.encode_many(self.snapshot, texts, add_special_tokens=False)
            return list(map(RenderedChat, texts, ids))
        rendered = []
        for chat, text in zip(chats, texts, strict=True):
            encoded = self._encode_by_library(chat, with_mask=with_masks)
            rendered.append(RenderedChat(text, encoded.ids, encoded.assistant_mask))
        return rendered

    def _encode_by_library(self, chat: Chat, *, with_mask: bool) -> Encoded:
        snapshot = self.snapshot
        messages, options = chat

        def run(**more: bool) -> Encoded:
            return chat_calls.encode_chat(snapshot, self.processor, messages, {**options, **more})

        if not (with_mask and self.can_mask(chat)):
            return run()
        if not chat_calls.may_sanitize(snapshot, options):
            return run(return_assistant_tokens_mask=True)
        # Asking for the mask turns the sanitizing off, so it fits only if there was none to do.
        plain = run()
        masked = run(return_assistant_tokens_mask=True, sanitize_control_tokens=False)
        return masked if masked.ids == plain.ids else plain

    def can_mask(self, chat: Chat) -> bool:
        """Tells whether transformers can give an assistant mask for this chat."""
        marks = sample_chats.has_generation_block(chat.options.get("chat_template", ""))
        is_cut = chat.options.get("continue_final_message")
        return marks and self.snapshot.can("offsets") and not is_cut
