"""The small tokenizer that ships with the package."""

from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_name("example_tokenizer")


def example_tokenizer() -> Any:
    """Loads a small byte-level BPE with reserved slots and a chat template. Needs no network.

    Returns:
        A transformers tokenizer with 1,014 tokens. Each call gives a new object.

    Example:
        >>> len(example_tokenizer())
        1014
    """
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(str(FOLDER))
