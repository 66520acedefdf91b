import importlib
import os
import platform
import sys

import tokenizers
import transformers

from tests.benchmarks.measuring import HEAD

print(
    f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
    f"transformers {transformers.__version__}, tokenizers {tokenizers.__version__}\n\n{HEAD}"
)
PARTS = (
    "in_browser",
    "kernel",
    "scanning",
    "memory",
    "checkpoint",
    "opening",
    "fitting",
    "large_corpus",
    "new_rows",
    "surgery",
    "large_checkpoint",
    "running",
)
for part in sys.argv[1:] or PARTS:
    for result in importlib.import_module(f"tests.benchmarks.{part}").results():
        print(result.row(), flush=True)
