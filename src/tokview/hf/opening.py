"""Turns whatever the user passed into a live tokenizer."""

import json
import os
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from tokview.errors import InputError
from tokview.files import decode_text, json_error, read_json
from tokview.hf.boundary import failing_as
from tokview.hf.config_file import config_snapshot, config_tokens, is_config
from tokview.hf.live import Live, PythonLive, RawLive, RustLive
from tokview.hf.mistral import is_mistral_common, mistral_snapshot
from tokview.hf.pipeline import Pipeline
from tokview.hf.post_processor import layout_of
from tokview.hf.source import (
    CONFIG_FILE,
    SPECIAL_TOKENS_FILE,
    TEMPLATE_FILE,
    TOKENIZER_FILE,
    file_pipeline,
    template_files,
)
from tokview.hf.state import STANDARD_ROLES
from tokview.hf.versions import READS_TEMPLATE_FILES, V5
from tokview.limits import MAX_TOKEN_ID, check_limit
from tokview.phrases import quote

_VOCABULARY_FILES = ("tokenizer.json", "tekken.json", "*vocab*", "*.model*", "*.spm", "*.tiktoken")


def is_transformers_tokenizer(value: object) -> bool:
    return any(base.__name__ == "PreTrainedTokenizerBase" for base in type(value).__mro__)


def unwrap(source: Any) -> Any:
    """A processor's tokenizer; anything else as it is."""
    if is_transformers_tokenizer(source):
        return source
    inner = getattr(source, "tokenizer", None) or getattr(source, "_tokenizer", None)
    return inner if is_transformers_tokenizer(inner) or isinstance(inner, Tokenizer) else source


def open_live(source: Any, *, trust_remote_code: bool = False) -> Live:
    if isinstance(source, str | os.PathLike):
        return _open_path(os.fspath(source), trust_remote_code)
    if is_mistral_common(source):
        return Live(source, mistral_snapshot(source))
    if is_transformers_tokenizer(source):
        return RustLive(source) if source.is_fast else PythonLive(source)
    if isinstance(source, Tokenizer):
        return RawLive(source, wrap(source))
    raise InputError(
        "Expected a transformers tokenizer or processor, a tokenizers.Tokenizer, a Workbench, a "
        "hub name, a folder, or the path of a tokenizer.json, tokenizer_config.json or "
        f"special_tokens_map.json; got {type(source).__name__}: {quote(source)}."
    )


def wrap(backend: Any) -> Any:
    """A transformers tokenizer around this very backend; the constructor would deep-copy it."""
    from transformers import PreTrainedTokenizerFast

    wrapper = PreTrainedTokenizerFast(
        tokenizer_object=Pipeline().around(),
        split_special_tokens=backend.encode_special_tokens,
        clean_up_tokenization_spaces=False,
    )
    wrapper._tokenizer = backend
    return wrapper


def _open_path(name: str, trust_remote_code: bool) -> Live:
    path = Path(name).expanduser()
    if path.is_file():
        return _open_file(path)
    if name and path.is_dir():
        if lone := _lone_config(path):
            return _open_file(lone)
        name = str(path.absolute())
    elif not name or name.endswith(".json") or name.startswith(("/", ".", "~")):
        raise InputError(f"There is no file or folder at {quote(str(path.absolute()))}.")
    with failing_as(InputError, f"Could not load a tokenizer from {quote(name)}"):
        return open_live(_load(name, trust_remote_code))


def _lone_config(folder: Path) -> Path | None:
    """Given only a config, transformers 5 would quietly build an empty tokenizer."""
    import transformers

    for name in (CONFIG_FILE, SPECIAL_TOKENS_FILE):
        if (folder / name).is_file():
            config = read_json(folder / name)
            if any(any(folder.glob(pattern)) for pattern in _VOCABULARY_FILES):
                return None
            named = config.get("tokenizer_class") if isinstance(config, dict) else None
            files = getattr(getattr(transformers, str(named), None), "vocab_files_names", None)
            return None if files == {} else folder / name  # ByT5 needs no vocabulary file.
    if not any(any(folder.glob(pattern)) for pattern in _VOCABULARY_FILES):
        raise InputError(f"{folder.absolute()} holds no tokenizer files.")
    return None


