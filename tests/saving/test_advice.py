"""The way out that a refusal names is one that works."""

import json

import pytest
from tokenizers import normalizers
from transformers import AutoTokenizer

from tests.support import classes
from tests.support.needs import needs_v5
from tests.support.oracle import observed, round_trip
from tokview import SaveError, Workbench


def refusal(bench, folder, **options):
    with pytest.raises(SaveError) as caught:
        bench.save(folder, **options)
    return caught.value


def test_an_empty_folder_is_never_blamed(tok, bench, tmp_path):
    tok.padding_side = "middle"
    error = refusal(bench, tmp_path)
    assert error.remedy is None
    assert not any(words in str(error) for words in ("that folder", "empty folder", "check()"))


@pytest.mark.parametrize(
    ("pad", "way_out"), [("<new>", {}), ("!", {"promote": True})], ids=["missing", "ordinary"]
)
def test_the_add_that_it_names_makes_the_save_work(tok, bench, tmp_path, pad, way_out):
    tok.pad_token = pad
    assert ("add this one" if way_out else "add it first") in str(refusal(bench, tmp_path))
    bench.add([pad], **way_out)
    assert round_trip(bench).pad_token == pad


@needs_v5
def test_a_file_that_is_to_blame_is_named_and_the_class_is_kept(tmp_path):
    tok, _ = classes.build("BertTokenizer", tmp_path / "source")
    (folder := tmp_path / "out").mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "qwen2"}))
    error = refusal(Workbench(tok), folder)
    assert "config.json in that folder" in str(error)
    assert error.remedy is None
    assert observed(round_trip(Workbench(tok))) == observed(tok)


@needs_v5
def test_the_generic_class_is_offered_where_only_it_works(tmp_path):
    tok, _ = classes.build("BertTokenizer", tmp_path / "source")
    tok.backend_tokenizer.normalizer = normalizers.NFKC()
    bench = Workbench(tok)
    assert refusal(bench, tmp_path / "out").remedy == "generic_class"
    bench.save(tmp_path / "out", generic_class=True)
    assert observed(AutoTokenizer.from_pretrained(tmp_path / "out")) == observed(tok)
