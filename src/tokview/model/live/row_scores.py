"""What a loaded model's rows say about its tokens: which are untrained, and which are alike."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tokview.core.errors import InputError
from tokview.core.state import State
from tokview.core.vocabulary import BYTE_SYMBOLS
from tokview.model.live.inspection import explain_unreadable, get_core, get_token_layers

#: These bound the time and the memory of a scan.
_SLICE_VALUES = 1 << 20
_SAMPLE_ROWS = 2048
_ROWS_AT_ONCE = 256
_MOST_REFERENCES = 256
#: So many values of a row tell it from other rows, and from zeros.
_TELLING_COLUMNS = 32

#: Bytes whose tokens training never sees, and bytes that it hardly sees.
_NEVER_IN_UTF8 = (0xC0, 0xC1, *range(0xF5, 0x100))
_RARE_CONTROLS = (*range(9), *range(14, 27))

#: A blank row has less than this share of a typical row's length,
NEAR_ZERO = 0.01
#: or less than this share of a typical row's distance from the mean row.
NEAR_MEAN = 0.1

#: Shares of a typical row's cosine distance from where the unused rows point. A row within
#: `_ALIGNED` points there too, and one within `_BARELY_MOVED` was seldom trained. A group of unused
#: rows must lie within `_TIGHT`, or if it is large, within `_LOOSEST`.
_ALIGNED = 0.01
_BARELY_MOVED = 0.3
_TIGHT = 0.02
_LOOSEST = 0.35
_ENOUGH_TO_BE_LOOSE = 8
_MOST_SHARING_A_ROW = 8
#: The cosine from which two rows count as the same.
_ALIKE = 0.999
#: The share of its length by which half precision may move a mean of rows.
_ROUNDING = 0.005


def get_token_weights(model: Any) -> list[Any]:
    """Gives the weights of the input embeddings and, if it is not tied to them, of the head."""
    weights: list[Any] = []
    for layer in get_token_layers(model):
        weight = layer.weight
        if not any(weight is known for known in weights):
            weights.append(weight)
    if reason := explain_unreadable(weights[0]):
        raise InputError(reason)
    return [weight.detach() for weight in weights if not explain_unreadable(weight)]


def can_tie_head(model: Any) -> bool:
    """Tells whether the model's class ties its head to its input embeddings if the config asks."""
    core = get_core(model)
    sources = getattr(core, "_tied_weights_keys", None)
    if not isinstance(sources, dict):  # Version 4 lists only the heads.
        return bool(sources)
    inputs, *_, head = get_token_layers(model)
    tensors = dict(core.named_parameters(remove_duplicate=False))
    return any(
        tensors.get(target) is head.weight and tensors.get(source) is inputs.weight
        for target, source in sources.items()
    )


def score_neighbors(model: Any, state: State, id_: int, n: int) -> dict[int, float]:
    """Finds the n tokens whose rows are nearest to this one's, with their cosines."""
    table = get_token_weights(model)[0]
    if id_ >= len(table):
        raise InputError(f"The model has no row for id {id_} yet. Sync it first.")
    scores = _compute_cosines(table[: state.span], table[id_]).nan_to_num(-1.0)
    nearest: dict[int, float] = {}
    for other in scores.argsort(descending=True, stable=True).tolist():
        if len(nearest) == n:
            break
        if other != id_ and state.token(other) is not None:
            nearest[other] = min(1.0, float(scores[other]))
    return nearest


