"""How well a model reads with 2,000 learned tokens and no training, by how their rows start."""

import math

from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from tests.benchmarks.measuring import Result
from tests.benchmarks.sayings import sayings
from tests.support import models, real
from tests.support.kinds import ids_of
from tokview import Workbench

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M"
_LONGEST = 200
_LANGUAGES = {"ru": "Russian", "de": "German", "en": "English"}


def held_out_sample(language):
    texts = [text for text in sayings(language)[0] if len(text) < _LONGEST]
    return texts[: 60 if language == "en" else 80]


def bits_a_byte(tok, model, language):
    torch = models.need_torch()
    texts, nats = held_out_sample(language), 0.0
    for ids in ids_of(tok, texts):
        row = torch.tensor([[model.config.bos_token_id, *ids]])
        with torch.no_grad():
            nats += model(row, labels=row).loss.item() * len(ids)
    return nats / math.log(2) / len("".join(texts).encode())


def starts(name, language):
    tok, old = AutoTokenizer.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    model, languages = AutoModelForCausalLM.from_pretrained(name).float(), (language, "en")
    stock = [bits_a_byte(tok, model, one) for one in languages]
    bench = Workbench(tok, model)
    ids = bench.extend(sayings(language)[1], 2000)
    bench.sync_model()
    ours = [bits_a_byte(tok, model, one) for one in languages]
    split = old.backend_tokenizer.model.tokenize
    bench.sync_model({i: [piece.id for piece in split(tok.convert_ids_to_tokens(i))] for i in ids})
    for one, before, synced in zip(languages, stock, ours, strict=True):
        measure = (
            f"{name} + 2,000 {_LANGUAGES[language]}, on {_LANGUAGES[one]} (stock: {before:.2f})"
        )
        target = 1 if one == language else None
        yield Result(
            measure, synced, "bits a byte", target, "mean of pieces", bits_a_byte(tok, model, one)
        )


def results():
    logging.disable_progress_bar()
    for name, language in ((SMOLLM2, "ru"), (SMOLLM2, "de"), (real.HUB["gpt2"], "ru")):
        yield from starts(name, language)
