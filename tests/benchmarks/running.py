"""What scoring and training cost beside the model's own passes, and what training gains."""

import time

from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from tests.benchmarks.measuring import Result, milliseconds, prose
from tests.benchmarks.new_rows import SMOLLM2, bits_a_byte
from tests.benchmarks.sayings import sayings
from tests.benchmarks.surgery import PYTHIA
from tests.support import models, real
from tokview import Workbench

_LANGUAGES = {"ru": "Russian", "cs": "Czech", "en": "English"}
_CASES = (
    (SMOLLM2, "ru", 1.74),
    (SMOLLM2, "cs", 3.00),
    (SMOLLM2, "ru", None, 40_000),
    (real.HUB["gpt2"], "ru", None),
    (PYTHIA, "ru", None),
)


def load(name):
    model = AutoModelForCausalLM.from_pretrained(name).float()
    return Workbench(AutoTokenizer.from_pretrained(name), model)


def grow(bench, language):
    bench.extend(sayings(language)[1], 2000, keep=sayings("en")[1][:3000])
    bench.sync_model()


def scoring():
    torch, bench = models.need_torch(), load(SMOLLM2)
    for size in (400, 8000):
        text = prose(size)
        row = torch.tensor([bench.encode(text).ids])
        with torch.no_grad():
            own = milliseconds(lambda _, row=row: bench.model(row, use_cache=False))
        ours = milliseconds(lambda _, text=text: bench.score(text))
        yield Result(f"`score`, {row.shape[1]:,} tokens", ours, "ms", 1.2, "a forward pass", own)


def training_time():
    """The model's own passes are on the very batches that `train_rows` takes."""
    torch, bench = models.need_torch(), load(SMOLLM2)
    grow(bench, "ru")
    batches = []

    def record(_model, _arguments, inputs):
        if torch.is_grad_enabled():
            batches.append({name: inputs[name] for name in ("input_ids", "attention_mask")})

    hook = bench.model.register_forward_pre_hook(record, with_kwargs=True)
    started = time.process_time()
    bench.train_rows(sayings("ru")[1])
    ours = time.process_time() - started
    hook.remove()
    bench.model.requires_grad_(False).get_input_embeddings().requires_grad_(True)
    started = time.process_time()
    for batch in batches:
        bench.model(**batch, labels=batch["input_ids"], use_cache=False).loss.backward()
    own = time.process_time() - started
    yield Result("`train_rows`, 20,000 tokens", ours, "CPU s", 1.2, "forward and backward", own)


def training_gain(name, language, target, tokens=20_000):
    bench, languages = load(name), (language, "en")

    def measure():
        return [bits_a_byte(bench.tokenizer, bench.model, one) for one in languages]

    stock = measure()
    grow(bench, language)
    started = measure()
    bench.train_rows(sayings(language)[1], tokens=tokens)
    targets = target, target and 1.03 * stock[1]
    for one, *figures, most in zip(languages, stock, started, measure(), targets, strict=True):
        title = f"{name} + 2,000 {_LANGUAGES[language]}, {tokens:,} tokens, on {_LANGUAGES[one]}"
        yield _describe(title, *figures, most)


def transplant_gain():
    bench = load(SMOLLM2)
    stock = bits_a_byte(bench.tokenizer, bench.model, "en")
    moved = bench.transplant(PYTHIA)
    started = bits_a_byte(moved.tokenizer, moved.model, "en")
    moved.train_rows(sayings("en")[1])
    trained = bits_a_byte(moved.tokenizer, moved.model, "en")
    yield _describe("SmolLM2 with Pythia's tokenizer, on English", stock, started, trained, None)


def _describe(title, stock, started, trained, most):
    return Result(
        f"{title} (stock: {stock:.3f}, started: {started:.3f})", trained, "bits a byte", most
    )


def results():
    logging.disable_progress_bar()
    yield from scoring()
    yield from training_time()
    for case in _CASES:
        yield from training_gain(*case)
    yield from transplant_gain()
