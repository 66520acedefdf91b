"""A seeded sample of a corpus's whole texts, for a model to read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tokview.core.errors import InputError
from tokview.core.progress import Progress
from tokview.data.open_data import ReadOptions
from tokview.data.spool import Spool
from tokview.fitting.corpus_reader import CorpusReader, Texts

MOST_TEXTS = 10_000
MOST_CHARACTERS = 2_000


class SampledText(NamedTuple):
    """A text, with the random number that decides whether it stays in the sample."""

    number: float
    text: str
    #: The start of the chat that it is a message of, as the variables of a chat template.
    chat: dict[str, Any] | None


class TextSample:
    """Texts in a random order, which is the same each time that the data is read."""

    def __init__(self, reader: CorpusReader) -> None:
        self.name = reader.name
        #: The path and the options that read the same data again. No path for an object.
        self.path: str | None = reader.path
        self.options: ReadOptions = reader.options
        self._title = reader.title
        self._random = np.random.default_rng(0)
        #: By batch, the texts that were among the lowest when they came. They wait on disk.
        self._candidates: Spool[list[SampledText]] = Spool()
        self._lowest_numbers = np.ones(MOST_TEXTS)

    def add(self, batch: Texts) -> None:
        """Gives each text a random number. Those with the lowest stay."""
        numbers = self._random.random(len(batch.texts))
        drawn = []
        for place in np.flatnonzero(numbers < self._lowest_numbers[-1]).tolist():
            chat = batch.chat_of.get(place)
            text = batch.texts[place][:MOST_CHARACTERS]
            drawn.append(SampledText(float(numbers[place]), text, chat and _shorten(chat)))
        if drawn:
            self._candidates.append(drawn)
            self._lowest_numbers = np.sort(np.append(self._lowest_numbers, numbers))[:MOST_TEXTS]

    def list_drawn(self) -> list[SampledText]:
        """Lists the sample, and refuses data that has no texts."""
        highest = self._lowest_numbers[-1]
        drawn = []
        for batch in self._candidates:
            drawn += [entry for entry in batch if entry.number <= highest and entry.text.strip()]
        if not drawn:
            raise InputError(f"{self._title} has no texts. A model cannot read word counts.")
        return sorted(drawn, key=lambda entry: entry.number)

    def list_texts(self) -> list[str]:
        return [entry.text for entry in self.list_drawn()]


def _shorten(chat: dict[str, Any]) -> dict[str, Any]:
    """Keeps a chat's first messages, up to the reply that makes it as long as a text may be."""
    messages = []
    size = 0
    for message in chat["messages"]:
        content = message.get("content")
        if isinstance(content, str):
            message = {**message, "content": content[:MOST_CHARACTERS]}
            size += len(content)
        messages.append(message)
        if size >= MOST_CHARACTERS and message.get("role") == "assistant":
            break
    return {**chat, "messages": messages}


def read_text_sample(reader: CorpusReader, progress: Progress) -> TextSample:
    """Reads all of the data, and keeps only the sample."""
    sample = TextSample(reader)
    read = 0
    for batch in reader.batches():
        if isinstance(batch, Texts):
            sample.add(batch)
            read += len(batch.texts)
        progress("Reading texts", read, reader.expect_texts(read))
    return sample


def take_bytes(texts: Sequence[str], most: int) -> list[str]:
    """Takes the first texts, until they have at least so many bytes."""
    taken = []
    for text in texts:
        if most <= 0:
            break
        taken.append(text)
        most -= len(text.encode())
    return taken
