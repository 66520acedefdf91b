import struct

import pytest
import sentencepiece
from tokenizers import normalizers
from transformers import AutoTokenizer

from tests.support import gguf_files, real, texts
from tests.support.kinds import decoded, ids_of
from tests.support.oracle import chat_ids
from tests.support.sweeps import exhaustive
from tokview import InputError, Workbench, diff, example_tokenizer

SAMPLES = [*texts.over_unicode(300), *texts.AWKWARD]


@pytest.fixture
def keys(tok):
    return gguf_files.byte_level_keys(tok, "gpt-2", spare_rows=10)


@pytest.fixture
def write(tmp_path):
    return lambda **keys: gguf_files.write(tmp_path / "model.gguf", **keys)


def codes(source):
    return [finding.code for finding in Workbench(source).check()]


@pytest.mark.parametrize(
    ("name", "pre"),
    [("gpt2", "gpt-2"), ("llama3-short", "llama-bpe"), exhaustive("llama3", "llama-bpe")],
)
def test_byte_level_ids_are_the_originals(name, pre, stock, write):
    tok = stock(name)
    opened = Workbench(write(**gguf_files.byte_level_keys(tok, pre))).tokenizer
    assert opened.get_vocab() == tok.get_vocab()
    assert opened(SAMPLES).input_ids == tok(SAMPLES).input_ids
    assert decoded(opened, SAMPLES) == SAMPLES


def test_scored_pieces_split_as_sentencepiece_does(write):
    processor = sentencepiece.SentencePieceProcessor(
        str(real.folder("mistral") / "tokenizer.model")
    )
    opened = Workbench(write(**gguf_files.sentencepiece_keys(processor))).tokenizer
    assert opened(SAMPLES).input_ids == processor.encode(SAMPLES, add_bos=True)
    assert (opened.unk_token, opened.bos_token, opened.eos_token) == ("<unk>", "<s>", "</s>")


def test_wordpiece_and_unigram(stock, write):
    bert, english = stock("bert"), list(texts.english()[:100])
    path = write(**gguf_files.wordpiece_keys(bert))
    assert Workbench(path).tokenizer(SAMPLES, SAMPLES).input_ids == bert(SAMPLES, SAMPLES).input_ids
    assert not diff(bert, path)
    processor = sentencepiece.SentencePieceProcessor(
        str(real.download("t5", ["spiece.model"])) + "/spiece.model"
    )
    keys = gguf_files.sentencepiece_keys(processor, "t5")
    opened = Workbench(
        write(**keys, add_space_prefix=True, remove_extra_whitespaces=True)
    ).tokenizer
    plain = [text.replace("\n", " ") for text in english if text.isascii()]
    assert opened(plain).input_ids == processor.encode(plain, add_eos=True)


