"""Long work that rests or is stopped holds up nothing else."""

import os
import subprocess
import sys

import pytest

from tests.support import texts
from tokview import example_tokenizer

#: In a process of its own, because a frozen thread pool would hang every later test.
RESTING_WHILE_LEARNING = """
import threading
from tests.support import texts
from tokview import Workbench, example_tokenizer
from tokview.widgets.rpc import jobs

corpus, learning = texts.invented(texts.LATIN, 3000), threading.Event()
bench = Workbench(example_tokenizer())

def work(progress):
    def report(stage, done, total):
        if stage == "Learning tokens":
            jobs._UNWATCHED_SECONDS = -1
            learning.set()
        progress(stage, done, total)
    return bench.preview_size(corpus, 1064, progress=report)

job = jobs.Job(None, work)
learning.wait()
assert len(example_tokenizer()(corpus).input_ids) == 3000
assert len(Workbench(example_tokenizer()).extend(corpus, 50)) == 50
assert job.finished is None
jobs._UNWATCHED_SECONDS = 10
while (preview := job.poll()) is None:
    pass
assert preview.changed == 50
"""


def test_a_job_that_rests_while_it_learns_blocks_no_encoding_and_goes_on():
    environment = {**os.environ, "TOKENIZERS_PARALLELISM": "true"}
    command = [sys.executable, "-c", RESTING_WHILE_LEARNING]
    subprocess.run(command, env=environment, check=True, timeout=120)


def test_an_interrupt_while_learning_changes_nothing(bench):
    def interrupt(stage, _done, _total):
        if stage == "Learning tokens":
            raise KeyboardInterrupt

    corpus = texts.invented(texts.LATIN, 500)
    with pytest.raises(KeyboardInterrupt):
        bench.extend(corpus, 20, progress=interrupt)
    assert len(bench.tokenizer) == len(example_tokenizer())
    assert len(bench.extend(corpus, 20)) == 20
