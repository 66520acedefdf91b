"""Known answers for all that tokview finds by searching the code of transformers.

A search that stops matching raises nothing: tokview would just take Mllama for a plain model. So
each search has examples of what it must find and of what it must not. An example runs on every
release that has its architecture. Nothing here needs torch.
"""

import importlib
import re
from typing import NamedTuple

from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

from tokview.backends.compat import model_code
from tokview.backends.compat.classes import find_spelled_out
from tokview.backends.compat.model_code import ModelQuirks, find_model_quirks, read_modeling_code

FROM_PAD = ModelQuirks(counts_from_pad=True)
#: For each regex in model_code.py: the architectures that it must match, with their quirks.
#: Every release from 4.45 on has at least one of each.
MATCHES = {
    "_SPARE_INPUTS": {"mllama": ModelQuirks(spare_inputs=8), "moshi": ModelQuirks(spare_inputs=1)},
    "_OTHER_ROWS": {
        "cpmant": ModelQuirks(other_rows=(["prompt_types", "prompt_length"],)),
        "kyutai_speech_to_text": ModelQuirks(
            other_rows=(["num_codebooks", "codebook_vocab_size"], ["1"])
        ),
        "molmo2": ModelQuirks(other_rows=(["additional_vocab_size"],)),
    },
    "_POSITIONS_FUNCTION": {"roberta": FROM_PAD, "xlm-roberta": FROM_PAD, "m2m_100": FROM_PAD},
    "_FAIRSEQ_POSITIONS_FUNCTION": {"fsmt": FROM_PAD},
    "_PADDED_POSITIONS_TABLE": {"roberta": FROM_PAD, "mpnet": FROM_PAD, "lxmert": FROM_PAD},
    "_PADDED_POSITIONS_CLASS": {"prophetnet": FROM_PAD},
}
#: No regex may match these, though all have a pad id, and BERT and BART have a table of positions.
PLAIN_ARCHITECTURES = ("llama", "bert", "bart")


class Spelled(NamedTuple):
    """A string in the code of a class, and when `find_spelled_out` must find it."""

    model_type: str
    #: The module under `transformers.models`, and the class in it.
    path: str
    text: str
    is_found: bool
    is_found_on_load: bool


WHISPER = "whisper.tokenization_whisper.WhisperTokenizer"
IDEFICS2 = "idefics2.processing_idefics2.Idefics2Processor"
KOSMOS2 = "kosmos2.processing_kosmos2.Kosmos2Processor"
PALIGEMMA = "paligemma.processing_paligemma.PaliGemmaProcessor"
#: For each place that `find_spelled_out` looks at or must pass over. Every release has one of each.
SPELLED = {
    "a method": [Spelled("whisper", WHISPER, "<|startofprev|>", True, True)],
    "a constructor": [
        Spelled("idefics2", IDEFICS2, "<fake_token_around_image>", False, True),
        Spelled("kosmos-2", KOSMOS2, "<grounding>", False, True),
    ],
    "a module's constant": [Spelled("paligemma", PALIGEMMA, "<image>", False, True)],
    "an argument's default": [Spelled("whisper", WHISPER, "<|endoftext|>", False, False)],
    "a base class": [Spelled("whisper", WHISPER, "longest_first", False, False)],
}


def broken_patterns():
    """Lists every way in which a search fails on the installed release."""
    problems = []
    for name, value in vars(model_code).items():
        if isinstance(value, re.Pattern) and name not in MATCHES:
            problems.append(f"{name} has no examples")
    for name, examples in MATCHES.items():
        problems += _check_regex(name, examples)
    for place, examples in SPELLED.items():
        problems += _check_spelled(place, examples)
    return problems


def _is_in_release(model_type):
    """Asks transformers' own table, so that code which tokview cannot find is a failure."""
    return model_type in CONFIG_MAPPING_NAMES


def _check_regex(name, examples):
    """Yields the problems of one regex. It is tried alone too, as another could cover for it."""
    pattern = getattr(model_code, name)
    matching = [model_type for model_type in examples if _is_in_release(model_type)]
    plain = [model_type for model_type in PLAIN_ARCHITECTURES if _is_in_release(model_type)]
    if not matching:
        yield f"{name} has no example to match in this release"
    if not plain:
        yield f"{name} has no example to pass over in this release"
    for model_type in matching:
        quirks = find_model_quirks(model_type)
        if not pattern.search(read_modeling_code(model_type)):
            yield f"{name} no longer matches {model_type}"
        elif quirks != examples[model_type]:
            yield f"{model_type} has {quirks}, not {examples[model_type]}"
    for model_type in plain:
        code = read_modeling_code(model_type)
        if not code:
            yield f"{name} was given no code of {model_type}"
        elif pattern.search(code):
            yield f"{name} wrongly matches {model_type}"


def _check_spelled(place, examples):
    """Yields the problems of `find_spelled_out` with the strings in one kind of place."""
    present = [example for example in examples if _is_in_release(example.model_type)]
    if not present:
        yield f"find_spelled_out has no example of {place} in this release"
    for example in present:
        module, _, class_name = example.path.rpartition(".")
        cls = getattr(importlib.import_module(f"transformers.models.{module}"), class_name)
        for on_load, must_find in ((False, example.is_found), (True, example.is_found_on_load)):
            is_found = example.text in find_spelled_out(cls, on_load=on_load)
            if is_found != must_find:
                verb = "wrongly finds" if is_found else "no longer finds"
                yield f"find_spelled_out({class_name}, {on_load=}) {verb} {example.text} in {place}"
