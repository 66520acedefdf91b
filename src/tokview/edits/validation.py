"""The refusals that several edits share."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokview.backends import calls
from tokview.backends.compat.classes import extras_with
from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalized
from tokview.core.errors import EditError, InputError, TokviewError
from tokview.core.limits import MAX_EDIT_CHARS, MAX_TOKEN_CHARS, check_limit, check_unicode
from tokview.core.phrases import did_you_mean, quote, quoted
from tokview.core.state import FLAGS, Added, State
from tokview.edits.edit import built_in
from tokview.edits.token_lists import TOO_LARGE


def check_new_names(state: State, texts: Sequence[str]) -> None:
    for at, text in enumerate(texts, 1):
        if isinstance(text, str) and text.isascii():
            continue
        if isinstance(text, Added):
            raise InputError(f"Token {at} is an AddedToken. Only add() takes those; pass its text.")
        check_unicode(f"Token {at}", text)
    check_limit(TOO_LARGE, sum(map(len, texts)), MAX_EDIT_CHARS)
    if "" in texts:
        raise EditError(
            f"Token {texts.index('') + 1} of {len(texts)} is the empty token ''. It would get no "
            "id, and put None in all_special_ids."
        )
    check_limit("The length of a token", max(map(len, texts), default=0), MAX_TOKEN_CHARS)
    if "" in (after := normalized(state.pipeline, list(texts))):
        raise EditError(
            f"{quote(texts[after.index('')])} is empty once the tokenizer's normalizer has run. "
            "Such a token can make all text split letter by letter."
        )


def check_normalized_forms(old: State, new: State, *, promote: bool = False) -> None:
    """A token that is matched after normalizing also matches whatever normalizes to the same."""
    if new.pipeline is None or new.pipeline.normalizer is None:
        return
    tokens = {id_: token for id_, token in new.added.items() if token.normalized}
    forms = normalized(new.pipeline, [token.text for token in tokens.values()])
    sharing: dict[str, list[str]] = {}
    for token, form in zip(tokens.values(), forms, strict=True):
        sharing.setdefault(form, []).append(token.text)
    for (id_, token), form in zip(tokens.items(), forms, strict=True):
        was = old.added.get(id_)
        if was and was.normalized and was.text == token.text:
            continue
        becomes, way = (
            f"normalizes to {quote(form)}",
            "Leave its normalized flag off, as special tokens do",
        )
        if len(sharing[form]) > 1:
            raise EditError(
                f"Each of {quoted(sharing[form])} {becomes}, so the id that text gets would be "
                f"left to chance. {way}, or keep one."
            )
        if form != token.text and form.isspace():
            raise EditError(f"{quote(token.text)} {becomes}, so it would match every space. {way}.")
        if form != token.text and not promote and new.base.id_of(form) not in (None, id_):
            raise EditError(
                f"{quote(token.text)} {becomes}, an ordinary token, and would take its place in "
                f"all text. {way}, unless you mean that.",
                remedy="promote",
            )


def resolve(
    state: State, token: Any, missing: type[TokviewError] = EditError, advice: str = ""
) -> int:
    """The id of an existing token, given as its text or its id."""
    if isinstance(token, str):
        check_unicode("The token", token)
        if (id_ := state.id_of(token)) is None:
            hint = _stored_as(state, token) or did_you_mean(token, state.added_ids)
            raise missing(f"{quote(token)} is not in the vocabulary.{hint or advice}")
        return id_
    id_ = built_in(token)
    if type(id_) is not int:
        kind = "an AddedToken" if isinstance(token, Added) else type(token).__name__
        raise InputError(f"A token is a str or an id, not {kind}: {quote(token)}.")
    if state.token(id_) is None:
        raise missing(f"No token has id {id_}; the ids end at {state.span - 1}.")
    return id_


def _stored_as(state: State, text: str) -> str:
    """People type " the" for the token that is stored as "Ġthe" or "▁the"."""
    spellings = (text.replace(" ", space) for space in "Ġ▁")
    found = next((one for one in spellings if state.id_of(one) is not None), None)
    return f" Did you mean {quote(found)}?" if found else ""


def text_of(state: State, token: Any) -> str:
    return state.token(resolve(state, token)) or ""


def check_flags(flags: Mapping[str, Any]) -> None:
    for name, value in flags.items():
        if name not in FLAGS:
            raise InputError(
                f"{quote(name)} is not a flag. The flags are {', '.join(FLAGS)}."
                + did_you_mean(name, FLAGS)
            )
        check_bool(name, value)


def check_bool(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be True or False, not {quote(value)}.")


def known_words(snapshot: Snapshot, texts: Sequence[str]) -> dict[str, int]:
    """The texts that already encode to one ordinary token, alone or after a space, or are one."""
    state = snapshot.state
    texts = [text for text in texts if text not in state.added_ids]
    found = state.base.ids_of(texts)
    for space in (" ", "") if texts and snapshot.can("encode") else ():
        encoded = calls.encode_many(
            snapshot, [space + text for text in texts], add_special_tokens=False
        )
        for text, ids in zip(texts, encoded, strict=True):
            if len(ids) == 1 and ids[0] not in state.added and ids[0] != state.base.unknown_id:
                found[text] = ids[0]
    return found


def needs_promotion(ordinary: Mapping[str, int]) -> EditError:
    if len(ordinary) == 1:
        [(text, id_)] = ordinary.items()
        return EditError(
            f"{quote(text)} is an ordinary token (id {id_}). Making it an added token changes how "
            "all text that contains it is split.",
            remedy="promote",
        )
    return EditError(
        f"There are {len(ordinary):,} ordinary tokens among these: {quoted(ordinary, 8)}. Making "
        "them added tokens changes how all text that contains one is split.",
        remedy="promote",
    )


def listed(state: State, texts: Sequence[str]) -> tuple[str, ...]:
    """The extras with `texts` among them, so that `all_special_tokens` has them."""
    known = {*state.extras, *state.roles.values()}
    return extras_with(state.extras, [text for text in texts if text not in known])
