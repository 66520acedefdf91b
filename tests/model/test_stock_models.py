"""Published checkpoints, with their real weights."""

import pytest
import transformers

from tests.support import models, real
from tests.support.sweeps import sweep
from tokview import Workbench

CLASSES = {
    "gpt2": "AutoModelForCausalLM",
    "bert": "AutoModelForMaskedLM",
    "t5": "AutoModelForSeq2SeqLM",
    "whisper": "AutoModelForSpeechSeq2Seq",
    "smollm2": "AutoModelForCausalLM",
}
ALWAYS = {"pad-missing", "pad-is-eos", "no-assistant-mask", "pipeline-differs-from-file"}


def loaded(name, cls="AutoModelForCausalLM"):
    models.need_torch()
    folder = real.with_weights(name)
    tok = transformers.AutoTokenizer.from_pretrained(folder)
    return Workbench(tok, getattr(transformers, cls).from_pretrained(folder))


@pytest.mark.parametrize("name", sweep(CLASSES, quick=["gpt2", "t5"]))
def test_no_error_and_no_noise_as_a_folder_or_loaded(name):
    bench, files = loaded(name, CLASSES[name]), Workbench(real.with_weights(name))
    assert files.summary().model.rows == bench.model.get_input_embeddings().num_embeddings
    assert {found.code for found in (*files.check(), *bench.check())} <= ALWAYS


def test_gpt2s_glitch_tokens_and_neighbours():
    bench = loaded("gpt2")
    untrained = bench.untrained()
    assert {" externalToEVA", " TheNitrome", "quickShip"} <= set(untrained.text)
    assert len(untrained) < 500

    rows, king = bench.model.get_input_embeddings().weight, bench.token("Ġking").id
    wanted = models.need_torch().cosine_similarity(rows, rows[king][None]).topk(6)
    nearest = bench.neighbors("Ġking", 5)
    assert nearest.id.tolist() == wanted.indices[1:].tolist()
    assert nearest.score.tolist() == pytest.approx(wanted.values[1:].tolist(), abs=1e-5)


def test_a_base_model_has_not_learned_chatml(stock):
    bench = loaded("HuggingFaceTB/SmolLM2-135M")
    assert "untrained-rows" not in [found.code for found in bench.check()]
    bench.configure(chat_template=stock("smollm2").chat_template)
    [found] = [found for found in bench.check() if found.code == "untrained-rows"]
    assert bench.tokenizer.convert_ids_to_tokens(found.ids) == ["<|im_start|>", "<|im_end|>"]
    assert bench.peft_options(whole=False) == {"trainable_token_indices": [1, 2]}


def test_new_rows_do_not_change_what_t5_writes():
    bench = loaded("t5", CLASSES["t5"])
    batch = bench.tokenizer("translate English to German: I like my dog.", return_tensors="pt")
    before = bench.model.generate(**batch, max_new_tokens=12)
    new = bench.add(["{", "}", "ą", "ż", "<"], special=False)
    bench.sync_model()
    assert len(bench.model.shared.weight[new].unique(dim=0)) == len(new)
    assert bench.model.generate(**batch, max_new_tokens=12).equal(before)
