"""Compares two snapshots."""

from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Area
from tokview.core.state import Added, State
from tokview.diffing.change import TEXT_STAGES, Change, describe_affixes, describe_stage
from tokview.diffing.change_groups import DiffSide
from tokview.diffing.diff import Diff
from tokview.diffing.model_rules import describe_merges, describe_scores
from tokview.diffing.probes import find_probe_changes
from tokview.templates.sample_chats import to_unix_newlines
from tokview.vocab.token_info import describe_token

#: Sample texts are built around the subjects of this many changes.
_PROBED_CHANGES = 12


def diff_snapshots(a: Snapshot, b: Snapshot, *, probes: bool = True, decode: bool = True) -> Diff:
    """Finds what changes from `a` to `b`.

    With `probes`, sample texts are encoded by both, and with `decode` they are decoded too.
    """
    old = a.state
    new = b.state
    changes = _compare_tokens(old, new)
    came_from = {change.after: change.before for change in changes if change.area == "moved"}
    added_ids = {change.after for change in changes if change.area == "added"}
    changes += _compare_flags(old, new, came_from, added_ids)
    changes += _compare_mappings("roles", old.roles, new.roles)
    changes += _compare_extras(old, new, changes)
    changes += _compare_mappings("settings", old.settings, new.settings)
    changes += _compare_affixes(old, new)
    changes += _compare_pipelines(old, new)
    changes += _compare_mappings("templates", _unify_newlines(old), _unify_newlines(new))
    if probes and a.can("encode") and b.can("encode"):
        subjects = [change.latest_subject for change in changes[:_PROBED_CHANGES]]
        changes += find_probe_changes(a, b, subjects, decode)

    respelled = {}
    for new_id, old_id in came_from.items():
        token = old.token(old_id)
        if token and token != new.token(new_id):
            respelled[old_id] = token
    return Diff(changes, DiffSide.of(old)._replace(respelled=respelled), DiffSide.of(new))


def find_id_changes(a: Snapshot, b: Snapshot) -> list[Change]:
    """Finds the tokens that do not have the same id in both."""
    return _compare_tokens(a.state, b.state)


