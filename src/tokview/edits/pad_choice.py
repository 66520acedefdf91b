"""The best token to pad with."""

import re

from tokview.core.phrases import quote
from tokview.core.state import State
from tokview.edits.add import Add
from tokview.edits.claim import Claim
from tokview.edits.edit import Batch
from tokview.edits.set_role import SetRole
from tokview.vocab.slots import free_slots

_PAD_LIKE = re.compile(
    r"[<\[](?:[^a-z]*|.*_)pad(?:ding)?(?:_id|_token)?[^a-z]*[>\]]", re.IGNORECASE
)
#: Qwen's <|image_pad|> and its like stand for media, and FIM padding is part of the text.
_NOT_FOR_BATCHES = re.compile(r"image|vision|video|audio|fim", re.IGNORECASE)


def pad_fix(state: State) -> Batch:
    """An existing pad-like token, else a free slot, else a new token."""
    for id_, token in state.added.items():
        if (
            _PAD_LIKE.fullmatch(token.text)
            and not _NOT_FOR_BATCHES.search(token.text)
            and id_ not in state.roles_by_id
        ):
            return Batch(f"Use {quote(token.text)} as pad", (SetRole("pad_token", token.text),))
    names = (f"<|pad{suffix}|>" for suffix in ("", *(f"_{n}" for n in range(1, 100))))
    name = next(name for name in names if state.id_of(name) is None)
    role = SetRole("pad_token", name)
    if free_slots(state):
        return Batch(f"Claim a free slot as {quote(name)}", (Claim((name,)), role))
    return Batch(f"Add {quote(name)} as pad", (Add((name,)), role))
