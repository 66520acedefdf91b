"""A model of any architecture, in which only the tensors with a row for each token take memory."""

import warnings
from contextlib import suppress

import transformers

from tests.support.models import need_torch

_TASKS = (
    "CAUSAL_LM",
    "MASKED_LM",
    "SEQ_TO_SEQ_CAUSAL_LM",
    "IMAGE_TEXT_TO_TEXT",
    "SPEECH_SEQ_2_SEQ",
)
_DEPTHS = (
    "num_hidden_layers",
    "num_layers",
    "n_layer",
    "encoder_layers",
    "decoder_layers",
    "depth",
)


def text_architectures():
    if not transformers.is_torch_available():
        return []
    from transformers.models.auto import modeling_auto

    tables = (getattr(modeling_auto, f"MODEL_FOR_{task}_MAPPING_NAMES") for task in _TASKS)
    return sorted({name for table in tables for name in table.values() if isinstance(name, str)})


def on_meta(cls, settings):
    with warnings.catch_warnings(), need_torch().device("meta"):
        warnings.simplefilter("ignore")
        return cls(cls.config_class.from_dict(settings))


def _shrunk(settings, size, rows, is_shallow):
    def value(name, old):
        if isinstance(old, dict):
            return _shrunk(old, size, rows, is_shallow)
        if "vocab_size" in name and size and isinstance(old, int) and 0.98 * size < old <= size:
            return rows
        if name.endswith(("token_id", "token_index")) and isinstance(old, int | list):
            return min(rows - 2, *(old if isinstance(old, list) else [old]))
        if is_shallow and name in _DEPTHS and isinstance(old, int):
            return min(old, 2)
        is_per_layer = isinstance(old, list) and len(old) == settings.get("num_hidden_layers")
        return old[:2] if is_shallow and is_per_layer and "layer" in name else old

    return {name: value(str(name), old) for name, old in settings.items()}


def hollow(name, rows):
    """None if transformers cannot build it from its default config."""
    torch = need_torch()
    for is_shallow in (True, False):
        try:
            cls = getattr(transformers, name)
            config = cls.config_class()
            size = getattr(config.get_text_config(), "vocab_size", None)
            model = on_meta(cls, _shrunk(config.to_dict(), size, rows, is_shallow))
            break
        except Exception:
            continue
    else:
        return None
    filled, inputs = {}, None
    with suppress(NotImplementedError, AttributeError):
        inputs = id(model.get_input_embeddings().weight)
    for module in model.modules():
        for table in (module._parameters, module._buffers):
            for key, tensor in table.items():
                if (tensor is not None and any(n == rows for n in tensor.shape)) or id(
                    tensor
                ) == inputs:
                    values = torch.rand(tensor.shape).to(tensor.dtype)
                    is_parameter = table is module._parameters
                    new = torch.nn.Parameter(values, False) if is_parameter else values
                    table[key] = filled.setdefault(id(tensor), (tensor, new))[1]
                elif table is module._parameters and tensor is not None and not tensor.is_meta:
                    tensor.data.zero_()  # XLNet leaves one as the memory happened to be.
    return model
