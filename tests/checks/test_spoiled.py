"""Spoils a healthy checkpoint mechanically. Whenever transformers then fails, check must speak."""

import json
import random
import shutil
import warnings
from functools import partial

import pytest
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.support import models, small
from tests.support.sweeps import exhaustive
from tokview import TokviewError, Workbench, example_tokenizer

WEIGHTS = "model.safetensors"
CONFIGS = ("config.json", "generation_config.json", "tokenizer_config.json")
GONE = object()
#: Keys that a healthy folder leaves out.
MORE_KEYS = {
    "generation_config.json": {
        "bad_words_ids": [[[5000]]],
        "forced_eos_token_id": [5000],
        "forced_bos_token_id": [5000],
        "max_new_tokens": [0],
        "num_return_sequences": [3],
    },
    "tokenizer_config.json": {
        "model_input_names": [["input_ids", "token_type_ids", "attention_mask"], ["ids"]],
        "padding_side": ["middle"],
        "mask_token": ["<mask>"],
    },
}


def build(kind, folder):
    models.need_torch().manual_seed(0)
    tok = example_tokenizer()
    Workbench(tok).set_role("pad", "<|pad|>")
    Workbench(tok).configure(model_max_length=32)
    if kind == "llama":
        model = models.llama(len(tok), pad_token_id=992)
    else:
        ids = {"bos_token_id": 990, "eos_token_id": 991, "pad_token_id": 992}
        sizes = {"n_positions": 32, "n_embd": 8, "n_layer": 1, "n_head": 1}
        config = transformers.GPT2Config(vocab_size=len(tok), **sizes, **ids)
        model = transformers.GPT2LMHeadModel(config)
    model.save_pretrained(folder)
    tok.save_pretrained(folder)
    return folder


def set_key(name, key, value, folder):
    content = json.loads((folder / name).read_text())
    content[key] = value
    if value is GONE:
        del content[key]
    (folder / name).write_text(json.dumps(content))


def change_tensor(name, how, folder):
    from safetensors.torch import load_file, save_file

    tensors = load_file(folder / WEIGHTS)
    tensor = tensors.pop(name).clone()
    if how == "shortened":
        tensors[name] = tensor[:-1].clone()
    elif how == "poisoned":
        tensors[name] = tensor.fill_(float("nan"))
    elif how == "renamed":
        tensors[f"old.{name}"] = tensor
    save_file(tensors, folder / WEIGHTS, {"format": "pt"})


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def list_other_values(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [GONE, None, value + 1, value * 2, -1, 5000, str(value)]
    if isinstance(value, str):
        return [GONE, "<other>"]
    return []


def list_spoils(healthy, foreign):
    """Gives each way to spoil the folder, by a name."""
    from safetensors.torch import load_file

    spoils = {}
    for path in sorted(healthy.iterdir()):
        name = path.name
        spoils[f"{name} dropped"] = lambda folder, name=name: (folder / name).unlink()
        spoils[f"{name} cut short"] = lambda folder, name=name: cut_short(folder / name)
        if (foreign / name).exists():
            spoils[f"{name} swapped"] = partial(shutil.copy, foreign / name)
    for name in CONFIGS:
        content = json.loads((healthy / name).read_text())
        values = {key: list_other_values(value) for key, value in content.items()}
        for key, others in (values | MORE_KEYS.get(name, {})).items():
            for value in others:
                shown = "gone" if value is GONE else repr(value)
                spoils[f"{name}: {key} {shown}"] = partial(set_key, name, key, value)
    for name in load_file(healthy / WEIGHTS):
        for how in ("dropped", "shortened", "poisoned", "renamed"):
            spoils[f"{name} {how}"] = partial(change_tensor, name, how)
    return spoils


def fails_in_transformers(folder):
    try:
        tok = AutoTokenizer.from_pretrained(folder)
        model = AutoModelForCausalLM.from_pretrained(folder)
        texts = ["Hello", "It goes on and on. " * 20]
        batch = tok(texts, padding=True, truncation=True, return_tensors="pt")
        is_finite = model(**batch).logits.isfinite().all()
        model.generate(**tok("Hello", return_tensors="pt"), max_length=8)
    except Exception:
        return True
    return not is_finite


def list_findings(folder):
    try:
        return {(one.code, one.severity) for one in Workbench(folder).check()}
    except TokviewError:
        return {("refused", "error")}


def run_spoils(kind, tmp_path, most):
    """Gives the number of spoils, those on which transformers fails, and those that are missed."""
    healthy = build(kind, tmp_path / "healthy")
    foreign = tmp_path / "foreign"
    small.unigram().save_pretrained(foreign)
    models.llama(33, bos_token_id=1, eos_token_id=2).save_pretrained(foreign)
    known = list_findings(healthy)
    assert not fails_in_transformers(healthy)
    assert {severity for _, severity in known} == {"info"}
    spoils = list_spoils(healthy, foreign)
    names = random.Random(0).sample(sorted(spoils), min(most, len(spoils)))
    harmful = []
    missed = []
    for number, name in enumerate(names):
        folder = shutil.copytree(healthy, tmp_path / str(number))
        spoils[name](folder)
        new = list_findings(folder) - known
        assert ("check-crashed", "warning") not in new, name
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if fails_in_transformers(folder):
                harmful.append(name)
                if not new:
                    missed.append(name)
    return len(names), harmful, missed


@pytest.mark.parametrize(
    ("kind", "most"), [("gpt2", 30), exhaustive("gpt2", 1000), exhaustive("llama", 1000)]
)
def test_whatever_fails_in_transformers_is_reported(kind, most, tmp_path):
    tried, harmful, missed = run_spoils(kind, tmp_path, most)
    print(f"{tried} spoils, {len(harmful)} harmful, {len(missed)} missed: {missed}")
    assert len(harmful) > tried / 5
    assert missed == []
