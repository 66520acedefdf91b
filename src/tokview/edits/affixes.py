"""Keeps the post-processor in step with roles and settings."""

from dataclasses import replace

from tokview.core.errors import EditError
from tokview.core.post_processor import Layout, Side, with_layout
from tokview.core.state import State

SIDES: dict[str, Side] = {
    "bos_token": "prefix",
    "cls_token": "prefix",
    "eos_token": "suffix",
    "sep_token": "suffix",
}


def with_affixes(state: State, layout: Layout) -> State:
    if layout == state.layout:
        return state
    if state.pipeline is None or "post_processor" in state.pipeline.custom:
        raise EditError("This tokenizer adds its special tokens in Python code of its own.")
    stage = with_layout(state.pipeline.post_processor, layout, state.token)
    return replace(state, pipeline=replace(state.pipeline, post_processor=stage))
