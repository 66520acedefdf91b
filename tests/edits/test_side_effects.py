"""An edit does only what it says, whatever the class has put into the tokenizer."""

import json
from functools import partial

import pytest
from tokenizers import models
from transformers import EsmTokenizer, PerceiverTokenizer, Wav2Vec2CTCTokenizer

from tests.support import classes, real, small
from tests.support.needs import V5
from tests.support.oracle import own_round_trip, refused, round_trip
from tokview import EditError, Workbench, diff, example_tokenizer

PROTEIN = "MKTAYIAK"


@pytest.fixture
def esm_vocabulary(tmp_path):
    tokens = ["<cls>", "<pad>", "<eos>", "<unk>", *"MKTAYI", "<mask>"]
    (tmp_path / "vocab.txt").write_text("\n".join(tokens))
    return str(tmp_path / "vocab.txt")


def through_every_step(bench):
    """Yields after each edit, each undo and each redo."""
    yield bench.add(["<one>", "<two>"])
    yield bench.rename("<one>", "<first>")
    yield bench.remove("<two>")
    for travel in [bench.undo] * 3 + [bench.redo] * 3:
        yield travel()


def test_an_alphabet_in_the_trie_is_kept(esm_vocabulary):
    tok = EsmTokenizer(esm_vocabulary)
    bench = Workbench(tok)
    for _ in through_every_step(bench):
        assert tok(PROTEIN).input_ids == [0, 4, 5, 6, 7, 8, 9, 7, 5, 2]
        assert bench.encode(PROTEIN).ids == tok(PROTEIN).input_ids
    assert tok("MK<first>T").input_ids == [0, 4, 5, 11, 6, 2]
    assert 11 not in tok("<one>").input_ids


def closure_over_method(backend):
    decode = backend.decode
    return lambda *arguments, **options: decode(*arguments, **options).upper()


def partial_with_backend(backend):
    def decode(own, *arguments, **options):
        return type(own).decode(own, *arguments, **options).upper()

    return partial(decode, backend)


@pytest.mark.parametrize("patch", [closure_over_method, partial_with_backend])
def test_a_patch_on_the_backend_is_kept_and_sees_new_tokens(tok, patch):
    tok.backend_tokenizer.decode = patch(tok.backend_tokenizer)
    bench, ids = Workbench(tok), tok("hello", add_special_tokens=False).input_ids
    for _ in through_every_step(bench):
        assert tok.decode(ids) == bench.decode(ids).text == "HELLO"
    assert tok.decode([1014]) == "<FIRST>"


def test_an_edit_that_reaches_other_text_is_rolled_back(esm_vocabulary):
    class Fragile(EsmTokenizer):
        def _convert_token_to_id(self, token):
            return super()._convert_token_to_id(token) + ("<new>" in self.added_tokens_encoder)

    tok = Fragile(esm_vocabulary)
    before = tok("X").input_ids
    with refused(tok, "would then encode other text differently", EditError):
        Workbench(tok).add("<new>", force=True)
    assert tok("X").input_ids == before


def test_an_edit_may_not_make_encoding_raise():
    tok = real.load("wav2vec2")
    before = tok("É A").input_ids
    with refused(tok, "other text", EditError):
        Workbench(tok).set_role("unk_token", None)
    assert tok("É A").input_ids == before


@pytest.mark.parametrize("name", ["BartphoTokenizer", "MarianTokenizer"])
def test_a_new_pad_is_taken_only_if_the_class_loads_it_in_its_place(name, tmp_path):
    tok, _ = classes.build(name, tmp_path / "source")
    bench = Workbench(tok)
    bench.add("<filler>")
    try:
        bench.set_role("pad_token", "<filler>")
    except EditError as error:
        assert "would discard this edit" in str(error)
    tok.save_pretrained(str(tmp_path / "out"))
    loaded = type(tok).from_pretrained(str(tmp_path / "out"))
    assert (loaded.get_vocab(), loaded.pad_token_id) == (tok.get_vocab(), tok.pad_token_id)


