"""Refuses a change that does more than it says, by how the user's own object treats text."""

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
from tokview.diffing.probes import PROBE_TEXTS, Failure, is_splitting_random, probe, try_call

_VOCABULARY_SAMPLES = 6
_TOKENS_PER_SAMPLE = 4
_NEW_TOKENS_TRIED = 3


class _Sample(NamedTuple):
    """What one text gives. Each part is a `Failure` where the tokenizer raises."""

    ids: Any
    with_special_tokens: Any
    decoded: Any


class BehaviourGuard:
    """How a tokenizer treats sample texts. It is made before a change, and checked after it."""

    def __init__(self, driver: Driver, before: Snapshot) -> None:
        self._driver = driver
        self._before = before.state
        self._samples = self._take_samples(before, [*PROBE_TEXTS, *_make_up_words(before.state)])
        self._had_timestamps = has_right_timestamps(driver.tok)

    def check_kept(self, after: Snapshot) -> None:
        """Refuses a change that has reached text which it is not about."""
        for text, new_sample in self._take_samples(after, self._samples).items():
            self._check_text(after, text, self._samples[text], new_sample)
        self._check_new_tokens(after)
        if self._had_timestamps:
            check_timestamps(self._driver.tok)

    def _take_samples(self, snapshot: Snapshot, texts: Iterable[str]) -> dict[str, _Sample]:
        encode = calls.make_in_place_encoder(self._driver.tok, snapshot)
        samples = {}
        for text in texts:
            ids, decoded = probe(_guard_call(encode, text, False), self._decode)
            with_special_tokens = try_call(_guard_call(encode, text, True))
            # Some classes put a role's id there without asking if it is set.
            if not isinstance(with_special_tokens, Failure) and None in with_special_tokens:
                with_special_tokens = Failure(f"None among the ids {quote(with_special_tokens)}")
            samples[text] = _Sample(ids, with_special_tokens, decoded)
        return samples

    def _decode(self, ids: list[int]) -> Any:
        return _guard_call(self._driver.tok.decode, ids)()

    def _check_text(
        self, after: Snapshot, text: str, old_sample: _Sample, new_sample: _Sample
    ) -> None:
        for part, old, new in zip(_Sample._fields, old_sample, new_sample, strict=True):
            if old == new or isinstance(old, Failure):
                continue
            if not isinstance(new, Failure):
                used_ids = _collect_ids(old_sample, new_sample)
                is_expected = _is_expected(self._before, after.state, text, part, used_ids)
                if is_expected or is_splitting_random(after):
                    continue
            verb = "decode" if part == "decoded" else "encode"
            raise EditError(
                f"Nothing was changed, because {after.class_name} would then {verb} "
                f"other text differently: {quote(text)} gives {quote(old)} now, and "
                f"would give {quote(new)}."
            )

    def _check_new_tokens(self, after: Snapshot) -> None:
        """Refuses new tokens that the object's own lookup does not find at their ids."""
        added = after.state.added
        for id_ in list(added)[-_NEW_TOKENS_TRIED:]:
            text = added[id_].text
            if self._before.token(id_) == text:
                continue
            found = try_call(_guard_call(self._driver.tok.convert_tokens_to_ids, text))
            if found != id_:
                raise EditError(
                    f"Nothing was changed, because {after.class_name} looks tokens up in its own "
                    f"way: {quote(text)} would give {quote(found)}, not {id_}."
                )


def _guard_call(call: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Wraps a call of the user's own object, so that whatever it raises becomes a refusal."""

    def wrapped() -> Any:
        with failing_as(InputError, "The tokenizer raised"):
            return call(*arguments)

    return wrapped


def _make_up_words(state: State) -> list[str]:
    """Runs ordinary tokens together, since a tokenizer for proteins or music knows no English."""
    base = state.base
    space = state.spelling.space or " "
    step = max(1, base.span // (_VOCABULARY_SAMPLES * _TOKENS_PER_SAMPLE))
    tokens = []
    for id_ in range(0, base.span, step):
        token = base.token(id_)
        if token and id_ not in state.added:
            tokens.append(token.replace(space, " "))
    starts = range(0, len(tokens), _TOKENS_PER_SAMPLE)
    return ["".join(tokens[start : start + _TOKENS_PER_SAMPLE]) for start in starts]


def _collect_ids(*samples: _Sample) -> set[int]:
    ids: set[int] = set()
    for sample in samples:
        if not isinstance(sample.ids, Failure):
            ids.update(sample.ids)
    return ids


def _is_expected(old: State, new: State, text: str, part: str, used_ids: set[int]) -> bool:
    """Tells whether the change from `old` to `new` explains a difference in a part of a sample.

    `used_ids` are those that the text was encoded to, before the change or after it.
    """
    roles = {*old.roles, *new.roles}
    moved_roles = [role for role in roles if old.role_id(role) != new.role_id(role)]
    changed_ids = _find_changed_ids(old, new, moved_roles)
    if changed_ids & used_ids:
        return True
    if _is_any_in_text(old, changed_ids, text) or _is_any_in_text(new, changed_ids, text):
        return True
    is_regrown = old.base.origin is not new.base.origin
    if is_regrown and any(old.token(id_) != new.token(id_) for id_ in used_ids):
        # Learned tokens may split text anew, but only an unknown character may decode anew.
        unknown_id = old.base.unknown_id or old.role_id("unk_token")
        return part != "decoded" or unknown_id in used_ids
    if part == "with_special_tokens":
        return bool(moved_roles) or old.affixes != new.affixes
    setting = "clean_up_tokenization_spaces"
    return part == "decoded" and old.settings[setting] != new.settings[setting]


def _find_changed_ids(old: State, new: State, moved_roles: list[str]) -> set[int]:
    """Finds the ids whose token, flags or role differ, or that are matched in another way."""
    ids = {id_ for id_, _ in old.added.items() ^ new.added.items()}
    for role in moved_roles:
        for id_ in (old.role_id(role), new.role_id(role)):
            if id_ is not None:
                ids.add(id_)
    if old.settings["split_special_tokens"] != new.settings["split_special_tokens"]:
        ids.update(id_ for id_ in new.added if new.is_special(id_))
    return ids


def _is_any_in_text(state: State, ids: set[int], text: str) -> bool:
    """Tells whether the text holds the token of one of these ids, in any case."""
    folded = text.casefold()
    return any(token.casefold() in folded for token in map(state.token, ids) if token)
