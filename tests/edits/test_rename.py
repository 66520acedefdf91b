import pytest
from transformers import AutoTokenizer

from tests.support import real
from tests.support.needs import V5, needs_v4, needs_v5
from tests.support.oracle import (
    chat_ids,
    observed,
    own_round_trip,
    refused,
    round_trip,
    saved_bytes,
)
from tokview import Workbench


@pytest.mark.parametrize(
    ("name", "old", "id_"),
    [
        ("llama3-short", "<|reserved_special_token_0|>", 8002),
        ("smollm2-short", "<repo_name>", 3),
        ("smollm2-short", "<|im_end|>", 2),
        ("bert-short", "[unused0]", 1),
        ("bert-short", "[UNK]", 100),
        ("t5-short", "<extra_id_0>", 4125),
        ("mistral-short", "<s>", 1),
        ("roberta-short", "</s>", 2),
        ("t5-short", "</s>", 1),
    ],
)
def test_a_rename_keeps_id_and_size_live_and_reloaded(name, old, id_):
    tok = real.load(name)
    size, plain, original = len(tok), tok("hi 🙂").input_ids, saved_bytes(tok)
    bench = Workbench(tok)
    bench.rename(old, "[NEW]")
    for one in (tok, round_trip(bench), own_round_trip(tok)):
        assert len(one) == size
        assert one.convert_ids_to_tokens(id_) == "[NEW]"
        assert old not in one.get_vocab()
        assert one("[NEW]", add_special_tokens=False).input_ids == [id_]
        assert one("hi 🙂").input_ids == plain
    bench.undo()
    assert saved_bytes(tok) == original


def test_a_chat_gives_the_same_ids_after_a_rename():
    tok = real.load("smollm2-short")
    before, bench = chat_ids(tok, add_generation_prompt=True), Workbench(tok)
    bench.rename("<|im_end|>", "<end>")
    bench.rename(1, "<start>")
    assert (tok.eos_token, tok.pad_token, tok.bos_token) == ("<end>", "<end>", "<start>")
    assert chat_ids(tok, add_generation_prompt=True) == before
    assert chat_ids(round_trip(bench), add_generation_prompt=True) == before


@pytest.mark.parametrize("new", ["<it's>", '<"q">', "<a\\nb>", "{{ 7*7 }}", "{% x", "<é\n>", "#}"])
def test_a_new_name_stays_text_in_a_template(tok, bench, new):
    source = "<|turn|>{{ '<|turn|>' }}{{ \"\\x3c|turn|>\" }}\n  {%- if true %} <|turn|>{% endif %}"
    bench.configure(chat_template={"default": source, "other": source})
    before = chat_ids(tok)
    bench.rename("<|turn|>", new)
    assert chat_ids(tok) == chat_ids(tok, chat_template="other") == before


def test_template_code_and_longer_tokens_are_left_alone(tok, bench):
    bench.add(["messages", "<t>", "<<t>>"])
    bench.configure(chat_template="{% for m in messages %}messages<<t>><t>{% endfor %}{# <t> #}")
    bench.rename("messages", "<m>")
    bench.rename("<t>", "<u>")
    assert tok.chat_template == "{% for m in messages %}<m><<t>><u>{% endfor %}{# <t> #}"


def test_a_template_that_builds_the_name_from_parts_stops_the_rename(tok, bench):
    bench.add("<|user|>")
    bench.configure(chat_template="{% for m in messages %}{{ '<|' + m.role + '|>' }}{% endfor %}")
    with refused(tok, "builds '<|user|>' from parts") as caught:
        bench.rename("<|user|>", "<|human|>")
    assert caught.value.remedy == "force"
    bench.rename("<|user|>", "<|human|>", force=True)
    assert "<|human|>" in tok.get_vocab()


@pytest.mark.parametrize(
    ("token", "new", "cause"),
    [
        ("<|pad|>", "<|eos|>", "already exists, with id 991"),
        ("<|pad|>", "Hello", "already exists"),
        ("Hello", "<h>", "piece of the BPE merge"),
        ("~", "<h>", "bytes or letters that BPE merges start from"),
        ("<|pda|>", "<x>", "not in the vocabulary. Did you mean '<|pad|>'"),
        (99999, "<x>", "No token has id 99999"),
        (-1, "<x>", "No token has id -1"),
        (True, "<x>", "str or an id"),
        ("<|pad|>", "", "empty token"),
    ],
)
def test_refusals(tok, bench, token, new, cause):
    with refused(tok, cause):
        bench.rename(token, new, promote=True)


def test_an_ordinary_word_needs_promotion():
    tok = real.load("bert")
    with refused(tok, "promote=True"):
        Workbench(tok).rename("hello", "[HELLO]")


def test_a_pure_python_vocabulary_says_why_not():
    tok = real.load("wav2vec2")
    with refused(tok, "pure-Python"):
        Workbench(tok).rename("<s>", "<start>")


@needs_v5
def test_a_name_that_the_class_looks_up_needs_force_and_the_generic_class():
    tok, old = real.load("whisper-short"), "<|startoftranscript|>"
    bench, ids = Workbench(tok), tok("hi").input_ids
    with refused(tok, "would discard this edit.*force=True.*generic_class=True"):
        bench.rename(old, "<new>")
    bench.rename(old, "<new>", force=True)
    loaded = round_trip(bench, generic_class=True)
    assert loaded("hi").input_ids == ids
    assert observed(loaded) == observed(tok)


@needs_v4
def test_add_prefix_space_does_not_undo_a_rename():
    tok = real.load("mistral-short", add_prefix_space=True)
    Workbench(tok).rename("<s>", "<start>")
    assert own_round_trip(tok).convert_ids_to_tokens(1) == "<start>"


def test_the_sentencepiece_file_follows_a_rename(tmp_path):
    import sentencepiece

    bench = Workbench(real.load("mistral-short"))
    bench.rename("<s>", "<start>")
    bench.save(tmp_path)
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    assert (model.id_to_piece(1), model.bos_id()) == ("<start>", 1)
    if not V5:
        assert AutoTokenizer.from_pretrained(tmp_path, use_fast=False)("it").input_ids == [1, 378]


def test_baked_in_padding_follows_a_rename(tok, bench):
    bench.set_role("pad_token", "<|pad|>")
    tok(["a", "b c"], padding=True)
    bench.rename("<|pad|>", "<filler>")
    assert tok.backend_tokenizer.padding["pad_token"] == "<filler>"


def test_a_name_that_the_class_spells_out_needs_force():
    tok = real.load("whisper-short")
    with refused(tok, "spells out '<.startofprev.>'.*force=True"):
        Workbench(tok).rename("<|startofprev|>", "<prev>")


def test_a_token_typed_as_it_reads_gets_its_stored_form(tok, bench):
    with refused(tok, "Did you mean 'Ġthe'"):
        bench.rename(" the", "<x>")
