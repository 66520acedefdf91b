"""Faults that show when a tokenizer and its model are used. The library proves each harm first."""

import json

import pytest
import transformers
from tokenizers import decoders, normalizers, pre_tokenizers
from transformers import AutoTokenizer

from tests.support import models, real, small
from tests.support.models import put
from tests.support.sweeps import sweep
from tokview import InputError, TokenizerView, Workbench, example_tokenizer

GENERATION = "generation_config.json"


def found(source, model=None, **options):
    return {one.code: one for one in Workbench(source, model).check(**options)}


def serious(source, model=None):
    return {code for code, one in found(source, model).items() if one.severity != "info"}


@pytest.fixture
def padded(tok):
    tok.pad_token = "<|pad|>"
    return tok


def save(folder, *things):
    for thing in things:
        thing.save_pretrained(str(folder))
    return folder


def test_a_folder_without_its_vocabulary(tmp_path):
    (models.checkpoint(tmp_path) / "tokenizer.json").unlink()
    assert found(tmp_path)["vocabulary-missing"].severity == "error"
    assert "vocabulary-missing" not in found(tmp_path / "tokenizer_config.json")
    for name in ("config.json", GENERATION):
        (tmp_path / name).unlink()
    assert found(tmp_path)["vocabulary-missing"].severity == "warning"


def test_a_tokenizer_of_special_tokens_alone():
    tok = small.word_level({"<unk>": 0, "<pad>": 1}, unk_token="<unk>", pad_token="<pad>")
    assert serious(tok) == {"vocabulary-missing"}


@pytest.mark.parametrize("name", ["gpt2-short", "bert-short", "t5-short", "mistral-short"])
@pytest.mark.parametrize("decoder", [None, decoders.BPEDecoder()])
def test_a_decoder_that_does_not_undo_the_stages(name, decoder):
    tok = real.load(name)
    assert "text-garbled" not in found(tok)
    tok.backend_tokenizer.decoder = decoder
    assert tok.decode(tok("the tokenizes", add_special_tokens=False).input_ids) != "the tokenizes"
    assert "comes back as" in found(tok)["text-garbled"].evidence


def test_stages_of_another_family():
    tok = real.load("gpt2-short")
    tok.backend_tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    assert "Ġthe" not in tok.tokenize("in the end")
    assert found(tok)["text-garbled"].severity == "error"


def test_lost_merges(tmp_path):
    example_tokenizer().save_pretrained(str(tmp_path))
    content = json.loads((tmp_path / "tokenizer.json").read_text("utf-8"))
    content["model"] |= {"merges": [], "ignore_merges": False}
    (tmp_path / "tokenizer.json").write_text(json.dumps(content))
    assert len(AutoTokenizer.from_pretrained(tmp_path).tokenize(" the")) == 4
    assert found(tmp_path)["text-garbled"].severity == "error"


def test_lower_casing_a_cased_vocabulary():
    tok = real.load("gpt2-short")
    tok.backend_tokenizer.normalizer = normalizers.Lowercase()
    assert "capitals" in found(tok)["text-garbled"].message


def test_unknown_text_that_becomes_another_token():
    tok = small.word_level({"<pad>": 0, "<unk>": 1, "a": 2}, unk_token="<unk>", pad_token="<pad>")
    assert tok("zebra").input_ids == [tok.pad_token_id]
    assert found(tok)["text-garbled"].ids == (0,)


def test_a_key_that_generate_refuses(padded, tmp_path):
    model = models.llama(1014, pad_token_id=992)
    assert not serious(padded, model)
    names = ["input_ids", "token_type_ids", "attention_mask"]
    put(save(tmp_path, padded, model) / "tokenizer_config.json", model_input_names=names)
    tok = AutoTokenizer.from_pretrained(tmp_path)
    with pytest.raises(ValueError, match="token_type_ids"):
        model.generate(**tok("a", return_tensors="pt"), max_new_tokens=1)
    assert serious(tok, model) == serious(tmp_path) == {"inputs-differ"}


def bert(tok, **config):
    models.need_torch()
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = {"vocab_size": len(tok), "num_hidden_layers": 1, **sizes, **config}
    return transformers.BertModel(transformers.BertConfig(**config))


@pytest.mark.parametrize(
    ("names", "types", "cause"),
    [
        (["input_ids", "attention_mask"], 2, "reads a pair as one text"),
        (["input_ids", "token_type_ids", "attention_mask"], 1, "token type 1"),
    ],
)
def test_token_types(names, types, cause):
    tok = small.wordpiece()
    tok.model_input_names = names
    assert cause in found(tok, bert(tok, type_vocab_size=types))["inputs-differ"].message


