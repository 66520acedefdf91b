"""The edit that imports a file, and its preview."""

from dataclasses import dataclass
from itertools import groupby

from tokview.edits.add import Add
from tokview.edits.base import Batch, Edit
from tokview.edits.set_role import SetRole
from tokview.hf.state import Added, State
from tokview.importing.formats import read_listing
from tokview.importing.listing import Listing
from tokview.limits import MAX_TOKENS_PER_EDIT, check_limit
from tokview.phrases import count, joined, quote, quoted


@dataclass(frozen=True, repr=False)
class ImportPlan:
    #: Every token in the file, in order.
    tokens: list[str]
    #: Those that would be appended.
    new: list[str]
    #: Those that are ordinary tokens now, and so need `promote=True`.
    ordinary: list[str]
    roles: dict[str, str]
    notes: list[str]
    first_id: int
    _listing: Listing

    def edit(self, *, promote: bool = False, force: bool = False) -> Edit:
        edits: list[Edit] = []
        for _, alike in groupby(self._listing.tokens.values(), lambda token: token[1:]):
            run = list(alike)
            usual = Added("", normalized=not run[0].special).flags()
            flags = {name: on for name, on in run[0].flags().items() if on != usual[name]}
            edits.append(Add(tuple(token.text for token in run), flags, promote))
        edits += [SetRole(role, text) for role, text in self.roles.items()]
        what = f"{count(len(self.new), 'new token')} and {count(len(self.roles), 'role')}"
        batch = Batch(f"Import {what} from {quote(self._listing.name)}", tuple(edits))
        return batch.forced() if force else batch

    def lines(self) -> list[str]:
        known = len(self.tokens) - len(self.new) - len(self.ordinary)
        roles = [f"{role} = {quote(text)}" for role, text in self.roles.items()]
        new = f"Appends {count(len(self.new), 'new token')} from id {self.first_id}"
        lines = [f"{new}: {quoted(self.new, 8)}" if self.new else "No new tokens"]
        lines += [f"{known:,} already added"] if known else []
        if self.ordinary:
            lines.append(
                f"{count(len(self.ordinary), 'ordinary token')} to promote: {quoted(self.ordinary)}"
            )
        lines += [f"{count(len(roles), 'role')}: {joined(roles, most=8)}"] if roles else []
        return lines + self.notes

    def __repr__(self) -> str:
        return "\n  ".join([f"Import of {self._listing.name}", *self.lines()])


def plan_import(state: State, name: str, data: bytes) -> ImportPlan:
    listing = read_listing(name, data)
    tokens = list(listing.tokens)
    check_limit("The number of tokens in one edit", len(tokens), MAX_TOKENS_PER_EDIT)
    ids = {text: state.id_of(text) for text in tokens}
    new = [text for text, id_ in ids.items() if id_ is None]
    ordinary = [text for text, id_ in ids.items() if id_ is not None and id_ not in state.added]
    ids |= {text: id_ for id_, text in enumerate(new, state.next_id)}
    notes = list(listing.notes)
    if moved := [text for text in tokens if listing.ids.get(text, ids[text]) != ids[text]]:
        notes.append(
            f"The ids in {name} do not carry over for {count(len(moved), 'token')}: "
            f"{quote(moved[0])} is {listing.ids[moved[0]]} there and {ids[moved[0]]} here."
        )
    return ImportPlan(tokens, new, ordinary, listing.roles, notes, state.next_id, listing)
