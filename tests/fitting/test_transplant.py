"""A model is moved to another tokenizer, and each row follows its token."""

from itertools import permutations

import pytest
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.support import kinds, models, real, small, texts
from tests.support.oracle import files_in, observed, saved_bytes
from tests.support.sweeps import sweep
from tokview import EditError, InputError, Workbench

GERMAN = texts.invented(texts.LATIN, 300)
SENTENCE = "the value of an object is not in the list"


def model_for(tok, **config):
    ids = {"bos_token_id": tok.bos_token_id, "eos_token_id": tok.eos_token_id}
    return models.llama(len(tok), **ids, **config)


def rows_of(model, id_):
    layers = model.get_input_embeddings(), model.get_output_embeddings()
    return [layer.weight[id_].tolist() for layer in layers]


def word_ids(tok, word):
    """Gives the ids of a word in the middle of a text."""
    [start, both] = kinds.ids_of(tok, ["a", f"a {word}"])
    return both[len(start) :]


PAIRS = [" to ".join(pair) for pair in permutations(kinds.KINDS, 2)]


@pytest.mark.parametrize(
    "pair", sweep(PAIRS, quick=["byte-level to sentencepiece", "wordpiece to unigram"])
)
def test_words_keep_their_rows_across_families_and_others_start_from_pieces(pair, tmp_path):
    torch = models.need_torch()
    old, new = (kinds.KINDS[kind]() for kind in pair.split(" to "))
    new.model_max_length = 256
    Workbench(new).extend(GERMAN, 40)
    model = model_for(old)
    before = saved_bytes(old), saved_bytes(new), rows_of(model, slice(None)), model.config.to_dict()
    moved = Workbench(old, model).transplant(new)
    assert before == (
        saved_bytes(old),
        saved_bytes(new),
        rows_of(model, slice(None)),
        model.config.to_dict(),
    )
    assert moved.tokenizer is not new
    assert observed(moved.tokenizer) == observed(new)
    assert moved.copied + moved.started == moved.rows == len(new)
    assert moved.dropped == len(old) - len(moved.id_map)

    copied, started = 0, 0
    inputs = moved.model.get_input_embeddings().weight
    for word in {*SENTENCE.split(), *" ".join(GERMAN).split()}:
        was, now = word_ids(old, word), word_ids(new, word)
        if len(now) == len(was) == 1:
            assert rows_of(moved.model, now[0]) == rows_of(model, was[0])
            assert moved.id_map[was[0]] == now[0]
            copied += 1
        elif len(now) == 1 and old.unk_token_id not in was:
            mean = model.get_input_embeddings().weight[was].mean(0)
            assert torch.cosine_similarity(inputs[now[0]], mean, dim=0) > 0.95, word
            started += 1
    assert min(copied, started) >= 3

    moved.save(tmp_path)
    loaded = AutoModelForCausalLM.from_pretrained(tmp_path)
    batch = AutoTokenizer.from_pretrained(tmp_path)(SENTENCE, return_tensors="pt").input_ids
    assert loaded(batch).logits.equal(moved.model(batch).logits)
    assert new.eos_token_id in models.list_stops(loaded)
    assert [found.code for found in Workbench(tmp_path).check() if found.severity == "error"] == []


def test_a_byte_and_its_fallback_token_are_the_same(tok):
    model, other = model_for(tok), kinds.sentencepiece_bpe()
    [[first_byte, *_]] = kinds.ids_of(tok, ["\N{THAI CHARACTER KO KAI}"])
    moved = Workbench(tok, model).transplant(other)
    assert moved.id_map[first_byte] == other.convert_tokens_to_ids("<0xE0>")
    letter = tok.convert_tokens_to_ids("A")
    for twin in other.convert_tokens_to_ids(["A", "<0x41>"]):
        assert rows_of(moved.model, twin) == rows_of(model, letter)
    assert moved.id_map[letter] == other.convert_tokens_to_ids("A")


def test_special_tokens_match_by_name_and_then_by_role(tok):
    model, other = model_for(tok, tie_word_embeddings=True), kinds.unigram()
    other.add_tokens(["<|turn|>"], special_tokens=True)
    moved = Workbench(tok, model).transplant(other)
    for old, new in (("<|turn|>", "<|turn|>"), ("<|eos|>", "</s>"), ("<|bos|>", "<s>")):
        assert moved.id_map[tok.convert_tokens_to_ids(old)] == other.convert_tokens_to_ids(new)
    assert "'</s>' has the row of '<|eos|>'" in repr(moved)
    config = moved.model.config
    assert (config.bos_token_id, config.eos_token_id) == (other.bos_token_id, other.eos_token_id)
    assert moved.model.lm_head.weight is moved.model.get_input_embeddings().weight


def test_a_lost_stop_token_is_reported(tok):
    model = model_for(tok)
    model.generation_config.eos_token_id = [991, 993]
    moved = Workbench(tok, model).transplant(kinds.unigram())
    assert models.list_stops(moved.model) == [2]
    assert any("'<|turn|>'" in note and "may not stop" in note for note in moved.notes)


