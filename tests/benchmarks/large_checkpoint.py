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

#: With Mistral's 32,000 tokens, these make 8 GB, of which 1 GB are token tensors.
_WIDTH, _LAYERS = 8192, 8
_RUNS = 3


def _write_checkpoint(folder):
    """Writes untied bf16 weights, and gives the megabytes of the token tensors."""
    torch = models.need_torch()
    tok = real.load("mistral")
    sizes = {"hidden_size": _WIDTH, "intermediate_size": 7168, "num_hidden_layers": _LAYERS}
    ids = {"bos_token_id": tok.bos_token_id, "eos_token_id": tok.eos_token_id}
    with torch.device("meta"):
        config = LlamaConfig(vocab_size=len(tok), **sizes, **ids)
        model = LlamaForCausalLM(config)
    model = model.bfloat16().to_empty(device="cpu")
    noise = torch.randn(len(tok) * _WIDTH, dtype=torch.bfloat16)
    for weight in model.parameters():
        weight.data.view(-1).copy_(noise[: weight.numel()])
    logging.disable_progress_bar()
    model.save_pretrained(folder, max_shard_size="1GB")
    tok.save_pretrained(folder)
    return 2 * model.lm_head.weight.nbytes / 1e6


def _run(job, folder, destination):
    os.sync()
    printed = subprocess.check_output([sys.executable, "-m", __name__, job, folder, destination])
    if destination != folder:
        shutil.rmtree(destination)
    return json.loads(printed)


def _measure(root):
    folder, copy = root / "model", root / "copy"
    tensors = _write_checkpoint(folder)
    jobs = (("cp", folder, copy), ("add", folder, copy), ("add", folder, folder))
    runs = [[_run(*job) for job in jobs] for _ in range(_RUNS)]
    plain, copied, in_place = (
        statistics.median(seconds for seconds, _ in job) for job in zip(*runs, strict=True)
    )
    peak = max(megabytes for run in runs for _, megabytes in run)
    peer = "`cp -r` and `sync`"
    return [
        Result("Add a token to 8 GB, in place", in_place, "s", 0.5, peer, plain),
        Result("The same, into a new folder", copied, "s", 1.5, peer, plain),
        Result("Their peak memory", peak, "MB", 3, "the token tensors", tensors),
    ]


def results():
    with tempfile.TemporaryDirectory() as root:
        return _measure(Path(root))


def _read_megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def _time(job, folder, destination):
    """Gives the seconds with the folder open, and the peak megabytes above the imports."""
    imports = _read_megabytes("VmRSS")
    bench = Workbench(folder)
    started = time.perf_counter()
    if job == "cp":
        subprocess.run(["cp", "-r", "--reflink=never", folder, destination], check=True)
    else:
        bench.add(f"<new{len(bench.tokenizer)}>")
        bench.sync_model()
        bench.save(destination, with_model=True)
    os.sync()
    return time.perf_counter() - started, _read_megabytes("VmHWM") - imports


if __name__ == "__main__":
    print(json.dumps(_time(*sys.argv[1:])))
