import gc
import weakref

import pytest
import transformers

from tests.support import models, real
from tokview import EditError, InputError, Workbench

SIZE = 1014


@pytest.fixture
def torch():
    return models.need_torch()


def weights(model):
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}


def assert_same(torch, now, before):
    assert now.keys() == before.keys()
    assert all(torch.equal(now[name], before[name]) for name in now)


def is_tied(model):
    return model.get_input_embeddings().weight is model.get_output_embeddings().weight


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_growing_keeps_old_rows_and_starts_new_ones_from_their_pieces(torch, tok, tied, dtype):
    model = models.llama(SIZE, tie_word_embeddings=tied).to(getattr(torch, dtype))
    before, bench = weights(model), Workbench(tok, model)
    pieces = tok(["<a>", "<b>"], add_special_tokens=False).input_ids
    bench.add(["<a>", "<b>"])
    random_state = torch.get_rng_state()
    bench.sync_model()
    assert torch.equal(torch.get_rng_state(), random_state)
    assert (model.config.vocab_size, is_tied(model)) == (SIZE + 2, tied)
    for name in ("model.embed_tokens.weight", "lm_head.weight"):
        grown = model.state_dict()[name]
        assert torch.equal(grown[:SIZE], before[name])
        means = torch.stack([before[name][ids].float().mean(0) for ids in pieces])
        torch.testing.assert_close(grown[SIZE:], means.to(grown.dtype))
    grown = weights(model)
    bench.undo()
    assert_same(torch, weights(model), before)
    assert (model.config.vocab_size, is_tied(model)) == (SIZE, tied)
    bench.redo()
    assert_same(torch, weights(model), grown)


def test_weights_untied_by_hand_stay_untied(torch, tok):
    model = models.llama(SIZE, tie_word_embeddings=True)
    model.lm_head.weight = torch.nn.Parameter(torch.randn(SIZE, 16))
    head, bench = model.lm_head.weight.detach().clone(), Workbench(tok, model)
    bench.add("<a>")
    bench.sync_model()
    assert not is_tied(model)
    assert torch.equal(model.lm_head.weight[:SIZE], head)


def test_a_padded_gpt2_keeps_its_50304_rows(torch):
    config = transformers.GPT2Config(vocab_size=50304, n_embd=8, n_layer=1, n_head=1)
    model = transformers.GPT2LMHeadModel(config)
    before, bench = weights(model), Workbench(real.load("gpt2"), model)
    bench.add("<pad>")
    bench.set_role("pad_token", "<pad>")
    bench.sync_model()
    assert model.get_input_embeddings().num_embeddings == 50304
    assert_same(torch, weights(model), before)
    assert model.config.pad_token_id == model.generation_config.pad_token_id == 50257


def test_a_masked_language_model_with_a_bias(torch):
    config = transformers.BertConfig(hidden_size=12, num_hidden_layers=1, intermediate_size=8)
    model, tok = transformers.BertForMaskedLM(config).eval(), real.load("bert")
    torch.nn.init.normal_(model.cls.predictions.bias)
    inputs = tok("hello", return_tensors="pt")
    before, bench = model(**inputs).logits, Workbench(tok, model)
    bench.add("[A]")
    bench.sync_model(pad_to_multiple_of=64)
    after = model(**inputs).logits
    assert after.shape[-1] == 30528
    torch.testing.assert_close(after[..., :30522], before)


def test_ids_follow_the_tokenizer_and_other_stop_ids_stay(tok):
    model = models.llama(SIZE)
    model.generation_config.eos_token_id = [991, 7]
    bench = Workbench(tok, model)
    bench.set_role("eos_token", "<|turn|>")
    bench.sync_model()
    assert (model.config.eos_token_id, model.generation_config.eos_token_id) == (993, [993, 991, 7])
    bench.sync_model()
    assert len(bench.history) == 2
    bench.undo()
    assert (model.config.eos_token_id, model.generation_config.eos_token_id) == (991, [991, 7])


def test_init_resets_only_the_named_rows(torch, tok):
    model = models.llama(SIZE)
    before, bench = weights(model), Workbench(tok, model)
    first, second = bench.claim(["<a>", "<b>"])
    bench.sync_model(init={"<a>": "hello world", second: None})
    old, new = before["model.embed_tokens.weight"], model.get_input_embeddings().weight.detach()
    phrase = tok("hello world", add_special_tokens=False).input_ids
    torch.testing.assert_close(new[first], old[phrase].mean(0))
    torch.testing.assert_close(new[second], old.mean(0))
    assert (new != old).any(1).nonzero().flatten().tolist() == [first, second]
    bench.undo()
    assert_same(torch, weights(model), before)


