"""The characters of a corpus that the model has no token for."""

import numpy as np

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import model_words
from tokview.core.piece_table import characters_of
from tokview.core.state import State
from tokview.fitting.chunks import Chunks
from tokview.fitting.split import Split, plain_backend


def fallback_ids(state: State) -> list[int]:
    names = (f"<0x{byte:02X}>" for byte in range(256))
    return list(state.base.ids_of(names).values()) if state.spelling.byte_fallback else []


def missing_characters(
    snapshot: Snapshot, chunks: Chunks, split: Split, stand_ins: list[int]
) -> list[str]:
    """In stored form, from the chunks that have one of the ids `stand_ins`."""
    state = snapshot.state
    suspects = chunks.only(split.per_chunk(np.isin(split.ids, stand_ins)) > 0)
    if not suspects:
        return []
    backend, marks = plain_backend(snapshot), (state.spelling.continuation, state.spelling.word_end)
    found: set[str] = set()
    for text in suspects.texts:
        for word in model_words(backend, text):
            found.update(characters_of(word + (marks[1] or ""), *marks))
    return sorted(text for text in found if state.id_of(text) is None)
