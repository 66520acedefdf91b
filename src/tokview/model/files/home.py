"""The folder that a model came from: its own tokenizer, and the files that make it whole."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.file_names import (
    CONFIG_FILE,
    MODEL_CONFIG,
    MODULES_FILE,
    PROCESSOR_FILES,
    PROCESSOR_TEMPLATE,
    SET_ASIDE_SUFFIX,
    TOKENIZER_FILE,
)
from tokview.core.files import read_json
from tokview.formats.hf import hub
from tokview.formats.hf.folder import open_folder
from tokview.formats.hf.loading import LoadOptions
from tokview.formats.hf.tokenizer_file import read_file_tokens
from tokview.model.live.inspection import get_core
from tokview.model.live.lineage import has_rows_of

_MODULE_SETTINGS = ("sentence_bert_config.json", "config_sentence_transformers.json")
#: Not every mirror of the hub can list a folder, so a module's files are asked for by name.
_IN_A_MODULE = ("config.json", "model.safetensors", "pytorch_model.bin")


@dataclass
class ModelFolder:
    """The folder that a model was loaded from, on disk or in the hub's cache."""

    folder: Path
    #: Set if `folder` is in the hub's cache, which has only the files that were asked for.
    repository: str | None = None
    #: Why the hub could not be asked. It is then not asked again.
    failure: str | None = None
    #: What it held when the model was attached, for the case that it has moved since.
    modules_then: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    processor_then: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def find_for(cls, model: Any) -> "ModelFolder | None":
        """Finds a loaded model's folder. None if its weights are from none, as with a new model."""
        core = get_core(model)
        name = str(getattr(core, "name_or_path", None) or "")
        if name and os.path.isdir(name):
            root = Path(name).resolve()
            # transformers does not keep the subfolder that it loaded from.
            configs = [root / MODEL_CONFIG, *sorted(root.glob(f"*/{MODEL_CONFIG}"))]
            homes = [cls(path.parent) for path in configs if path.is_file()]
        else:
            cached = hub.find_cached_folder(name, getattr(core.config, "_commit_hash", None))
            homes = [cls(cached, name)] if cached else []
        return next((home for home in homes if has_rows_of(model, home.folder)), None)

    def copy_for_retry(self, *, online: bool) -> "ModelFolder":
        """Gives a copy that tries the hub again, or not at all."""
        return replace(self, repository=self.repository if online else None, failure=None)

    def remember_files(self) -> None:
        """Keeps the small files that a save copies, in case the folder is gone by then."""
        with suppress(InputError, OSError):  # A save reports that.
            self.processor_then = self.read_processor_files()
            self.modules_then = self.read_module_files()

    def has(self, name: str) -> bool:
        """Tells whether it has a file, after fetching that if need be."""
        if self.repository and not self.failure and not (self.folder / name).exists():
            try:
                hub.fetch_file(self.repository, name, LoadOptions(revision=self.folder.name))
            except InputError as error:
                self.failure = str(error).splitlines()[0]
        return (self.folder / name).is_file()

    def read_tokens(self) -> dict[int, str] | None:
        """Reads the tokens of the tokenizer that lies here, by id. None if none can be read."""
        with suppress(InputError):
            if self.has(TOKENIZER_FILE):
                return read_file_tokens(self.folder / TOKENIZER_FILE)
            if self.has(CONFIG_FILE):
                state = self.open_tokenizer().state
                texts = enumerate(map(state.token, range(state.exact_span())))
                return {id_: text for id_, text in texts if text is not None}
        return None

    def open_tokenizer(self) -> Snapshot:
        """Loads the tokenizer that lies here."""
        options = LoadOptions(revision=self.folder.name if self.repository else None)
        return open_folder(self.repository or str(self.folder), self.folder, options).read()

    def read_processor_files(self) -> Mapping[str, bytes]:
        """Reads its processor's files, and gives their content by name."""
        if not any(map(self.has, PROCESSOR_FILES)):
            return self.processor_then
        return self._read(filter(self.has, (*PROCESSOR_FILES, PROCESSOR_TEMPLATE)))

    def read_module_files(self) -> Mapping[str, bytes]:
        """Reads the files of its sentence-transformers modules, which pool what the model gives."""
        if not self.has(MODULES_FILE):
            return self.modules_then
        names = [MODULES_FILE, *filter(self.has, _MODULE_SETTINGS)]
        for module in self._list_module_folders():
            usual_names = [f"{module}/{file}" for file in _IN_A_MODULE]
            names += filter(self.has, usual_names)
            for path in (self.folder / module).rglob("*"):
                if path.is_file():
                    names.append(path.relative_to(self.folder).as_posix())
        return self._read(name for name in names if not name.endswith(SET_ASIDE_SUFFIX))

    def _read(self, names: Iterable[str]) -> dict[str, bytes]:
        return {name: (self.folder / name).read_bytes() for name in dict.fromkeys(names)}

    def _list_module_folders(self) -> Iterator[str]:
        modules = read_json(self.folder / MODULES_FILE)
        if not (isinstance(modules, list) and all(isinstance(item, dict) for item in modules)):
            raise InputError(f"{MODULES_FILE} in {self.folder} is not a list of modules.")
        for module in modules:
            path = Path(str(module.get("path") or ""))
            if path.is_absolute() or ".." in path.parts:
                raise InputError(f"{MODULES_FILE} in {self.folder} names {path}, which is outside.")
            if path.parts:
                yield path.as_posix()
