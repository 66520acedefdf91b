"""The playground's Chat mode, and its template editor."""

import json
from functools import partial
from typing import Any, TypedDict

from tokview import EditError, InputError, TemplateError, Trace
from tokview.core.json_text import parse_pasted
from tokview.core.row_values import read_option
from tokview.widgets.rpc.request import Request, read_typed_path, reads, writes
from tokview.widgets.rpc.trace_view import TraceView, to_trace_view

_PLAIN_CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


class ChatInput(TypedDict):
    #: JSON or Python's printed form, both of them.
    messages: str
    tools: str
    add_generation_prompt: bool
    #: A template's name or its text.
    template: str | None


class ChatAsJson(TypedDict):
    messages: str
    #: Empty if the row has none.
    tools: str


class Templates(TypedDict):
    texts: dict[str, str]
    #: The name of the one that a chat gets when it names none.
    automatic: str
    #: Whether a chat can be encoded without a draft, as by a processor's template.
    can_chat: bool


def trace_chat(request: Request, input: ChatInput) -> Trace:
    """Encodes the typed chat, or gives its recent trace."""

    def compute() -> Trace:
        options: dict[str, Any] = {"add_generation_prompt": input["add_generation_prompt"]}
        if input["template"] is not None:
            options["chat_template"] = input["template"]
        if input["tools"].strip():
            options["tools"] = parse_pasted("The tools", input["tools"])
            _check_same_tools(parse_pasted("The chat", input["messages"]), input["tools"])
        return request.bench.encode_chat(input["messages"], **options)

    return request.remember("chat", input, compute)


@reads
def encode_chat(request: Request, input: ChatInput, start: int) -> TraceView:
    """Gives a window of a chat's tokens."""
    return to_trace_view(trace_chat(request, input), start)


@reads
def chat_as_json(request: Request, pasted: str, tools: str) -> ChatAsJson:
    """Rewrites pasted messages, or a dataset's row, as the JSON that the form reads."""
    row = parse_pasted("The chat", pasted)
    if not (isinstance(row, dict) and "messages" in row):
        row = {"messages": row}
    if read_option(row, "chat_template_kwargs", dict):
        raise InputError("The form has no box for chat_template_kwargs, so this row stays as text.")
    _check_same_tools(row, tools)
    write = partial(json.dumps, indent=2, ensure_ascii=False)
    own_tools = read_option(row, "tools", list)
    return {"messages": write(row["messages"]), "tools": write(own_tools) if own_tools else ""}


def _check_same_tools(row: Any, typed: str) -> None:
    """Refuses a row that disagrees with the Tools box, which may hold those of an earlier row."""
    if not (typed.strip() and isinstance(row, dict) and "tools" in row):
        return
    # As text, because a template writes 20 and 20.0 differently, and keeps the keys' order.
    if repr(read_option(row, "tools", list) or []) != repr(parse_pasted("The tools", typed)):
        raise InputError(
            "This row says which tools it has, and the Tools box has others. "
            'Empty that box, which shows while "tools" is ticked.'
        )


@reads
def templates(request: Request, with_tools: bool) -> Templates:
    """Lists the chat templates."""
    bench = request.bench
    return {
        "texts": bench.templates,
        "automatic": bench.template_name(with_tools=with_tools),
        "can_chat": bench.can_chat,
    }


@writes
def adopt_template(request: Request, source: str, force: bool = False) -> None:
    """Takes over the template of another tokenizer."""
    if not source.strip():
        raise InputError("Type the hub name or the folder of a chat model.")
    request.bench.adopt_template(read_typed_path(source), force=force)


@writes
def set_template(
    request: Request, name: str, text: str, chat: ChatInput, force: bool = False
) -> None:
    """Sets one chat template. An empty text removes it."""
    if text.strip() and not force:
        _check_renders(request, text, chat)
    templates = {**request.bench.templates, name: text}
    kept = {key: template for key, template in templates.items() if template.strip()}
    has_named_templates = any(key != "default" for key in kept)
    request.bench.configure(chat_template=kept if has_named_templates else kept.get("default"))


def _check_renders(request: Request, template: str, chat: ChatInput) -> None:
    """Refuses a template that fails on the typed chat."""
    try:
        try:
            trace_chat(request, {**chat, "template": template})
        except InputError:  # Half-typed messages say nothing about the template.
            request.bench.encode_chat(_PLAIN_CHAT, chat_template=template)
    except TemplateError as error:
        # In a branch that never runs, only bad syntax fails, and that cannot be forced.
        unreached = f"{{% if false %}}{template}{{% endif %}}"
        try:
            request.bench.encode_chat(_PLAIN_CHAT, chat_template=unreached)
        except TemplateError:
            raise error from None
        raise EditError(f"Not applied, because it fails. {error}", remedy="force") from None
