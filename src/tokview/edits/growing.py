"""What growing the model's vocabulary does besides adding tokens."""

from tokview.backends import calls
from tokview.backends.compat.whisper import is_whisper
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.phrases import quoted
from tokview.core.state import State
from tokview.fitting.corpus import Corpus, parts_of
from tokview.fitting.split import split_chunks

_WHISPER = "Whisper takes each new id for a timestamp. Use this tokenizer without timestamps."


def side_effects_of(before: Snapshot, new: State, keep: Corpus | None) -> list[str]:
    """As notes. It refuses if the kept text would change."""
    after = before.in_state(new)
    notes = [_WHISPER] if is_whisper(before.class_name) and new.span > before.state.span else []
    if found := _found_by_the_model(before.state, after):
        notes.append(
            f"The added {quoted(found)} must enter the model's own vocabulary for the ids to stay. "
            "The model can then match it too, despite single_word or split_special_tokens."
        )
    for kept in parts_of(keep) if keep else ():
        was, now = (split_chunks(one, kept).rows() for one in (before, after))
        if changed := [t.strip() for t, a, b in zip(kept.texts, was, now, strict=True) if a != b]:
            raise EditError(
                " ".join([f"The kept text would be split anew at {quoted(changed)}.", *notes])
            )
    return notes


def _found_by_the_model(old: State, after: Snapshot) -> list[str]:
    """Any other added token is always matched first, so the model never sees its text."""
    new = after.state
    entered = {
        id_: token.text
        for id_, token in new.added.items()
        if (token.special or token.single_word) and old.base.token(id_) is None
        if new.base.token(id_) is not None
    }
    splits = calls.split_plainly(after, list(entered.values())) if entered else []
    return [text for (id_, text), ids in zip(entered.items(), splits, strict=True) if id_ in ids]
