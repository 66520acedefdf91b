"""An adapter saves whenever its own save_pretrained would, with the active adapter's rows."""

import pytest
from transformers import AutoModelForCausalLM

from tests.support import models
from tokview import Workbench

pytestmark = pytest.mark.filterwarnings("ignore")
SLOT = 994


@pytest.fixture(params=[False, True], ids=["untied", "tied"])
def base(request, tok, tmp_path):
    model = models.llama(1014, tie_word_embeddings=request.param)
    for part in (tok, model):
        part.save_pretrained(tmp_path / "base")
    return tmp_path / "base"


def lora(**options):
    import peft

    options = {"target_modules": ["q_proj"], "init_lora_weights": False, **options}
    return peft.LoraConfig(r=2, **options)


def wrapped(model, config):
    import peft

    return peft.get_peft_model(model, config)


def beside_another(first):
    def build(model, bench):
        both = wrapped(model, lora(**first(bench)))
        both.add_adapter("second", lora())
        both.set_adapter("second")
        return both

    return build


def added_by_transformers(model, _bench):
    model.add_adapter(lora())
    return model


def without_sampling(model, _bench):
    model.generation_config.update(temperature=0.6, do_sample=False)
    return wrapped(model, lora())


def prompt_tuning(model, _bench):
    import peft

    return wrapped(model, peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2))


ADAPTERS = {
    "beside whole tables": beside_another(lambda bench: bench.peft_options(whole=True)),
    "beside single rows": beside_another(lambda bench: bench.peft_options(whole=False)),
    "beside low-rank tables": beside_another(lambda _: {"target_modules": ["embed_tokens"]}),
    "low-rank tables": lambda model, _: wrapped(model, lora(target_modules=["embed_tokens"])),
    "added by transformers": added_by_transformers,
    "without sampling": without_sampling,
    "prompt tuning": prompt_tuning,
}


@pytest.mark.parametrize("kind", ADAPTERS)
def test_the_reloaded_adapter_gives_the_same_logits(base, tmp_path, kind):
    import peft

    bench = Workbench(base, model := AutoModelForCausalLM.from_pretrained(base))
    [new] = bench.add("<new>")
    bench.claim("<claimed>")
    bench.sync_model(init={"<new>": [5.0, -5.0] * 8, "<claimed>": [3.0] * 16})
    adapter = ADAPTERS[kind](model, bench).eval()
    out = Workbench(bench, adapter).save(tmp_path / "out", with_model=True).path
    assert bench.save(out, with_model=True).set_aside == {}

    Workbench(out, stock := AutoModelForCausalLM.from_pretrained(base)).sync_model()
    again = peft.PeftModel.from_pretrained(stock, out / "second" if "beside" in kind else out)
    ids = models.need_torch().tensor([[5, new, SLOT]])
    assert again(input_ids=ids).logits.allclose(adapter(input_ids=ids).logits, atol=1e-6)


def test_another_adapter_in_the_folder_is_moved_aside(base, tmp_path):
    wrapped(AutoModelForCausalLM.from_pretrained(base), lora()).save_pretrained(tmp_path / "out")
    ours = wrapped(AutoModelForCausalLM.from_pretrained(base), lora(target_modules=["v_proj"]))
    report = Workbench(base, ours).save(tmp_path / "out", with_model=True)
    assert set(report.set_aside) == {"adapter_config.json", "adapter_model.safetensors"}


def test_only_more_training_replaces_an_adapter(base, tmp_path):
    def saved_over(steps):
        models.need_torch().manual_seed(0)
        model = wrapped(AutoModelForCausalLM.from_pretrained(base), lora(init_lora_weights=True))
        for name, parameter in model.named_parameters():
            if "lora_B" in name:
                parameter.data[0] += 0.01 * steps
        return Workbench(base, model).save(tmp_path / "out", with_model=True).set_aside

    assert saved_over(1) == saved_over(2) == {}
    assert "adapter_model.safetensors" in saved_over(0)
