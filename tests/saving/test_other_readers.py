"""For every reader of the folder, a save changes only what the edits changed."""

import json
import shutil

import pytest
from tokenizers import Tokenizer, normalizers, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from tests.support import models, real
from tests.support.needs import needs_v5
from tests.support.sweeps import short_and_whole
from tokview import Workbench, diff, example_tokenizer

TEXTS = ["x  1\n\n2", " Hello,  wörld 12345", "a\tb ☃ 🦩", "<s>hi</s> there"]


def in_file(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


def ids_of_each_reader(folder):
    loaded = AutoTokenizer.from_pretrained(str(folder))
    return loaded(TEXTS).input_ids, [one.ids for one in in_file(folder).encode_batch(TEXTS)]


def change_file(folder, change):
    change(backend := in_file(folder))
    backend.save(str(folder / "tokenizer.json"))


def as_its_makers_ship_it(backend):
    marks = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    backend.normalizer, backend.pre_tokenizer = normalizers.Sequence(marks), None


@pytest.mark.parametrize("name", short_and_whole(["smollm2", "mistral", "t5", "bert"]))
def test_a_stock_tokenizer_with_a_new_token_gives_every_reader_its_old_ids(name, copy_of, tmp_path):
    folder = copy_of(name)
    if name.startswith("mistral"):
        change_file(folder, as_its_makers_ship_it)
    before, bench = ids_of_each_reader(folder), Workbench(folder)
    [new] = bench.add("<audio>")
    for place in (tmp_path / "new", folder):
        assert bench.save(place).set_aside == {}
        assert ids_of_each_reader(place) == before
        assert in_file(place).token_to_id("<audio>") == new


def test_unigram_scores_keep_their_last_bit(copy_of):
    def scores():
        return json.loads((folder / "tokenizer.json").read_text("utf-8"))["model"]["vocab"]

    folder = copy_of("t5")
    before = scores()
    Workbench(PreTrainedTokenizerFast.from_pretrained(str(folder))).save(folder)
    assert scores() == before


@pytest.fixture
def rebuilt(tok, tmp_path):
    """A folder whose file has a stage and a model option that its class may drop."""
    tok.save_pretrained(str(folder := tmp_path / "in"))
    models.put(
        folder / "tokenizer_config.json", tokenizer_class="GPT2Tokenizer", unk_token="<|eos|>"
    )

    def change(backend):
        digits = pre_tokenizers.Digits(individual_digits=True)
        backend.pre_tokenizer = pre_tokenizers.Sequence([digits, backend.pre_tokenizer])
        backend.model.byte_fallback = True

    change_file(folder, change)
    return folder


def test_a_pruned_copy_keeps_the_files_stages_and_options(rebuilt, tmp_path):
    saved = Workbench(rebuilt).pruned(TEXTS).save(tmp_path / "out").path
    assert "Digits" in str(in_file(saved).pre_tokenizer) and in_file(saved).model.byte_fallback


def test_the_files_stages_outlast_the_file(rebuilt, tmp_path):
    bench = Workbench(rebuilt)
    shutil.rmtree(rebuilt)
    assert "Digits" in str(in_file(bench.save(tmp_path / "out").path).pre_tokenizer)


def test_the_files_padding_follows_edits_and_its_truncation_stays(tok, tmp_path):
    tok.pad_token = "<|pad|>"
    tok("a", truncation=True, padding="max_length", max_length=8)
    tok.save_pretrained(str(tmp_path))
    bench = Workbench(tmp_path)
    bench.set_role("pad", "<|reserved_0|>")
    bench.configure(padding_side="left")
    saved = in_file(bench.save(tmp_path).path)
    assert saved.encode("a").ids[:6] == [994] * 6 and len(saved.encode("a " * 20).ids) == 8


@needs_v5
def test_an_option_that_the_user_loaded_with_reaches_the_file(rebuilt, tmp_path):
    tok = AutoTokenizer.from_pretrained(str(rebuilt), add_prefix_space=True)
    saved = Workbench(tok).save(tmp_path / "out").path
    assert in_file(saved).encode("hello", add_special_tokens=False).tokens == ["Ġhello"]


def test_a_call_neither_bakes_truncation_in_nor_takes_the_files_out(tok, tmp_path):
    tok("a b c d e f", truncation=True, max_length=4)
    report = Workbench(tok).save(folder := tmp_path / "in")
    assert in_file(folder).truncation is None and "keeps its own truncation" in report.remarks[0]
    change_file(folder, lambda backend: backend.enable_truncation(128))
    bench = Workbench(folder)
    bench.tokenizer("a call")
    assert in_file(bench.save(tmp_path / "kept").path).truncation["max_length"] == 128
    bench.clear_truncation()
    assert in_file(bench.save(tmp_path / "cleared").path).truncation is None


def test_the_converter_finds_added_tokens_beside_a_custom_role(copy_of):
    bench = Workbench(folder := copy_of("mistral-short"))
    bench.add(["<audio>", "<end_of_audio>"])
    bench.set_role("audio_token", "<audio>")
    bench.save(folder)
    listed = json.loads((folder / "added_tokens.json").read_text())
    assert listed == {"<audio>": 4572, "<end_of_audio>": 4573}


def test_a_diff_of_folders_compares_their_files(rebuilt, tmp_path):
    other = shutil.copytree(rebuilt, tmp_path / "other")
    assert not diff(rebuilt, other)

    def change(backend):
        backend.pre_tokenizer = example_tokenizer().backend_tokenizer.pre_tokenizer
        backend.enable_truncation(8)

    change_file(other, change)
    subjects = {change.subject.removeprefix("tokenizer.json ") for change in diff(rebuilt, other)}
    assert {"pre_tokenizer", "truncation"} <= subjects


def test_a_diff_of_folders_sees_side_files(copy_of):
    (folder := copy_of("smollm2-short")).joinpath("merges.txt").write_text("#version: 0.2\n")
    assert [change.subject for change in diff(real.folder("smollm2-short"), folder)] == [
        "merges.txt"
    ]
    (folder := copy_of("mistral-short")).joinpath("tokenizer.model").unlink()
    assert diff(real.folder("mistral-short"), folder)["files"][0].subject == "tokenizer.model"
