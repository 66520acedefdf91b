"""Whether a loaded model is a later version of the weights in a folder."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any

from safetensors import safe_open

from tokview.core.errors import InputError
from tokview.core.file_names import ADAPTER_CONFIG, MODEL_CONFIG
from tokview.core.files import read_json_or_empty
from tokview.core.phrases import count
from tokview.formats.hf.weights_files import ADAPTER, MODEL, TensorHeader, read_headers
from tokview.model.live.inspection import explain_unreadable, get_core, read_model_facts

#: For each type in a file, those of torch that hold all of its values, its own first.
_HELD_BY = {
    "F64": ("float64",),
    "F32": ("float32", "float64"),
    "F16": ("float16", "float32", "float64"),
    "BF16": ("bfloat16", "float32", "float64"),
    "I64": ("int64",),
    "I32": ("int32", "int64"),
    "I8": ("int8",),
    "U8": ("uint8",),
    "BOOL": ("bool",),
    "F8_E4M3": ("float8_e4m3fn",),
    "F8_E5M2": ("float8_e5m2",),
}
_SAMPLE_ROWS = 128
_SAMPLE_TENSORS = 64
_UNRELATED = "its weights are unrelated to this one's"
#: Training keeps rows near 1, and another model's are near 0, give or take the sample's noise.
_LEAST_CORRELATION = 0.2
_LEAST_DEVIATIONS = 4
#: The share of its length by which a load in half precision may move a row.
_ROUNDING = 0.005


def explain_harm_of_replacing(
    model: Any, tensors: Mapping[str, Any], folder: Path, stem: str
) -> str | None:
    """Says what writing `tensors` over the folder's weights would lose. None if nothing."""
    if reason := _explain_other_architecture(model, folder, stem):
        return reason
    try:
        headers = read_headers(folder, stem)
    except InputError as error:
        return f"its weights cannot be compared ({str(error).removesuffix('.')})"
    if headers is None:
        return None
    # The files of a base model may lack the prefix that its tensors have under a head.
    prefix = f"{getattr(get_core(model), 'base_model_prefix', '')}."
    unprefixed = {name.removeprefix(prefix): tensor for name, tensor in tensors.items()}
    tensors = {**unprefixed, **tensors}
    if missing := [name for name in headers if name not in tensors]:
        return f"this one lacks {count(len(missing), 'tensor')} of it, such as {missing[0]}"
    rows = read_model_facts(model).rows or 0
    for name, header in headers.items():
        shape = tuple(tensors[name].shape)
        dtype = str(tensors[name].dtype).removeprefix("torch.")
        if not _has_only_gained_tokens(header.shape, shape, rows):
            return f"its {name} has the shape {list(header.shape)}, and this one's {list(shape)}"
        exact = _HELD_BY.get(header.dtype, (header.dtype,))
        if dtype not in exact:
            return f"its {name} is {exact[0]}, and this one's is {dtype}"
    if stem == ADAPTER:
        return _explain_other_adapter(tensors, folder, headers)
    return _explain_other_embeddings(model, folder, headers)


def _explain_other_embeddings(
    model: Any, folder: Path, headers: Mapping[str, TensorHeader]
) -> str | None:
    """Says why the model's embeddings are not a later version of the folder's."""
    if (table := _get_embeddings(model)) is None:
        return None
    if (ancestor := _find_ancestor(table, folder, headers)) is None:
        return _UNRELATED
    live, stored = _sample_both(table, folder, ancestor, headers[ancestor])
    if _is_rounded(live) and not _is_rounded(stored):
        return "this one's weights were rounded to half precision"
    return None


def _explain_other_adapter(
    tensors: Mapping[str, Any], folder: Path, headers: Mapping[str, TensorHeader]
) -> str | None:
    """Says why an adapter is not a later version of the folder's.

    An adapter starts at random or at a constant, and training does not take it far.
    """
    moved = 0.0
    length = 0.0
    smallest_first = sorted(headers, key=lambda name: math.prod(headers[name].shape))
    for name in smallest_first[:_SAMPLE_TENSORS]:
        header = headers[name]
        if header.shape and all(header.shape) and not explain_unreadable(tensors[name]):
            live, stored = _sample_both(tensors[name].detach(), folder, name, header)
            if live.min() == live.max() and stored.min() != stored.max():
                return f"its {name} is trained, and this one's is not"
            moved += float((live - stored).square().sum())
            length += float(stored.square().sum())
    return _UNRELATED if moved > length > 0 else None


def has_rows_of(model: Any, folder: Path) -> bool:
    """Tells whether a model's embeddings come from the folder, and not only its config."""
    table = _get_embeddings(model)
    with suppress(InputError):
        headers = read_headers(folder, MODEL)
        if headers is None:
            return False
        return table is None or bool(_find_ancestor(table, folder, headers))
    return True  # Weights that cannot be seen, such as a pickle.


