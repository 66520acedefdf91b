"""Reads a tokenizer's folder, on this machine or in the hub's cache."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import max_length_or_none, named_templates
from tokview.backends.compat.config_dialects import config_tokens
from tokview.backends.driver import Driver, ReadOnlyDriver
from tokview.backends.snapshot import Snapshot
from tokview.backends.wrapping import driver_for
from tokview.core.choices import Ability
from tokview.core.errors import InputError
from tokview.core.file_names import (
    CONFIG_FILE,
    MERGES_FILE,
    MODEL_CONFIG,
    SET_ASIDE_SUFFIX,
    SPECIAL_TOKENS_FILE,
    TOKENIZER_FILE,
    VOCAB_FILE,
    template_paths,
)
from tokview.core.files import check_not_lfs_pointer, json_object, read_config, read_json
from tokview.core.limits import check_unicode
from tokview.core.phrases import quoted
from tokview.core.state import SETTINGS, State, in_role_order
from tokview.core.vocabulary import Vocabulary
from tokview.formats.hf.loading import LoadOptions, fetch, load, load_vocab_and_merges
from tokview.formats.hf.screening import screen_folder
from tokview.formats.hf.tokenizer_file import read_whole
from tokview.formats.sentencepiece_file import NAMES as SENTENCEPIECE_NAMES

_VOCABULARY_FILES = ("tokenizer.json", "tekken.json", "*vocab*", "*.model*", "*.spm", "*.tiktoken")
_OTHER_FORMATS = ("*.gguf", "*.model", "*.spm", "*.tiktoken", "tekken.json")
_USUAL_FILES = (*SENTENCEPIECE_NAMES, VOCAB_FILE, "vocab.txt")
_LISTS_OF_TOKENS = (*_USUAL_FILES, "tekken.json", "tiktoken.model", "tokenizer.model.v*", "*.spm")
_NAME_A_CLASS = (CONFIG_FILE, TOKENIZER_FILE, MODEL_CONFIG)
#: Mistral's, such as tokenizer.model.v3 and tokenizer.model.v7m1.
_VERSIONED_MODEL = re.compile(r".+\.model\.v?\d\w*(?:\.\d+)*")


def open_folder(
    name: str, folder: Path | None, options: LoadOptions, *, generic: bool = False
) -> Driver:
    if folder and name != str(folder) and not (folder / TOKENIZER_FILE).is_file():
        _fetch_vocabulary(name, folder, options)
    if folder:
        _check_for_pointers(folder, every_file=not (folder / TOKENIZER_FILE).is_file())
        screen_folder(folder, _files_of_the_vocabulary(folder))
    try:
        if folder and name == str(folder) and _has_only_vocab_and_merges(folder):
            driver = driver_for(load_vocab_and_merges(folder))
        else:
            driver = driver_for(load(name, folder, options, generic=generic))
    except InputError:
        if folder:  # The library's own error would name neither the file nor the line.
            _check_for_pointers(folder, every_file=True)
            if (folder / TOKENIZER_FILE).is_file():
                read_whole(folder / TOKENIZER_FILE)
            if (folder / MODEL_CONFIG).is_file():
                read_config(folder / MODEL_CONFIG)
        raise
    driver.folder, driver.is_local = folder, name == str(folder)
    return driver


def _fetch_vocabulary(name: str, folder: Path, options: LoadOptions) -> None:
    """Before the library does, so that it can be screened."""
    with suppress(InputError):  # Offline, the cache has what it has.
        for file in sorted(_class_files(folder) or _USUAL_FILES):
            fetch(name, file, options)


def _has_only_vocab_and_merges(folder: Path) -> bool:
    has_both = all((folder / name).is_file() for name in (VOCAB_FILE, MERGES_FILE))
    return has_both and not any((folder / name).exists() for name in _NAME_A_CLASS)


def _files_of_the_vocabulary(folder: Path) -> Iterator[Path]:
    """Those that list tokens. It is lazy, since finding the class's own files imports the class."""
    usual = {path.name for pattern in _LISTS_OF_TOKENS for path in folder.glob(pattern)}
    for name in sorted(usual.union(_class_files(folder) or ()) - {MERGES_FILE}):
        if not name.endswith(SET_ASIDE_SUFFIX):
            yield folder / name


def _check_for_pointers(folder: Path, *, every_file: bool) -> None:
    """A pointer in place of a vocab.txt or a template would load without any error."""
    paths = [folder / TOKENIZER_FILE, *template_paths(folder).values()]
    if every_file:
        names = (MODEL_CONFIG, MERGES_FILE, *(_class_files(folder) or ()))
        paths += [*_vocabulary_files(folder), *(folder / name for name in names)]
    for path in paths:
        check_not_lfs_pointer(path)


def _vocabulary_files(folder: Path) -> list[Path]:
    found = (path for pattern in _VOCABULARY_FILES for path in folder.glob(pattern))
    return [path for path in found if path.suffix != SET_ASIDE_SUFFIX]


def lone_vocabulary(folder: Path) -> Path | None:
    """The one file of another format, in a folder that tells transformers nothing."""
    if any((folder / name).exists() for name in (CONFIG_FILE, TOKENIZER_FILE)):
        return None
    files = sorted(_vocabulary_files(folder))
    versioned = [path for path in files if _VERSIONED_MODEL.fullmatch(path.name)]
    if (folder / MODEL_CONFIG).exists():  # It names a class, but no class reads a versioned file.
        found = versioned if versioned == files else []
    else:
        found = sorted(path for one in _OTHER_FORMATS for path in folder.glob(one)) or versioned
    if len(found) > 1:
        raise InputError(
            f"{folder} holds {quoted([path.name for path in found])}. Name one of them."
        )
    return found[0] if found else None


def lone_config(folder: Path) -> Path | None:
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


_NO_VOCABULARY = (
    "A config file has no vocabulary, so it cannot encode or decode. Open the whole folder instead."
)


def open_config(path: Path, config: dict[str, Any]) -> Driver:
    tokens = config_tokens(path.name, config)
    settings = {name: config.get(name) for name in SETTINGS}
    settings["model_max_length"] = max_length_or_none(settings["model_max_length"])
    try:
        templates = named_templates(config.get("chat_template"))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    for template in templates.values():
        check_unicode(f"{path.name}: the chat template", template)
    state = State(
        base=Vocabulary({}, "config only"),
        added=tokens.added,
        roles=in_role_order({role: token.text for role, token in tokens.roles.items()}),
        extras=tuple(token.text for token in tokens.extras),
        settings=settings,
        templates=templates,
    )
    reason = f"{path.name} was opened alone and has no vocabulary. Open its whole folder to edit."
    cannot: dict[Ability, str] = {"edit": reason, "save": reason}
    cannot |= {"encode": _NO_VOCABULARY, "pairs": _NO_VOCABULARY, "offsets": _NO_VOCABULARY}
    return ReadOnlyDriver(None, Snapshot(state, origin=str(path), cannot=cannot))
