"""Counts a batch's image placeholders against what its images need."""

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

from tokview.backends.library_errors import failing_as, silence_library
from tokview.core.errors import InputError
from tokview.core.phrases import count
from tokview.core.row_values import to_plain

#: The column in which each sequence gets its `ImageMismatch`, or None.
MISMATCH_COLUMN = "image mismatch"


class ImageMismatch(NamedTuple):
    note: str


class ImageCounter:
    """Knows the placeholder's id, and asks the processor how many of them an image takes."""

    def __init__(self, placeholder: int | None, processor: Any) -> None:
        self._placeholder = placeholder
        self._processor = processor
        self._tokens_by_shape: dict[tuple[int, ...], int | None] = {}

    def annotate(self, batch: Any) -> Any:
        """Gives a batch with images one more column, if its placeholders do not fit them."""
        if self._placeholder is None or not isinstance(batch, Mapping):
            return batch
        pixels = batch.get("pixel_values")
        if getattr(batch.get("input_ids"), "ndim", 0) != 2 or not hasattr(pixels, "shape"):
            return batch
        counts = [ids.count(self._placeholder) for ids in to_plain(batch["input_ids"])]
        wanted = self._count_wanted(batch)
        may_be_right = wanted is None and any(counts)
        if may_be_right or (wanted is not None and sum(counts) == sum(wanted)):
            return batch
        need = f"{sum(wanted):,}" if wanted else "some"
        mismatch = ImageMismatch(
            f"The batch has {count(sum(counts), 'image placeholder')}, and its images need {need}. "
            "The model raises on it. Truncation, or a template without the image, does that."
        )
        are_odd = [True] * len(counts)
        if wanted and len(wanted) == len(counts):  # Most often each row has one image.
            are_odd = [have != want for have, want in zip(counts, wanted, strict=True)]
        return {**batch, MISMATCH_COLUMN: [mismatch if is_odd else None for is_odd in are_odd]}

    def _count_wanted(self, batch: Mapping[str, Any]) -> list[int] | None:
        """Gives the placeholders that each image takes. None if that cannot be told."""
        merge = getattr(getattr(self._processor, "image_processor", None), "merge_size", None)
        if "image_grid_thw" in batch and type(merge) is int:
            return [prod(grid) // merge**2 for grid in to_plain(batch["image_grid_thw"])]
        shape = tuple(batch["pixel_values"].shape)
        if len(shape) != 4 or "image_sizes" in batch:
            return None
        if shape[1:] not in self._tokens_by_shape:
            self._tokens_by_shape[shape[1:]] = self._ask_processor(shape[1:])
        each = self._tokens_by_shape[shape[1:]]
        return [each] * shape[0] if each else None

    def _ask_processor(self, shape: tuple[int, ...]) -> int | None:
        """Counts the placeholders for a blank image, if it becomes one tensor of this shape."""
        processor = self._processor
        token = getattr(processor, "boi_token", None) or getattr(processor, "image_token", None)
        if token is None:
            return None
        image = np.zeros((shape[1], shape[2], 3), np.uint8)
        try:
            with failing_as(InputError, "The processor failed"), silence_library():
                output = processor(text=[str(token)], images=[image])
                if np.shape(output["pixel_values"]) != (1, *shape):
                    return None
                return int(to_plain(output["input_ids"])[0].count(self._placeholder))
        except InputError:
            return None
