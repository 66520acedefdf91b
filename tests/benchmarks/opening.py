"""Llama 3 from a GGUF file, against the same tokenizer from a folder."""

import os
import tempfile
from pathlib import Path

from tests.benchmarks.scanning import in_turns
from tests.support import gguf_files, real
from tokview import Workbench


def results():
    keys = gguf_files.byte_level_keys(real.load("llama3"), "llama-bpe")
    with tempfile.TemporaryDirectory() as folder:
        path = gguf_files.write(Path(folder, "llama3.gguf"), **keys)
        for tensors, size in (
            ("no tensors", path.stat().st_size),
            ("16 GB of tensors", 16 * 10**9),
        ):
            os.truncate(path, size)
            yield in_turns(
                f"Opening a GGUF with {tensors}",
                lambda: Workbench(path),
                3,
                "`from_pretrained` of the folder",
                lambda: real.load("llama3"),
            )
