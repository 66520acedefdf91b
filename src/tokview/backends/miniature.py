"""A large tokenizer cut down to what an edit concerns, so that it saves and loads at once."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tokenizers import models

from tokview.backends.compat.attributes import write_extras
from tokview.backends.library_errors import failing_as
from tokview.backends.python_tables import write_python_added
from tokview.backends.rust_vocabulary import RustVocabulary, model_options
from tokview.backends.snapshot import Snapshot
from tokview.backends.wrapping import driver_for
from tokview.core.errors import EditError, TokviewError
from tokview.core.state import State, number_anew, renumber_state
from tokview.core.vocabulary import Vocabulary

#: Classes keep the tokens that they treat specially at either end.
_KEPT_AT_EACH_END = 300
_SMALL_ALREADY = 3_000


def miniatures(
    before: Snapshot, after: Snapshot, letters: Iterable[str]
) -> tuple[Snapshot, Snapshot] | None:
    """With only the ends of the vocabulary. None if that fails, or gains nothing."""
    new = after.state
    if new.pipeline is None or new.size <= _SMALL_ALREADY:
        return None
    marks = (new.spelling.space or "", new.spelling.continuation or "", "")
    spellings = [mark + letter for letter in ("", *letters) for mark in marks]
    kept = {*_ends(range(new.base.span)), *_notable_ids(before.state, new)}
    kept |= {*new.base.ids_of(spellings).values(), new.base.unknown_id or 0}
    with suppress(TokviewError):
        return _miniature(before, kept), _miniature(after, kept)
    return None


def thinned(before: Snapshot, after: Snapshot) -> tuple[Snapshot, Snapshot]:
    """With the whole vocabulary but few appended tokens, which load in quadratic time."""
    if max(len(before.state.added), len(after.state.added)) > _SMALL_ALREADY:
        kept = _notable_ids(before.state, after.state)
        with suppress(TokviewError):
            return _thinned(before, kept), _thinned(after, kept)
    return before, after


def _notable_ids(old: State, new: State) -> set[int]:
    edited = sorted(id_ for id_, _ in old.added.items() ^ new.added.items())
    used = {id_ for state in (old, new) for id_ in (*state.roles_by_id, *state.layout.ids)}
    return {*_ends(edited), *_ends(list(old.added)), *used}


def _ends(ids: Any) -> list[int]:
    return [*ids[:_KEPT_AT_EACH_END], *ids[-_KEPT_AT_EACH_END:]]


def _miniature(snapshot: Snapshot, kept: set[int]) -> Snapshot:
    state = snapshot.state
    ids = sorted(id_ for id_ in kept if state.token(id_) is not None)
    tokens = [text for id_ in ids if (text := state.base.token(id_)) is not None]
    return _with_only(snapshot, ids, RustVocabulary(_model_of(state, tokens)))


def _thinned(snapshot: Snapshot, kept: set[int]) -> Snapshot:
    base = snapshot.state.base
    appended = [id_ for id_ in snapshot.state.added if id_ >= base.span and id_ in kept]
    return _with_only(snapshot, [*range(base.span), *appended], base)


def _with_only(snapshot: Snapshot, ids: list[int], base: Vocabulary) -> Snapshot:
    """The same class, settings and pipeline around fewer tokens, which are numbered anew."""
    state, new_ids = snapshot.state, number_anew(ids)
    missing = [id_ for id_ in state.layout.ids if id_ not in new_ids]
    if state.pipeline and missing:
        raise EditError(f"The post-processor adds id {missing[0]}, which has no token.")
    small = replace(renumber_state(state, base, new_ids), truncation=None, padding=None)
    twin = snapshot.in_state(small).new_twin()
    if state.pipeline is None:
        write_python_added(twin, state, small)
    write_extras(twin, tuple(text for text in state.extras if small.id_of(text) is not None))
    return driver_for(twin).read()


def _model_of(state: State, tokens: list[str]) -> Any:
    base = state.base
    assert isinstance(base, RustVocabulary)
    if base.kind == "Unigram":
        unknown = state.roles.get("unk_token")
        unknown_id = tokens.index(unknown) if unknown in tokens else 0
        with failing_as(EditError, "It has no miniature"):
            return models.Unigram([(token, -1.0) for token in tokens], unknown_id, False)
    options = model_options(base.model)
    if base.kind == "BPE":
        options["merges"] = []
    vocab = {token: id_ for id_, token in enumerate(tokens)}
    with failing_as(EditError, "It has no miniature"):
        return type(base.model)(vocab=vocab, **options)
