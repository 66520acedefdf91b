"""The facts of a model, from the configs and tensor shapes in its files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tokview.backends.compat.model_code import default_settings
from tokview.core.plan import Key
from tokview.formats.hf.weights_files import Header
from tokview.model.configs import CONFIG, Configs
from tokview.model.facts import STOP_KEY, ModelFacts, Task, describe, listed_ids, task_of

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
_GENERATES = re.compile(r"(?:ForCausalLM|LMHeadModel|ForConditionalGeneration)$")
#: Packed weights have other shapes.
_UNPACKED = ("F16", "BF16", "F32", "F64")
_ADAPTER_TASKS: dict[str, Task] = {
    "SEQ_CLS": "classify",
    "TOKEN_CLS": "classify",
    "QUESTION_ANS": "classify",
    "FEATURE_EXTRACTION": "embed",
}
Headers = Mapping[str, Header]


def _rows(headers: Headers, pattern: re.Pattern[str]) -> dict[str, int]:
    return {
        name: header.shape[0]
        for name, header in headers.items()
        if len(header.shape) == 2 and header.shape[1] > 1 and header.dtype in _UNPACKED
        if pattern.search(_PEFT_WRAPPING.sub("", name))
    }


def stored_facts(
    config: dict[str, Any], generation: Any, headers: Headers | None, *, has_modules: bool
) -> ModelFacts:
    """`has_modules` says that it is a sentence-transformers model, whatever its class."""
    named = config.get("architectures")
    name = str(named[0] if isinstance(named, list) and named else config.get("model_type", "Model"))
    generates, tensors = bool(_GENERATES.search(name)), headers or {}
    configs = Configs(_with_defaults(config) if generates and headers else config, generation)
    inputs, heads = _rows(tensors, _INPUT), _rows(tensors, _HEAD)
    can_decode = "CausalLM" in str(config.get("auto_map")) or config.get("is_encoder_decoder")
    may_generate = bool(generates or generation is not None or can_decode or not named)
    task = task_of(name, generates=may_generate and not has_modules)
    facts = describe(name, task, configs, inputs, heads, is_loaded=False)
    faults = [*facts.shape_faults, *_still_wrapped(tensors)]
    if generates and generation is None:
        facts = replace(facts, stop_key=_stop_key_in_config(configs, facts))
    if generates and tensors:
        faults += _missing_tables(configs, tensors)
    return replace(facts, shape_faults=tuple(faults))


def _with_defaults(config: dict[str, Any]) -> dict[str, Any]:
    is_plain = Configs(config).text_part == CONFIG and "auto_map" not in config
    missing = [name for name in ("vocab_size", "tie_word_embeddings") if name not in config]
    defaults = default_settings(str(config.get("model_type"))) if is_plain and missing else {}
    return config | {name: defaults[name] for name in missing if name in defaults}


def _stop_key_in_config(configs: Configs, facts: ModelFacts) -> Key | None:
    """A nested config leaves its defaults out, so only a plain one can be seen to have none."""
    outer, inner = ((where, "eos_token_id") for where in (CONFIG, configs.text_part))
    unset = outer if outer == inner and outer in facts.values else None
    return next((key for key in (outer, inner) if facts.values.get(key) is not None), unset)


def _still_wrapped(headers: Headers) -> Iterator[str]:
    """Weights that were saved from inside torch.compile, DDP, FSDP or ZeRO-3."""
    if wrapped := next(filter(_TRAINING_WRAPPER.search, headers), None):
        yield f"{wrapped} is named as it was inside a training wrapper"
    for name, header in headers.items():
        is_table = _INPUT.search(name) or _HEAD.search(name)
        if is_table and header.dtype in _UNPACKED and (len(header.shape) < 2 or 0 in header.shape):
            yield f"{name} has the shape {list(header.shape)}, as if shards were never gathered"


def _missing_tables(configs: Configs, headers: Headers) -> Iterator[str]:
    """They may have any name, so any matrix with a row for each token counts as one."""
    inputs, heads = _rows(headers, _INPUT), _rows(headers, _HEAD)
    sizes = {*inputs.values(), configs.size}
    tables = {name for name, header in headers.items() if sizes.intersection(header.shape[:-1])}
    is_untied = configs.setting("tie_word_embeddings") is False
    if not inputs and configs.size and not any(map(_INPUT.search, headers)):
        if not (tables - heads.keys() if is_untied else tables or heads):
            yield f"no tensor has the {configs.size:,} rows of the input embeddings"
    elif inputs and is_untied and not (tables - inputs.keys() or any("head" in n for n in headers)):
        yield "tie_word_embeddings is false, but the weights have no output head"


def adapter_facts(
    base: ModelFacts | None, config: dict[str, Any], generation: Any, headers: Headers | None
) -> ModelFacts:
    """Only an adapter's stop ids are judged: the base's other ids are not its to change."""
    tensors = headers or {}
    brought = {**_rows(tensors, _INPUT), **_rows(tensors, _HEAD)}
    indices = config.get("trainable_token_indices")
    by_layer = list(indices.values()) if isinstance(indices, dict) else [indices]
    id_sets = [frozenset(i for i in listed_ids(ids) if type(i) is int) for ids in by_layer]
    return ModelFacts(
        name=f"{config.get('peft_type') or 'PEFT'} adapter",
        task=_ADAPTER_TASKS.get(str(config.get("task_type")), base.task if base else "generate"),
        is_loaded=False,
        rows=min(brought.values(), default=base.rows if base else None),
        spare_inputs=base.spare_inputs if base and not brought else 0,
        values={} if generation is None else {STOP_KEY: generation.get(STOP_KEY[1])},
        stop_key=None if generation is None else STOP_KEY,
        base_stops=base.stops if base else None,
        adapter_rows=frozenset.intersection(*id_sets) if id_sets else frozenset(),
    )
