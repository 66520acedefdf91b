"""Reads a tokenizer's folder, on this machine or in the hub's cache."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import as_max_length, as_named_templates
from tokview.backends.compat.config_dialects import read_config_tokens
from tokview.backends.driver import Driver, ReadOnlyDriver
from tokview.backends.snapshot import Snapshot
from tokview.backends.wrapping import make_driver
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
    find_matching,
    find_template_files,
)
from tokview.core.files import check_not_lfs_pointer, read_config, read_json, read_json_or_empty
from tokview.core.limits import check_unicode
from tokview.core.phrases import quote_all
from tokview.core.state import SETTINGS, State, sort_roles
from tokview.core.vocabulary import Vocabulary
from tokview.formats.hf.loading import LoadOptions, fetch, load, load_vocab_and_merges
from tokview.formats.hf.screening import screen_folder
from tokview.formats.hf.tokenizer_file import read_whole
from tokview.formats.sentencepiece_file import NAMES as SENTENCEPIECE_NAMES

#: A folder with any of these has a vocabulary.
_VOCABULARY_FILES = ("tokenizer.json", "tekken.json", "*vocab*", "*.model*", "*.spm", "*.tiktoken")
#: tokview opens these by itself.
_OTHER_FORMATS = ("*.gguf", "*.model", "*.spm", "*.tiktoken", "tekken.json")
_USUAL_FILES = (*SENTENCEPIECE_NAMES, VOCAB_FILE, "vocab.txt")
#: transformers may build a vocabulary from these, so they are screened.
_LISTS_OF_TOKENS = (*_USUAL_FILES, "tekken.json", "tiktoken.model", "tokenizer.model.v*", "*.spm")
#: Any of these lets transformers choose a class.
_NAME_A_CLASS = (CONFIG_FILE, TOKENIZER_FILE, MODEL_CONFIG)
#: Mistral's, such as tokenizer.model.v3 and tokenizer.model.v7m1.
_VERSIONED_MODEL = re.compile(r".+\.model\.v?\d\w*(?:\.\d+)*")
_NO_VOCABULARY = (
    "A config file has no vocabulary, so it cannot encode or decode. Open the whole folder instead."
)


def open_folder(
    name: str, folder: Path | None, options: LoadOptions, *, generic: bool = False
) -> Driver:
    """Screens a folder and loads it. For a hub name, `folder` is the cache's, if it has one."""
    is_local = name == str(folder)
    if folder:
        if not is_local and not (folder / TOKENIZER_FILE).is_file():
            _fetch_vocabulary(name, folder, options)
        _check_for_pointers(folder, every_file=not (folder / TOKENIZER_FILE).is_file())
        screen_folder(folder, _files_to_screen(folder))
    try:
        if folder and is_local and _has_only_vocab_and_merges(folder):
            driver = make_driver(load_vocab_and_merges(folder))
        else:
            driver = make_driver(load(name, folder, options, generic=generic))
    except InputError:
        if folder:
            _check_for_damage(folder)
        raise
    driver.folder = folder
    driver.is_local = is_local
    return driver


def _check_for_damage(folder: Path) -> None:
    """Refuses a damaged file by its name and line, which the library's own error leaves out."""
    _check_for_pointers(folder, every_file=True)
    if (folder / TOKENIZER_FILE).is_file():
        read_whole(folder / TOKENIZER_FILE)
    if (folder / MODEL_CONFIG).is_file():
        read_config(folder / MODEL_CONFIG)


def _fetch_vocabulary(name: str, folder: Path, options: LoadOptions) -> None:
    """Fetches the vocabulary files before the library does, so that they can be screened."""
    with suppress(InputError):  # Offline, the cache has what it has.
        for file in sorted(_class_files(folder) or _USUAL_FILES):
            fetch(name, file, options)


def _has_only_vocab_and_merges(folder: Path) -> bool:
    has_both = all((folder / name).is_file() for name in (VOCAB_FILE, MERGES_FILE))
    return has_both and not any((folder / name).exists() for name in _NAME_A_CLASS)


def _files_to_screen(folder: Path) -> Iterator[Path]:
    """Yields the files that list tokens.

    It is lazy, since finding the class's own files imports the class.
    """
    usual = {path.name for path in find_matching(folder, _LISTS_OF_TOKENS)}
    for name in sorted(usual.union(_class_files(folder) or ()) - {MERGES_FILE}):
        if not name.endswith(SET_ASIDE_SUFFIX):
            yield folder / name


