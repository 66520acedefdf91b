"""Puts a transformers tokenizer together from the parts that another format gives."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import as_stored_templates, write_attributes
from tokview.backends.compat.patches import Patches
from tokview.backends.driver import Driver
from tokview.backends.rust_backend import build_backend
from tokview.backends.rust_driver import RustDriver
from tokview.backends.rust_vocabulary import RustVocabulary, build_model
from tokview.backends.snapshot import ForeignFile
from tokview.backends.stages import make_backend
from tokview.backends.wrapping import wrap
from tokview.core.errors import EditError, InputError, LimitError
from tokview.core.limits import (
    MAX_IMPLIED_MERGE_CHARS,
    check_largest_id,
    check_token_lengths,
    check_unigram_size,
)
from tokview.core.piece_table import PieceTable
from tokview.core.pipeline import Pipeline
from tokview.core.post_processor import Affixes, rewrite_affixes
from tokview.core.state import Added, sort_roles

#: One step of a stage, as a tokenizer.json writes it.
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
class TokenizerParts:
    """All that a reader of another format has found out about a tokenizer."""

    name: str
    source: ForeignFile
    splitting: Splitting
    added: Mapping[int, Added]
    #: From a role, such as "eos_token", to an id.
    roles: Mapping[str, int] = field(default_factory=dict)
    affixes: Affixes = field(default_factory=Affixes)
    templates: Mapping[str, str] = field(default_factory=dict)
    max_length: int | None = None


def assemble(parts: TokenizerParts) -> Driver:
    """Builds a generic transformers tokenizer of the parts, and gives its driver."""
    tokens = parts.splitting.table.tokens
    if not tokens:
        raise InputError(f"{parts.name} has no tokens.")
    check_largest_id(max(tokens))
    shown = Path(parts.name).name
    check_token_lengths(shown, tokens.values())
    if parts.splitting.table.kind == "Unigram":
        check_unigram_size(shown, tokens.values())
    # A load makes the token of each role special, so it is so from the start.
    added = dict(parts.added)
    for id_ in parts.roles.values():
        added[id_] = added.get(id_, Added(tokens[id_]))._replace(special=True)
    tok = wrap(make_backend(Pipeline()))
    empty = RustDriver(tok).read().state
    table = _without_trailing_added(parts.splitting.table, added)
    try:
        state = replace(
            empty,
            base=RustVocabulary(build_model(table)),
            added=dict(sorted(added.items())),
            pipeline=_pipeline(parts),
            roles=sort_roles({role: tokens[id_] for role, id_ in parts.roles.items()}),
            settings={**empty.settings, "model_max_length": parts.max_length},
        )
        tok._tokenizer = build_backend(state, Patches())
    except EditError as error:
        raise InputError(f"{parts.name} is not a usable tokenizer. {error}") from error
    write_attributes(tok, empty, state, {})
    tok.chat_template = as_stored_templates(parts.templates)
    tok.name_or_path = parts.name
    driver = RustDriver(tok)
    driver.foreign_file = parts.source
    return driver


def _without_trailing_added(table: PieceTable, added: Mapping[int, Added]) -> PieceTable:
    """Takes the added tokens at the end out of the model, so they can be renamed and removed."""
    size = len(table.tokens)
    while size - 1 in added and size - 1 != table.unknown_id:
        size -= 1
    if size == len(table.tokens):
        return table
    return table.with_only({id_: id_ for id_ in range(size)})


def _pipeline(parts: TokenizerParts) -> Pipeline:
    splitting = parts.splitting
    post_processor = None
    if parts.affixes.ids:
        post_processor = rewrite_affixes(None, parts.affixes, splitting.table.tokens.get)
    return Pipeline(
        normalizer=_as_stage("normalizers", splitting.normalizers),
        pre_tokenizer=_as_stage("pretokenizers", splitting.pre_tokenizers),
        post_processor=post_processor,
        decoder=_as_stage("decoders", splitting.decoders),
    )


def _as_stage(key: str, steps: Sequence[Step]) -> str | None:
    """Writes steps as the JSON of a stage. Several become a sequence, listed under `key`."""
    if not steps:
        return None
    if len(steps) == 1:
        return json.dumps(steps[0])
    return json.dumps({"type": "Sequence", key: list(steps)})


def make_affixes(bos: int | None, eos: int | None) -> Affixes:
    """Gives the affixes that put `bos` before each text and `eos` after it. None adds nothing."""
    affixes = Affixes()
    if bos is not None:
        affixes = affixes.adding("prefix", bos)
    if eos is not None:
        affixes = affixes.adding("suffix", eos)
    return affixes


def find_implied_merges(tokens: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Yields each token with every two tokens that spell it, the shortest left one first.

    Trying every cut would take the square of a token's length. So only the tokens that start it
    are held against those that end it.
    """
    starts = _starting_lengths(tokens)
    ends = _starting_lengths([token[::-1] for token in tokens])
    spent = 0
    for token in tokens:
        size = len(token)
        end_lengths = set(ends[token[::-1]])
        for cut in starts[token]:
            if size - cut in end_lengths:
                spent += size
                yield token, token[:cut], token[cut:]
        if spent > MAX_IMPLIED_MERGE_CHARS:
            raise LimitError(
                "The merges that these tokens imply are past the limit of "
                f"{MAX_IMPLIED_MERGE_CHARS:,} characters."
            )


def check_implied_merges(tokens: Collection[str]) -> None:
    """Refuses tokens whose merges are past the limit, which shows only by going through them."""
    for _ in find_implied_merges(tokens):
        pass


def _starting_lengths(tokens: Collection[str]) -> dict[str, tuple[int, ...]]:
    """Finds for each token the lengths of the others that it starts with.

    Those sort before it, so one pass with a stack finds them.
    """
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
