"""A model as its files: configs and tensor shapes, with no weights loaded and no torch."""

import codecs
import copy
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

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
from tokview.core.writes import ABSENT, Write, prepare_entries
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
from tokview.model.facts import ModelFacts
from tokview.model.files.headers import read_adapter_facts, read_stored_facts
from tokview.model.files.home import ModelFolder

_CONFIGS = (*MODEL_CONFIGS, PROCESSOR_CONFIG)


@dataclass
class FolderContents:
    """What was read from a model's folder, and what could not be."""

    #: The JSON of each config, by file name.
    configs: dict[str, dict[str, Any]] = field(default_factory=dict)
    headers: dict[str, TensorHeader] | None = None
    #: What no loader could use, in words.
    damage: list[str] = field(default_factory=list)
    #: What may be sound but could not be looked at, in words.
    unseen: list[str] = field(default_factory=list)
    #: Configs that start with a byte-order mark.
    with_bom: list[str] = field(default_factory=list)
    #: Whether it is a sentence-transformers model.
    has_modules: bool = False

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
    """A model's folder, with the changes to its configs that are not saved yet."""

    def __init__(self, folder: Path, hub: tuple[str, LoadOptions] | None = None) -> None:
        """Reads the folder. `hub` is the repository that it caches, with the options to ask it."""
        self.folder = folder
        self._hub = hub
        #: The values that fixes have set, and that the files do not have yet.
        self.edits: dict[Key, Any] = {}
        #: Changes whenever one of the files does.
        self.stamp: object = None
        self.contents = FolderContents()
        self._base: ModelFacts | None = None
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
    def home(self) -> ModelFolder:
        return ModelFolder(self.folder, self._hub[0] if self._hub else None)

    @property
    def has_weights(self) -> bool:
        return bool(self._hub or self.contents.headers or self.contents.unseen)

    def refresh(self) -> None:
        """Reads the folder again if a file has changed, and drops the edits that it now has."""
        stamp = self._take_stamp()
        if stamp == self.stamp:
            return
        self.contents = self._read_contents()
        self._base = None
        self._is_fetched = False
        self.edits = self.unsaved
        self.stamp = stamp  # Last, so that a refresh that was interrupted is repeated.

    def _read_contents(self) -> FolderContents:
        contents = FolderContents(has_modules=os.path.isfile(self.folder / MODULES_FILE))
        for name in _CONFIGS:
            if os.path.lexists(self.folder / name):
                with contents.note_faults():
                    contents.configs[name] = read_config(self.folder / name)
                    if read_bytes(self.folder / name).startswith(codecs.BOM_UTF8):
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

    def _take_stamp(self) -> object:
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
                self._base = self._read_base()
            except InputError as error:
                contents.unseen.append(f"The adapter's base was not read. {error}")
        elif self._hub and contents.headers is None:
            with contents.note_faults():
                contents.headers = hub.fetch_headers(*self._hub)
        self._is_fetched = True

    def _read_base(self) -> ModelFacts:
        """Reads the facts of an adapter's base model, and notes any damage that it has."""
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
        return base._read_whole_model_facts(configs)

    def _read_whole_model_facts(self, configs: Mapping[str, Any]) -> ModelFacts:
        return read_stored_facts(
            configs.get(MODEL_CONFIG, {}),
            configs.get(GENERATION_CONFIG),
            self.contents.headers,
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

    def facts(self) -> ModelFacts:
        """Gives the model's facts as they are with the edits made."""
        configs = copy.deepcopy(self.contents.configs) if self.edits else self.contents.configs
        for key, value in self.edits.items():
            name, path = locate_key(key)
            holder = get_nested(configs.get(name), path[:-1])
            if isinstance(holder, dict):
                prepare_entries(holder, {path[-1]: value}).commit()
        if ADAPTER_CONFIG in configs:
            generation = configs.get(GENERATION_CONFIG)
            headers = self.contents.headers
            facts = read_adapter_facts(self._base, configs[ADAPTER_CONFIG], generation, headers)
        else:
            facts = self._read_whole_model_facts(configs)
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


@dataclass(frozen=True)
class ConfigTarget:
    """What a checkpoint's configs should say. Only a save writes it to them."""

    checkpoint: Checkpoint
    values: Mapping[Key, Any]

    def prepare(self) -> tuple[list[Write], "ConfigTarget"]:
        """Gives the writes, and the target that takes them back."""
        files = self.checkpoint
        before = {key: files.edits.get(key, files.stored(key)) for key in self.values}
        write = prepare_entries(vars(files), {"edits": {**files.edits, **self.values}})
        return [write], ConfigTarget(files, before)
