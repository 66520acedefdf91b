"""The two things that can sit inside a tokenizer object: a Rust backend, or Python tables."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any

from tokenizers import AddedToken

from tokview.errors import EditError
from tokview.hf.patches import Patches
from tokview.hf.pipeline import Pipeline
from tokview.hf.post_processor import Layout, Slot
from tokview.hf.state import FLAGS, Added, State, many_added
from tokview.hf.vocabulary import BaseVocabulary, RustVocabulary, Spelling
from tokview.limits import MAX_TOKEN_ID, check_limit
from tokview.phrases import quote

_added_fields = attrgetter("content", *FLAGS)


def read_added(tokens: Mapping[int, Any]) -> dict[int, Added]:
    ids = sorted(tokens)
    check_limit("The largest token id", ids[-1] if ids else 0, MAX_TOKEN_ID)
    fields = map(_added_fields, map(tokens.__getitem__, ids))
    return dict(zip(ids, many_added(fields), strict=True))


def library_token(token: Added) -> Any:
    text, special, lstrip, rstrip, single_word, normalized = token
    return AddedToken(
        text,
        special=special,
        lstrip=lstrip,
        rstrip=rstrip,
        single_word=single_word,
        normalized=normalized,
    )


def read_backend(backend: Any, base: RustVocabulary) -> dict[str, Any]:
    pipeline = Pipeline.of(backend)
    marks = ("continuing_subword_prefix", "end_of_word_suffix")
    continuation, word_end = (getattr(base.model, name, None) or None for name in marks)
    return {
        "base": base,
        "pipeline": pipeline,
        "spelling": _spelling(pipeline, continuation, word_end),
        "truncation": backend.truncation,
        "padding": backend.padding,
    }


@lru_cache(maxsize=16)
def _spelling(pipeline: Pipeline, continuation: str | None, word_end: str | None) -> Spelling:
    stages = ("normalizer", "pre_tokenizer", "decoder")
    steps = [step for stage in stages for step in pipeline.steps(stage)]
    kinds = {step["type"] for step in steps}
    spaces = [step.get("replacement") or step.get("word_delimiter_token") for step in steps]
    spaces += [
        step["pattern"].get("String")
        for step in pipeline.steps("decoder")
        if step["type"] == "Replace" and step["content"] == " "
    ]
    return Spelling(
        byte_alphabet="mapped" if "ByteLevel" in kinds else None,
        space=next(filter(None, spaces), None),
        byte_fallback="ByteFallback" in kinds,
        continuation=continuation,
        word_end=word_end,
    )


def build_backend(state: State, patches: Patches) -> Any:
    """A new backend in `state`. Rebuilding is the only way to rename, remove or unflag."""
    assert state.pipeline is not None
    assert isinstance(state.base, RustVocabulary)
    backend = state.pipeline.around(state.base.model)
    patches.copy_to(backend)
    _add_in_id_order(backend, state)
    backend.encode_special_tokens = bool(state.settings["split_special_tokens"])
    set_truncation_and_padding(backend, state)
    return backend


def _add_in_id_order(backend: Any, state: State) -> None:
    ids, tokens = list(state.added), state.added.values()
    if all(map(attrgetter("special"), tokens)):
        # A string gets the usual flags here, and is much quicker to pass than an AddedToken.
        backend.add_special_tokens(
            [
                library_token(t)
                if t.lstrip or t.rstrip or t.single_word or t.normalized
                else t.text
                for t in tokens
            ]
        )
    else:
        backend.add_tokens(list(map(library_token, tokens)))
    # Past the model's ids they are given out in order, so if the last is right, all are.
    for id_ in [*ids[: bisect_left(ids, state.base.span)], *ids[-1:]]:
        text = state.added[id_].text
        if (given := backend.token_to_id(text)) != id_:
            raise EditError(
                f"The tokenizers library would give {quote(text)} id {given}, not {id_}, because "
                "the ids before it have a gap or a duplicate."
            )


def set_truncation_and_padding(backend: Any, state: State) -> None:
    backend.no_truncation()
    backend.no_padding()
    if state.truncation:
        backend.enable_truncation(**state.truncation)
    if state.padding:
        backend.enable_padding(**state.padding)


def python_vocabulary(tok: Any, known: BaseVocabulary | None = None) -> BaseVocabulary:
    """`known` itself, if it is still the one."""
    ids = tok.get_vocab()
    added = tok._added_tokens_encoder
    last = max((id_ for text, id_ in ids.items() if text not in added), default=-1)
    end = max(last + 1, tok.vocab_size)
    own = {text: id_ for text, id_ in ids.items() if id_ < end}
    return known if known and known.ids() == own else BaseVocabulary(own, "pure Python")


def python_spelling(tok: Any) -> Spelling:
    own = vars(tok)
    if "byte_decoder" in own:
        return Spelling(byte_alphabet="mapped")
    if "_utf_vocab_size" in own:
        return Spelling(byte_alphabet="raw")
    if "sp_model" in own or "spm_source" in own:
        return Spelling(space="▁", byte_fallback=True)
    if "wordpiece_tokenizer" in own:
        return Spelling(continuation="##")
    delimiter = own.get("_word_delimiter_token")
    return Spelling(space=str(delimiter) if delimiter else None)


def python_layout(tok: Any) -> Layout:
    def slots(*texts: list[int]) -> tuple[Slot, ...]:
        ids = tok.build_inputs_with_special_tokens(*texts)
        stand_ins = {-1: "A", -2: "B"}
        return tuple(Slot(stand_ins.get(id_, id_)) for id_ in ids if id_ is not None)

    try:
        return Layout(slots([-1]), slots([-1], [-2]))
    except Exception:  # Some classes take no pairs, or fail when a role is missing.
        return Layout()


def write_python_added(tok: Any, old: State, new: State) -> None:
    tok._added_tokens_decoder = {id_: library_token(token) for id_, token in new.added.items()}
    tok._added_tokens_encoder = dict(new.added_ids)
    replace_trie(tok, {*(trie_words(tok) - old.added_ids.keys()), *new.added_ids})
    tok.total_vocab_size = len(tok.get_vocab())


def trie_words(tok: Any) -> frozenset[str]:
    """All that is matched whole. Beside the added tokens, ESM keeps its alphabet there."""
    return frozenset(tok.tokens_trie._tokens)


def replace_trie(tok: Any, words: Iterable[str]) -> None:
    """A trie can only grow, so a rename, a removal or a twin needs a new one."""
    trie = type(tok.tokens_trie)()
    for word in words:
        trie.add(word)
    tok.tokens_trie = trie