@pytest.mark.parametrize("big_endian", [False, True])
def test_it_is_edited_and_saved_as_a_folder_and_never_written(
    tok, keys, write, tmp_path, big_endian
):
    more = {"tokenizer__chat_template__rag": "{{ 1 }}", "llama__context_length": 512}
    path = write(**keys, **more, tensor_values=1000, big_endian=big_endian)
    before, bench = path.read_bytes(), Workbench(tmp_path)
    assert bench.vocab(kind="special")["id"].tolist() == list(range(990, 1014))
    assert (bench.claim("<audio>"), bench.add("<image>")) == ([994], [1024])
    bench.extend(["qz", "qz"], 1)
    bench.save(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert ids_of(loaded, ["<audio><image>qz"]) == [[994, 1024, 1025]]
    assert chat_ids(loaded) == chat_ids(tok)
    assert (set(bench.templates), loaded.model_max_length) == ({"default", "rag"}, 512)
    assert path.read_bytes() == before


@pytest.mark.parametrize("pre", [None, "default", "of-next-year"])
def test_an_unknown_pre_tokenizer_is_said_to_be_approximate(keys, write, pre, tmp_path):
    assert "splitting-approximate" not in codes(write(**keys))
    bench = Workbench(write(**keys | {"pre": pre}))
    bench.add("<audio>")
    assert "splitting-approximate" in codes(bench)
    assert "approximate splitting" in bench.summary().facts
    assert "approximate" in bench.save(tmp_path / "out").notes[0]


def test_empty_and_repeated_tokens_keep_their_ids(keys, write):
    keys["tokens"][1014:1017] = ["", "twice", "twice"]
    opened = Workbench(write(**keys)).tokenizer
    assert opened.convert_ids_to_tokens([1014, 1015, 1016]) == [
        "[EMPTY_1014]",
        "[EMPTY_1015]",
        "twice",
    ]


def test_a_diff_leaves_out_what_the_format_cannot_hold(tok, bench, write):
    bench.add("<audio>", lstrip=True)
    bench.set_role("audio_token", "<audio>")
    bench.configure(padding_side="left")
    keys = gguf_files.byte_level_keys(tok, "gpt-2", spare_rows=9) | {"padding_token_id": 992}
    assert (diff(tok, write(**keys)).verdict, diff(write(**keys), tok).verdict) == (
        "identical",
    ) * 2


@pytest.mark.parametrize(
    ("lost", "areas"),
    [
        ({"tokenizer__chat_template": None}, {"templates"}),
        ({"eos_token_id": 993}, {"roles"}),
        ({"add_bos_token": False}, {"pipeline"}),
        ({"pre": "falcon"}, {"probes"}),
        ({"merges": ["t h"]}, {"pipeline", "probes"}),
        ({"token_type": [1] * 990 + [3] * 23 + [1] + [5] * 10}, {"flags"}),
    ],
)
def test_a_diff_shows_what_a_conversion_lost(tok, keys, write, lost, areas):
    assert set(diff(tok, write(**keys | lost)).counts()) == areas


def test_a_diff_shows_a_lost_token(bench, keys, write):
    bench.add("<audio>")
    [change] = diff(bench, write(**keys))["renamed"]
    assert (change.before, change.after) == ("<audio>", "[PAD1014]")
    assert diff(example_tokenizer(), write(**keys)).verdict == "identical"


def test_a_file_cut_anywhere_in_its_header_is_refused(keys, write):
    path = write(**keys)
    whole = path.read_bytes().rstrip(b"\0")
    for size in [*range(4, 120), *range(120, len(whole), 997)]:
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="cut short"):
            Workbench(path)


def header(*, version=3, tensors=0, keys=1, rest=b""):
    return b"GGUF" + struct.pack("<IQQ", version, tensors, keys) + rest + bytes(100)


KEY = struct.pack("<Q", 1) + b"k"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a GGUF file"),
        (b"<!DOCTYPE html>", "not a GGUF file"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (header(version=9), "GGUF version 9"),
        (header(tensors=2**62), "claims 4,611,686,018,427,387,904 tensors"),
        (header(keys=2**40), "claims .* keys"),
        (header(rest=struct.pack("<Q", 2**63)), "claims a text of"),
        (header(rest=KEY + struct.pack("<IIQ", 9, 8, 2**50)), "claims .* values in a list"),
        (header(rest=KEY + struct.pack("<I", 77)), "no value can stand"),
        (header(rest=KEY + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 5000), "no value can"),
        (header(keys=0), "holds no tokenizer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_foreign_and_absurd_files(tmp_path, data, message):
    (path := tmp_path / "model.gguf").write_bytes(data)
    with pytest.raises(InputError, match=message):
        Workbench(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "rwkv"}, "of the kind 'rwkv'"),
        ({"tokens": [1, 2]}, "tokens lists 1"),
        ({"token_type": [1]}, "fewer scores or kinds"),
        ({"merges": None}, "has no merges"),
        ({"eos_token_id": "2"}, "eos_token_id is '2'"),
    ],
)
def test_keys_that_make_no_tokenizer(keys, write, changes, message):
    with pytest.raises(InputError, match=message):
        Workbench(write(**keys | changes))


def test_a_file_that_lost_its_scores(stock, write):
    processor = sentencepiece.SentencePieceProcessor(
        str(real.folder("mistral") / "tokenizer.model")
    )
    keys = gguf_files.sentencepiece_keys(processor)
    bench = Workbench(write(**keys))
    assert "scores-missing" not in [found.code for found in bench.check(runtime="llama.cpp")]
    bench.add("<audio>")
    assert "scores-missing" in [found.code for found in bench.check(runtime="llama.cpp")]
    path = write(**keys | {"scores": [-1000.0] * 32_000})
    assert "splitting-approximate" in codes(path)
    changes = diff(stock("mistral"), path)
    assert [change.subject for change in changes] == ["model scores"]
    assert "No sample text was compared" in repr(changes)


def test_a_diff_shows_a_lost_normalizer_but_not_nfc(tok, keys, write):
    tok.backend_tokenizer.normalizer = normalizers.NFC()
    assert not diff(tok, write(**keys))
    tok.backend_tokenizer.normalizer = normalizers.Lowercase()
    assert diff(tok, write(**keys))["probes"]