@pytest.mark.parametrize(
    "rework", [lambda merges: merges[:20], lambda merges: merges[::-1]], ids=["fewer", "reordered"]
)
def test_other_merges_under_the_same_vocabulary_are_noticed(tok, bench, rework):
    text = "the tokenizer splits this sentence into pieces"
    before, model = bench.encode(text).ids, json.loads(tok.backend_tokenizer.to_str())["model"]
    merges = list(map(tuple, rework(model["merges"])))
    tok.backend_tokenizer.model = models.BPE(model["vocab"], merges)
    assert bench.encode(text).ids == tok(text).input_ids != before
    assert diff(example_tokenizer(), tok)
    with pytest.warns(UserWarning, match="tokview did not make"):
        bench.undo()
    assert tok(text).input_ids == before


def test_a_model_option_that_was_set_in_place_is_undone():
    tok = small.wordpiece()
    bench, before = Workbench(tok), tok("hellos").input_ids
    tok.backend_tokenizer.model.max_input_chars_per_word = 3
    assert tok("hellos").input_ids != before
    with pytest.warns(UserWarning, match="tokview did not make"):
        bench.undo()
    assert tok("hellos").input_ids == before
    assert not bench.changes()


def test_another_pure_python_vocabulary_of_the_same_size_is_noticed(tmp_path):
    shared = {"<pad>": 0, "<s>": 1, "</s>": 2, "<unk>": 3, "|": 4}
    languages = {"eng": shared | {"a": 5, "b": 6}, "fra": shared | {"é": 5, "a": 6}}
    (tmp_path / "vocab.json").write_text(json.dumps(languages))
    tok = Wav2Vec2CTCTokenizer(str(tmp_path / "vocab.json"), target_lang="eng")
    bench = Workbench(tok)
    tok.set_target_lang("fra")
    assert list(bench.vocab("#5-6").token) == ["é", "a"]


def test_an_outside_change_that_concerns_every_text_is_undone():
    tok = real.load("wav2vec2")
    bench, before = Workbench(tok), tok("A B").input_ids
    tok.word_delimiter_token = "E"
    with pytest.warns(UserWarning, match="tokview did not make"):
        bench.undo()
    assert tok("A B").input_ids == before


def test_a_tokenizer_that_splits_at_random_is_edited_and_saved(tok):
    tok.backend_tokenizer.model.dropout = 0.25
    bench = Workbench(tok)
    bench.add("<a>")
    assert round_trip(bench).backend_tokenizer.model.dropout == 0.25


def test_splitting_special_tokens_concerns_the_texts_that_hold_one(tok, bench):
    bench.add(["\n\n"], promote=True)
    bench.configure(split_special_tokens=True)
    assert tok.split_special_tokens


def test_a_rename_that_an_attribute_would_not_follow_is_refused(tmp_path):
    tok, _ = classes.build("NllbTokenizer", tmp_path)
    Workbench(tok).add("new_Lang")
    tok.tgt_lang = "new_Lang"
    with refused(tok, "tgt_lang is 'new_Lang'", EditError):
        Workbench(tok).rename("new_Lang", "xx_YY")


def test_an_edit_that_the_next_call_would_take_back_is_refused(tmp_path):
    tok, _ = classes.build("MBartTokenizer" + ("" if V5 else "Fast"), tmp_path)
    with refused(tok, "anew in each call", EditError):
        Workbench(tok).configure(add_eos=False)


def test_the_trial_copes_with_thousands_of_appended_tokens():
    tok = real.load("wav2vec2")
    bench = Workbench(tok)
    ids = bench.add("<code{0..3999}>", special=False)
    bench.set_role("pad_token", "<code2000>")
    assert own_round_trip(tok).pad_token_id == ids[2000]


def test_a_role_is_not_cleared_where_the_class_would_encode_none():
    tok = PerceiverTokenizer()
    ids = tok("a").input_ids
    with pytest.raises(EditError, match="None among the ids"):
        Workbench(tok).set_role("sep", None, force=True)
    assert tok("a").input_ids == ids
