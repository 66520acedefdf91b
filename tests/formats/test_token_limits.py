"""Every reader refuses a token past the limit before the library can overflow its stack on it."""

import base64
import json
import random

import pytest

from tests.support import classes, configs, gguf_files, small
from tokview import LimitError, Workbench
from tokview.core import limits
from tokview.formats import assembly as merging
from tokview.formats.hf import screening
from tokview.formats.sentencepiece_file import parse_model

BYTES = [bytes([byte]) for byte in range(256)]


def gguf_of(model):
    def write(folder, token):
        keys = {"tokens": ["<pad>", "</s>", "<unk>", "a", token], "merges": ["a a"]}
        return gguf_files.write(folder / "a.gguf", model=model, unknown_token_id=2, **keys)

    return write


def encoded(*tokens):
    return [base64.b64encode(data).decode() for data in (*BYTES, *map(str.encode, tokens))]


def rank_file(folder, *tokens, name="a.tiktoken"):
    lines = (f"{text} {rank}\n" for rank, text in enumerate(encoded(*tokens)))
    (folder / name).write_text("".join(lines))
    return folder / name


def tekken(folder, token):
    vocab = [{"rank": rank, "token_bytes": text} for rank, text in enumerate(encoded(token))]
    config = {"pattern": r"\S+|\s+", "default_num_special_tokens": 3, "default_vocab_size": 260}
    return configs.write(folder, {"config": config, "vocab": vocab}, "tekken.json")


def in_tokenizer_file(kind, *, is_added=False, is_alone=False):
    def write(folder, token):
        small.BY_MODEL[kind]().save_pretrained(folder)
        content = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
        vocab = content["model"]["vocab"]
        if is_added:
            content["added_tokens"].append(content["added_tokens"][0] | {"content": token})
        elif kind == "Unigram":
            vocab.append([token, -9.0])
        else:
            vocab[token] = len(vocab)
        path = configs.write(folder, content, "alone.json" if is_alone else "tokenizer.json")
        return path if is_alone else folder

    return write


def vocab_txt(folder, token):
    (folder / "vocab.txt").write_text(f"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n{token}\n")
    return configs.write(folder, {"tokenizer_class": "BertTokenizer"}).parent


def vocab_json(folder, token):
    (folder / "merges.txt").write_text("#version: 0.2\n")
    return configs.write(folder, {"Ġ": 0, "a": 1, token: 2}, "vocab.json").parent


def in_config(folder, token):
    small.unigram().save_pretrained(folder)
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": token}
    return configs.write(folder, config).parent


def sentencepiece_file(folder, token):
    model = parse_model(classes._sentencepiece("unigram")[0])
    model.pieces[-1].piece = token
    (folder / "spiece.model").write_bytes(model.SerializeToString())
    return folder / "spiece.model"


def sentencepiece_folder(folder, token):
    sentencepiece_file(folder, token)
    return configs.write(folder, {"tokenizer_class": "T5Tokenizer"}).parent


WRITERS = {
    **{f"gguf {model}": gguf_of(model) for model in ("gpt2", "llama", "t5", "gemma4")},
    **{f"folder {kind}": in_tokenizer_file(kind) for kind in small.BY_MODEL},
    **{f"file {kind}": in_tokenizer_file(kind, is_alone=True) for kind in small.BY_MODEL},
    "added": in_tokenizer_file("Unigram", is_added=True),
    "tiktoken": rank_file,
    "tekken": tekken,
    "vocab.txt": vocab_txt,
    "vocab.json": vocab_json,
    "config": in_config,
}
#: They do not keep a token of the greatest length: it gains a "##", or SentencePiece refuses it.
OTHER_WRITERS = {
    "gguf bert": gguf_of("bert"),
    "sentencepiece": sentencepiece_file,
    "sentencepiece folder": sentencepiece_folder,
}


def opened(path):
    return Workbench(path, pattern="llama3" if path.suffix == ".tiktoken" else None)


@pytest.mark.parametrize("name", [*WRITERS, *OTHER_WRITERS])
def test_a_token_past_the_limit_is_refused(tmp_path, name):
    path = (WRITERS | OTHER_WRITERS)[name](tmp_path, "q" * 10_001)
    with pytest.raises(LimitError, match=r"token in .* is 10,001; the limit is 10,000"):
        opened(path)


@pytest.mark.parametrize("name", WRITERS)
def test_a_token_at_the_limit_opens(tmp_path, name):
    token = "q" * 10_000
    assert token in opened(WRITERS[name](tmp_path, token)).tokenizer.get_vocab()


def test_implied_merges_are_all_cuts_into_two_tokens():
    chance = random.Random(0)
    tokens = {"".join(chance.choices("ab", k=chance.randint(1, 7))): 0 for _ in range(150)}
    cuts = [(text, text[:at], text[at:]) for text in tokens for at in range(1, len(text))]
    expected = [cut for cut in cuts if cut[1] in tokens and cut[2] in tokens]
    assert len(expected) > 100
    assert list(merging.find_implied_merges(tokens)) == expected


def test_tokens_that_imply_too_many_merges_are_refused(tmp_path):
    path = rank_file(tmp_path, *("a" * length for length in range(2, 500)))
    with pytest.raises(LimitError, match="limit of 30,000,000 characters"):
        opened(path)


def test_a_folder_for_transformers_to_convert_has_few_long_tokens(tmp_path):
    rank_file(tmp_path, *(f"{n}{'a' * 1000}" for n in range(101)), name="tokenizer.model")
    configs.write(tmp_path, {"tokenizer_class": "PreTrainedTokenizerFast"})
    with pytest.raises(LimitError, match="is 101; the limit is 100"):
        Workbench(tmp_path)


@pytest.mark.parametrize("write", [gguf_of("t5"), in_tokenizer_file("Unigram")])
def test_the_size_of_a_unigram_vocabulary(tmp_path, monkeypatch, write):
    monkeypatch.setattr(limits, "MAX_UNIGRAM_CHARS", 500)
    with pytest.raises(LimitError, match="characters in the tokens of"):
        Workbench(write(tmp_path, "q" * 500))


def test_a_huge_id_in_a_folder_never_reaches_the_library(tmp_path, monkeypatch):
    monkeypatch.setattr("tokview.formats.hf.folder.load", None)
    model = {"type": "WordLevel", "vocab": {"a": 0, "b": 4_000_000_000}, "unk_token": "a"}
    configs.write(tmp_path, {"model": model}, "tokenizer.json")
    with pytest.raises(LimitError, match="limit is 10,000,000"):
        Workbench(tmp_path)


def test_a_count_of_made_up_tokens(tmp_path):
    configs.write(tmp_path, {"tokenizer_class": "T5Tokenizer", "extra_ids": 500_001})
    with pytest.raises(LimitError, match=r"extra_ids in tokenizer_config\.json is 500,001"):
        screening.screen_folder(tmp_path, [])
