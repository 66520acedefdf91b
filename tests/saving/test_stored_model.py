"""A model that is only files is changed in its shards, and is never loaded."""

import json
import shutil
import subprocess
import sys
from itertools import count

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.saving.test_failures import fail_at, is_killed, kill
from tests.support import kinds, models, real
from tests.support.oracle import files_in
from tests.support.sweeps import sweep
from tokview import EditError, InputError, SaveError, Workbench, recover
from tokview.cli import main

SIZE = 1014
INDEX = "model.safetensors.index.json"


@pytest.fixture
def old(tok, tmp_path):
    """Four shards: one for each token tensor, and two for the layer."""
    folder = tmp_path / "old"
    models.llama(SIZE).save_pretrained(folder, max_shard_size="5KB")
    tok.save_pretrained(folder)
    (folder / "optimizer.pt").write_bytes(b"not the model")
    (folder / "LICENSE").write_text("terms")
    assert len(list(folder.glob("*.safetensors"))) == 4
    return folder


def grow(folder, model=None):
    bench = Workbench(folder, model)
    bench.add("<a>")
    bench.set_role("eos", "<a>")
    bench.sync_model()
    return bench


def inodes(folder):
    return {path.name: path.stat().st_ino for path in folder.glob("*.safetensors")}


def errors_in(folder):
    return [found.code for found in Workbench(folder).check() if found.severity == "error"]


def test_in_place_only_the_shards_with_token_tensors_are_written(old):
    wanted = grow(old, AutoModelForCausalLM.from_pretrained(old)).model
    before, first_inodes = files_in(old), inodes(old)
    bench = grow(old)
    assert files_in(old) == before
    assert bench.model is None
    assert bench.summary().model.unsaved
    planned = bench.preview_save(old).replaced
    report = bench.save(old)

    index = json.loads((old / INDEX).read_text())
    with_rows = {
        index["weight_map"][name] for name in ("model.embed_tokens.weight", "lm_head.weight")
    }
    assert {name for name, inode in inodes(old).items() if inode != first_inodes[name]} == with_rows
    assert with_rows <= set(planned)
    assert index["metadata"]["total_size"] == 4 * wanted.num_parameters()
    assert (report.with_model, report.set_aside, report.notes) == (True, {}, [])
    assert not bench.summary().model.unsaved
    models.assert_same_model(AutoModelForCausalLM.from_pretrained(old), wanted)
    assert errors_in(old) == []


def test_an_undo_after_the_save_brings_the_old_model_back(old):
    before = AutoModelForCausalLM.from_pretrained(shutil.copytree(old, old.parent / "copy"))
    bench = grow(old)
    bench.save(old)
    for _ in bench.history:
        bench.undo()
    bench.save(old)
    models.assert_same_model(AutoModelForCausalLM.from_pretrained(old), before)
    assert len(AutoTokenizer.from_pretrained(old)) == SIZE


def test_a_mended_folder_is_saved_whole_under_a_new_name(old, tmp_path):
    before, new = files_in(old), tmp_path / "new"
    bench = Workbench(old)
    bench.sync_model(ids_only=True, stop_at=["<|turn|>"])
    bench.save(new, with_model=True)
    assert files_in(old) == before
    assert files_in(new).keys() >= before.keys() - {"optimizer.pt"}
    assert all(files_in(new)[name] == before[name] for name in inodes(old))
    assert not set(inodes(new).values()) & set(inodes(old).values())
    assert models.list_stops(AutoModelForCausalLM.from_pretrained(new)) == [991, 993]


def test_a_second_save_replaces_the_first_and_another_model_is_moved_aside(old, tmp_path):
    new = tmp_path / "new"
    grow(old).save(new, with_model=True)
    bench = grow(old)
    bench.add("<b>")
    bench.sync_model()
    assert bench.save(new, with_model=True).set_aside == {}

    trained = AutoModelForCausalLM.from_pretrained(new)
    trained.lm_head.weight.data[SIZE] += 1
    trained.save_pretrained(tmp_path / "trained", max_shard_size="5KB")
    shards = [path.read_bytes() for path in (tmp_path / "trained").glob("*.safetensors")]
    assert bench.save(tmp_path / "trained", with_model=True).set_aside
    assert all(shard in files_in(tmp_path / "trained").values() for shard in shards)


