"""Chooses the edits that give a tokenizer a pad token or a template's markers."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from tokview.core.phrases import quote
from tokview.core.state import Added, State
from tokview.edits.add import Add
from tokview.edits.claim import Claim
from tokview.edits.edit import Batch, Edit
from tokview.edits.set_flags import SetFlags
from tokview.edits.set_role import SetRole
from tokview.vocab.slots import find_free_slots

_PAD_LIKE = re.compile(
    r"[<\[](?:[^a-z]*|.*_)pad(?:ding)?(?:_id|_token)?[^a-z]*[>\]]", re.IGNORECASE
)
#: Qwen's <|image_pad|> and its like stand for media, and FIM padding is part of the text.
_NOT_FOR_BATCHES = re.compile(r"image|vision|video|audio|fim", re.IGNORECASE)


def choose_marker_edits(state: State, markers: Sequence[Added]) -> Iterator[Edit]:
    """Chooses the edits that make the markers added tokens.

    Free slots come first. A marker that is an ordinary token keeps its id.
    """
    missing = [marker for marker in markers if marker.text not in state.added_ids]
    unheard_of = [marker for marker in missing if state.id_of(marker.text) is None]
    claimed = unheard_of[: len(find_free_slots(state))]
    if claimed:
        yield Claim(tuple(marker.text for marker in claimed))
    for flags, alike in groupby(claimed, Added.unnamed):
        if flags != Added(""):
            yield SetFlags(tuple(marker.text for marker in alike), flags.flags())
    if rest := [marker for marker in missing if marker not in claimed]:
        tokens = (marker.text if marker == Added(marker.text) else marker for marker in rest)
        yield Add(tuple(tokens), promote=len(unheard_of) < len(missing))


def choose_pad_edit(state: State) -> Batch:
    """Chooses a pad token: an existing pad-like one, else a free slot, else a new token."""
    for id_, token in state.added.items():
        is_pad_like = _PAD_LIKE.fullmatch(token.text) and not _NOT_FOR_BATCHES.search(token.text)
        if is_pad_like and id_ not in state.roles_by_id:
            return Batch(f"Use {quote(token.text)} as pad", (SetRole("pad_token", token.text),))
    names = ["<|pad|>"] + [f"<|pad_{number}|>" for number in range(1, 100)]
    name = next(name for name in names if state.id_of(name) is None)
    role = SetRole("pad_token", name)
    if find_free_slots(state):
        return Batch(f"Claim a free slot as {quote(name)}", (Claim((name,)), role))
    return Batch(f"Add {quote(name)} as pad", (Add((name,)), role))
