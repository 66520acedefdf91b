"""Roles, extras, settings and templates: where each version keeps them on the Python object."""

import inspect
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from tokenizers import AddedToken

from tokview.backends.compat.added_tokens import as_library_token
from tokview.backends.compat.classes import rebuilds_from_sentencepiece
from tokview.backends.compat.versions import HAS_CUSTOM_ROLES, V5
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.core.state import SETTINGS, STANDARD_ROLES, State, sort_roles

NO_MAX_LENGTH = int(1e30)
_EXTRAS = "additional_special_tokens"
EXTRAS_ATTRIBUTE = "extra_special_tokens" if V5 else _EXTRAS
_NOT_OPTIONS = {*SETTINGS, "chat_template", "name_or_path", "verbose", "total_vocab_size"}
#: Containers that the libraries change in place. Large ones, such as vocabularies, are shared.
MUTABLE = (
    "init_kwargs",
    "_special_tokens_map",
    "_extra_special_tokens",
    "_additional_special_tokens",
    "extra_special_tokens",
    "SPECIAL_TOKENS_ATTRIBUTES",
    "chat_template",
    "chat_control_tokens",
    "deprecation_warnings",
    "_added_tokens_decoder",
    "_added_tokens_encoder",
)


def copy_attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Copies a tokenizer's attributes, with the containers that the libraries change in place."""
    copied = dict(attributes)
    for key in MUTABLE:
        value = copied.get(key)
        if isinstance(value, dict):
            copied[key] = {
                name: item.copy() if type(item) is list else item for name, item in value.items()
            }
        elif isinstance(value, list):
            copied[key] = value.copy()
    return copied


def read_attributes(tok: Any) -> dict[str, Any]:
    """Reads the fields of a State that come from the Python object."""
    registered = _registered_roles(tok)
    plain = _plain_roles(tok, registered)
    unsaved = _unsaved_roles(tok, registered, plain)
    settings = {name: getattr(tok, name, None) for name in SETTINGS}
    settings["model_max_length"] = as_max_length(settings["model_max_length"])
    return {
        "roles": sort_roles(registered | plain),
        "extras": tuple(map(str, _extras(tok))),
        "settings": settings,
        "templates": as_named_templates(getattr(tok, "chat_template", None)),
        "unsaved": frozenset(unsaved | _unsaved_settings(tok)),
        "options": _read_options(tok, plain),
    }


def _plain_roles(tok: Any, registered: Mapping[str, str]) -> dict[str, str]:
    """Finds the roles that are plain attributes, as after `tok.image_token = "<image>"`."""
    # An argument such as CodeLlama's `fill_token` is the class's own business, and no role.
    class_options = _arguments_of(tok.__class__) - {*STANDARD_ROLES, *registered}
    return {
        name: str(value)
        for name, value in vars(tok).items()
        if _names_a_token(name, value) and name not in class_options
    }


def _unsaved_roles(tok: Any, registered: Mapping[str, str], plain: Mapping[str, str]) -> set[str]:
    """Finds the roles that `save_pretrained` would drop, or save with another token."""
    unsaved = {role for role, text in plain.items() if registered.get(role) != text}
    saved = vars(tok).get("extra_special_tokens")
    if isinstance(saved, dict):  # v4 saves this table, and assigning to a role does not update it.
        unsaved |= {role for role, text in saved.items() if registered.get(role) != str(text)}
    return unsaved


def _read_options(tok: Any, plain_roles: Mapping[str, str]) -> dict[str, Any]:
    """Reads the public strings and numbers that are neither a role, its id, nor a setting."""
    options = {}
    for name, value in vars(tok).items():
        if not isinstance(value, str | int | float | None) or name.startswith("_"):
            continue
        if name not in _NOT_OPTIONS and name.removesuffix("_id") not in plain_roles:
            options[name] = value
    # Version 4's BERT builds its normalizer from this argument too, and keeps no attribute for it.
    if "do_lower_case" in options and "strip_accents" in tok.init_kwargs:
        options.setdefault("strip_accents", tok.init_kwargs["strip_accents"])
    return options


