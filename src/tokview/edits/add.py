"""Appends tokens."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tokview.core.errors import EditError
from tokview.core.limits import MAX_TOKEN_ID, check_limit
from tokview.core.phrases import join_phrases, quote, quote_all
from tokview.core.plan import Plan
from tokview.core.state import Added, State, name_flag_setting
from tokview.edits.edit import Edit, Situation
from tokview.edits.token_lists import to_range_or_list
from tokview.edits.validation import (
    add_to_extras,
    check_flags,
    check_new_names,
    check_normalized_forms,
    find_known_words,
    make_promotion_error,
)

_SPECIAL = {"special": True}


@dataclass(frozen=True)
class Add(Edit):
    #: A text takes the usual flags; an `Added` brings its own.
    tokens: tuple[str | Added, ...]
    #: These hold for all of the tokens.
    flags: Mapping[str, bool] = field(default_factory=dict)
    promote: bool = False
    skip_ordinary: bool = False

    def plan(self, now: Situation) -> Plan:
        state = now.state
        check_flags(self.flags)
        texts = [token.text if isinstance(token, Added) else token for token in self.tokens]
        check_new_names(state, texts)
        skipped = find_known_words(now.snapshot, texts) if self.skip_ordinary else {}
        fresh = self._build_fresh_tokens(state, texts, skipped)
        ids = self._assign_ids(state, fresh)
        added = {**state.added, **{ids[text]: token for text, token in fresh.items()}}
        added = {id_: added[id_] for id_ in sorted(added)}
        extras = add_to_extras(state, [token.text for token in fresh.values() if token.special])
        new = replace(state, added=added, extras=extras) if fresh else state
        check_normalized_forms(state, new, promote=self.promote)
        chosen_flags: set[str] = set()
        for flag in self.flags:
            chosen_flags.update(name_flag_setting(flag, ids[text]) for text in fresh)
        ids |= state.added_ids | skipped
        return Plan(
            new,
            f"Add {quote_all(fresh)}",
            ids=[ids[text] for text in texts],
            notes=note_kept_flags(state, self._collect_asked_flags(state, texts)),
            remarks=remark_already_there(ids, [text for text in texts if text not in fresh]),
            chosen_flags=frozenset(chosen_flags),
        )

    def _build_fresh_tokens(
        self, state: State, texts: list[str], skipped: Collection[str]
    ) -> dict[str, Added]:
        """Builds the tokens that are not added yet, each once, with their flags."""
        special = self.flags.get("special", True)
        # The values of the flags, without the text: passing them by position is the fastest.
        _, *usual = Added("", **{"normalized": not special, **self.flags})
        fresh: dict[str, Added] = {}
        for text, token in zip(texts, self.tokens, strict=True):
            if text in fresh or text in state.added_ids or text in skipped:
                continue
            if isinstance(token, Added):
                fresh[text] = Added(text, **{**token.flags(), **self.flags})
            elif text.isspace():
                # Many normalizers turn a newline into a space, and every space would then match.
                fresh[text] = Added(text, **self.flags)
            else:
                fresh[text] = Added(text, *usual)
        return fresh

    def _assign_ids(self, state: State, fresh: Collection[str]) -> dict[str, int]:
        """Gives each token an id. An ordinary token keeps its own, and the others get the next."""
        ordinary = state.base.ids_of(fresh)
        if ordinary and not self.promote:
            raise make_promotion_error(ordinary)
        appended = [text for text in fresh if text not in ordinary]
        ids = range(state.next_id, state.next_id + len(appended))
        _check_ids_are_free(state, ids)
        return ordinary | dict(zip(appended, ids, strict=True))

    def _collect_asked_flags(self, state: State, texts: list[str]) -> dict[str, dict[str, bool]]:
        """Gives the flags that were asked for, for each token that is added already."""
        asked = {}
        for text, token in zip(texts, self.tokens, strict=True):
            if text in state.added_ids:
                token_flags = token.flags() if isinstance(token, Added) else _SPECIAL
                asked[text] = {**token_flags, **self.flags}
        return asked

    def to_code(self) -> str:
        tokens = [_AsCode(token) if isinstance(token, Added) else token for token in self.tokens]
        options = dict(self.flags)
        if options.get("special") and all(isinstance(token, str) for token in tokens):
            del options["special"]
        if self.skip_ordinary:
            options["skip_ordinary"] = True
        return self._call("add", to_range_or_list(tokens), **options, promote=self.promote)


class _AsCode(NamedTuple):
    """A token whose repr is the code that makes it."""

    token: Added

    def __repr__(self) -> str:
        return write_added_token(self.token)


def write_added_token(token: Added) -> str:
    """Writes the code that makes an AddedToken with the same text and flags."""
    flags = "".join(f", {flag}={is_set}" for flag, is_set in token.flags().items())
    return f"AddedToken({token.text!r}{flags})"


def note_kept_flags(state: State, asked: Mapping[str, Mapping[str, bool]]) -> list[str]:
    """Notes the tokens that are added already, with other flags than those `asked` for."""
    present = {text: state.added[state.added_ids[text]].flags() for text in asked}
    kept = [text for text, flags in asked.items() if not flags.items() <= present[text].items()]
    if not kept:
        return []
    return [f"Already added, so its flags stay: {quote_all(kept)}. Setting flags is another edit."]


def remark_already_there(ids: Mapping[str, int], texts: Collection[str]) -> list[str]:
    """Remarks that these texts are tokens already, and gives their ids."""
    texts = dict.fromkeys(texts)
    shown = join_phrases((f"{quote(text)} (id {ids[text]})" for text in texts), len(texts))
    return [f"Already in the vocabulary: {shown}."] if texts else []


def _check_ids_are_free(state: State, ids: range) -> None:
    check_limit("The largest token id", ids.stop - 1, MAX_TOKEN_ID)
    for id_, ordinary in zip(ids, state.base.tokens(ids.start, ids.stop), strict=True):
        if ordinary is not None or id_ in state.added:
            holder = state.token(id_)
            raise EditError(
                f"A new token would get id {id_}, which {quote(holder)} already has, because "
                "the vocabulary's ids have gaps. Rename or claim an existing token instead."
            )
