"""Peak memory and time on 50 and 500 MB of text that keeps bringing new words."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.benchmarks.measuring import Result
from tests.support.texts import CYRILLIC

_SYLLABLES = {
    "with spaces": [consonant + vowel for consonant in CYRILLIC[0] for vowel in CYRILLIC[1]],
    "without spaces": [chr(code) for code in range(0x4E00, 0x4E00 + 3000)],
}
_JOBS = {
    "measure": lambda bench, path: bench.measure(path),
    "extend": lambda bench, path: bench.extend(path, 2000),
    "pruned": lambda bench, path: bench.pruned(path),
}
_WORDS_A_LINE, _WORDS_A_CLAUSE = 120, 8


def write_corpus(path, script, megabytes):
    """Words follow Zipf's law with no largest rank, and each is its rank written in syllables."""
    syllables, chance = _SYLLABLES[script], np.random.default_rng(0)
    gap, comma = (" ", ", ") if script == "with spaces" else ("", "，")

    def spell(rank):
        rest, last = divmod(rank, len(syllables))
        return (spell(rest) if rest else "") + syllables[last]

    with open(path, "wb") as file:
        while file.tell() < megabytes * 10**6:
            ranks, places = np.unique(chance.zipf(1.15, 120_000) % 10**10, return_inverse=True)
            words = np.array([spell(rank) for rank in ranks.tolist()], object)[places]
            clauses = [gap.join(own) for own in words.reshape(-1, _WORDS_A_CLAUSE)]
            lines = np.array(clauses, object).reshape(-1, _WORDS_A_LINE // _WORDS_A_CLAUSE)
            file.write("".join(comma.join(line) + "\n" for line in lines).encode())


def results():
    for script in _SYLLABLES:
        with tempfile.TemporaryDirectory() as folder:
            paths = {size: Path(folder, f"{size}.txt") for size in (50, 500)}
            for size, path in paths.items():
                write_corpus(path, script, size)
            for job in _JOBS:
                seconds = {}
                for size, path in paths.items():
                    command = [sys.executable, "-m", __name__, "llama3", job, path]
                    seconds[size], peak = json.loads(subprocess.check_output(command))
                    yield Result(f"`{job}`, {size} MB {script}, peak", peak, "MB", 1500)
                what = f"`{job}`, 500 MB {script}, CPU time"
                yield Result(what, seconds[500], "s", 10, "50 MB", seconds[50])


def _run(name, job, path):
    """The CPU seconds of a job, and the peak of this whole process in MB."""
    from transformers.utils import logging

    from tests.support import real
    from tokview import Workbench

    logging.disable_progress_bar()
    bench = Workbench(real.load(name))
    started = time.process_time()
    _JOBS[job](bench, path)
    kilobytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return time.process_time() - started, int(kilobytes) * 1024 / 1e6


if __name__ == "__main__":
    print(json.dumps(_run(*sys.argv[1:])))
