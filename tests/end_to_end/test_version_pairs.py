"""What one version of transformers saves, every other one loads as the same tokenizer."""

import os
import subprocess
import sys

from tests.support.browser import ROOT
from tests.support.needs import unavailable


def work(python, *arguments):
    command = [python, "-m", "tests.support.version_worker", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, f"{python}\n{done.stderr[-6000:]}"


def test_all_nine_pairs(tmp_path):
    others = list(filter(None, os.environ.get("TOKVIEW_OTHER_PYTHONS", "").split(os.pathsep)))
    if len(others) < 2:
        unavailable(
            "Set TOKVIEW_OTHER_PYTHONS to two interpreters, with transformers 4.45 and 4.57, "
            "as .ci/run does."
        )
    pythons = [sys.executable, *others]
    folders = [tmp_path / f"saved-by-{at}" for at in range(len(pythons))]
    for python, folder in zip(pythons, folders, strict=True):
        work(python, "save", folder)
    for python in pythons:
        work(python, "load", *folders)
