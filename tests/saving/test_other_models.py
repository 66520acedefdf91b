"""Weights are replaced only by a later version of themselves, and a saved model is whole."""

import json
import os
import shutil

import pytest
import transformers
from transformers import AutoModel, AutoModelForCausalLM

from tests.support import models
from tests.support.oracle import files_in
from tokview import SaveError, Workbench, example_tokenizer

SIZE = 1014


@pytest.fixture
def folder(tok, tmp_path):
    models.llama(SIZE).save_pretrained(tmp_path / "model")
    tok.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def load(folder, **options):
    return AutoModelForCausalLM.from_pretrained(folder, **options)


def another_llama(_folder):
    model = models.llama(SIZE)
    model.get_input_embeddings().weight.data.normal_()
    return model


def a_gpt2(_folder):
    config = transformers.GPT2Config(vocab_size=SIZE, n_embd=8, n_layer=1, n_head=1)
    return transformers.GPT2LMHeadModel(config)


NO_LATER_VERSIONS = {
    "is float32": lambda folder: load(folder, dtype="bfloat16"),
    "rounded to half": lambda folder: load(folder, dtype="bfloat16").float(),
    "it is a LlamaForCausalLM": lambda folder: AutoModel.from_pretrained(folder),
    "lacks 9 tensors": lambda folder: load(folder, num_hidden_layers=0),
    "unrelated": another_llama,
    "a LlamaForCausalLM": a_gpt2,
}


def put_back(report):
    for name, kept in report.set_aside.items():
        os.replace(report.path / kept, report.path / name)


@pytest.mark.parametrize("reason", NO_LATER_VERSIONS)
def test_anything_but_a_later_version_is_moved_aside_whole(folder, reason):
    before = files_in(folder)
    bench = Workbench(example_tokenizer(), NO_LATER_VERSIONS[reason](folder))
    bench.add("<a>")
    bench.sync_model()
    plan = bench.preview_save(folder, with_model=True)
    assert reason in plan.other_model and files_in(folder) == before
    report = bench.save(folder, with_model=True)
    assert report.set_aside == plan.set_aside
    assert len(AutoModel.from_pretrained(folder).get_input_embeddings().weight) == SIZE + 1
    put_back(report)
    assert before.items() <= files_in(folder).items()


def test_a_classifier_with_more_labels_is_no_later_version(tok, tmp_path):
    kind = transformers.LlamaForSequenceClassification
    kind(models.llama(SIZE, num_labels=2).config).save_pretrained(tmp_path)
    model = kind.from_pretrained(tmp_path, num_labels=5, ignore_mismatched_sizes=True)
    assert (
        "score.weight" in Workbench(tok, model).preview_save(tmp_path, with_model=True).other_model
    )


def test_what_somebody_saved_into_the_opened_folder_is_moved_aside(folder):
    bench, other = Workbench(folder), Workbench(folder)
    other.configure(chat_template="theirs")
    other.save(folder)
    assert (folder / bench.save(folder).set_aside["chat_template.jinja"]).read_text() == "theirs"


def test_a_pruned_copy_moves_its_source_aside(folder):
    before = files_in(folder)
    small = Workbench(folder, load(folder)).pruned(["a small corpus"])
    plan, report = small.preview_save(folder), small.save(folder)
    assert plan.set_aside == report.set_aside
    assert load(folder).config.vocab_size < SIZE
    put_back(report)
    assert files_in(folder) == before


def test_a_trained_model_replaces_its_earlier_self(folder):
    model = load(folder)
    for parameter in model.parameters():
        parameter.data += 0.02 * models.need_torch().randn_like(parameter)
    bench = Workbench(folder, model)
    assert "model.safetensors" in bench.preview_save(folder, with_model=True).replaced
    assert bench.save(folder, with_model=True).set_aside == {}


def test_a_model_whose_tensors_are_renamed_on_loading_replaces_itself(tok, tmp_path):
    for part in models.llava(tok):
        part.save_pretrained(tmp_path)
    model = transformers.LlavaForConditionalGeneration.from_pretrained(tmp_path)
    assert Workbench(tmp_path, model).save(tmp_path, with_model=True).set_aside == {}