def test_the_code_replays_with_a_model(torch, tok):
    from tokview import example_tokenizer

    model, fresh = models.llama(SIZE), models.llama(SIZE)
    bench = Workbench(tok, model)
    bench.add("<a>")
    bench.sync_model({"<a>": "hello"}, pad_to_multiple_of=8)
    exec(bench.to_code(), {"tok": example_tokenizer(), "model": fresh})
    assert_same(torch, weights(fresh), weights(model))


def test_plain_lora_works_and_warns_of_frozen_rows(torch, tok):
    import peft

    model = peft.get_peft_model(models.llama(SIZE), peft.LoraConfig(target_modules=["q_proj"]))
    bench = Workbench(tok, model)
    [id_] = bench.add("<a>")
    with pytest.warns(UserWarning, match="frozen"):
        bench.sync_model()
    assert model(torch.tensor([[id_]])).logits.shape[-1] == SIZE + 1
    assert not model.get_output_embeddings().weight.requires_grad


@pytest.mark.parametrize("kind", ["PEFT has wrapped", "meta device", "quantized"])
def test_weights_that_cannot_grow_are_refused_with_the_reason(torch, tok, kind):
    import peft

    model = models.llama(SIZE)
    if kind == "PEFT has wrapped":
        lora = peft.LoraConfig(target_modules=["q_proj"], modules_to_save=["embed_tokens"])
        model = peft.get_peft_model(model, lora)
    elif kind == "meta device":
        model = model.to("meta")
    else:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.to(torch.int8), False)
    bench = Workbench(tok, model)
    bench.add("<a>")
    bench.set_role("pad_token", "<a>")
    with pytest.raises(EditError, match=kind):
        bench.sync_model()
    assert (model.config.vocab_size, model.config.pad_token_id) == (SIZE, None)


def test_undo_does_not_cut_rows_that_somebody_else_added(tok):
    model = models.llama(SIZE)
    bench = Workbench(tok, model)
    bench.add("<a>")
    bench.sync_model()
    model.resize_token_embeddings(2048)
    with pytest.raises(EditError, match="resized outside tokview"):
        bench.undo()
    assert model.config.vocab_size == 2048
    with pytest.warns(UserWarning, match="rows were left"):
        bench.undo(force=True)
    bench.undo()
    assert (len(tok), len(model.lm_head.weight), model.config.vocab_size) == (SIZE, 2048, 2048)


def test_without_a_model_or_with_something_else(tok, bench):
    with pytest.raises(EditError, match="No model is attached"):
        bench.sync_model()
    with pytest.raises(InputError, match="takes a transformers model"):
        Workbench(tok, model=7)


def test_the_history_does_not_keep_a_model_alive(tok):
    model = models.llama(SIZE)
    bench = Workbench(tok, model)
    bench.add("<a>")
    bench.sync_model()
    assert Workbench(tok).model is model
    alive = weakref.ref(model)
    del model, bench
    gc.collect()
    assert alive() is None


def test_saving_says_that_the_model_is_out_of_step(tok, tmp_path):
    model = models.llama(SIZE)
    model.save_pretrained(tmp_path)
    weights_file, bench = (tmp_path / "model.safetensors").read_bytes(), Workbench(tok, model)
    bench.add("<a>")
    attached, in_folder = bench.save(tmp_path).notes
    assert "1,014 embedding rows" in attached
    assert "Sync it" in attached
    assert in_folder.startswith("The model in this folder is out of step")
    assert (tmp_path / "model.safetensors").read_bytes() == weights_file
    bench.sync_model()
    model.save_pretrained(tmp_path)
    assert bench.save(tmp_path).notes == []


def untied_bart():
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "vocab_size": SIZE}
    config = transformers.BartConfig(**sizes, tie_word_embeddings=False)
    return transformers.BartForConditionalGeneration(config)


def t5gemma():
    part = {"vocab_size": SIZE, "hidden_size": 16, "num_hidden_layers": 1, "intermediate_size": 8}
    config = transformers.T5GemmaConfig(encoder=part, decoder=part, vocab_size=SIZE)
    return transformers.T5GemmaForConditionalGeneration(config)


