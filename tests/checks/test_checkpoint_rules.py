"""A folder is checked from its configs and headers. None of this needs torch."""

import json

import pytest
from transformers import AutoTokenizer, GenerationConfig

from tests.support import models
from tests.support.models import put, write_weights
from tests.support.oracle import files_in
from tokview import EditError, InputError, Workbench, example_tokenizer

CONFIG, GENERATION, WEIGHTS = "config.json", "generation_config.json", "model.safetensors"


@pytest.fixture
def folder(tmp_path):
    return models.checkpoint(tmp_path / "run")


def found(*source):
    findings = {f.code: f for f in Workbench(*source).check() if f.code != "double-bos"}
    assert "check-crashed" not in findings, findings["check-crashed"].evidence
    return findings


def add_token(folder):
    tok = AutoTokenizer.from_pretrained(folder)
    tok.add_tokens(["<a>"], special_tokens=True)
    tok.save_pretrained(str(folder))


def shard(folder, rows):
    (folder / WEIGHTS).unlink()
    names = {"model.embed_tokens.weight": 1, "lm_head.weight": 2}
    files = {name: f"model-0000{n}-of-00002.safetensors" for name, n in names.items()}
    for name, file in files.items():
        write_weights(folder / file, **{name: [rows, 16]})
    put(folder / f"{WEIGHTS}.index.json", weight_map=files)


def nest(folder, **outer):
    text = json.loads((folder / CONFIG).read_text())
    (folder / CONFIG).unlink()
    vision = {"model_type": "clip_vision_model", "vocab_size": 32000}
    put(folder / CONFIG, model_type="llava", text_config=text, vision_config=vision, **outer)


def rewrite(folder, shape=(1014, 16), prefix=""):
    names = (f"{prefix}model.embed_tokens.weight", f"{prefix}lm_head.weight")
    write_weights(folder / WEIGHTS, **dict.fromkeys(names, shape))


def drop(path, key):
    path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != key}))


HARMS = {
    "other stop id": (lambda f: put(f / GENERATION, eos_token_id=7), "stop-id-wrong"),
    "no stop id": (lambda f: put(f / GENERATION, eos_token_id=None), "stop-id-wrong"),
    "stop id past the end": (
        lambda f: put(f / GENERATION, eos_token_id=[991, 5000]),
        "stop-id-wrong",
    ),
    "stop id as text": (lambda f: put(f / GENERATION, eos_token_id="<|eos|>"), "stop-id-wrong"),
    "only a config": (
        lambda f: ((f / GENERATION).unlink(), put(f / CONFIG, eos_token_id=2)),
        "stop-id-wrong",
    ),
    "no stop id anywhere": (
        lambda f: ((f / GENERATION).unlink(), put(f / CONFIG, eos_token_id=None)),
        "stop-id-wrong",
    ),
    "stop ids as a table": (
        lambda f: put(f / GENERATION, eos_token_id={"a": 1}),
        "stop-id-wrong",
    ),
    "classifier": (
        lambda f: put(
            f / CONFIG, architectures=["LlamaForSequenceClassification"], pad_token_id=None
        ),
        "model-ids-differ",
    ),
    "never gathered": (lambda f: rewrite(f, shape=[0]), "weights-disagree"),
    "flattened": (lambda f: rewrite(f, shape=[1014 * 16]), "weights-disagree"),
    "compiled": (lambda f: rewrite(f, prefix="_orig_mod."), "weights-disagree"),
    "no embeddings": (
        lambda f: write_weights(f / WEIGHTS, lm_head__weight=[1014, 16]),
        "weights-disagree",
    ),
    "the default size": (lambda f: drop(f / CONFIG, "vocab_size"), "weights-disagree"),
    "no tensors": (lambda f: write_weights(f / WEIGHTS), "checkpoint-unreadable"),
    "no config": (lambda f: (f / CONFIG).unlink(), "checkpoint-unreadable"),
    "not resized": (add_token, "embedding-too-small"),
    "nested": (lambda f: (nest(f), (f / WEIGHTS).unlink(), add_token(f)), "embedding-too-small"),
    "only the config resized": (lambda f: put(f / CONFIG, vocab_size=1024), "weights-disagree"),
    "sharded": (lambda f: shard(f, 1024), "weights-disagree"),
    "no head": (
        lambda f: write_weights(f / WEIGHTS, model__embed_tokens__weight=[1014, 16]),
        "weights-disagree",
    ),
    "another model": (lambda f: models.checkpoint(f, rows=32000), "embedding-much-larger"),
    "pad": (lambda f: put(f / CONFIG, pad_token_id=0), "model-ids-differ"),
    "image": (lambda f: nest(f, image_token_index=32000), "model-ids-differ"),
    "start": (lambda f: put(f / CONFIG, decoder_start_token_id=300), "model-ids-differ"),
    "languages": (lambda f: put(f / GENERATION, lang_to_id={"<|turn|>": 994}), "model-ids-differ"),
    "cut short": (
        lambda f: (f / WEIGHTS).write_bytes((f / WEIGHTS).read_bytes()[:-9]),
        "checkpoint-unreadable",
    ),
    "broken JSON": (lambda f: (f / GENERATION).write_text("{"), "checkpoint-unreadable"),
    "lost shard": (
        lambda f: (shard(f, 1014), next(f.glob("*00002-of*")).unlink()),
        "checkpoint-unreadable",
    ),
}


