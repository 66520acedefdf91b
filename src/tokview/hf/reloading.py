"""Loads a saved folder the ways that its users will."""

from pathlib import Path

from tokenizers import Tokenizer

from tokview.hf.live import RawLive
from tokview.hf.opening import open_live, wrap
from tokview.hf.snapshot import Snapshot


def has_foreign_class(snapshot: Snapshot) -> bool:
    """Remote code or the user's own subclass, which AutoTokenizer cannot find by itself."""
    return not getattr(snapshot.tokenizer_class, "__module__", "").startswith("transformers.")


def reload(folder: Path, like: Snapshot, *, generic: bool = False) -> Snapshot:
    """Never runs code from the folder: a foreign class is the one that is already loaded."""
    from transformers import AutoTokenizer

    loader = like.tokenizer_class if has_foreign_class(like) and not generic else AutoTokenizer
    options = {"use_fast": False} if loader is AutoTokenizer and not like.state.pipeline else {}
    tok = loader.from_pretrained(  # type: ignore[union-attr]
        str(folder), trust_remote_code=False, local_files_only=True, **options
    )
    return open_live(tok).read()


def reload_file(path: Path, like: Snapshot) -> Snapshot:
    backend = Tokenizer.from_file(str(path))
    backend.no_truncation()
    backend.no_padding()
    backend.encode_special_tokens = bool(like.state.settings["split_special_tokens"])
    return RawLive(backend, wrap(backend)).read()
