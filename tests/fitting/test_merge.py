"""One tokenizer takes the tokens of another, and a model takes their trained rows."""

import copy
from itertools import product

import pytest
import sentencepiece
from tokenizers import AddedToken
from transformers import AutoModelForCausalLM, ByT5Tokenizer

from tests.support import kinds, models, real, texts
from tests.support.oracle import observed, own_round_trip, refused, round_trip, saved_bytes
from tests.support.sweeps import sweep
from tokview import InputError, TokviewWarning, Workbench, example_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::tokview.TokviewWarning")
GERMAN = texts.invented(texts.LATIN, 300)
HELD_OUT = texts.invented(texts.LATIN, 100, seed=1)


def grown(kind, n=150):
    tok = kinds.KINDS[kind]()
    Workbench(tok).extend(GERMAN, n)
    return tok


PAIRS = [" into ".join(pair) for pair in product(kinds.KINDS, repeat=2)]
QUICK = ["sentencepiece into byte-level", "byte-level into wordpiece", "wordpiece into unigram"]


@pytest.mark.parametrize("pair", sweep(PAIRS, quick=QUICK))
def test_the_tokens_shorten_the_sources_language_and_no_id_moves(pair):
    source_kind, kind = pair.split(" into ")
    source, tok, stock = grown(source_kind), kinds.KINDS[kind](), kinds.KINDS[kind]()
    source_before, bench = saved_bytes(source), Workbench(tok)
    ids = bench.merge_vocabulary(source)
    assert saved_bytes(source) == source_before
    assert ids == list(range(len(stock), len(tok)))
    assert stock.get_vocab().items() <= tok.get_vocab().items()
    assert kinds.total(tok, HELD_OUT) < 0.75 * kinds.total(stock, HELD_OUT)
    assert kinds.decoded(tok, HELD_OUT) == kinds.decoded(stock, HELD_OUT)
    assert bench.merge_vocabulary(source) == []

    live = observed(tok)
    for other in (
        round_trip(bench),
        own_round_trip(tok),
        kinds.replayed(bench, kinds.KINDS[kind]()),
    ):
        assert observed(other) == live
        assert kinds.ids_of(other, HELD_OUT) == kinds.ids_of(tok, HELD_OUT)
    assert len(bench.history) == 1
    bench.undo()
    assert saved_bytes(tok) == saved_bytes(stock)


def test_every_new_merge_is_reached(tok, bench):
    ids = bench.merge_vocabulary(grown("unigram"))
    ordinary = [id_ for id_ in ids if id_ not in tok.added_tokens_decoder]
    assert len(ordinary) > 150
    for id_ in ordinary:
        pieces = tok.backend_tokenizer.model.tokenize(tok.convert_ids_to_tokens(id_))
        assert [piece.id for piece in pieces] == [id_]


def test_a_limit_takes_the_most_useful_first(tok, bench):
    source = grown("byte-level")
    ids = bench.merge_vocabulary(source, 20)
    assert tok.convert_ids_to_tokens(ids) == source.convert_ids_to_tokens(list(range(1014, 1034)))


@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
def test_a_sentencepiece_file_is_a_source(tok, bench, tmp_path, model_type):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(GERMAN),
        model_prefix=str(tmp_path / "german"),
        vocab_size=300,
        model_type=model_type,
        minloglevel=2,
    )
    before = kinds.total(tok, HELD_OUT)
    assert len(bench.merge_vocabulary(tmp_path / "german.model", 100)) == 100
    assert kinds.total(tok, HELD_OUT) < 0.7 * before


def test_added_tokens_keep_their_flags_and_slots_stay_behind(tok, bench):
    source = kinds.unigram()
    source.add_tokens([AddedToken("<tool>", lstrip=True, special=True), "<unused7>"])
    source.add_tokens([AddedToken("zebra", single_word=True, normalized=False)])
    bench.merge_vocabulary(source)
    added = {token.content: token for token in tok.added_tokens_decoder.values()}
    assert (added["<tool>"].lstrip, added["<tool>"].special) == (True, True)
    assert (added["zebra"].single_word, added["zebra"].special) == (True, False)
    assert "<unused7>" not in added
    assert tok.eos_token == "<|eos|>"


def test_what_cannot_be_taken_is_counted_and_the_rest_is_taken():
    tok, source = kinds.wordpiece(), example_tokenizer()
    Workbench(source).extend(tokens=[("z", "q"), ("!", "?")])
    source.add_tokens(["\u200b", "<fine>"])
    bench = Workbench(tok)
    bench.merge_vocabulary(source)
    assert {"##zq", "<fine>"} <= tok.get_vocab().keys()
    assert not {"!?", "##!?", "\u200b"} & tok.get_vocab().keys()
    assert "1 that would clash" in bench.history[0].description
    assert "pre-tokenizer cuts" in bench.history[0].description


