"""A `tiktoken.Encoding`, and the file of ranks that one is made from."""

import base64
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tokenizers import Regex, pre_tokenizers

from tokview.backends.driver import Driver
from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import ForeignFile
from tokview.core.errors import InputError
from tokview.core.files import decode_utf8, read_bytes
from tokview.core.limits import (
    MAX_PATTERN_CHARS,
    MAX_TOKENS_PER_EDIT,
    check_limit,
    check_token_lengths,
)
from tokview.core.phrases import quote, suggest_closest
from tokview.core.state import Added
from tokview.formats.assembly import Step, TokenizerParts, assemble
from tokview.formats.byte_level import build_from_ranks, make_split_step
from tokview.formats.splitting_rules import RULES

RANK_LINE = re.compile(r"\s*([A-Za-z0-9+/]+={0,2})\s+([0-9]{1,12})\s*")
#: The usual names of each role's token, the preferred one first.
_ROLES = {
    "bos_token": ("<|begin_of_text|>", "<|startoftext|>"),
    "eos_token": ("<|end_of_text|>", "<|endoftext|>"),
}
#: An escape, a class, a counted possessive, or an anchor.
_PATTERN_PART = re.compile(r"\\.|\[\^?(?:\\.|[^\]\\])*\]|\{[0-9,]+\}\+|[$^]", re.DOTALL)
_ANCHORS = {"$": r"\z", "^": r"\A"}
#: A property with no braces, such as `\pL`, or any other escape.
_SHORT_PROPERTY = re.compile(r"\\(?:([pP])([A-Z])|.)", re.DOTALL)
_ALL_KINDS_OF_TEXT = "The café's x² \n\nin 12345 ?! \n\t 界🙂\u0301\x07_and THE end  "


def open_encoding(encoding: Any) -> Driver:
    """Opens a `tiktoken.Encoding`, and notes a doubt if it then splits a sample differently."""
    # Of two names for one id, the first is the real one and the second a numbered filler.
    special = {id_: text for text, id_ in reversed(encoding._special_tokens.items())}
    source = ForeignFile("tiktoken")
    splits = translate_pattern(encoding._pat_str)
    driver = _open(str(encoding.name), source, encoding._mergeable_ranks, special, splits)
    with failing_as(InputError, "The encoding could not encode a sample"):
        ours = driver.tok._tokenizer.encode(_ALL_KINDS_OF_TEXT).ids
        if ours != encoding.encode_ordinary(_ALL_KINDS_OF_TEXT):
            doubt = "the tokenizers library reads its pattern in another way than tiktoken"
            driver.foreign_file = source._replace(doubt=doubt)
    return driver


def open_rank_file(path: Path, pattern: str | None) -> Driver:
    """Opens a file of ranks. `pattern` is a regex, or the name of one that tokview knows."""
    if pattern is None:
        raise InputError(
            f"{path.name} is a tiktoken rank file, which does not say how to split text. Open it "
            'with Workbench(path, pattern=…), giving the regex or a name such as "llama3", or '
            "pass the whole tiktoken.Encoding, which has the special tokens too."
        )
    if pattern in RULES:
        splits = list(map(make_split_step, RULES[pattern].patterns))
    elif re.fullmatch(r"[\w.-]*", pattern):
        hint = suggest_closest(pattern, RULES)
        raise InputError(
            f"{quote(pattern)} is neither a regex nor a name that tokview knows.{hint}"
        )
    else:
        splits = translate_pattern(pattern)
    return _open(str(path), ForeignFile("tiktoken", path), _read_ranks(path), {}, splits)


def _read_ranks(path: Path) -> dict[bytes, int]:
    """Reads a file in which each line has a token in base64, and its rank."""
    ranks = {}
    for number, line in enumerate(decode_utf8(path.name, read_bytes(path)).splitlines(), 1):
        found = RANK_LINE.fullmatch(line)
        if found and len(found[1]) % 4 == 0:
            ranks[base64.b64decode(found[1])] = int(found[2])
        elif line.strip():
            raise InputError(
                f"{path.name}, line {number:,}: {quote(line)} is no token with a rank."
            )
    return ranks


def _open(
    name: str,
    source: ForeignFile,
    ranks: Mapping[bytes, int],
    special: Mapping[int, str],
    splits: Sequence[Step],
) -> Driver:
    check_ranks(Path(name).name, ranks, special)
    ids = {text: id_ for id_, text in special.items()}
    roles = {}
    for role, texts in _ROLES.items():
        present = [text for text in texts if text in ids]
        if present:
            roles[role] = ids[present[0]]
    used = {*ranks.values(), *special}
    unused_count = max(used) + 1 - len(used)
    check_limit(f"The number of unused ids in {name}", unused_count, MAX_TOKENS_PER_EDIT)
    # The tokenizers library cannot add a token to a vocabulary with gaps.
    slots = {id_: f"<|unused_{id_}|>" for id_ in range(max(used)) if id_ not in used}
    added = {id_: Added(text) for id_, text in special.items()}
    splitting = build_from_ranks(ranks, {**special, **slots}, splits)
    return assemble(TokenizerParts(name, source, splitting, added, roles))


def check_ranks(name: str, ranks: Mapping[bytes, int], special: Mapping[int, str]) -> None:
    """Refuses ranks with a token that is too long, an id used twice, or a byte missing."""
    check_token_lengths(name, ranks)
    if len({*ranks.values(), *special}) < len(ranks) + len(special):
        raise InputError(f"{name} gives two tokens the same id. It may have been cut short.")
    if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
        raise InputError(
            f"{name} has no token for the byte 0x{missing[0]:02x}, so it is not whole."
        )


def translate_pattern(pattern: str) -> list[Step]:
    """Translates tiktoken's regex into the steps that cut text as it does.

    The tokenizers library has another dialect for `{1,3}+`, anchors and short properties.
    """
    check_limit("The length of the pattern", len(pattern), MAX_PATTERN_CHARS)
    pattern = _SHORT_PROPERTY.sub(_brace_property, pattern)
    pattern = _PATTERN_PART.sub(_translate_part, pattern)
    with failing_as(InputError, f"The pattern {quote(pattern)} is not valid"):
        remover = pre_tokenizers.Split(Regex(pattern), "removed")
        unmatched = remover.pre_tokenize_str(_ALL_KINDS_OF_TEXT)
    # tiktoken drops whatever its pattern does not match.
    return [make_split_step(pattern, drops_the_rest=bool(unmatched))]


def _brace_property(escape: re.Match[str]) -> str:
    sign, name = escape.groups()
    return rf"\{sign}{{{name}}}" if sign else escape[0]


def _translate_part(part: re.Match[str]) -> str:
    text = part[0]
    if text.startswith("{"):
        return text.removesuffix("+")
    return _ANCHORS.get(text, text)