def _open_file(path: Path) -> Live:
    path = path.absolute()
    with failing_as(InputError, f"Could not load {path}"):
        value = read_json(path) if "config" in path.name or "_map" in path.name else _parse(path)
        if isinstance(value, dict) and isinstance(value.get("model"), dict):
            return RustLive(_load_tokenizer_file(path, value))
        if is_config(value):
            return Live(None, config_snapshot(path, value))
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


def _load_tokenizer_file(path: Path, content: dict[str, Any]) -> Any:
    from transformers import PreTrainedTokenizerFast

    vocab = content["model"].get("vocab")
    if isinstance(vocab, dict):
        check_limit("The largest token id", max(vocab.values(), default=0), MAX_TOKEN_ID)
    if path.name == TOKENIZER_FILE and (path.parent / CONFIG_FILE).is_file():
        # With the roles beside it, or saving in place would wipe them.
        return _load(str(path.parent), False, PreTrainedTokenizerFast)
    tok = wrap(Tokenizer.from_str(json.dumps(content)))
    tok.name_or_path = str(path)
    return tok


def _load(name: str, trust_remote_code: bool, loader: Any = None) -> Any:
    from transformers import AutoTokenizer, PreTrainedTokenizerFast
    from transformers.models.auto.tokenization_auto import (
        get_tokenizer_config,
        tokenizer_class_from_name,
    )

    options = {}
    if not V5 and "backend" in (config := get_tokenizer_config(name)):
        options = _v5_config_for_v4(name, config)
        known = tokenizer_class_from_name(config.get("tokenizer_class", ""))
        if not known and "auto_map" not in config:
            loader = PreTrainedTokenizerFast
    if not READS_TEMPLATE_FILES and (templates := template_files(Path(name) / TEMPLATE_FILE)):
        options["chat_template"] = templates["default"] if len(templates) == 1 else templates
    try:
        tok = (loader or AutoTokenizer).from_pretrained(
            name, trust_remote_code=trust_remote_code, **options
        )
    except Exception:
        if (file := Path(name) / TOKENIZER_FILE).is_file():
            _parse(file)  # Names the line, if broken JSON is the cause.
        raise
    if tok is False and loader is None:  # v4's class failed, as it does on an empty unk_token.
        return _load(name, trust_remote_code, PreTrainedTokenizerFast)
    return tok


def _v5_config_for_v4(name: str, config: dict[str, Any]) -> dict[str, Any]:
    """Overrides for the keys that transformers 5 writes and 4 misreads."""
    from transformers.utils import cached_file

    tokens = config_tokens(CONFIG_FILE, config)
    roles = {role: token.text for role, token in tokens.roles.items() if role not in STANDARD_ROLES}
    options: dict[str, Any] = {
        "extra_special_tokens": roles,
        "additional_special_tokens": [token.text for token in tokens.extras],
    }
    folder = Path(name)
    if not folder.is_dir():
        folder = Path(cached_file(name, CONFIG_FILE)).parent
        cached_file(name, TOKENIZER_FILE, _raise_exceptions_for_missing_entries=False)
    rebuilds = config.get("tokenizer_class", "").startswith(("Llama", "Gemma", "T5"))
    if rebuilds and (folder / TOKENIZER_FILE).is_file():
        layout = layout_of(file_pipeline(folder / TOKENIZER_FILE).post_processor)
        options["add_prefix_space"] = None
        options["add_bos_token"], options["add_eos_token"] = (
            bool(layout.prefix),
            bool(layout.suffix),
        )
    return options
