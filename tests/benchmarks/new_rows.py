"""How well a model reads with 2,000 learned tokens and no training, by how their rows start."""

import math

from transformers import AutoModelForCausalLM
from transformers.utils import logging

from tests.benchmarks.measuring import Result
from tests.benchmarks.sayings import sayings
from tests.support import models, real
from tests.support.kinds import ids_of
from tokview import Workbench

_TEXTS, _LONGEST = 100, 200
_LANGUAGES = {"ru": "Russian", "de": "German", "en": "English"}


def bits_a_byte(tok, model, language):
    torch = models.need_torch()
    texts = [text for text in sayings(language)[0][::-1] if len(text) <= _LONGEST][:_TEXTS]
    opening, nats = tok.convert_tokens_to_ids("<|endoftext|>"), 0.0
    for ids in ids_of(tok, texts):
        row = torch.tensor([[opening, *ids]])
        with torch.no_grad():
            nats += model(row, labels=row).loss.item() * len(ids)
    return nats / math.log(2) / len("".join(texts).encode())


def starts(name, language):
    tok, old, languages = real.load(name), real.load(name), (language, "en")
    model = AutoModelForCausalLM.from_pretrained(real.with_weights(name)).float()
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
    for name, language in (("smollm2", "ru"), ("smollm2", "de"), ("gpt2", "ru")):
        yield from starts(name, language)
