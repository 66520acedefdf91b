"""Drives a tokenizer with a Rust backend, and a bare `tokenizers.Tokenizer`."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tokview.backends.compat.added_tokens import read_added
from tokview.backends.compat.attributes import copy_attributes, write_attributes
from tokview.backends.compat.patches import Patches
from tokview.backends.driver import Care, Driver
from tokview.backends.library_errors import failing_as
from tokview.backends.rust_backend import build_backend, read_backend, set_options
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError
from tokview.core.plan import Plan
from tokview.core.state import State
from tokview.core.writes import Write

#: Past this many added tokens, a read checks only that none was appended.
_MOST_REREAD: dict[Care, float] = {
    "own_write": 0,
    "keystroke": 2_000,
    "cell": 20_000,
    "exact": math.inf,
}


class RustDriver(Driver):
    """Edits by building a new backend around the same model, and swapping it in."""

    def __init__(self, tok: Any) -> None:
        super().__init__(tok)
        self._known_backend: Any = None

    def read(self, last: Snapshot | None = None, care: Care = "exact") -> Snapshot:
        backend = self.tok._tokenizer
        base = last.state.base if last else None
        if not (isinstance(base, RustVocabulary) and base.equals(backend.model)):
            base = RustVocabulary(backend.model)
        if last and base is last.state.base and self._may_skip_added(last.state, care):
            added = last.state.added
        else:
            added = read_added(backend.get_added_tokens_decoder())
        fields = read_backend(backend, base)
        snapshot = self._snapshot(last, added=added, **fields)
        patches = Patches.of(backend, fields["pipeline"].custom)
        self._known_backend = backend
        return replace(snapshot, patches=patches)

    def _may_skip_added(self, known: State, care: Care) -> bool:
        """Tells whether the added tokens are too many to read again, and none was appended."""
        backend = self.tok._tokenizer
        if len(known.added) <= _MOST_REREAD[care] or backend is not self._known_backend:
            return False
        return backend.id_to_token(known.span) is None

    def prepare(self, now: Snapshot, plan: Plan) -> list[Write]:
        draft = now.stand_in()
        write_attributes(draft, now.state, plan.state, plan.renames)
        return [
            self._backend_write(now, plan.state, now.patches),
            self._attribute_write(now, vars(draft)),
        ]

    def prepare_return(self, now: Snapshot, target: Snapshot) -> list[Write]:
        assert isinstance(target.state.base, RustVocabulary)
        return [
            *target.state.base.option_writes(),
            self._backend_write(now, target.state, target.patches),
            self._attribute_write(now, copy_attributes(target.attributes)),
        ]

    def _backend_write(self, now: Snapshot, new: State, patches: Patches) -> Write:
        """Prepares a change of options in place if that is enough, and else a new backend."""
        old = now.state
        is_same = (new.base, new.added, new.pipeline) == (old.base, old.added, old.pipeline)
        if is_same and (patches is now.patches or patches == Patches() == now.patches):
            backend = self.tok._tokenizer
            return Write(partial(set_options, backend, new), partial(set_options, backend, old))
        return self._replacing_write(build_backend(new, patches))

    def _replacing_write(self, backend: Any) -> Write:
        return Write(partial(self._install, backend), partial(self._install, self.tok._tokenizer))

    def _install(self, backend: Any) -> None:
        self._known_backend = self.tok._tokenizer = backend


class BareDriver(RustDriver):
    """A bare `tokenizers.Tokenizer`. Its roles and settings live in a wrapper of ours."""

    keeps_history = False

    def __init__(self, backend: Any, wrapper: Any) -> None:
        wrapper._tokenizer = backend
        super().__init__(wrapper)
        self.subject = backend

    def _replacing_write(self, backend: Any) -> Write:
        """Prepares to refill the backend, which is the user's object and cannot be swapped."""
        return Write(self._refill(backend), self._refill(self.subject))

    def _refill(self, like: Any) -> Callable[[], None]:
        """Makes a function that fills the user's backend with what `like` holds now."""
        with failing_as(EditError, "A bare Tokenizer is edited through its JSON, which failed"):
            content = like.__getstate__()
            splits_special = like.encode_special_tokens

        def refill() -> None:
            self.subject.__setstate__(content)
            self.subject.encode_special_tokens = splits_special

        return refill