def test_without_the_model_no_id_outruns_the_stored_rows(old):
    report = grow(old).save(old, with_model=False)
    assert report.model_unsaved
    assert models.list_stops(AutoModelForCausalLM.from_pretrained(old)) == [991]


def test_the_script_of_a_sync_asks_for_the_model(old):
    bench = grow(old)
    names = {"tok": AutoTokenizer.from_pretrained(old), "model": old}
    exec(bench.to_code(), names)
    assert names["bench"].summary().model.rows == SIZE + 1


def test_a_new_folder_gets_the_licence_and_a_note_on_what_it_lacks(old, tmp_path):
    (old / "licence.txt").write_text("terms")
    report = grow(old).save(tmp_path / "new", with_model=True)
    assert "licence.txt" in report.written
    assert f"These files of {old} were not copied: optimizer.pt." in report.notes


def test_rows_are_never_joined_with_weights_that_changed_since(old):
    bench = grow(old)
    trained = models.llama(SIZE)
    trained.lm_head.weight.data += 1
    trained.save_pretrained(old, max_shard_size="5KB")
    before = files_in(old)
    for with_model in (True, None):
        with pytest.raises(SaveError, match="have changed since your sync"):
            bench.save(old, with_model=with_model)
    assert files_in(old) == before
    bench.sync_model()
    bench.save(old)
    saved = AutoModelForCausalLM.from_pretrained(old)
    assert saved.lm_head.weight[:SIZE].equal(trained.lm_head.weight)


def test_a_shard_that_is_written_wrong_stops_the_save(old, monkeypatch):
    def copy_unchanged(original, target, _new_tensors):
        shutil.copyfile(original, target)

    monkeypatch.setattr("tokview.saving.stored_model.rewrite_shard", copy_unchanged)
    before, bench = files_in(old), Workbench(old)
    bench.add("<a>")
    bench.sync_model()
    with pytest.raises(SaveError, match="has other values"):
        bench.save(old, with_model=True)
    assert files_in(old) == before


def test_a_pruned_copy_saved_over_its_source_keeps_the_old_weights(old):
    shards = [path.read_bytes() for path in old.glob("*.safetensors")]
    pruned = Workbench(old).pruned(["a small corpus"])
    assert pruned.save(old).set_aside
    assert all(shard in files_in(old).values() for shard in shards)
    assert len(AutoModelForCausalLM.from_pretrained(old).lm_head.weight) == pruned.size


def test_neighbours_and_untrained_rows_are_those_of_the_loaded_model(old):
    loaded = Workbench(
        AutoTokenizer.from_pretrained(old), AutoModelForCausalLM.from_pretrained(old)
    )
    files = Workbench(old)
    assert files.neighbors("<|eos|>").equals(loaded.neighbors("<|eos|>"))
    for bench in (files, loaded):
        bench.add("<a>")
        bench.sync_model()
    assert files.untrained().equals(loaded.untrained())
    assert "<a>" in files.untrained().token.tolist()


def test_the_fix_option_mends_a_matrix_that_is_too_small(tok, old):
    tok.add_tokens(["<late>"])
    tok.save_pretrained(old)
    assert errors_in(old) == ["embedding-too-small"]
    assert main(["check", str(old), "--fix"]) == 0
    assert len(AutoModelForCausalLM.from_pretrained(old).lm_head.weight) == SIZE + 1
    assert errors_in(old) == []


def test_the_fix_option_changes_weights_for_a_warning_only_if_told_to(tmp_path):
    tok = kinds.unigram()
    tok.pad_token = tok.eos_token
    tok.save_pretrained(tmp_path)
    ids = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), tok.eos_token_id)
    models.llama(len(tok), **ids).save_pretrained(tmp_path)
    weights = files_in(tmp_path)["model.safetensors"]
    main(["check", str(tmp_path), "--fix"])
    assert files_in(tmp_path)["model.safetensors"] == weights
    main(["check", str(tmp_path), "--fix", "--fixable", "pad-is-eos"])
    assert len(AutoModelForCausalLM.from_pretrained(tmp_path).lm_head.weight) == len(tok) + 1


