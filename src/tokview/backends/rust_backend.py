"""Reads a `tokenizers.Tokenizer`, and builds a new one from a State."""

from bisect import bisect_left
from functools import lru_cache
from typing import Any

from tokview.backends.compat.added_tokens import add_to_backend
from tokview.backends.compat.patches import Patches
from tokview.backends.library_errors import failing_as
from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.backends.stages import make_backend, read_backend_pipeline
from tokview.core.errors import EditError
from tokview.core.phrases import quote
from tokview.core.pipeline import Pipeline
from tokview.core.state import State
from tokview.core.vocabulary import Spelling


def read_backend(backend: Any, base: RustVocabulary) -> dict[str, Any]:
    """Reads the fields of a State that come from the backend, except the added tokens."""
    pipeline = read_backend_pipeline(backend)
    continuation = getattr(base.model, "continuing_subword_prefix", None) or None
    word_end = getattr(base.model, "end_of_word_suffix", None) or None
    return {
        "base": base,
        "pipeline": pipeline,
        "spelling": _find_spelling(pipeline, continuation, word_end),
        "truncation": backend.truncation,
        "padding": backend.padding,
    }


@lru_cache(maxsize=16)
def _find_spelling(pipeline: Pipeline, continuation: str | None, word_end: str | None) -> Spelling:
    """Works out from the stages how stored tokens spell text."""
    steps = []
    for stage in ("normalizer", "pre_tokenizer", "decoder"):
        steps += pipeline.steps(stage)
    kinds = {step["type"] for step in steps}
    spaces = [step.get("replacement") or step.get("word_delimiter_token") for step in steps]
    for step in pipeline.steps("decoder"):
        if step["type"] == "Replace" and step["content"] == " ":
            spaces.append(step["pattern"].get("String"))
    return Spelling(
        byte_alphabet="mapped" if "ByteLevel" in kinds else None,
        space=next((space for space in spaces if space), None),
        byte_fallback="ByteFallback" in kinds,
        continuation=continuation,
        word_end=word_end,
    )


def build_backend(state: State, patches: Patches) -> Any:
    """Builds a new backend in `state`, which is the only way to rename, remove or unflag."""
    assert state.pipeline is not None
    assert isinstance(state.base, RustVocabulary)
    backend = make_backend(state.pipeline, state.base.model)
    patches.copy_to(backend)
    _add_in_id_order(backend, state)
    set_options(backend, state)
    return backend


def _add_in_id_order(backend: Any, state: State) -> None:
    """Adds the added tokens, and refuses if the library gives one of them another id."""
    with failing_as(EditError, "The tokenizers library could not add these tokens"):
        add_to_backend(backend, state.added.values())
    # Past the model's ids they are given out in order, so if the last is right, all are.
    ids = list(state.added)
    within_model = ids[: bisect_left(ids, state.base.span)]
    for id_ in within_model + ids[-1:]:
        text = state.added[id_].text
        given = backend.token_to_id(text)
        if given != id_:
            raise EditError(
                f"The tokenizers library would give {quote(text)} id {given}, not {id_}, because "
                "the ids before it have a gap or a duplicate."
            )


def set_options(backend: Any, state: State) -> None:
    """Sets all that a backend lets us change in place, such as its truncation and padding."""
    backend.encode_special_tokens = bool(state.settings["split_special_tokens"])
    backend.no_truncation()
    backend.no_padding()
    with failing_as(EditError, "The truncation or padding left in the backend no longer fits"):
        if state.truncation:
            backend.enable_truncation(**state.truncation)
        if state.padding:
            backend.enable_padding(**state.padding)
