"""Holds an adapter's tensors against its own config and against its base's tensors."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tokview.core.file_names import ADAPTER_CONFIG
from tokview.core.phrases import quote
from tokview.model.facts import as_id_list
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.files.headers import Headers, find_table_names

_LORA = re.compile(r"(.+)\.lora_(A|B)\.weight")
_WRAPPED = re.compile(
    r"\b(?:_orig_mod|_fsdp_wrapped_module)\.|^module\.|(?:base_model\.model\.){2}"
)
#: A layer's number and what follows it. What comes before differs between releases.
_IN_A_LAYER = re.compile(r"\.(\d+\.[^0-9].*)$")


def count_adapter_rows(files: Checkpoint) -> int | None:
    """Counts the rows of the whole embeddings or head that an adapter holds, if it holds any."""
    headers = files.contents.headers or {}
    rows = [headers[name].shape[0] for name in find_table_names(headers, None)]
    return min(rows, default=None)


def find_misfits(files: Checkpoint) -> Iterator[str]:
    """Describes each way in which the adapter would not load whole."""
    headers = files.contents.headers or {}
    config = files.contents.configs[ADAPTER_CONFIG]
    if wrapped := next(filter(_WRAPPED.search, headers), None):
        yield f"{wrapped} is named as it was inside another wrapper"
    if empty := next((name for name, header in headers.items() if 0 in header.shape), None):
        yield f"{empty} is empty, as if shards were never gathered"
    matches = [found for name in headers if (found := _LORA.fullmatch(name))]
    if not matches:
        return
    yield from _compare_with_config(config, headers, matches)
    if files.base and files.base.contents.headers:
        yield from _compare_with_base(headers, matches, files.base.contents.headers)


def _compare_with_config(
    config: Mapping[str, Any], headers: Headers, matches: list[re.Match[str]]
) -> Iterator[str]:
    targets = config.get("target_modules")
    has_one_rank = not (config.get("rank_pattern") or config.get("target_parameters"))
    is_listed = isinstance(targets, list) and not config.get("target_parameters")
    endings = tuple(f".{target}" for target in as_id_list(targets)) if is_listed else ()
    rank = config.get("r")
    for found in matches:
        module = found[1]
        if endings and not f".{module}".endswith(endings):
            yield f"{module} has weights, and is not among the target_modules"
        stored_rank = headers[found[0]].shape[:1]
        if found[2] == "A" and has_one_rank and type(rank) is int and stored_rank != (rank,):
            yield f"r is {rank}, and {found[0]} has the shape {list(headers[found[0]].shape)}"
    for module in as_id_list(config.get("modules_to_save")):
        is_table = re.search("embed_tokens|lm_head", str(module))  # Other names may be guesses.
        if is_table and not find_table_names(headers, None):
            yield f"modules_to_save lists {quote(module)}, and the weights lack it"


def _compare_with_base(
    headers: Headers, matches: list[re.Match[str]], base: Headers
) -> Iterator[str]:
    """Finds each target in the base by its layer's number and its name in that layer."""
    shapes: dict[str, list[tuple[int, ...]]] = {}
    for name, header in base.items():
        if place := _IN_A_LAYER.search(name.rpartition(".")[0]):
            shapes.setdefault(place[1], []).append(header.shape)
    is_plain = all(header.dtype.startswith(("F16", "BF", "F32", "F64")) for header in base.values())
    for found in matches:
        place = _IN_A_LAYER.search(found[1])
        if place is None or not shapes or "experts" in place[1]:  # A load fuses experts.
            continue
        shape = headers[found[0]].shape
        if len(shape) != 2:
            continue
        width = shape[1] if found[2] == "A" else shape[0]
        if place[1] not in shapes:
            if _lacks_block(place[1], shapes):
                yield f"the base has no {found[1].removeprefix('base_model.model.')}"
        elif is_plain and not any(width in theirs for theirs in shapes[place[1]]):
            yield f"{found[0]} has the shape {list(shape)}, and the base's layer another width"


def _lacks_block(place: str, shapes: Mapping[str, object]) -> bool:
    """Tells whether the whole block is missing. Its parts may be stored fused, or renamed."""
    number, block = place.split(".")[:2]
    return not any(known.split(".")[:2] == [number, block] for known in shapes)
