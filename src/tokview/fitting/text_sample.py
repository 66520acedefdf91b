"""A seeded sample of a corpus's whole texts, for a model to read."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from tokview.core.errors import InputError
from tokview.core.progress import Progress
from tokview.data.open_data import ReadOptions
from tokview.fitting.corpus_reader import CorpusReader, Texts

T = TypeVar("T")
MOST_CHARACTERS = 2_000
_MOST_TEXTS = 10_000
_MOST_CHATS = 2_000


class _Lottery(Generic[T]):
    """Gives each item a random number, and keeps those with the lowest."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._random = np.random.default_rng(0)
        self._drawn: list[tuple[float, T]] = []
        self._highest_kept = 1.0

    def draw(self, count: int) -> list[tuple[int, float]]:
        """Gives the place and the number of those among `count` items that may be kept."""
        numbers = self._random.random(count)
        places = np.flatnonzero(numbers < self._highest_kept)
        return list(zip(places.tolist(), numbers[places].tolist(), strict=True))

    def keep(self, number: float, item: T) -> None:
        self._drawn.append((number, item))
        if len(self._drawn) >= 2 * self._most:
            self._drawn = self._list_lowest()
            self._highest_kept = self._drawn[-1][0]

    def list_items(self) -> list[T]:
        return [item for _, item in self._list_lowest()]

    def _list_lowest(self) -> list[tuple[float, T]]:
        return sorted(self._drawn, key=lambda entry: entry[0])[: self._most]


class TextSample:
    """Texts and chats in a random order, which is the same each time that the data is read."""

    def __init__(self, reader: CorpusReader) -> None:
        self.name = reader.name
        #: The path and the options that read the same data again. No path for an object.
        self.path: str | None = reader.path
        self.options: ReadOptions = reader.options
        self._title = reader.title
        self._texts = _Lottery[str](_MOST_TEXTS)
        self._chats = _Lottery[dict[str, Any]](_MOST_CHATS)

    def add(self, batch: Texts) -> None:
        for place, number in self._texts.draw(len(batch.texts)):
            self._texts.keep(number, batch.texts[place][:MOST_CHARACTERS])
        for place, number in self._chats.draw(len(batch.chats)):
            self._chats.keep(number, batch.chats[place])

    def list_texts(self) -> list[str]:
        """Lists the texts, and refuses data that has none."""
        texts = [text for text in self._texts.list_items() if text.strip()]
        if not texts:
            raise InputError(f"{self._title} has no texts. A model cannot read word counts.")
        return texts

    def list_chats(self) -> list[dict[str, Any]]:
        """Lists the chats, as the variables of a chat template."""
        return self._chats.list_items()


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
