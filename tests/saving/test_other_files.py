"""What a save does to the files that are in the folder already."""

import shutil
import stat

import pytest
from transformers import AutoTokenizer

from tests.support import classes
from tests.support.oracle import files_in, observed
from tokview import Workbench, example_tokenizer

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"


@pytest.fixture
def llama(tmp_path):
    return classes.sentencepiece_folder(tmp_path / "llama")


def test_files_that_the_saved_class_never_reads_stay(bench, tmp_path):
    for name in ("vocab.txt", "vocab.json", "merges.txt", "normalizer.json", "spiece.model"):
        (tmp_path / name).write_text(f"my own {name}")
    before = files_in(tmp_path)
    report = bench.save(tmp_path)
    assert before.items() <= files_in(tmp_path).items()
    assert (report.removed, report.set_aside) == ([], {})


def test_a_word_list_with_the_name_of_a_vocabulary_is_kept_aside(stock, tmp_path):
    (tmp_path / "vocab.txt").write_text("my words")
    report = Workbench(stock("bert-short")).save(tmp_path)
    assert (tmp_path / report.set_aside["vocab.txt"]).read_text() == "my words"


@pytest.mark.parametrize(
    ("name", "file"),
    [("bert-short", "vocab.txt"), ("gpt2-short", "vocab.json"), ("gpt2-short", "merges.txt")],
)
def test_so_is_one_beside_this_very_tokenizer(name, file, copy_of):
    folder = copy_of(name)
    bench = Workbench(folder)
    (folder / file).write_text('{"mine": 1}')
    report = bench.save(folder)
    assert (folder / report.set_aside[file]).read_text() == '{"mine": 1}'


def test_the_plan_says_beforehand_what_the_report_says_afterwards(bench, llama):
    bench.configure(chat_template=None)
    (llama / "chat_template.jinja").write_text("old")
    before, plan = files_in(llama), bench.preview_save(llama)
    assert files_in(llama) == before
    report = bench.save(llama)
    assert plan.set_aside == report.set_aside
    assert set(report.removed) == {"chat_template.jinja", "tokenizer.model"}
    assert set(plan.set_aside) == {*report.removed, "tokenizer.json", "tokenizer_config.json"}
    assert plan.replaced == [] and "another tokenizer" in plan.other_tokenizer
    for name, kept in report.set_aside.items():
        assert (llama / kept).read_bytes() == before[name]
        assert f"{name} aside to {kept}" in repr(plan)
        assert f"{name} aside to {kept}" in repr(report)
    assert observed(AutoTokenizer.from_pretrained(llama)) == observed(bench.tokenizer)


def test_a_file_that_was_set_aside_is_never_overwritten(bench, tmp_path):
    bench.configure(chat_template=None)
    for text in ("first", "second"):
        (tmp_path / "chat_template.jinja").write_text(text)
        bench.save(tmp_path)
    assert sorted(path.read_text() for path in tmp_path.glob("*.bak")) == ["first", "second"]


@pytest.mark.parametrize("is_seen_before", [False, True])
def test_the_sentencepiece_file_stays_when_the_origin_cannot_be_found(
    llama, monkeypatch, is_seen_before
):
    model = (llama / "tokenizer.model").read_bytes()
    monkeypatch.chdir(llama.parent)
    tok = AutoTokenizer.from_pretrained("llama")
    bench = Workbench(tok) if is_seen_before else None
    moved = llama.rename(llama.with_name("moved"))
    monkeypatch.chdir(moved)
    (bench or Workbench(tok)).save(".")
    assert (moved / "tokenizer.model").read_bytes() == model


def test_a_subfolder_takes_its_own_side_files_and_not_its_parents(llama, tmp_path):
    example_tokenizer().save_pretrained(llama / "plain")
    plain = AutoTokenizer.from_pretrained(str(llama), subfolder="plain")
    assert "tokenizer.model" not in Workbench(plain).save(tmp_path / "one").written

    example_tokenizer().save_pretrained(tmp_path / "parent")
    shutil.copytree(llama, tmp_path / "parent" / "inner")
    inner = AutoTokenizer.from_pretrained(str(tmp_path / "parent"), subfolder="inner")
    assert "tokenizer.model" in Workbench(inner).save(tmp_path / "two").written


def test_modes_are_kept(bench, tmp_path):
    written = bench.save(tmp_path).written
    for name in written:
        (tmp_path / name).chmod(0o640)
    bench.add("<a>")
    bench.save(tmp_path)
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in written} == {0o640}


def test_a_pointer_is_not_carried_over_as_if_it_were_the_file(llama, tmp_path):
    (llama / "tokenizer.model").write_text(LFS_POINTER)
    report = Workbench(llama).save(tmp_path / "out")
    assert "tokenizer.model" not in report.written
    assert any("Git LFS pointer" in note for note in report.notes)
