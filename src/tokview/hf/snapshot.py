"""A tokenizer at one moment, with a private twin to try things on."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from tokview.errors import InputError
from tokview.hf.attributes import copy_attributes, is_taken_name
from tokview.hf.boundary import failing_as
from tokview.hf.engines import build_backend, rebuild_python_tables
from tokview.hf.state import State

T = TypeVar("T")
_GENERIC_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")


@dataclass(eq=False)
class Snapshot:
    """Never changes, so views read it from any thread without holding up the live object."""

    state: State
    #: The hub name or path that it was loaded from, or "".
    origin: str
    #: None when there is only a config file, and so nothing that can encode.
    tokenizer_class: type | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    custom_stages: Mapping[str, Any] = field(default_factory=dict)
    #: Why it cannot be edited or saved.
    read_only: str | None = None
    _derived: dict[object, Any] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def class_name(self) -> str:
        return self.tokenizer_class.__name__ if self.tokenizer_class else "config file"

    @property
    def is_generic(self) -> bool:
        """Whether the class loads tokenizer.json as it stands, without rebuilding any of it."""
        return self.class_name in _GENERIC_CLASSES

    def derived(self, key: object, compute: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._derived:
                self._derived[key] = compute()
            value: T = self._derived[key]
            return value

    def light(self) -> "Snapshot":
        """A copy without the twin and the caches, for keeping in the history."""
        return replace(self, _derived={}, _lock=threading.RLock())

    def new_twin(self) -> Any:
        """An object of the user's class that shares only the vocabulary with theirs."""
        twin = self._bare_twin()
        if self.state.pipeline:
            twin._tokenizer = build_backend(self.state, self.custom_stages)
        elif "tokens_trie" in self.attributes:
            rebuild_python_tables(twin)
        return twin

    def _bare_twin(self) -> Any:
        if self.tokenizer_class is None:
            raise InputError(
                "A config file has no vocabulary, so it cannot encode or decode. "
                "Open the whole folder instead."
            )
        twin: Any = object.__new__(self.tokenizer_class)
        vars(twin).update(copy_attributes(self.attributes))
        return twin

    @contextmanager
    def twin(self, failure: str) -> Iterator[Any]:
        """The shared twin, one caller at a time: each call rewrites its truncation."""
        with self._lock, failing_as(InputError, failure):
            yield self.derived("twin", self.new_twin)

    def is_taken_name(self, role: str) -> bool:
        return is_taken_name(self._bare_twin(), role)

    def unknown_id(self) -> int | None:
        own = self.state.base.unknown_id
        if self.state.spelling.byte_alphabet and own is None:
            return None  # Every byte has a token; GPT-2's unk role is only its end-of-text.
        return self.state.role_id("unk_token") if own is None else own
