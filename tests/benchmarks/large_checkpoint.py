"""Adding a token to an 8 GB checkpoint in its files, each time in a process of its own."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from transformers import LlamaConfig, LlamaForCausalLM
from transformers.utils import logging

from tests.benchmarks.measuring import Result
from tests.support import models, real
from tokview import Workbench

_WIDTH, _LAYERS, _RUNS = 2048, 52, 3


def _write_checkpoint(folder):
    """Llama 3's tokenizer and untied bf16 weights. Gives the megabytes of the token tensors."""
    torch = models.need_torch()
    tok = real.load("llama3")
    sizes = {"hidden_size": _WIDTH, "intermediate_size": 4 * _WIDTH, "num_hidden_layers": _LAYERS}
    ids = {"bos_token_id": tok.bos_token_id, "eos_token_id": tok.eos_token_id}
    with torch.device("meta"):
        model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tok), **sizes, **ids))
    model = model.bfloat16().to_empty(device="cpu")
    noise = torch.randn(len(tok) * _WIDTH, dtype=torch.bfloat16)
    for weight in model.parameters():
        weight.data.view(-1).copy_(noise[: weight.numel()])
    logging.disable_progress_bar()
    model.save_pretrained(folder, max_shard_size="1GB")
    tok.save_pretrained(folder)
    return 2 * model.lm_head.weight.nbytes / 1e6


def _copy_plainly(folder, copy):
    os.sync()
    started = time.perf_counter()
    subprocess.run(["cp", "-r", "--reflink=never", folder, copy], check=True)
    os.sync()
    seconds = time.perf_counter() - started
    shutil.rmtree(copy)
    return seconds


def _operate_elsewhere(folder, destination):
    os.sync()
    printed = subprocess.check_output([sys.executable, "-m", __name__, folder, destination])
    if destination != folder:
        shutil.rmtree(destination)
    return json.loads(printed)


def results():
    with tempfile.TemporaryDirectory() as root:
        folder, copy = Path(root, "model"), Path(root, "copy")
        tensors = _write_checkpoint(folder)
        runs = []
        for _ in range(_RUNS):
            plain = _copy_plainly(folder, copy)
            in_place = _operate_elsewhere(folder, folder)
            runs.append((plain, *in_place, *_operate_elsewhere(folder, copy)))
    plain, in_place, peak, copied, copying_peak = map(statistics.median, zip(*runs, strict=True))
    peer = "`cp -r` and `sync`"
    return [
        Result("Add a token to an 8 GB checkpoint, in place", in_place, "s", 0.5, peer, plain),
        Result("The same, into a new folder", copied, "s", 1.5, peer, plain),
        Result("Its peak memory", max(peak, copying_peak), "MB", 3, "the token tensors", tensors),
    ]


def _read_megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def _operate(folder, destination):
    """Gives the seconds, and the peak megabytes above the imports."""
    imports = _read_megabytes("VmRSS")
    started = time.perf_counter()
    bench = Workbench(folder)
    bench.add(f"<new{len(bench.tokenizer)}>")
    bench.sync_model()
    bench.save(destination, with_model=True)
    os.sync()
    return time.perf_counter() - started, _read_megabytes("VmHWM") - imports


if __name__ == "__main__":
    print(json.dumps(_operate(*sys.argv[1:])))
