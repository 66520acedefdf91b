import json
import os
import shutil
from itertools import count

import pytest
from transformers import AutoModelForCausalLM, AutoProcessor, AutoTokenizer

from tests.saving.test_failures import fail_at, is_killed, kill
from tests.support import models
from tests.support.oracle import files_in
from tests.support.sweeps import sweep
from tokview import SaveError, Workbench, example_tokenizer, recover
from tokview.saving import commit

SIZE = 1014


@pytest.fixture
def old(tok, tmp_path):
    """Sharded, so that a single new file has to take the place of several."""
    models.llama(SIZE).save_pretrained(tmp_path / "old", max_shard_size="70KB")
    tok.save_pretrained(tmp_path / "old")
    (tmp_path / "old/optimizer.pt").write_bytes(b"kept")
    return tmp_path / "old"


@pytest.fixture
def grown(tok, old):
    bench = Workbench(tok, AutoModelForCausalLM.from_pretrained(old))
    bench.add("<a>")
    bench.set_role("eos", "<a>")
    bench.sync_model()
    return bench


def test_one_save_replaces_the_model_and_keeps_other_files(grown, old):
    assert grown.summary().model.unsaved
    assert "model.safetensors.index.json" in grown.preview_save(old, with_model=True).replaced
    report = grown.save(old, with_model=True)
    assert (report.with_model, report.notes, grown.summary().model.unsaved) == (True, [], False)
    assert (report.set_aside, len(report.removed)) == ({}, 3)
    assert [path.name for path in old.glob("model*")] == ["model.safetensors"]
    assert (old / "optimizer.pt").read_bytes() == b"kept"
    batch = AutoTokenizer.from_pretrained(old)("Hi<a>", return_tensors="pt")
    assert AutoModelForCausalLM.from_pretrained(old)(**batch).logits.equal(
        grown.model(**batch).logits
    )
    assert "error" not in [found.severity for found in Workbench(old).check()]
    grown.undo()
    assert grown.summary().model.unsaved


def test_a_save_without_the_model_does_not_claim_it(grown, tmp_path):
    report = grown.save(tmp_path / "new")
    assert report.model_unsaved
    assert "only the tokenizer" in repr(report)
    assert grown.summary().model.unsaved


def test_a_model_that_lacks_a_row_or_is_not_attached_is_refused(grown, old):
    before = files_in(old)
    grown.add("<b>")
    with pytest.raises(SaveError, match="no row for 1 token"):
        grown.save(old, with_model=True)
    with pytest.raises(SaveError, match="needs a model, and none is attached"):
        Workbench(example_tokenizer()).save(old, with_model=True)
    assert files_in(old) == before


@pytest.mark.parametrize("fault", ["row", "shape", "id", "cut"])
def test_files_that_are_not_the_model_are_caught(grown, old, fault):
    from safetensors.torch import load_file, save_file

    honest, before = grown.model.save_pretrained, files_in(old)

    def faulty(folder):
        honest(folder)
        path = type(old)(folder) / "model.safetensors"
        tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
        if fault == "row":
            tensors["lm_head.weight"][SIZE] = 0
        if fault == "shape":
            tensors["lm_head.weight"] = tensors["lm_head.weight"][:SIZE]
        save_file(tensors, path)
        if fault == "id":
            models.put(path.with_name("generation_config.json"), eos_token_id=991)
        if fault == "cut":
            path.write_bytes(path.read_bytes()[:-1])

    grown.model.save_pretrained = faulty
    with pytest.raises(SaveError, match="files would be wrong"):
        grown.save(old, with_model=True)
    assert files_in(old) == before


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("stride", sweep([1, 5], quick=[5]))
def test_after_a_kill_half_swapped_weights_never_load(grown, old, tmp_path, stride):
    torch, outcomes = models.need_torch(), []
    for step in count(0, stride):
        folder = shutil.copytree(old, tmp_path / str(step))

        def work(step=step, folder=folder):
            torch.set_num_threads(1)  # A forked child has none of its parent's threads.
            fail_at(step, kill, pytest.MonkeyPatch())
            grown.save(folder, with_model=True)

        if not is_killed(work):
            break
        try:
            model = AutoModelForCausalLM.from_pretrained(folder)
        except (ValueError, OSError):
            outcomes.append("broken")
            assert recover(folder)
            assert files_in(folder) == files_in(old)
        else:
            rows = len(model.lm_head.weight)
            stops = {SIZE: 991, SIZE + 1: [SIZE, 991]}[rows]
            assert model.generation_config.eos_token_id == stops
            outcomes.append("old" if rows == SIZE else "new")
            recover(folder)
            kept = "old" if len(AutoTokenizer.from_pretrained(folder)) == SIZE else "new"
            assert (kept == "old") == (files_in(folder) == files_in(old))
    assert set(outcomes) == {"old", "broken", "new"}


