"""The edit that imports a file, and its preview."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalized
from tokview.core.limits import MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.phrases import count, joined, quote, quoted
from tokview.core.state import Added, State
from tokview.edits.add import Add, kept_flags_note
from tokview.edits.base import Batch, Edit
from tokview.edits.claim import Claim, slots_for
from tokview.edits.set_flags import SetFlags
from tokview.edits.set_role import SetRole
from tokview.edits.validation import check_bool, known_words
from tokview.importing.listing import Listing
from tokview.importing.readers import read_listing


class Placing(NamedTuple):
    claim: bool = False
    special: bool = True
    skip_ordinary: bool = False


@dataclass(frozen=True, repr=False)
class ImportPlan:
    #: Every token in the file, in order.
    tokens: list[str]
    #: Those that the tokenizer lacks.
    new: list[str]
    #: Those that are ordinary tokens now or would replace one, and so need `promote=True`.
    ordinary: list[str]
    roles: dict[str, str]
    notes: list[str]
    #: The id that each token would have.
    ids: dict[str, int]
    #: Without the tokens that are skipped.
    _listing: Listing
    _claim: bool
    _replacements: list[str]

    def edit(self, *, promote: bool = False, force: bool = False) -> Edit:
        listed, new = self._listing.tokens, set(self.new if self._claim else ())
        edits: list[Edit] = [
            Add(texts, _unusual(like, Added("", normalized=not like.special)), promote)
            for texts, like in _runs(token for token in listed.values() if token.text not in new)
        ]
        if new:
            # All of them, so that a slot which the file names is not given away.
            edits.append(Claim(tuple(listed)))
            for texts, like in _runs(map(listed.__getitem__, self.new)):
                if flags := _unusual(like, Added("")):
                    edits.append(SetFlags(texts, flags, promote))
        edits += [SetRole(role, text) for role, text in self.roles.items()]
        what = count(len(self.new), "new token")
        what += f" and {count(len(self.roles), 'role')}" if self.roles else ""
        batch = Batch(f"Import {what} from {quote(self._listing.name)}", tuple(edits))
        return batch.forced() if force else batch

    def rehearsed(self, snapshot: Snapshot) -> "ImportPlan":
        """Raises the refusals that the import would, except the one that `ordinary` stands for."""
        self.edit(promote=True).apply(snapshot.state, snapshot)
        return self

    def lines(self) -> list[str]:
        listed, with_role = self._listing.tokens, self._listing.with_role
        known = len(listed) - len({*self.new, *self.ordinary})
        plain = sum(not (listed[text].special or text in with_role) for text in self.new)
        skipped = [text for text in self.tokens if text not in listed]
        roles = [f"{role} = {quote(text)}" for role, text in self.roles.items()]
        lines = ["No new tokens"]
        if self.new:
            verb = "Uses free slots for" if self._claim else "Appends"
            new = f"{count(len(self.new), 'new token')} from id {self.ids[self.new[0]]}"
            lines = [f"{verb} {new}: {quoted(self.new, 8)}"]
        lines += [f"{plain:,} plain, not special"] if plain else []
        lines += [f"{known:,} already added"] if known else []
        for texts, fate in ((self.ordinary, "to promote"), (skipped, "left out")):
            if texts:
                lines.append(f"{count(len(texts), 'ordinary token')} {fate}: {quoted(texts)}")
        lines += [f"{count(len(roles), 'role')}: {joined(roles, most=8)}"] if roles else []
        return lines + self._replacements + self.notes

    def __repr__(self) -> str:
        return "\n  ".join([f"Import of {self._listing.name}", *self.lines()])


def plan_import(snapshot: Snapshot, name: str, data: bytes, placing: Placing) -> ImportPlan:
    for option, value in placing._asdict().items():
        check_bool(option, value)
    state, listing = snapshot.state, read_listing(name, data)
    tokens = list(listing.tokens)
    check_limit("The number of tokens in one edit", len(tokens), MAX_TOKENS_PER_EDIT)
    if not placing.special:
        listing = _as_plain(listing)
    ids = {text: id_ for text in tokens if (id_ := state.id_of(text)) is not None}
    if placing.skip_ordinary:
        with_role = listing.with_role
        skipped = known_words(snapshot, [text for text in tokens if text not in with_role])
        ids |= skipped
        listing = replace(
            listing, tokens={t: v for t, v in listing.tokens.items() if t not in skipped}
        )
    new = [text for text in tokens if text not in ids]
    places = (
        slots_for(state, new, ids.values())
        if placing.claim
        else dict(enumerate(new, state.next_id))
    )
    ids |= {text: id_ for id_, text in places.items()}
    return ImportPlan(
        tokens,
        new,
        _ordinary(state, listing),
        listing.roles,
        [*listing.notes, *_notes(state, listing, ids)],
        ids,
        listing,
        placing.claim,
        [
            f"Replaces the {role}: {quote(state.roles[role])} → {quote(text)}"
            for role, text in listing.roles.items()
            if state.roles.get(role, text) != text
        ],
    )


def _ordinary(state: State, listing: Listing) -> list[str]:
    """The tokens that are ordinary ones, or that would take the place of one once normalized."""
    texts = [text for text in listing.tokens if text not in state.added_ids]
    normalizing = [text for text in texts if listing.tokens[text].normalized]
    forms = dict(zip(normalizing, normalized(state.pipeline, normalizing), strict=True))
    in_base = state.base.ids_of([*texts, *forms.values()])
    return [text for text in texts if text in in_base or forms.get(text) in in_base]


def _notes(state: State, listing: Listing, ids: dict[str, int]) -> Iterator[str]:
    if moved := [text for text, id_ in listing.ids.items() if ids.get(text, id_) != id_]:
        yield (
            f"The ids in {listing.name} do not carry over for {count(len(moved), 'token')}: "
            f"{quote(moved[0])} is {listing.ids[moved[0]]} there and {ids[moved[0]]} here."
        )
    with_role = listing.with_role
    again = (
        t for t in listing.tokens.values() if t.text in state.added_ids and t.text not in with_role
    )
    notes = (
        kept_flags_note(state, texts, {"special": like.special, **_unusual(like, Added(""))})
        for texts, like in _runs(sorted(again, key=lambda token: token[1:]))
    )
    yield from filter(None, notes)


def _as_plain(listing: Listing) -> Listing:
    """Except for the roles' tokens, which loading would make special again."""
    with_role = listing.with_role
    plain = {
        text: token._replace(special=False, normalized=not text.isspace())
        for text, token in listing.tokens.items()
        if token.special and text not in with_role
    }
    return replace(listing, tokens=listing.tokens | plain)


def _runs(tokens: Iterable[Added]) -> Iterator[tuple[tuple[str, ...], Added]]:
    """The texts of neighbours that have the same flags, and one of them."""
    for _, alike in groupby(tokens, lambda token: token[1:]):
        run = list(alike)
        yield tuple(token.text for token in run), run[0]


def _unusual(token: Added, usual: Added) -> dict[str, bool]:
    return {name: on for name, on in token.flags().items() if on != getattr(usual, name)}