def score_untrained(
    table: Any,
    state: State,
    slots: Sequence[int],
    ids: Sequence[int] | None = None,
    *,
    or_barely: bool = False,
) -> dict[int, float]:
    """Finds the tokens that look untrained, among `ids` or among all, and scores them.

    The score is the cosine to unused rows. It is 1 for a row that is blank or equals another.
    `or_barely` adds the rows that training has moved only a little from there.
    """
    import torch

    among = torch.arange(state.span) if ids is None else torch.tensor(ids, dtype=torch.long)
    among = among[among < len(table)]
    if not len(among):
        return {}
    rows = table[: len(among)] if ids is None else table[among]  # A slice copies nothing.
    sample = _sample_rows(table)
    scores = torch.zeros(len(among))
    for direction, least in _find_unused_directions(table, sample, state, slots, or_barely):
        cosines = _compute_cosines(rows, direction)
        scores = torch.maximum(scores, cosines.where(cosines >= least, 0))

    scores[_is_repeated(table, state, among) | _is_blank(rows, sample)] = 1

    is_found = scores > 0
    found = zip(among[is_found].tolist(), scores[is_found].clamp(max=1).tolist(), strict=True)
    return {id_: score for id_, score in found if state.token(id_) is not None}


def _is_repeated(table: Any, state: State, among: Any) -> Any:
    """Tells of each of these rows whether it equals another, and is no trained row that was copied.

    A new marker may start as a copy of a word. A transplant gives one row to a letter and its
    fallback byte, or to bos and eos.
    """
    import torch

    _, groups, counts = compute_fingerprints(table).unique(return_inverse=True, return_counts=True)
    is_word = torch.arange(len(table)) < state.base.span
    is_word[[id_ for id_ in state.added if id_ < len(table)]] = False
    if state.spelling.byte_fallback:
        is_word[[id_ for id_ in _find_byte_ids(state, range(256)) if id_ < len(table)]] = False
    words = torch.bincount(groups[is_word], minlength=len(counts))
    allowed = torch.where(among < state.base.span, _MOST_SHARING_A_ROW, 1)
    return (words[groups[among]] > 1) | (counts[groups[among]] > allowed)


def find_blank_at_the_end(model: Any, state: State, is_slot: Callable[[str], bool]) -> list[int]:
    """Finds the last tokens, as far back as their rows are blank: they were put on spare rows."""
    table = get_token_weights(model)[0]
    pad_ids = _get_pad_ids(model, state)
    sample = _sample_rows(table)
    found: list[int] = []
    for end in range(min(state.span, len(table)), 0, -_ROWS_AT_ONCE):
        start = max(0, end - _ROWS_AT_ONCE)
        are_blank = _is_blank(table[start:end], sample).tolist()
        for id_ in reversed(range(start, end)):
            text = state.token(id_)
            if text is None or id_ in pad_ids:
                continue
            if not are_blank[id_ - start] or is_slot(text):
                return found
            found.append(id_)
    return found


def find_zero_rows(model: Any, state: State, ids: Sequence[int]) -> list[int]:
    """Finds those of `ids` whose rows are zeros, and that are tokens but not for padding."""
    are_set = get_token_weights(model)[0][list(ids), :_TELLING_COLUMNS].any(1).tolist()
    zeros = [id_ for id_, is_set in zip(ids, are_set, strict=True) if not is_set]
    pad_ids = _get_pad_ids(model, state)
    return [id_ for id_ in zeros if state.token(id_) and id_ not in pad_ids]


def find_rows_at_their_start(table: Any, pieces: dict[int, list[int]]) -> list[int]:
    """Finds the rows that are still the mean of their pieces, as `sync_model` started them.

    A cast to half precision wipes out the mark of such a row, and leaves it near that mean.
    """
    found = []
    for id_, piece_ids in pieces.items():
        if not piece_ids or max(id_, *piece_ids) >= len(table):
            continue
        start = table[piece_ids].float().mean(0)
        if (table[id_] - start).norm() <= _ROUNDING * start.norm():
            found.append(id_)
    return found


def compute_mean_row(table: Any) -> Any:
    """Computes the mean of all rows, as float32."""
    return sum(part.sum(0) for part in _split_as_float(table)) / len(table)


def compute_fingerprints(table: Any) -> Any:
    """Computes a number for each row from the bits of its first values. Equal rows get the same."""
    import torch

    bits = table[:, :_TELLING_COLUMNS].float().contiguous().view(torch.int32).cpu()
    factors = torch.randint(1 << 62, bits.shape[1:], generator=torch.Generator().manual_seed(0))
    return (bits * (2 * factors + 1)).sum(1)


