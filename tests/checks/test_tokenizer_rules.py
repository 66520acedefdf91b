"""Each check fires on its trigger and not on a near miss; its fix ends the harm after a reload."""

import json

import pytest
from tokenizers import AddedToken, Tokenizer, models, normalizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from tests.support import real, small
from tests.support.needs import CUSTOM_ROLES, V5, needs_v5
from tests.support.oracle import EXTRAS, chat_ids, own_round_trip, saved_bytes
from tests.support.sweeps import exhaustive
from tokview import Workbench, example_tokenizer

CHATML = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"


def finding(tok, code):
    found = {one.code: one for one in Workbench(tok).check()}
    assert "check-crashed" not in found, found["check-crashed"].evidence
    return found.get(code)


def fixed(tok, code):
    """Fixes it as one undoable step, and returns the result of the user's own save and load."""
    bench, found, before = Workbench(tok), finding(tok, code), saved_bytes(tok)
    steps = len(bench.history)
    bench.fix(found)
    assert len(bench.history) == steps + 1
    assert found.fix.to_code() in bench.to_code()
    bench.undo()
    assert saved_bytes(tok) == before
    bench.redo()
    loaded = own_round_trip(tok)
    assert finding(tok, code) is finding(loaded, code) is None
    return loaded


def test_empty_token(tok):
    assert finding(tok, "empty-token") is None
    setattr(tok, EXTRAS, ["", "<|turn|>"])
    tok.pad_token = ""
    assert finding(tok, "empty-token").severity == "error"
    loaded = fixed(tok, "empty-token")
    assert sorted(loaded.all_special_ids) == [990, 991, 992, 993]


@needs_v5
def test_the_config_with_empty_roles_and_a_special_newline():
    tok = real.load("spec-tokens")
    codes = [found.code for found in Workbench(tok).check()]
    assert codes == ["empty-token", "ordinary-text-special", "pad-missing", "markers-stripped"]
    for found in Workbench(tok).check()[:3]:
        Workbench(tok).fix(found)
    loaded = own_round_trip(tok)
    assert (loaded.bos_token_id, loaded.eos_token_id, loaded.unk_token_id) == (1, 2, 0)
    assert None not in loaded.all_special_ids
    assert "\n" in loaded.decode(loaded("a\nb").input_ids, skip_special_tokens=True)
    assert [found.code for found in Workbench(loaded).check()] == ["markers-stripped"]


def test_duplicate_token(tok):
    setattr(tok, EXTRAS, ["<|turn|>", "<|eos|>"])
    assert finding(tok, "duplicate-token") is None
    setattr(tok, EXTRAS, ["<|turn|>", "<|turn|>"])
    assert finding(tok, "duplicate-token").ids == (993,)
    assert getattr(fixed(tok, "duplicate-token"), EXTRAS) == ["<|turn|>"]


def test_role_not_saved(tok):
    tok.pad_token = "<|pad|>"
    assert finding(tok, "role-not-saved") is None
    tok.audio_token, tok.boa_token = "<audio>", "<|turn|>"
    assert not hasattr(own_round_trip(tok), "audio_token")
    assert "audio_token and boa_token" in finding(tok, "role-not-saved").message
    loaded = fixed(tok, "role-not-saved")
    assert not CUSTOM_ROLES or (loaded.audio_token_id, loaded.boa_token_id) == (1014, 993)


def test_role_not_in_vocab():
    tok = real.load("gpt2-short")
    tok.pad_token = tok.eos_token
    assert finding(tok, "role-not-in-vocab") is None
    tok.pad_token = "<filler>"
    assert finding(tok, "role-not-in-vocab").evidence == "id 4000 now, 4001 after a reload"
    assert fixed(tok, "role-not-in-vocab").pad_token_id == tok.pad_token_id == 4001


def test_setting_not_saved():
    assert finding(real.load("gpt2-short", padding_side="left"), "setting-not-saved") is None
    tok = real.load("gpt2-short")
    tok.padding_side = "left"
    assert own_round_trip(tok).padding_side == "right"
    assert fixed(tok, "setting-not-saved").padding_side == "left"


@pytest.mark.parametrize(("name", "pad"), [("gpt2-short", 4001), ("llama3-short", 8004)])
def test_pad_missing(name, pad, stock):
    assert finding(stock("bert-short"), "pad-missing") is None
    loaded = fixed(real.load(name), "pad-missing")
    assert loaded(["a", "a b"], padding=True).input_ids[0][-1] == pad


def test_pad_missing_takes_a_free_slot_before_growing(tok, bench):
    bench.rename("<|pad|>", "<|image_pad|>")
    loaded = fixed(tok, "pad-missing")
    assert (loaded.pad_token_id, len(loaded)) == (994, 1014)


