import regex

from tokview.checks.rule import Problem, Rule, Subject, make_fix
from tokview.core.phrases import choose_form, quote, quote_all
from tokview.core.state import State
from tokview.edits.choosing import choose_pad_edit
from tokview.edits.edit import Batch
from tokview.edits.set_flags import SetFlags

_WORD = r"(?:[\p{L}\p{M}]+[0-9]{0,2}|[0-9]+)"
#: Some vocabularies write their markers without brackets.
_MARKER = r"(?:[BES]O[SDT]|UNK|PAD|CLS|SEP|MASK|BLANK)$"
_ORDINARY = regex.compile(rf"\s+|[ -~]|(?!{_MARKER}) ?{_WORD}(?:[ '’-]{_WORD})*")


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    flagged = [token.text for token in state.added.values() if token.special]
    named = dict.fromkeys([*flagged, *state.extras, *state.roles.values()])
    # A speech model's word delimiter has a role, and is meant to stand for a space.
    texts = [text for text in named if _ORDINARY.fullmatch(text) and text != state.spelling.space]
    if not texts:
        return None
    roles = [role for role, text in state.roles.items() if text in texts]
    when = ", at the latest after a reload" if roles else ""
    sample = f"a{texts[0]}b"
    return Problem(
        f"{quote_all(texts)} {choose_form(texts, 'is', 'are')} ordinary text, marked as special. "
        f"Decoding with skip_special_tokens=True deletes it{when}.",
        fix=_choose_fix(state, texts, roles) if subject.wants_fixes else None,
        evidence=f"{quote(sample)} would decode as 'ab'",
        ids=list(map(state.id_of, texts)),
        sample=sample,
    )


def _choose_fix(state: State, texts: list[str], roles: list[str]) -> Batch | None:
    """Unflags the texts. Of the roles that they may have, only pad can move to another token."""
    added = tuple(text for text in texts if text in state.added_ids)
    unflag = [SetFlags(added, {"special": False})] if added else []
    if not roles:
        return make_fix(f"Unflag {quote_all(texts, 2)}", *unflag)
    if roles == ["pad_token"]:
        return make_fix("Choose another pad", choose_pad_edit(state), *unflag)
    return None


RULE = Rule(
    code="ordinary-text-special",
    severity="warning",
    needs="config",
    finds=(
        "Whitespace, a single character, or a word, acronym or phrase in any script that is a "
        "special token or has a role."
    ),
    why="Decoding with `skip_special_tokens=True` deletes it from ordinary text.",
    fix="Unflags it. If it is the pad token, picks another pad first.",
    detect=detect,
)