@pytest.mark.parametrize("kind", ["GPT2", "Roberta", "OPT"])
def test_the_max_length_is_set_to_what_the_model_really_takes(padded, tmp_path, kind):
    torch = models.need_torch()
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    ids = {"bos_token_id": 990, "eos_token_id": 991, "pad_token_id": 992}
    limit = 1010 if kind == "Roberta" else 16
    config = getattr(transformers, f"{kind}Config")
    config = config(vocab_size=1014, max_position_embeddings=limit, **sizes, **ids)
    model = transformers.AutoModel.from_config(config)
    assert "length-past-positions" in found(save(tmp_path, padded, model))
    bench = Workbench(padded, model)
    bench.fix(found(bench)["length-past-positions"])
    ids = padded("a b " * 20, truncation=True, return_tensors="pt").input_ids
    model(ids)
    with pytest.raises((IndexError, RuntimeError)):
        model(torch.cat([ids, ids[:, :1]], 1))


def test_rotary_positions_have_no_hard_end(padded):
    assert not serious(padded, models.llama(1014, pad_token_id=992, max_position_embeddings=16))


@pytest.mark.parametrize(
    ("settings", "code", "severity"),
    [
        ({"suppress_tokens": [5, 991]}, "stop-id-wrong", "error"),
        ({"sequence_bias": [[[991], -100.0]]}, "stop-id-wrong", "error"),
        ({"min_new_tokens": 200}, "stop-id-wrong", "warning"),
        ({"eos_token_id": [991, 13]}, "stop-id-wrong", "warning"),
        ({"bad_words_ids": [[5, 4000]]}, "model-ids-differ", "warning"),
        ({"suppress_tokens": [5], "begin_suppress_tokens": [991], "min_length": 0}, None, None),
    ],
)
def test_settings_of_generation(tmp_path, settings, code, severity):
    put(models.checkpoint(tmp_path) / GENERATION, **settings)
    listed = [(one.code, one.severity) for one in found(tmp_path, ignore="double-bos").values()]
    assert listed == ([(code, severity)] if code else [])


def test_a_new_language_that_whisper_does_not_list():
    bench = Workbench(real.load("whisper"), real.folder("whisper"))
    language, _ = bench.add(["<|hsb|>", "<|speaker|>"])
    assert found(bench)["token-not-listed"].ids == (language,)


def test_a_head_that_the_config_calls_tied(padded, tmp_path):
    model = models.llama(1014, pad_token_id=992)
    put(save(tmp_path, padded, model) / "config.json", tie_word_embeddings=True)
    model.config.tie_word_embeddings = True
    assert serious(tmp_path) == serious(padded, model) == {"weights-disagree"}
    model.lm_head.weight.data.copy_(model.model.embed_tokens.weight)
    assert not serious(save(tmp_path, model))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_row_that_is_not_finite(padded, tmp_path, dtype):
    model = models.llama(1014, pad_token_id=992).to(getattr(models.need_torch(), dtype))
    model.lm_head.weight.data[1000, -1] = float("inf")
    assert found(padded, model)["rows-not-finite"].ids == (1000,)
    assert found(save(tmp_path, padded, model))["rows-not-finite"].ids == (1000,)


@pytest.mark.parametrize("spoil", ["equal", "zero", "mean"])
def test_saved_rows_of_added_tokens_that_tell_nothing(padded, tmp_path, spoil):
    padded.add_tokens(["<a>", "<b>"], special_tokens=True)
    model = models.llama(1016, pad_token_id=992)
    assert not serious(save(tmp_path, padded, model))
    rows = model.model.embed_tokens.weight.data
    rows[1014:] = {"equal": rows[1015].clone(), "zero": 0, "mean": rows.mean(0)}[spoil]
    assert found(save(tmp_path, model))["untrained-rows"].ids == (1014, 1015)


@pytest.fixture
def lora(padded, tmp_path):
    """Saves an adapter on a base with two spare rows, after a function has prepared the model."""
    base = save(tmp_path / "base", padded, models.llama(1016, pad_token_id=992))
    import peft

    def lora(prepare=lambda model: None, **options):
        model = transformers.AutoModelForCausalLM.from_pretrained(base)
        prepare(model)
        config = peft.LoraConfig(r=2, target_modules=["q_proj"], **options)
        return save(tmp_path / "adapter", padded, peft.get_peft_model(model, config))

    return lora


def test_an_adapters_rows(padded, lora):
    assert not serious(lora())
    padded.add_tokens(["<new>"], special_tokens=True)
    assert found(lora())["adapter-disagrees"].ids == (1014,)
    assert not serious(lora(trainable_token_indices=[1014]))
    assert "converter-will-refuse" in found(
        lora(trainable_token_indices=[1014]), runtime="llama.cpp"
    )
    shrunk = lora(lambda model: model.resize_token_embeddings(1015), modules_to_save=["lm_head"])
    assert "resize_token_embeddings(1015)" in found(shrunk)["adapter-disagrees"].message


@pytest.mark.parametrize(
    "change",
    [{"r": 8}, {"target_modules": ["v_proj"]}, {"target_modules": "q_proj"}, {"use_dora": True}],
)
def test_an_adapter_that_its_config_does_not_describe(lora, change):
    folder = lora()
    put(folder / "adapter_config.json", **change)
    assert found(folder)["adapter-disagrees"].severity == "error"


