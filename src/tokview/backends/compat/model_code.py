"""What no config file states about an architecture, found without torch."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tokview.backends.compat.versions import V5
from tokview.backends.library_errors import failing_as, library_silenced
from tokview.core.errors import InputError

_SPARE_INPUTS = re.compile(r"Embedding\(\s*[\w.]*vocab_size \+ (\d+)")
_OTHER_ROWS = re.compile(r"Embedding\(\s*config\.vocab_size \+ (\(?config\.[^,]+),")
_POSITIONS_FROM_PAD = re.compile(
    r"def (?:create_position_ids_from_input_ids|make_positions)\b"
    r"|position\w* = nn\.Embedding\([^)]*padding_idx"
    r"|class \w*Positional\w*\((?:.*\n){1,12}?.*config\.pad_token_id"
)


class Habits(NamedTuple):
    #: Input rows past vocab_size, as Mllama has for its image token.
    spare_inputs: int = 0
    #: RoBERTa's kin number their positions from the pad id, so another id would break them.
    counts_from_pad: bool = False
    #: How many trained rows lie after the vocabulary's: a sum of products of settings and numbers.
    other_rows: tuple[list[str], ...] = ()


@cache
def habits_of(model_type: str) -> Habits:
    import transformers
    from transformers.models.auto.configuration_auto import model_type_to_module_name

    module = model_type_to_module_name(model_type)
    folder = Path(transformers.__file__).parent / "models" / module
    if not (module.isidentifier() and os.path.isdir(folder)):
        return Habits()
    source = "".join(p.read_text(encoding="utf-8") for p in folder.glob(f"modeling_{module}*.py"))
    spare, other = _SPARE_INPUTS.search(source), _OTHER_ROWS.search(source)
    return Habits(
        int(spare[1]) if spare else 0,
        bool(_POSITIONS_FROM_PAD.search(source)),
        tuple(re.findall(r"(?:config\.)?(\w+)", term) for term in other[1].split("+"))
        if other
        else (),
    )


@cache
def default_settings(model_type: str) -> Mapping[str, Any]:
    """What a config of this type says where its file is silent."""
    from transformers import AutoConfig

    with suppress(InputError), failing_as(InputError, "No default config"), library_silenced():
        return dict(vars(AutoConfig.for_model(model_type)))
    return {}


def stored_form(model: Any, tensors: dict[str, Any]) -> dict[str, Any]:
    """A model's tensors under the names, and in the shapes, that its files give them."""
    if not V5:
        return tensors
    from transformers.core_model_loading import revert_weight_conversion

    return dict(revert_weight_conversion(model, tensors))
