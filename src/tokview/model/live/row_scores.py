"""What a loaded model's rows say about its tokens: which are untrained, and which are alike."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tokview.core.errors import InputError
from tokview.core.state import State
from tokview.core.vocabulary import BYTE_SYMBOLS
from tokview.model.live.inspection import tensor_obstacle, token_layers

_SLICE_VALUES = 1 << 22
_SAMPLE_ROWS = 2048
_FINGERPRINT_COLUMNS = 32


def slices(table: Any) -> Iterator[Any]:
    """As float32, because half precision cannot tell a cosine of 0.999 from 1."""
    rows = max(1, _SLICE_VALUES // max(1, table[0].numel()))
    return (part.float() for part in table.split(rows))


def mean_row(table: Any) -> Any:
    return sum(part.sum(0) for part in slices(table)) / len(table)


def sample_of(table: Any) -> Any:
    return table[:: max(1, len(table) // _SAMPLE_ROWS)].float()


def cosines(table: Any, direction: Any) -> Any:
    import torch

    unit = torch.nn.functional.normalize(direction.float(), dim=0)
    parts = [part @ unit / part.norm(dim=1).clamp_min(1e-30) for part in slices(table)]
    return torch.cat(parts).cpu()


def fingerprints(table: Any) -> Any:
    """A number for each row, from the bits of its first values. Equal rows get the same."""
    import torch

    bits = table[:, :_FINGERPRINT_COLUMNS].float().contiguous().view(torch.int32).cpu()
    factors = torch.randint(1 << 62, bits.shape[1:], generator=torch.Generator().manual_seed(0))
    return (bits * (2 * factors + 1)).sum(1)


_NEVER_IN_UTF8 = (0xC0, 0xC1, *range(0xF5, 0x100))
_RARE_CONTROLS = (*range(9), *range(14, 27))
_MOST_REFERENCES = 256
#: Shares of a typical row's length, and of its distance from the mean row.
_NEAR_ZERO, _NEAR_MEAN = 0.01, 0.1
#: Shares of a typical row's cosine distance from where the unused rows point.
_ALIGNED, _LOOSEST, _TIGHT = 0.01, 0.35, 0.02
_ENOUGH_TO_BE_LOOSE = 8
_TWINS = 0.999
_ROWS_AT_ONCE, _TELLING_COLUMNS = 256, 32


def weights_of(model: Any) -> list[Any]:
    """Those of the input embeddings and, if it is not tied to them, of the head."""
    weights = list({id(w): w for w in (layer.weight for layer in token_layers(model))}.values())
    if reason := tensor_obstacle(weights[0]):
        raise InputError(reason)
    return [weight.detach() for weight in weights if not tensor_obstacle(weight)]


def neighbor_scores(model: Any, state: State, id_: int, n: int) -> dict[int, float]:
    table = weights_of(model)[0]
    if id_ >= len(table):
        raise InputError(f"The model has no row for id {id_} yet. Sync it first.")
    scores = cosines(table[: state.span], table[id_]).nan_to_num(-1.0)
    nearest: dict[int, float] = {}
    for other in scores.argsort(descending=True, stable=True).tolist():
        if len(nearest) == n:
            break
        if other != id_ and state.token(other) is not None:
            nearest[other] = min(1.0, float(scores[other]))
    return nearest


def untrained_scores(
    table: Any, state: State, slots: Sequence[int], ids: Sequence[int] | None = None
) -> dict[int, float]:
    """Among `ids`, or all. The score is the cosine to unused rows, and 1 for a blank row."""
    import torch

    among = torch.arange(state.span) if ids is None else torch.tensor(ids, dtype=torch.long)
    among = among[among < len(table)]
    if not len(among):
        return {}
    rows, sample = table[: len(among)] if ids is None else table[among], sample_of(table)
    scores = torch.zeros(len(among))
    for direction, least in _unused_directions(table, sample, state, slots):
        found = cosines(rows, direction)
        scores = torch.maximum(scores, found.where(found >= least, 0))
    prints = fingerprints(table)
    values, counts = prints.unique(return_counts=True)
    scores[torch.isin(prints[among], values[counts > 1]) | _is_blank(rows, sample)] = 1
    pairs = zip(among[scores > 0].tolist(), scores[scores > 0].clamp(max=1).tolist(), strict=True)
    return {id_: score for id_, score in pairs if state.token(id_) is not None}


def blank_at_the_end(model: Any, state: State, is_slot: Callable[[str], bool]) -> list[int]:
    """The last tokens, as far back as their rows are blank: they were put on spare rows."""
    table, pads = weights_of(model)[0], _pad_ids(model, state)
    sample = sample_of(table)
    found: list[int] = []
    for end in range(min(state.span, len(table)), 0, -_ROWS_AT_ONCE):
        ids = range(max(0, end - _ROWS_AT_ONCE), end)
        are_blank = _is_blank(table[ids.start : end], sample).tolist()
        for id_, is_blank in reversed(list(zip(ids, are_blank, strict=True))):
            text = state.token(id_)
            if text is None or id_ in pads:
                continue
            if not is_blank or is_slot(text):
                return found
            found.append(id_)
    return found


def zero_rows(model: Any, state: State, ids: Sequence[int]) -> list[int]:
    """Those of `ids` that are tokens, and not for padding."""
    has_values = weights_of(model)[0][list(ids), :_TELLING_COLUMNS].any(1).tolist()
    zeros = (id_ for id_, has in zip(ids, has_values, strict=True) if not has)
    pads = _pad_ids(model, state)
    return [id_ for id_ in zeros if state.token(id_) and id_ not in pads]


def _pad_ids(model: Any, state: State) -> tuple[int | None, ...]:
    """The tokenizer's and the model's. Their rows are often zero for good."""
    return state.role_id("pad_token"), getattr(model.get_input_embeddings(), "padding_idx", None)


def _is_blank(rows: Any, sample: Any) -> Any:
    """Zero, or at the mean, where `resize_token_embeddings` puts a new row."""
    import torch

    mean = sample.mean(0)
    shortest = _NEAR_ZERO * sample.norm(dim=1).median()
    nearest = _NEAR_MEAN * (sample - mean).norm(dim=1).median()
    parts = [(p.norm(dim=1) < shortest) | ((p - mean).norm(dim=1) < nearest) for p in slices(rows)]
    return torch.cat(parts).cpu()


def _unused_directions(
    table: Any, sample: Any, state: State, slots: Sequence[int]
) -> Iterator[tuple[Any, float]]:
    """Training pushes all tokens that never occur the same way. With the least cosine to it."""

    def rows_of(ids: Sequence[int]) -> Any:
        return table[[id_ for id_ in ids if id_ < len(table)][-_MOST_REFERENCES:]].float()

    groups = [rows_of(_byte_ids(state, _NEVER_IN_UTF8)), rows_of(slots)]
    if not any(map(len, groups)):
        idle = [id_ for id_ in state.added if id_ not in state.roles_by_id]
        groups.append(_twins(rows_of([*idle, *_byte_ids(state, _RARE_CONTROLS)])))
    for group in (*groups, rows_of(range(state.span, len(table)))):
        if len(group) < 2:
            continue
        direction = group.median(0).values if len(group) > 2 else group.mean(0)
        typical, spread = (1 - float(cosines(r, direction).median()) for r in (sample, group))
        if spread < typical * (_LOOSEST if len(group) >= _ENOUGH_TO_BE_LOOSE else _TIGHT):
            yield direction, 1 - max(_ALIGNED * typical, spread + min(spread, typical / 10))


def _byte_ids(state: State, values: Sequence[int]) -> list[int]:
    if state.spelling.byte_alphabet == "mapped":
        names = [BYTE_SYMBOLS[value] for value in values]
    else:
        names = [f"<0x{value:02X}>" for value in values]
    return list(state.base.ids_of(names).values())


def _twins(rows: Any) -> Any:
    """Of rows that may well be unused, the largest set that training has left all alike."""
    import torch

    if not len(rows):
        return rows
    units = torch.nn.functional.normalize(rows, dim=1)
    alike = units @ units.T > _TWINS
    return rows[alike[alike.sum(1).argmax()]]


def rows_at_their_pieces(table: Any, pieces: dict[int, list[int]]) -> list[int]:
    """Those that are still as `sync_model` started them."""
    return [
        id_
        for id_, ids in pieces.items()
        if ids and max(id_, *ids) < len(table)
        if table[id_].equal(table[ids].float().mean(0).to(table.dtype))
    ]
