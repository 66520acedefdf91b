"""The playground's Stages mode, and the pipeline's part of Settings."""

from typing import Any, TypedDict

from tokview import EditError, Stages, Workbench
from tokview.core.stage_steps import UNICODE_FORMS
from tokview.core.vocabulary import Spelled
from tokview.widgets.rpc.request import Request, reads

_NAMES = ("lowercase", "strip_accents", "unicode_form", "split_digits", "add_prefix_space")


class StageChoice(TypedDict):
    """Another value that a setting could have."""

    value: bool | str | None
    #: A sample, and its tokens as they read: now and with that value.
    text: str
    before: list[Spelled]
    after: list[Spelled]
    warning: str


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
                    setting["choices"].append(_preview(request.bench, name, other))
            except EditError as error:
                setting["reason"] = error.reason
        listed.append(setting)
    return listed


def _preview(bench: Workbench, name: str, value: Any) -> StageChoice:
    effect = bench.preview_pipeline(**{name: value})
    return StageChoice(
        value=value,
        text=effect.text,
        before=[bench.token(stored).spelled for stored in effect.before],
        after=[bench.token(stored).spelled for stored in effect.after],
        warning=effect.warning,
    )
