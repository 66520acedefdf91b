"""Encodes chats with transformers, after the sandbox has shown that the template is safe to run."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tokview.backends import calls
from tokview.backends.calls import Encoded
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError, TemplateError
from tokview.core.limits import check_text
from tokview.core.pasted import parse_pasted
from tokview.core.phrases import joined, quote, quoted
from tokview.templates import chats, sandbox
from tokview.tracing.sharegpt import as_message
from tokview.tracing.text import details_of
from tokview.tracing.tokens import Details
from tokview.tracing.trace import Trace

_OURS = ("tokenize", "return_dict", "return_tensors", "return_assistant_tokens_mask")
_MARK = "\U0010fffe"
NO_MASK = "The template has no {% generation %} block, so it marks nothing as the assistant's."


def as_messages(messages: Any) -> list[dict[str, Any]]:
    if isinstance(messages, str):
        messages = parse_pasted("The chat", messages)
    if isinstance(messages, Mapping):
        messages = messages.get("messages", messages.get("conversations", messages))
    messages = messages.tolist() if hasattr(messages, "tolist") else messages
    if not isinstance(messages, list | tuple) or not messages:
        raise InputError(f"A chat is a list of at least one message; got {quote(messages)}.")
    messages = [as_message(turn, number) for number, turn in enumerate(messages, 1)]
    for number, message in enumerate(messages, 1):
        if not isinstance(message, Mapping) or "role" not in message:
            raise InputError(f"Message {number} needs a 'role' and a 'content': {quote(message)}.")
    return [dict(message) for message in messages]


def template_name(templates: Mapping[str, str], *, with_tools: bool) -> str:
    return "tool_use" if with_tools and "tool_use" in templates else "default"


def chosen_template(snapshot: Snapshot, asked: str | None, tools: Any) -> str:
    """As transformers chooses: a name, else a template's own text, else by whether tools come."""
    templates = snapshot.state.templates
    if asked is not None:
        check_text("The chat template", asked)
        if asked not in templates and re.fullmatch(r"[\w.-]+", asked):
            raise InputError(
                f"No template is named {quote(asked)}; there is {quoted(templates) or 'none'}."
            )
        return templates.get(asked, asked)
    if not templates:
        raise TemplateError("This tokenizer has no chat template. Set its chat_template first.")
    name = template_name(templates, with_tools=tools is not None)
    if name not in templates:
        raise TemplateError(f"There is no default template; choose {quoted(templates)}.")
    return templates[name]


def encode_chats(
    snapshot: Snapshot, conversations: Sequence[Any], options: Mapping[str, Any]
) -> tuple[list[Encoded], dict[str, Any]]:
    """The encodings, and the options as transformers got them."""
    options = {name: value for name, value in options.items() if name not in _OURS}
    for messages in conversations:
        check_text("The chat", json.dumps([messages, options], ensure_ascii=False, default=str))
    if not snapshot.can("templates"):
        return calls.encode_chats(snapshot, conversations, **options), options
    template = chosen_template(snapshot, options.pop("chat_template", None), options.get("tools"))
    if options.get("tools") is not None:
        options["tools"] = calls.tool_schemas(options["tools"])
    renders = [chats.variables(snapshot.state, {**options, "messages": m}) for m in conversations]
    for result in sandbox.render_each(template, renders):
        if isinstance(result, TemplateError):
            raise result
        check_text("The rendered chat", result)
    options["chat_template"] = template
    masks = chats.marks_assistant(template) and snapshot.can("offsets")
    mask = (
        {"return_assistant_tokens_mask": True}
        if masks and not options.get("continue_final_message")
        else {}
    )
    return calls.encode_chats(snapshot, conversations, **options, **mask), options


def encode_chat(snapshot: Snapshot, messages: Any, **options: Any) -> Trace:
    messages = as_messages(messages)
    [encoded], options = encode_chats(snapshot, [messages], options)
    text, mask = calls.chat_text(snapshot, messages, options), encoded.assistant_mask
    template = options.get("chat_template")

    def details() -> Details:
        found = details_of(encoded)
        found.trained = mask
        found.from_content = _from_content(snapshot, messages, options, text, found)
        return found

    remarks = [NO_MASK] if template and not chats.marks_assistant(template) else []
    is_open = options.get("add_generation_prompt") or options.get("continue_final_message")
    return Trace(
        snapshot,
        encoded.ids,
        text,
        details,
        assistant_mask=mask,
        remarks=remarks,
        warnings=[*_left_out(messages, text), *_tools_left_out(messages, options, text)],
        no_eos=None if is_open else "warning",
    )


def _left_out(messages: Sequence[Mapping[str, Any]], text: str) -> list[str]:
    """Many templates skip a role that they do not know. Escaping spares the last word."""
    missing = [
        f"message {number} ({quote(message['role'])})"
        for number, message in enumerate(messages, 1)
        if isinstance(content := message.get("content"), str)
        if (words := re.findall(r"\w+", content[-200:])) and words[-1] not in text
    ]
    return [f"The template leaves out or changes {joined(missing)}."] if missing else []


def _tools_left_out(
    messages: Sequence[Mapping[str, Any]], options: Mapping[str, Any], text: str
) -> Iterator[str]:
    """A tool's name must be in the text once for its schema, and once for each call."""

    def names(items: Any) -> list[str]:
        given = items if isinstance(items, list | tuple) else []
        inner = (item.get("function", item) for item in given if isinstance(item, Mapping))
        return [str(one["name"]) for one in inner if isinstance(one, Mapping) and one.get("name")]

    offered = names(options.get("tools"))
    called = [name for message in messages for name in names(message.get("tool_calls"))]
    wanted = Counter([*offered, *called])
    short = [name for name, times in wanted.items() if text.count(name) < times]
    if short:
        parts = [
            what
            for what, used in (("the schema", offered), ("a call", called))
            if set(used) & set(short)
        ]
        both = " and " if not any(name in text for name in short) else " or "
        yield f"The template leaves out {both.join(parts)} of {quoted(short)}."


def _from_content(
    snapshot: Snapshot, messages: Any, options: Mapping[str, Any], text: str, details: Details
) -> set[int]:
    """Renders again with the control tokens in the messages marked, to see where they land."""
    state = snapshot.state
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
    variables = chats.variables(state, {**options, "messages": with_marks})
    [again] = sandbox.render_each(options["chat_template"], [variables])
    if isinstance(again, str) and again.replace(_MARK, "").startswith(text):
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
