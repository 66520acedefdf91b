import json

import pytest
from tokenizers import Tokenizer, normalizers, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from tests.support import real, small
from tests.support.needs import CUSTOM_ROLES, needs_v5
from tests.support.oracle import files_in, observed, round_trip, saved_bytes
from tests.support.sweeps import sweep
from tokview import SaveError, Workbench

FOLDERS = sorted({*real.STOCK, *real.SHORT})


@pytest.mark.parametrize("name", sweep(FOLDERS, quick=[*real.SHORT, "bert"]))
def test_a_stock_tokenizer_saves_in_place_and_nothing_else_is_touched(name, copy_of):
    folder = copy_of(name)
    (folder / "model.safetensors").write_bytes(b"weights")
    before, tok = files_in(folder), AutoTokenizer.from_pretrained(folder)
    report = Workbench(tok).save(folder)
    after = files_in(folder)
    assert set(after) == (set(before) | set(report.written)) - set(report.removed)
    assert {n for n in after if after[n] != before.get(n)} <= set(report.written)
    assert after["model.safetensors"] == b"weights"
    assert report.set_aside == {}
    assert observed(AutoTokenizer.from_pretrained(folder)) == observed(tok)


def test_stale_files_cannot_bring_back_a_role_a_token_or_a_template(copy_of):
    folder = copy_of("smollm2-short")
    bench = Workbench(AutoTokenizer.from_pretrained(folder))
    (folder / "added_tokens.json").write_text('{"<old>": 4000}')
    (folder / "chat_template.jinja").write_text("old")
    (folder / "additional_chat_templates").mkdir()
    (folder / "additional_chat_templates/rag.jinja").write_text("old")
    (folder / "additional_chat_templates/notes.txt").write_text("mine")
    bench.set_role("pad_token", "<|endoftext|>")
    bench.configure(chat_template=None)
    bench.rename("<repo_name>", "<tool>")
    report = bench.save(folder)

    loaded = AutoTokenizer.from_pretrained(folder)
    assert (loaded.pad_token_id, loaded.chat_template, len(loaded)) == (0, None, 4000)
    assert {"added_tokens.json", "additional_chat_templates/rag.jinja"} <= set(report.removed)
    assert (folder / "additional_chat_templates/notes.txt").read_text() == "mine"
    assert json.loads((folder / "vocab.json").read_text(encoding="utf-8"))["<tool>"] == 3
    assert any("pad_token_id is 2, not 0" in note for note in report.notes)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("whisper-short", "normalizer.json"),
        ("mistral-short", "tokenizer.model"),
        ("t5-short", "spiece.model"),
    ],
)
def test_side_files_are_carried_over(name, file, stock, tmp_path):
    Workbench(stock(name)).save(tmp_path)
    assert (tmp_path / file).stat().st_size > 10_000


def test_plain_assignments_are_saved_as_they_are_live(tok, bench):
    tok.add_tokens(["<audio>"])
    tok.audio_token, tok.pad_token, tok.padding_side = "<audio>", "<|pad|>", "left"
    before = saved_bytes(tok)
    loaded = round_trip(bench)
    assert (loaded.pad_token, loaded.padding_side) == ("<|pad|>", "left")
    if CUSTOM_ROLES:
        assert loaded.audio_token_id == 1014
    assert saved_bytes(tok) == before


@pytest.mark.parametrize(
    ("pad", "way_out"), [("<filler>", "not in the vocabulary: add it"), ("!", "promotes it")]
)
def test_a_mismatch_names_the_difference_and_the_way_out(tok, bench, tmp_path, pad, way_out):
    tok.pad_token = pad
    with pytest.raises(SaveError, match=way_out) as caught:
        bench.save(tmp_path / "new" / "folder")
    assert repr(pad) in str(caught.value).splitlines()[1]
    assert files_in(tmp_path) == {}


@needs_v5
def test_a_normalizer_that_the_class_discards_needs_the_generic_class(copy_of):
    folder = copy_of("bert-short")
    before, tok = files_in(folder), AutoTokenizer.from_pretrained(folder)
    tok.backend_tokenizer.normalizer = normalizers.NFC()
    with pytest.raises(SaveError, match=r"(?s)normalizer.*generic_class=True"):
        Workbench(tok).save(folder)
    assert files_in(folder) == before
    Workbench(tok).save(folder, generic_class=True)
    assert observed(AutoTokenizer.from_pretrained(folder)) == observed(tok)


