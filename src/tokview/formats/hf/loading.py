"""Loads a hub name or a folder whole, whichever release of transformers wrote it."""

import codecs
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokview.backends.compat.load_overrides import (
    find_load_overrides,
    names_a_class_of_v5,
    restore_listed,
)
from tokview.backends.compat.versions import READS_TEMPLATE_FOLDER
from tokview.backends.library_errors import failing_as, hide_panics
from tokview.core.errors import InputError
from tokview.core.file_names import (
    ADDED_TOKENS_FILE,
    CONFIG_FILE,
    MODEL_CONFIG,
    SPECIAL_TOKENS_FILE,
    TOKENIZER_FILE,
    VOCAB_FILE,
    find_template_files,
)
from tokview.core.files import decode_utf8, read_bytes, read_config, read_json_or_empty
from tokview.core.phrases import quote
from tokview.core.vocabulary import BYTE_SYMBOLS
from tokview.formats.hf.tokenizer_file import read_file_pipeline

_GPT2_MARKER = "<|endoftext|>"
_WORD_END = "</w>"


@dataclass(frozen=True, repr=False)
class LoadOptions:
    """The options of a load. It has no repr, since it may hold an access token."""

    trust_remote_code: bool = False
    revision: str | None = None
    subfolder: str | None = None
    token: str | bool | None = None
    #: How to split text, for a file of tiktoken ranks.
    pattern: str | None = None

    def check_fits(self, source: Any) -> None:
        """Refuses an option of the wrong type, or one for the hub if `source` is an object."""
        if not isinstance(self.pattern, str | None):
            raise InputError(f"pattern must be a str, not {type(self.pattern).__name__}.")
        for name, value in self.for_the_hub.items():
            allowed = (str, bool) if name == "token" else (str,)
            if not isinstance(value, allowed):
                raise InputError(f"{name} must be a str, not {type(value).__name__}.")
            if not isinstance(source, str | os.PathLike):
                raise InputError(
                    f"{name}= is for loading by name, and this {type(source).__name__} is "
                    "loaded already."
                )

    @property
    def for_the_hub(self) -> dict[str, Any]:
        """Those of the hub's options that were given, as keywords for `from_pretrained`."""
        given = {"revision": self.revision, "subfolder": self.subfolder, "token": self.token}
        return {name: value for name, value in given.items() if value is not None}


def fetch_folder(name: str, options: LoadOptions) -> Path | None:
    """Fetches the files that `load` reads by itself, and gives their folder in the cache."""
    found = []
    for file in (CONFIG_FILE, TOKENIZER_FILE, MODEL_CONFIG):
        if path := fetch(name, file, options):
            found.append(path)
    if found and not READS_TEMPLATE_FOLDER:
        from huggingface_hub import snapshot_download

        with suppress(OSError):  # Offline, the cache has what it has.
            snapshot_download(
                name, revision=options.revision, token=options.token, allow_patterns="*.jinja"
            )
    return found[0].parent if found else None


def fetch(name: str, file: str, options: LoadOptions) -> Path | None:
    """Brings a tokenizer's file into the cache. None if the repository has no such file."""
    failure = f"{_cannot_load(name)}, which is no file or folder here"
    return fetch_into_cache(name, file, options, failure)


def fetch_into_cache(name: str, file: str, options: LoadOptions, failure: str) -> Path | None:
    """Fetches a repository's file, if it has it. `failure` begins the message of an error."""
    from transformers.utils import cached_file

    with failing_as(InputError, failure):
        path = cached_file(
            name, file, _raise_exceptions_for_missing_entries=False, **options.for_the_hub
        )
    return Path(path) if path else None


def load(name: str, folder: Path | None, options: LoadOptions, *, generic: bool = False) -> Any:
    """Calls `from_pretrained`, with whatever makes this release read the folder whole."""
    from transformers import AutoTokenizer, PretrainedConfig, PreTrainedTokenizerFast

    config = read_json_or_empty(folder / CONFIG_FILE) if folder else {}
    overrides = find_load_overrides(folder, config, read_file_pipeline) if folder else {}
    generic = generic or names_a_class_of_v5(config)
    if options.token and folder and not generic and not (folder / MODEL_CONFIG).exists():
        overrides["config"] = PretrainedConfig()  # 5.10 would ask for it again, without the token.
    loader = PreTrainedTokenizerFast if generic else AutoTokenizer
    try:
        with hide_panics(), failing_as(InputError, _cannot_load(name)):
            tok = loader.from_pretrained(
                name,
                trust_remote_code=options.trust_remote_code,
                **options.for_the_hub,
                **overrides,
            )
    except InputError:
        if folder:
            _check_for_damage(folder)
        raise
    if tok is False and not generic:  # v4's class failed, as it does on an empty unk_token.
        return load(name, folder, options, generic=True)
    restore_listed(tok, config)
    return tok


def _check_for_damage(folder: Path) -> None:
    """Refuses a damaged file by its name, which the library's errors mostly leave out."""
    for name in (CONFIG_FILE, SPECIAL_TOKENS_FILE, ADDED_TOKENS_FILE):
        if (folder / name).is_file():
            read_config(folder / name)
    for path in find_template_files(folder).values():
        decode_utf8(path.name, read_bytes(path))
    for name in (CONFIG_FILE, SPECIAL_TOKENS_FILE, ADDED_TOKENS_FILE, TOKENIZER_FILE):
        with suppress(OSError), (folder / name).open("rb") as file:
            if file.read(3) == codecs.BOM_UTF8:
                raise InputError(
                    f"{name} starts with a byte-order mark, so transformers cannot read it. "
                    "Save it as UTF-8 without one."
                )


def load_vocab_and_merges(folder: Path) -> Any:
    """Loads GPT-2's two files, where no config names a class. It makes up no token for a role."""
    from transformers import GPT2TokenizerFast

    vocabulary = read_config(folder / VOCAB_FILE)
    has_word_ends = any(token.endswith(_WORD_END) and token != _WORD_END for token in vocabulary)
    if has_word_ends or BYTE_SYMBOLS[ord(" ")] not in vocabulary:
        raise InputError(
            f"{VOCAB_FILE} is not byte-level BPE, and {folder} does not say how it splits text. "
            f"Add a {CONFIG_FILE} with its tokenizer_class."
        )
    marker = _GPT2_MARKER if _GPT2_MARKER in vocabulary else None
    named = read_json_or_empty(folder / SPECIAL_TOKENS_FILE)
    roles = {role: marker for role in ("bos_token", "eos_token", "unk_token") if role not in named}
    with hide_panics(), failing_as(InputError, _cannot_load(str(folder))):
        return GPT2TokenizerFast.from_pretrained(str(folder), **roles)


def _cannot_load(name: str) -> str:
    return f"Could not load a tokenizer from {quote(name)}"
