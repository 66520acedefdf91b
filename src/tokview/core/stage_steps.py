"""The steps that the pipeline's five settings stand for, as changes to a `Pipeline`'s JSON.

Each function does what usually works. Its caller tries the result, and refuses if it does not.
"""

import json
from dataclasses import replace
from typing import Any

from tokview.core.errors import EditError
from tokview.core.pipeline import SEQUENCE_KEYS, Pipeline

Step = dict[str, Any]
UNICODE_FORMS = ("NFC", "NFD", "NFKC", "NFKD")
#: The last step puts back together what has lost nothing, such as a Korean syllable.
_STRIPPING: list[Step] = [{"type": "NFD"}, {"type": "StripAccents"}, {"type": "NFC"}]
#: After ByteLevel, the step Digits would take the symbols of some bytes, such as ², for digits.
ASCII_DIGITS: Step = {
    "type": "Split",
    "pattern": {"Regex": "[0-9]"},
    "behavior": "Isolated",
    "invert": False,
}
_STRIP_SPACE: Step = {"type": "Strip", "content": " ", "start": 1, "stop": 0}


def _with_steps(pipeline: Pipeline, stage: str, steps: list[Step]) -> Pipeline:
    if steps == pipeline.steps(stage):
        return pipeline
    whole = steps[0] if len(steps) == 1 else {"type": "Sequence", SEQUENCE_KEYS[stage]: steps}
    written: dict[str, Any] = {stage: json.dumps(whole) if steps else None}
    return replace(pipeline, **written)


def _without(steps: list[Step], *kinds: str) -> list[Step]:
    return [step for step in steps if step["type"] not in kinds]


def _find(steps: list[Step], kind: str) -> Step | None:
    return next((step for step in steps if step["type"] == kind), None)


def _split_off_stripping(pipeline: Pipeline) -> tuple[list[Step], list[Step]]:
    """Gives the steps that `set_strip_accents` has put first, if any, and the others."""
    steps = pipeline.steps("normalizer")
    size = len(_STRIPPING) if steps[: len(_STRIPPING)] == _STRIPPING else 0
    return steps[:size], steps[size:]


def set_lowercase(pipeline: Pipeline, wanted: bool) -> Pipeline:
    stripping, steps = _split_off_stripping(pipeline)
    steps = _without(steps, "Lowercase")
    if bert := _find(steps, "BertNormalizer"):
        if bert["strip_accents"] is None:  # It would follow the case.
            bert["strip_accents"] = bert["lowercase"]
        bert["lowercase"] = wanted
    elif wanted:
        before_bytes = len(_without(steps, "ByteLevel"))
        steps.insert(before_bytes, {"type": "Lowercase"})
    return _with_steps(pipeline, "normalizer", stripping + steps)


def set_strip_accents(pipeline: Pipeline, wanted: bool) -> Pipeline:
    _, steps = _split_off_stripping(pipeline)
    steps = _without(steps, "StripAccents")
    if bert := _find(steps, "BertNormalizer"):
        bert["strip_accents"] = wanted
    elif wanted:
        steps = _STRIPPING + steps
    return _with_steps(pipeline, "normalizer", steps)


def read_unicode_form(pipeline: Pipeline) -> str | None:
    _, steps = _split_off_stripping(pipeline)
    forms = [step["type"] for step in steps if step["type"] in UNICODE_FORMS]
    return forms[-1] if forms else None


def set_unicode_form(pipeline: Pipeline, wanted: str | None) -> Pipeline:
    stripping, steps = _split_off_stripping(pipeline)
    if _find(steps, "Precompiled"):
        raise EditError("Its SentencePiece character map decides the Unicode form.")
    if _find(steps, "StripAccents"):  # It needs the form that is about to go.
        stripping = _STRIPPING
    steps = _without(steps, "StripAccents", *UNICODE_FORMS)
    form = [{"type": wanted}] if wanted else []
    return _with_steps(pipeline, "normalizer", stripping + form + steps)


def set_split_digits(pipeline: Pipeline, wanted: bool) -> Pipeline:
    steps = [step for step in pipeline.steps("pre_tokenizer") if step != ASCII_DIGITS]
    steps = _without(steps, "Digits")
    if wanted:  # Last, or a step that puts a space in front would do so for each digit.
        is_byte_level = _find(steps + pipeline.steps("normalizer"), "ByteLevel")
        steps.append(
            ASCII_DIGITS if is_byte_level else {"type": "Digits", "individual_digits": True}
        )
    return _with_steps(pipeline, "pre_tokenizer", steps)


def set_prefix_space(pipeline: Pipeline, wanted: bool) -> Pipeline:
    steps = pipeline.steps("pre_tokenizer")
    marker = _find(steps, "ByteLevel") or _find(steps, "Metaspace")
    if marker is None:
        return _set_prepending(pipeline, wanted)
    is_first = marker is steps[0]
    if marker["type"] == "ByteLevel":
        if wanted and not is_first:
            raise EditError("It splits the text first, so the space would go before every piece.")
        marker["add_prefix_space"] = wanted
        return _set_offset_trimming(_with_steps(pipeline, "pre_tokenizer", steps), wanted)
    if _find(steps, "WhitespaceSplit"):
        raise EditError("It drops the spaces, and then marks every word, the first one too.")
    scheme = "always" if marker.get("split", True) and is_first else "first"
    marker["prepend_scheme"] = scheme if wanted else "never"
    pipeline = _with_steps(pipeline, "pre_tokenizer", steps)
    return _set_space_decoding(pipeline, marker["prepend_scheme"])


def _set_offset_trimming(pipeline: Pipeline, adds_space: bool) -> Pipeline:
    """Tells a step that trims spaces from offsets whether the first space is the text's own."""
    steps = pipeline.steps("post_processor")
    for step in steps:
        if step.get("trim_offsets"):
            step["add_prefix_space"] = adds_space
    return _with_steps(pipeline, "post_processor", steps)


def _set_prepending(pipeline: Pipeline, wanted: bool) -> Pipeline:
    """Sets the space of a tokenizer whose normalizer marks spaces, as Llama 2's does."""
    stripping, steps = _split_off_stripping(pipeline)
    spaces = [step for step in steps if step.get("pattern") == {"String": " "}]
    if not spaces or not spaces[0].get("content", "").strip():
        raise EditError("Its tokens do not begin with a space, so one in front changes nothing.")
    steps = _without(steps, "Prepend")
    if wanted:
        steps.insert(steps.index(spaces[0]), {"type": "Prepend", "prepend": spaces[0]["content"]})
    pipeline = _with_steps(pipeline, "normalizer", stripping + steps)
    return _set_space_decoding(pipeline, "always" if wanted else "never")


def _set_space_decoding(pipeline: Pipeline, scheme: str) -> Pipeline:
    """Has the decoder take off a first space only if encoding puts one there."""
    steps = [step for step in pipeline.steps("decoder") if step != _STRIP_SPACE]
    if metaspace := _find(steps, "Metaspace"):
        metaspace["prepend_scheme"] = scheme
    elif scheme != "never" and _find(steps, "Fuse"):
        steps.append(_STRIP_SPACE)
    return _with_steps(pipeline, "decoder", steps)
