"""Holds an adapter's tensors against its own config and against its base's tensors."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from tokview.core.file_names import ADAPTER_CONFIG, MODEL_CONFIG
from tokview.core.phrases import quote
from tokview.model.configs import Configs
from tokview.model.facts import as_id_list
from tokview.model.files.checkpoint import Checkpoint
from tokview.model.files.headers import Headers, find_table_names

_LORA = re.compile(r"(.+)\.lora_(A|B)\.weight")
_WRAPPED = re.compile(
    r"\b(?:_orig_mod|_fsdp_wrapped_module)\.|^module\.|(?:base_model\.model\.){2}"
)
#: A layer's number and what follows it. What comes before differs between releases.
_IN_A_LAYER = re.compile(r"\.(\d+)\.(\D.*)$")
_PREFIX = "base_model.model."
_INNER_MODEL = "language_model."
_FLOATS = ("F16", "BF16", "F32", "F64")
#: The shapes of "A" and "B", by the module that they are for.
Targets = dict[str, dict[str, tuple[int, ...]]]


class Place(NamedTuple):
    """A module by its layer's number, and its name in that layer."""

    layer: int
    name: str


def count_adapter_rows(files: Checkpoint) -> int | None:
    """Counts the rows of the whole embeddings or head that an adapter holds, if it holds any."""
    headers = files.contents.headers or {}
    rows = [headers[name].shape[0] for name in find_table_names(headers, None)]
    return min(rows, default=None)


def find_misfits(files: Checkpoint) -> list[str]:
    """Describes each way in which the adapter would not load whole."""
    headers = files.contents.headers or {}
    config = files.contents.configs[ADAPTER_CONFIG]
    misfits = [*_find_odd_tensors(headers), *_compare_rows(config, headers)]
    if targets := _list_targets(headers):
        misfits += _compare_with_config(config, headers, targets)
        if files.base and files.base.contents.headers and not config.get("layer_replication"):
            misfits += _compare_with_base(config, targets, files.base)
    return list(dict.fromkeys(misfits))


def is_for_other_class(files: Checkpoint) -> bool:
    """Tells whether only one of the adapter and its base has a language model inside another."""
    targets = _list_targets(files.contents.headers or {})
    base = files.base.contents.headers if files.base else None
    if not (targets and base) or any("vis" in module for module in targets):
        return False
    return any(_INNER_MODEL in name for name in targets) != any(
        _INNER_MODEL in name for name in base
    )


def _list_targets(headers: Headers) -> Targets:
    targets: Targets = {}
    for name, header in headers.items():
        if found := _LORA.fullmatch(name):
            targets.setdefault(found[1], {})[found[2]] = header.shape
    return targets


def _find_odd_tensors(headers: Headers) -> Iterator[str]:
    for name, header in headers.items():
        if _WRAPPED.search(name):
            yield f"{name} is named as it was inside another wrapper"
        elif _LORA.fullmatch(name) and not name.startswith(_PREFIX):
            yield f"{name} does not begin with {quote(_PREFIX)}"
        elif 0 in header.shape:
            yield f"{name} is empty, as if shards were never gathered"


def _compare_rows(config: Mapping[str, Any], headers: Headers) -> Iterator[str]:
    indices = config.get("trainable_token_indices")
    if isinstance(indices, list) and headers:
        saved = [header.shape[0] for name, header in headers.items() if "tokens_delta" in name]
        if saved and saved[0] != len(indices):
            yield f"trainable_token_indices lists {len(indices)} ids for {saved[0]} saved rows"
    for module in as_id_list(config.get("modules_to_save")):
        is_table = re.search("embed_tokens|lm_head", str(module))  # Other names may be guesses.
        if is_table and headers and not find_table_names(headers, None):
            yield f"modules_to_save lists {quote(module)}, and the weights lack it"


def _compare_with_config(
    config: Mapping[str, Any], headers: Headers, targets: Targets
) -> Iterator[str]:
    if any("lora_magnitude" in name for name in headers) != bool(config.get("use_dora")):
        yield "use_dora is not what the weights were trained with"
    if config.get("target_parameters"):  # Those have other names and ranks.
        return
    wanted = config.get("target_modules")
    if isinstance(wanted, str) and wanted.isidentifier():
        yield f"target_modules is the pattern {quote(wanted)}, which matches no whole name"
    endings = tuple(f".{name}" for name in wanted) if isinstance(wanted, list) else ()
    rank = None if config.get("rank_pattern") else config.get("r")
    for module, shapes in targets.items():
        if endings and not f".{module}".endswith(endings):
            yield f"{module} has weights, and is not among the target_modules"
        if len(shapes) == 1:
            yield f"{module} has only lora_{next(iter(shapes))}"
        elif type(rank) is int and shapes["A"][:1] != (rank,):
            yield f"r is {rank}, and lora_A of {module} has the shape {list(shapes['A'])}"


def _compare_with_base(
    config: Mapping[str, Any], targets: Targets, base: Checkpoint
) -> Iterator[str]:
    """Finds each target in the base by its layer's number and its name in that layer."""
    headers = base.contents.headers or {}
    shapes: dict[Place, list[tuple[int, ...]]] = {}
    for name, header in headers.items():
        if place := _find_place(name.rpartition(".")[0]):
            shapes.setdefault(place, []).append(header.shape)
    numbers = {place.layer for place in shapes}
    words = set(".".join({place.name for place in shapes}).split("."))
    is_plain = all(header.dtype in _FLOATS for header in headers.values())
    places = {module: place for module in targets if (place := _find_place(module))}
    for module, place in places.items():
        own = targets[module]
        if place not in shapes:
            # A load may rename or fuse a layer's parts, so one known word in the name is enough.
            is_unknown = place.layer not in numbers or words.isdisjoint(place.name.split("."))
            if shapes and is_unknown:
                yield f"the base has no {module.removeprefix(_PREFIX)}"
        elif is_plain and "experts" not in place.name and list(map(len, own.values())) == [2, 2]:
            widths = {own["A"][1], own["B"][0]}
            if not any(widths <= set(theirs) for theirs in shapes[place]):
                yield f"{module} is for another width than the base's layer has"
    is_narrowed = config.get("layers_to_transform") is not None or config.get("exclude_modules")
    if isinstance(config.get("target_modules"), list) and not is_narrowed:
        layers = Configs(base.contents.configs[MODEL_CONFIG]).get_number("num_hidden_layers") or 0
        yield from _find_missing_layers(config, set(places.values()), shapes, layers)


def _find_missing_layers(
    config: Mapping[str, Any], present: set[Place], in_base: Collection[Place], layers: int
) -> Iterator[str]:
    """Describes the base's layers that a target's plain name matches, and that have no weights."""
    plain = [name for name in config["target_modules"] if str(name).isidentifier()]
    names = {place.name for place in present if place.name.rpartition(".")[2] in plain}
    for place in in_base:
        if place.name in names and place.layer < layers and place not in present:
            yield f"it has no weights for {place.name} of layer {place.layer}"


def _find_place(module: str) -> Place | None:
    found = _IN_A_LAYER.search(module)
    return Place(int(found[1]), found[2]) if found else None