def test_pad_is_eos(stock):
    assert finding(stock("t5-short"), "pad-is-eos") is None
    loaded = fixed(real.load("smollm2-short"), "pad-is-eos")
    assert loaded.pad_token_id not in chat_ids(loaded)


@pytest.mark.parametrize("text", ["\n", "!"])
def test_ordinary_text_special(tok, text):
    (near_miss := example_tokenizer()).add_tokens(["\t"])
    assert finding(near_miss, "ordinary-text-special") is None
    tok.add_special_tokens(
        {"pad_token": "!"} if text == "!" else {"additional_special_tokens": [text]}
    )
    assert tok.decode(tok(f"a{text}b").input_ids, skip_special_tokens=True) == "ab"
    loaded = fixed(tok, "ordinary-text-special")
    assert loaded.decode(loaded(f"a{text}b").input_ids, skip_special_tokens=True) == f"a{text}b"


def test_post_processor_stale():
    tok = real.load("llama3-short")
    tok.eos_token = "<|eot_id|>"
    assert finding(tok, "post-processor-stale") is None
    tok.bos_token = "<|reserved_special_token_0|>"
    assert finding(tok, "post-processor-stale").ids == (8000,)
    assert fixed(tok, "post-processor-stale")("hi", "hi").input_ids == [8002, 6151] * 2


def test_truncation_baked_in(tok, tmp_path):
    tok("a b c d e f")
    assert finding(tok, "truncation-baked-in") is None
    tok("a b c d e f", truncation=True, max_length=4)
    assert "at 4 tokens" in finding(tok, "truncation-baked-in").message
    fixed(tok, "truncation-baked-in").save_pretrained(tmp_path)
    assert len(Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode("a b c d e f")) > 4


def test_token_not_matched():
    backend = Tokenizer.from_file(str(real.folder("mistral-short") / "tokenizer.json"))
    backend.pre_tokenizer = None
    backend.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    tok = PreTrainedTokenizerFast(tokenizer_object=backend)
    tok.add_tokens([AddedToken("<go>", normalized=False)])
    assert finding(tok, "token-not-matched") is None
    tok.add_tokens(["<stop>"])
    assert 4573 not in tok("ok<stop>").input_ids
    assert fixed(tok, "token-not-matched")("ok<stop>").input_ids[-1] == 4573


def test_token_round_trip():
    tok = real.load("gpt2-short")
    tok.add_tokens(["世界観"])
    assert finding(tok, "token-round-trip") is None
    tok.add_tokens(["Müsli"])
    assert tok.decode([4002]) != "Müsli"
    found = finding(tok, "token-round-trip")
    assert found.ids == (4002,)
    loaded = fixed(tok, "token-round-trip")
    assert (loaded("Müsli").input_ids, loaded.decode([4002])) == ([4002], "Müsli")
    assert loaded.decode(loaded("mein Müsli").input_ids) == "mein Müsli"
    tok.add_tokens(["<é>"])
    assert finding(tok, "token-round-trip").fix is None


def test_token_splits_words():
    tok = real.load("bert-short")
    tok.add_tokens(["zzqx"])
    assert finding(tok, "token-splits-words") is None
    tok.add_tokens(["orma"])
    assert len(tok.tokenize("information")) > 1
    assert fixed(tok, "token-splits-words").tokenize("information orma") == ["information", "orma"]


def test_token_eats_whitespace(tok, bench):
    bench.set_flags("<|turn|>", rstrip=True)
    assert finding(tok, "token-eats-whitespace") is None
    bench.configure(chat_template="<|turn|>\n{{ messages[0].content }}")
    assert "\n" not in tok.decode(chat_ids(tok))
    assert finding(tok, "token-eats-whitespace").ids == (993,)


@pytest.mark.parametrize(
    ("ids", "fault"),
    [([0, 1, 2], None), ([0, 1, 3], "no token has id 2"), ([0, 1, 1], "several tokens share id 1")],
)
def test_id_gaps(ids, fault):
    found = finding(small.word_level(dict(zip("abc", ids, strict=True))), "id-gaps")
    assert found is None if fault is None else fault in found.message


