"""Signs that rows were never trained, which a few rows show in a loaded model and in files."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from tokview.checks.rule import Subject
from tokview.model.live.row_scores import NEAR_MEAN, NEAR_ZERO
from tokview.model.weights import TokenTable, Values
from tokview.vocab.slots import is_placeholder

_MOST_ROWS = 256
#: Two rows are alike if they are nearer than this share of a typical row's distance from the mean.
_ALIKE = 0.05


def find_blank_or_alike(table: TokenTable, ids: Sequence[int], others: Sequence[int]) -> list[int]:
    """Finds those of `ids` whose row is zero, at the mean, or like another of `ids` or `others`."""
    ids = [id_ for id_ in ids if id_ < table.shape[0]][-_MOST_ROWS:]
    if not ids:
        return []
    others = [id_ for id_ in others if id_ < table.shape[0] and id_ not in ids][:_MOST_ROWS]
    sample = table.sample[np.isfinite(table.sample).all(1)]
    rows = table.read([*ids, *others])
    if not len(sample) or not np.isfinite(rows).all():  # Another check reports that.
        return []
    mean = sample.mean(0)
    typical_length = np.median(np.linalg.norm(sample, axis=1))
    typical_distance = np.median(np.linalg.norm(sample - mean, axis=1))
    own = rows[: len(ids)]
    is_zero = np.linalg.norm(own, axis=1) < NEAR_ZERO * typical_length
    is_at_mean = np.linalg.norm(own - mean, axis=1) < NEAR_MEAN * typical_distance
    is_alike = _measure_nearest(rows - mean)[: len(ids)] < _ALIKE * typical_distance
    return list(compress(ids, is_zero | is_at_mean | is_alike))


def _measure_nearest(rows: Values) -> Values:
    """Measures each row's distance to the nearest other one."""
    squares = (rows**2).sum(1)
    distances = squares[:, None] + squares - 2 * rows @ rows.T
    np.fill_diagonal(distances, np.inf)
    nearest: Values = np.sqrt(distances.min(1).clip(0))
    return nearest


def list_appended(subject: Subject) -> list[int]:
    """Lists the named tokens for which the model was resized, as far as it shows.

    A maker pads the rows or ends on reserved slots, and may leave its own markers untrained.
    """
    state = subject.state
    facts = subject.facts
    if subject.is_from_hub or facts.rows != state.span:
        return []
    in_configs = [id_ for id_ in facts.values.values() if type(id_) is int]
    ids: list[int] = []
    for id_ in reversed(range(state.base.span, state.span)):
        if is_placeholder(state.token(id_) or "") or len(ids) == _MOST_ROWS:
            break
        if id_ in state.added and id_ not in in_configs:
            ids.append(id_)
    return ids[::-1]
