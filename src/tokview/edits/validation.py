"""The refusals that several edits share."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokview.backends import calls
from tokview.backends.compat.classes import append_extras
from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import normalize_texts
from tokview.core.errors import EditError, InputError, TokviewError
from tokview.core.limits import MAX_EDIT_CHARS, MAX_TOKEN_CHARS, check_limit, check_unicode
from tokview.core.phrases import quote, quote_all, suggest_closest
from tokview.core.state import FLAGS, Added, State
from tokview.edits.edit import to_built_in
from tokview.edits.token_lists import TOO_LARGE


def check_new_names(state: State, texts: Sequence[str]) -> None:
    """Refuses names that are no text, are too long, or are empty before or after normalizing."""
    for number, text in enumerate(texts, 1):
        if isinstance(text, str) and text.isascii():
            continue
        if isinstance(text, Added):
            raise InputError(
                f"Token {number} is an AddedToken. Only add() takes those; pass its text."
            )
        check_unicode(f"Token {number}", text)
    check_limit(TOO_LARGE, sum(map(len, texts)), MAX_EDIT_CHARS)
    if "" in texts:
        raise EditError(
            f"Token {texts.index('') + 1} of {len(texts)} is the empty token ''. It would get no "
            "id, and put None in all_special_ids."
        )
    check_limit("The length of a token", max(map(len, texts), default=0), MAX_TOKEN_CHARS)
    after = normalize_texts(state.pipeline, list(texts))
    if "" in after:
        raise EditError(
            f"{quote(texts[after.index('')])} is empty once the tokenizer's normalizer has run. "
            "Such a token can make all text split letter by letter."
        )


def check_normalized_forms(old: State, new: State, *, promote: bool = False) -> None:
    """Refuses a normalized token, new or in a new form, that would take the place of other text.

    Such a token also matches whatever normalizes to the same.
    """
    if new.pipeline is None or new.pipeline.normalizer is None:
        return
    tokens = {id_: token for id_, token in new.added.items() if token.normalized}
    texts = [token.text for token in tokens.values()]
    forms = normalize_texts(new.pipeline, texts)
    old_forms = forms if old.pipeline == new.pipeline else normalize_texts(old.pipeline, texts)
    sharing: dict[str, list[str]] = {}
    for token, form in zip(tokens.values(), forms, strict=True):
        sharing.setdefault(form, []).append(token.text)
    for (id_, token), form, old_form in zip(tokens.items(), forms, old_forms, strict=True):
        before = old.added.get(id_)
        if before and before.normalized and before.text == token.text and form == old_form:
            continue
        becomes = f"normalizes to {quote(form)}"
        advice = "Leave its normalized flag off, as special tokens do"
        if len(sharing[form]) > 1:
            raise EditError(
                f"Each of {quote_all(sharing[form])} {becomes}, so the id that text gets would be "
                f"left to chance. {advice}, or keep one."
            )
        if form == token.text:
            continue
        if not form:
            raise EditError(f"{quote(token.text)} {becomes}, so it would match anywhere. {advice}.")
        if form.isspace():
            raise EditError(
                f"{quote(token.text)} {becomes}, so it would match every space. {advice}."
            )
        if not promote and new.base.id_of(form) not in (None, id_):
            raise EditError(
                f"{quote(token.text)} {becomes}, an ordinary token, and would take its place in "
                f"all text. {advice}, unless you mean that.",
                remedy="promote",
            )


def resolve_token(
    state: State, token: Any, missing: type[TokviewError] = EditError, advice: str = ""
) -> int:
    """Gives the id of a token, from its text or its id. Raises `missing` if there is none."""
    if isinstance(token, str):
        check_unicode("The token", token)
        id_ = state.id_of(token)
        if id_ is None:
            hint = _suggest_stored_form(state, token) or suggest_closest(token, state.added_ids)
            raise missing(f"{quote(token)} is not in the vocabulary.{hint or advice}")
        return id_
    id_ = to_built_in(token)
    if type(id_) is not int:
        kind = "an AddedToken" if isinstance(token, Added) else type(token).__name__
        raise InputError(f"A token is a str or an id, not {kind}: {quote(token)}.")
    if state.token(id_) is None:
        raise missing(f"No token has id {id_}; the ids end at {state.span - 1}.")
    return id_


def _suggest_stored_form(state: State, text: str) -> str:
    """Suggests "Ġthe" or "▁the" to someone who typed " the"."""
    spellings = (text.replace(" ", space) for space in "Ġ▁")
    found = next((spelling for spelling in spellings if state.id_of(spelling) is not None), None)
    return f" Did you mean {quote(found)}?" if found else ""


def resolve_text(state: State, token: Any) -> str:
    """Gives the text of an existing token, from its text or its id."""
    return state.token(resolve_token(state, token)) or ""


def check_flags(flags: Mapping[str, Any]) -> None:
    """Refuses a name that is no flag, and a value that is no bool."""
    for name, value in flags.items():
        if name not in FLAGS:
            raise InputError(
                f"{quote(name)} is not a flag. The flags are {', '.join(FLAGS)}."
                + suggest_closest(name, FLAGS)
            )
        check_bool(name, value)


def check_bool(name: str, value: object) -> None:
    """Refuses anything but True and False."""
    if not isinstance(value, bool):
        raise InputError(f"{name} must be True or False, not {quote(value)}.")


def find_known_words(snapshot: Snapshot, texts: Sequence[str]) -> dict[str, int]:
    """Finds the texts that are an ordinary token, or encode to one alone or after a space."""
    state = snapshot.state
    texts = [text for text in texts if text not in state.added_ids]
    found = state.base.ids_of(texts)
    if not texts or not snapshot.can("encode"):
        return found
    for space in (" ", ""):
        spaced = [space + text for text in texts]
        encoded = calls.encode_many(snapshot, spaced, add_special_tokens=False)
        for text, ids in zip(texts, encoded, strict=True):
            if len(ids) == 1 and ids[0] not in state.added and ids[0] != state.base.unknown_id:
                found[text] = ids[0]
    return found


def make_promotion_error(ordinary: Mapping[str, int]) -> EditError:
    """Makes the refusal for ordinary tokens that an edit would turn into added ones."""
    if len(ordinary) == 1:
        [(text, id_)] = ordinary.items()
        return EditError(
            f"{quote(text)} is an ordinary token (id {id_}). Making it an added token changes how "
            "all text that contains it is split.",
            remedy="promote",
        )
    return EditError(
        f"There are {len(ordinary):,} ordinary tokens among these: "
        f"{quote_all(ordinary, 8)}. Making "
        "them added tokens changes how all text that contains one is split.",
        remedy="promote",
    )


def add_to_extras(state: State, texts: Sequence[str]) -> tuple[str, ...]:
    """Gives the extras with `texts` among them, so that `all_special_tokens` has them."""
    known = {*state.extras, *state.roles.values()}
    return append_extras(state.extras, [text for text in texts if text not in known])
