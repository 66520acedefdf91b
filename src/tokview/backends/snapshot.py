"""A tokenizer at one moment, with a private twin to try things on."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from huggingface_hub import try_to_load_from_cache

from tokview.backends.compat.attributes import copy_attributes, is_taken_name
from tokview.backends.compat.classes import GENERIC_CLASSES
from tokview.backends.compat.patches import Patches
from tokview.backends.library_errors import failing_as
from tokview.backends.python_tables import replace_trie
from tokview.backends.rust_backend import build_backend
from tokview.backends.stages import read_backend_pipeline
from tokview.core.choices import Ability
from tokview.core.errors import InputError, TokviewError
from tokview.core.file_names import CONFIG_FILE, TOKENIZER_FILE
from tokview.core.state import State

Format = Literal["GGUF", "SentencePiece", "tiktoken", "Tekken"]
T = TypeVar("T")


class ForeignFile(NamedTuple):
    """The file that a tokenizer was read from, in another format than Hugging Face's."""

    format: Format
    #: None if it came as an object.
    path: Path | None = None
    #: Why its splitting is only approximate, if it is.
    doubt: str | None = None
    #: A GGUF that was converted without the SentencePiece file.
    lacks_scores: bool = False
    #: The ids that a GGUF names as the end of a turn or of a message.
    stops: tuple[int, ...] = ()


def guess_places(attributes: Mapping[str, Any], known: Path | None) -> tuple[Path, ...]:
    """Lists the folders that may hold a tokenizer's files, from the attributes of its object."""
    if known:
        return (known,)
    # The paths that some classes keep know about subfolders and revisions; the name does not.
    kept = {**attributes.get("init_kwargs", {}), **attributes}
    files = [path for key, path in kept.items() if key.endswith("_file") and isinstance(path, str)]
    places = [Path(file).parent for file in files]
    if name := str(attributes.get("name_or_path") or ""):
        places += [Path(name), *_find_cached_folders(name)]
    with suppress(OSError):  # The working directory may be gone.
        places = [place.absolute() for place in places]
    return tuple(dict.fromkeys(places))


def _find_cached_folders(name: str) -> Iterator[Path]:
    """Finds where the hub's cache has the tokenizer of a repository with this name."""
    is_hub_name = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and not Path(name).exists()
    if not is_hub_name:
        return
    for file in (CONFIG_FILE, TOKENIZER_FILE):
        with suppress(ValueError):
            cached = try_to_load_from_cache(name, file)
            if isinstance(cached, str):
                yield Path(cached).parent


@dataclass(eq=False)
class Snapshot:
    """A `State` with a copy of the object's attributes.

    It never changes, so views read it from any thread without holding up the live object.
    """

    state: State
    #: The hub name or path that it was loaded from, or "".
    origin: str
    #: None when there is only a config file.
    tokenizer_class: type | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    patches: Patches = field(default_factory=Patches)
    #: Only a pure-Python tokenizer has them.
    trie_words: frozenset[str] | None = None
    #: Where its files may be, as absolute paths from the time that tokview first saw it.
    places: tuple[Path, ...] = ()
    #: Set if it was opened from another format than Hugging Face's.
    foreign_file: ForeignFile | None = None
    #: What it cannot do, with the reason.
    cannot: Mapping[Ability, str] = field(default_factory=dict)
    _derived: dict[object, Any] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def can(self, ability: Ability) -> bool:
        return ability not in self.cannot

    def require(self, ability: Ability, refusal: type[TokviewError]) -> None:
        """Raises `refusal`, with the reason, if it lacks this ability."""
        if not self.can(ability):
            raise refusal(self.cannot[ability])

    @property
    def class_name(self) -> str:
        return self.tokenizer_class.__name__ if self.tokenizer_class else "config file"

    @property
    def is_generic(self) -> bool:
        """Whether the class loads tokenizer.json as it stands, without rebuilding any of it."""
        return self.class_name in GENERIC_CLASSES

    @property
    def class_files(self) -> list[str]:
        """What a model-specific class reads beside tokenizer.json and the configs."""
        names = {} if self.is_generic else getattr(self.tokenizer_class, "vocab_files_names", {})
        return [name for name in names.values() if not re.fullmatch(r"tokenizer.*\.json", name)]

    def derived(self, key: object, compute: Callable[[], T]) -> T:
        """Gives a value that is computed once for this snapshot."""
        with self._lock:
            if key not in self._derived:
                self._derived[key] = compute()
            value: T = self._derived[key]
            return value

    def without_caches(self) -> "Snapshot":
        """Gives a copy with no twin and no search index."""
        return replace(self, _derived={}, _lock=threading.RLock())

    def in_state(self, state: State) -> "Snapshot":
        """Gives the same object as it would be in another state."""
        return replace(self.without_caches(), state=state)

    def with_object_of(self, later: "Snapshot") -> "Snapshot":
        """Takes the attributes of a later read in the same state, and keeps the twin and index."""
        return replace(
            self,
            origin=later.origin,
            attributes=later.attributes,
            patches=later.patches,
            trie_words=later.trie_words,
        )

    def new_twin(self) -> Any:
        """Makes an object of the user's class that shares only the vocabulary with theirs."""
        twin = self.stand_in()
        if self.state.pipeline:
            twin._tokenizer = build_backend(self.state, self.patches)
        elif self.trie_words is not None:
            replace_trie(twin, self.trie_words)
        return twin

    def stand_in(self) -> Any:
        """Makes an object of the user's class with copied attributes, and no Rust backend."""
        self.require("encode", InputError)
        assert self.tokenizer_class is not None
        twin: Any = object.__new__(self.tokenizer_class)
        vars(twin).update(copy_attributes(self.attributes))
        return twin

    @contextmanager
    def twin(self, failure: str) -> Iterator[Any]:
        """Lends the shared twin to one caller at a time: each call rewrites its truncation.

        An exception in the block becomes an `InputError` that begins with `failure`.
        """
        with self._lock:
            twin = self.derived("twin", self.new_twin)
            try:
                with failing_as(InputError, failure):
                    yield twin
            finally:
                if self._is_reworked(twin):
                    del self._derived["twin"]

    def _is_reworked(self, twin: Any) -> bool:
        """Tells whether a call has swapped the twin's stages, and so would change the next one."""
        pipeline = self.state.pipeline
        return (
            bool(pipeline)
            and not self.is_generic
            and read_backend_pipeline(twin._tokenizer) != pipeline
        )

    def is_taken_name(self, role: str) -> bool:
        """Tells whether the object uses this name for something other than a role."""
        return is_taken_name(self.stand_in(), role)

    def unknown_id(self) -> int | None:
        """Gives the id that stands for text with no token, if there can be such text."""
        if self.state.base.unknown_id is not None:
            return self.state.base.unknown_id
        if self.state.spelling.byte_alphabet:
            return None  # Every byte has a token; GPT-2's unk role is only its end-of-text.
        return self.state.role_id("unk_token")
