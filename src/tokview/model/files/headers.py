"""The facts of a model, from the configs and tensor shapes in its files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tokview.backends.compat.model_code import find_argument_names, read_default_settings
from tokview.core.plan import Key
from tokview.formats.hf.weights_files import TensorHeader
from tokview.model.configs import CONFIG, Configs
from tokview.model.facts import STOP_KEY, ModelFacts, as_id_list, choose_table, collect_facts
from tokview.model.task import (
    find_adapter_task,
    find_stored_task,
    get_architecture,
    is_named_as_generating,
)

_INPUT = re.compile(
    r"(?:^|\.)(?:embed_tokens|shared|wte|embed_in|(?:word|tok|token|text)_embeddings?"
    r"|backbone\.embeddings?)\.weight$"
)
_HEAD = re.compile(
    r"(?:(?:^|\.)(?:lm_head|embed_out|output_projection|vocab_projector|predictions\.decoder"
    r"|lm_head\.decoder)|^proj_out)\.weight$"
)
_PEFT_WRAPPING = re.compile(r"\.(?:base_layer|modules_to_save|token_adapter|original_module)\b")
_TRAINING_WRAPPER = re.compile(r"^module\.|\b(?:_orig_mod|_fsdp_wrapped_module)\.")
_QUANTIZER_PART = re.compile(r"\.(?:qweight|scales|SCB|weight[._]\w+)$")
#: Packed weights have other shapes.
_UNPACKED = ("F16", "BF16", "F32", "F64")
Headers = Mapping[str, TensorHeader]


def read_stored_facts(
    config: dict[str, Any], generation: Any, headers: Headers | None, *, has_modules: bool
) -> ModelFacts:
    """Works out the facts of a whole model.

    `has_modules` says that it is a sentence-transformers model, whatever its class.
    """
    headers = headers or {}
    name = get_architecture(config)
    task = find_stored_task(config, generation, has_modules=has_modules)
    generates = is_named_as_generating(name)
    if generates and headers:
        config = _add_defaults(config)
    configs = Configs(config, generation)
    inputs = _count_rows(headers, _INPUT)
    heads = _count_rows(headers, _HEAD)
    facts = collect_facts(name, task, configs, inputs, heads, is_loaded=False)
    if generates and "auto_map" not in config:
        facts = replace(facts, input_names=find_argument_names(str(config.get("model_type"))))
    if generates and generation is None:
        facts = replace(facts, stop_key=_find_stop_key(configs, facts))
    return replace(facts, shape_faults=(*facts.shape_faults, *find_table_faults(config, headers)))


def find_table_faults(config: dict[str, Any], headers: Headers) -> list[str]:
    """Describes the faults of the token tensors that no change of their size would mend."""
    faults = list(_find_wrapper_faults(headers))
    if headers and is_named_as_generating(get_architecture(config)):
        faults += _find_missing_tables(Configs(_add_defaults(config)), headers)
    return faults


def has_quantized_tables(headers: Headers) -> bool:
    """Tells whether the input embeddings or the head are packed, or come with scales."""
    for name, header in headers.items():
        plain_name, found = _QUANTIZER_PART.subn(".weight", name)
        is_table = _INPUT.search(plain_name) or _HEAD.search(plain_name)
        if is_table and (found or header.dtype not in _UNPACKED):
            return True
    return False


def read_adapter_facts(
    base: ModelFacts | None, config: dict[str, Any], generation: Any, headers: Headers | None
) -> ModelFacts:
    """Works out the facts of an adapter.

    Of the ids it has only the stop ids: the base's others are not the adapter's to change.
    """
    headers = headers or {}
    whole_tables = {**_count_rows(headers, _INPUT), **_count_rows(headers, _HEAD)}
    return ModelFacts(
        name=f"{config.get('peft_type') or 'PEFT'} adapter",
        task=find_adapter_task(config, base.task if base else None),
        is_loaded=False,
        rows=min(whole_tables.values(), default=base.rows if base else None),
        spare_inputs=base.spare_inputs if base and not whole_tables else 0,
        values={} if generation is None else {STOP_KEY: generation.get(STOP_KEY[1])},
        stop_key=None if generation is None else STOP_KEY,
        base_stops=base.stops if base else None,
        adapter_rows=_find_adapter_rows(config),
        positions=base.positions if base else None,
        input_names=base.input_names if base else None,
    )


def _find_adapter_rows(config: dict[str, Any]) -> frozenset[int]:
    """Finds the rows that an adapter brings one by one, for every layer that it names."""
    indices = config.get("trainable_token_indices")
    by_layer = list(indices.values()) if isinstance(indices, dict) else [indices]
    id_sets = []
    for ids in by_layer:
        id_sets.append(frozenset(id_ for id_ in as_id_list(ids) if type(id_) is int))
    return frozenset.intersection(*id_sets) if id_sets else frozenset()


def _count_rows(headers: Headers, pattern: re.Pattern[str]) -> dict[str, int]:
    """Gives the rows of each plain matrix whose name matches."""
    rows = {}
    for name, header in headers.items():
        is_matrix = len(header.shape) == 2 and header.shape[1] > 1 and header.dtype in _UNPACKED
        if is_matrix and pattern.search(_PEFT_WRAPPING.sub("", name)):
            rows[name] = header.shape[0]
    return rows


def find_table_names(headers: Headers, size: int | None) -> list[str]:
    """Names the input embeddings and the head, where there are such. `size` is the config's."""
    names = []
    for pattern in (_INPUT, _HEAD):
        if table := choose_table(_count_rows(headers, pattern), size):
            names.append(table.name)
    return names


