"""The trace of a chat, whose ids are those of transformers itself."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tokview.core.errors import TemplateError
from tokview.encoding.chat_encoder import Chat, ChatEncoder
from tokview.encoding.chat_omissions import ignored_prompt, losses
from tokview.encoding.messages import as_messages
from tokview.encoding.sequence_ends import Ends
from tokview.encoding.text_trace import details_of
from tokview.encoding.trace import Trace
from tokview.encoding.traced_tokens import Details
from tokview.templates import sample_chats

_MARK = "\U0010fffe"
NO_MASK = "The template has no {% generation %} block, so it marks nothing as the assistant's."


def encode_chat(encoder: ChatEncoder, /, messages: Any, **options: Any) -> Trace:
    return trace_chat(encoder, encoder.chat(as_messages(messages), options))


def trace_chat(encoder: ChatEncoder, chat: Chat) -> Trace:
    snapshot, (text, encoded) = encoder.snapshot, encoder.encode(chat)
    ids, mask, ends = encoded.ids, encoded.assistant_mask, Ends(snapshot.state)

    def details() -> Details:
        if encoder.processor is not None:  # It gives no offsets.
            return Details(ids, trained=mask)
        found = details_of(encoded)
        found.trained = mask
        found.from_content = _from_content(encoder, chat, text, found)
        return found

    warnings, remarks = losses(encoder, chat, text)
    warnings += ignored_prompt(encoder, chat, text)
    warnings += ends.no_bos_notes(ids) if all(encoded.attention) else []
    warnings += ends.untrained_eos_notes(ids, mask) if mask else []
    is_open = chat.options.get("add_generation_prompt") or chat.options.get(
        "continue_final_message"
    )
    return Trace(
        snapshot,
        ids,
        text,
        details,
        assistant_mask=mask,
        remarks=[*remarks, *_about_the_template(encoder, chat, mask)],
        warnings=warnings,
        no_eos=None if is_open else "warning",
    )


def _about_the_template(encoder: ChatEncoder, chat: Chat, mask: object) -> Iterator[str]:
    template = chat.options.get("chat_template")
    if template and not sample_chats.marks_assistant(template):
        yield NO_MASK
    elif mask is None and encoder.can_mask(chat):
        yield "transformers gives no assistant mask for a chat that it has sanitized."
    is_processors = encoder.processor is not None and template in encoder.templates.values()
    if is_processors and template not in encoder.snapshot.state.templates.values():
        yield "This is the processor's template. The tokenizer does not have it."


def _from_content(encoder: ChatEncoder, chat: Chat, text: str, details: Details) -> set[int]:
    """Renders again with the control tokens in the messages marked, to see where they land."""
    state, messages = encoder.snapshot.state, chat.messages
    controls = {state.added[id_].text for id_ in set(details.ids) if state.is_special(id_)}
    if not controls or details.spans is None:
        return set()
    pattern = re.compile("|".join(map(re.escape, sorted(controls, key=len, reverse=True))))

    def marked(value: Any) -> Any:
        if isinstance(value, str):
            return pattern.sub(lambda found: _MARK + found[0], value)
        if isinstance(value, Mapping):
            return {key: item if key == "role" else marked(item) for key, item in value.items()}
        return [marked(item) for item in value] if isinstance(value, list | tuple) else value

    if (with_marks := marked(messages)) == messages:
        return set()
    try:
        [again] = encoder.texts([chat._replace(messages=with_marks)])
    except TemplateError:
        again = ""
    if again.replace(_MARK, "").startswith(text):
        starts = {found.start() - n for n, found in enumerate(re.finditer(_MARK, again))}
    else:  # The mark sent the template down another branch, so look for the contents instead.
        contents = (message.get("content") for message in messages)
        starts = {
            text.find(content) + found.start()
            for content in contents
            if isinstance(content, str) and content in text
            for found in pattern.finditer(content)
        }
    return {
        at
        for at, (id_, (start, end)) in enumerate(zip(details.ids, details.spans, strict=True))
        if state.is_special(id_) and not starts.isdisjoint(range(start, end))
    }
