"""Appends learned tokens to the model's own vocabulary."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from typing import Any

from tokview.backends import calls
from tokview.backends.compat.classes import is_whisper
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError, InputError
from tokview.core.limits import MAX_TOKEN_CHARS, MAX_TOKENS_PER_EDIT, check_limit, check_unicode
from tokview.core.phrases import count, quote, quote_all
from tokview.core.piece_table import NewToken
from tokview.core.plan import Plan
from tokview.core.state import State
from tokview.edits.edit import Edit, Situation, to_built_in
from tokview.fitting.append import append_tokens, check_can_fit, read_piece_table, spell_token
from tokview.fitting.corpus import Corpus, iterate_parts
from tokview.fitting.split import split_chunks
from tokview.vocab.token_info import describe_token

_CODE_WIDTH = 92
_WHISPER = "Whisper takes each new id for a timestamp. Use this tokenizer without timestamps."


@dataclass(frozen=True, repr=False)
class Extend(Edit):
    tokens: tuple[NewToken, ...]
    notes: tuple[str, ...] = ()
    keep: Corpus | None = None

    def plan(self, now: Situation) -> Plan:
        check_can_fit(now.snapshot)
        if not self.tokens:
            return Plan(now.state)
        longest = max(len(spell_token(token, now.state)) for token in self.tokens)
        check_limit("The length of a token", longest, MAX_TOKEN_CHARS)
        state = append_tokens(now.state, read_piece_table(now.state), self.tokens)
        ids = range(now.state.exact_span(), state.exact_span())
        learned = (describe_token(state, id_) for id_ in ids)
        texts = (token.text for token in learned if token.kind != "byte")
        examples = list(islice(texts, 3))
        such_as = f", such as {quote_all(examples)}" if examples else ""
        side_effects = check_side_effects(now.snapshot.in_state(now.state), state, self.keep)
        return Plan(
            state,
            f"Learn {count(len(ids), 'token')}{such_as}",
            ids=ids,
            notes=[*self.notes, *side_effects],
        )

    def to_code(self) -> str:
        lines = [""]
        for token in map(repr, self.tokens):
            if lines[-1] and len(lines[-1]) + len(token) > _CODE_WIDTH:
                lines.append("")
            lines[-1] += f" {token},"
        listed = "".join(f"   {line}\n" for line in lines)
        force = ", force=True" if self.force else ""
        return f"bench.extend(tokens=[\n{listed}]{force})"


def as_new_tokens(tokens: Any) -> tuple[NewToken, ...]:
    """Reads the `tokens` of `extend`: texts, pairs to merge, or texts with a score."""
    if isinstance(tokens, str | Mapping) or not isinstance(tokens, Iterable):
        raise InputError(f"tokens must be a list, as to_code() writes it; got {quote(tokens)}.")
    found = tuple(map(_as_new_token, tokens))
    check_limit("The number of tokens in one edit", len(found), MAX_TOKENS_PER_EDIT)
    return found


def _as_new_token(token: Any) -> NewToken:
    if isinstance(token, str):
        return _as_token_text(token)
    if isinstance(token, list | tuple) and len(token) == 2:
        left, right = token
        if isinstance(right, str):
            return _as_token_text(left), _as_token_text(right)
        if isinstance(right, Real) and math.isfinite(right):
            return _as_token_text(left), float(right)
    raise InputError(f"{quote(token)} is no token, pair of pieces, or token with a score.")


def _as_token_text(token: Any) -> str:
    if not check_unicode("A token", token):
        raise InputError("A token cannot be empty.")
    check_limit("The length of a token", len(token), MAX_TOKEN_CHARS)
    return str(to_built_in(token))


def check_side_effects(before: Snapshot, new: State, keep: Corpus | None) -> list[str]:
    """Gives notes on what else growing to `new` changes. Refuses if the kept text would change."""
    after = before.in_state(new)
    notes = []
    if is_whisper(before.class_name) and new.span > before.state.span:
        notes.append(_WHISPER)
    if matched := _find_matched_by_model(before.state, after):
        notes.append(
            f"The added {quote_all(matched)} must enter the model's own vocabulary for the ids to "
            "stay. The model can then match it too, despite single_word or split_special_tokens."
        )
    if not keep:
        return notes
    for kept in iterate_parts(keep):
        old_splits = split_chunks(before, kept).to_lists()
        new_splits = split_chunks(after, kept).to_lists()
        splits = zip(kept.texts, old_splits, new_splits, strict=True)
        changed = [text.strip() for text, old_ids, new_ids in splits if old_ids != new_ids]
        if changed:
            refusal = f"The kept text would be split anew at {quote_all(changed)}."
            raise EditError(" ".join([refusal, *notes]))
    return notes


def _find_matched_by_model(old: State, after: Snapshot) -> list[str]:
    """Finds the added tokens that have entered the model, and that it now matches by itself.

    Only special and single-word ones matter. Any other is always matched before the model runs.
    """
    new = after.state
    entered = {}
    for id_, token in new.added.items():
        may_reach_the_model = token.special or token.single_word
        if may_reach_the_model and old.base.token(id_) is None and new.base.token(id_) is not None:
            entered[id_] = token.text
    if not entered:
        return []
    splits = calls.encode_without_added(after, list(entered.values()))
    return [text for (id_, text), ids in zip(entered.items(), splits, strict=True) if id_ in ids]
