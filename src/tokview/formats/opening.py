"""Turns whatever the user passed into a driver for its tokenizer."""

import json
import os
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from tokview.backends.driver import Driver, RustDriver
from tokview.backends.drivers import driver_for, wrap
from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError
from tokview.core.file_names import (
    CONFIG_FILE,
    SET_ASIDE_SUFFIX,
    SPECIAL_TOKENS_FILE,
    TOKENIZER_FILE,
    template_paths,
)
from tokview.core.files import (
    check_not_lfs_pointer,
    decode_text,
    json_error,
    json_object,
    read_json,
)
from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.phrases import quote
from tokview.formats.config_file import config_snapshot, is_config
from tokview.formats.loading import LoadOptions, fetch_folder, load

_VOCABULARY_FILES = ("tokenizer.json", "tekken.json", "*vocab*", "*.model*", "*.spm", "*.tiktoken")


def open_source(source: Any, options: LoadOptions) -> Driver:
    if isinstance(source, str | os.PathLike):
        return _open_path(os.fspath(source), options)
    return driver_for(source)


def _open_path(name: str, options: LoadOptions) -> Driver:
    root = Path(name).expanduser()
    path = root / (options.subfolder or "")
    is_local = root.exists() or name.endswith(".json") or name.startswith(("/", ".", "~"))
    if not name or (is_local and not path.exists()):
        raise InputError(f"There is no file or folder at {quote(str(path.absolute()))}.")
    if is_local and options.revision is not None:
        raise InputError(f"revision= is for a hub name, and {quote(name)} is on this machine.")
    if file := (path if path.is_file() else _lone_config(path) if is_local else None):
        return _open_file(file)
    name = str(path.absolute()) if is_local else name
    with failing_as(InputError, f"Could not load a tokenizer from {quote(name)}"):
        if is_local:
            options = LoadOptions(options.trust_remote_code)
        return _open_folder(name, Path(name) if is_local else fetch_folder(name, options), options)


def _open_folder(
    name: str, folder: Path | None, options: LoadOptions, loader: Any = None
) -> Driver:
    if folder:
        _check_for_pointers(folder, every_file=not (folder / TOKENIZER_FILE).is_file())
    try:
        driver = driver_for(load(name, folder, options, loader))
    except Exception:
        if folder:  # The library's own error would name neither the file nor the line.
            _check_for_pointers(folder, every_file=True)
            if (folder / TOKENIZER_FILE).is_file():
                _parse(folder / TOKENIZER_FILE)
        raise
    driver.folder = folder
    return driver


def _check_for_pointers(folder: Path, *, every_file: bool) -> None:
    """A pointer in place of a vocab.txt or a template would load without any error."""
    paths = [folder / TOKENIZER_FILE, *template_paths(folder).values()]
    if every_file:
        names = ("config.json", "merges.txt", *(_class_files(folder) or ()))
        paths += [*_vocabulary_files(folder), *(folder / name for name in names)]
    for path in paths:
        check_not_lfs_pointer(path)


def _vocabulary_files(folder: Path) -> list[Path]:
    found = (path for pattern in _VOCABULARY_FILES for path in folder.glob(pattern))
    return [path for path in found if path.suffix != SET_ASIDE_SUFFIX]


def _lone_config(folder: Path) -> Path | None:
    """Given only a config, transformers 5 would quietly build an empty tokenizer."""
    for name in (CONFIG_FILE, SPECIAL_TOKENS_FILE):
        if (folder / name).is_file():
            read_json(folder / name)  # The library would not say which file is broken.
            files = _class_files(folder)
            # ByT5 needs no vocabulary file, and a few classes have unusual names for theirs.
            is_whole = files == set() or any((folder / file).is_file() for file in files or ())
            return None if is_whole or _vocabulary_files(folder) else folder / name
    if not _vocabulary_files(folder):
        raise InputError(f"{folder.absolute()} holds no tokenizer files.")
    return None


def _class_files(folder: Path) -> set[str] | None:
    """What the class that the config names reads. None if it names none that is known."""
    import transformers

    named = json_object(folder / CONFIG_FILE).get("tokenizer_class")
    files = getattr(getattr(transformers, str(named), None), "vocab_files_names", None)
    return None if files is None else set(files.values()) - {CONFIG_FILE}


def _open_file(path: Path) -> Driver:
    path = path.absolute()
    check_not_lfs_pointer(path)
    with failing_as(InputError, f"Could not load {path}"):
        value = read_json(path) if "config" in path.name or "_map" in path.name else _parse(path)
        if isinstance(value, dict) and isinstance(value.get("model"), dict):
            return _open_tokenizer_file(path, value)
        if is_config(value):
            return Driver(None, config_snapshot(path, value))
    raise InputError(
        f"{path.name} is not a tokenizer.json, tokenizer_config.json or special_tokens_map.json."
    )


def _parse(path: Path) -> Any:
    """Without the size limit of a config file, which a large tokenizer.json exceeds."""
    if path.suffix.lower() != ".json":
        return None
    try:
        return json.loads(decode_text(path.name, path.read_bytes())[0])
    except json.JSONDecodeError as error:
        raise json_error(path.name, error) from None


def _open_tokenizer_file(path: Path, content: dict[str, Any]) -> Driver:
    from transformers import PreTrainedTokenizerFast

    vocab = content["model"].get("vocab")
    if isinstance(vocab, dict):
        check_limit("The largest token id", max(vocab.values(), default=0), MAX_TOKEN_ID)
    if path.name == TOKENIZER_FILE and (path.parent / CONFIG_FILE).is_file():
        # With the roles beside it, or saving in place would wipe them.
        return _open_folder(str(path.parent), path.parent, LoadOptions(), PreTrainedTokenizerFast)
    tok = wrap(Tokenizer.from_str(json.dumps(content)))
    tok.name_or_path = str(path)
    return RustDriver(tok)
