"""A chat gets the library's ids, and a note for whatever its template drops or mangles."""

import numpy as np
import pytest

from tests.support import models
from tests.support.needs import V5
from tests.support.oracle import CHAT, chat_ids
from tests.support.templates import turns
from tokview import Workbench

USER, REPLY = CHAT
CALLS = (
    "{% for c in m.tool_calls or [] %}{{ c.function.name }}{{ c.function.arguments FILTER }}"
    "{% endfor %}{{ m.content or '' }}"
)
TEXT_PARTS = "{% for p in m.content if p.type == 'text' %}{{ p.text }}{% endfor %}"
STRIPPED = "{{ m.content.split('</think>')[-1] }}"


def calling(arguments):
    call = {"type": "function", "function": {"name": "forecast", "arguments": arguments}}
    return [{**USER, "content": "Use forecast"}, {**REPLY, "content": "", "tool_calls": [call]}]


def typed(*kinds):
    return [
        {
            **USER,
            "content": [
                {"type": kind, "text": "Look"} if kind == "text" else {"type": kind}
                for kind in kinds
            ],
        }
    ]


def warnings(trace):
    return [note for note in trace.notes if note not in trace.remarks]


@pytest.mark.parametrize(
    ("body", "chat", "expected"),
    [
        ("{{ m.content }}", calling({"city": "Oslo"}), "leaves out a call of 'forecast'"),
        (CALLS.replace("FILTER", "| tojson"), calling({"city": "Oslo"}), None),
        (CALLS.replace("FILTER", "| tojson"), calling('{"city": "Oslo"}'), "encoded twice"),
        (CALLS.replace("FILTER", ""), calling('{"city": "Oslo"}'), None),
        (CALLS.replace("FILTER", ""), calling({"city": "Oslo"}), "as Python does"),
        (CALLS.replace("FILTER", "| length"), calling({"city": "Oslo"}), "leaves out arguments"),
        ("{{ m.content }}", typed("text"), "prints typed content"),
        (
            "{{ m.content if m.content is string }}",
            typed("text"),
            "leaves out or changes message 1",
        ),
        (TEXT_PARTS, typed("text"), None),
        (TEXT_PARTS, typed("image", "text"), "content of the type 'image'"),
        (
            "{{ m.content }}",
            [USER, {**REPLY, "reasoning_content": "Ponder"}],
            "reasoning of message 2",
        ),
        ("{{ m.content }}", [USER, {**REPLY, "thinking": "Ponder"}, *CHAT], None),
        (
            STRIPPED,
            [USER, {**REPLY, "content": "<think>Ponder</think>Yes"}],
            "reasoning of message 2",
        ),
        (
            "{{ m.content[:20] }}",
            [{**USER, "content": "one two three four five one"}],
            "changes message 1",
        ),
        ("{{ m.content | tojson }}", [{**USER, "content": 'Say "é"\nor\tnot'}], None),
        (
            "{{ m.content if m.role != 'tool' }}",
            [*CHAT, {"role": "tool", "content": "o"}],
            "message 3",
        ),
        ("{{ m.content if loop.first }}", [USER, USER], "message 2"),
    ],
)
def test_what_a_template_loses(bench, body, chat, expected):
    found = warnings(bench.encode_chat(chat, chat_template=turns(body)))
    assert len(found) == bool(expected)
    assert (expected or "") in "".join(found)
    bench.configure(chat_template=turns(body))
    assert bench.scan([{"messages": chat}]).counts["dropped_content"] == bool(expected)


def test_an_ignored_generation_prompt(bench):
    def said(template):
        return warnings(
            bench.encode_chat([USER], add_generation_prompt=True, chat_template=template)
        )

    assert "ignores the generation prompt" in said(turns(prompt=""))[0]
    assert (
        said(turns())
        == said("{{ bos_token }}{% for m in messages %}{{ m.content }}{% endfor %}")
        == []
    )


def test_messages_are_prepared_as_the_installed_release_does(tok, bench):
    template = turns(
        "{{ m.reasoning_content }}{{ m.tool_calls | length if 'tool_calls' in m }}{{ m.content }}"
    )
    bench.configure(chat_template=template)
    chat = [USER, {**REPLY, "reasoning": "Ponder", **({"tool_calls": None} if V5 else {})}]
    assert bench.encode_chat(chat).ids == chat_ids(tok, chat)
    assert list(bench.scan([{"messages": chat}]).lengths) == [len(chat_ids(tok, chat))]


def test_content_that_is_none(tok, bench):
    chat, template = [USER, {**REPLY, "content": None}], turns()
    prints_it = "None" in tok.apply_chat_template(chat, chat_template=template, tokenize=False)
    assert (
        "writes 'None'" in str(bench.encode_chat(chat, chat_template=template).notes)
    ) == prints_it


def test_sanitizing(tok, bench):
    if not hasattr(tok, "sanitize_control_tokens"):
        pytest.skip("this release does not sanitize")
    tok.sanitize_control_tokens = True
    chat = [{**USER, "content": "a <|eos|> b"}, REPLY]
    trace = bench.encode_chat(chat)
    assert (trace.ids, trace.assistant_mask) == (chat_ids(tok, chat), None)
    assert (trace.counts["from_content"], len(trace.tokens())) == (0, len(trace))
    assert list(bench.scan([{"messages": chat}]).lengths) == [len(trace)]
    assert sum(bench.encode_chat(CHAT).assistant_mask) > 0


def test_a_processors_template_and_placeholders(tok):
    processor, _ = models.llava(tok)
    processor.chat_template = turns("{% for p in m.content %}{{ p.text or '<image>' }}{% endfor %}")
    from PIL import Image

    image, bench = Image.fromarray(np.zeros((8, 8, 3), np.uint8)), Workbench(processor)
    parts = [{"type": "image", "image": image}, {"type": "text", "text": "Look"}]
    chat = [{**USER, "content": parts}, {**REPLY, "content": [{"type": "text", "text": "Dark"}]}]
    [expected] = processor.apply_chat_template(chat, tokenize=True)
    trace = bench.encode_chat(chat)
    assert (trace.ids, warnings(trace)) == (list(expected), [])
    assert trace.ids.count(tok.convert_tokens_to_ids("<image>")) == 4
    row = {
        "messages": [{**USER, "content": "Look"}, {**REPLY, "content": "Dark"}],
        "images": [image],
    }
    assert bench.scan([row]).row(0).ids == trace.ids


def test_a_result_that_is_moved_before_its_reply_is_not_lost(bench):
    template = "{{ bos_token }}{% for n in [0, 2, 1] %}{{ messages[n].content }}<|eos|>{% endfor %}"
    chat = [*CHAT, {"role": "tool", "content": "sunny"}]
    assert warnings(bench.encode_chat(chat, chat_template=template)) == []
