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
from tokview.core.files import json_object
from tokview.core.phrases import count
from tokview.formats.hf.weights_files import ADAPTER, MODEL, Header, read_headers
from tokview.model.live.inspection import core_of, model_facts, tensor_obstacle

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
_SAMPLE_ROWS, _SAMPLE_TENSORS = 128, 64
_UNRELATED = "its weights are unrelated to this one's"
#: Training keeps rows near 1, and another model's are near 0, give or take the sample's noise.
_LEAST_CORRELATION, _LEAST_DEVIATIONS = 0.2, 4
#: The share of its length by which a load in half precision may move a row.
_ROUNDING = 0.005


def loss_by_replacing(
    model: Any, tensors: Mapping[str, Any], folder: Path, stem: str
) -> str | None:
    """Says what writing `tensors` over the folder's weights would lose. None if nothing."""
    if reason := _other_architecture(model, folder, stem):
        return reason
    try:
        headers = read_headers(folder, stem)
    except InputError as error:
        return f"its weights cannot be compared ({str(error).removesuffix('.')})"
    if headers is None:
        return None
    # The files of a base model may lack the prefix that its tensors have under a head.
    prefix = f"{getattr(core_of(model), 'base_model_prefix', '')}."
    unprefixed = {name.removeprefix(prefix): tensor for name, tensor in tensors.items()}
    tensors = {**unprefixed, **tensors}
    if missing := [name for name in headers if name not in tensors]:
        return f"this one lacks {count(len(missing), 'tensor')} of it, such as {missing[0]}"
    rows = model_facts(model).rows or 0
    for name, header in headers.items():
        shape, dtype = tuple(tensors[name].shape), str(tensors[name].dtype).removeprefix("torch.")
        if not _has_only_gained_tokens(header.shape, shape, rows):
            return f"its {name} has the shape {list(header.shape)}, and this one's {list(shape)}"
        exact = _HELD_BY.get(header.dtype, (header.dtype,))
        if dtype not in exact:
            return f"its {name} is {exact[0]}, and this one's is {dtype}"
    if stem == ADAPTER:
        return _other_adapter(tensors, folder, headers)
    return _other_embeddings(model, folder, headers)


def _other_embeddings(model: Any, folder: Path, headers: Mapping[str, Header]) -> str | None:
    if (table := _embeddings(model)) is None:
        return None
    if (ancestor := _ancestor(table, folder, headers)) is None:
        return _UNRELATED
    live, stored = _samples(table, folder, ancestor, headers[ancestor])
    if _is_rounded(live) and not _is_rounded(stored):
        return "this one's weights were rounded to half precision"
    return None


def _other_adapter(
    tensors: Mapping[str, Any], folder: Path, headers: Mapping[str, Header]
) -> str | None:
    """An adapter starts at random or at a constant, and training does not take it far."""
    moved = length = 0.0
    for name in sorted(headers, key=lambda name: math.prod(headers[name].shape))[:_SAMPLE_TENSORS]:
        header = headers[name]
        if header.shape and all(header.shape) and not tensor_obstacle(tensors[name]):
            live, stored = _samples(tensors[name].detach(), folder, name, header)
            if live.min() == live.max() and stored.min() != stored.max():
                return f"its {name} is trained, and this one's is not"
            moved += float((live - stored).square().sum())
            length += float(stored.square().sum())
    return _UNRELATED if moved > length > 0 else None


def has_rows_of(model: Any, folder: Path) -> bool:
    """Whether its embeddings come from the folder's, and not only its config."""
    table = _embeddings(model)
    with suppress(InputError):
        headers = read_headers(folder, MODEL)
        return headers is not None and (table is None or bool(_ancestor(table, folder, headers)))
    return True  # Weights that cannot be seen, such as a pickle.


def rows_changed_since(model: Any, folder: Path, ids: Sequence[int]) -> list[int]:
    """Those of `ids` whose rows are no longer the folder's, as far as that can be seen."""
    table = _embeddings(model)
    with suppress(InputError):
        headers = read_headers(folder, MODEL) if ids and table is not None else None
        if headers and (name := _ancestor(table, folder, headers)):
            ids = [id_ for id_ in ids if id_ < min(len(table), headers[name].shape[0])]
            live = table[ids].float().cpu()
            stored = _stored_rows(folder / headers[name].file, name, ids) if ids else live
            are_changed = (live - stored).norm(dim=1) > _ROUNDING * stored.norm(dim=1)
            return list(compress(ids, are_changed.tolist()))
    return []


def _other_architecture(model: Any, folder: Path, stem: str) -> str | None:
    if stem == ADAPTER:
        base = json_object(folder / ADAPTER_CONFIG).get("base_model_name_or_path")
        ours = {config.base_model_name_or_path for config in model.peft_config.values()}
        is_ours = not base or os.path.realpath(base) in {os.path.realpath(n or "") for n in ours}
        return None if is_ours else f"it is an adapter for {base}"
    if (folder / ADAPTER_CONFIG).is_file():
        return "it is an adapter"
    config, core = json_object(folder / MODEL_CONFIG), core_of(model)
    named = config.get("architectures") or [type(core).__name__]
    if not isinstance(named, list) or type(core).__name__ not in named:
        return f"it is a {named[0] if isinstance(named, list) else named}"
    kind = config.get("model_type", core.config.model_type)
    return None if kind == core.config.model_type else f"it is a {kind} model"


def _has_only_gained_tokens(old: tuple[int, ...], new: tuple[int, ...], rows: int) -> bool:
    """Any other axis that has grown, such as a classifier's labels, was started anew."""
    if len(old) != len(new):
        return False
    return all(now == was or now >= max(was, rows) for was, now in zip(old, new, strict=True))


def _embeddings(model: Any) -> Any:
    """None if they cannot be read."""
    table = model.get_input_embeddings().weight
    return None if tensor_obstacle(table) else table.detach()


def _ancestor(table: Any, folder: Path, headers: Mapping[str, Header]) -> str | None:
    """The name of the tensor in the files that the table was trained from."""
    alike = [name for name, header in headers.items() if header.shape[1:] == table.shape[1:]]
    alike.sort(key=lambda name: abs(headers[name].shape[0] - len(table)))
    for name in (name for name in alike if headers[name].shape[0]):
        live, stored = _samples(table, folder, name, headers[name])
        if live.equal(stored) or _are_correlated(live, stored):
            return name
    return None


def _samples(table: Any, folder: Path, name: str, header: Header) -> tuple[Any, Any]:
    shared = min(len(table), header.shape[0])
    ids = list(range(0, shared, max(1, shared // _SAMPLE_ROWS)))
    return table[ids].float().cpu(), _stored_rows(folder / header.file, name, ids)


def _stored_rows(path: Path, name: str, ids: Sequence[int]) -> Any:
    import torch

    with safe_open(path, "pt") as file:
        stored = file.get_slice(name)
        return torch.cat([stored[id_ : id_ + 1] for id_ in ids]).float()


def _are_correlated(one: Any, other: Any) -> bool:
    """Without the mean row, which all rows of a trained table share, whatever their order."""
    import torch

    centred = [(rows - rows.mean(0)).flatten() for rows in (one, other)]
    least = max(_LEAST_CORRELATION, _LEAST_DEVIATIONS / math.sqrt(one.numel()))
    return bool(torch.cosine_similarity(*centred, dim=0) > least)


def _is_rounded(rows: Any) -> bool:
    """As after a load in half precision and a call of `float()`."""
    return bool(rows.equal(rows.bfloat16().float()) or rows.equal(rows.half().float()))