@needs_v5
def test_a_config_beside_it_that_overrides_the_class_is_caught(tok, bench, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "qwen2"}')
    tok.save_pretrained(tmp_path / "plain")
    (tmp_path / "plain/config.json").write_text('{"model_type": "qwen2"}')
    overridden = AutoTokenizer.from_pretrained(tmp_path / "plain")
    assert observed(overridden) != observed(tok)
    with pytest.raises(SaveError, match=r"config\.json"):
        bench.save(tmp_path)


@needs_v5
def test_the_report_says_when_the_pipeline_is_not_the_files(stock, tmp_path):
    [note] = Workbench(stock("smollm2")).save(tmp_path, generic_class=True).notes[:1]
    assert note.startswith("The saved pre_tokenizer differs")
    assert r"'x  1\n\n2'" in note


def test_truncation_of_a_tokenizer_that_has_no_file_is_a_note(tmp_path):
    tok = small.wordpiece()
    tok("a b c d e f", truncation=True, max_length=4)
    [note] = Workbench(tok).save(tmp_path).notes
    assert "truncation baked in" in note


def test_split_special_tokens_and_a_prefix_space_survive(tok, bench):
    tok.backend_tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    bench.configure(split_special_tokens=True)
    assert observed(round_trip(bench)) == observed(tok)


def test_a_python_pre_tokenizer_can_be_tried_but_not_saved(tok, bench, tmp_path):
    class Spaces:
        def pre_tokenize(self, text):
            text.split(lambda _, part: part.split(" ", "removed"))

    tok.backend_tokenizer.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(Spaces())
    bench.add("<a>")
    assert bench.encode("a b<a>").ids == tok("a b<a>").input_ids
    with pytest.raises(SaveError, match="pre_tokenizer is written in Python"):
        bench.save(tmp_path)


def test_links_are_replaced_and_their_targets_never_written(bench, tmp_path):
    bench.save(tmp_path / "blobs")
    before = files_in(tmp_path / "blobs")
    (tmp_path / "out").mkdir()
    for name in before:
        (tmp_path / "out" / name).symlink_to(tmp_path / "blobs" / name)
    [id_] = bench.add("<a>")
    bench.save(tmp_path / "out")
    assert files_in(tmp_path / "blobs") == before
    assert Tokenizer.from_file(str(tmp_path / "out/tokenizer.json")).token_to_id("<a>") == id_


def test_a_hub_cache_is_refused_even_through_a_link(bench, tmp_path):
    snapshot = tmp_path / "hub/models--me--mine/snapshots/abc"
    snapshot.mkdir(parents=True)
    (tmp_path / "link").symlink_to(snapshot)
    for path in (snapshot, tmp_path / "link"):
        with pytest.raises(SaveError, match="Hugging Face cache"):
            bench.save(path)
    assert files_in(snapshot) == {}


def test_code_in_the_destination_is_never_run(bench, tmp_path):
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    auto_map = {"AutoConfig": "custom.Config", "AutoTokenizer": ["custom.Tok", "custom.Tok"]}
    for name in ("config.json", "tokenizer_config.json"):
        (tmp_path / name).write_text(json.dumps({"model_type": "mine", "auto_map": auto_map}))
    bench.save(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_subclass_is_verified_with_itself(tok, tmp_path):
    class Mine(PreTrainedTokenizerFast):
        pass

    bench = Workbench(Mine.from_pretrained(tok.name_or_path))
    bench.add("<a>")
    assert "verified with Mine" in bench.save(tmp_path).notes[0]


def test_input_names_and_whispers_language_are_saved_as_they_are_live():
    tok = real.load("whisper-short")
    tok.set_prefix_tokens(language="de", task="transcribe")
    tok.model_input_names = ["input_ids"]
    loaded = round_trip(Workbench(tok))
    assert loaded.get_decoder_prompt_ids() == tok.get_decoder_prompt_ids()
    assert loaded.model_input_names == ["input_ids"]
