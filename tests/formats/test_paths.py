"""Which names are paths, and folders that have no config."""

import json

import pytest
import sentencepiece

from tests.support import classes, configs
from tokview import InputError, Workbench
from tokview.formats.hf import hub

MISTYPED = [
    "out/tokenizer.jsn",
    "out/mine.josn",
    "./nope",
    "model.gguf",
    "model.guf",
    "dir/tokenizer.json",
    "dir/spiece.model",
    "tokenizer.model.v3",
    "vocab.txt",
    "here/notes.yaml",
    "runs/a/checkpoint-500",
    "out/",
    "my tokenizer",
    "C:\\models\\mine",
    "~nobody-of-this-name/mine",
    "x" * 300,
]
ON_THE_HUB = [
    "gpt2",
    "Qwen/Qwen2.5-0.5B",
    "here/whisper-tiny.en",
    "microsoft/Phi-3.5-mini-instruct",
    "mistralai/Mistral-7B-v0.3",
    "ggerganov/whisper.cpp",
    "unsloth/Llama-3.2-1B-GGUF",
    "hf-internal-testing/llama-tokenizer",
]


class AskedTheHubError(BaseException):
    pass


@pytest.fixture
def no_hub(tmp_path, monkeypatch):
    def ask(*_arguments, **_options):
        raise AskedTheHubError

    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("transformers.utils.cached_file", ask)


@pytest.mark.parametrize("name", MISTYPED, ids=lambda name: name[:30])
def test_a_mistyped_path_is_not_asked_of_the_hub(tok, no_hub, name):
    with pytest.raises(InputError, match="no file or folder at"):
        Workbench(name)
    with pytest.raises(InputError, match="no such file or folder"):
        Workbench(tok, name)


@pytest.mark.parametrize("name", ON_THE_HUB)
def test_a_hub_name_is(tok, no_hub, name):
    with pytest.raises(AskedTheHubError):
        Workbench(name)
    with pytest.raises(AskedTheHubError):
        Workbench(tok, name)


def test_a_cached_repository_may_be_named_like_a_file(monkeypatch):
    assert not hub.is_hub_name("me/tiny.model")
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_: "config.json")
    assert hub.is_hub_name("me/tiny.model")


@pytest.mark.parametrize("has_marker", [False, True])
def test_vocab_json_and_merges_txt_open_with_their_own_ids(tok, tmp_path, has_marker):
    tok.backend_tokenizer.model.save(str(tmp_path))
    vocabulary = json.loads((tmp_path / "vocab.json").read_text(encoding="utf-8"))
    if has_marker:
        vocabulary["<|endoftext|>"] = len(vocabulary)
        configs.write(tmp_path, vocabulary, "vocab.json")
    bench, text = Workbench(tmp_path), "The café's  12 cats\n"
    assert bench.encode(text).ids == tok(text, add_special_tokens=False).input_ids
    assert bench.tokenizer.get_vocab() == vocabulary
    assert bench.tokenizer.eos_token == ("<|endoftext|>" if has_marker else None)
    bench.add("<a>")
    bench.save(tmp_path)
    assert Workbench(tmp_path).tokenizer.get_vocab() == vocabulary | {"<a>": len(vocabulary)}


@pytest.mark.parametrize("vocabulary", [{"a": 0}, {"Ġ": 0, "a": 1, "a</w>": 2}])
def test_another_kind_of_vocab_json_is_not_guessed_at(tmp_path, vocabulary):
    configs.write(tmp_path, vocabulary, "vocab.json")
    (tmp_path / "merges.txt").write_text("#version: 0.2\n")
    with pytest.raises(InputError, match="does not say how it splits"):
        Workbench(tmp_path)


@pytest.mark.parametrize("version", ["v1", "v3", "v7m1", "v11"])
@pytest.mark.parametrize("beside", ["params.json", "config.json"])
def test_a_versioned_sentencepiece_file_opens_from_its_folder(tmp_path, version, beside):
    data = classes._sentencepiece("bpe")[0]
    (tmp_path / f"tokenizer.model.{version}").write_bytes(data)
    configs.write(tmp_path, {"model_type": "mistral"}, beside)
    theirs = sentencepiece.SentencePieceProcessor(model_proto=data)
    assert Workbench(tmp_path).encode("the cat").ids == theirs.encode("the cat")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("tokenizer_config.json", lambda data: b"[]"),
        ("tokenizer.json", lambda data: b"\xef\xbb\xbf" + data),
        ("tokenizer.json", lambda data: data.decode().encode("utf-16")),
    ],
)
def test_a_folder_that_does_not_load_names_its_damaged_file(tok, tmp_path, name, damage):
    tok.save_pretrained(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=name):
        Workbench(tmp_path)
