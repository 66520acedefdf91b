"""Makes given words single tokens of the model itself, so that they decode and cut no others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count as counting
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import model_words
from tokview.core.errors import EditError
from tokview.core.limits import MAX_EDIT_CHARS, MAX_TOKEN_CHARS, MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.phrases import quote, quoted
from tokview.core.piece_table import Merge, PieceTable, merged
from tokview.core.plan import Plan
from tokview.core.resplitting import Resplitter
from tokview.core.state import Added, State
from tokview.edits.add import already_there
from tokview.edits.edit import Edit, Situation
from tokview.edits.extend import side_effects_of
from tokview.edits.token_lists import TOO_LARGE
from tokview.edits.validation import check_new_names
from tokview.fitting.append import check_can_fit, obstacle, score_above, table_of, with_more
from tokview.fitting.chunks import Chunks
from tokview.fitting.corpus import Corpus
from tokview.fitting.split import LEAD, plain_backend, split_chunks

#: Joining one piece at a time makes tokens of every length. With more, all are joined in pairs.
_MOST_PIECES_IN_A_CHAIN = 16


@dataclass(frozen=True)
class ExtendWords(Edit):
    words: tuple[str, ...]
    keep: Corpus | None = None

    def plan(self, now: Situation) -> Plan:
        check_can_fit(now.snapshot)
        old, words = now.state, list(dict.fromkeys(self.words))
        check_new_names(old, words)
        backend = plain_backend(now.snapshot)
        forms = {word: stored_forms(backend, old, word) for word in words}
        for word in words:
            if reason := why_not(old, word, forms[word]):
                raise EditError(reason)
        added = {old.added_ids[word]: word for word in words if word in old.added_ids}
        state = replace(
            old,
            added={id_: token for id_, token in old.added.items() if id_ not in added},
            extras=tuple(text for text in old.extras if text not in forms),
        )
        table = table_of(old)
        _check_lengths(table, forms)
        growth = _Growth(state, table, old.exact_span(), _needs_merges(backend, table))
        unused = growth.take_over({id_: forms[word] for id_, word in added.items()}, added)
        for form in (form for word in words for form in forms[word]):
            growth.make_token(form)
        new = growth.state(unused)
        _check_single(now.snapshot.in_state(new), words, forms)
        side_effects = side_effects_of(now.snapshot.in_state(old), new, self.keep)
        fresh = [id_ for id_ in sorted({*growth.tokens, *added}) if id_ not in unused]
        known = {w: id_ for w in words if (id_ := old.base.id_of(forms[w][-1])) is not None}
        notes = [
            f"{quote(added[id_])} was an ordinary token already, so id {id_} is now the free slot "
            f"{quote(new.token(id_))}."
            for id_ in unused
        ]
        if lost := [word for word in words if forms[word][-1] in growth.with_unknown]:
            notes.append(
                f"Some characters of {quoted(lost)} are unknown, and stay so wherever the word "
                "does not follow a space."
            )
        return Plan(
            new,
            f"Learn the words {quoted(words)}",
            ids=fresh,
            removed=list(added.values()),
            notes=[*notes, *side_effects],
            remarks=already_there(known, known) if new == old else (),
        )

    def to_code(self) -> str:
        return self._call("extend", words=list(self.words))


def stored_forms(backend: Any, state: State, word: str) -> list[str]:
    """What the model is given for the word at the start of a text, and after a space.

    Empty if the pre-tokenizer cuts the word. One that starts with a space has only that form.
    """
    bare = word.removeprefix(" ")
    lead, led = (model_words(backend, text) for text in (LEAD, f"{LEAD} {bare}"))
    after_space = led[1:] if led[:1] == lead else ["".join(led).removeprefix("".join(lead))]
    alone = model_words(backend, bare)
    if bare == word and after_space[1:] == alone:  # The space stays a token, as before a number.
        after_space = alone
    splits = [after_space] if bare != word else [alone, after_space]
    if any(len(split) != 1 for split in splits) or len(bare.split()) != 1 or bare != bare.strip():
        return []
    return list(dict.fromkeys(split[0] + (state.spelling.word_end or "") for split in splits))


def why_not(state: State, word: str, forms: Sequence[str]) -> str | None:
    if not forms:
        return (
            f"{quote(word)} is not one word to this tokenizer, which cuts it before any merge can "
            "apply. Only an added token can span it."
        )
    id_ = state.added_ids.get(word)
    is_written = id_ in state.layout.ids or any(word in text for text in state.templates.values())
    if id_ is not None and (state.roles_of(word) or (state.is_special(id_) and is_written)):
        return f"{quote(word)} has a role or is written by a template, so it must stay added."
    return None


def learnable(snapshot: Snapshot, words: Sequence[str]) -> list[str]:
    """Those of the words that this edit would take."""
    if obstacle(snapshot):
        return []
    state, backend = snapshot.state, plain_backend(snapshot)
    return [w for w in words if not why_not(state, w, stored_forms(backend, state, w))]


def _check_lengths(table: PieceTable, forms: Mapping[str, list[str]]) -> None:
    for word, own in forms.items():
        length = max(map(len, own))
        check_limit(f"The length of {quote(word)} as a stored token", length, MAX_TOKEN_CHARS)
        if length > (most := table.options.get("max_input_chars_per_word", length)):
            raise EditError(
                f"{quote(word)} has {length:,} characters, and this WordPiece model takes any word "
                f"of over {most:,} for unknown."
            )


def _needs_merges(backend: Any, table: PieceTable) -> bool:
    """`ignore_merges` finds a whole word only if the pre-tokenizer hands it over by itself."""
    cuts_at_spaces = len(model_words(backend, f"{LEAD} {LEAD}")) > 1
    return table.kind == "BPE" and not (table.options.get("ignore_merges") and cuts_at_spaces)


class _Growth:
    def __init__(self, state: State, table: PieceTable, first_id: int, needs_merges: bool) -> None:
        self._state, self._table, self._next_ids = state, table, counting(first_id)
        self._needs_merges = needs_merges
        self._resplitter = Resplitter(table)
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
        """An added word keeps its id, and so its row. Returns the ids that no form can take."""
        unused = []
        for id_, own in forms.items():
            if id_ in self._table.tokens and self._is_ordinary(id_, own):
                continue
            if self._ids.get(texts[id_]) == id_:
                del self._ids[texts[id_]]
            free = (form for form in own if form not in self._ids and form not in self._reserved)
            if (form := next(free, None)) is None:
                unused.append(id_)
            else:
                self._reserved[form] = id_
        return unused

    def _is_ordinary(self, id_: int, forms: list[str]) -> bool:
        text = self._table.tokens[id_]
        if self._resplitter.pieces(text, lambda _: True) == [id_]:
            return True
        return text in forms and not self._needs_merges and self._table.kind == "BPE"

    def make_token(self, form: str) -> None:
        if self._needs_merges:
            self._merge_up(form)
        elif self._table.kind == "Unigram":
            self._score_up(form)
        else:
            self._place(form)

    def _place(self, text: str) -> int:
        if text not in self._ids:
            if text in self._state.added_ids:
                raise EditError(f"It would need the token {quote(text)}, which is an added one.")
            id_ = self._reserved[text] if text in self._reserved else next(self._next_ids)
            self._ids[text], self.tokens[id_] = id_, text
            self._characters += len(text)
            check_limit("The number of tokens in one edit", len(self.tokens), MAX_TOKENS_PER_EDIT)
            check_limit(TOO_LARGE, self._characters, MAX_EDIT_CHARS)
        return self._ids[text]

    def _merge_up(self, form: str) -> None:
        """From the right, so that the forms with and without a space share their tokens."""
        pieces = self._resplitter.merge(form)
        while len(pieces) > 1:
            first = 1 if len(pieces) > _MOST_PIECES_IN_A_CHAIN else len(pieces) - 1
            for at in range(len(pieces) - 1, first - 1, -2):
                self._add_merge(pieces[at - 1], pieces[at])
            # New merges rank last, so they change nothing on the way to these pieces.
            pieces = self._resplitter.merge_pieces(pieces)
        self._place(form)

    def _add_merge(self, left: str, right: str) -> None:
        ranks = self._resplitter.ranks
        if (left, right) in ranks:
            return
        for text in (left, right, merged(left, right, self._table.continuation)):
            self._place(text)
        ranks[left, right] = len(self._table.merges) + len(self._merges)
        self._merges.append((left, right))

    def _score_up(self, form: str) -> None:
        table = self._table
        pieces = self._resplitter.pieces(form, lambda _: True)
        if pieces is None:
            self._scores[self._place(form)] = table.lowest_score * len(form)
            self.with_unknown.append(form)
        elif len(pieces) > 1:
            self._scores[self._place(form)] = score_above([table.scores[id_] for id_ in pieces])

    def state(self, unused: Sequence[int]) -> State:
        state = self._state
        slots = dict(zip(unused, self._slot_names(), strict=False))
        added = {**state.added, **{id_: Added(name) for id_, name in slots.items()}}
        if slots:
            state = replace(state, added=dict(sorted(added.items())))
        tokens = self.tokens | {id_: slots[id_] for id_ in slots if id_ in self._table.tokens}
        if not (tokens or self._merges or self._scores):
            return state
        return with_more(state, self._table, tokens, self._merges, self._scores)

    def _slot_names(self) -> Iterator[str]:
        names = (f"<unused{number}>" for number in counting())
        return (name for name in names if self._state.id_of(name) is None)


def _check_single(after: Snapshot, words: Sequence[str], forms: Mapping[str, list[str]]) -> None:
    chunks = Chunks.once(list(words), [not word.startswith(" ") for word in words])
    for word, ids in zip(words, split_chunks(after, chunks).rows(), strict=True):
        if (tokens := list(map(after.state.token, ids))) != forms[word][:1]:
            raise EditError(
                f"{quote(word)} would still be split into {quote(tokens)}, because added tokens "
                "are matched first. Make those ordinary words in the same edit."
            )
