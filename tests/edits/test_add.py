import numpy as np
import pytest
from tokenizers import AddedToken

from tests.support import real, small
from tests.support.needs import CUSTOM_ROLES, V5
from tests.support.oracle import observed, own_round_trip, refused, round_trip
from tokview import EditError, LimitError, Workbench, example_tokenizer, parse_tokens

AUDIO = {
    "audio_token": "<audio_soft_token>",
    "boa_token": "<start_of_audio>",
    "eoa_token": "<end_of_audio>",
}


def test_the_main_job_on_llama3():
    tok = real.load("llama3")
    bench = Workbench(tok)
    assert bench.add(list(AUDIO.values())) == [128256, 128257, 128258]
    for role, text in AUDIO.items():
        bench.set_role(role, text)
    bench.set_role("pad_token", "<|finetune_right_pad_id|>")

    assert bench.tokenizer is tok
    assert tok.audio_token_id == 128256
    for loaded in (round_trip(bench), own_round_trip(tok)):
        assert loaded.pad_token_id == 128004
        assert loaded("<start_of_audio>hi").input_ids == [128000, 128257, 6151]
        if CUSTOM_ROLES:
            assert [getattr(loaded, f"{role}_id") for role in AUDIO] == [128256, 128257, 128258]


@pytest.mark.parametrize("name", real.SHORT)
def test_added_tokens_and_roles_survive_on_every_kind(name):
    tok = real.load(name)
    size, listed = len(tok), set(tok.all_special_tokens)
    bench = Workbench(tok)
    assert bench.add(["<x1>", "<x2>"]) == [size, size + 1]
    assert bench.add("<plain>", special=False, normalized=False) == [size + 2]
    bench.set_role("audio_token", "<x2>")
    assert set(tok.all_special_tokens) == listed | {"<x1>", "<x2>"}
    assert len(tok) == size + 3
    assert observed(round_trip(bench)) == observed(tok) == observed(own_round_trip(tok))


def test_an_added_token_keeps_its_id_and_flags(tok, bench):
    [id_] = bench.add("<a>", lstrip=True)
    assert bench.add(["<b>", "<a>", "<b>"]) == [id_ + 1, id_, id_ + 1]
    assert tok.added_tokens_decoder[id_].lstrip
    bench.add("<a>")
    assert len(bench.history) == 2


@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        (["<a>", ""], "Token 2 of 2 is the empty token"),
        (["<a>", None], "Token 2 must be a str"),
        (["<a>", "\ud83d"], "lone surrogate"),
        (["<a>", "x" * 10_001], "limit is 10,000"),
        ({"<a>", "<b>"}, "order decides"),
        (b"<a>", "must be a str"),
        (["<a>", "Hello"], "ordinary token.*promote=True"),
        ("<a{0..500000}>", "limit is 500,000"),
    ],
)
def test_bad_tokens_add_nothing(tok, bench, tokens, cause):
    with refused(tok, cause):
        bench.add(tokens)


def test_an_unknown_flag_is_refused(tok, bench):
    with refused(tok, "'lstripp' is not a flag.*Did you mean 'lstrip'"):
        bench.add("<a>", lstripp=True)


def test_an_endless_generator_meets_the_limit(bench):
    with pytest.raises(LimitError):
        bench.add(iter(lambda: "<a>", None))


@pytest.mark.parametrize("special", [True, False])
def test_a_token_that_normalizes_to_nothing_is_refused(special):
    tok = real.load("bert-short")
    with refused(tok, "empty once the tokenizer's normalizer has run"):
        Workbench(tok).add("\u200b", special=special)


def test_promoting_keeps_the_id(tok, bench):
    id_ = tok.convert_tokens_to_ids("Hello")
    assert bench.add("Hello", promote=True) == [id_]
    assert tok.decode([id_], skip_special_tokens=True) == ""


def test_a_new_token_never_takes_an_id_that_is_in_use():
    tok = small.word_level({"a": 0, "b": 1, "c": 3})
    with refused(tok, "id 3, which 'c' already has"):
        Workbench(tok).add("<x>")


def test_a_lone_string_may_be_a_range_and_a_list_is_literal(tok, bench):
    ids = bench.add("<|audio_{0..4095}|>")
    assert tok.convert_ids_to_tokens([ids[0], ids[-1]]) == ["<|audio_0|>", "<|audio_4095|>"]
    assert "bench.add('<|audio_{0..4095}|>')" in bench.to_code()
    assert tok.convert_ids_to_tokens(bench.add(["{1..3}"])) == ["{1..3}"]


