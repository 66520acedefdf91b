"""Makes given words single tokens of the model itself, so that they decode and cut no others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count as counting
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import split_model_words
from tokview.core.errors import EditError
from tokview.core.limits import MAX_EDIT_CHARS, MAX_TOKEN_CHARS, MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.phrases import quote, quote_all
from tokview.core.piece_table import Merge, PieceTable, join_pieces
from tokview.core.plan import Plan
from tokview.core.resplitting import Resplitter
from tokview.core.state import Added, State
from tokview.edits.add import remark_already_there
from tokview.edits.edit import Edit, Situation
from tokview.edits.extend import check_side_effects
from tokview.edits.token_lists import TOO_LARGE
from tokview.edits.validation import check_new_names
from tokview.fitting.append import (
    check_can_fit,
    find_fitting_obstacle,
    place_tokens,
    read_piece_table,
    score_above,
)
from tokview.fitting.chunks import Chunks
from tokview.fitting.corpus import Corpus
from tokview.fitting.split import LEAD, build_plain_backend, split_chunks

#: Joining one piece at a time makes tokens of every length. With more, all are joined in pairs.
_MOST_PIECES_IN_A_CHAIN = 16


@dataclass(frozen=True)
class ExtendWords(Edit):
    words: tuple[str, ...]
    keep: Corpus | None = None

    def plan(self, now: Situation) -> Plan:
        check_can_fit(now.snapshot)
        old = now.state
        words = list(dict.fromkeys(self.words))
        check_new_names(old, words)
        backend = build_plain_backend(now.snapshot)
        forms = {word: _find_stored_forms(backend, old, word) for word in words}
        for word in words:
            if reason := _find_word_obstacle(old, word, forms[word]):
                raise EditError(reason)
        table = read_piece_table(old)
        _check_lengths(table, forms)

        # A word that is an added token stops being one, and a form of it takes over its id.
        added = {old.added_ids[word]: word for word in words if word in old.added_ids}
        without_words = replace(
            old,
            added={id_: token for id_, token in old.added.items() if id_ not in added},
            extras=tuple(text for text in old.extras if text not in forms),
        )
        growth = _Growth(without_words, table, old.exact_span(), _needs_merges(backend, table))
        unused = growth.take_over({id_: forms[word] for id_, word in added.items()}, added)
        for word in words:
            for form in forms[word]:
                growth.make_token(form)
        new = growth.build_state(unused)
        _check_single(now.snapshot.in_state(new), words, forms)

        notes = [
            f"{quote(added[id_])} was an ordinary token already, so id {id_} is now the free slot "
            f"{quote(new.token(id_))}."
            for id_ in unused
        ]
        if partly_unknown := [word for word in words if forms[word][-1] in growth.with_unknown]:
            notes.append(
                f"Some characters of {quote_all(partly_unknown)} are unknown, and stay so wherever "
                "the word does not follow a space."
            )
        notes += check_side_effects(now.snapshot.in_state(old), new, self.keep)
        return Plan(
            new,
            f"Learn the words {quote_all(words)}",
            ids=[id_ for id_ in sorted({*growth.tokens, *added}) if id_ not in unused],
            removed=list(added.values()),
            notes=notes,
            remarks=_remark_on_known_words(old, forms) if new == old else (),
        )

    def to_code(self) -> str:
        return self._call("extend", words=list(self.words))


def _remark_on_known_words(state: State, forms: Mapping[str, list[str]]) -> list[str]:
    known = {}
    for word, word_forms in forms.items():
        id_ = state.base.id_of(word_forms[-1])
        if id_ is not None:
            known[word] = id_
    return remark_already_there(known, known)


def _find_stored_forms(backend: Any, state: State, word: str) -> list[str]:
    """Finds what the model is given for the word at the start of a text, and after a space.

    There is none if the pre-tokenizer cuts the word. One that starts with a space has only that
    form.
    """
    bare = word.removeprefix(" ")
    lead = split_model_words(backend, LEAD)
    with_lead = split_model_words(backend, f"{LEAD} {bare}")
    if with_lead[:1] == lead:
        after_space = with_lead[1:]
    else:  # The pre-tokenizer does not cut at spaces.
        after_space = ["".join(with_lead).removeprefix("".join(lead))]
    alone = split_model_words(backend, bare)
    if bare != word:
        splits = [after_space]
    elif after_space[1:] == alone:  # The space stays a token, as before a number.
        splits = [alone]
    else:
        splits = [alone, after_space]

    is_one_word = bare.split() == [bare] and all(len(split) == 1 for split in splits)
    if not is_one_word:
        return []
    return list(dict.fromkeys(split[0] + (state.spelling.word_end or "") for split in splits))


def _find_word_obstacle(state: State, word: str, forms: Sequence[str]) -> str | None:
    """Says why a word cannot become an ordinary token, if it cannot."""
    if not forms:
        return (
            f"{quote(word)} is not one word to this tokenizer, which cuts it before any merge can "
            "apply. Only an added token can span it."
        )
    id_ = state.added_ids.get(word)
    if id_ is None:
        return None
    is_written = id_ in state.affixes.ids or any(word in text for text in state.templates.values())
    if state.roles_of(word) or (state.is_special(id_) and is_written):
        return f"{quote(word)} has a role or is written by a template, so it must stay added."
    return None


def select_learnable(snapshot: Snapshot, words: Sequence[str]) -> list[str]:
    """Picks those of the words that this edit would take."""
    if find_fitting_obstacle(snapshot):
        return []
    backend = build_plain_backend(snapshot)
    taken = []
    for word in words:
        forms = _find_stored_forms(backend, snapshot.state, word)
        if not _find_word_obstacle(snapshot.state, word, forms):
            taken.append(word)
    return taken


def _check_lengths(table: PieceTable, forms: Mapping[str, list[str]]) -> None:
    for word, word_forms in forms.items():
        length = max(map(len, word_forms))
        check_limit(f"The length of {quote(word)} as a stored token", length, MAX_TOKEN_CHARS)
        most = table.options.get("max_input_chars_per_word", length)
        if length > most:
            raise EditError(
                f"{quote(word)} has {length:,} characters, and this WordPiece model takes any word "
                f"of over {most:,} for unknown."
            )


def _needs_merges(backend: Any, table: PieceTable) -> bool:
    """Tells whether a new word needs merges that lead to it.

    `ignore_merges` finds a whole word only if the pre-tokenizer hands it over by itself.
    """
    cuts_at_spaces = len(split_model_words(backend, f"{LEAD} {LEAD}")) > 1
    return table.kind == "BPE" and not (table.options.get("ignore_merges") and cuts_at_spaces)


class _Growth:
    """The tokens, merges and scores that the words need, gathered one form at a time."""

    def __init__(self, state: State, table: PieceTable, first_id: int, needs_merges: bool) -> None:
        self._state = state
        self._table = table
        self._next_ids = counting(first_id)
        self._needs_merges = needs_merges
        self._resplitter = Resplitter(table)
        #: The new tokens, by id.
        self.tokens: dict[int, str] = {}
        #: Forms with a character that Unigram has no token for.
        self.with_unknown: list[str] = []
        self._ids: dict[str, int] = dict(table.ids)
        self._characters = 0
        self._merges: list[Merge] = []
        self._scores: dict[int, float] = {}
        #: Ids of added tokens, for the forms that take their places.
        self._reserved: dict[str, int] = {}

    def take_over(self, forms: Mapping[int, list[str]], texts: Mapping[int, str]) -> list[int]:
        """Reserves each added word's id, and so its embedding row, for one of its forms.

        It gives the ids that no form can take.
        """
        unused = []
        for id_, word_forms in forms.items():
            if id_ in self._table.tokens and self._is_ordinary(id_, word_forms):
                continue
            if self._ids.get(texts[id_]) == id_:
                del self._ids[texts[id_]]
            for form in word_forms:
                if form not in self._ids and form not in self._reserved:
                    self._reserved[form] = id_
                    break
            else:
                unused.append(id_)
        return unused

    def _is_ordinary(self, id_: int, forms: list[str]) -> bool:
        """Tells whether the model gives this token already, with no help from the added one."""
        text = self._table.tokens[id_]
        if self._resplitter.pieces(text, lambda _: True) == [id_]:
            return True
        return text in forms and not self._needs_merges and self._table.kind == "BPE"

    def make_token(self, form: str) -> None:
        """Makes the model give one token for this form."""
        if self._needs_merges:
            self._merge_up(form)
        elif self._table.kind == "Unigram":
            self._score_up(form)
        else:
            self._give_id(form)

    def _give_id(self, text: str) -> int:
        """Gives the id of a text, and makes the text a token first if it is none."""
        if text not in self._ids:
            if text in self._state.added_ids:
                raise EditError(f"It would need the token {quote(text)}, which is an added one.")
            id_ = self._reserved[text] if text in self._reserved else next(self._next_ids)
            self._ids[text] = id_
            self.tokens[id_] = text
            self._characters += len(text)
            check_limit("The number of tokens in one edit", len(self.tokens), MAX_TOKENS_PER_EDIT)
            check_limit(TOO_LARGE, self._characters, MAX_EDIT_CHARS)
        return self._ids[text]

    def _merge_up(self, form: str) -> None:
        """Adds merges from the right, so that forms with and without a space share tokens."""
        pieces = self._resplitter.merge(form)
        while len(pieces) > 1:
            first = 1 if len(pieces) > _MOST_PIECES_IN_A_CHAIN else len(pieces) - 1
            for right in range(len(pieces) - 1, first - 1, -2):
                self._add_merge(pieces[right - 1], pieces[right])
            # New merges rank last, so they change nothing on the way to these pieces.
            pieces = self._resplitter.merge_pieces(pieces)
        self._give_id(form)

    def _add_merge(self, left: str, right: str) -> None:
        ranks = self._resplitter.ranks
        if (left, right) in ranks:
            return
        for text in (left, right, join_pieces(left, right, self._table.continuation)):
            self._give_id(text)
        ranks[left, right] = len(self._table.merges) + len(self._merges)
        self._merges.append((left, right))

    def _score_up(self, form: str) -> None:
        """Adds the form with a score that beats its present pieces."""
        table = self._table
        pieces = self._resplitter.pieces(form, lambda _: True)
        if pieces is None:
            self._scores[self._give_id(form)] = table.lowest_score * len(form)
            self.with_unknown.append(form)
        elif len(pieces) > 1:
            self._scores[self._give_id(form)] = score_above([table.scores[id_] for id_ in pieces])

    def build_state(self, unused: Sequence[int]) -> State:
        """Builds the grown state, in which each of the `unused` ids is a free slot."""
        state = self._state
        slots = dict(zip(unused, self._generate_slot_names(), strict=False))
        if slots:
            added = {**state.added, **{id_: Added(name) for id_, name in slots.items()}}
            state = replace(state, added=dict(sorted(added.items())))
        tokens = self.tokens | {id_: slots[id_] for id_ in slots if id_ in self._table.tokens}
        if not (tokens or self._merges or self._scores):
            return state
        return place_tokens(state, self._table, tokens, self._merges, self._scores)

    def _generate_slot_names(self) -> Iterator[str]:
        names = (f"<unused{number}>" for number in counting())
        return (name for name in names if self._state.id_of(name) is None)


def _check_single(after: Snapshot, words: Sequence[str], forms: Mapping[str, list[str]]) -> None:
    """Refuses a word that the grown tokenizer would not give as one token."""
    chunks = Chunks.once(list(words), [not word.startswith(" ") for word in words])
    for word, ids in zip(words, split_chunks(after, chunks).to_lists(), strict=True):
        tokens = list(map(after.state.token, ids))
        if tokens != forms[word][:1]:
            raise EditError(
                f"{quote(word)} would still be split into {quote(tokens)}, because added tokens "
                "are matched first. Make those ordinary words in the same edit."
            )
