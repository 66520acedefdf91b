"""The edit that imports a file, and its preview."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from tokview.edits.add import Add
from tokview.edits.base import Batch, Edit
from tokview.edits.claim import Claim, slots_for
from tokview.edits.set_flags import SetFlags
from tokview.edits.set_role import SetRole
from tokview.edits.validation import check_bool
from tokview.hf.state import Added, State
from tokview.importing.formats import read_listing
from tokview.importing.listing import Listing
from tokview.limits import MAX_TOKENS_PER_EDIT, check_limit
from tokview.phrases import count, joined, quote, quoted


@dataclass(frozen=True, repr=False)
class ImportPlan:
    #: Every token in the file, in order.
    tokens: list[str]
    #: Those that the tokenizer lacks.
    new: list[str]
    #: Those that are ordinary tokens now, and so need `promote=True`.
    ordinary: list[str]
    roles: dict[str, str]
    notes: list[str]
    #: The id that each token would have.
    ids: dict[str, int]
    _listing: Listing
    _claim: bool

    def edit(self, *, promote: bool = False, force: bool = False) -> Edit:
        listed = self._listing.tokens
        to_add = self.ordinary if self._claim else self.tokens
        edits: list[Edit] = [
            Add(texts, _unusual(like, Added("", normalized=not like.special)), promote)
            for texts, like in _runs(map(listed.__getitem__, to_add))
        ]
        if self._claim and self.new:
            # All of them, so that a slot which the file names is not given away.
            edits.append(Claim(tuple(self.tokens)))
            for texts, like in _runs(map(listed.__getitem__, self.new)):
                if flags := _unusual(like, Added("")):
                    edits.append(SetFlags(texts, flags))
        edits += [SetRole(role, text) for role, text in self.roles.items()]
        what = f"{count(len(self.new), 'new token')} and {count(len(self.roles), 'role')}"
        batch = Batch(f"Import {what} from {quote(self._listing.name)}", tuple(edits))
        return batch.forced() if force else batch

    def lines(self) -> list[str]:
        known = len(self.tokens) - len(self.new) - len(self.ordinary)
        plain = sum(not self._listing.tokens[text].special for text in self.new)
        roles = [f"{role} = {quote(text)}" for role, text in self.roles.items()]
        lines = ["No new tokens"]
        if self.new:
            verb = "Uses free slots for" if self._claim else "Appends"
            new = f"{count(len(self.new), 'new token')} from id {self.ids[self.new[0]]}"
            lines = [f"{verb} {new}: {quoted(self.new, 8)}"]
        lines += [f"{plain:,} plain, not special"] if plain else []
        lines += [f"{known:,} already added"] if known else []
        if self.ordinary:
            lines.append(
                f"{count(len(self.ordinary), 'ordinary token')} to promote: {quoted(self.ordinary)}"
            )
        lines += [f"{count(len(roles), 'role')}: {joined(roles, most=8)}"] if roles else []
        return lines + self.notes

    def __repr__(self) -> str:
        return "\n  ".join([f"Import of {self._listing.name}", *self.lines()])


def plan_import(
    state: State, name: str, data: bytes, *, claim: bool = False, special: bool = True
) -> ImportPlan:
    check_bool("claim", claim)
    check_bool("special", special)
    listing = read_listing(name, data)
    tokens = list(listing.tokens)
    check_limit("The number of tokens in one edit", len(tokens), MAX_TOKENS_PER_EDIT)
    if not special:
        listing = _as_plain(listing)
    ids = {text: id_ for text in tokens if (id_ := state.id_of(text)) is not None}
    new = [text for text in tokens if text not in ids]
    ordinary = [text for text, id_ in ids.items() if id_ not in state.added]
    places = slots_for(state, new, ids.values()) if claim else dict(enumerate(new, state.next_id))
    ids |= {text: id_ for id_, text in places.items()}
    notes = list(listing.notes)
    if moved := [text for text in tokens if listing.ids.get(text, ids[text]) != ids[text]]:
        notes.append(
            f"The ids in {name} do not carry over for {count(len(moved), 'token')}: "
            f"{quote(moved[0])} is {listing.ids[moved[0]]} there and {ids[moved[0]]} here."
        )
    return ImportPlan(tokens, new, ordinary, listing.roles, notes, ids, listing, claim)


def _as_plain(listing: Listing) -> Listing:
    """Except for the roles' tokens, which loading would make special again."""
    with_role = set(listing.roles.values())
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
