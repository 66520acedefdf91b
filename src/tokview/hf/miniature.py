"""A large tokenizer cut down to the ends of its vocabulary, so that it saves and loads at once."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from tokenizers import models

from tokview.hf.attributes import write_extras
from tokview.hf.live import RustLive
from tokview.hf.post_processor import Layout, Slot, with_layout
from tokview.hf.snapshot import Snapshot
from tokview.hf.state import State
from tokview.hf.vocabulary import RustVocabulary, model_options

#: Classes keep the tokens that they treat specially at either end.
_KEPT_AT_EACH_END = 300
_SMALL_ALREADY = 3_000


def kept_ids(old: State, new: State, letters: Iterable[str]) -> set[int] | None:
    """What a miniature needs to show this edit. None if there is nothing to gain."""
    if new.pipeline is None or "post_processor" in new.pipeline.custom:
        return None
    if new.size <= _SMALL_ALREADY:
        return None
    edited = sorted(id_ for id_, _ in old.added.items() ^ new.added.items())
    kept = {*_ends(range(new.base.span)), *_ends(edited), *_ends(list(old.added))}
    for state in (old, new):
        kept |= {*state.roles_by_id, *state.layout.ids}
    marks = (new.spelling.space or "", new.spelling.continuation or "", "")
    spellings = [mark + letter for letter in ("", *letters) for mark in marks]
    kept |= {*new.base.ids_of(spellings).values(), new.base.unknown_id or 0}
    return kept


def _ends(ids: Any) -> list[int]:
    return [*ids[:_KEPT_AT_EACH_END], *ids[-_KEPT_AT_EACH_END:]]


def miniature(snapshot: Snapshot, kept: Collection[int]) -> Snapshot:
    """The same class, settings and pipeline around fewer tokens, which are numbered anew."""
    state = snapshot.state
    assert state.pipeline is not None
    ids = sorted(id_ for id_ in kept if state.token(id_) is not None)
    new_id = {id_: at for at, id_ in enumerate(ids)}
    tokens = [text for id_ in ids if (text := state.base.token(id_)) is not None]
    added = {new_id[id_]: state.added[id_] for id_ in ids if id_ in state.added}
    small = replace(
        state,
        base=RustVocabulary(_model_of(state, tokens)),
        added=added,
        truncation=None,
        padding=None,
    )
    if state.layout.ids:
        forms = (state.layout.single, state.layout.pair)
        layout = Layout(*(tuple(_renumbered(slot, new_id) for slot in form) for form in forms))
        stage = with_layout(state.pipeline.post_processor, layout, small.token)
        small = replace(small, pipeline=replace(state.pipeline, post_processor=stage))
    twin = replace(snapshot.light(), state=small).new_twin()
    write_extras(twin, tuple(text for text in state.extras if small.id_of(text) is not None))
    return RustLive(twin).read()


def _renumbered(slot: Slot, new_id: dict[int, int]) -> Slot:
    return slot._replace(holds=new_id[slot.holds]) if isinstance(slot.holds, int) else slot


def _model_of(state: State, tokens: list[str]) -> Any:
    base = state.base
    assert isinstance(base, RustVocabulary)
    if base.kind == "Unigram":
        unknown = state.roles.get("unk_token")
        unknown_id = tokens.index(unknown) if unknown in tokens else 0
        return models.Unigram([(token, -1.0) for token in tokens], unknown_id, False)
    options = model_options(base.model)
    if base.kind == "BPE":
        options["merges"] = []
    return type(base.model)(vocab={token: id_ for id_, token in enumerate(tokens)}, **options)
