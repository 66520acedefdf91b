"""Saves a model that is only files. Shards with new rows are rewritten, and the rest copied."""

import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path

from tokview.core.errors import EditError, InputError, SaveError
from tokview.core.file_names import MODEL_CONFIG, MODEL_CONFIGS, find_matching
from tokview.core.files import read_config
from tokview.core.json_text import splice_json
from tokview.core.progress import Progress
from tokview.formats.hf.shards import NewTensor, StoredTensor, locate_tensors, rewrite_shard
from tokview.formats.hf.weights_files import read_file_headers, read_headers
from tokview.model.files.checkpoint import Checkpoint, locate_key
from tokview.model.files.surgery import find_changed_tensors
from tokview.saving.commit import flush

#: What other runtimes read of a model's quantization, its licence and its card.
_BESIDE_THE_WEIGHTS = (
    "*quant*.json",
    "[Ll][Ii][Cc][Ee][Nn]*",
    "NOTICE*",
    "USE_POLICY*",
    "README.md",
)
#: So much of a tensor's middle shows whether it has been trained since.
_SAMPLE_BYTES = 1 << 14
#: One writer alone leaves the disk waiting.
_WRITERS = 4
_WOULD_BE_WRONG = "Nothing was saved, because the model's files would be wrong: {}."


@dataclass
class StoredModel:
    """A checkpoint with its edits, as one save writes it into one folder."""

    files: Checkpoint
    destination: Path

    @property
    def is_in_place(self) -> bool:
        return self.destination == self.files.folder

    @cached_property
    def new_tensors(self) -> dict[str, NewTensor]:
        return find_changed_tensors(self.files)

    @cached_property
    def _rewritten(self) -> list[str]:
        headers = self.files.fetch_headers()
        return sorted({headers[name].file for name in self.new_tensors})

    @cached_property
    def _shards(self) -> list[str]:
        return sorted({header.file for header in self.files.fetch_headers().values()})

    @property
    def _index(self) -> list[str]:
        """The name of the index, if the weights have one."""
        single = f"{self.files.stem}.safetensors"
        return [] if self._shards == [single] else [f"{single}.index.json"]

    def list_written(self) -> list[str]:
        """Names the configs and weights that the save writes. In place, the others stay."""
        configs = [name for name in MODEL_CONFIGS if name in self.files.contents.configs]
        if not self.is_in_place:
            return [*configs, *self._index, *self._shards]
        edited = {locate_key(key)[0] for key in self.files.list_changes()}
        if not self._rewritten:
            return sorted(edited)
        # The config is written in any case, because a marker in its place guards the swap.
        return [*sorted({MODEL_CONFIG, *edited}), *self._index, *self._rewritten]

    def list_staying(self) -> set[str]:
        """Names the model's files that are in the destination already, and stay as they are."""
        if not self.is_in_place:
            return set()
        return {*MODEL_CONFIGS, *self._index, *self._shards}.difference(self.list_written())

    def explain_other_model(self) -> str | None:
        """Says why the destination's weights are not an earlier version of these, if so."""
        files = self.files
        if self.is_in_place:
            return "it has the rows that this one was copied from" if files.is_copy else None
        try:
            theirs = read_headers(self.destination, files.stem)
        except InputError as error:
            return f"its weights cannot be compared ({str(error).removesuffix('.')})"
        if theirs is None:
            name = next((name for name in MODEL_CONFIGS if self._has_other_config(name)), None)
            return name and f"it has another {name}"
        ours = files.fetch_headers()
        if theirs.keys() != ours.keys() or any(ours[n].dtype != theirs[n].dtype for n in ours):
            return "it has other tensors"
        if files.home.repository:
            return "its weights were not compared with those on the hub"
        stored: dict[str, NewTensor | StoredTensor] = {}
        for shard in self._shards:
            stored |= locate_tensors(files.locate(shard))
        stored |= self.new_tensors
        rows = files.facts().rows
        for shard in sorted({header.file for header in theirs.values()}):
            for name, tensor in locate_tensors(self.destination / shard).items():
                if not _is_earlier(tensor, stored[name], rows):
                    return f"its {name} has other values"
        return None

    def _has_other_config(self, name: str) -> bool:
        """Tells whether the destination has a config of this name for another kind of model."""
        if not (self.destination / name).is_file():
            return False
        ours = self.files.contents.configs.get(name, {})
        try:
            return read_config(self.destination / name).get("model_type") != ours.get("model_type")
        except InputError:
            return True

    def write_small_files(self, into: Path) -> None:
        """Writes all of the model's files but its shards into a stage."""
        self._check_files_are_unchanged()
        for name in self.list_written():
            if name in MODEL_CONFIGS:
                self._write_config(name, into)
            elif name in self._index:
                self._write_index(name, into)
        if not self.is_in_place:
            self._copy_other_files(into)

    @contextmanager
    def writing_shards(self, into: Path, progress: Progress) -> Iterator[None]:
        """Writes the shards while a block runs, then waits for them and verifies the stage."""
        shards = [name for name in self.list_written() if name in self._shards]
        writers = ThreadPoolExecutor(_WRITERS)
        try:
            pending = []
            for done, name in enumerate(shards):
                progress("Finding the model's shards", done, len(shards))  # It may download them.
                new_tensors = self.new_tensors if name in self._rewritten else {}
                original = self.files.locate(name)
                pending.append(writers.submit(_write_shard, original, into / name, new_tensors))
            yield
            for done, writing in enumerate(pending):
                progress("Writing the model's shards", done, len(shards))
                writing.result()
        finally:
            writers.shutdown(cancel_futures=True)
        self._check_files_are_unchanged()
        if problem := self._explain_mismatch(into, shards):
            raise SaveError(_WOULD_BE_WRONG.format(problem))

    def _check_files_are_unchanged(self) -> None:
        """Refuses to join rows with weights that are not the ones that they were read from."""
        if self.files.has_changed():
            raise SaveError(
                f"Nothing was saved, because the weights in {self.files.name} have changed since "
                "their rows were read. Sync or copy the model again."
            )

    def _write_config(self, name: str, into: Path) -> None:
        text = self.files.contents.texts[name]
        for key, value in self.files.list_changes().items():
            file, path = locate_key(key)
            if file == name:
                text = splice_json(text, path, value)
        (into / name).write_bytes(text.encode())

    def _write_index(self, name: str, into: Path) -> None:
        """Copies the index, with its totals changed by what the tensors have gained."""
        path = self.files.locate(name)
        text = path.read_bytes().decode("utf-8-sig")
        totals = read_config(path).get("metadata") or {}
        gains = {"total_size": 0, "total_parameters": 0}
        for tensor_name, tensor in self.new_tensors.items():
            old_values = prod(self.files.fetch_headers()[tensor_name].shape)
            gained = prod(tensor.shape) - old_values
            gains["total_parameters"] += gained
            gains["total_size"] += gained * len(tensor.data) // prod(tensor.shape)
        for total, gain in gains.items():
            if gain and type(totals.get(total)) is int:
                text = splice_json(text, ["metadata", total], totals[total] + gain)
        (into / name).write_bytes(text.encode())

    def _copy_other_files(self, into: Path) -> None:
        """Copies what else belongs to the model. A card or a licence that is there stays."""
        code = _list_code_references(self.files.contents.configs.get(MODEL_CONFIG, {}))
        for reference in code:
            self.files.home.has(f"{reference.rpartition('.')[0]}.py")
        patterns = [*_BESIDE_THE_WEIGHTS, "*.py"] if code else _BESIDE_THE_WEIGHTS
        for path in find_matching(self.files.folder, patterns):
            is_needed = path.suffix in (".py", ".json")
            if path.is_file() and (is_needed or not (self.destination / path.name).exists()):
                shutil.copyfile(path, into / path.name)

    def _explain_mismatch(self, into: Path, shards: list[str]) -> str | None:
        """Says how the staged headers and config differ from the model, if they do."""
        wanted = self.files.edit_headers()
        for shard in shards:
            try:
                headers = read_file_headers(into / shard)
            except InputError as error:
                return str(error).removesuffix(".")
            if headers != {name: h for name, h in wanted.items() if h.file == shard}:
                return f"{shard} has other tensors"
        if self.files.rows is None or not (into / MODEL_CONFIG).exists():
            return None
        try:
            return self.files.rows.hollow.explain_misfit(read_config(into / MODEL_CONFIG))
        except EditError as error:
            return error.reason.removesuffix(".")


