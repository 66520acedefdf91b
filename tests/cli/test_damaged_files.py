"""A damaged file gives one line or a finding, and never a traceback or a Rust panic."""

import base64
import json
import os
import random

import pytest
from tokenizers import normalizers

from tests.support import classes, configs, gguf_files, small
from tokview import InputError, Workbench, cli
from tokview.backends.library_errors import hide_panics
from tokview.formats.sentencepiece_file import check_character_map, parse_model

ODD_VALUES = [None, True, -1, 2**70, "", "x" * 300, "\ud800", [], [[1]], {}, {"a": [[]]}]
CONFIGS = {
    "config.json": {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "vocab_size": 9},
    "adapter_config.json": {"trainable_token_indices": [1], "task_type": "CAUSAL_LM"},
    "model.safetensors.index.json": {"weight_map": {"a": "model-00001-of-00001.safetensors"}},
    "chat_template.json": {"chat_template": [{"name": "default", "template": "a"}]},
    "tokenizer_config.json": {"chat_template": [{"name": "default", "template": "a"}]},
}


@pytest.fixture
def check(capfd, caplog):
    # It logs odd values as they are, and xdist cannot send a lone surrogate.
    caplog.set_level("CRITICAL", logger="transformers")

    def run(source):
        capfd.readouterr()
        code = cli.main(["check", str(source)])
        out, err = capfd.readouterr()
        assert len(err.splitlines()) == (1 if code == 2 else 0), err
        assert "check-crashed" not in out, caplog.text
        return code, out + err

    return run


def variants(value):
    """The value with one part, at any depth, replaced by an odd one."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        yield from (value | {key: one} for key in value for one in variants(value[key]))
    elif isinstance(value, list):
        yield from ([one] for one in variants(value[0]))


@pytest.mark.parametrize("name", CONFIGS)
def test_any_value_in_a_config(tmp_path, check, name):
    small.unigram().save_pretrained(tmp_path)
    generic = {"tokenizer_class": "PreTrainedTokenizerFast"}
    for content in variants(CONFIGS[name]):
        is_merged = name == "tokenizer_config.json" and isinstance(content, dict)
        configs.write(tmp_path, generic | content if is_merged else content, name)
        check(tmp_path)


def character_map():
    return parse_model(classes._sentencepiece("unigram")[0]).normalizer_spec.precompiled_charsmap


def flipped(data, at, bit):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


def sources_with_map(folder, data):
    model = parse_model(classes._sentencepiece("unigram")[0])
    model.normalizer_spec.precompiled_charsmap = data
    (folder / "slow").mkdir()
    (folder / "slow/spiece.model").write_bytes(model.SerializeToString())
    configs.write(folder / "slow", {"tokenizer_class": "T5Tokenizer"})
    small.unigram().save_pretrained(folder / "fast")
    content = json.loads((folder / "fast/tokenizer.json").read_text(encoding="utf-8"))
    step = {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(data).decode()}
    content["normalizer"] = {"type": "Sequence", "normalizers": [step]}
    configs.write(folder / "fast", content, "tokenizer.json")
    keys = {"model": "t5", "tokens": ["<pad>", "</s>", "<unk>"], "precompiled_charsmap": data}
    return [
        folder / "slow",
        folder / "slow/spiece.model",
        folder / "fast",
        configs.write(folder, content, "alone.json"),
        gguf_files.write(folder / "a.gguf", **keys),
    ]


@pytest.mark.parametrize(("at", "bit"), [(3, 6), (7, 6), (-2, 7)], ids=["size", "trie", "text"])
def test_a_damaged_map_of_characters_in_every_format(tmp_path, check, at, bit):
    for source in sources_with_map(tmp_path, flipped(character_map(), at, bit)):
        code, said = check(source)
        assert (code, "its map of characters" in said) == (2, True), source


def test_a_map_that_passes_never_makes_the_library_panic():
    sound, chance, passed = character_map(), random.Random(0), 0
    text = " ".join(map(chr, [*range(1, 0x3400), *range(0xFB00, 0xFFF0)]))
    for _ in range(40):
        data = flipped(sound, chance.randrange(len(sound)), chance.randrange(8))
        try:
            check_character_map("a", data)
        except InputError:
            continue
        normalizers.Precompiled(data).normalize_str(text)
        passed += 1
    assert 0 < passed < 40


def test_a_panic_in_a_check_is_a_finding(tmp_path, check):
    content = json.loads(small.unigram().backend_tokenizer.to_str())
    content["post_processor"]["special_tokens"] = {}
    code, said = check(configs.write(tmp_path, content, "alone.json"))
    assert (code, "cannot-encode" in said) == (1, True)


def test_other_output_is_passed_on(capfd):
    with hide_panics(), hide_panics():
        os.write(2, b"during\n")
    os.write(2, b"after\n")
    assert capfd.readouterr().err == "during\nafter\n"


def test_a_side_file_whose_piece_is_not_utf8(tmp_path, check):
    folder = classes.sentencepiece_folder(tmp_path / "llama")
    data = (folder / "tokenizer.model").read_bytes()
    (folder / "tokenizer.model").write_bytes(data.replace("▁".encode(), b"\xff\xff\xff", 1))
    check(folder)


def test_an_added_token_without_content(tmp_path):
    folder = classes.sentencepiece_folder(tmp_path / "llama")
    content = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    del content["added_tokens"][-1]["content"]
    configs.write(folder, content, "tokenizer.json")
    with pytest.raises(InputError, match="needs an id and a content"):
        Workbench(folder)
