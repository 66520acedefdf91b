"""The token ids that a tokenizer's Python object remembers, beside those of its backend."""

from collections.abc import Mapping
from typing import Any

#: Translation classes note the ids of their language codes.
_SINGLE = ("cur_lang_code", "cur_lang_code_id")
_LISTS = ("prefix_tokens", "suffix_tokens")


def renumber_attributes(tok: Any, new_ids: Mapping[int, int]) -> None:
    def new(id_: Any) -> Any:
        return new_ids.get(id_, id_) if type(id_) is int else id_

    own = vars(tok)
    for name, value in own.items():
        if name in _SINGLE or name.endswith("_token_id"):
            own[name] = new(value)
        elif name in _LISTS and isinstance(value, list):
            own[name] = list(map(new, value))
        elif name.endswith(("_to_id", "_to_ids", "added_tokens_encoder")) and type(value) is dict:
            own[name] = {text: new(id_) for text, id_ in value.items()}
    for holder in (own, tok.init_kwargs):
        for name, value in holder.items():
            is_by_id = (
                name.endswith("added_tokens_decoder") or "id_to_" in name or "ids_to_" in name
            )
            if is_by_id and type(value) is dict:
                holder[name] = {new(id_): token for id_, token in value.items()}
