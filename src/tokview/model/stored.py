"""The facts of a model, from the configs and tensor shapes in its files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tokview.formats.weights_files import Header
from tokview.model.configs import CONFIG, Configs
from tokview.model.facts import STOP_KEY, ModelFacts, describe

_INPUT = re.compile(
    r"(?:^|\.)(?:embed_tokens|shared|wte|embed_in|(?:word|tok|token|text)_embeddings?"
    r"|backbone\.embeddings?)\.weight$"
)
_HEAD = re.compile(
    r"(?:(?:^|\.)(?:lm_head|embed_out|output_projection|vocab_projector|predictions\.decoder"
    r"|lm_head\.decoder)|^proj_out)\.weight$"
)
_PEFT_WRAPPING = re.compile(r"\.(?:base_layer|modules_to_save|token_adapter|original_module)\b")
_GENERATES = re.compile(r"(?:ForCausalLM|LMHeadModel|ForConditionalGeneration)$")
#: Packed weights have other shapes.
_UNPACKED = ("F16", "BF16", "F32", "F64")
Headers = Mapping[str, Header]


def _rows(headers: Headers, pattern: re.Pattern[str]) -> dict[str, int]:
    return {
        name: header.shape[0]
        for name, header in headers.items()
        if len(header.shape) == 2 and header.shape[1] > 1 and header.dtype in _UNPACKED
        if pattern.search(_PEFT_WRAPPING.sub("", name))
    }


def stored_facts(config: dict[str, Any], generation: Any, headers: Headers | None) -> ModelFacts:
    named = config.get("architectures")
    name = str(named[0] if isinstance(named, list) and named else config.get("model_type", "Model"))
    configs, tensors = Configs(config, generation), headers or {}
    inputs, heads = _rows(tensors, _INPUT), _rows(tensors, _HEAD)
    facts = describe(name, configs, inputs, heads, is_loaded=False)
    if name.endswith("ForCTC"):  # It reads no tokens, and its special ones often have no row.
        facts = replace(facts, rows=None)
    if not _GENERATES.search(name):
        return facts
    if generation is None:  # transformers then takes the stop ids from the config.
        keys = ((where, "eos_token_id") for where in (CONFIG, configs.text_part))
        stop_key = next((key for key in keys if facts.values.get(key) is not None), None)
        facts = replace(facts, stop_key=stop_key)
    return replace(facts, shape_faults=(*facts.shape_faults, *_missing_head(configs, tensors)))


def _missing_head(configs: Configs, headers: Headers) -> Iterator[str]:
    """A head may have any name, so any second matrix with a row for each token counts as one."""
    inputs = _rows(headers, _INPUT)
    if not inputs or configs.setting("tie_word_embeddings") is not False:
        return
    sizes = {*inputs.values(), configs.size}
    others = {name: header.shape for name, header in headers.items() if name not in inputs}
    if not any(
        "head" in name or (len(shape) == 2 and shape[0] in sizes) for name, shape in others.items()
    ):
        yield "tie_word_embeddings is false, but the weights have no output head"


def adapter_facts(
    base: ModelFacts | None, config: dict[str, Any], generation: Any, headers: Headers | None
) -> ModelFacts:
    """Only an adapter's stop ids are judged: the base's other ids are not its to change."""
    tensors = headers or {}
    brought = {**_rows(tensors, _INPUT), **_rows(tensors, _HEAD)}
    indices = config.get("trainable_token_indices")
    by_layer = list(indices.values()) if isinstance(indices, dict) else [indices]
    id_sets = [frozenset(ids if isinstance(ids, list) else ()) for ids in by_layer]
    return ModelFacts(
        name=f"{config.get('peft_type') or 'PEFT'} adapter",
        is_loaded=False,
        rows=min(brought.values(), default=base.rows if base else None),
        spare_inputs=base.spare_inputs if base and not brought else 0,
        values={} if generation is None else {STOP_KEY: generation.get(STOP_KEY[1])},
        stop_key=None if generation is None else STOP_KEY,
        base_stops=base.stops if base else None,
        adapter_rows=frozenset.intersection(*id_sets) if id_sets else frozenset(),
    )