def test_template_error(tok):
    tok.chat_template = (
        "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    )
    assert finding(tok, "template-error") is None
    for broken in ("\n{% if %}", "\n{{ nothing.at.all }}"):
        tok.chat_template = broken
        assert "line 2" in finding(tok, "template-error").evidence


def test_template_marker_split(stock):
    assert finding(stock("smollm2-short"), "template-marker-split") is None
    tok = real.load("llama3-short")
    tok.chat_template = CHATML
    assert finding(tok, "template-marker-split").evidence == "'<|im_start|>' is 6 tokens"
    loaded = fixed(tok, "template-marker-split")
    assert (chat_ids(loaded)[0], chat_ids(loaded)[-2], len(loaded)) == (8002, 8003, 8256)


def test_eos_not_end_of_turn():
    tok = real.load("llama3-short")
    tok.chat_template = (
        "{% for m in messages %}{{ m.content }}<|eot_id|>{% endfor %}{{ eos_token }}"
    )
    assert finding(tok, "eos-not-end-of-turn") is None
    tok.chat_template = "{% for m in messages %}{{ m.content }}<|eot_id|>{% endfor %}"
    loaded = fixed(tok, "eos-not-end-of-turn")
    assert chat_ids(loaded)[-1] == loaded.eos_token_id == 8009


def test_double_bos(tok, bench):
    found = finding(tok, "double-bos")
    assert tok(found.sample).input_ids[:2] == [990, 990]
    assert (found.severity, found.fix) == ("info", None)
    bench.configure(add_bos=False)
    assert finding(tok, "double-bos") is None


def test_no_assistant_mask(tok, stock):
    assert finding(tok, "no-assistant-mask") is None
    assert finding(stock("smollm2-short"), "no-assistant-mask").severity == "info"


def test_pipeline_differs_from_file(stock):
    generic = PreTrainedTokenizerFast.from_pretrained(real.folder("smollm2"))
    assert finding(generic, "pipeline-differs-from-file") is None
    if V5:
        found = finding(stock("smollm2"), "pipeline-differs-from-file")
        assert stock("smollm2")(found.sample).input_ids != generic(found.sample).input_ids
    generic.backend_tokenizer.normalizer = normalizers.Lowercase()
    assert finding(generic, "pipeline-differs-from-file") is None, "the user has changed it"


def test_files_disagree(copy_of):
    folder = copy_of("smollm2-short")
    assert finding(AutoTokenizer.from_pretrained(folder), "files-disagree") is None
    config = json.loads((folder / "tokenizer_config.json").read_text())
    config["added_tokens_decoder"]["4008"] = {"content": "<late>", "special": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    tok = AutoTokenizer.from_pretrained(folder)
    assert (
        finding(tok, "files-disagree").evidence == "'<late>' is 4008 in the config, and 4000 here"
    )
    Workbench(tok).save(folder)
    assert finding(tok, "files-disagree") is None
    assert Tokenizer.from_file(str(folder / "tokenizer.json")).token_to_id("<late>") == 4000


def test_text_that_raises_is_one_error_and_no_crash():
    backend = Tokenizer(models.WordLevel({"a": 0}, unk_token="<unk>"))
    tok = PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=CHATML)
    with pytest.raises(Exception, match="Missing"):
        tok("b")
    assert finding(tok, "cannot-encode").severity == "error"


def test_characters_that_are_dropped():
    tok = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE({"a": 0}, [])))
    assert tok("aqa").input_ids == [0, 0]
    assert "'q'" in finding(tok, "cannot-encode").message


def test_an_unknown_token_in_front_of_every_text():
    tok = small.wordpiece()
    assert finding(tok, "cannot-encode") is None
    tok.backend_tokenizer.normalizer = normalizers.Prepend("$")
    assert tok("hello").input_ids[1] == tok.unk_token_id
    assert finding(tok, "cannot-encode").ids == (tok.unk_token_id,)


@pytest.mark.parametrize("part", [exhaustive(" informa"), "ормац"])
def test_parts_of_words_with_a_space_or_in_another_script(part, stock):
    tok = real.load("llama3")
    tok.add_tokens([part])
    found = finding(tok, "token-splits-words")
    assert len(tok) - 1 in tok(found.sample).input_ids
    Workbench(tok).fix(found)
    assert tok(found.sample).input_ids == stock("llama3")(found.sample).input_ids
    assert len(tok.tokenize(part)) == 1


def test_a_token_that_captures_every_space():
    tok = real.load("t5-short")
    tok.add_tokens([AddedToken("\n", normalized=True)])
    newline = len(tok) - 1
    assert newline in tok("a b").input_ids
    loaded = fixed(tok, "token-splits-words")
    assert [newline in loaded(text).input_ids for text in ("a b", "a\nb")] == [False, True]


@pytest.mark.parametrize("text", ["New York", "NASA", "GPT4", "привет", "東京", "iPhone", "naïve"])
def test_words_of_any_kind_that_are_special(tok, text):
    tok.add_tokens(["UNK", "en_XX", "madeupword0000", "<b>"], special_tokens=True)
    assert finding(tok, "ordinary-text-special") is None
    tok.add_tokens([text], special_tokens=True)
    assert finding(tok, "ordinary-text-special").ids == (len(tok) - 1,)
