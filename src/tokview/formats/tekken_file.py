"""Mistral's tekken.json: ranks and a pattern, with the special tokens in front of them."""

import base64
from pathlib import Path
from typing import Any

from tokview.backends.driver import Driver
from tokview.backends.snapshot import SourceFile
from tokview.core.errors import InputError
from tokview.core.limits import MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.state import Added
from tokview.formats.assembly import Parts, assemble, layout_with
from tokview.formats.byte_level import from_ranks
from tokview.formats.tiktoken_file import check_ranks, splits_for

#: Files up to version 7 do not list theirs.
_EARLY_SPECIAL_TOKENS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] "
    "[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)
_ROLES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}


def is_tekken(content: Any) -> bool:
    config = content.get("config") if isinstance(content, dict) else None
    return isinstance(config, dict) and "pattern" in config and "vocab" in content


def open_tekken(path: Path, content: dict[str, Any]) -> Driver:
    try:
        config = content["config"]
        first, size = int(config["default_num_special_tokens"]), int(config["default_vocab_size"])
        check_limit("The number of special tokens", first, MAX_TOKENS_PER_EDIT)
        listed = [str(token["token_str"]) for token in content.get("special_tokens") or ()]
        ranks = {
            base64.b64decode(token["token_bytes"], validate=True): first + int(token["rank"])
            for token in content["vocab"][: max(0, size - first)]
        }
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path.name} is not a whole tekken.json: {error!r}.") from None
    if (
        first < len(listed)
        or set(ranks.values()) != set(range(first, first + len(ranks)))
        or first + len(ranks) != size
    ):
        raise InputError(
            f"{path.name} claims {size:,} tokens, {first:,} of them special, and lists others."
        )
    names = listed or _EARLY_SPECIAL_TOKENS.split()
    special = {id_: names[id_] if id_ < len(names) else f"<SPECIAL_{id_}>" for id_ in range(first)}
    check_ranks(path.name, ranks, special)
    ids = {text: id_ for id_, text in special.items()}
    parts = Parts(
        str(path),
        SourceFile("Tekken", path),
        from_ranks(ranks, special, splits_for(str(config["pattern"]))),
        {id_: Added(text) for id_, text in special.items()},
        {role: ids[text] for role, text in _ROLES.items() if text in ids},
        layout_with(ids.get("<s>"), None),
    )
    return assemble(parts)
