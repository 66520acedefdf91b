"""Reads a tokenizer_config.json or special_tokens_map.json that has no vocabulary beside it."""

from pathlib import Path
from typing import Any

from tokview.backends.compat.attributes import max_length_or_none, named_templates
from tokview.backends.compat.config_dialects import config_tokens
from tokview.backends.driver import Driver, ReadOnlyDriver
from tokview.backends.snapshot import Snapshot
from tokview.core.choices import Ability
from tokview.core.errors import InputError
from tokview.core.limits import check_unicode
from tokview.core.state import SETTINGS, State, in_role_order
from tokview.core.vocabulary import Vocabulary

_NO_VOCABULARY = (
    "A config file has no vocabulary, so it cannot encode or decode. Open the whole folder instead."
)


def open_config(path: Path, config: dict[str, Any]) -> Driver:
    tokens = config_tokens(path.name, config)
    settings = {name: config.get(name) for name in SETTINGS}
    settings["model_max_length"] = max_length_or_none(settings["model_max_length"])
    try:
        templates = named_templates(config.get("chat_template"))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    for template in templates.values():
        check_unicode(f"{path.name}: the chat template", template)
    state = State(
        base=Vocabulary({}, "config only"),
        added=tokens.added,
        roles=in_role_order({role: token.text for role, token in tokens.roles.items()}),
        extras=tuple(token.text for token in tokens.extras),
        settings=settings,
        templates=templates,
    )
    reason = f"{path.name} was opened alone and has no vocabulary. Open its whole folder to edit."
    cannot: dict[Ability, str] = {"edit": reason, "save": reason}
    cannot |= {"encode": _NO_VOCABULARY, "pairs": _NO_VOCABULARY, "offsets": _NO_VOCABULARY}
    return ReadOnlyDriver(None, Snapshot(state, origin=str(path), cannot=cannot))
