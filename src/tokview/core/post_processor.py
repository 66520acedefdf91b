"""Reads and rewrites affixes: the tokens that a post-processor puts around the text."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from tokview.core.pipeline import parse_steps

Side = Literal["prefix", "suffix"]
_ADDS_TOKENS = ("TemplateProcessing", "BertProcessing", "RobertaProcessing")


class Slot(NamedTuple):
    """One place in an encoding, which holds a token or a text."""

    #: A token id, or "A" or "B" for the first or second text.
    holds: int | str
    type_id: int = 0


@dataclass(frozen=True)
class Affixes:
    """The tokens around one text and around a pair, whichever post-processor puts them there."""

    single: tuple[Slot, ...] = (Slot("A"),)
    pair: tuple[Slot, ...] = (Slot("A"), Slot("B", 1))

    @property
    def prefix(self) -> list[int]:
        """The ids before a single text."""
        return _leading_ids(self.single)

    @property
    def suffix(self) -> list[int]:
        """The ids after a single text."""
        return _leading_ids(self.single[::-1])[::-1]

    @property
    def ids(self) -> set[int]:
        return {slot.holds for slot in self.single + self.pair if isinstance(slot.holds, int)}

    def replacing(self, side: Side, old: int, new: int | None) -> "Affixes":
        """Swaps a token for another, or drops it if `new` is None.

        It does so on one side only, because bos and eos may be the same token.
        """
        if old not in getattr(self, side):
            return self
        on_both_sides = old in self.prefix and old in self.suffix
        # RoBERTa's pair is one segment, in which two separators close the first text.
        is_one_segment = len({slot.type_id for slot in self.pair}) == 1

        def rewrite(slots: tuple[Slot, ...]) -> tuple[Slot, ...]:
            kept = []
            has_passed_text = False
            for index, slot in enumerate(slots):
                follows_text = index > 0 and isinstance(slots[index - 1].holds, str)
                has_passed_text = has_passed_text or follows_text
                closes_text = follows_text or (has_passed_text and is_one_segment)
                slot_side = "suffix" if closes_text else "prefix"
                is_other_side = on_both_sides and slot_side != side
                if slot.holds != old or is_other_side:
                    kept.append(slot)
                elif new is not None:
                    kept.append(slot._replace(holds=new))
            return tuple(kept)

        return Affixes(rewrite(self.single), rewrite(self.pair))

    def adding(self, side: Side, id_: int) -> "Affixes":
        """Puts a token on one side of each text, as transformers does for Llama."""

        def rewrite(slots: tuple[Slot, ...]) -> tuple[Slot, ...]:
            # A suffix is added as a prefix of the reversed slots.
            ordered = slots if side == "prefix" else slots[::-1]
            texts = [slot for slot in ordered if isinstance(slot.holds, str)]
            grown = [Slot(id_, texts[0].type_id)]
            for slot in ordered:
                if slot in texts[1:]:
                    grown.append(Slot(id_, slot.type_id))
                grown.append(slot)
            return tuple(grown if side == "prefix" else grown[::-1])

        return Affixes(rewrite(self.single), rewrite(self.pair))


def _leading_ids(slots: tuple[Slot, ...]) -> list[int]:
    """Lists the ids before the first text."""
    ids = []
    for slot in slots:
        if not isinstance(slot.holds, int):
            break
        ids.append(slot.holds)
    return ids


def read_affixes(stage: str | None) -> Affixes:
    """Reads the affixes from the JSON of a post-processor."""
    step = next((step for step in parse_steps(stage) if step["type"] in _ADDS_TOKENS), None)
    if step is None:
        return Affixes()
    if step["type"] == "TemplateProcessing":
        return Affixes(_template_slots(step, "single"), _template_slots(step, "pair"))
    return make_cls_sep_affixes(step["type"], step["cls"][1], step["sep"][1])


def read_named_ids(stage: str | None) -> dict[str, int]:
    """Gives the id that a post-processor holds for each token that it names.

    It adds that id without looking the name up, so the two can disagree.
    """
    named: dict[str, int] = {}
    for step in parse_steps(stage):
        if step["type"] == "TemplateProcessing":
            for token in step["special_tokens"].values():
                named.update(zip(token["tokens"], token["ids"], strict=False))
        elif step["type"] in _ADDS_TOKENS:
            for text, id_ in (step["cls"], step["sep"]):
                named[text] = id_
    return named


def renumber_post_processor(stage: str | None, new_ids: Mapping[int, int]) -> str | None:
    """Rewrites a post-processor for a vocabulary that is numbered anew."""
    steps = parse_steps(stage)
    for step in steps:
        if step["type"] == "TemplateProcessing":
            for token in step["special_tokens"].values():
                token["ids"] = [new_ids.get(id_, id_) for id_ in token["ids"]]
        elif step["type"] in _ADDS_TOKENS:
            for key in ("cls", "sep"):
                text, id_ = step[key]
                step[key] = [text, new_ids.get(id_, id_)]
    return _as_stage(steps) if steps else stage


def _as_stage(steps: list[dict[str, Any]]) -> str:
    return json.dumps(steps[0] if len(steps) == 1 else {"type": "Sequence", "processors": steps})


def make_cls_sep_affixes(kind: str, cls: int, sep: int) -> Affixes:
    """Gives the affixes of a BertProcessing or a RobertaProcessing step."""
    single = (Slot(cls), Slot("A"), Slot(sep))
    if kind == "BertProcessing":
        return Affixes(single, (*single, Slot("B", 1), Slot(sep, 1)))
    return Affixes(single, (*single, Slot(sep), Slot("B"), Slot(sep)))


def _template_slots(step: dict[str, Any], form: str) -> tuple[Slot, ...]:
    """Reads the "single" or the "pair" form of a TemplateProcessing step."""
    slots = []
    for piece in step[form]:
        if text := piece.get("Sequence"):
            slots.append(Slot(text["id"], text["type_id"]))
        else:
            token = piece["SpecialToken"]
            ids = step["special_tokens"].get(token["id"], {}).get("ids", ())
            slots += [Slot(id_, token["type_id"]) for id_ in ids]
    return tuple(slots)


def rewrite_affixes(stage: str | None, affixes: Affixes, name: Callable[[int], str | None]) -> str:
    """Rewrites a post-processor to add these affixes. `name` gives the token of an id.

    Its other steps, such as offset trimming, stay.
    """
    names = {id_: name(id_) or f"<id {id_}>" for id_ in sorted(affixes.ids)}
    steps = parse_steps(stage)
    for index, step in enumerate(steps):
        if step["type"] in _ADDS_TOKENS:
            steps[index : index + 1] = _rewrite_step(step, affixes, names)
            return _as_stage(steps)
    return _as_stage([*steps, _template_step(affixes, names)])


def _rewrite_step(
    old: dict[str, Any], affixes: Affixes, names: Mapping[int, str]
) -> list[dict[str, Any]]:
    """Gives the steps that replace `old`. It keeps its type if that type can add these affixes."""
    if old["type"] == "TemplateProcessing":
        return [_template_step(affixes, names)]
    if len(affixes.prefix) == len(affixes.suffix) == 1:
        [cls] = affixes.prefix
        [sep] = affixes.suffix
        if affixes == make_cls_sep_affixes(old["type"], cls, sep):
            return [old | {"cls": [names[cls], cls], "sep": [names[sep], sep]}]
    if old["type"] == "BertProcessing":
        return [_template_step(affixes, names)]
    # RobertaProcessing also trims offsets, which a template does not.
    trimming = {key: old[key] for key in ("add_prefix_space", "trim_offsets")}
    return [{"type": "ByteLevel", **trimming}, _template_step(affixes, names)]


def _template_step(affixes: Affixes, names: Mapping[int, str]) -> dict[str, Any]:
    """Writes the TemplateProcessing step that adds these affixes."""

    def as_piece(slot: Slot) -> dict[str, Any]:
        if isinstance(slot.holds, str):
            return {"Sequence": {"id": slot.holds, "type_id": slot.type_id}}
        return {"SpecialToken": {"id": names[slot.holds], "type_id": slot.type_id}}

    return {
        "type": "TemplateProcessing",
        "single": [as_piece(slot) for slot in affixes.single],
        "pair": [as_piece(slot) for slot in affixes.pair],
        "special_tokens": {
            text: {"id": text, "ids": [id_], "tokens": [text]} for id_, text in names.items()
        },
    }
