"""How well a transplanted model reads with no training, and how much a merge saves."""

import tempfile
import time
from pathlib import Path

from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from tests.benchmarks.measuring import Result
from tests.benchmarks.new_rows import SMOLLM2, bits_a_byte
from tests.benchmarks.sayings import sayings
from tests.support import real
from tests.support.kinds import ids_of
from tokview import Workbench

PYTHIA = "EleutherAI/pythia-70m"


def transplants():
    tok = AutoTokenizer.from_pretrained(SMOLLM2)
    model = AutoModelForCausalLM.from_pretrained(SMOLLM2).float()
    yield Result("SmolLM2 on English", bits_a_byte(tok, model, "en"), "bits a byte")
    sources = (("Pythia", PYTHIA, 1.86), ("Llama 3", real.folder("llama3"), None))
    for name, source, target in sources:
        started = time.process_time()
        moved = Workbench(tok, model).transplant(source)
        seconds = time.process_time() - started
        bits = bits_a_byte(moved.tokenizer, moved.model, "en")
        measure = f"Moved to {name}'s tokenizer, with {moved.started:,} started rows"
        yield Result(measure, bits, "bits a byte", target)
        yield Result("The time of that", seconds, "CPU s", 30)


def merges(folder):
    held_out, texts = sayings("cs")
    czech = ByteLevelBPETokenizer()
    czech.train_from_iterator(texts, vocab_size=8000, show_progress=False)
    czech.save(str(folder / "tokenizer.json"))
    for name, target in (("smollm2", 129_000), ("mistral", None), ("bert", None), ("t5", None)):
        tok = real.load(name)
        before = sum(map(len, ids_of(tok, held_out)))
        Workbench(tok).merge_vocabulary(folder / "tokenizer.json", 2000)
        after = sum(map(len, ids_of(tok, held_out)))
        yield Result(f"{name} + 2,000 of a Czech BPE (stock: {before:,})", after, "tokens", target)


def results():
    logging.disable_progress_bar()
    yield from transplants()
    with tempfile.TemporaryDirectory() as folder:
        yield from merges(Path(folder))