@pytest.mark.parametrize(
    ("rename", "severity"),
    [
        (lambda name: name.removeprefix("base_model.model."), "error"),
        (lambda name: name.replace("lora_B", "lost"), "error"),
        (lambda name: name.replace("layers.0", "layers.7"), "error"),
        (lambda name: name.replace("model.layers", "model.language_model.layers"), "warning"),
    ],
)
def test_an_adapter_that_would_silently_do_nothing(lora, rename, severity):
    from safetensors.torch import load_file, save_file

    path = lora() / "adapter_model.safetensors"
    save_file({rename(name): tensor.clone() for name, tensor in load_file(path).items()}, path)
    assert found(path.parent)["adapter-disagrees"].severity == severity


def test_a_config_with_fewer_layers_than_the_weights(padded, tmp_path):
    config = models.llama(1014, pad_token_id=992).config
    config.num_hidden_layers = 2
    put(
        save(tmp_path, padded, transformers.LlamaForCausalLM(config)) / "config.json",
        num_hidden_layers=1,
    )
    assert "no place for model.layers.1" in found(tmp_path)["weights-disagree"].message


def test_an_adapter_on_a_base_of_another_width(lora, tmp_path):
    folder = lora()
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=1016, intermediate_size=8, **sizes)
    save(tmp_path / "base", transformers.LlamaForCausalLM(config))
    assert "another width" in found(folder)["adapter-disagrees"].message


@pytest.mark.parametrize(
    ("template", "severity"),
    [
        ("{% if not messages[0].lang %}{{ raise_exception('Which?') }}{% endif %}", "info"),
        ("{% if mood is not defined %}{{ raise_exception('Which?') }}{% endif %}", "info"),
        ("{{ messages[0]['lang'].upper() }}", "info"),
        ("{{ messages[0].content + 1 }}", "error"),
        ("{{ raise_exception('Never') }}", "error"),
        ("{{ messages[0].lang }", "error"),
    ],
)
def test_a_template_that_asks_for_fields_of_its_own(tok, template, severity):
    tok.chat_template = template
    assert found(tok)["template-error"].severity == severity


def test_no_template_of_trl_is_an_error(tok):
    models.need_torch()
    paths = sorted(real.package_file("trl", "trl/chat_templates").glob("*.jinja"))
    assert len(paths) > 10
    for path in paths:
        tok.chat_template = path.read_text("utf-8")
        findings = Workbench(tok).check(quick=True)
        assert [one for one in findings if one.severity == "error"] == [], path.name
        assert "check-crashed" not in [one.code for one in findings], path.name


STOCK_WARNINGS = {
    "gpt2": {"pad-missing"},
    "bert": set(),
    "t5": set(),
    "whisper": set(),
    "wav2vec2": set(),
    "smollm2": {"pad-is-eos", "pipeline-differs-from-file"},
    "sentence-transformers/all-MiniLM-L6-v2": set(),
    "EleutherAI/pythia-70m": set(),
}


@pytest.mark.parametrize("name", sweep(STOCK_WARNINGS, quick=["EleutherAI/pythia-70m"]))
def test_stock_models_get_no_false_warning(name):
    models.need_torch()
    folder = real.with_weights(name)
    assert serious(folder) == STOCK_WARNINGS[name]
    if name != "wav2vec2":  # It has no token embeddings, so only its files can be attached.
        [architecture] = transformers.AutoConfig.from_pretrained(folder).architectures
        model = getattr(transformers, architecture).from_pretrained(folder)
        assert serious(AutoTokenizer.from_pretrained(folder), model) == STOCK_WARNINGS[name]


def test_one_cause_gives_one_finding(tmp_path):
    models.checkpoint(tmp_path)
    for name in ("config.json", GENERATION):
        put(tmp_path / name, eos_token_id=7)
    bench = Workbench(tmp_path)
    [finding] = bench.check(ignore="double-bos")
    assert (finding.code, "model-ids-differ" in finding.evidence) == ("stop-id-wrong", True)
    assert "model-ids-differ" in found(bench, ignore="stop-id-wrong")
    bench.fix(finding)
    assert not serious(bench)


def test_a_misspelt_code_is_refused(bench):
    with pytest.raises(InputError, match="Did you mean 'pad-missing'"):
        bench.check(ignore=["pad-mising"])


def test_a_quick_check_offers_no_fix(bench):
    assert [(one.code, one.fix) for one in bench.check(quick=True)] == [
        ("pad-missing", None),
        ("double-bos", None),
    ]


def test_the_static_output_lists_the_findings(tok):
    assert "warning pad-missing" in TokenizerView(tok)._repr_mimebundle_()[0]["text/html"]


def test_offline_a_model_is_not_said_to_lack_a_config(tok, tmp_path, monkeypatch):
    monkeypatch.setattr("tokview.formats.hf.hub.fetch_file", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="offline or out of reach"):
        Workbench(tok, model="owner/name")


@pytest.mark.exhaustive
def test_rows_that_training_barely_touched():
    models.need_torch()
    folder = real.with_weights("gpt2")
    listed = set(Workbench(folder).untrained().token)
    assert {"StreamerBot", "ActionCode", "ĠexternalToEVA"} <= listed
    assert len(listed) < 100