def test_a_processor_and_its_model_are_saved_once_and_run(tok, tmp_path):
    for part in models.llava(tok):
        part.save_pretrained(tmp_path)
    models.put(
        tmp_path / "chat_template.json", chat_template="<image>{{ messages[0].content[0].text }}"
    )
    before = models.run_llava(tmp_path)
    bench = Workbench(AutoProcessor.from_pretrained(tmp_path))
    bench.rename("<image>", "<picture>")
    assert not any("processor_config" in repr(found) + found.evidence for found in bench.check())
    bench.save(tmp_path)
    assert models.run_llava(tmp_path) == [text.replace("<image>", "<picture>") for text in before]
    assert before.count("<image>") == 4


def linked_files(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and path.stat().st_nlink > 1]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore:.*was interrupted")
@pytest.mark.parametrize(
    "parts", sweep(["tokenizer", "model", "tokenizer model"], quick=["tokenizer"])
)
def test_recovery_keeps_what_was_saved_since_the_kill_and_the_old_weights(grown, tmp_path, parts):
    torch, source = models.need_torch(), tmp_path / "source"
    later = {"tokenizer": example_tokenizer(), "model": models.llama(SIZE + 2)}
    later["tokenizer"].add_tokens(["<x>", "<y>"])
    models.llama(SIZE).save_pretrained(source, max_shard_size="70KB")
    example_tokenizer().save_pretrained(source)
    shards = [path.read_bytes() for path in source.glob("*.safetensors")]
    for step in count(0, 3):
        folder = shutil.copytree(source, tmp_path / str(step))

        def work(step=step, folder=folder):
            torch.set_num_threads(1)
            fail_at(step, kill, pytest.MonkeyPatch())
            grown.save(folder, with_model=True)

        assert is_killed(work)
        if '"<a>"' in (folder / "tokenizer_config.json").read_text():
            break  # The save is whole from here on.
        for part in parts.split():
            shards_too = {"max_shard_size": "40KB"} if parts == "model" else {}
            later[part].save_pretrained(folder, **shards_too)
        recover(folder)
        assert linked_files(folder) == [] and not list(folder.glob(".*"))
        rows = len(AutoModelForCausalLM.from_pretrained(folder).lm_head.weight)
        tokens = len(AutoTokenizer.from_pretrained(folder))
        assert ("model" in parts, "tokenizer" in parts) == (rows == SIZE + 2, tokens == SIZE + 2)
        if "model" not in parts:
            assert all(shard in files_in(folder).values() for shard in shards)
    assert step > 30


@pytest.mark.filterwarnings("ignore:.*was interrupted")
def test_a_journal_whose_markers_are_one_file_is_rolled_back(tok, old):
    """As the second version of the journal has them."""
    before, journal = files_in(old), old / ".tokview-save"
    touched = sorted(path.name for path in old.glob("*") if "model" in path.name)
    touched += ["config.json", "tokenizer.json"]
    (journal / "old").mkdir(parents=True)
    for name in (*touched, "tokenizer_config.json"):
        (old / name).rename(journal / "old" / name)
    (journal / "touched.json").write_text(json.dumps(touched))
    os.utime(journal / "touched.json", (1, 1))
    (old / "tokenizer_config.json").write_bytes(commit.MARKER)
    os.link(old / "tokenizer_config.json", old / "config.json")
    tok.add_tokens(["<later>"])
    tok.save_pretrained(old)
    assert recover(old)
    assert linked_files(old) == []
    assert all(files_in(old)[name] == before[name] for name in touched[:-1])
    assert len(AutoTokenizer.from_pretrained(old)) == SIZE + 1
