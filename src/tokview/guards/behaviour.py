"""Whether a change did more than it says, seen in how the user's own object treats text."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tokview.backends import calls
from tokview.backends.compat.classes import check_timestamps, has_right_timestamps
from tokview.backends.driver import Driver
from tokview.backends.library_errors import failing_as
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import EditError, InputError
from tokview.core.phrases import quote
from tokview.core.state import State
from tokview.diffing.probes import TEXTS, Failure, attempt, probe, splits_at_random

_VOCABULARY_SAMPLES = 6
_TOKENS_A_SAMPLE = 4
_NEW_TOKENS_TRIED = 3


class Reading(NamedTuple):
    """What one text gives. Each part is a `Failure` where the tokenizer raises."""

    ids: Any
    with_special_tokens: Any
    decoded: Any


class Behaviour:
    """Made before a change. `check_kept` then refuses one that reached other text."""

    def __init__(self, driver: Driver, before: Snapshot) -> None:
        self._driver, self._before = driver, before.state
        self._readings = self._read(before, [*TEXTS, *_own_words(before.state)])
        self._had_timestamps = has_right_timestamps(driver.tok)

    def _read(self, snapshot: Snapshot, texts: Iterable[str]) -> dict[str, Reading]:
        encode = calls.encoder_in_place(self._driver.tok, snapshot)
        readings = {}
        for text in texts:
            ids, decoded = probe(_refusing(encode, text, False), self._decode)
            whole = attempt(_refusing(encode, text, True))
            # Some classes put a role's id there without asking if it is set.
            if not isinstance(whole, Failure) and None in whole:
                whole = Failure(f"None among the ids {quote(whole)}")
            readings[text] = Reading(ids, whole, decoded)
        return readings

    def _decode(self, ids: list[int]) -> Any:
        return _refusing(self._driver.tok.decode, ids)()

    def check_kept(self, after: Snapshot) -> None:
        old, new = self._before, after.state
        for text, now in self._read(after, self._readings).items():
            was = self._readings[text]
            for part, before, later in zip(Reading._fields, was, now, strict=True):
                if before == later or isinstance(before, Failure):
                    continue
                if isinstance(later, Failure) or not (
                    _concerns(old, new, text, part, was, now) or splits_at_random(after)
                ):
                    verb = "decode" if part == "decoded" else "encode"
                    raise EditError(
                        f"Nothing was changed, because {after.class_name} would then {verb} "
                        f"other text differently: {quote(text)} gives {quote(before)} now, and "
                        f"would give {quote(later)}."
                    )
        self._check_new_tokens(after)
        if self._had_timestamps:
            check_timestamps(self._driver.tok)

    def _check_new_tokens(self, after: Snapshot) -> None:
        tok, old, new = self._driver.tok, self._before, after.state
        for id_ in list(new.added)[-_NEW_TOKENS_TRIED:]:
            text = new.added[id_].text
            if old.token(id_) == text:
                continue
            found = attempt(_refusing(tok.convert_tokens_to_ids, text))
            if found != id_:
                raise EditError(
                    f"Nothing was changed, because {after.class_name} looks tokens up in its own "
                    f"way: {quote(text)} would give {quote(found)}, not {id_}."
                )


def _refusing(call: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Wraps a call of the user's own object, so that whatever it raises becomes a refusal."""

    def wrapped() -> Any:
        with failing_as(InputError, "The tokenizer raised"):
            return call(*arguments)

    return wrapped


def _own_words(state: State) -> list[str]:
    """Ordinary tokens run together, since a tokenizer for proteins or music knows no English."""
    base, spelling = state.base, state.spelling
    step = max(1, base.span // (_VOCABULARY_SAMPLES * _TOKENS_A_SAMPLE))
    ids = [id_ for id_ in range(0, base.span, step) if id_ not in state.added]
    tokens = [
        token.replace(spelling.space or " ", " ") for id_ in ids if (token := base.token(id_))
    ]
    starts = range(0, len(tokens), _TOKENS_A_SAMPLE)
    return ["".join(tokens[start : start + _TOKENS_A_SAMPLE]) for start in starts]


def _concerns(old: State, new: State, text: str, part: str, was: Reading, now: Reading) -> bool:
    ids = {id_ for id_, _ in old.added.items() ^ new.added.items()}
    moved = [r for r in {*old.roles, *new.roles} if old.role_id(r) != new.role_id(r)]
    ids |= {id_ for r in moved for s in (old, new) if (id_ := s.role_id(r)) is not None}
    if old.settings["split_special_tokens"] != new.settings["split_special_tokens"]:
        ids |= set(filter(new.is_special, new.added))
    names = {name.casefold() for id_ in ids for s in (old, new) if (name := s.token(id_))}
    used = {id_ for r in (was, now) if not isinstance(r.ids, Failure) for id_ in r.ids}
    if ids & used or any(name in text.casefold() for name in names):
        return True
    is_regrown = old.base.origin is not new.base.origin
    if is_regrown and any(old.token(id_) != new.token(id_) for id_ in used):
        # Learned tokens may split text anew, but only an unknown character may decode anew.
        return part != "decoded" or (old.base.unknown_id or old.role_id("unk_token")) in used
    if part == "with_special_tokens":
        return bool(moved) or old.layout != new.layout
    setting = "clean_up_tokenization_spaces"
    return part == "decoded" and old.settings[setting] != new.settings[setting]
