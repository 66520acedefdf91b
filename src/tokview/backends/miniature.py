"""A large tokenizer cut down to what an edit concerns, so that it saves and loads at once."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tokenizers import models

from tokview.backends.compat.attributes import write_extras
from tokview.backends.library_errors import failing_as
from tokview.backends.python_tables import write_python_added
from tokview.backends.rust_vocabulary import RustVocabulary, read_model_options
from tokview.backends.snapshot import Snapshot
from tokview.backends.wrapping import make_driver
from tokview.core.errors import EditError, TokviewError
from tokview.core.state import State, number_anew, renumber_state
from tokview.core.vocabulary import Vocabulary

#: Classes keep the tokens that they treat specially at either end.
_KEPT_AT_EACH_END = 300
_SMALL_ALREADY = 3_000


def make_miniatures(
    before: Snapshot, after: Snapshot, letters: Iterable[str]
) -> tuple[Snapshot, Snapshot] | None:
    """Cuts both down to the ends of the vocabulary, the edited tokens and these letters.

    It gives None if that fails, or gains nothing.
    """
    new = after.state
    if new.pipeline is None or new.size <= _SMALL_ALREADY:
        return None
    marks = (new.spelling.space or "", new.spelling.continuation or "", "")
    spellings = []
    for letter in ("", *letters):
        spellings += [mark + letter for mark in marks]
    kept = {*_take_ends(range(new.base.span)), *_find_notable_ids(before.state, new)}
    kept |= {*new.base.ids_of(spellings).values(), new.base.unknown_id or 0}
    with suppress(TokviewError):
        return _make_miniature(before, kept), _make_miniature(after, kept)
    return None


def thin_out(before: Snapshot, after: Snapshot) -> tuple[Snapshot, Snapshot]:
    """Drops most appended tokens of both, which load in quadratic time. The vocabulary stays."""
    if max(len(before.state.added), len(after.state.added)) > _SMALL_ALREADY:
        kept = _find_notable_ids(before.state, after.state)
        with suppress(TokviewError):
            return _thin(before, kept), _thin(after, kept)
    return before, after


def _find_notable_ids(old: State, new: State) -> set[int]:
    """Finds the tokens with a role, the affixes, and the first and last added or edited ones."""
    edited = sorted(id_ for id_, _ in old.added.items() ^ new.added.items())
    notable = {*_take_ends(edited), *_take_ends(list(old.added))}
    for state in (old, new):
        notable.update(state.roles_by_id, state.affixes.ids)
    return notable


def _take_ends(ids: Any) -> list[int]:
    return [*ids[:_KEPT_AT_EACH_END], *ids[-_KEPT_AT_EACH_END:]]


def _make_miniature(snapshot: Snapshot, kept: set[int]) -> Snapshot:
    state = snapshot.state
    ids = sorted(id_ for id_ in kept if state.token(id_) is not None)
    tokens = [text for text in map(state.base.token, ids) if text is not None]
    return _keep_only(snapshot, ids, RustVocabulary(_build_model(state, tokens)))


def _thin(snapshot: Snapshot, kept: set[int]) -> Snapshot:
    base = snapshot.state.base
    appended = [id_ for id_ in snapshot.state.added if id_ >= base.span and id_ in kept]
    return _keep_only(snapshot, [*range(base.span), *appended], base)


def _keep_only(snapshot: Snapshot, ids: list[int], base: Vocabulary) -> Snapshot:
    """Puts the same class, settings and pipeline around fewer tokens, which are numbered anew."""
    state = snapshot.state
    new_ids = number_anew(ids)
    missing = [id_ for id_ in state.affixes.ids if id_ not in new_ids]
    if state.pipeline and missing:
        raise EditError(f"The post-processor adds id {missing[0]}, which has no token.")
    small = replace(renumber_state(state, base, new_ids), truncation=None, padding=None)
    twin = snapshot.in_state(small).new_twin()
    if state.pipeline is None:
        write_python_added(twin, state, small)
    write_extras(twin, tuple(text for text in state.extras if small.id_of(text) is not None))
    return make_driver(twin).read()


def _build_model(state: State, tokens: list[str]) -> Any:
    """Builds a Rust model of the same kind with only these tokens, and no merges or real scores."""
    base = state.base
    assert isinstance(base, RustVocabulary)
    if base.kind == "Unigram":
        unknown = state.roles.get("unk_token")
        unknown_id = tokens.index(unknown) if unknown in tokens else 0
        with failing_as(EditError, "It has no miniature"):
            return models.Unigram([(token, -1.0) for token in tokens], unknown_id, False)
    options = read_model_options(base.model)
    if base.kind == "BPE":
        options["merges"] = []
    vocab = {token: id_ for id_, token in enumerate(tokens)}
    with failing_as(EditError, "It has no miniature"):
        return type(base.model)(vocab=vocab, **options)