@pytest.mark.parametrize("form", ["folder", "loaded from a folder", "workbench"])
def test_a_draft_gets_the_rows_of_its_target_and_assists_it(tok, tmp_path, form):
    other = kinds.sentencepiece_bpe()
    target = models.llama(len(other) + 30, bos_token_id=1, eos_token_id=2)
    target.save_pretrained(tmp_path)
    other.save_pretrained(tmp_path)
    source = {
        "folder": lambda: tmp_path,
        "loaded from a folder": lambda: AutoTokenizer.from_pretrained(tmp_path),
        "workbench": lambda: Workbench(other, target),
    }[form]()
    draft = Workbench(tok, model_for(tok)).transplant(source).model
    assert draft.config.vocab_size == len(draft.lm_head.weight) == len(other) + 30
    batch = other(SENTENCE, return_tensors="pt").input_ids
    options = {"max_new_tokens": 8, "do_sample": False}
    assisted = target.generate(batch, assistant_model=draft, **options)
    assert assisted.equal(target.generate(batch, **options))


def test_the_decoders_start_keeps_its_row_when_no_token_takes_it(tok):
    torch = models.need_torch()
    sizes = {"d_model": 16, "d_ff": 16, "num_layers": 1, "d_kv": 2}
    ids = {"decoder_start_token_id": 993, "eos_token_id": 991, "pad_token_id": 992}
    model = transformers.T5ForConditionalGeneration(
        transformers.T5Config(vocab_size=len(tok), **sizes, **ids)
    )
    other = kinds.unigram()
    moved = Workbench(tok, model).transplant(other)
    start = moved.model.generation_config.decoder_start_token_id
    assert start == len(other)
    assert rows_of(moved.model, start) == rows_of(model, 993)
    assert moved.model.generate(torch.tensor([[5, 6]]), max_new_tokens=2)[0, 0] == start


def test_it_is_the_remedy_for_a_foreign_tokenizer(tok, tmp_path):
    model_for(tok).save_pretrained(tmp_path)
    tok.save_pretrained(tmp_path)
    model, foreign = AutoModelForCausalLM.from_pretrained(tmp_path), kinds.unigram()
    bench = Workbench(foreign, model)
    [finding] = [found for found in bench.check() if found.code == "vocabulary-differs"]
    assert "transplant" in finding.message
    moved = bench.transplant(foreign)
    [was], [now] = word_ids(tok, "the"), word_ids(foreign, "the")
    assert rows_of(moved.model, now) == rows_of(model, was)
    codes = [found.code for found in Workbench(moved.tokenizer, moved.model).check()]
    assert "vocabulary-differs" not in codes


def test_files_give_what_the_loaded_model_gives(tok, tmp_path):
    model, other = model_for(tok), kinds.wordpiece()
    model.save_pretrained(tmp_path / "old", max_shard_size="70KB")
    tok.save_pretrained(tmp_path / "old")
    before = files_in(tmp_path / "old")
    from_files = Workbench(tmp_path / "old").transplant(other)
    assert from_files.model is None
    from_files.save(tmp_path / "new")
    assert files_in(tmp_path / "old") == before
    wanted = Workbench(tok, model).transplant(other).model
    models.assert_same_model(AutoModelForCausalLM.from_pretrained(tmp_path / "new"), wanted)


def test_what_cannot_be_moved_is_refused(tok):
    with pytest.raises(EditError, match="No model is attached"):
        Workbench(tok).transplant(small.unigram())
    bench = Workbench(tok, model_for(tok))
    with pytest.raises(InputError, match="no file or folder"):
        bench.transplant("./nowhere")
    bench.add("<new>")
    with pytest.raises(EditError, match="no row for 1 token"):
        bench.transplant(small.unigram())


def test_a_model_that_counts_positions_from_pad_needs_the_same_pad_id():
    models.need_torch()
    tok = kinds.wordpiece()
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.RobertaConfig(vocab_size=len(tok), pad_token_id=tok.pad_token_id, **sizes)
    with pytest.raises(EditError, match="numbers its positions from its pad id"):
        Workbench(tok, transformers.RobertaForMaskedLM(config)).transplant(small.wordpiece())


@pytest.mark.exhaustive
def test_smollm2_still_knows_things_with_the_tokenizer_of_mistral():
    models.need_torch()
    model = AutoModelForCausalLM.from_pretrained(real.with_weights("smollm2"))
    moved = Workbench(real.load("smollm2"), model).transplant(real.load("mistral"))
    batch = moved.tokenizer("Germany: Berlin. Italy: Rome. France:", return_tensors="pt")
    ids = moved.model.generate(**batch, max_new_tokens=1, do_sample=False)[0]
    assert moved.tokenizer.decode(ids).endswith("France: Paris")


def test_a_trained_row_that_two_tokens_take_is_not_untrained(tok):
    new = kinds.KINDS["sentencepiece"]()
    moved = Workbench(tok, model_for(tok)).transplant(new)
    letter, byte = new.convert_tokens_to_ids(["a", "<0x61>"])
    assert rows_of(moved.model, letter) == rows_of(moved.model, byte)
    assert letter not in Workbench(moved.tokenizer, moved.model).untrained().id.tolist()


def test_the_copy_allows_no_longer_text_than_the_model_did(tok, tmp_path):
    tok.model_max_length, new = 512, kinds.unigram()
    Workbench(tok, model_for(tok)).transplant(new).save(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).model_max_length == 512 < new.model_max_length


@pytest.mark.exhaustive
def test_whisper_keeps_the_rows_of_its_languages_and_tasks(tok, tmp_path):
    torch, name = models.need_torch(), real.with_weights("whisper")
    Workbench(name).transplant(tok).save(tmp_path)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(tmp_path)
    assert len(model.generation_config.lang_to_id) == 99
    model.generate(torch.zeros(1, 80, 3000), language="en", task="transcribe", max_new_tokens=2)
