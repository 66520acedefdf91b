"""A model as its files: configs and tensor shapes, with the changes that are not saved yet."""

import codecs
import copy
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from tokview.core.errors import InputError
from tokview.core.file_names import (
    ADAPTER_CONFIG,
    GENERATION_CONFIG,
    MODEL_CONFIG,
    MODEL_CONFIGS,
    MODULES_FILE,
    PROCESSOR_CONFIG,
)
from tokview.core.files import read_bytes, read_config, read_json_or_empty
from tokview.core.phrases import quote
from tokview.core.plan import Key
from tokview.core.state import State
from tokview.core.writes import ABSENT, prepare_entries
from tokview.formats.hf import hub
from tokview.formats.hf.hub import as_local_path, is_hub_name
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.hf.weights_files import (
    ADAPTER,
    MODEL,
    NoHeadersError,
    TensorHeader,
    is_weights_file,
    read_headers,
)
from tokview.model.configs import Configs
from tokview.model.facts import ModelFacts
from tokview.model.files.headers import read_adapter_facts, read_stored_facts
from tokview.model.files.home import ModelFolder
from tokview.model.live.hollow import HollowModel

T = TypeVar("T")
_CONFIGS = (*MODEL_CONFIGS, PROCESSOR_CONFIG)


@dataclass
class FolderContents:
    """What was read from a model's folder, and what could not be."""

    #: The JSON of each config, by file name.
    configs: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: Their text, without a byte-order mark.
    texts: dict[str, str] = field(default_factory=dict)
    headers: dict[str, TensorHeader] | None = None
    #: What no loader could use, in words.
    damage: list[str] = field(default_factory=list)
    #: What may be sound but could not be looked at, in words.
    unseen: list[str] = field(default_factory=list)
    #: Configs that start with a byte-order mark.
    with_bom: list[str] = field(default_factory=list)
    #: Whether it is a sentence-transformers model.
    has_modules: bool = False
    _derived: dict[object, Any] = field(default_factory=dict)

    def derive(self, key: object, compute: Callable[[], T]) -> T:
        """Gives a value that is worked out from these files once, and goes when they change."""
        if key not in self._derived:
            self._derived[key] = compute()
        value: T = self._derived[key]
        return value

    @contextmanager
    def note_faults(self, *, may_be_partial: bool = False) -> Iterator[None]:
        """Notes why a read failed, in place of raising. Partial files do not count as damage."""
        try:
            yield
        except NoHeadersError as error:
            self.unseen.append(str(error))
        except InputError as error:
            if not may_be_partial:
                self.damage.append(str(error))


@dataclass
class LoadedRows:
    """A checkpoint's token tensors in memory, where a sync may change them."""

    hollow: HollowModel
    #: That of the weights files which they belong to.
    stamp: object
    #: The size of the vocabulary in the config's file.
    stored_size: int | None


def locate_key(key: Key) -> tuple[str, list[str]]:
    """Gives the file that holds a key, and the path to its value in that file's JSON."""
    stem, *inner = key[0].split(".")
    return f"{stem}.json", [*inner, key[1]]


def get_nested(config: Any, path: list[str]) -> Any:
    """Gives the value at a path in nested JSON, or `ABSENT`."""
    for name in path:
        if not isinstance(config, dict):
            return ABSENT
        config = config.get(name, ABSENT)
    return config


def holds_model(folder: Path) -> bool:
    """Tells whether a folder has the config of a model or of an adapter."""
    return any(os.path.isfile(folder / name) for name in MODEL_CONFIGS)


