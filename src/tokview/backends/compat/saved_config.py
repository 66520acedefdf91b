"""Writes the config files in a form that every supported transformers reads alike."""

import inspect
import json
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from tokview.backends.compat.classes import rebuilds_from_sentencepiece
from tokview.backends.compat.versions import DROPS_LIST_BESIDE_ROLES
from tokview.core.file_names import ADDED_TOKENS_FILE, CONFIG_FILE, SPECIAL_TOKENS_FILE
from tokview.core.files import read_json_or_empty
from tokview.core.state import STANDARD_ROLES, State

#: Special tokens as all releases read them, as the installed one writes them, or with no list:
#: some classes bring their own, and fail on a second.
ConfigStyle = Literal["portable", "native", "unlisted"]

_LIST = "additional_special_tokens"
_ROLE_TABLE = "extra_special_tokens"
_ABOUT_THIS_LOAD = ("model_specific_special_tokens", "is_local", "local_files_only", "backend")


def write_configs(
    state: State, twin: Any, stage: Path, destination: Path, style: ConfigStyle, *, generic: bool
) -> list[str]:
    """Reworks the configs that `save_pretrained` has put in `stage`. Gives notes for the user."""
    config = json.loads((stage / CONFIG_FILE).read_text(encoding="utf-8"))
    # Keys that end in _file are paths on this machine, which v4 would prefer to the folder's own.
    for key in list(config):
        if key in _ABOUT_THIS_LOAD or key.endswith("_file"):
            del config[key]
    notes = []
    if style == "portable":
        notes += _set_tokens(config, state)
    _set_templates(config, state)
    _set_options(config, state, twin)
    if state.pipeline:
        notes += _match_pipeline(config, state, twin, stage, generic)
    if style == "unlisted":
        config.pop(_LIST, None)
        state = replace(state, extras=())
    _write(stage / CONFIG_FILE, config)
    needs_list = style == "portable" and "added_tokens_decoder" not in config
    _write_special_tokens_map(state, stage, destination, needs_list)
    _write_added_tokens(state, stage, destination)
    return notes


def _write(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps(content, indent=2, sort_keys=True, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")


def _set_tokens(config: dict[str, Any], state: State) -> list[str]:
    """Sets the roles, extras and added tokens as all releases read them. Gives notes for the user.

    4.47 to 4.57 read custom roles only from a table, and 5.1 to 5.17 then ignore the list. Those
    still read the list from special_tokens_map.json, but only if the config has no
    added_tokens_decoder. The ids and flags then have to come from tokenizer.json.
    """
    config.update(state.roles)
    config[_LIST] = list(state.extras)
    config["added_tokens_decoder"] = {
        str(id_): {"content": token.text, **token.flags()} for id_, token in state.added.items()
    }
    config.pop(_ROLE_TABLE, None)
    if not state.custom_roles:
        return []
    config[_ROLE_TABLE] = state.custom_roles
    if state.pipeline and state.extras:
        del config["added_tokens_decoder"]
        return []
    if set(state.extras) <= set(state.roles.values()):
        return []
    drawback = "5 may leave the special tokens without a role out of all_special_tokens"
    if DROPS_LIST_BESIDE_ROLES:
        del config[_ROLE_TABLE]
        config["backend"] = "custom"  # It tells tokview on v4 to look for the roles.
        drawback = "4 loads the tokens of the custom roles, but not the roles"
    return [
        f"transformers {drawback}, because a pure-Python tokenizer has no file that suits every "
        "release. Workbench(folder) opens it whole on all of them."
    ]


def _set_templates(config: dict[str, Any], state: State) -> None:
    """Puts all templates into the config, which is the one place that every release reads."""
    config.pop("chat_template", None)
    if set(state.templates) == {"default"}:
        config["chat_template"] = state.templates["default"]
    elif state.templates:
        config["chat_template"] = [
            {"name": name, "template": text} for name, text in state.templates.items()
        ]


def _set_options(config: dict[str, Any], state: State, twin: Any) -> None:
    """Sets the options that a load would not give back.

    One is Whisper's language, which v4 drops when it is set after loading.
    """
    # The defaults of these three differ by release, or by the class that a release picks.
    config["padding_side"] = state.settings["padding_side"]
    config["clean_up_tokenization_spaces"] = bool(state.settings["clean_up_tokenization_spaces"])
    config["model_input_names"] = list(twin.model_input_names)
    for name, parameter in inspect.signature(type(twin).__init__).parameters.items():
        is_plain = name in state.options and not name.endswith(("_file", "_prefix_space"))
        if is_plain and name not in config and state.options[name] != parameter.default:
            config[name] = state.options[name]


def _match_pipeline(
    config: dict[str, Any], state: State, twin: Any, stage: Path, generic: bool
) -> list[str]:
    """Sets the keys from which classes rebuild parts of the pipeline when they load."""
    assert state.pipeline is not None
    if generic:
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
        config.pop("auto_map", None)
    if "cls_token" not in state.roles or "add_bos_token" in config:
        config["add_bos_token"] = state.adds_bos
        config["add_eos_token"] = state.adds_eos
    if isinstance(state.options.get("legacy"), bool):
        config["legacy"] = state.options["legacy"]
    steps = state.pipeline.steps("pre_tokenizer")
    if len(steps) == 1 and steps[0]["type"] == "ByteLevel":
        config["add_prefix_space"] = steps[0]["add_prefix_space"]
    elif rebuilds_from_sentencepiece(twin) and not generic:
        if not any(step.get("prepend_scheme") == "never" for step in steps):
            config.pop("add_prefix_space", None)
        elif config.get("add_prefix_space") is False and not any(stage.glob("*.model")):
            return [
                "transformers 4 cannot open this class with add_prefix_space=False and no "
                "SentencePiece file. Save with generic_class=True if you need version 4."
            ]
    return []


def _write_special_tokens_map(
    state: State, stage: Path, destination: Path, needs_list: bool
) -> None:
    """Writes special_tokens_map.json, if one is there or the list of extras needs it.

    It gets no more keys than it must have: v5's own save leaves it behind, and then obeys it.
    """
    name = SPECIAL_TOKENS_FILE
    keys = {*read_json_or_empty(stage / name), *read_json_or_empty(destination / name)}
    if needs_list:
        keys.add(_LIST)
    if keys or (destination / name).is_file():
        values: dict[str, Any] = {role: state.roles.get(role) for role in STANDARD_ROLES}
        values[_LIST] = list(state.extras)
        _write(stage / name, {key: value for key, value in values.items() if key in keys and value})


def _write_added_tokens(state: State, stage: Path, destination: Path) -> None:
    """Updates the destination's added_tokens.json, if the release has not written a new one."""
    name = ADDED_TOKENS_FILE
    appended = {token.text: id_ for id_, token in state.added.items() if id_ >= state.base.span}
    if appended and (destination / name).is_file() and not (stage / name).exists():
        _write(stage / name, appended)
