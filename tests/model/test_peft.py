import re
import subprocess
import sys

import pytest
import transformers

from tests.support import models
from tokview import EditError, SaveError, Workbench

SIZE = 1014
RELOAD = """
import sys, peft, torch, transformers
for root in sys.argv[1:]:
    tok = transformers.AutoTokenizer.from_pretrained(f"{root}/adapter")
    base = transformers.AutoModelForCausalLM.from_pretrained(f"{root}/base")
    base.resize_token_embeddings(len(tok))
    model = peft.PeftModel.from_pretrained(base, f"{root}/adapter").eval()
    logits = model(**tok("Hi<a>there<b><filler>", return_tensors="pt")).logits
    torch.testing.assert_close(logits, torch.load(f"{root}/logits.pt"))
"""


def codes(bench):
    return [found.code for found in bench.check()]


def with_lora(bench, **options):
    import peft

    lora = peft.LoraConfig(target_modules=["q_proj"], task_type="CAUSAL_LM", **options)
    return Workbench(bench, peft.get_peft_model(bench.model, lora)).model


def train_and_save(tok, root, tied, whole):
    torch = models.need_torch()
    base = models.llama(SIZE, tie_word_embeddings=tied)
    base.save_pretrained(root / "base")
    bench = Workbench(tok, type(base).from_pretrained(root / "base"))
    bench.add(["<a>", "<b>", "<filler>"])
    bench.set_role("pad", "<filler>")
    bench.sync_model()
    model = with_lora(bench, **bench.peft_options(whole=whole))
    assert "rows-frozen" not in codes(bench)

    def new_rows():
        with torch.no_grad():
            looked_up = model.get_input_embeddings()(torch.tensor([SIZE, SIZE + 1]))
            return looked_up, model.get_output_embeddings()(torch.eye(16))[:, SIZE : SIZE + 2].T

    before, batch = new_rows(), tok("Hi<a>there<b><filler>", return_tensors="pt")
    optimizer = torch.optim.SGD([p for p in model.parameters() if p.requires_grad], lr=0.5)
    model(**batch, labels=batch.input_ids).loss.backward()
    optimizer.step()
    for old, new in zip(before, new_rows(), strict=True):
        assert (old != new).any(1).all()
    torch.save(model.eval()(**batch).logits.detach(), root / "logits.pt")
    assert bench.save(root / "adapter", with_model=True).with_model
    assert "error" not in [found.severity for found in Workbench(root / "adapter").check()]


def test_new_rows_train_and_the_saved_adapter_reloads_in_a_fresh_process(tmp_path):
    from tokview import example_tokenizer

    cases = {tmp_path / f"{t}-{w}": (t, w) for t in (True, False) for w in (True, False)}
    for root, (tied, whole) in cases.items():
        train_and_save(example_tokenizer(), root, tied, whole)
    subprocess.run([sys.executable, "-c", RELOAD, *cases], check=True)


@pytest.mark.parametrize("grown_by", ["tokview", "tokview, earlier", "transformers"])
def test_plain_lora_leaves_new_rows_frozen(tok, grown_by):
    import copy

    model = models.llama(SIZE)
    if grown_by == "transformers":
        tok.add_tokens(["<a>"])
        model.resize_token_embeddings(len(tok))
    else:
        Workbench(tok).add("<a>")
        Workbench(tok, model).sync_model()
    bench = Workbench(copy.deepcopy(tok) if "earlier" in grown_by else tok, model)
    assert "rows-frozen" not in codes(bench)
    with_lora(bench)
    assert next(found for found in bench.check() if found.code == "rows-frozen").ids == (SIZE,)


def test_with_no_new_token_lora_needs_nothing(tok):
    bench = Workbench(tok, models.llama(SIZE))
    assert bench.peft_options() == {}
    with_lora(bench)
    assert "rows-frozen" not in codes(bench)


def test_the_model_inside_a_peft_model_is_refused_with_the_way(tok, tmp_path):
    bench = Workbench(tok, models.llama(SIZE))
    import peft

    bench.add("<a>")
    bench.sync_model()
    peft.get_peft_model(bench.model, peft.LoraConfig(target_modules=["q_proj"]))
    with pytest.raises(SaveError, match="Attach the PeftModel"):
        bench.save(tmp_path, with_model=True)
    assert bench.save(tmp_path).model_unsaved


@pytest.mark.parametrize("tied", [True, False])
def test_both_halves_of_an_encoder_decoder_learn(tok, tied):
    torch = models.need_torch()
    import peft

    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "vocab_size": SIZE}
    config = transformers.BartConfig(**sizes, tie_word_embeddings=tied)
    bench = Workbench(tok, transformers.BartForConditionalGeneration(config))
    ids = torch.tensor([[5, *bench.add("<a>"), 6]])
    bench.sync_model()
    with pytest.raises(EditError, match="Leave out whole"):
        bench.peft_options(whole=True)
    lora = peft.LoraConfig(target_modules=["q_proj"], **bench.peft_options())
    model = Workbench(bench, peft.get_peft_model(bench.model, lora)).model
    assert "rows-frozen" not in codes(bench)
    halves = [half.embed_tokens for half in (model.get_encoder(), model.get_decoder())]
    before = [half(ids)[0, 1].detach() for half in halves]
    model(input_ids=ids, labels=ids).loss.backward()
    torch.optim.SGD([p for p in model.parameters() if p.requires_grad], lr=0.5).step()
    assert not any(half(ids)[0, 1].equal(old) for half, old in zip(halves, before, strict=True))


def test_the_notes_way_to_grow_the_base_fits_a_padded_adapter(tok, tmp_path):
    bench = Workbench(tok, models.llama(SIZE))
    bench.add("<a>")
    bench.sync_model(pad_to_multiple_of=64)
    trained = with_lora(bench, **bench.peft_options(whole=True))
    call = re.search(r"sync_model\(.*?\)", " ".join(bench.save(tmp_path, with_model=True).notes))[0]
    base = models.llama(SIZE)
    eval(f"bench.{call}", {"bench": Workbench(tmp_path, base)})
    batch = tok("Hi<a>", return_tensors="pt")
    assert (
        type(trained).from_pretrained(base, tmp_path)(**batch).logits.equal(trained(**batch).logits)
    )


@pytest.mark.parametrize("tied", [True, False])
def test_the_default_options_do_not_hang_on_imports_and_train_under_trl(
    tok, tied, tmp_path, monkeypatch
):
    torch = models.need_torch()
    import datasets
    import peft
    import trl

    bench = Workbench(tok, models.llama(SIZE, tie_word_embeddings=tied))
    bench.set_role("pad", "<|pad|>")
    ids = torch.tensor(bench.add("<a>"))
    bench.sync_model()
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "trl")
        options = bench.peft_options()
    assert options == bench.peft_options()

    before = bench.model.get_input_embeddings()(ids).detach().clone()
    settings = {"max_steps": 1, "learning_rate": 0.1, "use_cpu": True, "bf16": False}
    trainer = trl.SFTTrainer(
        bench.model,
        trl.SFTConfig(tmp_path, save_strategy="no", report_to=[], **settings),
        train_dataset=datasets.Dataset.from_dict({"text": ["Hi<a>there"] * 2}),
        processing_class=tok,
        peft_config=peft.LoraConfig(target_modules=["q_proj"], task_type="CAUSAL_LM", **options),
    )
    trainer.train()
    assert not trainer.model.get_input_embeddings()(ids).equal(before)