def test_no_other_copy_of_the_weights_stays_where_a_loader_finds_it(folder):
    bench = Workbench(folder, load(folder))
    stale = ["consolidated.safetensors", "weights.00.safetensors", "pytorch_model.bin"]
    stale += ["model.fp16.safetensors", "tf_model.h5", "onnx/model_O2.onnx", "part-1.bin"]
    for name in stale:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(folder / "model.safetensors", folder / name)
    models.put(folder / "pytorch_model.bin.index.json", weight_map={"a": "part-1.bin"})
    models.write_weights(folder / "value_head.safetensors", head=[1, 16])
    (folder / "training_args.bin").write_text("kept")
    report = bench.save(folder, with_model=True)
    assert set(report.set_aside) == {*stale, "pytorch_model.bin.index.json"}
    assert not any((folder / name).exists() for name in stale)


def test_a_workbench_knows_that_its_saved_folder_was_replaced(folder, tmp_path):
    out, bench = tmp_path / "out", Workbench(folder, load(folder))
    bench.save(out, with_model=True)
    Workbench(folder).save(out)
    summary = bench.summary()
    assert (summary.unsaved, summary.model.unsaved) == (False, False), "the same bytes again"
    another_llama(folder).save_pretrained(out)
    assert bench.summary().model.unsaved and bench.revision > summary.revision
    other = Workbench(folder)
    other.configure(chat_template="theirs")
    other.save(out)
    assert bench.summary().unsaved
    assert "chat template" in bench.preview_save(out).other_tokenizer
    bench.save(out, with_model=True)
    assert (bench.summary().unsaved, bench.summary().model.unsaved) == (False, False)


def test_a_mended_folder_under_a_new_name_says_that_it_has_no_model(folder, tmp_path):
    models.put(folder / "generation_config.json", eos_token_id=7)
    bench = Workbench(folder)
    bench.sync_model(ids_only=True)
    report = bench.save(tmp_path / "new")
    assert "only the tokenizer" in repr(report) and "has no model" in report.notes[0]
    assert not bench.summary().unsaved


@pytest.fixture
def embedder(folder):
    paths = ("", "1_Pooling", "2_Dense", "3_Normalize")
    (folder / "modules.json").write_text(json.dumps([{"path": path} for path in paths]))
    models.put(folder / "sentence_bert_config.json", max_seq_length=8)
    for name in paths[1:3]:
        (folder / name).mkdir()
        models.put(folder / name / "config.json", module=name)
    models.write_weights(folder / "2_Dense/model.safetensors", linear=[4, 16])
    return folder


def test_modules_come_along_and_another_models_do_not_stay(embedder, tmp_path):
    modules = {name: data for name, data in files_in(embedder).items() if name[0] in "12s"}
    modules["modules.json"] = (embedder / "modules.json").read_bytes()
    out = tmp_path / "out"
    Workbench(example_tokenizer(), load(embedder)).pruned(["a small corpus"]).save(out)
    assert modules.items() <= files_in(out).items()
    report = Workbench(example_tokenizer(), another_llama(out)).save(out, with_model=True)
    assert {"modules.json", "2_Dense/model.safetensors"} <= set(report.removed)


def test_modules_are_the_models_own_even_if_its_folder_has_moved(embedder, tmp_path):
    out = shutil.copytree(embedder, tmp_path / "out")
    models.put(embedder / "1_Pooling/config.json", trained=True)
    bench = Workbench(embedder, load(embedder))
    embedder.rename(tmp_path / "elsewhere")
    assert set(bench.save(out, with_model=True).set_aside) == {"1_Pooling/config.json"}
    assert "trained" in (out / "1_Pooling/config.json").read_text()


def test_a_module_outside_the_folder_is_refused(embedder, tmp_path):
    (embedder / "modules.json").write_text('[{"path": "../private"}]')
    with pytest.raises(SaveError, match="outside"):
        Workbench(embedder, load(embedder)).save(tmp_path / "out", with_model=True)


def test_a_processor_comes_along_when_its_folder_was_opened(tok, tmp_path):
    for part in models.llava(tok):
        part.save_pretrained(tmp_path / "in")
    before = models.run_llava(tmp_path / "in")
    model = transformers.LlavaForConditionalGeneration.from_pretrained(tmp_path / "in")
    bench = Workbench(tmp_path / "in", model)
    bench.add("<a>")
    bench.sync_model()
    assert models.run_llava(bench.save(tmp_path / "out", with_model=True).path) == before
