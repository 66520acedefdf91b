"""A tokenizer against the files that it came from."""

import json
import shutil

import pytest
import sentencepiece
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from tests.support import real
from tests.support.models import put
from tests.support.needs import needs_v5
from tests.support.oracle import saved_bytes
from tokview import Workbench

CONFIG = "tokenizer_config.json"


@pytest.fixture
def folder(tok, tmp_path):
    tok.save_pretrained(str(tmp_path))
    return tmp_path


def finding(source, code):
    found = {one.code: one for one in Workbench(source).check()}
    assert "check-crashed" not in found, found["check-crashed"].evidence
    return found.get(code)


def two_templates(folder, file):
    put(folder / CONFIG, chat_template=None)  # Early releases save the tokenizer's own there.
    put(folder / file, chat_template="one")
    (folder / "chat_template.jinja").write_text("other")


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda f: put(f / "special_tokens_map.json", eos_token="<|turn|>"), "special_tokens_map"),
        (lambda f: put(f / "added_tokens.json", **{"<|turn|>": 1014}), "added_tokens.json"),
        (lambda f: two_templates(f, CONFIG), "different chat templates"),
        (lambda f: two_templates(f, "chat_template.json"), "chat_template.json"),
        (lambda f: shutil.copy(real.folder("mistral") / "tokenizer.model", f), "tokenizer.model"),
        (lambda f: put(f / "processor_config.json", image_token="<image>"), "processor_config"),
    ],
)
def test_files_disagree(folder, spoil, named):
    assert finding(folder, "files-disagree") is None
    spoil(folder)
    assert named in finding(folder, "files-disagree").message


def test_edits_that_are_saved_or_not_are_no_disagreement(folder):
    put(folder / "added_tokens.json", **{"<|turn|>": 993})
    bench = Workbench(folder)
    for name in ("<a>", "<b>"):
        bench.rename(993, name)
        bench.set_role("eos", name)
        assert finding(bench, "files-disagree") is None
        bench.save(folder)
        assert finding(bench, "files-disagree") is finding(folder, "files-disagree") is None


@pytest.mark.parametrize("key", ["add_eos_token", "do_lower_case"])
def test_setting_ignored(folder, key):
    before = AutoTokenizer.from_pretrained(folder)("Hi").input_ids
    assert finding(folder, "setting-ignored") is None
    put(folder / CONFIG, **{key: True})
    assert AutoTokenizer.from_pretrained(folder)("Hi").input_ids == before
    assert f"{key}: true" in finding(folder, "setting-ignored").message


def test_a_setting_that_is_made_to_work_is_no_longer_ignored(folder):
    put(folder / CONFIG, add_eos_token=True)
    bench = Workbench(folder)
    bench.configure(add_eos=True)
    bench.save(folder)
    assert finding(folder, "setting-ignored") is None
    assert AutoTokenizer.from_pretrained(folder)("Hi").input_ids[-1] == 991


def restored(folder, text):
    """The text's ids after the fix, a save and a load."""
    bench = Workbench(folder)
    before = saved_bytes(bench.tokenizer)
    with pytest.warns(UserWarning, match="generic class"):
        bench.fix(finding(bench, "pipeline-differs-from-file"))
    bench.undo()
    assert saved_bytes(bench.tokenizer) == before
    bench.redo()
    bench.save(folder)
    assert finding(folder, "pipeline-differs-from-file") is None
    return AutoTokenizer.from_pretrained(folder).encode(text, add_special_tokens=False)


@needs_v5
def test_the_pipeline_of_tokenizer_json_is_restored(copy_of):
    folder = copy_of("smollm2-short")
    text = finding(folder, "pipeline-differs-from-file").sample
    wanted = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    assert AutoTokenizer.from_pretrained(folder).encode(text) != wanted
    assert restored(folder, text) == wanted


@needs_v5
def test_the_pipeline_of_a_lone_sentencepiece_file_is_restored(tmp_path):
    folder = tmp_path
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the cat sat on a mat"] * 20),
        model_prefix=folder / "tokenizer",
        model_type="bpe",
        vocab_size=25,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    put(folder / CONFIG, tokenizer_class="LlamaTokenizer")
    text = finding(folder, "pipeline-differs-from-file").sample
    wanted = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model")).encode(text)
    assert AutoTokenizer.from_pretrained(folder).encode(text, add_special_tokens=False) != wanted
    assert restored(folder, text) == wanted


@needs_v5
def test_merges_that_were_converted_in_another_order_have_no_fix(copy_of):
    folder = copy_of("mistral")
    (folder / "tokenizer.json").unlink()
    assert finding(folder, "pipeline-differs-from-file").fix is None


def test_a_post_processor_whose_ids_are_not_those_of_its_names(folder):
    content = json.loads((folder / "tokenizer.json").read_text())
    text = json.dumps(content["post_processor"])
    for wrong in (991, 993, 5000):
        put(folder / "tokenizer.json", post_processor=json.loads(text.replace("990", str(wrong))))
        bench = Workbench(folder)
        assert bench.tokenizer("a").input_ids[0] == wrong
        bench.fix(finding(bench, "post-processor-stale"))
        assert bench.tokenizer("a").input_ids[0] == 990


def test_a_stale_post_processor_in_a_file_that_the_class_does_not_read(copy_of):
    folder = copy_of("roberta-short")
    stage = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["post_processor"]
    put(folder / "tokenizer.json", post_processor=stage | {"sep": ["</s>", 3]})
    assert finding(folder, "files-disagree") or finding(folder, "post-processor-stale")