def test_numpy_strings_become_plain_ones_in_the_code(bench):
    bench.add(np.array(["<a>", "<b>"]))
    assert "bench.add(['<a>', '<b>'])" in bench.to_code()


def test_pasted_lines():
    pasted = '\ufeff<a> \r\n\r\n  <b{08..10}>\n"\\n"\n" x"\n"\n<c{2..1}>\na\u2028b'
    expected = ["<a>", "<b08>", "<b09>", "<b10>", "\n", " x", '"', "<c2>", "<c1>", "a\u2028b"]
    assert parse_tokens(pasted) == expected


def test_a_slow_tokenizer_can_be_edited():
    tok = real.load("wav2vec2") if V5 else real.load("bert-short", use_fast=False)
    size, bench = len(tok), Workbench(tok)
    bench.add(["<a>", "<b>"])
    bench.rename("<a>", "<c>")
    bench.remove("<b>")
    assert tok.tokenize("<c>") == ["<c>"]
    assert "<a>" not in tok.tokenize("<a>")
    assert len(tok) == size + 1
    assert round_trip(bench).convert_tokens_to_ids("<c>") == size


@pytest.mark.parametrize("name", ["t5-short", "bert-short"])
def test_a_newline_token_does_not_capture_spaces(name):
    tok = real.load(name)
    before, bench = tok("a b c").input_ids, Workbench(tok)
    with refused(tok, "would match every space"):
        bench.add("\n", special=False, normalized=True)
    [id_] = bench.add("\n", special=False)
    assert tok("a b c").input_ids == before
    assert id_ in tok("a\nb").input_ids
    with refused(tok, "would match every space"):
        bench.set_flags("\n", normalized=True)


def test_a_token_that_normalizes_to_another_is_refused():
    tok = real.load("bert")
    with refused(tok, "Each of 'COVID19' and 'Covid19' normalizes to 'covid19'"):
        Workbench(tok).add(["COVID19", "Covid19"], special=False)
    with refused(tok, "normalizes to 'apple', an ordinary token"):
        Workbench(tok).add("Apple", special=False)


def test_flags_that_are_not_applied_give_a_warning(bench):
    bench.add("<a>")
    with pytest.warns(UserWarning, match="its flags stay"):
        bench.add("<a>", lstrip=True)


def test_skipping_ordinary_words_gives_the_ids_that_transformers_does():
    tok, words = real.load("bert"), ["Hospital", "zolmitriptan", "the"]
    ids = Workbench(tok).add(words, special=False, skip_ordinary=True)
    assert ids == tok(" ".join(words), add_special_tokens=False).input_ids == [2902, 30522, 1996]
    assert tok.tokenize("another") == ["another"]


@pytest.mark.parametrize(
    ("name", "word"), [("t5", "Hello"), ("t5", "the"), ("mistral", "patient"), ("gpt2", " world")]
)
def test_a_word_is_skipped_however_it_is_stored(name, word):
    tok = real.load(name)
    own, size = tok(word, add_special_tokens=False).input_ids, len(tok)
    assert Workbench(tok).add([word], special=False, skip_ordinary=True) == own
    assert len(tok) == size


def test_whisper_keeps_its_timestamps():
    tok = real.load("whisper")
    bench = Workbench(tok)
    bench.add("<speaker>")
    bench.set_role("speaker_token", "<speaker>")
    for one in (tok, round_trip(bench), own_round_trip(tok)):
        assert "<speaker>" in one.all_special_tokens
        offsets = one.decode([50258, 50364, 2425, 50414], output_offsets=True)["offsets"]
        assert offsets == [{"text": " Hello", "timestamp": (0.0, 1.0)}]


def test_an_added_token_brings_its_flags_as_in_the_library(tok, bench):
    def tokens():
        return [AddedToken("<a>", lstrip=True, special=True), AddedToken("zq", single_word=True)]

    theirs = example_tokenizer()
    theirs.add_tokens(tokens())
    assert bench.add(tokens()) == [1014, 1015]
    assert observed(tok) == observed(theirs) == observed(own_round_trip(tok))
    fresh = example_tokenizer()
    exec(bench.to_code(), {"tok": fresh})
    assert observed(fresh) == observed(tok)


def test_a_keyword_overrides_the_flag_of_an_added_token(tok, bench):
    [id_] = bench.add(AddedToken("<a>", lstrip=True, rstrip=True), lstrip=False)
    token = tok.added_tokens_decoder[id_]
    assert (token.lstrip, token.rstrip) == (False, True)


def test_whispers_last_special_token_takes_no_role():
    tok = real.load("whisper-short")
    with refused(tok, "every timestamp", EditError):
        Workbench(tok).set_role("pad", "<|notimestamps|>")
