"""Builds the model that a config file describes, and finds where its stored tensors belong."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from tokview.backends.compat.versions import V5


def is_known_model_type(model_type: str) -> bool:
    """Tells whether the installed release has a config of this type."""
    from transformers import CONFIG_MAPPING

    return model_type in CONFIG_MAPPING


def build_config(settings: Mapping[str, Any]) -> Any:
    """Makes transformers' config from the JSON of its file. No code from the folder runs."""
    from transformers import CONFIG_MAPPING

    return CONFIG_MAPPING[settings["model_type"]].from_dict(copy.deepcopy(dict(settings)))


def build_generation_config(settings: Mapping[str, Any]) -> Any:
    """Makes transformers' generation config from the JSON of its file."""
    from transformers import GenerationConfig

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Version 4 warns of sampling settings that do nothing.
        return GenerationConfig.from_dict(copy.deepcopy(dict(settings)))


def build_model(config: Any) -> Any:
    """Builds the class that a config names, or the bare model if transformers lacks that class."""
    from transformers import AutoModel

    model_class = _find_class(config.architectures)
    if model_class:
        return model_class(config)
    return AutoModel.from_config(config, trust_remote_code=False)


def load_model(name: str, architectures: Any, options: Mapping[str, Any]) -> Any:
    """Loads a folder or a hub name as the class that its config names, on the CPU."""
    from transformers import AutoModel

    model_class = _find_class(architectures) or AutoModel
    return model_class.from_pretrained(name, trust_remote_code=False, **options)


def _find_class(architectures: Any) -> Any:
    import transformers

    for name in architectures or ():
        model_class = getattr(transformers, name, None)
        if isinstance(model_class, type) and issubclass(model_class, transformers.PreTrainedModel):
            return model_class
    return None


def find_live_names(model: Any, stored_names: Iterable[str]) -> dict[str, str | None]:
    """Gives the name under which a load puts each stored tensor into the model.

    It is None for one that is fused or reshaped on the way. One that no load reads is left out.
    """
    known = model.state_dict()
    prefix = f"{model.base_model_prefix}."
    renamed = _rename(model, list(stored_names))
    found: dict[str, str | None] = {}
    for stored, (name, is_converted) in renamed.items():
        for candidate in (name, name.removeprefix(prefix), prefix + name):
            if candidate in known:
                found[stored] = None if is_converted else candidate
                break
        else:
            if stored in known:
                found[stored] = stored
    return found


def _rename(model: Any, names: list[str]) -> dict[str, tuple[str, bool]]:
    """Gives the name that transformers 5 has for each tensor, and whether it converts that."""
    if not V5:
        return {name: (name, False) for name in names}
    from transformers.conversion_mapping import get_model_conversion_mapping
    from transformers.core_model_loading import WeightConverter, WeightRenaming, rename_source_key

    rules = get_model_conversion_mapping(model)
    renamings = [rule for rule in rules if isinstance(rule, WeightRenaming)]
    converters = [rule for rule in rules if isinstance(rule, WeightConverter)]
    renamed = {}
    for name in names:
        new_name, converter = rename_source_key(name, renamings, converters)
        renamed[name] = (new_name, converter is not None)
    return renamed
