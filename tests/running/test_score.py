"""The losses are the model's own, and asking for them changes nothing."""

import pytest
import transformers

from tests.model.test_architectures import UNLIKE, build
from tests.support import models
from tests.support.sweeps import sweep
from tokview import InputError, Workbench, example_tokenizer
from tokview.model.live import runner

SIZE = 1014
TEXT = "The value of an object is not in the list."
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello there"}]
GENERATING = [name for name in UNLIKE if "Masked" not in name and "XLM" not in name]


@pytest.fixture
def bench(tok):
    return Workbench(tok, models.llama(SIZE))


def own_losses(model, ids, source=None):
    torch = models.need_torch()
    row = torch.tensor([ids])
    if source is None:
        logits, labels = model(row).logits[0, :-1], row[0, 1:]
    else:
        logits, labels = model(torch.tensor([source]), labels=row).logits[0], row[0]
    return torch.nn.functional.cross_entropy(logits, labels, reduction="none").tolist()


@pytest.mark.parametrize(
    "name", sweep(GENERATING, quick=["Gemma2ForCausalLM", "BartForConditionalGeneration"])
)
def test_losses_are_the_models_own_also_in_slices(tok, name, monkeypatch):
    options = {"final_logit_softcapping": 0.05} if "Gemma2" in name else {}
    if name.startswith("T5"):
        options["decoder_start_token_id"] = 1
    model = build(name, SIZE, **options)
    if "Bart" in name:
        model.final_logits_bias.normal_()
    source = "Translate this" if model.config.is_encoder_decoder else None
    wanted = own_losses(model, tok.encode(TEXT), source and tok.encode(source))
    monkeypatch.setattr(runner, "_SLICE_VALUES", 3 * SIZE)
    sizes = []
    head = model.get_output_embeddings()
    head.register_forward_hook(lambda _, __, logits: sizes.append(logits.numel()))
    loss = Workbench(tok, model).score(TEXT, source=source).loss
    assert loss == pytest.approx(wanted if source else [None, *wanted], abs=1e-5)
    assert max(sizes) <= 3 * SIZE


def test_alternatives_are_the_likeliest_tokens(bench, tok):
    torch = models.need_torch()
    top = bench.model(torch.tensor([tok.encode(TEXT)])).logits[0, 1].softmax(-1).topk(3)
    first, _, third, *_ = bench.score(TEXT).tokens()
    assert not first.alternatives
    assert [found.row.id for found in third.alternatives] == top.indices.tolist()
    assert [found.probability for found in third.alternatives] == pytest.approx(top.values.tolist())


def test_a_chat_and_a_datasets_row_keep_their_masks(bench):
    chat = bench.score(CHAT)
    assert chat.loss[1:] == pytest.approx(own_losses(bench.model, bench.encode_chat(CHAT).ids))
    row = bench.scan([{"prompt": "Hello", "completion": " world"}]).row(0)
    scored = bench.score(row)
    assert (row.loss, scored.trained) == (None, row.trained)
    assert scored.to_pandas().loss[1:].tolist() == pytest.approx(own_losses(bench.model, row.ids))
    assert "mean loss" in repr(scored)


def test_the_sequences_of_a_packed_row_do_not_see_one_another(bench, tok):
    ids = tok.encode(TEXT)
    row = {"input_ids": ids * 2, "position_ids": list(range(len(ids))) * 2}
    assert bench.score(bench.scan([row]).row(0)).loss == bench.score(TEXT).loss * 2


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_and_cut_tokens_are_not_read(bench, tok, side):
    tok.pad_token, tok.padding_side, tok.truncation_side = "<|pad|>", side, side
    padded = bench.score(bench.encode("Hello", max_length=9, padding="max_length")).loss
    assert len(padded) == 9
    assert [loss for loss in padded if loss is not None] == bench.score("Hello").loss[1:]
    cut = bench.score(bench.encode(TEXT, max_length=4))
    assert cut.loss[1:] == pytest.approx(own_losses(bench.model, cut.ids))


def test_a_pair_is_an_encoder_decoders_source_and_target(tok):
    bench = Workbench(tok, build("BartForConditionalGeneration", SIZE))
    scored = bench.score(bench.encode("Hello", TEXT))
    assert scored.loss == bench.score(TEXT, source="Hello").loss
    assert "empty text" in bench.score(TEXT).notes[-1]


def test_a_text_is_scored_as_far_as_the_model_has_positions(tok):
    scored = Workbench(tok, build("GPT2LMHeadModel", SIZE, n_positions=4)).score(TEXT)
    assert [loss is None for loss in scored.loss[:6]] == [True, False, False, False, True, True]
    assert "first 4 tokens" in scored.notes[-1]


def test_an_empty_text_has_no_loss(bench):
    assert bench.score("").loss == [None]


def test_running_changes_nothing_and_ignores_dropout(tok):
    torch = models.need_torch()
    model = models.llama(SIZE, attention_dropout=0.5)
    wanted = own_losses(model, tok.encode(TEXT))
    model.train().model.norm.eval()
    model.generation_config.cache_implementation = "static"
    bench = Workbench(tok, model)

    def look():
        modules = [
            (m.training, len(m._forward_hooks), len(m._forward_pre_hooks), set(vars(m)))
            for m in model.modules()
        ]
        weights = [(weight.grad, weight.requires_grad) for weight in model.parameters()]
        return (
            modules,
            weights,
            torch.get_rng_state().tolist(),
            bench.weights_stamp,
            model.generation_config.to_dict(),
        )

    before = look(), bench.revision
    assert bench.score(TEXT).loss[1:] == pytest.approx(wanted)
    bench.generate(TEXT, max_new_tokens=2)
    bench.evaluate([TEXT])
    bench.check(run=True)
    assert (look(), bench.revision) == before


def test_a_lora_model_is_scored_with_its_adapter(tok):
    models.need_torch()
    from peft import LoraConfig, get_peft_model

    lora = LoraConfig(
        target_modules=["v_proj"], modules_to_save=["lm_head"], init_lora_weights=False
    )
    model = get_peft_model(models.llama(SIZE), lora).eval()
    wanted = own_losses(model, tok.encode(TEXT))
    assert Workbench(tok, model).score(TEXT).loss[1:] == pytest.approx(wanted)


def test_what_cannot_be_scored_is_refused_with_the_reason(bench, tmp_path):
    classifier = transformers.LlamaForSequenceClassification(bench.model.config)
    other = Workbench(example_tokenizer())
    other.rename("<|reserved_0|>", "<x>")
    bench.add("<a>")
    for refuses, text, cause in (
        (Workbench(example_tokenizer()), TEXT, "No model is attached"),
        (Workbench(models.checkpoint(tmp_path)), TEXT, "load it"),
        (Workbench(example_tokenizer(), classifier), TEXT, "classifies text"),
        (bench, "a <a>", "no row for '<a>'"),
        (bench, bench.decode([5, -100]), "-100 is no token"),
        (bench, other.encode("<x>"), "another tokenizer's ids"),
        (bench, 5, "A chat is a list"),
    ):
        with pytest.raises(InputError, match=cause):
            refuses.score(text)
