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
from tokview.core.phrases import count, quote, quoted
from tokview.core.piece_table import NewToken
from tokview.core.plan import Plan
from tokview.core.state import State
from tokview.edits.edit import Edit, Situation, built_in
from tokview.fitting.append import check_can_fit, grown, table_of, text_of
from tokview.fitting.corpus import Corpus, parts_of
from tokview.fitting.split import split_chunks
from tokview.vocab.token_info import row

_CODE_WIDTH = 92


@dataclass(frozen=True, repr=False)
class Extend(Edit):
    tokens: tuple[NewToken, ...]
    notes: tuple[str, ...] = ()
    keep: Corpus | None = None

    def plan(self, now: Situation) -> Plan:
        check_can_fit(now.snapshot)
        if not self.tokens:
            return Plan(now.state)
        longest = max(len(text_of(token, now.state)) for token in self.tokens)
        check_limit("The length of a token", longest, MAX_TOKEN_CHARS)
        state = grown(now.state, table_of(now.state), self.tokens)
        ids = range(now.state.exact_span(), state.exact_span())
        texts = (own.text for id_ in ids if (own := row(state, id_)).kind != "byte")
        examples = list(islice(texts, 3))
        such_as = f", such as {quoted(examples)}" if examples else ""
        return Plan(
            state,
            f"Learn {count(len(ids), 'token')}{such_as}",
            ids=ids,
            notes=[
                *self.notes,
                *side_effects_of(now.snapshot.in_state(now.state), state, self.keep),
            ],
        )

    def to_code(self) -> str:
        lines = [""]
        for token in map(repr, self.tokens):
            if lines[-1] and len(lines[-1]) + len(token) > _CODE_WIDTH:
                lines.append("")
            lines[-1] += f" {token},"
        listed = "".join(f"   {line}\n" for line in lines)
        return f"bench.extend(tokens=[\n{listed}]{', force=True' if self.force else ''})"


def as_new_tokens(tokens: Any) -> tuple[NewToken, ...]:
    if isinstance(tokens, str | Mapping) or not isinstance(tokens, Iterable):
        raise InputError(f"tokens must be a list, as to_code() writes it; got {quote(tokens)}.")
    found = tuple(map(_as_new_token, tokens))
    check_limit("The number of tokens in one edit", len(found), MAX_TOKENS_PER_EDIT)
    return found


def _as_new_token(token: Any) -> NewToken:
    if isinstance(token, str):
        return _text(token)
    if isinstance(token, list | tuple) and len(token) == 2:
        left, right = token
        if isinstance(right, str):
            return _text(left), _text(right)
        if isinstance(right, Real) and math.isfinite(right):
            return _text(left), float(right)
    raise InputError(f"{quote(token)} is no token, pair of pieces, or token with a score.")


def _text(token: Any) -> str:
    if not check_unicode("A token", token):
        raise InputError("A token cannot be empty.")
    check_limit("The length of a token", len(token), MAX_TOKEN_CHARS)
    return str(built_in(token))


_WHISPER = "Whisper takes each new id for a timestamp. Use this tokenizer without timestamps."


def side_effects_of(before: Snapshot, new: State, keep: Corpus | None) -> list[str]:
    """As notes. It refuses if the kept text would change."""
    after = before.in_state(new)
    notes = [_WHISPER] if is_whisper(before.class_name) and new.span > before.state.span else []
    if found := _found_by_the_model(before.state, after):
        notes.append(
            f"The added {quoted(found)} must enter the model's own vocabulary for the ids to stay. "
            "The model can then match it too, despite single_word or split_special_tokens."
        )
    for kept in parts_of(keep) if keep else ():
        was, now = (split_chunks(one, kept).rows() for one in (before, after))
        if changed := [t.strip() for t, a, b in zip(kept.texts, was, now, strict=True) if a != b]:
            raise EditError(
                " ".join([f"The kept text would be split anew at {quoted(changed)}.", *notes])
            )
    return notes


def _found_by_the_model(old: State, after: Snapshot) -> list[str]:
    """Any other added token is always matched first, so the model never sees its text."""
    new = after.state
    entered = {
        id_: token.text
        for id_, token in new.added.items()
        if (token.special or token.single_word) and old.base.token(id_) is None
        if new.base.token(id_) is not None
    }
    splits = calls.split_plainly(after, list(entered.values())) if entered else []
    return [text for (id_, text), ids in zip(entered.items(), splits, strict=True) if id_ in ids]
