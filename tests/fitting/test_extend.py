import pytest
from tokenizers import Tokenizer
from transformers import AutoTokenizer, ByT5Tokenizer

from tests.support import kinds, real, small, texts
from tests.support.kinds import decoded, ids_of, replayed, total
from tests.support.oracle import chat_ids, own_round_trip, refused
from tests.support.sweeps import short_and_whole, sweep
from tokview import EditError, InputError, TokviewWarning, Workbench, diff

GERMAN = texts.invented(texts.LATIN, 1500)
HELD_OUT = texts.invented(texts.LATIN, 100, seed=1)
ENGLISH = list(texts.english()[:500])
pytestmark = pytest.mark.filterwarnings("ignore:.*does not know")


@pytest.mark.parametrize("name", sweep(["mistral", "bert", "t5", "smollm2"], quick=["mistral"]))
def test_a_real_tokenizer_grows_in_its_own_folder(name, copy_of, stock):
    folder, old = copy_of(name), stock(name)
    tok = AutoTokenizer.from_pretrained(str(folder))
    bench = Workbench(tok)
    bench.add("<audio>")
    ids = bench.extend(GERMAN, 300, keep=ENGLISH)
    assert ids == list(range(len(old) + 1, len(old) + 301))
    assert total(tok, HELD_OUT) < 0.9 * total(old, HELD_OUT)
    assert decoded(tok, HELD_OUT) == decoded(old, HELD_OUT)

    bench.save(folder)
    for loaded in (AutoTokenizer.from_pretrained(str(folder)), own_round_trip(tok)):
        assert loaded.get_vocab() == tok.get_vocab()
        assert loaded(HELD_OUT).input_ids == tok(HELD_OUT).input_ids
        assert loaded(ENGLISH).input_ids == old(ENGLISH).input_ids
    assert not list(folder.glob("*.model"))
    newest = tok.convert_ids_to_tokens(ids[-1])
    assert all(newest in path.read_text("utf-8") for path in folder.glob("vocab.*"))


def test_the_old_sentencepiece_file_is_never_carried_along(copy_of, tmp_path):
    folder = copy_of("mistral-short")
    tok = AutoTokenizer.from_pretrained(str(folder))
    bench = Workbench(tok)
    bench.extend(GERMAN, 20)
    assert "tokenizer.model lacks the learned tokens" in str(bench.save(tmp_path / "ours").notes)
    tok.save_pretrained(tmp_path / "theirs")
    assert not list(tmp_path.glob("[ot]*s/*.model"))

    tok.save_pretrained(folder)  # It leaves the file that was there.
    assert "tokenizer.model" in Workbench(folder).save(folder).removed
    bench.undo()
    assert "tokenizer.model" not in bench.save(tmp_path / "undone").removed


def test_without_keep_other_text_may_change_and_the_diff_says_extended(tok, bench):
    bench.extend([*GERMAN, *ENGLISH], 200)
    assert ids_of(tok, ENGLISH) != ids_of(kinds.example_tokenizer(), ENGLISH)
    assert diff(kinds.example_tokenizer(), tok).verdict == "extended"


def test_other_edits_go_on_after_it(tok, bench):
    chat = chat_ids(tok)
    bench.extend(GERMAN, 10, keep=["user\nHi there", "assistant\nHello!"])
    assert chat_ids(tok) == chat
    assert [bench.claim("<audio>"), bench.add("<image>"), bench.extend(GERMAN, 1)] == [
        [994],
        [1024],
        [1025],
    ]
    bench.rename("<image>", "<picture>")
    assert own_round_trip(tok).get_vocab() == tok.get_vocab()
    assert replayed(bench, kinds.example_tokenizer()).get_vocab() == tok.get_vocab()


def test_characters_in_bytes_get_tokens_and_words_are_not_joined_to_signs():
    tok, thai = kinds.sentencepiece_bpe(), texts.invented(texts.THAI, 300, gap="")
    before = total(tok, thai)
    learned = tok.convert_ids_to_tokens(
        Workbench(tok).extend([*thai, *["year 1999, ok"] * 300], 80)
    )
    assert total(tok, thai) < before / 3
    assert decoded(tok, thai) == thai
    assert not [token for token in learned if "0x" in token or "9" in token]
    assert not [token for token in learned if "." in token and token.strip(".")]


@pytest.mark.parametrize("make", [kinds.wordpiece, kinds.unigram])
def test_unknown_characters_are_learned_only_on_request(make):
    tok, russian = make(), texts.invented(texts.CYRILLIC, 300)
    bench = Workbench(tok)
    with pytest.warns(TokviewWarning, match="does not know.*learn_unknown=True"):
        bench.extend([*russian, *GERMAN[:50]], 20)
    assert tok.unk_token_id in ids_of(tok, russian)[0]
    bench.extend(russian, 200, learn_unknown=True)
    assert bench.measure(russian).to_pandas()["unknown"][0] < 0.001


def test_wordpiece_never_makes_a_word_unknown():
    tok = small.wordpiece()
    backend = tok.backend_tokenizer
    vocab = {**backend.get_vocab(), "##bж": len(tok)}
    backend.model = type(backend.model)(vocab, unk_token="[UNK]")
    corpus = ["ab ab ab abж cd cd"]
    Workbench(tok).extend(corpus, 1)
    assert tok.tokenize("abж cd") == ["a", "##bж", "cd"]


def test_counts_stand_for_their_texts_however_large(tok, bench):
    [id_] = bench.extend({"qz": 3 * 10**12, "xj": 10**12}, 1)
    assert tok.decode([id_]) in ("qz", " q")