def _names_a_token(name: str, value: object) -> bool:
    return name.endswith("_token") and name[0] != "_" and isinstance(value, str | AddedToken)


@lru_cache(maxsize=16)
def _arguments_of(cls: Any) -> frozenset[str]:
    """Gives the names of the arguments of a class's constructor."""
    return frozenset(inspect.signature(cls.__init__).parameters)


def as_max_length(length: Any) -> int | None:
    """Gives a `model_max_length` as an int, or None for the huge number that means no limit."""
    return int(length) if isinstance(length, int | float) and abs(length) < 1e20 else None


def as_named_templates(template: Any) -> dict[str, str]:
    """Gives the templates by name, from any form that a `chat_template` may have."""
    pairs: list[tuple[Any, Any]]
    if isinstance(template, Mapping):
        pairs = list(template.items())
    elif isinstance(template, list | tuple) and all(isinstance(entry, dict) for entry in template):
        pairs = [(entry.get("name"), entry.get("template")) for entry in template]
    elif template or isinstance(template, str):
        pairs = [("default", template)]
    else:
        pairs = []
    if not all(isinstance(name, str) and isinstance(text, str) for name, text in pairs):
        raise InputError(
            "chat_template must be a string or a list of names and templates, not "
            f"{quote(template)}."
        )
    return dict(pairs)


def as_stored_templates(templates: Mapping[str, str]) -> str | dict[str, str] | None:
    """Gives the value for a `chat_template` attribute; the reverse of `as_named_templates`."""
    return templates.get("default") if set(templates) <= {"default"} else dict(templates)


def _registered_roles(tok: Any) -> dict[str, str]:
    """Reads the roles that transformers itself knows of."""
    if HAS_CUSTOM_ROLES:
        found = dict(vars(tok).get("_special_tokens_map", {}))
        found.pop(_EXTRAS, None)
    else:
        # 4.45 knows no custom roles, but carries the key that newer versions read them from.
        found = {role: vars(tok).get(f"_{role}") for role in STANDARD_ROLES}
        found |= _as_dict(tok.init_kwargs.get("extra_special_tokens"))
    return {role: str(value) for role, value in found.items() if value is not None}


def _as_dict(value: object) -> dict[str, Any]:
    return dict(value) if isinstance(value, dict) else {}


def _extras(tok: Any) -> Iterable[Any]:
    """Reads the special tokens that are listed beside the roles."""
    if V5:
        return vars(tok).get("_extra_special_tokens") or ()
    if HAS_CUSTOM_ROLES:
        return tok._special_tokens_map[_EXTRAS] or ()
    return tok._additional_special_tokens or ()


def _unsaved_settings(tok: Any) -> set[str]:
    """Finds the settings that were assigned after loading, which `save_pretrained` drops."""
    defaults = {
        "padding_side": type(tok).padding_side,
        "truncation_side": type(tok).truncation_side,
        "split_special_tokens": False,
    }
    if V5:
        defaults["clean_up_tokenization_spaces"] = False
    return {
        name
        for name, default in defaults.items()
        if name not in tok.init_kwargs and getattr(tok, name, default) != default
    }


def is_taken_name(tok: Any, role: str) -> bool:
    """Tells whether a role of this name would hide a method or a setting."""
    if role in STANDARD_ROLES or role in _registered_roles(tok):
        return False
    value = vars(tok).get(role)
    return (
        role in ("add_bos_token", "add_eos_token", "use_auth_token")
        or hasattr(type(tok), role)
        or not isinstance(value, str | AddedToken | None)
    )


