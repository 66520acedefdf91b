"""The checks for llama.cpp. docs/llama-cpp.md says how they were confirmed with the real one."""

import hashlib
import json

import pytest
from transformers import AutoTokenizer

from tests.support import gguf_files, models, real, texts
from tests.support.oracle import chat_ids
from tests.support.sweeps import exhaustive
from tokview import InputError, Workbench
from tokview.core.llama_cpp import FINGERPRINT_TEXT

CODES = ("flags-ignored", "stop-token-unknown", "converter-will-refuse", "scores-missing")


def found(source, runtime="llama.cpp"):
    return {f.code: f for f in Workbench(source).check(runtime=runtime) if f.code in CODES}


@pytest.mark.parametrize("name", ["llama3", "mistral", "gpt2", "smollm2", "bert", "t5"])
def test_stock_tokenizers_are_clean(name, stock):
    assert found(stock(name)) == {}


def test_they_run_only_when_asked(bench):
    bench.add("<x>", rstrip=True)
    assert (found(bench, None), "flags-ignored" in found(bench)) == ({}, True)
    with pytest.raises(InputError, match=r"Did you mean 'llama.cpp'"):
        bench.check(runtime="llamacpp")


def test_flags_ignored(tok, bench):
    [word] = bench.add("orma", special=False, single_word=True)
    assert found(bench)["flags-ignored"].ids == (word,)
    bench.fix(found(bench)["flags-ignored"])
    assert "flags-ignored" not in found(bench)
    assert tok("orma", add_special_tokens=False).input_ids == [word]
    bench.add("<x>", lstrip=True)
    assert found(bench)["flags-ignored"].fix is None


def test_a_renamed_end_of_turn_no_longer_stops():
    tok = real.load("llama3")
    bench = Workbench(tok)
    bench.rename("<|eot_id|>", "<|done|>")
    assert found(bench)["stop-token-unknown"].ids == (128009,)
    bench.fix(found(bench)["stop-token-unknown"])
    assert (tok.eos_token, found(bench)) == ("<|done|>", {})


def test_a_stop_id_of_the_models_config(tok, bench, tmp_path):
    bench.configure(chat_template=None)
    models.checkpoint(tmp_path)
    models.put(tmp_path / "generation_config.json", eos_token_id=[991])
    assert list(found(Workbench(tok, tmp_path))) == ["converter-will-refuse"]
    models.put(tmp_path / "generation_config.json", eos_token_id=[991, 995])
    finding = found(bench)["stop-token-unknown"]
    assert (finding.ids, finding.fix) == ((995,), None)  # The present eos would no longer stop.


def test_the_end_of_turn_of_a_template(tok, bench):
    bench.configure(
        chat_template="{% for m in messages %}{{ m.content }}<|reserved_0|>{% endfor %}"
    )
    assert found(bench)["stop-token-unknown"].ids == (chat_ids(tok)[-1],)


@pytest.mark.parametrize(
    "edit",
    [
        lambda bench: bench.add("нещо", special=False),
        exhaustive(lambda bench: bench.configure(add_eos=True)),
        exhaustive(lambda bench: bench.extend(["нещо на Български"] * 2, 8)),
    ],
)
def test_the_converter_will_refuse_also_after_a_save(edit, tmp_path):
    bench = Workbench(real.load("gpt2"))
    bench.add(["<audio>"])
    assert found(bench) == {}
    edit(bench)
    bench.save(tmp_path)
    live, saved = (found(one)["converter-will-refuse"].evidence for one in (bench, tmp_path))
    assert live == saved
    assert live.endswith(': res = "gpt-2"')


def test_a_tokenizer_that_the_converter_never_knew(bench):
    assert "converter-will-refuse" not in found(bench)
    bench.add("apple", special=False)
    assert "NAME OF THE BASE MODEL" in found(bench)["converter-will-refuse"].evidence


def test_the_converter_will_refuse_a_pruned_copy(stock, tmp_path):
    small = Workbench(stock("gpt2")).pruned(texts.english()[:50])
    models.checkpoint(tmp_path, rows=small.size)
    small.tokenizer.save_pretrained(tmp_path)
    ids = AutoTokenizer.from_pretrained(tmp_path).encode(FINGERPRINT_TEXT)
    condition = f'if chkhsh == "{hashlib.sha256(str(ids).encode()).hexdigest()}"'
    assert small.notes[-1].endswith(f'{condition}: res = "gpt-2"')
    finding = found(tmp_path)["converter-will-refuse"]
    assert (finding.severity, finding.evidence.split(":")[0]) == ("info", condition)


def test_scores_missing(tmp_path):
    bench = Workbench(real.load("mistral-short"))
    bench.add("<audio>")
    assert found(bench) == {}
    bench.extend(texts.invented(texts.LATIN, 50), 5)
    bench.save(tmp_path)
    assert list(found(bench)) == list(found(tmp_path)) == ["scores-missing"]


def list_codes(source):
    return [one.code for one in Workbench(source).check(runtime="llama.cpp")]


def test_added_tokens_that_only_tokenizer_json_lists(tmp_path):
    bench = Workbench(real.load("mistral"))
    bench.add("<|im_end|>")
    bench.save(tmp_path)
    assert "tokens-lost-in-conversion" not in list_codes(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_text())
    config.pop("added_tokens_decoder", None)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    (tmp_path / "added_tokens.json").unlink(missing_ok=True)
    assert "tokens-lost-in-conversion" in list_codes(tmp_path)


def test_the_converter_makes_a_token_with_bars_special(bench):
    bench.add(["<think>", "<|fim_prefix|>"], special=False)
    assert "token-made-special" not in list_codes(bench)
    bench.add("<|think|>", special=False)
    assert "token-made-special" in list_codes(bench)


@pytest.mark.parametrize(("key", "stops"), [("eot", True), ("eom", True), ("mask", False)])
def test_a_gguf_stops_at_the_ends_that_it_names(tok, tmp_path, key, stops):
    tok.chat_template = "{% for m in messages %}{{ m.content }}<|reserved_0|>{% endfor %}"
    keys = gguf_files.byte_level_keys(tok, "gpt-2") | {f"{key}_token_id": chat_ids(tok)[-1]}
    codes = list_codes(gguf_files.write(tmp_path / "model.gguf", **keys))
    assert {"stop-token-unknown", "eos-not-end-of-turn"}.isdisjoint(codes) == stops