def find_changed_rows(model: Any, folder: Path, ids: Sequence[int]) -> list[int]:
    """Finds those of `ids` whose rows are no longer the folder's, as far as that can be seen."""
    table = _get_embeddings(model)
    if not ids or table is None:
        return []
    try:
        headers = read_headers(folder, MODEL) or {}
    except InputError:
        return []
    name = _find_ancestor(table, folder, headers)
    if name is None:
        return []
    shared_rows = min(len(table), headers[name].shape[0])
    ids = [id_ for id_ in ids if id_ < shared_rows]
    if not ids:
        return []
    live = table[ids].float().cpu()
    stored = _read_rows(folder / headers[name].file, name, ids)
    are_changed = (live - stored).norm(dim=1) > _ROUNDING * stored.norm(dim=1)
    return list(compress(ids, are_changed.tolist()))


def _explain_other_architecture(model: Any, folder: Path, stem: str) -> str | None:
    """Says what the folder holds, if its configs show another kind of model."""
    if stem == ADAPTER:
        return _explain_other_base(model, folder)
    if (folder / ADAPTER_CONFIG).is_file():
        return "it is an adapter"
    config = read_json_or_empty(folder / MODEL_CONFIG)
    core = get_core(model)
    architectures = config.get("architectures") or [type(core).__name__]
    if not isinstance(architectures, list):
        return f"it is a {architectures}"
    if type(core).__name__ not in architectures:
        return f"it is a {architectures[0]}"
    kind = config.get("model_type", core.config.model_type)
    return None if kind == core.config.model_type else f"it is a {kind} model"


def _explain_other_base(model: Any, folder: Path) -> str | None:
    base = read_json_or_empty(folder / ADAPTER_CONFIG).get("base_model_name_or_path")
    if not base:
        return None
    for config in model.peft_config.values():
        if os.path.realpath(config.base_model_name_or_path or "") == os.path.realpath(base):
            return None
    return f"it is an adapter for {base}"


def _has_only_gained_tokens(old: tuple[int, ...], new: tuple[int, ...], rows: int) -> bool:
    """Tells whether a shape is as it was, but for new tokens.

    Any other axis that has grown, such as a classifier's labels, was started anew.
    """
    if len(old) != len(new):
        return False
    lengths = zip(old, new, strict=True)
    return all(after == before or after >= max(before, rows) for before, after in lengths)


def _get_embeddings(model: Any) -> Any:
    """Gives the input embeddings, or None if they cannot be read."""
    table = model.get_input_embeddings().weight
    return None if explain_unreadable(table) else table.detach()


def _find_ancestor(table: Any, folder: Path, headers: Mapping[str, TensorHeader]) -> str | None:
    """Finds the name of the tensor in the files that the table was trained from."""
    alike = [name for name, header in headers.items() if header.shape[1:] == table.shape[1:]]
    alike.sort(key=lambda name: abs(headers[name].shape[0] - len(table)))
    for name in alike:
        if headers[name].shape[0] == 0:
            continue
        live, stored = _sample_both(table, folder, name, headers[name])
        if live.equal(stored) or are_correlated(live, stored):
            return name
    return None


def _sample_both(table: Any, folder: Path, name: str, header: TensorHeader) -> tuple[Any, Any]:
    """Gives the same few rows of a live table and of a stored one."""
    shared = min(len(table), header.shape[0])
    ids = list(range(0, shared, max(1, shared // _SAMPLE_ROWS)))
    return table[ids].float().cpu(), _read_rows(folder / header.file, name, ids)


def _read_rows(path: Path, name: str, ids: Sequence[int]) -> Any:
    import torch

    with safe_open(path, "pt") as file:
        stored = file.get_slice(name)
        return torch.cat([stored[id_ : id_ + 1] for id_ in ids]).float()


def are_correlated(live: Any, stored: Any) -> bool:
    """Tells whether two samples of rows point the same ways.

    The mean row is taken out first: all rows of a trained table share it, whatever their order.
    """
    import torch

    centred = [(rows - rows.mean(0)).flatten() for rows in (live, stored)]
    least = max(_LEAST_CORRELATION, _LEAST_DEVIATIONS / math.sqrt(live.numel()))
    return bool(torch.cosine_similarity(*centred, dim=0) > least)


def _is_rounded(rows: Any) -> bool:
    """Tells whether rows fit half precision, as after such a load and a call of `float()`."""
    return bool(rows.equal(rows.bfloat16().float()) or rows.equal(rows.half().float()))
