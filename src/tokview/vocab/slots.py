"""Reserved slots: numbered placeholders that nothing uses."""

import re

from tokview.core.state import State
from tokview.core.vocabulary import Vocabulary

_PLACEHOLDER = re.compile(
    r"(?:<\|?|\[|>>)"
    r"(?:(?:[a-z]+_){0,4}reserved(?:_special)?(?:_token)?|unused(?:_token)?|spec_token"
    r"|special(?:_token)?|placeholder|dummy|control|extra)"
    r"_?[0-9]+"
    r"(?:\|?>|\]|<<)",
    re.IGNORECASE,
)


def is_placeholder(text: str) -> bool:
    """Tells whether a name is that of a reserved slot, such as <|reserved_special_token_0|>."""
    return _PLACEHOLDER.fullmatch(text) is not None


def _scan_for_placeholders(base: Vocabulary) -> list[int]:
    matches = _PLACEHOLDER.fullmatch
    return [id_ for id_, text in enumerate(base.tokens()) if text and matches(text)]


def find_base_placeholders(state: State) -> list[int]:
    """Finds the ids of the placeholders that are no added tokens, such as BERT's [unused0]."""
    ids = state.base.derived("placeholders", _scan_for_placeholders)
    return [id_ for id_ in ids if id_ not in state.added]


def find_free_slots(state: State) -> list[int]:
    """Finds the ids of the placeholders that no role, affix or template uses, lowest first."""
    named = set()
    for template in state.templates.values():
        named.update(_PLACEHOLDER.findall(template))
    used = {*state.roles_by_id, *state.affixes.ids, *map(state.id_of, named)}
    if state.padding:
        used.add(state.padding["pad_id"])
    added = [id_ for id_, token in state.added.items() if is_placeholder(token.text)]
    return sorted(id_ for id_ in added + find_base_placeholders(state) if id_ not in used)