def _add_defaults(config: dict[str, Any]) -> dict[str, Any]:
    """Fills in the size and the tie, where a plain config leaves them to its class."""
    is_plain = Configs(config).text_part == CONFIG and "auto_map" not in config
    missing = [name for name in ("vocab_size", "tie_word_embeddings") if name not in config]
    if not (is_plain and missing):
        return config
    defaults = read_default_settings(str(config.get("model_type")))
    return config | {name: defaults[name] for name in missing if name in defaults}


def _find_stop_key(configs: Configs, facts: ModelFacts) -> Key | None:
    """Finds where the stop ids are for a model that has no generation config."""
    outer = (CONFIG, "eos_token_id")
    inner = (configs.text_part, "eos_token_id")
    for key in (outer, inner):
        if facts.values.get(key) is not None:
            return key
    # A nested config leaves its defaults out, so only a plain one can be seen to have none.
    if outer == inner and outer in facts.values:
        return outer
    return None


def _find_wrapper_faults(headers: Headers) -> Iterator[str]:
    """Describes weights that were saved from inside torch.compile, DDP, FSDP or ZeRO-3."""
    if wrapped := next(filter(_TRAINING_WRAPPER.search, headers), None):
        yield f"{wrapped} is named as it was inside a training wrapper"
    for name, header in headers.items():
        is_table = _INPUT.search(name) or _HEAD.search(name)
        is_flat_or_empty = len(header.shape) < 2 or 0 in header.shape
        if is_table and header.dtype in _UNPACKED and is_flat_or_empty:
            yield f"{name} has the shape {list(header.shape)}, as if shards were never gathered"


def _find_missing_tables(configs: Configs, headers: Headers) -> Iterator[str]:
    """Describes input embeddings or an output head that the weights lack.

    They may have any name, so any matrix with a row for each token counts as one.
    """
    inputs = _count_rows(headers, _INPUT)
    heads = _count_rows(headers, _HEAD)
    sizes = {*inputs.values(), configs.size}
    tables = {name for name, header in headers.items() if sizes.intersection(header.shape[:-1])}
    is_untied = configs.get_setting("tie_word_embeddings") is False
    if not inputs and configs.size and not any(map(_INPUT.search, headers)):
        # A tied head serves as the input embeddings too.
        may_be_inputs = tables.difference(heads) if is_untied else tables.union(heads)
        if not may_be_inputs:
            yield f"no tensor has the {configs.size:,} rows of the input embeddings"
    elif inputs and is_untied:
        may_have_head = tables.difference(inputs) or any("head" in name for name in headers)
        if not may_have_head:
            yield "tie_word_embeddings is false, but the weights have no output head"
