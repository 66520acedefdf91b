"""Mistral's tekken.json: ranks and a pattern, with the special tokens in front of them."""

import base64
from pathlib import Path
from typing import Any

from tokview.backends.driver import Driver
from tokview.backends.snapshot import ForeignFile
from tokview.core.errors import InputError
from tokview.core.limits import MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.state import Added
from tokview.formats.assembly import TokenizerParts, assemble, make_affixes
from tokview.formats.byte_level import build_from_ranks
from tokview.formats.tiktoken_file import check_ranks, translate_pattern

#: Files up to version 7 do not list theirs.
_EARLY_SPECIAL_TOKENS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] "
    "[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)
_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}


def is_tekken(content: Any) -> bool:
    """Tells whether parsed JSON is a tekken.json."""
    config = content.get("config") if isinstance(content, dict) else None
    return isinstance(config, dict) and "pattern" in config and "vocab" in content


def open_tekken(path: Path, content: dict[str, Any]) -> Driver:
    """Opens a tekken.json, of which `content` is the parsed JSON."""
    ranks, special = _read_tokens(path.name, content)
    check_ranks(path.name, ranks, special)
    ids = {text: id_ for id_, text in special.items()}
    splits = translate_pattern(str(content["config"]["pattern"]))
    parts = TokenizerParts(
        name=str(path),
        source=ForeignFile("Tekken", path),
        splitting=build_from_ranks(ranks, special, splits),
        added={id_: Added(text) for id_, text in special.items()},
        roles={role: ids[text] for role, text in _ROLES.items() if text in ids},
        affixes=make_affixes(ids.get("<s>"), None),
    )
    return assemble(parts)


def _read_tokens(name: str, content: dict[str, Any]) -> tuple[dict[bytes, int], dict[int, str]]:
    """Reads the id of each ordinary token, and the special tokens by id."""
    try:
        special_count = int(content["config"]["default_num_special_tokens"])
        size = int(content["config"]["default_vocab_size"])
        check_limit("The number of special tokens", special_count, MAX_TOKENS_PER_EDIT)
        listed = [str(token["token_str"]) for token in content.get("special_tokens") or ()]
        ranks = {}
        for token in content["vocab"][: max(0, size - special_count)]:
            data = base64.b64decode(token["token_bytes"], validate=True)
            ranks[data] = special_count + int(token["rank"])
    except InputError:  # It is a ValueError too.
        raise
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is not a whole tekken.json: {error!r}.") from None
    end = special_count + len(ranks)
    has_gaps = set(ranks.values()) != set(range(special_count, end))
    if len(listed) > special_count or has_gaps or end != size:
        raise InputError(
            f"{name} claims {size:,} tokens, {special_count:,} of them special, and lists others."
        )
    names = listed or _EARLY_SPECIAL_TOKENS.split()
    special = {}
    for id_ in range(special_count):
        special[id_] = names[id_] if id_ < len(names) else f"<SPECIAL_{id_}>"
    return ranks, special
