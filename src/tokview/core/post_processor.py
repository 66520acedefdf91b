"""Reads and rewrites the tokens that a post-processor puts around the text."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from tokview.core.pipeline import steps_of

Side = Literal["prefix", "suffix"]
_ADDS_TOKENS = ("TemplateProcessing", "BertProcessing", "RobertaProcessing")


class Slot(NamedTuple):
    #: A token id, or "A" or "B" for the first or second text.
    holds: int | str
    type_id: int = 0


@dataclass(frozen=True)
class Layout:
    """What an encoding looks like, whichever kind of post-processor makes it."""

    single: tuple[Slot, ...] = (Slot("A"),)
    pair: tuple[Slot, ...] = (Slot("A"), Slot("B", 1))

    @property
    def prefix(self) -> list[int]:
        return _leading_ids(self.single)

    @property
    def suffix(self) -> list[int]:
        return _leading_ids(self.single[::-1])[::-1]

    @property
    def ids(self) -> set[int]:
        return {slot.holds for slot in self.single + self.pair if isinstance(slot.holds, int)}

    def replacing(self, side: Side, old: int, new: int | None) -> "Layout":
        """Swaps or drops a token on one side only, for bos and eos may be the same token."""
        if old not in getattr(self, side):
            return self
        on_both_sides = old in self.prefix and old in self.suffix

        def rewrite(slots: tuple[Slot, ...]) -> tuple[Slot, ...]:
            kept = []
            for index, slot in enumerate(slots):
                closes = index > 0 and isinstance(slots[index - 1].holds, str)
                if slot.holds != old or (on_both_sides and closes != (side == "suffix")):
                    kept.append(slot)
                elif new is not None:
                    kept.append(slot._replace(holds=new))
            return tuple(kept)

        return Layout(rewrite(self.single), rewrite(self.pair))

    def adding(self, side: Side, id_: int) -> "Layout":
        """Puts a token on one side of each text, as transformers does for Llama."""

        def rewrite(slots: tuple[Slot, ...]) -> tuple[Slot, ...]:
            outward = slots if side == "prefix" else slots[::-1]
            texts = [slot for slot in outward if isinstance(slot.holds, str)]
            grown = [Slot(id_, texts[0].type_id)]
            for slot in outward:
                grown += [Slot(id_, slot.type_id), slot] if slot in texts[1:] else [slot]
            return tuple(grown if side == "prefix" else grown[::-1])

        return Layout(rewrite(self.single), rewrite(self.pair))


def _leading_ids(slots: tuple[Slot, ...]) -> list[int]:
    return [int(slot.holds) for slot in takewhile(lambda s: isinstance(s.holds, int), slots)]


def layout_of(stage: str | None) -> Layout:
    step = next((step for step in steps_of(stage) if step["type"] in _ADDS_TOKENS), None)
    if step is None:
        return Layout()
    if step["type"] == "TemplateProcessing":
        return Layout(_template_slots(step, "single"), _template_slots(step, "pair"))
    return cls_sep_layout(step["type"], step["cls"][1], step["sep"][1])


def named_ids(stage: str | None) -> dict[str, int]:
    """It holds a name beside each id, and adds the id without looking the name up."""
    named: dict[str, int] = {}
    for step in steps_of(stage):
        if step["type"] == "TemplateProcessing":
            for token in step["special_tokens"].values():
                named |= zip(token["tokens"], token["ids"], strict=False)
        elif step["type"] in _ADDS_TOKENS:
            named |= [step["cls"], step["sep"]]
    return named


def renumbered(stage: str | None, new_ids: Mapping[int, int]) -> str | None:
    """The same stage for a vocabulary that is numbered anew."""
    steps = steps_of(stage)
    for step in steps:
        if step["type"] == "TemplateProcessing":
            for token in step["special_tokens"].values():
                token["ids"] = [new_ids.get(id_, id_) for id_ in token["ids"]]
        elif step["type"] in _ADDS_TOKENS:
            for side in (step["cls"], step["sep"]):
                side[1] = new_ids.get(side[1], side[1])
    return _as_stage(steps) if steps else stage


def _as_stage(steps: list[dict[str, Any]]) -> str:
    return json.dumps(steps[0] if len(steps) == 1 else {"type": "Sequence", "processors": steps})


def cls_sep_layout(kind: str, cls: int, sep: int) -> Layout:
    single = (Slot(cls), Slot("A"), Slot(sep))
    if kind == "BertProcessing":
        return Layout(single, (*single, Slot("B", 1), Slot(sep, 1)))
    return Layout(single, (*single, Slot(sep), Slot("B"), Slot(sep)))


def _template_slots(step: dict[str, Any], form: str) -> tuple[Slot, ...]:
    slots = []
    for piece in step[form]:
        if text := piece.get("Sequence"):
            slots.append(Slot(text["id"], text["type_id"]))
        else:
            token = piece["SpecialToken"]
            ids = step["special_tokens"].get(token["id"], {}).get("ids", ())
            slots += [Slot(id_, token["type_id"]) for id_ in ids]
    return tuple(slots)


def with_layout(stage: str | None, layout: Layout, name: Callable[[int], str | None]) -> str:
    """The stage rewritten to give `layout`. Its other steps, such as offset trimming, stay."""
    names = {id_: name(id_) or f"<id {id_}>" for id_ in sorted(layout.ids)}
    steps = steps_of(stage)
    at = next((n for n, step in enumerate(steps) if step["type"] in _ADDS_TOKENS), len(steps))
    steps[at : at + 1] = _steps_for(steps[at] if at < len(steps) else None, layout, names)
    return _as_stage(steps)


def _steps_for(
    old: dict[str, Any] | None, layout: Layout, names: Mapping[int, str]
) -> list[dict[str, Any]]:
    if old is None or old["type"] == "TemplateProcessing":
        return [_template_step(layout, names)]
    if len(layout.prefix) == len(layout.suffix) == 1:
        cls, sep = layout.prefix[0], layout.suffix[0]
        if layout == cls_sep_layout(old["type"], cls, sep):
            return [old | {"cls": [names[cls], cls], "sep": [names[sep], sep]}]
    if old["type"] == "BertProcessing":
        return [_template_step(layout, names)]
    trimming = {key: old[key] for key in ("add_prefix_space", "trim_offsets")}
    return [{"type": "ByteLevel", **trimming}, _template_step(layout, names)]


def _template_step(layout: Layout, names: Mapping[int, str]) -> dict[str, Any]:
    def pieces(slots: tuple[Slot, ...]) -> list[dict[str, Any]]:
        return [
            {"Sequence": {"id": holds, "type_id": type_id}}
            if isinstance(holds, str)
            else {"SpecialToken": {"id": names[holds], "type_id": type_id}}
            for holds, type_id in slots
        ]

    return {
        "type": "TemplateProcessing",
        "single": pieces(layout.single),
        "pair": pieces(layout.pair),
        "special_tokens": {
            text: {"id": text, "ids": [id_], "tokens": [text]} for id_, text in names.items()
        },
    }
