"""The pipeline in words, and its five settings. A fresh load by both libraries is the oracle."""

import warnings

import pytest
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from tests.support import real, small
from tests.support.needs import V5, needs_v5
from tests.support.sweeps import exhaustive
from tokview import EditError, InputError, TokviewWarning, Workbench

TEXTS = ["Hello World 2048", " naïve café ﬁne, 1²", "한국어 x\n\n12"]
NAMES = ["bert", "gpt2", "mistral", "llama3", "t5", "roberta", "smollm2", "xlmr"]
SETTINGS = ["lowercase", "strip_accents", "unicode_form", "split_digits", "add_prefix_space"]
REFUSED = {
    ("bert", "add_prefix_space"): "do not begin with a space",
    ("llama3", "add_prefix_space"): "before every piece",
    ("t5", "unicode_form"): "character map",
    ("xlmr", "unicode_form"): "character map",
    ("t5", "add_prefix_space"): "marks every word",
    ("xlmr", "add_prefix_space"): "marks every word",
}
if not V5:  # Version 4 takes its stages from its file.
    REFUSED["smollm2", "add_prefix_space"] = "before every piece"
QUICK = [("bert", "lowercase"), ("bert", "split_digits"), ("mistral", "add_prefix_space")]
QUICK += [("gpt2", "add_prefix_space"), ("llama3", "strip_accents"), ("t5", "unicode_form")]
CASES = [(name, setting) for name in NAMES for setting in SETTINGS]


def encode(tok):
    return [tok(text, add_special_tokens=False).input_ids for text in TEXTS]


@pytest.mark.parametrize(("name", "setting"), [c if c in QUICK else exhaustive(*c) for c in CASES])
def test_a_setting_changes_just_that_and_survives_a_save(name, setting, tmp_path):
    tok = real.load(f"{name}-short")
    bench, before = Workbench(tok), encode(tok)
    settings = bench.pipeline().settings
    value = "NFKC" if setting == "unicode_form" else not settings[setting]
    if reason := REFUSED.get((name, setting)):
        with pytest.raises(EditError, match=reason):
            bench.configure(**{setting: value})
        return
    effect = bench.preview_pipeline(TEXTS[0], **{setting: value})
    assert encode(tok) == before
    with bench.outcomes() as outcomes:
        bench.configure(**{setting: value})
    assert bench.pipeline().settings == {**settings, setting: value}
    assert tok.tokenize(TEXTS[0]) == effect.after
    after = encode(tok)

    bench.save(tmp_path / "ours")
    in_file = Tokenizer.from_file(str(tmp_path / "ours" / "tokenizer.json"))
    assert encode(AutoTokenizer.from_pretrained(tmp_path / "ours")) == after
    assert [in_file.encode(text, add_special_tokens=False).ids for text in TEXTS] == after
    if not any("generic class" in note for note in outcomes[0].notes):
        tok.save_pretrained(str(tmp_path / "theirs"))
        assert encode(AutoTokenizer.from_pretrained(tmp_path / "theirs")) == after

    fresh = real.load(f"{name}-short")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(bench.to_code(), {"tok": fresh})
    bench.undo()
    assert (encode(fresh), encode(tok)) == (after, before)


def test_capitals_become_unknown_to_uncased_bert_and_its_class_stays(tmp_path):
    tok = real.load("bert-short")
    bench = Workbench(tok)
    with pytest.warns(TokviewWarning, match="'Hello'.* becomes unknown"):
        bench.configure(lowercase=False)
    assert tok.tokenize("The thé") == ["[UNK]", "the"]
    bench.save(tmp_path)
    assert type(AutoTokenizer.from_pretrained(tmp_path)) is type(tok)


@pytest.mark.parametrize("name", ["gpt2-short", "mistral-short", "llama3-short"])
def test_split_digits_and_no_space_in_front_still_decode(name):
    tok = real.load(name)
    with Workbench(tok).outcomes():
        Workbench(tok).configure(split_digits=True, add_prefix_space=False)
    for text in ("a 2048 1²", " b"):
        assert tok.decode(tok(text, add_special_tokens=False).input_ids) == text
    assert tok.tokenize("2048") == list("2048")


