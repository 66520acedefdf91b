import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.support import models
from tokview import Workbench


@pytest.fixture
def bench(tok):
    return Workbench(tok, models.llama(1014))


def finding(bench, code):
    return next((found for found in bench.check() if found.code == code), None)


def fix_and_reload(bench, code, folder):
    bench.fix(finding(bench, code))
    bench.save(folder, with_model=True)
    return AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder)


def test_embedding_too_small(bench, tmp_path):
    bench.add("<a>")
    assert finding(bench, "embedding-too-small").ids == (1014,)
    with pytest.raises(IndexError):
        bench.model(**bench.tokenizer("<a>", return_tensors="pt"))
    tok, model = fix_and_reload(bench, "embedding-too-small", tmp_path)
    assert model(**tok("<a>", return_tensors="pt")).logits.shape[-1] == 1015


def test_spare_rows_are_normal(tok):
    assert finding(Workbench(tok, models.llama(1024)), "embedding-too-small") is None


def test_model_ids_differ(bench, tmp_path):
    bench.model.generation_config.eos_token_id = [7, 991]
    assert finding(bench, "model-ids-differ") is None
    bench.set_role("pad_token", "<|pad|>")
    assert "config.pad_token_id is None, not 992" in finding(bench, "model-ids-differ").evidence
    tok, model = fix_and_reload(bench, "model-ids-differ", tmp_path)
    assert model.config.pad_token_id == model.generation_config.pad_token_id == tok.pad_token_id


def test_the_end_of_a_turn_becomes_a_stop_id_in_one_step(bench, tmp_path):
    bench.configure(chat_template="{% for m in messages %}{{ m.content }}<|turn|>{% endfor %}")
    tok, model = fix_and_reload(bench, "eos-not-end-of-turn", tmp_path)
    assert (tok.eos_token_id, model.generation_config.eos_token_id) == (993, [993, 991])
    bench.undo()
    assert (bench.tokenizer.eos_token_id, bench.model.generation_config.eos_token_id) == (991, 991)
    bench.model.generation_config.eos_token_id = [991, 993]
    assert finding(bench, "eos-not-end-of-turn") is None


def test_untrained_rows(bench):
    bench.add(["<a>", "<unused>"])
    bench.model.resize_token_embeddings(1016)
    assert finding(bench, "untrained-rows") is None
    bench.set_role("audio_token", "<a>")
    assert finding(bench, "untrained-rows").ids == (1014,)
    bench.sync_model({"<a>": "Hello there"})
    assert finding(bench, "untrained-rows") is None
