import json
from importlib.resources import files

import pytest

from tests.support import models
from tests.support.oracle import CHAT
from tests.support.templates import PROMPT, turns
from tokview import Workbench

USUAL = {"pad-missing", "double-bos", "no-assistant-mask"}
IN_BLOCK = "{% generation %}{{ m.content }}{% endgeneration %}"
REASONING = "{% if m.thinking %}{{ m.thinking }}<|turn|>{% endif %}{{ m.content }}"


def found(bench, template):
    bench.configure(chat_template=template)
    return {finding.code: finding for finding in bench.check() if finding.code not in USUAL}


@pytest.mark.parametrize(
    "template",
    [
        turns(),
        turns("{% for part in m.content %}{{ part['text'] + ' ' }}{% endfor %}"),
        turns("{% generation %}{{ m.content }}<|eos|>{% endgeneration %}", end="\n"),
        turns("<answer>{{ m.content }}</answer>"),
        turns(start="{{ bos_token }}{% if not tools %}{{ raise_exception('tools') }}{% endif %}"),
        "{{ bos_token }}{% for m in messages %}{{ '[INST] <<SYS>> %s [/INST]' % m.content "
        "if m.role == 'user' else ' ' + m.content + eos_token }}{% endfor %}",
    ],
)
def test_healthy_templates(bench, template):
    assert found(bench, template) == {}


@pytest.mark.parametrize(
    ("template", "code", "severity"),
    [
        ("{{ raise_exception('no') }}", "template-error", "error"),
        (turns(end=""), "eos-not-end-of-turn", "warning"),
        (turns(end="\n###\n"), "eos-not-end-of-turn", "warning"),
        (
            turns(end="{{ '' if loop.last and m.role == 'assistant' else eos_token }}"),
            "eos-not-end-of-turn",
            "warning",
        ),
        (turns(IN_BLOCK), "eos-not-trained", "warning"),
        (turns(IN_BLOCK + "\n."), "eos-not-trained", "warning"),
        (turns(prompt=""), "prompt-not-prefix", "warning"),
        (turns(prompt=PROMPT.replace("assistant", "model")), "prompt-not-prefix", "warning"),
        (turns(prompt=PROMPT.replace("\n", "\n<think>")), "prompt-not-prefix", "info"),
        (
            turns().replace("\n", ": ").replace("{{ m.content }}", "the {{ m.content }}"),
            "prompt-not-prefix",
            "warning",
        ),
        (turns(start=""), "bos-missing", "warning"),
    ],
)
def test_one_fault_gives_one_finding(bench, template, code, severity):
    assert {code: f.severity for code, f in found(bench, template).items()} == {code: severity}


@pytest.mark.parametrize("marker", ["<turn|>", "<|end|>", "<eot>", "[END]", "◁end▷", "</turn>"])
def test_a_foreign_end_of_turn_becomes_a_token_and_then_eos(tok, bench, marker):
    findings = found(bench, turns(end=marker))
    assert findings["eos-not-end-of-turn"].fix is None
    bench.fix(findings["template-marker-split"])
    bench.fix(found(bench, turns(end=marker))["eos-not-end-of-turn"])
    assert (tok.eos_token, found(bench, turns(end=marker))) == (marker, {})
    assert bench.encode_chat(CHAT).ids[-1] == tok.eos_token_id


def test_a_marker_that_only_tools_bring_out(bench):
    findings = found(bench, turns("{{ '<|call|>' if m.tool_calls else m.content }}"))
    assert "'<|call|>'" in findings["template-marker-split"].message


def test_a_plain_added_token_ends_the_turn(tok, bench):
    bench.add("<done>", special=False)
    bench.fix(found(bench, turns(end="<done>"))["eos-not-end-of-turn"])
    assert tok.eos_token == "<done>"


def test_no_fix_where_the_end_also_closes_the_reasoning(bench):
    assert found(bench, turns(REASONING, end="<|turn|>"))["eos-not-end-of-turn"].fix is None


def test_a_lone_config(tmp_path):
    path = tmp_path / "tokenizer_config.json"
    config = {"chat_template": turns(), "extra_special_tokens": ["<|eos|>", "<|turn|>"]}
    for eos, is_found in (("<|eos|>", False), ("<|doc|>", True)):
        path.write_text(json.dumps({**config, "eos_token": eos}))
        assert ("eos-not-end-of-turn" in [f.code for f in Workbench(path).check()]) == is_found


def test_eos_added_to_a_prompt(bench, tmp_path):
    bench.configure(add_eos=True)
    bench = Workbench(bench.save(tmp_path).path)
    tok = bench.tokenizer
    bench.fix(found(bench, turns())["prompt-ends-with-eos"])
    assert tok.eos_token_id not in tok("Hi").input_ids


def test_special_reasoning_tags(tok, bench):
    bench.add(["<think>", "</think>", "[TOOL_CALLS]", "<|thinker_pad|>"])
    finding = found(bench, turns())["markers-stripped"]
    assert len(finding.ids) == 3
    bench.fix(finding)
    assert (
        tok.decode(tok("<think>a</think>").input_ids, skip_special_tokens=True)
        == "<think>a</think>"
    )


def test_a_processors_template_is_the_one_that_is_checked(tok):
    processor, _ = models.llava(tok)
    processor.chat_template = "{{ raise_exception('no') }}"
    assert "template-error" in [finding.code for finding in Workbench(processor).check()]


@pytest.mark.exhaustive
def test_no_makers_template_is_an_error(bench):
    models.need_torch()
    shipped = [
        path for path in (files("trl") / "chat_templates").iterdir() if path.suffix == ".jinja"
    ]
    assert len(shipped) > 50
    for path in (path for path in shipped if "training" not in path.name):
        findings = found(bench, path.read_text(encoding="utf-8")).values()
        assert [f for f in findings if f.severity == "error" or f.code == "check-crashed"] == [], (
            path.name
        )
