"""The playground's Stages mode, and the pipeline's part of Settings."""

from typing import TypedDict

from tokview import EditError, StageEffect, Stages
from tokview.core.stage_steps import UNICODE_FORMS
from tokview.widgets.rpc.request import Request, reads

_NAMES = ("lowercase", "strip_accents", "unicode_form", "split_digits", "add_prefix_space")


class StageChoice(TypedDict):
    """Another value that a setting could have."""

    value: bool | str | None
    effect: StageEffect


class StageSetting(TypedDict):
    name: str
    value: bool | str | None
    #: Empty if it cannot be changed.
    choices: list[StageChoice]
    #: Why not.
    reason: str


@reads
def stages(request: Request, text: str) -> Stages:
    """Follows a text through the stages."""
    return request.bench.pipeline(text or None)


@reads
def stage_settings(request: Request) -> list[StageSetting]:
    """Lists the pipeline's settings, each with what a change of it would do."""
    present = request.bench.pipeline().settings
    listed = []
    for name in _NAMES:
        value = present.get(name)
        setting = StageSetting(name=name, value=value, choices=[], reason="")
        values = (None, *UNICODE_FORMS) if name == "unicode_form" else (not value,)
        for other in values:
            try:
                if other != value:
                    effect = request.bench.preview_pipeline(**{name: other})  # type: ignore[arg-type]
                    setting["choices"].append({"value": other, "effect": effect})
            except EditError as error:
                setting["reason"] = error.reason
        listed.append(setting)
    return listed