@pytest.mark.exhaustive
def test_the_program_offers_and_makes_that_fix_although_it_hides_torch(tok, old):
    tok.add_tokens(["<late>"])
    tok.save_pretrained(old)
    command = [sys.executable, "-m", "tokview", "check", old]
    assert (
        "embedding-too-small [*]" in subprocess.run(command, capture_output=True, text=True).stdout
    )
    subprocess.run([*command, "--fix"], check=True)
    assert len(AutoModelForCausalLM.from_pretrained(old).lm_head.weight) == SIZE + 1


@pytest.mark.parametrize("dtype", ["int8", "float8_e4m3fn"])
def test_quantized_token_tensors_are_refused(tok, tmp_path, dtype):
    torch = models.need_torch()
    from safetensors.torch import load_file, save_file

    models.llama(SIZE).save_pretrained(tmp_path)
    tok.save_pretrained(tmp_path)
    tensors = {name: t.clone() for name, t in load_file(tmp_path / "model.safetensors").items()}
    tensors["lm_head.weight"] = tensors["lm_head.weight"].to(getattr(torch, dtype))
    save_file(tensors, tmp_path / "model.safetensors")
    bench = Workbench(tmp_path)
    with pytest.raises(EditError, match="quantized"):
        bench.pruned(["a small corpus"])
    bench.add("<a>")
    with pytest.raises(EditError, match="quantized"):
        bench.sync_model()


def test_a_loaded_model_takes_a_size_for_its_shards_and_files_do_not(old, tmp_path):
    bench, new = grow(old, AutoModelForCausalLM.from_pretrained(old)), tmp_path / "new"
    with pytest.raises(InputError, match="such as"):
        bench.save(new, with_model=True, max_shard_size="large")
    with pytest.raises(SaveError, match="for a loaded model"):
        grow(old).save(new, with_model=True, max_shard_size="70KB")
    assert not new.exists()
    bench.save(new, with_model=True, max_shard_size="70KB")
    assert len(inodes(new)) == 3
    models.assert_same_model(AutoModelForCausalLM.from_pretrained(new), bench.model)


def test_without_torch_rows_are_refused_and_a_folder_is_still_copied(tmp_path):
    folder = models.checkpoint(tmp_path / "old")
    script = f"""
import sys; sys.modules["torch"] = None
from tokview import EditError, Workbench
bench = Workbench({str(folder)!r})
bench.save({str(tmp_path / "new")!r}, with_model=True)
bench.add("<a>")
try:
    bench.sync_model()
except EditError as error:
    print(error)
"""
    assert "needs torch" in subprocess.check_output([sys.executable, "-c", script], text=True)
    assert files_in(tmp_path / "new")["model.safetensors"] == files_in(folder)["model.safetensors"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("stride", sweep([1, 9], quick=[9]))
def test_a_kill_at_any_step_leaves_the_old_model_or_the_new_one(old, tmp_path, stride):
    torch, outcomes = models.need_torch(), set()
    for step in count(0, stride):
        folder = shutil.copytree(old, tmp_path / str(step))
        bench = grow(folder)

        def work(step=step, folder=folder, bench=bench):
            torch.set_num_threads(1)  # A forked child has none of its parent's threads.
            fail_at(step, kill, pytest.MonkeyPatch())
            bench.save(folder)

        if not is_killed(work):
            break
        try:
            AutoModelForCausalLM.from_pretrained(folder)
        except (ValueError, OSError):
            outcomes.add("broken")
        recover(folder)
        if files_in(folder) == files_in(old):
            outcomes.add("old")
            continue
        outcomes.add("new")
        assert files_in(folder).keys() >= files_in(old).keys()
        model = AutoModelForCausalLM.from_pretrained(folder)
        assert len(model.lm_head.weight) == len(AutoTokenizer.from_pretrained(folder)) == SIZE + 1
    assert outcomes == {"old", "broken", "new"}


@pytest.mark.exhaustive
def test_a_hub_model_is_grown_and_saved_into_a_folder(tmp_path):
    models.need_torch()
    stock = AutoModelForCausalLM.from_pretrained(real.with_weights("gpt2"))
    bench = Workbench(real.HUB["gpt2"], real.HUB["gpt2"])
    bench.add("<a>")
    bench.sync_model()
    bench.save(tmp_path, with_model=True)
    loaded = Workbench(real.load("gpt2"), stock)
    loaded.add("<a>")
    loaded.sync_model()
    models.assert_same_model(AutoModelForCausalLM.from_pretrained(tmp_path), stock)
