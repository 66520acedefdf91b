"""Gets a template's markers into the vocabulary, growing it as little as it can."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from tokview.core.state import Added, State
from tokview.edits.add import Add
from tokview.edits.claim import Claim
from tokview.edits.edit import Edit
from tokview.edits.set_flags import SetFlags
from tokview.vocab.slots import free_slots


def placing(state: State, markers: Sequence[Added]) -> Iterator[Edit]:
    """Free slots come first. A marker that is an ordinary token keeps its id."""
    missing = [marker for marker in markers if marker.text not in state.added_ids]
    unheard_of = [marker for marker in missing if state.id_of(marker.text) is None]
    claimed = unheard_of[: len(free_slots(state))]
    if claimed:
        yield Claim(tuple(marker.text for marker in claimed))
    for flags, alike in groupby(claimed, Added.unnamed):
        if flags != Added(""):
            yield SetFlags(tuple(marker.text for marker in alike), flags.flags())
    if rest := [marker for marker in missing if marker not in claimed]:
        tokens = (marker.text if marker == Added(marker.text) else marker for marker in rest)
        yield Add(tuple(tokens), promote=len(unheard_of) < len(missing))
