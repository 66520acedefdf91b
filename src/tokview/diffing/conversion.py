"""A tokenizer against a GGUF file, leaving out what that format has no place for."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.state import STANDARD_ROLES, Added, State
from tokview.diffing.change import Change
from tokview.diffing.change_groups import DiffSide
from tokview.diffing.diff import Diff
from tokview.diffing.differences import diff_snapshots
from tokview.diffing.probes import PROBE_TEXTS
from tokview.vocab.token_info import describe_token

#: The areas of a diff that a GGUF file does not hold.
_NOT_HELD = ("extras", "settings")
_MARKER = re.compile(r"<(?!0x)\w.*>|\[\w.*\]")
_SAMPLE_TOKENS = 200
_TOKENS_A_TEXT = 10


def diff_with_gguf(a: Snapshot, b: Snapshot, *, gguf_is_first: bool) -> Diff:
    """Compares two tokenizers, of which one was read from a GGUF file."""
    gguf, original = (a, b) if gguf_is_first else (b, a)
    old = a.in_state(_as_held(a.state, original.state))
    new = b.in_state(_as_held(b.state, original.state))
    all_changes = diff_snapshots(old, new, probes=False)
    changes = [change for change in all_changes if _is_held(change, original.state)]
    if gguf.foreign_file and gguf.foreign_file.lacks_scores:
        if gguf_is_first:
            changes.append(Change("pipeline", "model scores", "all the same", "its own"))
        else:
            changes.append(Change("pipeline", "model scores", "its own", "all the same"))

    remark = None
    if gguf.foreign_file and gguf.foreign_file.doubt:
        remark = f"No sample text was compared: {gguf.foreign_file.doubt}."
    elif original.can("encode"):
        changes += _compare_ids(a, b, _choose_samples(original.state))
    return Diff(changes, DiffSide.of(a.state), DiffSide.of(b.state), remark)


def _as_held(state: State, original: State) -> State:
    """Reduces a state to what a GGUF file of `original` can hold.

    A role that the original lacks goes too: the converter fills it from the model's config.
    """
    not_held = ("bos_token", "eos_token") if original.base.kind == "WordPiece" else ("cls_token",)
    roles = {}
    for role, text in state.roles.items():
        if role in STANDARD_ROLES and role in original.roles and role not in not_held:
            roles[role] = text

    added = {}
    for id_, token in state.added.items():
        text = token.text
        original_text = original.token(id_)
        # The converter writes the space mark of an added token as a space.
        if original_text and original_text.replace("▁", " ") == text:
            text = original_text
        added[id_] = Added(text, token.special)
    return replace(state, added=added, roles=roles, extras=())


def _is_held(change: Change, original: State) -> bool:
    """Tells whether a change concerns something that a GGUF file has a place for."""
    if change.area in _NOT_HELD or _is_padding(change):
        return False
    if change.area != "pipeline":
        return True
    # The file only names the other stages, so sample texts stand in for them.
    if change.subject == "post_processor":
        is_about_pairs = "$B" in str(change.before)
        return not is_about_pairs
    return change.subject == "model merges" and original.spelling.byte_alphabet is not None


def _is_padding(change: Change) -> bool:
    """Tells whether the token is a name that the converter gave to a spare row of the model."""
    id_ = change.after if change.area == "added" else change.before
    return change.area in ("added", "removed") and change.subject == f"[PAD{id_}]"


def _compare_ids(a: Snapshot, b: Snapshot, texts: list[str]) -> Iterator[Change]:
    old_ids = calls.encode_many(a, texts, add_special_tokens=False)
    new_ids = calls.encode_many(b, texts, add_special_tokens=False)
    for text, before, after in zip(texts, old_ids, new_ids, strict=True):
        if before != after:
            yield Change("probes", text, before, after)


def _choose_samples(state: State) -> list[str]:
    """Chooses texts to encode: the usual ones, and some made of the tokenizer's own tokens.

    None has a leading space or a flagged token, because the file does not say how those are split.
    """
    base = state.base
    texts = list(PROBE_TEXTS)
    step = max(1, base.span // _SAMPLE_TOKENS)
    words = _read_normal_tokens(state, range(base.span - 1, -1, -step))
    for start in range(0, len(words), _TOKENS_A_TEXT):
        texts.append(" ".join(words[start : start + _TOKENS_A_TEXT]))
    # One that looks like a marker may be matched whole by a rule that is not converted.
    markers = [id_ for id_, token in enumerate(base.tokens()) if token and _MARKER.fullmatch(token)]
    texts += _read_normal_tokens(state, markers[-_TOKENS_A_TEXT:])

    texts = [text.strip() for text in texts]
    if state.spelling.byte_alphabet:
        texts = [unicodedata.normalize("NFC", text) for text in texts]
    flagged = [
        token.text
        for token in state.added.values()
        if token.single_word or token.lstrip or token.rstrip or state.spelling.space
    ]
    return [text for text in texts if not any(token in text for token in flagged)]


def _read_normal_tokens(state: State, ids: Iterable[int]) -> list[str]:
    tokens = (describe_token(state, id_) for id_ in ids)
    return [token.text.strip() for token in tokens if token.kind == "normal"]
