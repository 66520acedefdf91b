"""Reads and writes the user's own tokenizer object."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tokview.backends.added_tokens import read_added
from tokview.backends.compat.attributes import (
    MUTABLE,
    copy_attributes,
    read_attributes,
    write_attributes,
)
from tokview.backends.compat.classes import python_spelling
from tokview.backends.compat.patches import Patches
from tokview.backends.places import likely_places
from tokview.backends.python_tables import (
    python_layout,
    python_vocabulary,
    replace_trie,
    trie_words,
    write_python_added,
)
from tokview.backends.rust_backend import build_backend, read_backend, set_truncation_and_padding
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.snapshot import Snapshot
from tokview.core.state import State
from tokview.core.vocabulary import Vocabulary

#: Past this many added tokens, a glance checks only that none was appended.
_GLANCE_LIMIT = 2_000
_MISSING = object()


class Driver:
    """What a workbench needs of a tokenizer. Used as it is, it is a read-only one."""

    def __init__(self, subject: Any, fixed: Snapshot | None = None) -> None:
        #: The user's own object.
        self.subject = subject
        self._fixed = fixed
        #: The transformers tokenizer: that object, or our wrapper around a bare backend.
        self.tok = subject
        #: The folder that it was loaded from, when tokview did the loading.
        self.folder: Path | None = None

    def read(
        self, last: Snapshot | None = None, *, glance: bool = False, exact: bool = False
    ) -> Snapshot:
        """The tokenizer now. Parts that did not change are shared with `last`.

        The model's own vocabulary is only sampled, unless `exact` is set.
        """
        assert self._fixed is not None
        return self._fixed

    def write(self, current: Snapshot, new: State) -> Snapshot:
        """May fail halfway; the caller then restores `current`."""
        raise NotImplementedError

    def restore(self, target: Snapshot, leaving: Snapshot | None = None) -> None:
        """Goes back to `target`. Attributes that it shares with `leaving` are left as they are."""
        raise NotImplementedError


class _Editable(Driver):
    def _snapshot(self, last: Snapshot | None, **fields: Any) -> Snapshot:
        if last and fields["added"] == last.state.added:
            fields["added"] = last.state.added
        attributes = copy_attributes(vars(self.tok))
        if "pipeline" in fields:
            del attributes["_tokenizer"]
        places = last.places if last else likely_places(attributes, self.folder)
        return Snapshot(
            State(**fields, **read_attributes(self.tok)),
            origin=str(attributes.get("name_or_path") or ""),
            tokenizer_class=type(self.tok),
            attributes=attributes,
            places=places,
        )

    def _restore_attributes(self, target: Snapshot, leaving: Snapshot | None) -> None:
        own, wanted = vars(self.tok), copy_attributes(target.attributes)
        had = leaving.attributes if leaving else dict(own)
        for key in {*wanted, *had} - ({"_tokenizer"} if target.state.pipeline else set()):
            if key not in wanted:
                own.pop(key, None)
            elif key in MUTABLE or had.get(key, _MISSING) is not wanted[key]:
                own[key] = wanted[key]


class RustDriver(_Editable):
    def __init__(self, tok: Any) -> None:
        super().__init__(tok)
        self._backend: Any = tok._tokenizer

    def read(
        self, last: Snapshot | None = None, *, glance: bool = False, exact: bool = False
    ) -> Snapshot:
        backend, known = self.tok._tokenizer, last.state if last else None
        replaced, self._backend = backend is not self._backend, backend
        if known and exact and isinstance(known.base, RustVocabulary):
            replaced = not known.base.equals(backend.model)
            if replaced:
                known.base.stop_following()  # So that undo brings the old model back.
        if known and glance and not replaced and _looks_unchanged(backend, known):
            return self._read(last, known.base, known.added)
        added = read_added(backend.get_added_tokens_decoder())
        return self._read(last, known.base if known and not replaced else None, added)

    def _read(self, last: Snapshot | None, base: Vocabulary | None, added: Any) -> Snapshot:
        backend = self._backend
        if isinstance(base, RustVocabulary) and base.resembles(backend.model):
            base.follow(backend.model)  # Should the sample mislead, edits still keep their model.
        else:
            base = RustVocabulary(backend.model)
        fields = read_backend(backend, base)
        snapshot = self._snapshot(last, added=added, **fields)
        snapshot.patches = Patches.of(backend, fields["pipeline"].custom)
        return snapshot

    def write(self, current: Snapshot, new: State) -> Snapshot:
        old = current.state
        if (new.base, new.added, new.pipeline) != (old.base, old.added, old.pipeline):
            self._install(build_backend(new, current.patches))
        else:
            set_truncation_and_padding(self._backend, new)
            self._backend.encode_special_tokens = bool(new.settings["split_special_tokens"])
        write_attributes(self.tok, old, new)
        if "added_tokens_decoder" in self.tok.init_kwargs and _rewrites_a_token(old, new):
            self.tok.init_kwargs["added_tokens_decoder"] = self._backend.get_added_tokens_decoder()
        return self._read(current, new.base, new.added)

    def restore(self, target: Snapshot, leaving: Snapshot | None = None) -> None:
        assert isinstance(target.state.base, RustVocabulary)
        target.state.base.restore_options()
        self._install(build_backend(target.state, target.patches))
        self._restore_attributes(target, leaving)

    def _install(self, backend: Any) -> None:
        self._backend = self.tok._tokenizer = backend


def _looks_unchanged(backend: Any, known: State) -> bool:
    return len(known.added) > _GLANCE_LIMIT and backend.id_to_token(known.span) is None


def _rewrites_a_token(old: State, new: State) -> bool:
    return any(new.added.get(id_) != token for id_, token in old.added.items())


class BareDriver(RustDriver):
    """A bare `tokenizers.Tokenizer`. Its roles and settings live in a wrapper of ours."""

    def __init__(self, backend: Any, wrapper: Any) -> None:
        wrapper._tokenizer = backend
        super().__init__(wrapper)
        self.subject = backend

    def _install(self, backend: Any) -> None:
        # The backend is the user's object here, so it is refilled, which is slower than a swap.
        self.subject.__setstate__(backend.__getstate__())
        self.subject.encode_special_tokens = backend.encode_special_tokens


class PythonDriver(_Editable):
    def read(
        self, last: Snapshot | None = None, *, glance: bool = False, exact: bool = False
    ) -> Snapshot:
        tok = self.tok
        options = {**read_attributes(tok)["options"], "vocab_size": tok.vocab_size}
        # An option may choose the vocabulary, as MMS's language does.
        if last and not exact and last.state.options == options:
            base = last.state.base
        else:
            base = python_vocabulary(tok, last.state.base if last else None)
        snapshot = self._snapshot(
            last,
            base=base,
            added=read_added(tok._added_tokens_decoder),
            spelling=python_spelling(tok),
            python_layout=python_layout(tok),
        )
        snapshot.state = replace(snapshot.state, options=options)
        snapshot.trie_words = trie_words(tok)
        return snapshot

    def write(self, current: Snapshot, new: State) -> Snapshot:
        if new.added != current.state.added:
            write_python_added(self.tok, current.state, new)
        write_attributes(self.tok, current.state, new)
        return self.read(current)

    def restore(self, target: Snapshot, leaving: Snapshot | None = None) -> None:
        self._restore_attributes(target, leaving)
        replace_trie(self.tok, target.trie_words or ())