def write_attributes(tok: Any, old: State, new: State, renames: Mapping[str, str]) -> None:
    """Makes `tok`, which is at `old`, both behave and save as `new`."""
    if renames:
        _rename_elsewhere(tok, renames)
    _write_roles(tok, old, new)
    if new.extras != old.extras or new.added is not old.added:
        write_extras(tok, new.extras)
    _write_settings(tok, old, new)
    if new.templates != old.templates:
        tok.chat_template = as_stored_templates(new.templates)
        tok.init_kwargs["chat_template"] = None  # Saving fills it in; it shows that it was edited.
    for name, value in new.options.items():
        if value != old.options.get(name):
            vars(tok)[name] = tok.init_kwargs[name] = value
    if new.pipeline and new.affixes != old.affixes:
        _write_affix_flags(tok, new)
    if new.pipeline and new.added is not old.added:
        _write_loaded_tokens(tok, old, new)
    if new.base.origin is not old.base.origin:
        forget_vocabulary_files(tok, new)


def _write_roles(tok: Any, old: State, new: State) -> None:
    """Writes the roles that have changed, and those that a save must no longer drop."""
    for role in {**old.roles, **new.roles}:
        text = new.roles.get(role)
        is_changed = text != old.roles.get(role)
        if role in new.unsaved:
            if is_changed:
                setattr(tok, role, text)
            continue
        id_ = new.role_id(role)
        # A role may hold its own copy of the flags, so a change of flags rewrites it too.
        is_reflagged = id_ is not None and old.added.get(id_) != new.added.get(id_)
        if is_changed or is_reflagged or role in old.unsaved:
            _write_role(tok, role, text, id_)


def _write_settings(tok: Any, old: State, new: State) -> None:
    """Writes the settings that have changed, and those that a save must no longer drop."""
    newly_saved = old.unsaved - new.unsaved
    for name, value in new.settings.items():
        if value != old.settings[name] or name in newly_saved:
            stored = NO_MAX_LENGTH if name == "model_max_length" and value is None else value
            setattr(tok, name, stored)
            tok.init_kwargs[name] = stored


def forget_vocabulary_files(tok: Any, state: State) -> None:
    """Drops the paths of the files that hold the old vocabulary.

    `save_pretrained` would copy the old SentencePiece file, and a load might prefer it.
    """
    for holder in (vars(tok), tok.init_kwargs):
        holder.update({name: None for name in ("vocab_file", "merges_file") if name in holder})
    if "vocab_size" in tok.init_kwargs:
        tok.init_kwargs["vocab_size"] = state.base.size
    if not V5 and rebuilds_from_sentencepiece(tok):
        tok.init_kwargs.pop("add_prefix_space", None)


def _write_loaded_tokens(tok: Any, old: State, new: State) -> None:
    """Updates the copy of the added tokens in `init_kwargs`.

    `train_new_from_iterator` builds from this copy, and would bring old names back.
    """
    if loaded := tok.init_kwargs.get("added_tokens_decoder"):
        kept = {id_: token for id_, token in loaded.items() if id_ in new.added}
        changed = (id_ for id_ in kept if old.added.get(id_) != new.added[id_])
        rewritten = {id_: as_library_token(new.added[id_]) for id_ in changed}
        tok.init_kwargs["added_tokens_decoder"] = kept | rewritten


def _write_role(tok: Any, role: str, text: str | None, id_: int | None) -> None:
    """Sets a role, or clears it for None, wherever the installed release reads or saves it."""
    attributes = vars(tok)
    attributes.pop(role, None)
    attributes.pop(f"{role}_id", None)
    if f"_{role}" in attributes:
        attributes[f"_{role}"] = text
    if role in STANDARD_ROLES:
        if HAS_CUSTOM_ROLES:
            tok._special_tokens_map[role] = text
        tok.init_kwargs[role] = text  # An explicit None keeps the class's default from coming back.
        return
    _save_custom_role(tok, role, text)
    if HAS_CUSTOM_ROLES:
        _register_custom_role(tok, role, text)
    elif text is not None:
        attributes[role] = text
        attributes[f"{role}_id"] = id_


