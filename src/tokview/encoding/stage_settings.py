"""The pipeline's five settings: their values, how to change one, and what that does to text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.backends.stages import (
    make_backend,
    normalize_texts,
    read_backend_pipeline,
    split_model_words,
)
from tokview.core import stage_steps
from tokview.core.errors import EditError, InputError
from tokview.core.phrases import join_phrases, quote, quote_all
from tokview.core.pipeline import Pipeline
from tokview.core.report import Outline, Report
from tokview.core.state import State
from tokview.encoding.round_trip import find_dropped_positions

_DIGITS = "12345"
#: Words that a vocabulary may know only in the form that its stages give them.
_WORDS = ("Hello", "WORLD", "café", "naïve", "Привет", "한국어", "ﬁne", "２", "e\u0301", _DIGITS)
_MARKS_GO = "Hindi and Thai lose vowel signs too, and Japanese its voicing marks."


class _Setting(NamedTuple):
    read: Callable[[Pipeline], Any]
    write: Callable[[Pipeline, Any], Pipeline]
    #: A text that shows what it does.
    sample: str
    #: The argument by which a tokenizer's class builds it again on loading.
    class_key: str | None = None


def _split(pipeline: Pipeline, text: str) -> list[str]:
    return split_model_words(make_backend(pipeline), text)


def _lowers_case(pipeline: Pipeline) -> bool:
    return normalize_texts(pipeline, ["Q"]) == normalize_texts(pipeline, ["q"])


def _strips_accents(pipeline: Pipeline) -> bool:
    return normalize_texts(pipeline, ["é"]) == normalize_texts(pipeline, ["e"])


def _splits_digits(pipeline: Pipeline) -> bool:
    return sum(any(digit in word for digit in _DIGITS) for word in _split(pipeline, _DIGITS)) == 5


def _adds_prefix_space(pipeline: Pipeline) -> bool:
    return "".join(_split(pipeline, "q")).endswith(("Ġq", "▁q", " q"))


SETTINGS = {
    "lowercase": _Setting(_lowers_case, stage_steps.set_lowercase, "Hello World", "do_lower_case"),
    "strip_accents": _Setting(
        _strips_accents, stage_steps.set_strip_accents, "naïve café", "strip_accents"
    ),
    "unicode_form": _Setting(
        stage_steps.read_unicode_form, stage_steps.set_unicode_form, "ﬁne ２ café cafe\u0301"
    ),
    "split_digits": _Setting(_splits_digits, stage_steps.set_split_digits, "in 2048"),
    "add_prefix_space": _Setting(
        _adds_prefix_space, stage_steps.set_prefix_space, "Hello", "add_prefix_space"
    ),
}


@dataclass(frozen=True, repr=False)
class StageEffect(Report):
    """What other settings of the pipeline would do to a text."""

    text: str
    #: Its tokens as they are stored, now and with the settings.
    before: list[str]
    after: list[str]
    #: Names text that would become unknown, or lose its meaning. Empty if the samples show none.
    warning: str

    def _outline(self) -> Outline:
        title = f"{quote(self.text)} is split as before"
        if self.before != self.after:
            title = f"{quote(self.text)} goes from {self.before} to {self.after}"
        return Outline(title, [self.warning] if self.warning else [])


def _get_pipeline(state: State) -> Pipeline:
    pipeline = state.pipeline
    if pipeline is None:
        raise EditError("Only a Rust-backed tokenizer has stages that can be changed.")
    if pipeline.custom:
        raise EditError(f"Its {join_phrases(pipeline.custom)} is Python code, which is not read.")
    return pipeline


def read_stage_settings(state: State) -> dict[str, Any]:
    """Finds out each setting by what the stages do. There are none for stages in Python."""
    pipeline = state.pipeline
    if pipeline is None or pipeline.custom:
        return {}
    return {name: setting.read(pipeline) for name, setting in SETTINGS.items()}


def with_stage_setting(state: State, name: str, value: Any) -> State:
    """Gives the state with one setting changed, and refuses unless just that one changes."""
    allowed = (*stage_steps.UNICODE_FORMS, None) if name == "unicode_form" else (True, False)
    if not any(type(value) is type(one) and value == one for one in allowed):
        raise InputError(f"{name} must be one of {list(allowed)}, not {quote(value)}.")
    old = _get_pipeline(state)
    before = read_stage_settings(state)
    if before[name] == value:
        return state
    # Through the library, so that the stages are written as a backend reports them.
    pipeline = read_backend_pipeline(make_backend(SETTINGS[name].write(old, value)))
    changed = replace(state, pipeline=pipeline)
    if read_stage_settings(changed) != {**before, name: value}:
        raise EditError(
            "That is built into its splitting pattern or its character map, and cannot be "
            "changed alone."
        )
    return replace(changed, options=_follow_stages(changed))


def _follow_stages(state: State) -> dict[str, Any]:
    """Gives the class's options with those in step from which it builds its stages on loading."""
    assert state.pipeline is not None
    options = dict(state.options)
    for setting in SETTINGS.values():
        if setting.class_key is not None and setting.class_key in options:
            options[setting.class_key] = setting.read(state.pipeline)
    return options


def find_effect(snapshot: Snapshot, before: State, after: State, text: str) -> StageEffect:
    """Shows what a change of the stages does to a text, and which words become unknown."""
    old = snapshot if before is snapshot.state else snapshot.in_state(before)
    new = snapshot.in_state(after)
    words = dict.fromkeys([*text.split(), *_WORDS])
    lost = [word for word in words if _is_lost(new, word) and not _is_lost(old, word)]
    harms = []
    if lost:
        harms.append(f"Text such as {quote_all(lost, 3)} becomes unknown to the vocabulary.")
    if _strips_accents(_get_pipeline(after)) and not _strips_accents(_get_pipeline(before)):
        harms.append(_MARKS_GO)
    return StageEffect(text, _tokenize(old, text), _tokenize(new, text), " ".join(harms))


def preview_stage_settings(
    snapshot: Snapshot, settings: Mapping[str, Any], text: str | None
) -> StageEffect:
    """Tries settings on a text, or else on their own samples."""
    snapshot.require("encode", InputError)
    if unknown := [name for name in settings if name not in SETTINGS]:
        raise InputError(f"{quote(unknown[0])} is not one of {', '.join(SETTINGS)}.")
    state = snapshot.state
    for name, value in settings.items():
        state = with_stage_setting(state, name, value)
    sample = " ".join(SETTINGS[name].sample for name in settings)
    return find_effect(snapshot, snapshot.state, state, sample if text is None else text)


def _tokenize(snapshot: Snapshot, text: str) -> list[str]:
    [ids] = calls.encode_many(snapshot, [text], add_special_tokens=False)
    return [snapshot.state.token(id_) or "" for id_ in ids]


def _is_lost(snapshot: Snapshot, word: str) -> bool:
    """Tells whether a word gets the unknown token, loses a letter, or cannot be encoded."""
    try:
        encoded = calls.encode(snapshot, word, add_special_tokens=False)
    except InputError:
        return True
    if snapshot.unknown_id() in encoded.ids:
        return True
    dropped = find_dropped_positions(snapshot, word, encoded.offsets or ())
    return any(word[position].isalnum() for position in dropped)
