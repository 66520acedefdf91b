import regex

from tokview.checks.rule import Problem, Rule, Subject, fix
from tokview.core.phrases import agree, quote, quoted
from tokview.edits.choosing import pad_fix
from tokview.edits.edit import Edit
from tokview.edits.set_flags import SetFlags

_WORD = r"(?:[\p{L}\p{M}]+[0-9]{0,2}|[0-9]+)"
#: Some vocabularies write their markers without brackets.
_MARKER = r"(?:[BES]O[SDT]|UNK|PAD|CLS|SEP|MASK|BLANK)$"
_ORDINARY = regex.compile(rf"\s+|[ -~]|(?!{_MARKER}) ?{_WORD}(?:[ '’-]{_WORD})*")


def detect(subject: Subject) -> Problem | None:
    state = subject.state
    flagged = [token.text for token in state.added.values() if token.special]
    # A speech model's word delimiter has a role, and is meant to stand for a space.
    named = dict.fromkeys([*flagged, *state.extras, *state.roles.values()])
    texts = [t for t in named if _ORDINARY.fullmatch(t) and t != state.spelling.space]
    if not texts:
        return None
    roles = [role for role, text in state.roles.items() if text in texts]
    edits: list[Edit] = []
    if roles == ["pad_token"] and (other_pad := pad_fix(state)):
        edits.append(other_pad)
    if added := tuple(text for text in texts if text in state.added_ids):
        edits.append(SetFlags(added, {"special": False}))
    sample = f"a{texts[0]}b"
    return Problem(
        f"{quoted(texts)} {agree(texts, 'is', 'are')} ordinary text, marked as special. "
        "Decoding with "
        "skip_special_tokens=True deletes it"
        + (", at the latest after a reload." if roles else "."),
        fix("Choose another pad" if roles else f"Unflag {quoted(texts, 2)}", *edits)
        if roles in ([], ["pad_token"])
        else None,
        f"{quote(sample)} would decode as 'ab'",
        list(map(state.id_of, texts)),
        sample,
    )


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
