"""The trace of a chat, whose ids are those of transformers itself."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tokview.core.errors import TemplateError
from tokview.core.json_text import parse_pasted
from tokview.encoding.chat_encoder import Chat, ChatEncoder
from tokview.encoding.chat_omissions import find_omissions, report_ignored_prompt
from tokview.encoding.messages import as_messages, read_row_options
from tokview.encoding.sequence_ends import SequenceEnds
from tokview.encoding.text_trace import to_details
from tokview.encoding.trace import Trace
from tokview.encoding.traced_tokens import Details
from tokview.templates import sample_chats

#: A noncharacter, so no real text holds it.
_MARK = "\U0010fffe"
_NO_MASK = "The template has no {% generation %} block, so it marks nothing as the assistant's."


def encode_chat(encoder: ChatEncoder, /, messages: Any, **options: Any) -> Trace:
    """Traces a chat as the user gives it, with options for `apply_chat_template`."""
    if isinstance(messages, str):
        messages = parse_pasted("The chat", messages)
    options = {**read_row_options(messages), **options}
    return trace_chat(encoder, encoder.chat(as_messages(messages), options))


def trace_chat(encoder: ChatEncoder, chat: Chat) -> Trace:
    """Encodes a chat, with notes on what its template omits or gets wrong."""
    text, encoded = encoder.encode(chat)
    ids = encoded.ids
    mask = encoded.assistant_mask

    def load_details() -> Details:
        if encoder.processor is not None:  # It gives no offsets.
            return Details(ids, trained=mask)
        details = to_details(encoded)
        details.trained = mask
        details.from_content = _find_controls_from_content(encoder, chat, text, details)
        return details

    ends = SequenceEnds(encoder.snapshot.state)
    warnings, remarks = find_omissions(encoder, chat, text)
    warnings += report_ignored_prompt(encoder, chat, text)
    has_padding = not all(encoded.attention)
    if not has_padding:
        warnings += ends.no_bos_notes(ids)
    if mask:
        warnings += ends.untrained_eos_notes(ids, mask)
    options = chat.options
    is_open = options.get("add_generation_prompt") or options.get("continue_final_message")
    return Trace(
        encoder.snapshot,
        ids,
        text,
        load_details,
        assistant_mask=mask,
        remarks=[*remarks, *_remark_on_template(encoder, chat, mask)],
        warnings=warnings,
        no_eos=None if is_open else "warning",
    )


def _remark_on_template(encoder: ChatEncoder, chat: Chat, mask: object) -> Iterator[str]:
    """Says why there is no assistant mask, and whether only the processor has the template."""
    template = chat.options.get("chat_template")
    if template and not sample_chats.has_generation_block(template):
        yield _NO_MASK
    elif mask is None and encoder.can_mask(chat):
        # A mask was asked for, and sanitizing is the one case in which none comes back.
        yield "transformers gives no assistant mask for a chat that it has sanitized."
    is_processors = encoder.processor is not None and template in encoder.templates.values()
    if is_processors and template not in encoder.snapshot.state.templates.values():
        yield "This is the processor's template. The tokenizer does not have it."


def _find_controls_from_content(
    encoder: ChatEncoder, chat: Chat, text: str, details: Details
) -> set[int]:
    """Finds the positions of the control tokens that the messages hold, not the template."""
    state = encoder.snapshot.state
    controls = {state.added[id_].text for id_ in set(details.ids) if state.is_special(id_)}
    if not controls or details.spans is None:
        return set()
    pattern = re.compile("|".join(map(re.escape, sorted(controls, key=len, reverse=True))))
    starts = _locate_in_text(encoder, chat, text, pattern)
    if not starts:
        return set()
    return {
        position
        for position, (id_, span) in enumerate(zip(details.ids, details.spans, strict=True))
        if state.is_special(id_) and not starts.isdisjoint(range(*span))
    }


def _locate_in_text(
    encoder: ChatEncoder, chat: Chat, text: str, pattern: re.Pattern[str]
) -> set[int]:
    """Finds where the matches in the messages land in `text`.

    It renders the chat again with a mark before each match, and sees where the marks end up.
    """
    marked_messages = _mark_matches(chat.messages, pattern)
    if marked_messages == chat.messages:
        return set()
    try:
        [marked_text] = encoder.render([chat._replace(messages=marked_messages)])
    except TemplateError:
        return _locate_by_content(chat, text, pattern)
    if not marked_text.replace(_MARK, "").startswith(text):
        return _locate_by_content(chat, text, pattern)  # The marks changed what it writes.
    starts: set[int] = set()
    for marks_before, mark in enumerate(re.finditer(_MARK, marked_text)):
        starts.add(mark.start() - marks_before)  # Each earlier mark has shifted it by one.
    return starts


def _locate_by_content(chat: Chat, text: str, pattern: re.Pattern[str]) -> set[int]:
    """Finds the same by searching `text` for each message, which misses one that was rewritten."""
    starts: set[int] = set()
    for message in chat.messages:
        content = message.get("content")
        if isinstance(content, str) and content in text:
            offset = text.find(content)
            starts.update(offset + match.start() for match in pattern.finditer(content))
    return starts


def _mark_matches(value: Any, pattern: re.Pattern[str]) -> Any:
    """Puts a mark before each match in the texts of `value`, however deep. Roles are spared."""
    if isinstance(value, str):
        return pattern.sub(lambda match: _MARK + match[0], value)
    if isinstance(value, Mapping):
        return {
            key: item if key == "role" else _mark_matches(item, pattern)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_mark_matches(item, pattern) for item in value]
    return value
