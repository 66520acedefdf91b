"""What a model is for. Checks and fixes depend on it: a classifier needs no stop ids."""

import re
from collections.abc import Mapping
from typing import Any, Literal

Task = Literal["generate", "classify", "embed", "ctc"]

_CLASSIFIES = re.compile(r"Classifi|Reward|QuestionAnswering|MultipleChoice|ForScor")
_GENERATES = re.compile(r"(?:ForCausalLM|LMHeadModel|ForConditionalGeneration)$")
_ADAPTER_TASKS: dict[str, Task] = {
    "SEQ_CLS": "classify",
    "TOKEN_CLS": "classify",
    "QUESTION_ANS": "classify",
    "FEATURE_EXTRACTION": "embed",
}


def find_loaded_task(core: Any) -> Task:
    """Finds the task of a loaded transformers model that has no wrapper around it."""
    generates = hasattr(core, "generate") and getattr(core, "generation_config", None) is not None
    return _choose_task(type(core).__name__, generates=generates)


def find_stored_task(config: Mapping[str, Any], generation: Any, *, has_modules: bool) -> Task:
    """Finds the task of a model from its config and its generation config, which may be None.

    `has_modules` says that it is a sentence-transformers model, whatever its class.
    """
    architecture = get_architecture(config)
    may_generate = bool(
        is_named_as_generating(architecture)
        or generation is not None
        or "CausalLM" in str(config.get("auto_map"))
        or config.get("is_encoder_decoder")
        or not config.get("architectures")
    )
    return _choose_task(architecture, generates=may_generate and not has_modules)


def find_adapter_task(config: Mapping[str, Any], base_task: Task | None) -> Task:
    """Finds the task of a PEFT adapter from its config, or else takes that of its base."""
    return _ADAPTER_TASKS.get(str(config.get("task_type")), base_task or "generate")


def get_architecture(config: Mapping[str, Any]) -> str:
    """Gives the name of the class that a config file is for, or else its model type."""
    architectures = config.get("architectures")
    if isinstance(architectures, list) and architectures:
        return str(architectures[0])
    return str(config.get("model_type", "Model"))


def is_named_as_generating(architecture: str) -> bool:
    """Tells whether the name of a class alone shows that it generates."""
    return _GENERATES.search(architecture) is not None


def _choose_task(architecture: str, *, generates: bool) -> Task:
    if architecture.endswith("ForCTC"):
        return "ctc"
    if _CLASSIFIES.search(architecture):
        return "classify"
    return "generate" if generates else "embed"
