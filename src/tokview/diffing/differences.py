"""Compares two snapshots."""

from collections.abc import Iterator, Mapping
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Area
from tokview.core.state import Added, State
from tokview.diffing.change import TEXT_STAGES, Change, describe_layout, describe_stage
from tokview.diffing.change_groups import Side
from tokview.diffing.diff import Diff
from tokview.diffing.probes import probe_changes
from tokview.templates.sample_chats import unix_newlines
from tokview.vocab.token_info import row


def differences(a: Snapshot, b: Snapshot, *, probes: bool = True, decode: bool = True) -> Diff:
    old, new = a.state, b.state
    changes = list(_tokens(old, new))
    came_from = {change.after: change.before for change in changes if change.area == "moved"}
    changes += _flags(old, new, came_from, {c.after for c in changes if c.area == "added"})
    changes += _mapping("roles", old.roles, new.roles)
    appeared = {c.after if c.area == "renamed" else c.subject for c in changes if c.area != "flags"}
    vanished = {c.before for c in changes if c.area in ("renamed", "roles")}
    explained = appeared | vanished | {c.after for c in changes if c.area == "roles"}
    changes += (change for change in _extras(old, new) if change.subject not in explained)
    changes += _mapping("settings", old.settings, new.settings)
    if old.layout != new.layout:
        pair = old.layout.single == new.layout.single
        layouts = (describe_layout(state, pair=pair) for state in (old, new))
        changes.append(Change("pipeline", "post_processor", *layouts))
    changes += _mapping("pipeline", _pipeline(old, new), _pipeline(new, old))
    templates = ({n: unix_newlines(t) for n, t in s.templates.items()} for s in (old, new))
    changes += _mapping("templates", *templates)
    if probes and a.can("encode") and b.can("encode"):
        tokens = (c.after if c.area == "renamed" else c.subject for c in changes[:12])
        changes += probe_changes(a, b, list(tokens), decode)
    respelled = {
        was: token
        for now, was in came_from.items()
        if (token := old.token(was)) and token != new.token(now)
    }
    return Diff(changes, Side.of(old)._replace(respelled=respelled), Side.of(new))


def id_changes(a: Snapshot, b: Snapshot) -> list[Change]:
    """The tokens that do not have the same id in both."""
    return list(_tokens(a.state, b.state))


def _mapping(area: Area, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Change]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield Change(area, key, old.get(key), new.get(key))


def _tokens(old: State, new: State) -> Iterator[Change]:
    ids, are_related = {*old.added, *new.added}, True
    if old.base.origin is not new.base.origin:
        differing = _base_ids_that_differ(old, new)
        ids |= differing
        # In unrelated vocabularies, two tokens share an id by chance, and neither is a rename.
        shared_span = min(old.base.exact_span(), new.base.exact_span())
        are_related = 2 * sum(id_ < shared_span for id_ in differing) <= shared_span
    by_reading = not are_related and old.spelling != new.spelling
    pairs = {i: (old.token(i), new.token(i)) for i in sorted(ids) if old.token(i) != new.token(i)}
    old_keys, new_keys = (
        {
            id_: _reading(state, id_) if by_reading else pair[side]
            for id_, pair in pairs.items()
            if pair[side] is not None
        }
        for side, state in enumerate((old, new))
    )
    was, now = {key: id_ for id_, key in old_keys.items()}, set(new_keys.values())
    found: dict[str, list[Change]] = {"added": [], "removed": [], "renamed": [], "moved": []}
    for id_, (before, after) in pairs.items():
        gone = before is not None and old_keys[id_] not in now
        fresh = after is not None and new_keys[id_] not in was
        if gone and fresh and are_related:
            found["renamed"].append(Change("renamed", id_, before, after))
            continue
        if gone:
            found["removed"].append(Change("removed", before, id_, None))
        if fresh:
            found["added"].append(Change("added", after, None, id_))
        elif after is not None and (old_id := was[new_keys[id_]]) != id_:
            found["moved"].append(Change("moved", after, old_id, id_))
    for changes in found.values():
        yield from changes


def _reading(state: State, id_: int) -> tuple[bytes, bool]:
    """Equal for "Ġthe" and "▁the". A vocabulary may have both "a" and the fallback <0x61>."""
    token = row(state, id_)
    return token.data, token.kind == "byte" and token.data.isascii()


def _base_ids_that_differ(old: State, new: State) -> set[int]:
    span = max(old.base.exact_span(), new.base.exact_span())
    both = zip(old.base.tokens(0, span), new.base.tokens(0, span), strict=True)
    return {id_ for id_, (before, after) in enumerate(both) if before != after}


def describe_flags(token: Added | None) -> str:
    if token is None:
        return "ordinary"
    return ", ".join(flag for flag, on in token.flags().items() if on) or "added"


def _flags(
    old: State, new: State, came_from: Mapping[int, int], fresh: set[int]
) -> Iterator[Change]:
    """Each token against itself, wherever it was."""
    were_added = (now for now, was in came_from.items() if was in old.added)
    for id_ in sorted({*old.added, *new.added, *were_added} - fresh):
        was = came_from.get(id_, id_)
        before, after = describe_flags(old.added.get(was)), describe_flags(new.added.get(id_))
        if before != after and None not in (old.token(was), new.token(id_)):
            yield Change("flags", new.token(id_), before, after)


def _extras(old: State, new: State) -> Iterator[Change]:
    was, now = ({*state.roles.values(), *state.extras} for state in (old, new))
    return (Change("extras", text, text in was, text in now) for text in sorted(was ^ now))


def _pipeline(state: State, other: State) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    if state.pipeline and other.pipeline:
        parts |= {stage: describe_stage(state.pipeline, stage) for stage in TEXT_STAGES}
        if state.base.origin is not other.base.origin:
            rules = state.base.origin.rules
            parts |= {f"model {name}": value for name, value in rules.items()}
    return parts
