"""A reply is the model's own greedy one, and `check(run=True)` finds what only a run shows."""

import subprocess
import sys

import pytest
import transformers

from tests.model.test_architectures import build
from tests.support import models, real
from tokview import InputError, LimitError, Workbench

SIZE, EOS = 1014, 991
CHAT = [{"role": "user", "content": "Hi"}]
RUN_CODES = {"model-cannot-run", "logits-not-finite", "reply-never-stops"}


def own_reply(model, ids, most):
    row = models.need_torch().tensor([ids])
    written = model.generate(row, max_new_tokens=most, do_sample=False)[0].tolist()
    return written[1:] if model.config.is_encoder_decoder else written[len(ids) :]


def run_findings(bench):
    return {found.code: found for found in bench.check(run=True) if found.code in RUN_CODES}


def test_it_is_greedy_by_the_models_own_config(tok):
    model = models.llama(SIZE)
    model.generation_config.update(do_sample=True, temperature=9.0, no_repeat_ngram_size=1)
    reply = Workbench(tok, model).generate("Hello", max_new_tokens=30)
    assert reply.ids == own_reply(model, tok.encode("Hello"), 30)
    assert len(set(reply.ids)) == 30
    assert (reply.text, reply.stopped_by) == (tok.decode(reply.ids), None)
    assert "It had not yet written '<|eos|>' (991)" in reply.reason


def test_a_chat_gets_its_prompt_in_place_of_its_last_reply(tok):
    bench = Workbench(tok, models.llama(SIZE))
    prompt = bench.encode_chat(CHAT, add_generation_prompt=True).ids
    answered = [*CHAT, {"role": "assistant", "content": "Hello"}]
    for chat in (CHAT, answered):
        assert bench.generate(chat, max_new_tokens=5).ids == own_reply(bench.model, prompt, 5)


def test_it_says_which_id_stopped_it_or_why_none_did(tok):
    bench = Workbench(tok, models.always_writing(EOS, SIZE))
    reply = bench.generate(CHAT)
    assert (reply.ids, reply.text, reply.stopped_by) == ([EOS], "<|eos|>", EOS)
    assert run_findings(bench) == {}

    bench.model.generation_config.eos_token_id = 5
    assert "It wrote '<|eos|>' (991), but stops only at '&' (5)" in bench.generate(CHAT).reason
    assert run_findings(bench)["reply-never-stops"].severity == "error"
    bench.fix(next(found for found in bench.check() if found.code == "stop-id-wrong"))
    assert run_findings(bench) == {}

    bench.model.generation_config.eos_token_id = None
    assert "has no stop id" in bench.generate(CHAT, max_new_tokens=2).reason


def test_an_encoder_decoder_writes_its_own_text(tok):
    model = build("BartForConditionalGeneration", SIZE)
    model.generation_config.min_new_tokens = 3
    reply = Workbench(tok, model).generate("Hello", max_new_tokens=4)
    assert reply.ids == own_reply(model, tok.encode("Hello"), 4)
    assert (len(reply.ids), reply.ids[-1], reply.stopped_by) == (4, 2, None)
    assert "forced" in reply.reason


def test_a_reply_ends_with_the_models_positions(tok):
    bench = Workbench(tok, build("GPT2LMHeadModel", SIZE, n_positions=8))
    assert len(bench.generate("Hello").ids) == 8 - len(tok.encode("Hello"))
    with pytest.raises(LimitError, match="the limit is 8"):
        bench.generate("Hello " * 9)
    with pytest.raises(InputError, match="max_new_tokens must be"):
        bench.generate("Hello", max_new_tokens=0)


def test_an_interrupt_gives_the_model_back_as_it_was(tok):
    def stop(_stage, done, _total):
        if done == 2:
            raise KeyboardInterrupt

    model = models.llama(SIZE).train()
    with pytest.raises(KeyboardInterrupt):
        Workbench(tok, model).generate("Hello", progress=stop)
    assert all(module.training for module in model.modules())


def test_a_model_that_never_writes_an_ending_is_a_warning(tok):
    bench = Workbench(tok, models.always_writing(7, SIZE))
    assert run_findings(bench)["reply-never-stops"].severity == "warning"
    assert RUN_CODES.isdisjoint(found.code for found in bench.check())


@pytest.mark.parametrize("layer", ["model.embed_tokens", "lm_head"])
def test_one_row_of_nan_is_found(tok, layer):
    model = models.llama(SIZE)
    model.get_submodule(layer).weight.data[SIZE - 1, 3] = float("nan")
    assert list(run_findings(Workbench(tok, model))) == ["logits-not-finite"]


def test_a_key_that_the_model_refuses_is_found(tok):
    tok.model_input_names = [*tok.model_input_names, "token_type_ids"]
    found = run_findings(Workbench(tok, models.llama(SIZE)))
    assert "token_type_ids" in found["model-cannot-run"].evidence


def test_a_token_without_a_row_is_left_to_its_own_check(tok):
    bench = Workbench(tok, models.always_writing(EOS, SIZE))
    bench.add("<a>")
    assert run_findings(bench) == {}


def test_a_folder_is_loaded_for_the_run_unless_it_has_unsaved_changes(tok, tmp_path):
    with pytest.raises(InputError, match="nothing to run"):
        Workbench(tok).check(run=True)
    tok.save_pretrained(tmp_path)
    models.always_writing(EOS, SIZE).save_pretrained(tmp_path)
    models.put(tmp_path / "generation_config.json", eos_token_id=5)
    bench = Workbench(tmp_path)
    assert (list(run_findings(bench)), bench.model) == (["reply-never-stops"], None)
    bench.sync_model(ids_only=True)
    with pytest.raises(InputError, match="Save them first"):
        bench.check(run=True)
    bench.save(tmp_path)
    assert run_findings(bench) == {}


@pytest.mark.exhaustive
def test_the_program_runs_a_folder(tok, tmp_path):
    model = models.always_writing(EOS, SIZE)
    model.lm_head.weight.data[3] = float("nan")
    model.save_pretrained(tmp_path)
    tok.save_pretrained(tmp_path)
    command = [sys.executable, "-m", "tokview", "check", tmp_path, "--run"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "error logits-not-finite" in done.stdout) == (1, True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["bert", "gpt2", "smollm2", "t5", "whisper"])
def test_stock_models_run_without_a_fault(name):
    models.need_torch()
    found = run_findings(Workbench(real.with_weights(name)))
    assert [finding.severity for finding in found.values()] == ["info"] * (name == "whisper")


def test_an_encoder_does_not_reply(tok):
    models.need_torch()
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=SIZE, **sizes))
    assert run_findings(Workbench(tok, model)) == {}
    choosing = transformers.BertForMultipleChoice(model.config)
    assert run_findings(Workbench(tok, choosing))["model-cannot-run"].severity == "info"
    with pytest.raises(InputError, match="embeds text"):
        Workbench(tok, model).generate("Hello")
