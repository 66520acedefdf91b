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
from tokview.core.files import json_object, read_bytes, read_config
from tokview.core.phrases import quote
from tokview.core.plan import Key
from tokview.core.state import State
from tokview.core.writes import ABSENT, Write, entries
from tokview.formats.hf import hub
from tokview.formats.hf.hub import is_hub_name, local_path
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.hf.weights_files import (
    ADAPTER,
    MODEL,
    Header,
    NoHeadersError,
    is_weights_file,
    read_headers,
)
from tokview.model.facts import ModelFacts
from tokview.model.files.headers import adapter_facts, stored_facts
from tokview.model.files.home import Home

_CONFIGS = (*MODEL_CONFIGS, PROCESSOR_CONFIG)


@dataclass
class Contents:
    #: By file name.
    configs: dict[str, dict[str, Any]] = field(default_factory=dict)
    headers: dict[str, Header] | None = None
    #: What no loader could use, and what may be sound but could not be looked at, in words.
    damage: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    #: Configs that start with a byte-order mark.
    marked: list[str] = field(default_factory=list)
    #: Whether it is a sentence-transformers model.
    has_modules: bool = False

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        try:
            yield
        except NoHeadersError as error:
            self.unseen.append(str(error))
        except InputError as error:
            self.damage.append(str(error))


def file_and_path(key: Key) -> tuple[str, list[str]]:
    stem, *inner = key[0].split(".")
    return f"{stem}.json", [*inner, key[1]]


def value_in(config: Any, path: list[str]) -> Any:
    for name in path:
        config = config.get(name, ABSENT) if isinstance(config, dict) else ABSENT
    return config


def holds_model(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in MODEL_CONFIGS)


class Checkpoint:
    def __init__(self, folder: Path, hub: tuple[str, LoadOptions] | None = None) -> None:
        self.folder, self._hub = folder, hub
        #: The values that fixes have set, and that the files do not have yet.
        self.edits: dict[Key, Any] = {}
        #: Changes whenever one of the files does.
        self.stamp: object = None
        self.contents = Contents()
        self._base: ModelFacts | None = None
        self._is_fetched = False
        self.refresh()

    @classmethod
    def open(
        cls, source: str | os.PathLike[str], options: LoadOptions | None = None
    ) -> "Checkpoint":
        name, path = os.fspath(source), local_path(source)
        if holds_model(path) and name:
            return cls(path.resolve())
        if os.path.isdir(path) and name:
            raise InputError(f"{path.absolute()} holds no model: it has no {MODEL_CONFIG}.")
        if not is_hub_name(source):
            cause = "It is a file" if os.path.isfile(path) else "There is no such file or folder"
            raise InputError(f"There is no model folder at {quote(name)}. {cause}.")
        options = options or LoadOptions()
        return cls(hub.fetch_configs(name, options), (name, options))

    @property
    def name(self) -> str:
        return self._hub[0] if self._hub else str(self.folder)

    @property
    def home(self) -> Home:
        return Home(self.folder, self._hub[0] if self._hub else None)

    @property
    def has_weights(self) -> bool:
        return bool(self._hub or self.contents.headers or self.contents.unseen)

    def refresh(self) -> None:
        if (stamp := self._stamp()) == self.stamp:
            return
        contents = Contents(has_modules=os.path.isfile(self.folder / MODULES_FILE))
        for name in _CONFIGS:
            if os.path.lexists(self.folder / name):
                with contents.noting_faults():
                    contents.configs[name] = read_config(self.folder / name)
                    if read_bytes(self.folder / name).startswith(codecs.BOM_UTF8):
                        contents.marked.append(name)
        is_adapter = ADAPTER_CONFIG in contents.configs
        with contents.noting_faults():
            contents.headers = read_headers(self.folder, ADAPTER if is_adapter else MODEL)
        if contents.headers == {}:
            contents.damage.append("The weights file holds no tensors.")
        if contents.headers and not (is_adapter or os.path.lexists(self.folder / MODEL_CONFIG)):
            contents.damage.append(f"There are weights, but {MODEL_CONFIG} is missing.")
        if self._hub and contents.headers is None:  # The cache may hold only some of the shards.
            contents.damage = [text for text in contents.damage if "safetensors" not in text]
        self.stamp, self.contents, self._base, self._is_fetched = stamp, contents, None, False
        self.edits = {key: v for key, v in self.edits.items() if v != self.stored(key)}

    def _stamp(self) -> object:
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
            with contents.noting_faults():
                contents.headers = hub.fetch_headers(*self._hub)
        self._is_fetched = True

    def _read_base(self) -> ModelFacts:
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
        return base._whole_model_facts(configs)

    def _whole_model_facts(self, configs: Mapping[str, Any]) -> ModelFacts:
        config, generation = configs.get(MODEL_CONFIG, {}), configs.get(GENERATION_CONFIG)
        has_modules = self.contents.has_modules
        return stored_facts(config, generation, self.contents.headers, has_modules=has_modules)

    def stored(self, key: Key) -> Any:
        """The value in the file, or `ABSENT`."""
        name, path = file_and_path(key)
        return value_in(self.contents.configs.get(name), path)

    @property
    def unsaved(self) -> dict[Key, Any]:
        return {key: value for key, value in self.edits.items() if value != self.stored(key)}

    def facts(self) -> ModelFacts:
        """With the edits made."""
        configs = copy.deepcopy(self.contents.configs) if self.edits else self.contents.configs
        for key, value in self.edits.items():
            name, path = file_and_path(key)
            if isinstance(holder := value_in(configs.get(name), path[:-1]), dict):
                entries(holder, {path[-1]: value}).commit()
        generation, headers = configs.get(GENERATION_CONFIG), self.contents.headers
        if ADAPTER_CONFIG in configs:
            facts = adapter_facts(self._base, configs[ADAPTER_CONFIG], generation, headers)
        else:
            facts = self._whole_model_facts(configs)
        return replace(facts, processor_tokens=token_names(configs.get(PROCESSOR_CONFIG, {})))


def token_names(fields: Mapping[str, Any]) -> dict[str, str]:
    """A processor's, such as {"image_token": "<image>"}."""
    texts = {name: getattr(value, "content", value) for name, value in fields.items()}
    return {n: text for n, text in texts.items() if n.endswith("_token") and isinstance(text, str)}


def missing_processor_tokens(folder: Path, state: State) -> dict[str, str]:
    named = token_names(json_object(folder / PROCESSOR_CONFIG))
    return {name: text for name, text in named.items() if state.id_of(text) is None}


@dataclass(frozen=True)
class ConfigTarget:
    """What a checkpoint's configs should say. Only a save writes it to them."""

    checkpoint: Checkpoint
    values: Mapping[Key, Any]

    def prepare(self) -> tuple[list[Write], "ConfigTarget"]:
        """The writes, and the target that takes them back."""
        files = self.checkpoint
        before = {key: files.edits.get(key, files.stored(key)) for key in self.values}
        write = entries(vars(files), {"edits": {**files.edits, **self.values}})
        return [write], ConfigTarget(files, before)
