"""What no config file states about an architecture, asked of transformers itself.

An architecture's quirks are found by regex in the text of its modeling files, which needs no torch.
tests/releases/code_patterns.py has examples for each regex, so that `make releases` fails when one
stops matching.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.compat.versions import V5
from tokview.backends.library_errors import failing_as, silence_library
from tokview.core.errors import InputError

#: As in `nn.Embedding(config.vocab_size + 8, ...)`.
_SPARE_INPUTS = re.compile(r"Embedding\(\s*[\w.]*vocab_size \+ (\d+)")
#: As in `nn.Embedding(config.vocab_size + config.prompt_types * config.prompt_length, ...)`.
_OTHER_ROWS = re.compile(r"Embedding\(\s*config\.vocab_size \+ (\(?config\.[^,]+),")
#: Any of these shows that positions are numbered from the pad id.
_POSITIONS_FUNCTION = re.compile(r"def create_position_ids_from_input_ids\b")
_FAIRSEQ_POSITIONS_FUNCTION = re.compile(r"def make_positions\b")
_PADDED_POSITIONS_TABLE = re.compile(r"position\w* = nn\.Embedding\([^)]*padding_idx")
_PADDED_POSITIONS_CLASS = re.compile(
    r"class \w*Positional\w*\((?:.*\n){1,12}?.*config\.pad_token_id"
)
_POSITIONS_FROM_PAD = (
    _POSITIONS_FUNCTION,
    _FAIRSEQ_POSITIONS_FUNCTION,
    _PADDED_POSITIONS_TABLE,
    _PADDED_POSITIONS_CLASS,
)


class ModelQuirks(NamedTuple):
    """What an architecture's code does with its embedding rows and its pad id."""

    #: Input rows past vocab_size, as Mllama has for its image token.
    spare_inputs: int = 0
    #: RoBERTa's kin number their positions from the pad id, so another id would break them.
    counts_from_pad: bool = False
    #: How many trained rows lie after the vocabulary's: a sum of products of settings and numbers.
    other_rows: tuple[list[str], ...] = ()


@cache
def find_model_quirks(model_type: str) -> ModelQuirks:
    """Finds an architecture's quirks. One that the installed release lacks has none."""
    code = read_modeling_code(model_type)
    spare = _SPARE_INPUTS.search(code)
    return ModelQuirks(
        spare_inputs=int(spare[1]) if spare else 0,
        counts_from_pad=any(pattern.search(code) for pattern in _POSITIONS_FROM_PAD),
        other_rows=_find_other_rows(code),
    )


@cache
def has_modeling_code(model_type: str) -> bool:
    """Tells whether the installed release knows an architecture."""
    return bool(read_modeling_code(model_type))


@cache
def find_argument_names(model_type: str) -> frozenset[str] | None:
    """Gives every word of an architecture's code, and so all the inputs that it may take.

    None if the release lacks that code, or if the model reads something else than ids.
    """
    code = read_modeling_code(model_type)
    reads_only_ids = code.count("main_input_name = ") == code.count('main_input_name = "input_ids"')
    if not reads_only_ids or "input_ids" not in code:
        return None
    return frozenset(re.findall(r"\w+", code))


def read_modeling_code(model_type: str) -> str:
    """Reads an architecture's modeling files as one text. Empty if the release has none."""
    import transformers
    from transformers.models.auto.configuration_auto import model_type_to_module_name

    module = model_type_to_module_name(model_type)
    folder = Path(transformers.__file__).parent / "models" / module
    if not (module.isidentifier() and os.path.isdir(folder)):
        return ""
    paths = folder.glob(f"modeling_{module}*.py")
    return "".join(path.read_text(encoding="utf-8") for path in paths)


def _find_other_rows(code: str) -> tuple[list[str], ...]:
    """Finds the sum that is added to vocab_size, and gives the factors of each of its terms."""
    found = _OTHER_ROWS.search(code)
    if found is None:
        return ()
    terms = found[1].split("+")
    return tuple(re.findall(r"(?:config\.)?(\w+)", term) for term in terms)


@cache
def read_default_settings(model_type: str) -> Mapping[str, Any]:
    """Gives what a config of this type says where its file is silent."""
    from transformers import AutoConfig

    with suppress(InputError), failing_as(InputError, "No default config"), silence_library():
        return dict(vars(AutoConfig.for_model(model_type)))
    return {}


def to_stored_tensors(model: Any, tensors: dict[str, Any]) -> dict[str, Any]:
    """Gives a model's tensors under the names, and in the shapes, that they have in its files."""
    if not V5:
        return tensors
    from transformers.core_model_loading import revert_weight_conversion

    return dict(revert_weight_conversion(model, tensors))