def _get_pad_ids(model: Any, state: State) -> tuple[int | None, ...]:
    """Gives the tokenizer's pad id and the model's. Their rows are often zero for good."""
    return state.role_id("pad_token"), getattr(model.get_input_embeddings(), "padding_idx", None)


def _is_blank(rows: Any, sample: Any) -> Any:
    """Tells of each row whether it is zero, or at the mean as after `resize_token_embeddings`."""
    import torch

    mean = sample.mean(0)
    shortest = NEAR_ZERO * sample.norm(dim=1).median()
    nearest = NEAR_MEAN * (sample - mean).norm(dim=1).median()
    answers = []
    for part in _split_as_float(rows):
        is_zero = part.norm(dim=1) < shortest
        is_at_mean = (part - mean).norm(dim=1) < nearest
        answers.append(is_zero | is_at_mean)
    return torch.cat(answers).cpu()


def _find_unused_directions(
    table: Any, sample: Any, state: State, slots: Sequence[int], or_barely: bool
) -> Iterator[tuple[Any, float]]:
    """Finds where unused rows point, each time with the least cosine of a row that points there.

    Training pushes all tokens that never occur the same way.
    """

    def take_rows(ids: Sequence[int]) -> Any:
        present = [id_ for id_ in ids if id_ < len(table)]
        return table[present[-_MOST_REFERENCES:]].float()

    groups = [take_rows(_find_byte_ids(state, _NEVER_IN_UTF8)), take_rows(slots)]
    if not any(map(len, groups)):
        roleless = [id_ for id_ in state.added if id_ not in state.roles_by_id]
        maybe_unused = take_rows([*roleless, *_find_byte_ids(state, _RARE_CONTROLS)])
        groups.append(_find_most_alike(maybe_unused))
    groups.append(take_rows(range(state.span, len(table))))
    for group in groups:
        if len(group) < 2:
            continue
        direction = group.median(0).values if len(group) > 2 else group.mean(0)
        typical = 1 - float(_compute_cosines(sample, direction).median())
        spread = 1 - float(_compute_cosines(group, direction).median())
        allowed_share = _LOOSEST if len(group) >= _ENOUGH_TO_BE_LOOSE else _TIGHT
        if spread < typical * allowed_share:
            margin = min(spread, typical / 10)
            share = _BARELY_MOVED if or_barely else _ALIGNED
            yield direction, 1 - max(share * typical, spread + margin)


def _find_byte_ids(state: State, values: Sequence[int]) -> list[int]:
    if state.spelling.byte_alphabet == "mapped":
        names = [BYTE_SYMBOLS[value] for value in values]
    else:
        names = [f"<0x{value:02X}>" for value in values]
    return list(state.base.ids_of(names).values())


def _find_most_alike(rows: Any) -> Any:
    """Finds the largest set of these rows that training has left all alike."""
    import torch

    if not len(rows):
        return rows
    units = torch.nn.functional.normalize(rows, dim=1)
    alike = units @ units.T > _ALIKE
    return rows[alike[alike.sum(1).argmax()]]


def _compute_cosines(table: Any, direction: Any) -> Any:
    import torch

    unit = torch.nn.functional.normalize(direction.float(), dim=0)
    parts = [part @ unit / part.norm(dim=1).clamp_min(1e-30) for part in _split_as_float(table)]
    return torch.cat(parts).cpu()


def _sample_rows(table: Any) -> Any:
    return table[:: max(1, len(table) // _SAMPLE_ROWS)].float()


def _split_as_float(table: Any) -> Iterator[Any]:
    """Gives a table in slices of float32: half precision cannot tell a cosine of 0.999 from 1."""
    rows = max(1, _SLICE_VALUES // max(1, table[0].numel()))
    return (part.float() for part in table.split(rows))
