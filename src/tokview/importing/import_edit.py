"""The edit that imports a file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalized
from tokview.core.limits import MAX_EDIT_CHARS, MAX_TOKENS_PER_EDIT, check_limit
from tokview.core.phrases import count, quote
from tokview.core.plan import Plan
from tokview.core.state import Added, State
from tokview.edits.add import Add, kept_flags_notes
from tokview.edits.claim import Claim, slots_for
from tokview.edits.edit import Batch, Edit, Situation
from tokview.edits.set_flags import SetFlags
from tokview.edits.set_role import SetRole
from tokview.edits.token_lists import TOO_LARGE
from tokview.edits.validation import check_bool, known_words
from tokview.importing.import_plan import ImportPlan
from tokview.importing.listing import Listing
from tokview.importing.token_files import read_listing


class Placing(NamedTuple):
    claim: bool = False
    special: bool = True
    skip_ordinary: bool = False


@dataclass(frozen=True)
class Import(Edit):
    preview: ImportPlan
    #: Without the tokens that are skipped.
    tokens: Mapping[str, Added]
    promote: bool = False

    def plan(self, now: Situation) -> Plan:
        preview = self.preview
        ids = [preview.ids[text] for text in preview.tokens]
        # Its own notes say what those of its parts would.
        return replace(self._batch().plan(now), ids=ids, notes=preview.notes)

    def rehearse(self, snapshot: Snapshot) -> ImportPlan:
        """Raises the refusals that the import would, except the one that `ordinary` stands for."""
        plan = replace(self, promote=True).plan(Situation(snapshot.state, snapshot))
        return replace(self.preview, notes=list(plan.notes))

    def to_code(self) -> str:
        return self._batch().to_code()

    def _batch(self) -> Edit:
        preview = self.preview
        claimed = set(preview.new if preview.claim else ())
        edits = list(self._adding([t for t in self.tokens.values() if t.text not in claimed]))
        if claimed:
            # All of them, so that a slot which the file names is not given away.
            edits.append(Claim(tuple(self.tokens)))
            for like, texts in _by_flags(self.tokens[text] for text in preview.new).items():
                if flags := _unusual(like, Added("")):
                    edits.append(SetFlags(tuple(texts), flags, self.promote))
        edits += [SetRole(role, text) for role, text in preview.roles.items()]
        what = count(len(preview.new), "new token")
        if preview.roles:
            what += f" and {count(len(preview.roles), 'role')}"
        batch = Batch(f"Import {what} from {quote(preview.name)}", tuple(edits))
        return batch.forced() if self.force else batch

    def _adding(self, tokens: list[Added]) -> Iterator[Edit]:
        """One edit however the flags vary, since each costs time in the number of added tokens."""
        groups = _by_flags(tokens)
        if len(groups) == 1:
            [(like, texts)] = groups.items()
            flags = _unusual(like, Added("", normalized=not like.special))
            yield Add(tuple(texts), flags, self.promote)
        elif groups:
            yield Add(tuple(tokens), {}, self.promote)


def import_edit(
    snapshot: Snapshot, name: str, data: bytes, encoding: str | None, placing: Placing
) -> Import:
    for option, value in placing._asdict().items():
        check_bool(option, value)
    state, listing = snapshot.state, read_listing(name, data, encoding)
    tokens = list(listing.tokens)
    check_limit("The number of tokens in one edit", len(tokens), MAX_TOKENS_PER_EDIT)
    check_limit(TOO_LARGE, sum(map(len, tokens)), MAX_EDIT_CHARS)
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
    with_role = listing.with_role
    preview = ImportPlan(
        name=name,
        encoding=listing.encoding,
        tokens=tokens,
        new=new,
        plain=[text for text in new if not (listing.tokens[text].special or text in with_role)],
        ordinary=_ordinary(state, listing),
        skipped=[text for text in tokens if text not in listing.tokens],
        roles=listing.roles,
        replaced={
            r: state.roles[r] for r, t in listing.roles.items() if state.roles.get(r, t) != t
        },
        ids=ids,
        claim=placing.claim,
        notes=[*listing.notes, *_notes(state, listing, ids)],
    )
    return Import(preview, listing.tokens)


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
    asked = {
        text: {"special": token.special, **_unusual(token, Added(""))}
        for text, token in listing.tokens.items()
        if text in state.added_ids and text not in with_role
    }
    yield from kept_flags_notes(state, asked)


def _as_plain(listing: Listing) -> Listing:
    """Except for the roles' tokens, which loading would make special again."""
    with_role = listing.with_role
    plain = {
        text: token._replace(special=False, normalized=not text.isspace())
        for text, token in listing.tokens.items()
        if token.special and text not in with_role
    }
    return replace(listing, tokens=listing.tokens | plain)


def _by_flags(tokens: Iterable[Added]) -> dict[Added, list[str]]:
    groups: dict[Added, list[str]] = {}
    for token in tokens:
        groups.setdefault(token.unnamed(), []).append(token.text)
    return groups


def _unusual(token: Added, usual: Added) -> dict[str, bool]:
    return {name: on for name, on in token.flags().items() if on != getattr(usual, name)}
