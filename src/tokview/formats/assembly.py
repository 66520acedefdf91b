"""Puts a transformers tokenizer together from the parts that another format gives."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import stored_templates, write_attributes
from tokview.backends.compat.patches import Patches
from tokview.backends.driver import Driver
from tokview.backends.rust_backend import build_backend
from tokview.backends.rust_driver import RustDriver
from tokview.backends.rust_vocabulary import RustVocabulary, model_from_table
from tokview.backends.snapshot import SourceFile
from tokview.backends.stages import backend_with
from tokview.backends.wrapping import wrap
from tokview.core.errors import EditError, InputError, LimitError
from tokview.core.limits import (
    MAX_IMPLIED_MERGE_CHARS,
    MAX_TOKEN_ID,
    check_limit,
    check_token_lengths,
    check_unigram_size,
)
from tokview.core.piece_table import PieceTable
from tokview.core.pipeline import Pipeline
from tokview.core.post_processor import Layout, with_layout
from tokview.core.state import Added, in_role_order

Step = dict[str, Any]


@dataclass(frozen=True)
class Splitting:
    """A model with the stages around it."""

    #: It has every token, added ones too, and no gaps.
    table: PieceTable
    normalizers: Sequence[Step] = ()
    pre_tokenizers: Sequence[Step] = ()
    decoders: Sequence[Step] = ()


@dataclass(frozen=True)
class Parts:
    name: str
    source: SourceFile
    splitting: Splitting
    added: Mapping[int, Added]
    #: From a role, such as "eos_token", to an id.
    roles: Mapping[str, int] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
    templates: Mapping[str, str] = field(default_factory=dict)
    max_length: int | None = None


def assemble(parts: Parts) -> Driver:
    tokens = parts.splitting.table.tokens
    if not tokens:
        raise InputError(f"{parts.name} has no tokens.")
    check_limit("The largest token id", max(tokens), MAX_TOKEN_ID)
    shown = Path(parts.name).name
    check_token_lengths(shown, tokens.values())
    if parts.splitting.table.kind == "Unigram":
        check_unigram_size(shown, tokens.values())
    # A load makes the token of each role special, so it is so from the start.
    added = dict(parts.added)
    for id_ in parts.roles.values():
        added[id_] = added.get(id_, Added(tokens[id_]))._replace(special=True)
    tok = wrap(backend_with(Pipeline()))
    empty = RustDriver(tok).read().state
    try:
        state = replace(
            empty,
            base=RustVocabulary(model_from_table(_own_tokens(parts.splitting.table, added))),
            added=dict(sorted(added.items())),
            pipeline=_pipeline(parts),
            roles=in_role_order({role: tokens[id_] for role, id_ in parts.roles.items()}),
            settings={**empty.settings, "model_max_length": parts.max_length},
        )
        tok._tokenizer = build_backend(state, Patches())
    except EditError as error:
        raise InputError(f"{parts.name} is not a usable tokenizer. {error}") from error
    write_attributes(tok, empty, state, {})
    tok.chat_template, tok.name_or_path = stored_templates(parts.templates), parts.name
    driver = RustDriver(tok)
    driver.source = parts.source
    return driver


def _own_tokens(table: PieceTable, added: Mapping[int, Added]) -> PieceTable:
    """Added tokens at the end stay outside the model, where they can be renamed and removed."""
    size = len(table.tokens)
    while size - 1 in added and size - 1 != table.unknown_id:
        size -= 1
    if size == len(table.tokens):
        return table
    return table.with_only({id_: id_ for id_ in range(size)})


def _pipeline(parts: Parts) -> Pipeline:
    def stage(key: str, steps: Sequence[Step]) -> str | None:
        whole = steps[0] if len(steps) == 1 else {"type": "Sequence", key: list(steps)}
        return json.dumps(whole) if steps else None

    splitting = parts.splitting
    around = with_layout(None, parts.layout, splitting.table.tokens.get)
    return Pipeline(
        stage("normalizers", splitting.normalizers),
        stage("pretokenizers", splitting.pre_tokenizers),
        around if parts.layout.ids else None,
        stage("decoders", splitting.decoders),
    )


def layout_with(bos: int | None, eos: int | None) -> Layout:
    layout = Layout() if bos is None else Layout().adding("prefix", bos)
    return layout if eos is None else layout.adding("suffix", eos)


def implied_merges(tokens: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Each token with its left and right part, the shortest left part first.

    Trying every cut would take the square of a token's length. So only the tokens that start it
    are held against those that end it.
    """
    starts = _starting_lengths(tokens)
    ends = _starting_lengths([token[::-1] for token in tokens])
    spent = 0
    for token in tokens:
        size, end_lengths = len(token), set(ends[token[::-1]])
        for cut in starts[token]:
            if size - cut in end_lengths:
                spent += size
                yield token, token[:cut], token[cut:]
        if spent > MAX_IMPLIED_MERGE_CHARS:
            raise LimitError(
                "The merges that these tokens imply are past the limit of "
                f"{MAX_IMPLIED_MERGE_CHARS:,} characters."
            )


def _starting_lengths(tokens: Collection[str]) -> dict[str, tuple[int, ...]]:
    """For each token, the lengths of the others that it starts with. They sort just before it."""
    found: dict[str, tuple[int, ...]] = {}
    chain: list[str] = []
    lengths: list[int] = []
    for token in sorted(tokens):
        while chain and not token.startswith(chain[-1]):
            chain.pop()
            lengths.pop()
        found[token] = tuple(lengths)
        chain.append(token)
        lengths.append(len(token))
    return found
