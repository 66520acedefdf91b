"""A tokenizer against a GGUF file, leaving out what that format has no place for."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.state import STANDARD_ROLES, Added, State
from tokview.diffing.change import Change
from tokview.diffing.change_groups import Side
from tokview.diffing.diff import Diff
from tokview.diffing.differences import differences
from tokview.diffing.probes import TEXTS
from tokview.vocab.token_info import row

_NOT_HELD = ("extras", "settings")
_MARKER = re.compile(r"<(?!0x)\w.*>|\[\w.*\]")
_SAMPLE_TOKENS, _TOKENS_A_TEXT = 200, 10


def conversion_differences(a: Snapshot, b: Snapshot, *, gguf_is_first: bool) -> Diff:
    gguf, other = (a, b) if gguf_is_first else (b, a)
    held = _as_held(other.state, other.state), _as_held(gguf.state, other.state)
    states = held[::-1] if gguf_is_first else held
    old, new = (s.in_state(state) for s, state in zip((a, b), states, strict=True))
    changes = [
        change
        for change in differences(old, new, probes=False)
        if change.area not in _NOT_HELD and not _is_padding(change)
        if change.area != "pipeline" or _is_held_stage(change, other.state)
    ]
    doubt = gguf.source.doubt if gguf.source else None
    if gguf.source and gguf.source.lacks_scores:
        scores = ("its own", "all the same")
        changes.append(
            Change("pipeline", "model scores", *(scores[::-1] if gguf_is_first else scores))
        )
    if other.can("encode") and not doubt:
        texts = list(_samples(other.state))
        ids = (calls.encode_many(one, texts, add_special_tokens=False) for one in (a, b))
        changes += (
            Change("probes", *one) for one in zip(texts, *ids, strict=True) if one[1] != one[2]
        )
    remark = doubt and f"No sample text was compared: {doubt}."
    return Diff(changes, Side.of(a.state), Side.of(b.state), remark)


def _as_held(state: State, original: State) -> State:
    """The converter fills missing roles from the model's config, which loses nothing."""

    def held(id_: int, token: Added) -> Added:
        was = original.token(id_)  # It writes the space mark of an added token as a space.
        is_respelled = was is not None and was.replace("▁", " ") == token.text
        return Added(was if was and is_respelled else token.text, token.special)

    roles = {
        r: text for r, text in state.roles.items() if r in STANDARD_ROLES and r in original.roles
    }
    if original.base.kind == "WordPiece":
        roles = {
            role: text for role, text in roles.items() if role not in ("bos_token", "eos_token")
        }
    else:
        roles.pop("cls_token", None)
    added = {id_: held(id_, token) for id_, token in state.added.items()}
    return replace(state, added=added, roles=roles, extras=())


def _is_padding(change: Change) -> bool:
    """The converter names the model's spare rows."""
    id_ = change.after if change.area == "added" else change.before
    return change.area in ("added", "removed") and change.subject == f"[PAD{id_}]"


def _is_held_stage(change: Change, original: State) -> bool:
    """The stages themselves are only named, so sample texts stand in for them."""
    if change.subject == "post_processor":
        return "$B" not in str(change.before)
    return change.subject == "model merges" and original.spelling.byte_alphabet is not None


def _samples(state: State) -> Iterator[str]:
    """Not those with a leading space or a flagged token, whose handling no key describes."""
    base = state.base
    step = max(1, base.span // _SAMPLE_TOKENS)
    rows = (row(state, id_) for id_ in range(base.span - 1, -1, -step))
    words = [own.text.strip() for own in rows if own.kind == "normal"]
    texts = [
        " ".join(words[at : at + _TOKENS_A_TEXT]) for at in range(0, len(words), _TOKENS_A_TEXT)
    ]
    # One that looks like a marker may be matched whole by a rule that is not converted.
    markers = [i for i, token in enumerate(base.tokens()) if token and _MARKER.fullmatch(token)]
    texts += [
        own.text for i in markers[-_TOKENS_A_TEXT:] if (own := row(state, i)).kind == "normal"
    ]
    texts = [text.strip() for text in (*TEXTS, *texts)]
    if state.spelling.byte_alphabet:
        texts = [unicodedata.normalize("NFC", text) for text in texts]
    flagged = [
        t.text
        for t in state.added.values()
        if t.single_word or t.lstrip or t.rstrip or state.spelling.space
    ]
    return (text for text in texts if not any(token in text for token in flagged))
