"""`sync_model` against a model that is built anew, or loaded, from the synced config."""

import pytest
import transformers

from tests.support import architectures, kinds, models, small
from tests.support.sweeps import sweep
from tokview import TokviewError, Workbench

#: A prime, so that no other dimension has this size.
ROWS = 101
NEW = 12
#: They have no single table of text tokens, or keep other rows after it.
REFUSED = ("CpmAnt", "Dia", "Kyutai", "Molmo2", "Musicgen", "PPFormulaNet", "Perceiver")


def synced(model, new=NEW):
    bench = Workbench(small.huge(ROWS), model)
    assert "weights-disagree" not in [found.code for found in bench.check()]
    bench.add(f"<a{{1..{new}}}>")
    bench.set_role("pad", "<a1>")
    bench.set_role("eos", "<a2>")
    bench.sync_model()
    return bench


def shapes(model):
    tensors = (
        *model.named_parameters(remove_duplicate=False),
        *model.named_buffers(remove_duplicate=False),
    )
    return {name: tuple(tensor.shape) for name, tensor in tensors}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", architectures.text_architectures())
def test_every_architecture_gets_the_shapes_of_a_fresh_one(name):
    if (model := architectures.hollow(name, ROWS)) is None:
        pytest.skip("transformers cannot build it from its default config")
    before = shapes(model)
    if name.startswith(REFUSED):
        with pytest.raises(TokviewError, match=r"no token embeddings|after its vocabulary"):
            synced(model, new=200)
        assert shapes(model) == before
        return
    bench = synced(model)
    assert shapes(model) == shapes(architectures.on_meta(type(model), model.config.to_dict()))
    assert [tensor for tensor, shape in shapes(model).items() if ROWS in shape] == []
    assert len(model.get_input_embeddings().weight) >= ROWS + NEW
    assert [found for found in bench.check() if found.severity == "error"] == []
    bench.undo()
    assert shapes(model) == before


ENCODER = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
DECODER = {**ENCODER, "num_key_value_heads": 2, "head_dim": 8}
SEQ2SEQ = {"d_model": 16, "decoder_start_token_id": 2} | {
    f"{side}_{key}": size
    for side in ("encoder", "decoder")
    for key, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
}
UNLIKE = {
    "GPT2LMHeadModel": {"n_embd": 16, "n_layer": 1, "n_head": 2},
    "GPTJForCausalLM": {"n_embd": 16, "n_layer": 1, "n_head": 2, "rotary_dim": 4},
    "OPTForCausalLM": {**ENCODER, "ffn_dim": 16, "word_embed_proj_dim": 8},
    "MixtralForCausalLM": {**DECODER, "num_local_experts": 2},
    "Gemma2ForCausalLM": DECODER,
    "MambaForCausalLM": {"hidden_size": 16, "num_hidden_layers": 1},
    "XGLMForCausalLM": {"d_model": 16, "ffn_dim": 16, "num_layers": 1, "attention_heads": 2},
    "RobertaForMaskedLM": ENCODER,
    "MobileBertForMaskedLM": {**ENCODER, "embedding_size": 8, "intra_bottleneck_size": 8},
    "XLMWithLMHeadModel": {"emb_dim": 16, "n_layers": 1, "n_heads": 2},
    "T5ForConditionalGeneration": {"d_model": 16, "d_ff": 16, "num_layers": 1, "d_kv": 2},
    "BartForConditionalGeneration": SEQ2SEQ,
    "M2M100ForConditionalGeneration": SEQ2SEQ,
    "MarianMTModel": SEQ2SEQ,
}


def build(name, rows, **config):
    torch, cls = models.need_torch(), getattr(transformers, name)
    torch.manual_seed(0)
    ids = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    return cls(cls.config_class(vocab_size=rows, **ids, **UNLIKE[name], **config)).eval()


@pytest.mark.parametrize("name", UNLIKE)
def test_unlike_architectures_run_save_and_reload_to_the_same_logits(name, tmp_path):
    torch, cls = models.need_torch(), getattr(transformers, name)
    model = build(name, ROWS)

    def logits(of, last):
        batch = torch.tensor([[5, 6, 7, last]])
        decoder = {"decoder_input_ids": batch} if of.config.is_encoder_decoder else {}
        return of(input_ids=batch, **decoder).logits

    before = logits(model, 8)
    synced(model).save(tmp_path, with_model=True)
    torch.testing.assert_close(logits(model, 8)[..., :ROWS], before)
    last = ROWS + NEW - 1
    assert logits(model, last).shape[-1] == ROWS + NEW
    torch.testing.assert_close(logits(cls.from_pretrained(tmp_path), last), logits(model, last))
    assert [found for found in Workbench(tmp_path).check() if found.severity == "error"] == []


STORED = [f"{name} {ties}" for name in UNLIKE for ties in ("tied", "untied")]


@pytest.mark.parametrize(
    "case", sweep(STORED, quick=["MixtralForCausalLM untied", "BartForConditionalGeneration tied"])
)
def test_files_are_grown_and_pruned_as_the_loaded_model_is(case, tmp_path):
    name, ties = case.split()
    torch, cls, tok = models.need_torch(), getattr(transformers, name), kinds.unigram()
    old = tmp_path / "old"
    model = build(name, len(tok), tie_word_embeddings=ties == "tied")
    for tensor in model.state_dict().values():
        if len(tok) in tensor.shape:  # A bias starts as zeros, which would hide a wrong order.
            tensor.normal_()
    model.to(torch.bfloat16).save_pretrained(old, max_shard_size="8KB")
    tok.save_pretrained(old)
    assert len(list(old.glob("*.safetensors"))) > 1

    files = Workbench(old)
    loaded = Workbench(transformers.AutoTokenizer.from_pretrained(old), cls.from_pretrained(old))
    corpus = ["the value of an object"]
    files.pruned(corpus).save(tmp_path / "pruned")
    models.assert_same_model(cls.from_pretrained(tmp_path / "pruned"), loaded.pruned(corpus).model)

    for bench in (files, loaded):
        bench.add("<a{1..3}>")
        bench.extend(words=["zebra"])
        bench.set_role("eos", "<a2>")
        bench.sync_model()
    for folder in (tmp_path / "grown", old):
        files.save(folder, with_model=True)
        models.assert_same_model(cls.from_pretrained(folder), loaded.model)
