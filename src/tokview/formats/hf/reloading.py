"""Loads a saved folder the ways that its users will."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from tokview.backends.compat.patches import Patches
from tokview.backends.compat.versions import READS_TEMPLATE_FOLDER, V5
from tokview.backends.library_errors import failing_as, silence_library
from tokview.backends.rust_backend import build_backend
from tokview.backends.rust_driver import BareDriver
from tokview.backends.snapshot import Snapshot
from tokview.backends.wrapping import make_driver, wrap
from tokview.core.errors import SaveError
from tokview.core.file_names import read_template_files


def has_foreign_class(snapshot: Snapshot) -> bool:
    """Tells whether the class is remote code or the user's own, which AutoTokenizer lacks."""
    return not getattr(snapshot.tokenizer_class, "__module__", "").startswith("transformers.")


def reload(folder: Path, like: Snapshot, *, generic: bool = False) -> Snapshot:
    """Loads a folder as AutoTokenizer does, into a tokenizer of the same kind as `like`.

    It never runs code from the folder: a foreign class is the one that is already loaded.
    """
    from transformers import AutoTokenizer

    loader = like.tokenizer_class if has_foreign_class(like) and not generic else AutoTokenizer
    options: dict[str, Any] = {}
    if loader is AutoTokenizer and not like.state.pipeline:
        options["use_fast"] = False
    templates = {} if READS_TEMPLATE_FOLDER else read_template_files(folder)
    if len(templates) > 1:
        options["chat_template"] = templates  # As Workbench(folder) does; the report says so.
    with silence_library(), failing_as(SaveError, "the files would not load"):
        tok = loader.from_pretrained(  # type: ignore[union-attr]
            str(folder), trust_remote_code=False, local_files_only=True, **options
        )
    if tok is False:  # As v4 answers when the class fails.
        raise SaveError("the files would not load")
    return make_driver(tok).read()


def reload_as_its_class(folder: Path, like: Snapshot) -> Snapshot:
    """Loads a folder with the class of `like`, and with no option given."""
    loader: Any = like.tokenizer_class
    with silence_library(), failing_as(SaveError, "the files would not load"):
        tok = loader.from_pretrained(str(folder), trust_remote_code=False, local_files_only=True)
    return make_driver(tok).read()


def reload_converted(folder: Path, like: Snapshot) -> Snapshot | None:
    """Loads a slow tokenizer's files as v4 does by default. None if it has no fast class."""
    import transformers

    if like.state.pipeline or V5 or has_foreign_class(like):
        return None
    if not hasattr(transformers, f"{like.class_name}Fast"):
        return None
    with silence_library(), failing_as(SaveError, "fails"):
        tok = transformers.AutoTokenizer.from_pretrained(
            str(folder), trust_remote_code=False, local_files_only=True
        )
    return make_driver(tok).read()


def reload_file(path: Path, like: Snapshot) -> Snapshot:
    """Loads a tokenizer.json with the tokenizers library alone."""
    with failing_as(SaveError, f"{path.name} would not load"):
        backend = Tokenizer.from_file(str(path))
    backend.encode_special_tokens = bool(like.state.settings["split_special_tokens"])
    return _bare(backend)


def strip_class(snapshot: Snapshot) -> Snapshot:
    """Gives the backend alone, which is all that a tokenizer.json can be expected to equal."""
    bare = _bare(build_backend(snapshot.state, Patches()))
    return bare.in_state(replace(bare.state, base=snapshot.state.base))


def simulate_call(snapshot: Snapshot) -> Snapshot:
    """Gives the snapshot as one call would leave it, for some classes set their affixes then."""
    twin = snapshot.new_twin()
    with suppress(Exception), silence_library():  # Some take only words with their boxes.
        twin("a")
    used = make_driver(twin).read(snapshot, "keystroke").state
    state = replace(snapshot.state, pipeline=used.pipeline, python_affixes=used.python_affixes)
    return snapshot.in_state(state)


def _bare(backend: Any) -> Snapshot:
    """Reads a backend, after it has turned its truncation and padding off."""
    backend.no_truncation()
    backend.no_padding()
    return BareDriver(backend, wrap(backend)).read()
