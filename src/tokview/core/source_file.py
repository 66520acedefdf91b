"""What is known of a tokenizer that was not opened from Hugging Face's own formats."""

from pathlib import Path
from typing import Literal, NamedTuple

Format = Literal["GGUF", "SentencePiece", "tiktoken", "Tekken"]


class SourceFile(NamedTuple):
    format: Format
    #: None if it came as an object.
    path: Path | None = None
    #: Why its splitting is only approximate, if it is.
    doubt: str | None = None
    #: A GGUF that was converted without the SentencePiece file.
    lacks_scores: bool = False
