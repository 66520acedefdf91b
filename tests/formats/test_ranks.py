"""tiktoken's encodings and rank files, and Mistral's tekken.json."""

import base64
import json
from functools import cache

import pytest
import tiktoken
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

from tests.support import real, texts
from tests.support.kinds import decoded, ids_of
from tests.support.oracle import round_trip
from tokview import InputError, Workbench

SAMPLES = [*texts.over_unicode(2000), *texts.AWKWARD]
RANK_FILE = real.package_file("llama-models", "llama_models/llama3/tokenizer.model")
TEKKEN_FILE = real.package_file("mistral-common", "mistral_common/data/tekken_240911.json")
#: In tiktoken's own dialect: possessive repeats, and `$` for the end of the text.
POSSESSIVE = r"'(?i:[sdmt]|ll)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+|[^\s\p{L}\p{N}$]++|\s++$|\s|."


@cache
def rank_lines():
    return RANK_FILE.read_text().splitlines()


def encoding(size=None, pattern=real.LLAMA3["split_pattern"], special=None):
    ranks = {
        base64.b64decode(data): int(rank) for data, rank in map(str.split, rank_lines()[:size])
    }
    return tiktoken.Encoding(
        "mine", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special or {}
    )


def test_llama3_as_an_encoding_gives_tiktokens_ids():
    special = {name: 128_000 + at for at, name in enumerate(real.LLAMA3["named_special_tokens"])}
    theirs = encoding(special=special)
    tok, samples = Workbench(theirs).tokenizer, [*SAMPLES, "a<|eot_id|> b"]
    assert tok(samples).input_ids == theirs.encode_batch(samples, allowed_special="all")
    assert decoded(tok, samples) == samples
    assert (tok.bos_token_id, tok.eos_token_id) == (128_000, 128_001)


@pytest.mark.parametrize("pattern", [POSSESSIVE, r"^ |[a-z]+|\d", r" ?\pL+|[\pN_]|\s+|."])
def test_patterns_mean_what_they_do_in_tiktoken(pattern):
    theirs = encoding(5000, pattern, {"<|endoftext|>": 5001, "<|late|>": 5020})
    bench = Workbench(theirs)
    assert (bench.add("<audio>"), bench.claim("<image>")) == ([5021], [5000])
    samples = [*SAMPLES, "<|late|><|endoftext|>"]
    assert ids_of(round_trip(bench), samples) == theirs.encode_batch(samples, allowed_special="all")


def test_a_pattern_that_means_something_else_here_is_marked():
    assert "approximate splitting" not in Workbench(encoding(5000)).summary().facts
    assert "approximate splitting" in Workbench(encoding(5000, "[[:alpha:]]+")).summary().facts


def test_a_rank_file_needs_its_pattern(tmp_path):
    path = tmp_path / "tokenizer.model"
    path.write_bytes("\r\n".join([*rank_lines()[:3000], "", ""]).encode("utf-8-sig"))
    with pytest.raises(InputError, match=r"does not say how to split text.*pattern="):
        Workbench(path)
    for pattern in ("llama3", real.LLAMA3["split_pattern"]):
        assert ids_of(Workbench(path, pattern=pattern).tokenizer, SAMPLES) == encoding(
            3000
        ).encode_batch(SAMPLES)
    for pattern, message in (
        ("lama3", "Did you mean 'llama3'"),
        ("(a", "is not valid"),
        (3, "a str"),
    ):
        with pytest.raises(InputError, match=message):
            Workbench(path, pattern=pattern)
    with pytest.raises(InputError, match="is for a file of tiktoken ranks"):
        Workbench(real.folder("gpt2"), pattern="llama3")


@pytest.mark.parametrize(
    ("size", "ending", "message"),
    [
        (300, "IHRo", "line 301"),
        (300, "enp6eg== 30", "same id"),
        (100, "", "no token for the byte"),
    ],
)
def test_a_cut_rank_file(tmp_path, size, ending, message):
    (path := tmp_path / "a.tiktoken").write_text("\n".join([*rank_lines()[:size], ending]))
    with pytest.raises(InputError, match=message):
        Workbench(path, pattern="llama3")


def test_tekken_gives_mistrals_ids():
    theirs, tok = Tekkenizer.from_file(TEKKEN_FILE), Workbench(TEKKEN_FILE).tokenizer
    assert tok(SAMPLES).input_ids == [theirs.encode(text, bos=True, eos=False) for text in SAMPLES]
    assert tok.convert_ids_to_tokens(range(1000)) == list(map(theirs.id_to_piece, range(1000)))
    assert (len(tok), tok.eos_token_id, tok.pad_token_id) == (theirs.n_words, 2, theirs.pad_id)


@pytest.fixture
def tekken(tmp_path):
    def write(**changes):
        config = {
            "pattern": r"\s*\S+|\s+",
            "default_vocab_size": 310,
            "default_num_special_tokens": 10,
        }
        vocab = [
            {"rank": n, "token_bytes": line.split()[0]} for n, line in enumerate(rank_lines()[:400])
        ]
        special = [
            {"rank": n, "token_str": text} for n, text in enumerate(["<unk>", "<s>", "[THINK]"])
        ]
        content = {
            "config": config | changes.pop("config", {}),
            "vocab": vocab,
            "special_tokens": special,
        }
        (path := tmp_path / "tekken.json").write_text(json.dumps(content | changes))
        return path

    return write


def test_a_tekken_file_lists_its_special_tokens_and_has_slots(tekken):
    bench = Workbench(tekken())
    assert bench.claim("<audio>") == [3]
    assert round_trip(bench)("[THINK]<audio>!").input_ids == [1, 2, 3, 10]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"config": {"default_vocab_size": 10**12}}, "claims 1,000,000,000,000 tokens"),
        ({"config": {"default_num_special_tokens": 10**12}}, "the limit is"),
        ({"vocab": [{"rank": 0}]}, "not a whole tekken.json"),
    ],
)
def test_a_bad_tekken_file(tekken, changes, message):
    with pytest.raises(InputError, match=message):
        Workbench(tekken(**changes))
