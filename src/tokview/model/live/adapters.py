"""Which embedding rows a PEFT adapter trains and saves, and how to make it train others."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tokview.core.errors import EditError
from tokview.model.live.inspection import count_layer_rows, get_core, get_token_layers, is_from_peft


def has_adapter(model: Any) -> bool:
    return bool(getattr(model, "peft_config", None))


def is_peft_model(model: Any) -> bool:
    """Tells whether it is PEFT's wrapper. The model inside one cannot save the adapter."""
    return hasattr(model, "get_base_model")


def saves_an_adapter(model: Any) -> bool:
    """Tells whether its `save_pretrained` writes an adapter, as it does after `load_adapter`."""
    return is_peft_model(model) or bool(getattr(model, "_hf_peft_config_loaded", False))


def get_active_adapter(model: Any) -> str:
    """Gives the name of the active adapter, or of the first of several."""
    active = model.active_adapter if is_peft_model(model) else model.active_adapters()
    if isinstance(active, str):
        return active
    return str(next(iter(active), ""))


def is_replaced(layer: Any) -> bool:
    """Tells whether the active adapter, and not another, has a whole copy of this layer."""
    copies = getattr(layer, "modules_to_save", ())
    return bool(copies) and any(name in copies for name in layer.active_adapters)


def is_wrapped_by(wrapper: Any, adapter: str) -> bool:
    """Tells whether this adapter, and not only another, has weights in the wrapper itself."""
    layer = getattr(wrapper, "token_adapter", wrapper)
    if adapter in getattr(layer, "token_indices", ()):
        return True
    weight_names = getattr(layer, "adapter_layer_names", ())
    return any(adapter in getattr(layer, name, ()) for name in weight_names)


def has_halves(model: Any) -> bool:
    """Tells whether it has an encoder and a decoder."""
    return bool(getattr(model.config, "is_encoder_decoder", False))


def _list_layers_in_use(model: Any) -> list[Any]:
    """Lists the token layers, and those in which an encoder and a decoder look tokens up."""
    layers = get_token_layers(model)
    if not has_halves(model):
        return layers
    rows = count_layer_rows(layers[0])
    for half in (model.get_encoder(), model.get_decoder()):
        with suppress(AttributeError, NotImplementedError):  # It reads sound or images.
            layer = half.get_input_embeddings()
            if layer not in layers and count_layer_rows(layer) == rows:
                layers.append(layer)
    return layers


def _find_outside_adapter(layer: Any, ids: Sequence[int]) -> Sequence[int]:
    """Finds those of `ids` whose values the adapter's own weights do not hold."""
    if is_replaced(layer):
        return ()
    tokens = getattr(layer, "token_adapter", layer)
    if not hasattr(tokens, "token_indices"):
        return ids
    held: set[int] = set()
    for name in tokens.active_adapters:
        held.update(tokens.token_indices.get(name, ()))
    return [id_ for id_ in ids if id_ not in held]


def find_frozen_rows(model: Any, ids: Sequence[int]) -> list[int]:
    """Finds those of `ids` that training will not change, in the embeddings or in the head."""
    frozen: set[int] = set()
    for layer in _list_layers_in_use(model):
        if is_from_peft(layer):
            is_low_rank = hasattr(layer, "lora_A")
            if not is_low_rank:  # A low-rank update reaches every row.
                frozen.update(_find_outside_adapter(layer, ids))
        elif not any(parameter.requires_grad for parameter in layer.parameters()):
            frozen.update(ids)
    return sorted(frozen)


def needs_whole_embeddings(model: Any, changed: Sequence[int]) -> bool:
    """Tells whether an adapter's file must hold the whole embeddings.

    It must if they have values that neither its base nor its own weights hold.
    """
    for layer in get_token_layers(model):
        if is_replaced(layer):
            continue
        plain = getattr(layer, "original_module", layer)
        has_bias = getattr(plain, "bias", None) is not None
        is_tuned = not is_from_peft(layer) and layer.weight.requires_grad
        if is_tuned or _find_outside_adapter(layer, changed) or (changed and has_bias):
            return True
    return False


def needs_whole_by_default(model: Any) -> bool:
    """Tells whether single rows would fail under TRL, whose loss reads the head's own bias."""
    return len(get_token_layers(model)) > 1 and not has_halves(model)


def choose_lora_options(model: Any, ids: Sequence[int], *, whole: bool) -> dict[str, Any]:
    """Chooses the arguments of `LoraConfig` that train these rows, or the whole embeddings."""
    layers = get_token_layers(model)
    if any(map(is_from_peft, layers)):
        raise EditError("PEFT has wrapped the embeddings already. Ask before get_peft_model.")
    if not ids:
        return {}
    names = {module: name for name, module in get_core(model).named_modules()}
    if has_halves(model) and whole:
        raise EditError(
            "PEFT cannot keep the whole embeddings of an encoder and a decoder tied. Leave out "
            "whole=True."
        )
    # PEFT follows a tie by itself, from the first layer that has the weight.
    untied = {id(layer.weight): layer for layer in reversed(_list_layers_in_use(model))}
    # Training single rows would leave their entries in the head's bias as they are.
    head_has_bias = getattr(layers[-1], "bias", None) is not None
    if whole or (head_has_bias and not has_halves(model)):
        options: dict[str, Any] = {"modules_to_save": [names[layer] for layer in layers]}
        if len(untied) < len(layers):
            options["ensure_weight_tying"] = True
        return options
    if len(untied) == 1:
        return {"trainable_token_indices": list(ids)}
    return {"trainable_token_indices": {names[layer]: list(ids) for layer in untied.values()}}
