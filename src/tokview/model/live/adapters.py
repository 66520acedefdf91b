"""Which embedding rows a PEFT adapter trains and saves, and how to make it train others."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tokview.core.errors import EditError
from tokview.model.live.inspection import core_of, is_from_peft, layer_rows, token_layers


def has_adapter(model: Any) -> bool:
    return bool(getattr(model, "peft_config", None))


def is_peft_model(model: Any) -> bool:
    """The model inside one has the adapter's layers too, but cannot save them."""
    return hasattr(model, "get_base_model")


def saves_an_adapter(model: Any) -> bool:
    """Whether its own `save_pretrained` writes an adapter, as it does after `load_adapter`."""
    return is_peft_model(model) or bool(getattr(model, "_hf_peft_config_loaded", False))


def active_adapter(model: Any) -> str:
    active = model.active_adapter if is_peft_model(model) else model.active_adapters()
    return str(active if isinstance(active, str) else next(iter(active), ""))


def is_replaced(layer: Any) -> bool:
    """Whether the active adapter has a whole copy of this layer. Another one's does not count."""
    copies = getattr(layer, "modules_to_save", ())
    return bool(copies) and any(name in copies for name in layer.active_adapters)


def is_wrapped_by(wrapper: Any, adapter: str) -> bool:
    """Whether this adapter has weights in the wrapper itself, and not only another one."""
    own = getattr(wrapper, "token_adapter", wrapper)
    holders = (getattr(own, name, ()) for name in getattr(own, "adapter_layer_names", ()))
    has_rows = adapter in getattr(own, "token_indices", ())
    return has_rows or any(adapter in holder for holder in holders)


def has_halves(model: Any) -> bool:
    return bool(getattr(model.config, "is_encoder_decoder", False))


def _layers_in_use(model: Any) -> list[Any]:
    """An encoder and a decoder each look tokens up in a layer of their own."""
    layers = token_layers(model)
    rows = layer_rows(layers[0])
    for half in (model.get_encoder(), model.get_decoder()) if has_halves(model) else ():
        with suppress(AttributeError, NotImplementedError):  # It reads sound or images.
            own = half.get_input_embeddings()
            layers += [own] if own not in layers and layer_rows(own) == rows else []
    return layers


def _outside_adapter(layer: Any, ids: Sequence[int]) -> Sequence[int]:
    """Those whose values the adapter's own weights do not hold."""
    if is_replaced(layer):
        return ()
    tokens = getattr(layer, "token_adapter", layer)
    if not hasattr(tokens, "token_indices"):
        return ids
    held = {id_ for name in tokens.active_adapters for id_ in tokens.token_indices.get(name, ())}
    return [id_ for id_ in ids if id_ not in held]


def frozen_rows(model: Any, ids: Sequence[int]) -> list[int]:
    """Those that training will not change, in the input embeddings or in the head."""
    frozen: set[int] = set()
    for layer in _layers_in_use(model):
        if is_from_peft(layer):
            is_low_rank = hasattr(layer, "lora_A")
            frozen.update(() if is_low_rank else _outside_adapter(layer, ids))
        elif not any(parameter.requires_grad for parameter in layer.parameters()):
            frozen.update(ids)
    return sorted(frozen)


def needs_whole_embeddings(model: Any, changed: Sequence[int]) -> bool:
    """Whether the adapter's file must hold them, because its base and its own weights do not."""
    for layer in token_layers(model):
        if is_replaced(layer):
            continue
        plain = getattr(layer, "original_module", layer)
        has_bias = getattr(plain, "bias", None) is not None
        is_tuned = not is_from_peft(layer) and layer.weight.requires_grad
        if is_tuned or _outside_adapter(layer, changed) or (changed and has_bias):
            return True
    return False


def needs_whole_by_default(model: Any) -> bool:
    """Tells whether single rows would fail under TRL, whose loss reads the head's own bias."""
    return len(token_layers(model)) > 1 and not has_halves(model)


def lora_options(model: Any, ids: Sequence[int], *, whole: bool) -> dict[str, Any]:
    layers = token_layers(model)
    if any(map(is_from_peft, layers)):
        raise EditError("PEFT has wrapped the embeddings already. Ask before get_peft_model.")
    if not ids:
        return {}
    names = {module: name for name, module in core_of(model).named_modules()}
    if has_halves(model) and whole:
        raise EditError(
            "PEFT cannot keep the whole embeddings of an encoder and a decoder tied. Leave out "
            "whole=True."
        )
    # PEFT follows a tie by itself, from the first layer that has the weight.
    untied = {id(layer.weight): layer for layer in reversed(_layers_in_use(model))}
    # Training single rows would leave their entries in the head's bias as they are.
    if whole or (getattr(layers[-1], "bias", None) is not None and not has_halves(model)):
        tying = {"ensure_weight_tying": True} if len(untied) < len(layers) else {}
        return {"modules_to_save": [names[layer] for layer in layers], **tying}
    if len(untied) == 1:
        return {"trainable_token_indices": list(ids)}
    return {"trainable_token_indices": {names[layer]: list(ids) for layer in untied.values()}}