def _compare_mappings(
    area: Area, old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[Change]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield Change(area, key, old.get(key), new.get(key))


def _compare_tokens(old: State, new: State) -> list[Change]:
    """Lists the tokens that were added, removed, renamed and moved, in that order."""
    ids = {*old.added, *new.added}
    are_related = True
    if old.base.origin is not new.base.origin:
        differing = _find_differing_base_ids(old, new)
        ids |= differing
        # In unrelated vocabularies, two tokens share an id by chance, and neither is a rename.
        shared_span = min(old.base.exact_span(), new.base.exact_span())
        differing_in_both = [id_ for id_ in differing if id_ < shared_span]
        are_related = 2 * len(differing_in_both) <= shared_span
    changed_ids = [id_ for id_ in sorted(ids) if old.token(id_) != new.token(id_)]
    old_tokens = _look_up_tokens(old, changed_ids)
    new_tokens = _look_up_tokens(new, changed_ids)

    # A token is recognised on the other side by its key.
    old_keys: Mapping[int, Hashable] = old_tokens
    new_keys: Mapping[int, Hashable] = new_tokens
    if not are_related and old.spelling != new.spelling:
        old_keys = {id_: _spell_neutrally(old, id_) for id_ in old_tokens}
        new_keys = {id_: _spell_neutrally(new, id_) for id_ in new_tokens}
    old_id_by_key = {key: id_ for id_, key in old_keys.items()}
    surviving_keys = set(new_keys.values())

    added = []
    removed = []
    renamed = []
    moved = []
    for id_ in changed_ids:
        before = old_tokens.get(id_)
        after = new_tokens.get(id_)
        is_gone = before is not None and old_keys[id_] not in surviving_keys
        is_new = after is not None and new_keys[id_] not in old_id_by_key
        if is_gone and is_new and are_related:
            renamed.append(Change("renamed", id_, before, after))
            continue
        if is_gone:
            removed.append(Change("removed", before, id_, None))
        if is_new:
            added.append(Change("added", after, None, id_))
        elif after is not None:
            old_id = old_id_by_key[new_keys[id_]]
            if old_id != id_:
                moved.append(Change("moved", after, old_id, id_))
    return added + removed + renamed + moved


def _look_up_tokens(state: State, ids: list[int]) -> dict[int, str]:
    """Gives the token of each id that has one."""
    tokens = zip(ids, map(state.token, ids), strict=True)
    return {id_: token for id_, token in tokens if token is not None}


def _spell_neutrally(state: State, id_: int) -> tuple[bytes, bool]:
    """Gives a key that is the same for "Ġthe" and "▁the".

    Its flag tells "a" from the fallback <0x61>, since a vocabulary may have both.
    """
    token = describe_token(state, id_)
    return token.data, token.kind == "byte" and token.data.isascii()


def _find_differing_base_ids(old: State, new: State) -> set[int]:
    span = max(old.base.exact_span(), new.base.exact_span())
    both = zip(old.base.tokens(0, span), new.base.tokens(0, span), strict=True)
    return {id_ for id_, (before, after) in enumerate(both) if before != after}


def _describe_flags(token: Added | None) -> str:
    if token is None:
        return "ordinary"
    return ", ".join(flag for flag, is_set in token.flags().items() if is_set) or "added"


def _compare_flags(
    old: State, new: State, came_from: Mapping[int, int], added_ids: set[int]
) -> Iterator[Change]:
    """Compares each token's flags with those that it had, at whatever id that was."""
    ids = {*old.added, *new.added}
    ids.update(new_id for new_id, old_id in came_from.items() if old_id in old.added)
    for id_ in sorted(ids - added_ids):
        old_id = came_from.get(id_, id_)
        before = _describe_flags(old.added.get(old_id))
        after = _describe_flags(new.added.get(id_))
        if before != after and None not in (old.token(old_id), new.token(id_)):
            yield Change("flags", new.token(id_), before, after)


def _compare_extras(old: State, new: State, earlier: list[Change]) -> list[Change]:
    """Finds the tokens that join or leave `all_special_tokens` for no `earlier` change."""
    explained = set()
    for change in earlier:
        if change.area != "flags":
            explained.add(change.latest_subject)
        if change.area in ("renamed", "roles"):
            explained.update((change.before, change.after))
    old_listed = {*old.roles.values(), *old.extras}
    new_listed = {*new.roles.values(), *new.extras}
    texts = sorted((old_listed ^ new_listed) - explained)
    return [Change("extras", text, text in old_listed, text in new_listed) for text in texts]


def _compare_affixes(old: State, new: State) -> Iterator[Change]:
    """Compares what is put around a text, or else what is put around a pair."""
    if old.affixes != new.affixes:
        only_pairs_differ = old.affixes.single == new.affixes.single
        before = describe_affixes(old, pair=only_pairs_differ)
        after = describe_affixes(new, pair=only_pairs_differ)
        yield Change("pipeline", "post_processor", before, after)


def _compare_pipelines(old: State, new: State) -> Iterator[Change]:
    """Compares the stages and the model's rules, if both tokenizers have a pipeline."""
    if not old.pipeline or not new.pipeline:
        return
    with_rules = old.base.origin is not new.base.origin
    before = _describe_pipeline(old, with_rules=with_rules)
    after = _describe_pipeline(new, with_rules=with_rules)
    for name, describe in (("merges", describe_merges), ("scores", describe_scores)):
        key = f"model {name}"
        if before.get(key) == after.get(key):
            continue
        compute = partial(describe, new=new.base.origin)
        old_words, new_words = old.base.derived((name, after.get(key)), compute)
        if old_words == new_words:  # Only their order or their repeats differ.
            new_words += ", in another order"
        before[key] = before.get(key) and old_words
        after[key] = after.get(key) and new_words
    yield from _compare_mappings("pipeline", before, after)


def _describe_pipeline(state: State, *, with_rules: bool) -> dict[str, Any]:
    parts: dict[str, Any] = {stage: describe_stage(state.pipeline, stage) for stage in TEXT_STAGES}
    if with_rules:
        for name, value in state.base.origin.rules.items():
            parts[f"model {name}"] = value
    return parts


def _unify_newlines(state: State) -> dict[str, str]:
    """Gives the templates with the line endings that they have after a save and a load."""
    return {name: to_unix_newlines(template) for name, template in state.templates.items()}