def test_a_tokenizer_that_cannot_grow_takes_the_added_tokens():
    tok, source = ByT5Tokenizer(extra_ids=0), kinds.unigram()
    source.add_tokens(["<tool>"], special_tokens=True)
    bench = Workbench(tok)
    bench.merge_vocabulary(source)
    assert len(tok("<tool>", add_special_tokens=False).input_ids) == 1
    assert "would need its vocabulary to grow" in bench.history[0].description


@pytest.mark.parametrize(("source", "n"), [("./nowhere", None), (5, None), (None, 0), (None, "9")])
def test_bad_input_changes_nothing(tok, bench, source, n):
    with refused(tok, "nowhere|int|n must", InputError):
        bench.merge_vocabulary(source or kinds.unigram(), n)


def test_a_text_that_is_both_ordinary_and_added_there_is_taken_once(tok, bench):
    source = Workbench(example_tokenizer())
    source.extend(tokens=[("Ġ", "q"), ("Ġq", "z")])
    source.tokenizer.add_tokens([" qz"])
    ids = bench.merge_vocabulary(source)
    assert [tok.decode([id_]) for id_ in ids].count(" qz") == 1


def fine_tune(base, names, seed):
    """Gives a copy of the base with new tokens, in which every row has moved a little."""
    torch = models.need_torch()
    bench = Workbench(example_tokenizer(), copy.deepcopy(base))
    bench.add(names)
    bench.sync_model()
    torch.manual_seed(seed)
    for layer in (bench.model.get_input_embeddings(), bench.model.lm_head):
        layer.weight.data += 0.004 * torch.randn_like(layer.weight)
    return bench


def rows_of(bench, token):
    id_ = bench.tokenizer.convert_tokens_to_ids(token)
    layers = bench.model.get_input_embeddings(), bench.model.lm_head
    return [layer.weight[id_].tolist() for layer in layers]


@pytest.mark.parametrize("form", ["workbench", "folder"])
def test_two_fine_tunes_with_other_tokens_at_the_same_ids_are_joined(form, tmp_path):
    base = models.llama(1014)
    ours, theirs = fine_tune(base, ["<a>", "<both>"], 1), fine_tune(base, ["<both>", "<b>"], 2)
    theirs.save(tmp_path, with_model=True)
    wanted = [rows_of(ours, "<a>"), rows_of(ours, "<both>"), rows_of(theirs, "<b>")]
    with pytest.warns(TokviewWarning, match="Both have added '<both>'"):
        assert ours.merge_vocabulary(theirs if form == "workbench" else tmp_path) == [1016]
    ours.sync_model()
    assert [rows_of(ours, token) for token in ("<a>", "<both>", "<b>")] == wanted
    assert "copy 1 trained row" in ours.history[-1].description
    assert "<b>" not in ours.untrained().token.tolist()


def test_trained_rows_reach_a_model_that_is_only_files(tmp_path):
    base = models.llama(1014)
    theirs = fine_tune(base, ["<b>"], 2)
    fine_tune(base, ["<a>"], 1).save(tmp_path, with_model=True)
    ours = Workbench(tmp_path)
    ours.merge_vocabulary(theirs)
    ours.sync_model()
    ours.save(tmp_path)
    loaded = Workbench(ours.tokenizer, AutoModelForCausalLM.from_pretrained(tmp_path))
    assert rows_of(loaded, "<b>") == rows_of(theirs, "<b>")


def test_the_rows_of_another_base_are_not_copied():
    torch = models.need_torch()
    stranger = models.llama(1014)
    torch.nn.init.normal_(stranger.get_input_embeddings().weight, std=0.02)
    ours, theirs = fine_tune(models.llama(1014), ["<a>"], 1), fine_tune(stranger, ["<b>"], 2)
    with pytest.warns(UserWarning, match="not a fine-tune of the same base"):
        ours.merge_vocabulary(theirs)
    ours.sync_model()
    assert rows_of(ours, "<b>")[0] != rows_of(theirs, "<b>")[0]


@pytest.mark.parametrize("name", sweep(["smollm2", "mistral", "bert", "t5"], quick=[]))
def test_real_tokenizers_take_tokens_from_xlm_roberta(name):
    tok, stock = real.load(name), real.load(name)
    bench = Workbench(tok)
    assert len(bench.merge_vocabulary(real.load("xlmr"), 3000)) == 3000
    text = ["Jedná se o jeden z nejlepších výsledků, které jsme kdy měli, a to je dobře."]
    assert kinds.total(tok, text) < kinds.total(stock, text)
    assert kinds.ids_of(round_trip(bench), text) == kinds.ids_of(tok, text)