@pytest.mark.parametrize("harm", HARMS)
def test_each_harm_is_found_in_every_way_of_naming_the_folder(folder, harm):
    spoil, code = HARMS[harm]
    assert found(folder) == {}
    spoil(folder)
    assert code in found(folder)
    assert code in found(AutoTokenizer.from_pretrained(folder))
    elsewhere = Workbench(folder).tokenizer
    elsewhere.save_pretrained(str(folder.parent / "alone"))
    assert code not in found(folder.parent / "alone")
    assert code in found(folder.parent / "alone", folder)


@pytest.mark.parametrize(
    "variation",
    [
        lambda f: models.checkpoint(f, rows=1024),
        lambda f: shard(f, 1014),
        lambda f: nest(f, image_token_index=993),
        lambda f: put(f / GENERATION, eos_token_id=[993, 991]),
        lambda f: (
            put(f / CONFIG, tie_word_embeddings=True),
            write_weights(f / WEIGHTS, model__embed_tokens__weight=[1014, 16]),
        ),
    ],
)
def test_healthy_variations(folder, variation):
    variation(folder)
    assert found(folder) == {}


def test_pickled_weights_are_named_as_unchecked(folder):
    (folder / WEIGHTS).rename(folder / "pytorch_model.bin")
    assert found(folder)["checkpoint-unreadable"].severity == "info"


def test_a_file_that_changes_is_read_again(folder):
    bench = Workbench(folder)
    assert bench.checkpoint == folder
    assert bench.summary().model.in_step
    put(folder / GENERATION, eos_token_id=7)
    assert "stop-id-wrong" in found(bench)
    assert not bench.summary().model.in_step


def test_a_fix_of_ids_rewrites_those_values_and_no_other_byte(folder):
    text = '{\r\n\t"note": "é",\r\n\t"eos_token_id" : %s,\r\n\t"temperature": 6e-1\r\n}'
    (folder / GENERATION).write_bytes((text % 7).encode())
    before, bench = files_in(folder), Workbench(folder)
    bench.fix(found(bench)["stop-id-wrong"])
    assert (found(bench), files_in(folder), bench.summary().unsaved) == ({}, before, True)
    code = bench.to_code()
    assert bench.save(folder).written == [GENERATION]
    assert files_in(folder) == {**before, GENERATION: (text % 991).encode()}
    bench.undo()
    bench.save(folder)
    assert files_in(folder) == before

    script = {"tok": AutoTokenizer.from_pretrained(folder)}
    exec(code, script)
    assert found(script["bench"]) == {}


def test_a_fix_of_the_tokenizer_takes_the_ids_of_its_folder_along(folder):
    (folder / "chat_template.jinja").unlink(missing_ok=True)
    put(
        folder / "tokenizer_config.json",
        chat_template="<|bos|>{% for m in messages %}{{ m.content }}<|turn|>{% endfor %}",
    )
    bench = Workbench(folder)
    bench.fix(found(bench)["eos-not-end-of-turn"])
    bench.save(folder)
    assert json.loads((folder / GENERATION).read_text())["eos_token_id"] == [993, 991]
    assert list(found(folder)) == ["no-assistant-mask"]