class Checkpoint:
    """A model's folder, with the changes to its configs and rows that are not saved yet."""

    def __init__(self, folder: Path, hub: tuple[str, LoadOptions] | None = None) -> None:
        """Reads the folder. `hub` is the repository that it caches, with the options to ask it."""
        self.folder = folder
        self._hub = hub
        #: The values that fixes have set, and that the files do not have yet.
        self.edits: dict[Key, Any] = {}
        #: None until something needs them. They go when the weights change on disk.
        self.rows: LoadedRows | None = None
        #: Its ids have moved, so only its other weights are the folder's. It is never read again.
        self.is_copy = False
        #: Changes whenever one of the files does.
        self.stamp: object = None
        self.contents = FolderContents()
        #: An adapter's base, once it is fetched.
        self.base: Checkpoint | None = None
        self._is_fetched = False
        self.refresh()

    @classmethod
    def open(
        cls, name_or_path: str | os.PathLike[str], options: LoadOptions | None = None
    ) -> "Checkpoint":
        """Opens a local folder, or fetches the configs of a repository on the hub."""
        name = os.fspath(name_or_path)
        path = as_local_path(name_or_path)
        if holds_model(path) and name:
            return cls(path.resolve())
        if os.path.isdir(path) and name:
            raise InputError(f"{path.absolute()} holds no model: it has no {MODEL_CONFIG}.")
        if not is_hub_name(name_or_path):
            cause = "It is a file" if os.path.isfile(path) else "There is no such file or folder"
            raise InputError(f"There is no model folder at {quote(name)}. {cause}.")
        options = options or LoadOptions()
        return cls(hub.fetch_configs(name, options), (name, options))

    @property
    def name(self) -> str:
        return self._hub[0] if self._hub else str(self.folder)

    @property
    def hub_options(self) -> dict[str, Any]:
        """The keywords with which `from_pretrained` finds these very files."""
        return self._hub[1].for_the_hub if self._hub else {}

    @property
    def home(self) -> ModelFolder:
        return ModelFolder(self.folder, self._hub[0] if self._hub else None)

    @property
    def stem(self) -> str:
        """How the names of its weights files begin."""
        return ADAPTER if ADAPTER_CONFIG in self.contents.configs else MODEL

    @property
    def has_weights(self) -> bool:
        return bool(self._hub or self.contents.headers or self.contents.unseen)

    def refresh(self) -> None:
        """Reads the folder again if a file has changed, and drops the edits that it now has."""
        stamp = self._take_stamp()
        # A hub model's folder changes only by downloads.
        is_fixed = self.is_copy or self._hub
        if stamp == self.stamp or (is_fixed and self.stamp is not None):
            return
        if self.has_changed():
            self.rows = None
        self.contents = self._read_contents()
        self.base = None
        self._is_fetched = False
        self.edits = self.unsaved
        self.stamp = stamp  # Last, so that a refresh that was interrupted is repeated.

    def _read_contents(self) -> FolderContents:
        contents = FolderContents(has_modules=os.path.isfile(self.folder / MODULES_FILE))
        for name in _CONFIGS:
            if os.path.lexists(self.folder / name):
                with contents.note_faults():
                    contents.configs[name] = read_config(self.folder / name)
                    data = read_bytes(self.folder / name)
                    contents.texts[name] = data.decode("utf-8-sig")
                    if data.startswith(codecs.BOM_UTF8):
                        contents.with_bom.append(name)
        is_adapter = ADAPTER_CONFIG in contents.configs
        # The hub's cache may hold only some of the shards.
        with contents.note_faults(may_be_partial=self._hub is not None):
            contents.headers = read_headers(self.folder, ADAPTER if is_adapter else MODEL)
        if contents.headers == {}:
            contents.damage.append("The weights file holds no tensors.")
        if contents.headers and not (is_adapter or os.path.lexists(self.folder / MODEL_CONFIG)):
            contents.damage.append(f"There are weights, but {MODEL_CONFIG} is missing.")
        return contents

    def has_changed(self) -> bool:
        """Tells whether the weights are no longer those that the rows were read from."""
        return self.rows is not None and self.rows.stamp != self.take_weights_stamp()

    def note_saved_in_place(self) -> None:
        """Takes the folder's new files for its own. The rows in memory stay, for an undo."""
        if self.rows:
            self.rows = LoadedRows(
                self.rows.hollow, self.take_weights_stamp(), self.rows.hollow.size
            )
        self.is_copy = False
        self.refresh()

    def take_weights_stamp(self) -> object:
        """Gives a value that differs once a weights file has changed."""
        if self._hub:
            return None
        return [entry for entry in self._take_stamp() if is_weights_file(entry[0])]

    def _take_stamp(self) -> list[tuple[str, int, int, int]]:
        """Lists the identity, time and size of each of the model's files."""
        found = []
        with suppress(OSError):
            for path in self.folder.iterdir():
                if path.name in (*_CONFIGS, MODULES_FILE) or is_weights_file(path.name):
                    with suppress(OSError):
                        status = path.stat()
                        found.append((path.name, status.st_ino, status.st_mtime_ns, status.st_size))
        return sorted(found)

    def fetch(self) -> None:
        """Reads what may need the network: an adapter's base, and shapes on the hub."""
        contents = self.contents
        if self._is_fetched:
            return
        if ADAPTER_CONFIG in contents.configs:
            try:
                self.base = self._open_base()
            except InputError as error:
                contents.unseen.append(f"The adapter's base was not read. {error}")
        elif self._hub and contents.headers is None:
            with contents.note_faults():
                contents.headers = hub.fetch_headers(*self._hub)
        self._is_fetched = True

    def fetch_headers(self) -> dict[str, TensorHeader]:
        """Gives the headers of the weights. Where the hub shows none, it downloads the weights."""
        self.fetch()
        if self.contents.headers is None:
            single = f"{self.stem}.safetensors"
            if not self.home.has(single):
                shard_of = read_config(self.locate(f"{single}.index.json")).get("weight_map", {})
                for shard in set(shard_of.values()):
                    self.locate(shard)
            self.contents.headers = read_headers(self.folder, self.stem)
        return self.contents.headers or {}

    def locate(self, name: str) -> Path:
        """Gives the path of one of its files, after fetching that from the hub if need be."""
        if Path(name).name != name:
            raise InputError(f"The index of {self.name} names {quote(name)}, in another folder.")
        if self._hub and not (self.folder / name).exists():
            repository, options = self._hub
            # The cache's folder is named after the commit, or else after the subfolder.
            revision = options.revision if options.subfolder else self.folder.name
            hub.fetch_file(repository, name, replace(options, revision=revision))
        if not (self.folder / name).is_file():
            raise InputError(f"{self.name} has no {name}.")
        return self.folder / name

    def _open_base(self) -> "Checkpoint":
        """Opens an adapter's base model, and notes any damage that it has."""
        name = self.contents.configs[ADAPTER_CONFIG].get("base_model_name_or_path")
        if not (name and isinstance(name, str)):
            raise InputError(f"{ADAPTER_CONFIG} names none.")
        # A relative path was written for some working directory, often the one above the adapter.
        near = (Path(name), self.folder.parent / name)
        token = self._hub[1].token if self._hub else None
        base = Checkpoint.open(next(filter(holds_model, near), name), LoadOptions(token=token))
        configs = base.contents.configs
        if MODEL_CONFIG not in configs:
            raise InputError(" ".join(base.contents.damage) or f"It has no {MODEL_CONFIG}.")
        self.contents.damage += (f"In the adapter's base: {text}" for text in base.contents.damage)
        return base

    @property
    def base_facts(self) -> ModelFacts | None:
        """The facts of an adapter's base model, if that was read."""
        if self.base is None:
            return None
        contents = self.base.contents
        return self.base._read_whole_model_facts(contents.configs, contents.headers)

    def _read_whole_model_facts(
        self, configs: Mapping[str, Any], headers: Mapping[str, TensorHeader] | None
    ) -> ModelFacts:
        return read_stored_facts(
            configs.get(MODEL_CONFIG, {}),
            configs.get(GENERATION_CONFIG),
            headers,
            has_modules=self.contents.has_modules,
        )

    def stored(self, key: Key) -> Any:
        """Gives the value that a key has in its file, or `ABSENT`."""
        name, path = locate_key(key)
        return get_nested(self.contents.configs.get(name), path)

    @property
    def unsaved(self) -> dict[Key, Any]:
        """The edits that differ from the files."""
        return {key: value for key, value in self.edits.items() if value != self.stored(key)}

    def list_changes(self) -> dict[Key, Any]:
        """Lists the unsaved ids, and the sizes that follow from the rows in memory."""
        changes = self.unsaved
        rows = self.rows
        if rows and rows.hollow.size != rows.stored_size:
            stored = Configs(self.contents.configs.get(MODEL_CONFIG, {}))
            keys = [key for key, size in stored.sizes.items() if size == rows.stored_size]
            keys.append(stored.size_key or (stored.text_part, "vocab_size"))
            changes |= dict.fromkeys(keys, rows.hollow.size)
        return changes

    def edit_configs(self) -> dict[str, dict[str, Any]]:
        """Gives the configs with the changes made. Without any, they are not copied."""
        changes = self.list_changes()
        configs = copy.deepcopy(self.contents.configs) if changes else self.contents.configs
        for key, value in changes.items():
            name, path = locate_key(key)
            holder = get_nested(configs.get(name), path[:-1])
            if isinstance(holder, dict):
                prepare_entries(holder, {path[-1]: value}).commit()
        return configs

    def edit_headers(self) -> dict[str, TensorHeader]:
        """Gives the headers with the shapes of the rows in memory."""
        headers = dict(self.contents.headers or {})
        if self.rows:
            for name, shape in self.rows.hollow.list_shapes().items():
                headers[name] = headers[name]._replace(shape=shape)
        return headers

    def facts(self) -> ModelFacts:
        """Gives the model's facts as they are with the changes made."""
        return self._read_facts(self.edit_configs(), self.edit_headers())

    def stored_facts(self) -> ModelFacts:
        """Gives the facts of the files as they are."""
        return self._read_facts(self.contents.configs, self.contents.headers)

    def _read_facts(
        self, configs: Mapping[str, Any], headers: Mapping[str, TensorHeader] | None
    ) -> ModelFacts:
        if ADAPTER_CONFIG in configs:
            generation = configs.get(GENERATION_CONFIG)
            base = self.base_facts
            facts = read_adapter_facts(base, configs[ADAPTER_CONFIG], generation, headers)
        else:
            facts = self._read_whole_model_facts(configs, headers)
        return replace(
            facts, processor_tokens=find_processor_tokens(configs.get(PROCESSOR_CONFIG, {}))
        )


def find_processor_tokens(fields: Mapping[str, Any]) -> dict[str, str]:
    """Finds the tokens among a processor's fields, such as {"image_token": "<image>"}."""
    tokens = {}
    for name, value in fields.items():
        text = getattr(value, "content", value)
        if name.endswith("_token") and isinstance(text, str):
            tokens[name] = text
    return tokens


def find_missing_processor_tokens(folder: Path, state: State) -> dict[str, str]:
    """Finds the tokens that a folder's processor names and the tokenizer lacks."""
    named = find_processor_tokens(read_json_or_empty(folder / PROCESSOR_CONFIG))
    return {name: text for name, text in named.items() if state.id_of(text) is None}
