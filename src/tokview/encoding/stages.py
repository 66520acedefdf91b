"""A tokenizer's stages in plain words, each with a text as it leaves that stage."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.limits import MAX_QUERY_CHARS, check_limit, check_unicode
from tokview.core.phrases import count, quote, quote_all
from tokview.core.pipeline import Pipeline
from tokview.core.report import Outline, Report
from tokview.core.stage_steps import ASCII_DIGITS, Step
from tokview.core.state import State
from tokview.encoding.explain import HOW_MODELS_SPLIT, explain
from tokview.encoding.stage_settings import read_stage_settings
from tokview.formats.hf.file_state import OriginJson

_NOTHING = "Leaves the text as it is."
_IN_PYTHON = "It is Python code, which tokview does not read."
_NAMES = {
    "normalizer": "Normalizer",
    "pre_tokenizer": "Pre-tokenizer",
    "model": "Model",
    "post_processor": "Post-processor",
    "decoder": "Decoder",
}


class StageVersion(NamedTuple):
    """What a stage does, and what it makes of the text."""

    #: A sentence for each of its steps.
    steps: list[str]
    #: One text for the normalizer and the decoder, and else the pieces or tokens. None if unknown.
    output: list[str] | None


class Stage(NamedTuple):
    """One stage of the pipeline."""

    name: str
    steps: list[str]
    output: list[str] | None
    #: The stage as tokenizer.json has it, if that is another.
    in_file: StageVersion | None


@dataclass(frozen=True, repr=False)
class Stages(Report):
    """The stages from normalizer to decoder. Each has `name`, `steps`, `output` and `in_file`."""

    text: str | None
    stages: list[Stage]
    #: The values of the settings that `configure` takes. Empty if the stages are Python code.
    settings: dict[str, Any]

    def _outline(self) -> Outline:
        lines = []
        for stage in self.stages:
            lines += _write_version(stage.name, StageVersion(stage.steps, stage.output))
            if stage.in_file:
                lines += _write_version("  In tokenizer.json", stage.in_file)
        return Outline(
            "Pipeline" if self.text is None else f"Pipeline of {quote(self.text)}", lines
        )


def _write_version(name: str, version: StageVersion) -> list[str]:
    output = [] if version.output is None else [f"  → {' '.join(map(repr, version.output))}"]
    return [f"{name}: {' '.join(version.steps)}", *output]


def describe_pipeline(snapshot: Snapshot, text: str | None) -> Stages:
    """Describes the stages as they are loaded, and those of the file where they differ."""
    snapshot.require("encode", InputError)
    if text is not None:
        check_unicode("The text", text)
        check_limit("The length of a text to follow", len(text), MAX_QUERY_CHARS)
    state = snapshot.state
    live = _describe_stages(snapshot, text)
    in_file = live
    file = OriginJson.of(snapshot)
    if file and state.pipeline and file.pipeline != state.pipeline:
        in_file = _describe_stages(snapshot.in_state(replace(state, pipeline=file.pipeline)), text)
    stages = []
    for key, name in _NAMES.items():
        other = in_file[key] if in_file[key].steps != live[key].steps else None
        stages.append(Stage(name, *live[key], other))
    return Stages(text, stages, read_stage_settings(state))


def _describe_stages(snapshot: Snapshot, text: str | None) -> dict[str, StageVersion]:
    state = snapshot.state
    kind = f"{state.base.kind}, with {count(state.base.size, 'token')}."
    steps = {
        "normalizer": _describe_steps(state.pipeline, "normalizer", _NORMALIZERS),
        "pre_tokenizer": _describe_steps(state.pipeline, "pre_tokenizer", _PRE_TOKENIZERS),
        "model": [kind, *filter(None, [HOW_MODELS_SPLIT.get(state.base.kind)])],
        "post_processor": [_describe_affixes(state)],
        "decoder": _describe_steps(state.pipeline, "decoder", _DECODERS),
    }
    outputs = {} if text is None else _follow_text(snapshot, text)
    return {key: StageVersion(steps[key], outputs.get(key)) for key in steps}


def _follow_text(snapshot: Snapshot, text: str) -> dict[str, list[str]]:
    def name(ids: list[int]) -> list[str]:
        return [snapshot.state.token(id_) or "" for id_ in ids]

    ids = calls.encode_to_ids(snapshot, text)
    outputs = {"post_processor": name(ids), "decoder": [calls.decode(snapshot, ids)]}
    outputs["model"] = name(calls.encode_many(snapshot, [text], add_special_tokens=False)[0])
    if snapshot.can("offsets"):
        explanation = explain(snapshot, text, with_merges=False)
        outputs["normalizer"] = [explanation.normalized]
        outputs["pre_tokenizer"] = [piece.text for piece in explanation.pieces]
    return outputs


def _describe_affixes(state: State) -> str:
    affixes = state.affixes
    parts = [
        f"{quote_all(list(map(state.token, ids)))} {place} the text"
        for ids, place in ((affixes.prefix, "before"), (affixes.suffix, "after"))
        if ids
    ]
    return f"Puts {' and '.join(parts)}." if parts else "Adds no token."


Wording = dict[str, str | Callable[[Step], str]]


def _describe_steps(pipeline: Pipeline | None, stage: str, wording: Wording) -> list[str]:
    if pipeline is None or stage in pipeline.custom:
        return [_IN_PYTHON]
    sentences = []
    for step in pipeline.steps(stage):
        words = wording.get(step["type"], f"Runs the step {step['type']}.")
        sentences.append(words if isinstance(words, str) else words(step))
    nothing = "Joins the tokens with spaces." if stage == "decoder" else _NOTHING
    return sentences or [nothing]


def _write_pattern(step: Step) -> str:
    pattern = step["pattern"]
    return quote(pattern["String"]) if "String" in pattern else f"/{pattern['Regex']}/"


def _describe_replace(step: Step) -> str:
    return f"Replaces {_write_pattern(step)} by {quote(step['content'])}."


def _describe_bert(step: Step) -> str:
    strips = step["lowercase"] if step["strip_accents"] is None else step["strip_accents"]
    parts = {
        "Drops control characters.": step["clean_text"],
        "Puts spaces around Chinese characters.": step["handle_chinese_chars"],
        "Strips accents.": strips,
        "Turns capitals into lower case.": step["lowercase"],
    }
    return " ".join(sentence for sentence, is_on in parts.items() if is_on) or _NOTHING


def _describe_byte_level(step: Step) -> str:
    parts = {
        "Puts a space in front.": step["add_prefix_space"],
        "Splits into words, numbers and punctuation, as GPT-2 does.": step.get("use_regex", True),
        "Writes each byte as one symbol, so that a space becomes 'Ġ'.": True,
    }
    return " ".join(sentence for sentence, is_on in parts.items() if is_on)


def _describe_metaspace(step: Step) -> str:
    fronts = {"always": ", also in front of each piece", "first": ", and one in front of the text"}
    front = fronts.get(step.get("prepend_scheme", ""), "")
    splits = " Splits there." if step.get("split", True) else ""
    return f"Writes {quote(step['replacement'])} for each space{front}.{splits}"


def _describe_split(step: Step) -> str:
    if step == ASCII_DIGITS:
        return "Splits numbers into single digits."
    drops = step["behavior"] == "Removed" and not step["invert"]
    return f"Splits at {_write_pattern(step)}{', and drops that' if drops else ''}."


def _describe_digits(step: Step) -> str:
    return f"Splits numbers {'into single digits' if step['individual_digits'] else 'off'}."


_NORMALIZERS: Wording = {
    "BertNormalizer": _describe_bert,
    "ByteLevel": "Writes each byte as one symbol.",
    "Lowercase": "Turns capitals into lower case.",
    "NFC": "Joins letters with their accents (NFC).",
    "NFD": "Parts letters from their accents (NFD).",
    "NFKC": "Writes look-alikes such as ﬁ plainly, and joins letters with their accents (NFKC).",
    "NFKD": "Writes look-alikes such as ﬁ plainly, and parts letters from their accents (NFKD).",
    "Nmt": "Drops control characters, and turns odd spaces into plain ones.",
    "Precompiled": "Applies SentencePiece's character map, which is usually close to NFKC.",
    "Prepend": lambda step: f"Puts {quote(step['prepend'])} in front.",
    "Replace": _describe_replace,
    "Strip": "Strips whitespace from the text's ends.",
    "StripAccents": "Strips accents.",
}
_PRE_TOKENIZERS: Wording = {
    "BertPreTokenizer": "Splits at whitespace, and splits off each punctuation mark.",
    "ByteLevel": _describe_byte_level,
    "CharDelimiterSplit": lambda step: f"Splits at {quote(step['delimiter'])}.",
    "Digits": _describe_digits,
    "Metaspace": _describe_metaspace,
    "Punctuation": "Splits at punctuation.",
    "Split": _describe_split,
    "UnicodeScripts": "Splits where the script changes.",
    "Whitespace": "Splits into words and runs of punctuation, and drops whitespace.",
    "WhitespaceSplit": "Splits at whitespace, and drops it.",
}
_DECODERS: Wording = {
    "BPEDecoder": lambda step: f"Turns {quote(step['suffix'])} into a space.",
    "ByteFallback": "Turns tokens such as '<0xE2>' into bytes.",
    "ByteLevel": "Turns the symbols back into bytes.",
    "CTC": "Joins repeated tokens, and drops the blanks.",
    "Fuse": "Joins the tokens.",
    "Metaspace": lambda step: f"Turns {quote(step['replacement'])} back into a space.",
    "Replace": _describe_replace,
    "Strip": lambda step: f"Strips {quote(step['content'])} from the text's edge.",
    "WordPiece": lambda step: f"Puts a space before each token, unless it has {step['prefix']!r}.",
}