def test_a_fix_that_needs_a_row_is_not_offered_for_pickled_weights(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    bench = Workbench(folder)
    bench.configure(chat_template="<|a|>" + "".join(f"<|m{n}|>" for n in range(20)))
    finding = found(bench)["template-marker-split"]
    assert finding.fix is None
    assert "needs a new embedding row" in finding.message
    with pytest.raises(EditError, match="pickle"):
        bench.sync_model()


@pytest.fixture
def adapter(folder):
    own = folder.parent / "adapter"
    Workbench(folder).tokenizer.save_pretrained(str(own))
    put(own / "adapter_config.json", peft_type="LORA", base_model_name_or_path=str(folder))
    layer = "base_model.model.model.layers.0.self_attn.q_proj"
    shapes = {f"{layer}.lora_A.weight": [8, 16], f"{layer}.lora_B.weight": [16, 8]}
    write_weights(own / "adapter_model.safetensors", **shapes)
    return own


def test_an_adapter_is_checked_against_its_base(folder, adapter):
    assert found(adapter) == {}
    add_token(adapter)
    assert found(adapter)["embedding-too-small"].ids == (1014,)
    names = ("base_model.model.model.embed_tokens.weight", "base_model.model.lm_head.weight")
    write_weights(adapter / "adapter_model.safetensors", **dict.fromkeys(names, (1015, 16)))
    assert {code: one.severity for code, one in found(adapter).items()} == {
        "adapter-disagrees": "info"
    }
    put(folder / GENERATION, eos_token_id=7)
    assert found(adapter)["stop-id-wrong"].severity == "error"
    put(adapter / GENERATION, eos_token_id=991)
    assert found(adapter)["stop-id-wrong"].severity == "warning"


def test_an_adapter_whose_base_is_gone_says_so(adapter):
    put(adapter / "adapter_config.json", base_model_name_or_path=str(adapter / "gone"))
    assert "base was not read" in found(adapter)["checkpoint-unreadable"].message


def test_no_token_is_added_to_an_adapter_whose_base_is_gone(adapter):
    put(adapter / "adapter_config.json", base_model_name_or_path=str(adapter / "gone"))
    bench = Workbench(adapter)
    bench.configure(chat_template="".join(f"<|m{n}|>" for n in range(21)))
    assert found(bench)["template-marker-split"].fix is None


def test_a_byte_order_mark_is_named_and_does_not_outlast_a_fix(folder):
    (folder / GENERATION).write_text('{"eos_token_id": 7}', encoding="utf-8-sig")
    bench = Workbench(folder)
    assert found(bench)["checkpoint-unreadable"].severity == "warning"
    bench.fix(found(bench)["stop-id-wrong"])
    bench.save(folder)
    assert GenerationConfig.from_pretrained(folder).eos_token_id == 991


@pytest.mark.parametrize("key", ["no_timestamps_token_id", "decoder_start_token_id", "task_to_id"])
def test_whispers_own_ids(copy_of, key):
    folder = copy_of("whisper")
    right = json.loads((folder / GENERATION).read_text())[key]
    wrong = {task: id_ + 1 for task, id_ in right.items()} if key == "task_to_id" else right + 1
    put(folder / GENERATION, **{key: wrong})
    bench = Workbench(folder)
    bench.fix(found(bench)["model-ids-differ"])
    bench.save(folder)
    assert json.loads((folder / GENERATION).read_text())[key] == right


def test_a_processor_that_was_not_opened_follows_a_rename_and_comes_along(folder, tmp_path):
    put(folder / "processor_config.json", image_token="<|reserved_0|>", patch_size=4)
    put(folder / "chat_template.json", chat_template="<|reserved_0|>{{ messages }}")
    bench = Workbench(folder)
    bench.configure(chat_template=None)
    bench.rename("<|reserved_0|>", "<picture>")
    for place in (tmp_path / "new", folder):
        assert bench.save(place).set_aside.keys() <= {"chat_template.jinja"}
        config = json.loads((place / "processor_config.json").read_text())
        assert config == {"image_token": "<picture>", "patch_size": 4}
        assert "<picture>{{" in (place / "chat_template.json").read_text()
    put(folder / "processor_config.json", image_token="<gone>")
    assert "<gone>" in found(bench)["files-disagree"].message
    assert any("will not work" in note for note in bench.save(folder).notes)


def test_a_model_by_its_hub_name():
    bench = Workbench(example_tokenizer(), "openai-community/gpt2")
    assert "embedding-much-larger" in found(bench)["vocabulary-differs"].evidence
    assert "embedding-much-larger" in [one.code for one in bench.check(ignore="vocabulary-differs")]


@pytest.mark.parametrize(("name", "cause"), [("gone", "no model folder"), ("", "holds no model")])
def test_a_path_that_is_no_model(tok, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        Workbench(tok, tmp_path / name)
