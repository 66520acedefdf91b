"""Matches one tokenizer's tokens to another's, so that a model's rows can follow them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.progress import Progress
from tokview.core.resplitting import Resplitter
from tokview.core.row_map import Mix
from tokview.core.state import State
from tokview.core.vocabulary import spell_bytes
from tokview.fitting.append import find_fitting_obstacle, read_piece_table
from tokview.fitting.readings import (
    index_readings,
    is_fallback_byte,
    is_marker,
    list_tokens,
    read_tokens,
    to_stored_form,
)
from tokview.model.starts import mix_pieces
from tokview.vocab.slots import is_placeholder

_TOKENS_A_REPORT = 5_000
#: These were chosen by measuring; docs/performance.md has the figures.
_COMMON_IDS = 1_000
_SHARE_OF_A_COMMON_TOKEN = 0.82
_FALL_WITH_RARITY = 0.05


@dataclass(frozen=True)
class TokenMatch:
    """Where the row of each new token comes from."""

    #: From a new id to the old id whose row it takes.
    copied: dict[int, int]
    #: The other new ids, each with what it starts from.
    started: dict[int, Mix]
    #: From an old id to its new one. Where several tokens take its row, that is the best match.
    id_map: dict[int, int]
    #: The new ids that were matched only by a role, with that role.
    by_role: dict[int, str]


def match_tokens(old: Snapshot, new: State, progress: Progress) -> TokenMatch:
    """Finds the old token that each new one is, or else the old tokens that spell it."""
    progress("Matching the tokens", 0, None)
    readings = read_tokens(new)
    copied = _match_readings(old.state, new, readings)
    others = {id_: token for id_, token in list_tokens(new).items() if id_ not in copied}
    copied |= _match_names(old.state, new, others)
    by_role = _match_roles(old.state, new, copied)
    copied |= {id_: old.state.role_id(role) or 0 for id_, role in by_role.items()}

    split = _make_splitter(old)
    started = {}
    for done, (id_, token) in enumerate(others.items()):
        if done % _TOKENS_A_REPORT == 0:
            progress("Splitting the new tokens", done, len(others))
        if id_ in copied:
            continue
        if is_placeholder(token):
            started[id_] = Mix(is_chosen=True)  # A free slot's name means nothing.
        else:
            pieces = split(readings.get(id_) or token.encode())
            started[id_] = mix_pieces(pieces, _choose_share(id_))

    id_map: dict[int, int] = {}
    usual = set(index_readings(new, readings).values())
    for id_ in sorted(copied, key=lambda id_: (id_ in by_role, id_ not in usual)):
        id_map.setdefault(copied[id_], id_)
    return TokenMatch(copied, started, dict(sorted(id_map.items())), by_role)


def _choose_share(id_: int) -> float:
    """Chooses how much of a row comes from its pieces, and so how likely its token starts out.

    A vocabulary lists its tokens roughly from the commonest to the rarest.
    """
    rarity = math.log(max(1, id_ / _COMMON_IDS))
    return _SHARE_OF_A_COMMON_TOKEN - _FALL_WITH_RARITY * rarity


def _match_readings(old: State, new: State, readings: Mapping[int, bytes]) -> dict[int, int]:
    """Matches the tokens that stand for the same bytes."""
    old_readings = read_tokens(old)
    old_ids = index_readings(old, old_readings)
    matched = {}
    for id_, data in readings.items():
        namesake = old.id_of(new.token(id_) or "")
        # Two tokens may read alike, as "A" and the fallback byte <0x41> do.
        if namesake is not None and old_readings.get(namesake) == data:
            is_same_kind = old.spelling == new.spelling or is_fallback_byte(
                new, new.token(id_) or ""
            )
            if is_same_kind:
                matched[id_] = namesake
                continue
        if data in old_ids:
            matched[id_] = old_ids[data]
    return matched


def _match_names(old: State, new: State, tokens: Mapping[int, str]) -> dict[int, int]:
    """Matches by name, where the token is a marker on either side."""
    matched = {}
    for id_, token in tokens.items():
        old_id = old.id_of(token)
        if old_id is not None and (is_marker(new, id_, token) or is_marker(old, old_id, token)):
            matched[id_] = old_id
    return matched


def _match_roles(old: State, new: State, copied: Mapping[int, int]) -> dict[int, str]:
    """Finds the unmatched tokens with a role that an old token has too. eos counts first."""
    matched: dict[int, str] = {}
    for role in dict.fromkeys(["eos_token", *new.roles]):
        id_ = new.role_id(role)
        if id_ is not None and id_ not in copied and old.role_id(role) is not None:
            matched.setdefault(id_, role)
    return matched


def _make_splitter(old: Snapshot) -> Callable[[bytes], list[int]]:
    """Makes the function that splits bytes as the old tokenizer would in the middle of a text."""
    state = old.state
    resplitter = None if find_fitting_obstacle(old) else Resplitter(read_piece_table(state))
    unknown = old.unknown_id()

    def split_stored(data: bytes) -> list[int] | None:
        form = to_stored_form(data, state.spelling)
        if resplitter is None or form is None:
            return None
        return resplitter.pieces(form, lambda id_: not state.is_special(id_))

    def split_part(part: str | int) -> list[int]:
        if isinstance(part, int):
            return list(state.base.ids_of([f"<0x{part:02X}>"]).values())
        # The stages may make a text known, as by lowering its case.
        return split_stored(part.encode()) or calls.encode_without_added(old, [part])[0]

    def split(data: bytes) -> list[int]:
        if pieces := split_stored(data):
            return pieces
        pieces = []
        for part in spell_bytes(data):
            pieces += [id_ for id_ in split_part(part) if id_ != unknown]
        return pieces

    return split