def _save_custom_role(tok: Any, role: str, text: str | None) -> None:
    """Writes a custom role to `init_kwargs`, from which `save_pretrained` makes the config."""
    saved = tok.init_kwargs

    def with_role(roles: object) -> dict[str, Any]:
        updated = _as_dict(roles) | {role: text}
        return {name: value for name, value in updated.items() if value}

    if text is None:
        saved.pop(role, None)
    elif role in saved or not V5:
        saved[role] = text
    if "model_specific_special_tokens" in saved:
        saved["model_specific_special_tokens"] = with_role(saved["model_specific_special_tokens"])
    if not V5:
        known = vars(tok).get("extra_special_tokens") or saved.get("extra_special_tokens")
        saved["extra_special_tokens"] = with_role(known)


def _register_custom_role(tok: Any, role: str, text: str | None) -> None:
    """Writes a custom role to the tables in which 4.47 and later look it up."""
    attributes = vars(tok)
    if not V5:
        attributes["extra_special_tokens"] = dict(tok.init_kwargs["extra_special_tokens"])
    others = [name for name in tok.SPECIAL_TOKENS_ATTRIBUTES if name != role]
    if text is None:
        attributes["SPECIAL_TOKENS_ATTRIBUTES"] = others
        tok._special_tokens_map.pop(role, None)
    else:
        attributes["SPECIAL_TOKENS_ATTRIBUTES"] = [*others, role]
        tok._special_tokens_map[role] = text


def write_extras(tok: Any, extras: tuple[str, ...]) -> None:
    """Sets the special tokens that are listed beside the roles."""
    if V5:
        tok._extra_special_tokens = list(extras)
    elif HAS_CUSTOM_ROLES:
        tok._special_tokens_map[_EXTRAS] = list(extras)
    else:
        tok._additional_special_tokens = list(extras)
    for key in (_EXTRAS, "extra_special_tokens"):
        if isinstance(tok.init_kwargs.get(key), list | tuple):
            tok.init_kwargs[key] = list(extras)
    if "extra_ids" in tok.init_kwargs and "_extra_ids" in vars(tok) and tok.is_fast:
        # T5 refuses to load when this is not the number of sentinels among the extras.
        sentinels = [text for text in extras if "<extra_id_" in text]
        tok._extra_ids = tok.init_kwargs["extra_ids"] = len(sentinels)


def _write_affix_flags(tok: Any, state: State) -> None:
    """Sets `add_bos_token` and `add_eos_token`, where the tokenizer has them.

    Some classes rebuild their post-processor from these on load. Their setters would do so at once,
    so they are bypassed.
    """
    for name, value in (("add_bos_token", state.adds_bos), ("add_eos_token", state.adds_eos)):
        for holder, key in ((vars(tok), name), (vars(tok), f"_{name}"), (tok.init_kwargs, name)):
            if key in holder:
                holder[key] = value


def _rename_elsewhere(tok: Any, renames: Mapping[str, str]) -> None:
    """Renames tokens in the other attributes and saved arguments that name them."""

    def swapped(value: Any) -> Any:
        if isinstance(value, str | AddedToken):
            return renames.get(str(value), value)
        if isinstance(value, list | tuple):
            return [swapped(item) for item in value]
        if isinstance(value, dict):
            return {key: swapped(item) for key, item in value.items()}
        return value

    for key, value in tok.init_kwargs.items():
        if key.endswith(("_token", "_tokens")) or key == "response_template":
            tok.init_kwargs[key] = swapped(value)
    named = [name for name, value in vars(tok).items() if _names_a_token(name, value)]
    for key in ("chat_control_tokens", "response_template", *named):
        if vars(tok).get(key):
            vars(tok)[key] = swapped(vars(tok)[key])
    if not V5 and rebuilds_from_sentencepiece(tok):
        tok.init_kwargs.pop("add_prefix_space", None)