def test_accents_are_stripped_in_any_unicode_form_and_syllables_stay_whole(bench):
    with pytest.warns(TokviewWarning, match="Hindi and Thai lose vowel signs"):
        bench.configure(strip_accents=True, unicode_form="NFKC")
    assert bench.pipeline("é ﬁ 한").stages[0].output == ["e fi 한"]
    bench.configure(strip_accents=False, unicode_form=None)
    assert bench.tokenizer.backend_tokenizer.normalizer is None


def test_a_space_in_front_leaves_the_first_word_its_offsets(tmp_path):
    tok = real.load("roberta-short")
    with Workbench(tok).outcomes() as outcomes:
        Workbench(tok).configure(add_prefix_space=True)
    Workbench(tok).save(tmp_path)
    assert tok("in it", return_offsets_mapping=True).offset_mapping[1] == (0, 2)
    assert Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode("in it").offsets[1] == (
        0,
        2,
    )
    assert not outcomes[0].notes


@pytest.mark.parametrize(
    ("tokens", "setting", "reason"),
    [
        (["<A>", "<a>"], "lowercase", "left to chance"),
        (["\u0301\u0302"], "strip_accents", "match anywhere"),
        (["IN"], "lowercase", "an ordinary token"),
    ],
)
def test_a_setting_may_not_make_an_added_token_match_other_text(tok, tokens, setting, reason):
    tok.add_tokens(tokens)
    with pytest.raises(EditError, match=reason):
        Workbench(tok).configure(**{setting: True})
    assert tok.backend_tokenizer.normalizer is None


def test_a_pruned_copy_keeps_a_setting_and_one_that_is_off_again_costs_no_class(tmp_path):
    tok = real.load("gpt2-short")
    bench = Workbench(tok)
    with bench.outcomes():
        bench.configure(lowercase=True)
        bench.pruned(["the world"]).save(tmp_path / "small")
        bench.configure(lowercase=False)
    bench.save(tmp_path / "whole")
    assert AutoTokenizer.from_pretrained(tmp_path / "small").tokenize("THE") == ["the"]
    assert type(AutoTokenizer.from_pretrained(tmp_path / "whole")) is type(tok)


@pytest.mark.parametrize("settings", [{"lowercase": 1}, {"unicode_form": "nfc"}])
def test_a_wrong_value_is_refused(bench, settings):
    with pytest.raises(InputError, match="must be one of"):
        bench.configure(**settings)


def test_stages_in_python_are_shown_and_not_changed():
    bench = Workbench(real.load("wav2vec2"))
    assert bench.pipeline("A CAT").stages[2].output == list("A|CAT")
    with pytest.raises(EditError, match="Rust-backed"):
        bench.configure(lowercase=True)


def test_each_stage_has_the_text_as_the_library_gives_it():
    tok = small.wordpiece()
    stages = Workbench(tok).pipeline("Héllo ab").stages
    assert [stage.output for stage in stages] == [
        [tok.backend_tokenizer.normalizer.normalize_str("Héllo ab")],
        ["hello", "ab"],
        tok.tokenize("Héllo ab"),
        ["[CLS]", "hello", "a", "##b", "[SEP]"],
        [tok.decode(tok("Héllo ab").input_ids)],
    ]
    assert "lower case" in stages[0].steps[0]
    assert Workbench(tok).pipeline().stages[0].output is None


@needs_v5
def test_a_stage_that_the_class_has_rebuilt_is_shown_as_its_file_has_it_too():
    stage = Workbench(real.load("smollm2-short")).pipeline("12").stages[1]
    assert (stage.output, stage.in_file.output) == (["12"], ["1", "2"])
    assert "single digits" in stage.in_file.steps[0]
