"""`tokview check` in a process of its own, on a folder with huge weights and with tiny ones."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measuring import Result
from tests.support import models

SHARDS, LAYERS_A_SHARD, RUNS = 4, 64, 7
# Linux's own record, since a child's ru_maxrss starts at that of its parent.
CHECK = """
import atexit, tokview.__main__
atexit.register(lambda: print(open("/proc/self/status").read()))
tokview.__main__.run()
"""


def _folder(path, layer_values):
    models.checkpoint(path)
    (path / "model.safetensors").unlink()
    shard_of = {}
    for shard in range(SHARDS):
        file = f"model-{shard + 1:05}-of-{SHARDS:05}.safetensors"
        shapes = {f"layers.{shard}.{n}.weight": [layer_values] for n in range(LAYERS_A_SHARD)}
        if shard == 0:
            shapes |= dict.fromkeys(("model.embed_tokens.weight", "lm_head.weight"), (1014, 16))
        models.write_weights(path / file, **shapes)
        shard_of |= dict.fromkeys(shapes, file)
    models.put(path / "model.safetensors.index.json", weight_map=shard_of)
    return path


def _milliseconds_and_megabytes(folder):
    started = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", CHECK, "check", "--strict", folder])
    peak = re.search(rb"VmHWM:\s*(\d+)", printed)
    return (time.perf_counter() - started) * 1000, int(peak[1]) / 1000


def results():
    with tempfile.TemporaryDirectory() as root:
        values = 16 * 10**9 // (2 * SHARDS * LAYERS_A_SHARD)
        folders = _folder(Path(root, "huge"), values), _folder(Path(root, "tiny"), 1)
        runs = [list(map(_milliseconds_and_megabytes, folders)) for _ in range(RUNS)]
    (huge_time, huge_peak), (tiny_time, tiny_peak) = (
        map(statistics.median, zip(*side, strict=True)) for side in zip(*runs, strict=True)
    )
    return [
        Result(
            "`tokview check` with 16 GB of weights", huge_time, "ms", 1.2, "tiny weights", tiny_time
        ),
        Result("Its peak memory", huge_peak, "MB", 1.02, "tiny weights", tiny_peak),
    ]
