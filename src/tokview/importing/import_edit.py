"""The edit that imports a file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalize_texts
from tokview.core.limits import MAX_EDIT_CHARS, MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.phrases import count, quote
from tokview.core.plan import Plan
from tokview.core.state import Added, State
from tokview.edits.add import Add, note_kept_flags
from tokview.edits.claim import Claim, assign_slots
from tokview.edits.edit import Batch, Edit, Situation
from tokview.edits.set_flags import SetFlags
from tokview.edits.set_role import SetRole
from tokview.edits.token_lists import TOO_LARGE
from tokview.edits.validation import check_bool, find_known_words
from tokview.importing.import_plan import ImportPlan
from tokview.importing.listing import Listing
from tokview.importing.token_files import read_listing


class ImportOptions(NamedTuple):
    """The options of `Workbench.import_tokens` that say how the tokens are added."""

    claim: bool = False
    special: bool = True
    skip_ordinary: bool = False


@dataclass(frozen=True)
class Import(Edit):
    """Adds a file's tokens and gives them their roles, as one step."""

    preview: ImportPlan
    #: Without the tokens that are skipped.
    tokens: Mapping[str, Added]
    promote: bool = False

    def plan(self, now: Situation) -> Plan:
        preview = self.preview
        ids = [preview.ids[text] for text in preview.tokens]
        # The preview's notes already say what those of the batch's edits would.
        return replace(self._make_batch().plan(now), ids=ids, notes=preview.notes)

    def rehearse(self, snapshot: Snapshot) -> ImportPlan:
        """Plans the import, to raise its refusals, and gives the preview with the plan's notes.

        Ordinary tokens are not refused here, since the preview lists them in `ordinary`.
        """
        plan = replace(self, promote=True).plan(Situation(snapshot.state, snapshot))
        return replace(self.preview, notes=list(plan.notes))

    def to_code(self) -> str:
        return self._make_batch().to_code()

    def _make_batch(self) -> Edit:
        """Spells the import out as the edits that add, claim, set flags and set roles."""
        preview = self.preview
        claimed = set(preview.new) if preview.claim else set()
        appended = [token for token in self.tokens.values() if token.text not in claimed]
        edits = self._make_add(appended)
        if claimed:
            # All of them, so that a slot which the file names is not given away.
            edits.append(Claim(tuple(self.tokens)))
            for like, texts in _group_by_flags(self.tokens[text] for text in preview.new).items():
                if flags := _diff_flags(like, Added("")):
                    edits.append(SetFlags(tuple(texts), flags, self.promote))
        edits += [SetRole(role, text) for role, text in preview.roles.items()]
        what = count(len(preview.new), "new token")
        if preview.roles:
            what += f" and {count(len(preview.roles), 'role')}"
        batch = Batch(f"Import {what} from {quote(preview.name)}", tuple(edits))
        return batch.forced() if self.force else batch

    def _make_add(self, tokens: list[Added]) -> list[Edit]:
        """Makes the edit that adds these tokens, or none if there are none.

        It is one however the flags vary, since each costs time in the number of added tokens.
        """
        groups = _group_by_flags(tokens)
        if not groups:
            return []
        if len(groups) > 1:
            return [Add(tuple(tokens), {}, self.promote)]
        [(like, texts)] = groups.items()
        flags = _diff_flags(like, Added("", normalized=not like.special))
        return [Add(tuple(texts), flags, self.promote)]


def make_import_edit(
    snapshot: Snapshot, name: str, data: bytes, encoding: str | None, placing: ImportOptions
) -> Import:
    """Reads a token file, and makes the edit that imports it, with its preview."""
    for option, value in placing._asdict().items():
        check_bool(option, value)
    state = snapshot.state
    listing = read_listing(name, data, encoding)
    tokens = list(listing.tokens)
    check_limit("The number of tokens in one edit", len(tokens), MAX_TOKENS_PER_EDIT)
    check_limit(TOO_LARGE, sum(map(len, tokens)), MAX_EDIT_CHARS)
    if not placing.special:
        listing = _as_plain(listing)
    with_role = listing.with_role
    ids = {}
    for text in tokens:
        id_ = state.id_of(text)
        if id_ is not None:
            ids[text] = id_
    if placing.skip_ordinary:
        skipped = find_known_words(snapshot, [text for text in tokens if text not in with_role])
        ids |= skipped
        left = {text: token for text, token in listing.tokens.items() if text not in skipped}
        listing = replace(listing, tokens=left)
    new = [text for text in tokens if text not in ids]
    if placing.claim:
        places = assign_slots(state, new, ids.values())
    else:
        places = dict(enumerate(new, state.next_id))
    ids |= {text: id_ for id_, text in places.items()}
    preview = ImportPlan(
        name=name,
        encoding=listing.encoding,
        tokens=tokens,
        new=new,
        plain=[text for text in new if not (listing.tokens[text].special or text in with_role)],
        ordinary=_find_ordinary(state, listing),
        skipped=[text for text in tokens if text not in listing.tokens],
        roles=listing.roles,
        replaced=_find_replaced(state, listing),
        ids=ids,
        claim=placing.claim,
        notes=[*listing.notes, *_write_notes(state, listing, ids)],
    )
    return Import(preview, listing.tokens)


def _find_replaced(state: State, listing: Listing) -> dict[str, str]:
    """Finds the present token of each role that the file gives to another."""
    replaced = {}
    for role, text in listing.roles.items():
        if role in state.roles and state.roles[role] != text:
            replaced[role] = state.roles[role]
    return replaced


def _find_ordinary(state: State, listing: Listing) -> list[str]:
    """Finds the tokens that are ordinary ones, or would take one's place once normalized."""
    texts = [text for text in listing.tokens if text not in state.added_ids]
    normalizing = [text for text in texts if listing.tokens[text].normalized]
    forms = dict(zip(normalizing, normalize_texts(state.pipeline, normalizing), strict=True))
    in_base = state.base.ids_of([*texts, *forms.values()])
    return [text for text in texts if text in in_base or forms.get(text) in in_base]


def _write_notes(state: State, listing: Listing, ids: dict[str, int]) -> Iterator[str]:
    """Yields notes on the ids and the flags in the file that will not be taken over."""
    if moved := [text for text, id_ in listing.ids.items() if ids.get(text, id_) != id_]:
        yield (
            f"The ids in {listing.name} do not carry over for {count(len(moved), 'token')}: "
            f"{quote(moved[0])} is {listing.ids[moved[0]]} there and {ids[moved[0]]} here."
        )
    with_role = listing.with_role
    asked = {
        text: {"special": token.special, **_diff_flags(token, Added(""))}
        for text, token in listing.tokens.items()
        if text in state.added_ids and text not in with_role
    }
    yield from note_kept_flags(state, asked)


def _as_plain(listing: Listing) -> Listing:
    """Makes the tokens plain, except those of roles, which loading would make special again."""
    with_role = listing.with_role
    plain = {
        text: token._replace(special=False, normalized=not text.isspace())
        for text, token in listing.tokens.items()
        if token.special and text not in with_role
    }
    return replace(listing, tokens=listing.tokens | plain)


def _group_by_flags(tokens: Iterable[Added]) -> dict[Added, list[str]]:
    """Groups the texts of tokens by their flags, which a token without text stands for."""
    groups: dict[Added, list[str]] = {}
    for token in tokens:
        groups.setdefault(token.unnamed(), []).append(token.text)
    return groups


def _diff_flags(token: Added, usual: Added) -> dict[str, bool]:
    """Gives the flags of `token` that differ from those of `usual`."""
    return {name: on for name, on in token.flags().items() if on != getattr(usual, name)}
