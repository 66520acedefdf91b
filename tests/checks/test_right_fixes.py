"""A fix is offered only where it is right."""

import json

import pytest
import transformers
from tokenizers import Tokenizer, normalizers
from transformers import AutoTokenizer

from tests.support import models
from tests.support.oracle import files_in
from tokview import Workbench, cli, example_tokenizer

CHAT = [{"role": "user", "content": "Ping"}, {"role": "assistant", "content": "Pong"}]
LOOSE_MARKER = "{% for m in messages %}<|who|>{{ m.content }}<|eos|>{% endfor %}"


def fix_all(bench):
    for finding in bench.check():
        if finding.fix:
            bench.fix(finding)
    return {finding.code: finding for finding in bench.check()}


@pytest.mark.parametrize(
    ("pad", "pad_id"), [("<|eos|>", 991), ("<|eos|>", None), ("<|pad|>", 991), (None, 991)]
)
def test_no_fix_changes_a_reward_models_score(tok, tmp_path, pad, pad_id):
    config = models.llama(1014, pad_token_id=pad_id, num_labels=1, initializer_range=0.5).config
    tok.pad_token, tok.chat_template = pad, LOOSE_MARKER
    for part in (tok, transformers.LlamaForSequenceClassification(config)):
        part.save_pretrained(tmp_path)

    def score():
        model = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path)
        loaded = AutoTokenizer.from_pretrained(tmp_path)
        text = loaded.apply_chat_template(CHAT, tokenize=False)
        return model(**loaded(text, return_tensors="pt")).logits.item()

    before = score()
    cli.main(["check", str(tmp_path), "--fix"])
    assert score() == before
    assert AutoTokenizer.from_pretrained(tmp_path).pad_token == (pad or "<|eos|>")


def test_an_embedder_keeps_the_eos_at_which_it_pools(tmp_path):
    bench = Workbench(folder := models.checkpoint(tmp_path))
    bench.configure(add_eos=True)
    bench.save(folder)
    assert "prompt-ends-with-eos" in [found.code for found in Workbench(folder).check()]
    (folder / "modules.json").write_text("[]")
    models.put(folder / "config.json", eos_token_id=993)
    backend = Tokenizer.from_file(str(folder / "tokenizer.json"))
    backend.enable_truncation(128)
    backend.save(str(folder / "tokenizer.json"))
    before = files_in(folder)
    cli.main(["check", str(folder), "--fix"])
    assert files_in(folder) == before
    assert AutoTokenizer.from_pretrained(str(folder))("Hi").input_ids[-1] == 991


def test_a_ctc_model_keeps_its_blank(copy_of):
    models.put((folder := copy_of("wav2vec2")) / "config.json", pad_token_id=3, eos_token_id=9)
    left = fix_all(bench := Workbench(folder))
    assert "trained with its pad_token_id" in left["model-ids-differ"].message and not bench.history


def test_a_fix_takes_along_the_files_beside_an_object_and_causes_no_error(tmp_path):
    tok = AutoTokenizer.from_pretrained(str(models.checkpoint(tmp_path)))
    tok.chat_template = "{% for m in messages %}{{ m.content }}<|turn|>{% endfor %}"
    left = fix_all(bench := Workbench(tok))
    assert tok.eos_token == "<|turn|>" and all(one.severity != "error" for one in left.values())
    bench.save(tmp_path)
    assert (
        tok.eos_token_id
        in json.loads((tmp_path / "generation_config.json").read_text())["eos_token_id"]
    )


CHOICES = {
    "add_eos": lambda bench: bench.configure(add_eos=True),
    "flag": lambda bench: bench.add("dog", special=True),
    "eos": lambda bench: bench.set_role("eos", "<|reserved_3|>"),
    "pad": lambda bench: bench.set_role("pad", "<|eos|>"),
    "normalizer": lambda bench: setattr(
        bench.tokenizer.backend_tokenizer, "normalizer", normalizers.Lowercase()
    ),
}


@pytest.mark.parametrize("choice", CHOICES)
def test_no_fix_takes_back_what_the_user_has_set(tok, bench, choice):
    bench.set_role("pad", "<|pad|>")
    CHOICES[choice](bench)
    chosen = tok("Hi").input_ids, tok.eos_token, tok.pad_token, repr(tok.added_tokens_decoder)
    fix_all(bench)
    now = tok("Hi").input_ids, tok.eos_token, tok.pad_token, repr(tok.added_tokens_decoder)
    assert now == chosen


def test_the_adopted_eos_also_closes_a_tool_call(tok, bench):
    source = example_tokenizer()
    source.chat_template = (
        "{% for m in messages %}<|go|>{% if m.tool_calls %}{{ m.tool_calls[0].function | tojson }}"
        "{% else %}{{ m.content }}<|text_done|>{% endif %}<|turn_done|>{% endfor %}"
    )
    bench.adopt_template(source)
    assert tok.eos_token == "<|turn_done|>"
    bench.set_role("eos", "<|text_done|>")
    assert "eos-not-end-of-turn" in [found.code for found in bench.check()]


def test_no_fix_takes_back_an_id_that_the_user_has_set_in_the_model(tok):
    tok.pad_token = "<|pad|>"
    bench = Workbench(tok, model := models.llama(1014, pad_token_id=992))
    model.generation_config.pad_token_id = 991
    assert "yourself" in fix_all(bench)["model-ids-differ"].message
    assert model.generation_config.pad_token_id == 991


def test_a_tool_calls_own_end_becomes_a_stop_id(tok):
    source = example_tokenizer()
    source.chat_template = (
        "{% for m in messages %}{{ m.content }}"
        "{{ '<|call|>' if m.tool_calls else '<|end|>' }}{% endfor %}"
    )
    bench = Workbench(tok, model := models.llama(1014))
    bench.adopt_template(source)
    stops = tok.convert_ids_to_tokens(model.generation_config.eos_token_id)
    assert stops == ["<|end|>", "<|eos|>", "<|call|>"]
    assert "stop_at=['<|call|>']" in bench.to_code()