def _write_shard(original: Path, target: Path, new_tensors: Mapping[str, NewTensor]) -> None:
    """Copies a shard with its new tensors, if any, and reads those back."""
    if new_tensors:
        rewrite_shard(original, target, new_tensors)
        for name, stored in locate_tensors(target).items():
            if name in new_tensors and not stored.equals(new_tensors[name]):
                raise SaveError(_WOULD_BE_WRONG.format(f"{name} has other values"))
    else:
        shutil.copyfile(original, target)
    flush(target)


def _is_earlier(theirs: StoredTensor, ours: NewTensor | StoredTensor, rows: int | None) -> bool:
    """Tells whether a stored tensor is ours, but for rows that ours has gained.

    Training may have changed a single row of a token tensor, so those are compared whole.
    """
    if rows in ours.shape or isinstance(ours, NewTensor):
        return theirs.is_start_of(ours)
    middle = theirs.length // 2
    is_alike = theirs.read(middle, _SAMPLE_BYTES) == ours.read(middle, _SAMPLE_BYTES)
    return theirs.shape == ours.shape and is_alike


def _list_code_references(config: Mapping[str, object]) -> list[str]:
    """Lists the classes that a config takes from files beside it, as "module.Class"."""
    classes = config.get("auto_map")
    names = classes.values() if isinstance(classes, dict) else ()
    return [name for name in names if isinstance(name, str) and "/" not in name]
