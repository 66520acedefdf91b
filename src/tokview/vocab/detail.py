"""Everything about one token."""

import unicodedata
from dataclasses import dataclass

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Kind
from tokview.core.phrases import join_phrases, quote
from tokview.core.report import Outline, Report
from tokview.core.vocabulary import Spelled, spell_bytes
from tokview.vocab.token_info import TokenInfo, describe_token

_MOST_CODE_POINTS = 40


@dataclass(frozen=True, repr=False)
class TokenDetail(Report):
    """What `Workbench.token` tells about a token."""

    id: int
    #: As it is stored, such as "Ġthe".
    token: str
    #: What it reads as, such as " the". A byte of a partial character is written as \\xe2.
    text: str
    #: The same in parts, with an int for each such byte.
    spelled: Spelled
    kind: Kind
    hex: str
    code_points: list[str]
    #: What its text encodes to; None when that cannot be tried.
    encodes_to: list[int] | None
    roles: list[str]
    #: None for a token that is not an added one.
    flags: dict[str, bool] | None
    #: Why it cannot be renamed or removed, by the edit's name.
    locked: dict[str, str]

    def _outline(self) -> Outline:
        lines = [f"reads as {quote(self.text)}, bytes {quote(self.hex)}"]
        if self.encodes_to is not None:
            lines.append(f"that text encodes to {quote(self.encodes_to)}")
        if self.roles:
            lines.append(f"roles: {join_phrases(self.roles)}")
        if self.flags:
            set_flags = [flag for flag, is_set in self.flags.items() if is_set]
            lines.append(f"flags: {', '.join(set_flags) or 'none'}")
        return Outline(f"Token {self.id}: {quote(self.token)} ({self.kind})", lines)


def build_token_detail(snapshot: Snapshot, id_: int) -> TokenDetail:
    """Gathers what is known about the token that has an id."""
    state = snapshot.state
    token = describe_token(state, id_)
    added = state.added.get(id_)
    parts = spell_bytes(token.data)
    is_whole = all(isinstance(part, str) for part in parts)
    locked = {}
    if state.base.token(id_) is not None:
        locked["remove"] = "It is part of the model's own vocabulary, so it cannot be removed."
        if state.pipeline is None:
            locked["rename"] = "A pure-Python tokenizer's vocabulary file cannot be rewritten."
    return TokenDetail(
        id=id_,
        token=token.token,
        text=token.text,
        spelled=parts,
        kind=token.kind,
        hex=token.data.hex(" "),
        code_points=[
            f"U+{ord(char):04X} {unicodedata.name(char, '').lower()}".strip()
            for char in token.data.decode(errors="ignore")[:_MOST_CODE_POINTS]
        ],
        encodes_to=_encode_token(snapshot, token) if is_whole and snapshot.can("encode") else None,
        roles=list(state.roles_by_id.get(id_, ())),
        flags=added.flags() if added else None,
        locked=locked,
    )


def _encode_token(snapshot: Snapshot, token: TokenInfo) -> list[int]:
    # A tokenizer that prepends a space does not want the token's own as well.
    texts = [token.text, token.text.removeprefix(" ")]
    alone, trimmed = calls.encode_many(snapshot, texts, add_special_tokens=False)
    return trimmed if trimmed == [token.id] else alone