def _check_for_pointers(folder: Path, *, every_file: bool) -> None:
    """Refuses a Git LFS pointer in place of one of the tokenizer's files.

    One in place of a vocab.txt or a template would load without any error.
    """
    paths = [folder / TOKENIZER_FILE, *find_template_files(folder).values()]
    if every_file:
        names = (MODEL_CONFIG, MERGES_FILE, *(_class_files(folder) or ()))
        paths += _vocabulary_files(folder)
        paths += [folder / name for name in names]
    for path in paths:
        check_not_lfs_pointer(path)


def _vocabulary_files(folder: Path) -> list[Path]:
    found = find_matching(folder, _VOCABULARY_FILES)
    return [path for path in found if path.suffix != SET_ASIDE_SUFFIX]


def find_lone_vocabulary(folder: Path) -> Path | None:
    """Finds the one file of another format, in a folder that tells transformers nothing."""
    if any((folder / name).exists() for name in (CONFIG_FILE, TOKENIZER_FILE)):
        return None
    files = sorted(_vocabulary_files(folder))
    versioned = [path for path in files if _VERSIONED_MODEL.fullmatch(path.name)]
    if (folder / MODEL_CONFIG).exists():  # It names a class, but no class reads a versioned file.
        found = versioned if versioned == files else []
    else:
        found = sorted(find_matching(folder, _OTHER_FORMATS)) or versioned
    if len(found) > 1:
        raise InputError(
            f"{folder} holds {quote_all([path.name for path in found])}. Name one of them."
        )
    return found[0] if found else None


def find_lone_config(folder: Path) -> Path | None:
    """Finds the config of a folder that lacks a vocabulary, and refuses a folder with neither.

    Given only a config, transformers 5 would quietly build an empty tokenizer.
    """
    for name in (CONFIG_FILE, SPECIAL_TOKENS_FILE):
        path = folder / name
        if path.is_file():
            _check_json(path)
            is_whole = _has_class_files(folder) or bool(_vocabulary_files(folder))
            return None if is_whole else path
    if not _vocabulary_files(folder):
        raise InputError(f"{folder.absolute()} holds no tokenizer files.")
    return None


def _check_json(path: Path) -> None:
    """Refuses a file that is not JSON. The library would not say which file is broken."""
    read_json(path)


def _has_class_files(folder: Path) -> bool:
    """Tells whether the folder has a file that its class reads, which may have an unusual name."""
    names = _class_files(folder)
    if names is None:
        return False
    needs_none = not names  # As ByT5 does.
    return needs_none or any((folder / name).is_file() for name in names)


def _class_files(folder: Path) -> set[str] | None:
    """Names the files that the config's class reads. None if that class is not known."""
    import transformers

    named = read_json_or_empty(folder / CONFIG_FILE).get("tokenizer_class")
    files = getattr(getattr(transformers, str(named), None), "vocab_files_names", None)
    return None if files is None else set(files.values()) - {CONFIG_FILE}


def open_config(path: Path, config: dict[str, Any]) -> Driver:
    """Opens a config file alone, as a tokenizer that can only be looked at."""
    tokens = read_config_tokens(path.name, config)
    settings = {name: config.get(name) for name in SETTINGS}
    settings["model_max_length"] = as_max_length(settings["model_max_length"])
    try:
        templates = as_named_templates(config.get("chat_template"))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    for template in templates.values():
        check_unicode(f"{path.name}: the chat template", template)
    state = State(
        base=Vocabulary({}, "config only"),
        added=tokens.added,
        roles=sort_roles({role: token.text for role, token in tokens.roles.items()}),
        extras=tuple(token.text for token in tokens.extras),
        settings=settings,
        templates=templates,
    )
    reason = f"{path.name} was opened alone and has no vocabulary. Open its whole folder to edit."
    cannot: dict[Ability, str] = {"edit": reason, "save": reason}
    cannot |= {"encode": _NO_VOCABULARY, "pairs": _NO_VOCABULARY, "offsets": _NO_VOCABULARY}
    return ReadOnlyDriver(None, Snapshot(state, origin=str(path), cannot=cannot))