def test_a_corpus_with_too_little_says_so(tok, bench):
    with refused(tok, "no useful token", EditError):
        bench.extend(["qz"], 5)
    with pytest.warns(TokviewWarning, match="only 1 useful token, not 5"):
        assert bench.extend(["qz", "qz"], 5) == [1014]


def test_a_bare_tokenizer_grows_in_place(tok):
    bare = Tokenizer.from_str(tok.backend_tokenizer.to_str())
    [id_] = Workbench(bare).extend(["qz", "qz"], 1)
    assert bare.encode("qz", add_special_tokens=False).ids == [id_]


def test_stopping_changes_nothing(tok, bench):
    for stopped_in in ("Reading texts", "Splitting words", "Learning tokens"):

        def progress(stage, done, total, stopped_in=stopped_in):
            if stage == stopped_in:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            bench.extend(GERMAN, 10, progress=progress)
    assert (len(tok), bench.history) == (1014, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "one of the three"),
        ({"corpus": GERMAN}, "one of the three"),
        ({"corpus": GERMAN, "n": 5, "words": ["a"]}, "one of the three"),
        ({"corpus": GERMAN, "n": 0}, "positive whole number"),
        ({"corpus": GERMAN, "n": 10**7}, "the limit is"),
        ({"corpus": [], "n": 5}, "The corpus is empty"),
        ({"corpus": GERMAN, "n": 5, "keep": [" "]}, "The text to keep is empty"),
        ({"tokens": [("q", "z"), ("q", "z")]}, "in the vocabulary already"),
        ({"tokens": [("qq", "zz")]}, "learned for another tokenizer"),
        ({"tokens": [("qz", -3.0)]}, "not learned for a BPE model"),
        ({"tokens": [7]}, "is no token"),
    ],
)
def test_refusals(tok, bench, arguments, message):
    with refused(tok, message):
        bench.extend(**arguments)


@pytest.mark.parametrize("call", [lambda b: b.extend(GERMAN, 5), lambda b: b.pruned(GERMAN)])
def test_tokenizers_that_cannot_be_fitted(call, tok):
    tok.backend_tokenizer.model.dropout = 0.1
    for other, reason in (
        (ByT5Tokenizer(), "pure-Python"),
        (small.huge(9), "WordLevel"),
        (tok, "dropout"),
    ):
        with pytest.raises(EditError, match=reason):
            call(Workbench(other))


WORDS = ["Müsli", "Kubernetes", "orma"]


@pytest.mark.parametrize("name", short_and_whole(["gpt2", "llama3", "mistral", "bert", "t5"]))
def test_words_become_tokens_and_cut_no_others(name, stock):
    tok, old = real.load(name), stock(name)
    bench = Workbench(tok)
    assert bench.extend(words=WORDS) == list(range(len(old), len(tok)))
    loaded = own_round_trip(tok)
    assert [len(loaded.tokenize(word)) for word in WORDS] == [1, 1, 1]
    assert [len(loaded.tokenize(f"the {word}")) for word in WORDS] == [2, 2, 2]
    longer = ["information", "a formal transformation"]
    assert ids_of(loaded, longer) == ids_of(old, longer)
    assert decoded(loaded, [*WORDS, "Müslis"]) == decoded(old, [*WORDS, "Müslis"])
    assert bench.extend(words=WORDS) == []
    assert len(bench.history) == 1


@pytest.mark.parametrize("make", kinds.KINDS.values(), ids=kinds.KINDS)
@pytest.mark.parametrize("grows_first", [False, True])
def test_an_added_word_keeps_its_id_as_an_ordinary_one(make, grows_first):
    tok = make()
    bench = Workbench(tok)
    word, marker = bench.add("Müsli", special=False) + bench.add("<audio>")
    if grows_first:
        bench.extend(GERMAN, 5)
    assert word in bench.extend(words=["Müsli"])
    for one in (own_round_trip(tok), replayed(bench, make())):
        assert ids_of(one, ["Müsli", "<audio>"]) == [[word], [marker]]
        assert one.decode([word]) == "Müsli"
        assert "Müsli" not in one.get_added_vocab()


def test_an_added_word_that_the_model_has_too_leaves_a_free_slot(tok, bench):
    [ordinary], [added] = ids_of(tok, [" the"])[0], bench.add(" the", special=False)
    with pytest.warns(TokviewWarning, match="is now the free slot"):
        bench.extend(words=[" the"])
    assert ids_of(tok, [" the"]) == [[ordinary]]
    assert added in bench.free_slots()


def test_words_that_cannot_be_one_token(tok, bench):
    bench.add("qz", special=False)
    bench.add("stop", promote=True)
    bench.set_role("eos", "stop")
    cases = {"New York": "not one word", "e-mail": "not one word", "aqzb": "matched first"}
    for word, message in {**cases, "stop": "must stay added", "": "empty token"}.items():
        with refused(tok, message, (EditError, InputError)):
            bench.extend(words=["fine", word])
    with refused(tok, "split anew at 'xylophone'"):
        bench.extend(words=["xylophone"], keep=["a xylophone"])


def test_an_added_token_that_the_model_could_then_match_is_named():
    tok = kinds.wordpiece()
    bench = Workbench(tok)
    bench.add("kube", special=False, single_word=True)
    with refused(tok, "split anew at 'kubernetes'.*The added 'kube' must enter"):
        bench.extend(GERMAN, 5, keep=["kubernetes"])
    with pytest.warns(TokviewWarning, match="The added 'kube' must enter"):
        bench.extend(GERMAN, 5)