def esm():
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
    return transformers.EsmForMaskedLM(
        transformers.EsmConfig(vocab_size=SIZE, pad_token_id=1, **sizes)
    )


def roberta():
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
    return transformers.RobertaForMaskedLM(transformers.RobertaConfig(vocab_size=SIZE, **sizes))


@pytest.mark.parametrize("make", [untied_bart, t5gemma, esm, roberta])
def test_other_architectures_grow_whole_reload_and_undo(torch, tok, make, tmp_path):
    model = make().eval()

    def logits(of, id_):
        ids = torch.tensor([[5, id_, 6]])
        decoder = {"decoder_input_ids": ids} if of.config.is_encoder_decoder else {}
        return of(input_ids=ids, **decoder).logits

    before, old_logits, bench = weights(model), logits(model, 7), Workbench(tok, model)
    parameters = len(list(model.parameters()))
    bench.add(["<a>", "<filler>"])
    bench.set_role("pad_token", "<filler>")
    bench.sync_model()
    assert len(list(model.parameters())) == parameters
    model.save_pretrained(tmp_path)
    for grown in (model, type(model).from_pretrained(tmp_path)):
        assert logits(grown, SIZE).shape[-1] == SIZE + 2
        torch.testing.assert_close(logits(grown, 7)[..., :SIZE], old_logits)
    bench.undo()
    assert_same(torch, weights(model), before)


def test_eos_can_learn_once_it_is_no_longer_the_pad(torch, tok):
    model = models.llama(SIZE, pad_token_id=991)
    bench = Workbench(tok, model)
    bench.set_role("pad_token", "<|pad|>")
    bench.sync_model()
    model(torch.tensor([[991, 5]])).logits.sum().backward()
    assert model.get_input_embeddings().weight.grad[991].any()
    bench.undo()
    assert model.get_input_embeddings().padding_idx == 991


def test_a_new_word_can_start_from_its_own_old_pieces(torch, tok):
    model, pieces = models.llama(SIZE), tok("kubernetes", add_special_tokens=False).input_ids
    bench = Workbench(tok, model)
    [id_] = bench.add("kubernetes", special=False)
    bench.sync_model({"kubernetes": "kubernetes"})
    rows = model.get_input_embeddings().weight
    torch.testing.assert_close(rows[id_], rows[pieces].mean(0))


def test_a_removed_token_does_not_stay_a_stop_id(tok):
    model = models.llama(SIZE)
    model.generation_config.eos_token_id = [SIZE, 991, 7]
    Workbench(tok, model).sync_model()
    assert model.generation_config.eos_token_id == [991, 7]


@pytest.mark.parametrize("was_tied", [False, True])
def test_undo_is_refused_once_the_weights_were_tied_or_untied(torch, tok, was_tied):
    model = models.llama(SIZE, tie_word_embeddings=was_tied)
    bench = Workbench(tok, model)
    bench.add("<a>")
    bench.sync_model()
    inputs = model.get_input_embeddings().weight
    model.lm_head.weight = torch.nn.Parameter(inputs.clone()) if was_tied else inputs
    with pytest.raises(EditError, match="tied or untied"):
        bench.undo()
    assert (len(bench.history), model.config.vocab_size) == (2, SIZE + 1)


def test_the_padding_row_follows_inside_a_wrapper_of_peft(torch, tok):
    import peft

    model = models.llama(SIZE, pad_token_id=0)
    bench = Workbench(tok, model)
    bench.set_role("pad", "<|pad|>")
    bench.sync_model()
    lora = peft.LoraConfig(target_modules=["q_proj"], modules_to_save=["embed_tokens"])
    peft.get_peft_model(model, lora)
    layers = [module for module in model.modules() if isinstance(module, torch.nn.Embedding)]
    bench.undo()
    assert [layer.padding_idx for layer in layers] == [0, 0]
    bench.redo()
    assert [layer.padding_idx for layer in layers] == [992, 992]


def test_undo_says_when_the_model_of_its_step_is_gone(tok):
    bench = Workbench(tok, models.llama(SIZE - 1))
    bench.sync_model()
    Workbench(tok, models.llama(SIZE))
    gc.collect()
    with pytest.warns(UserWarning, match="No model was changed"):
        bench.undo()
