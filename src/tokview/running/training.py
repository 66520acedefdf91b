"""Trains a language model's new rows on a sample of text, and keeps the best that it sees."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import cycle
from random import Random
from typing import Any, NamedTuple

from tokview.backends import calls
from tokview.core.errors import EditError, InputError
from tokview.core.phrases import count, quote_all
from tokview.core.progress import Progress
from tokview.core.report import Outline, Report
from tokview.fitting.text_sample import (
    MOST_CHARACTERS,
    MOST_TEXTS,
    SampledText,
    TextSample,
    take_bytes,
)
from tokview.model.live.row_training import RowTrainer
from tokview.model.live.runner import Runner
from tokview.running.evaluation import (
    SAMPLE_BYTES,
    Reader,
    count_bits,
    cut_into_windows,
    group_by_length,
)
from tokview.running.prompts import check_has_rows
from tokview.templates.sample_chats import build_template_variables
from tokview.templates.sandbox import render_each

DEFAULT_TOKENS = 20_000
#: Many small steps do better than a few large ones, until there are so many.
_BATCH_TOKENS = 128
_MOST_STEPS = 500
_LONGEST_WINDOW = 256
_HELD_OUT_TOKENS = 800
_HELD_OUT_SHARE = 0.2
_POINTS = 4
_CHATS_AT_ONCE = 500
_WHAT_IS_READ = (
    f"It reads up to {MOST_TEXTS:,} random texts, and the first {MOST_CHARACTERS:,} "
    "characters of each."
)
_NO_GAIN = "Training did not improve the rows on the held-out texts, so they are as they were."


class Point(NamedTuple):
    """The bits a byte of the held-out texts, after so many tokens of training."""

    tokens: int
    bits: float


@dataclass(frozen=True, repr=False)
class Training(Report):
    """What training did for the new rows, measured on texts that it held out."""

    #: How many rows it has changed.
    rows: int
    #: How many tokens it has trained on.
    tokens: int
    #: In bits a byte. `after` is the lowest point of the curve, whose rows the model now has.
    before: float
    after: float
    curve: list[Point]
    #: False if it was stopped.
    is_complete: bool
    notes: list[str]

    def _outline(self) -> Outline:
        table = [["tokens", "held-out bits a byte"]]
        table += [[f"{tokens:,}", f"{bits:.3f}"] for tokens, bits in self.curve]
        title = f"Trained {count(self.rows, 'row')} on {count(self.tokens, 'token')}"
        return Outline(title, [f"note: {note}" for note in self.notes], table)


class TrainedRows(NamedTuple):
    """The outcome of a run."""

    training: Training
    #: As in a `RowMap`. Empty if no rows were better than the model's own.
    given: dict[str, dict[int, Any]]
    sample: TextSample
    budget: int


class _Text(NamedTuple):
    """A text or a rendered chat, as the sequences that the model reads."""

    windows: list[list[int]]
    bytes: int
    new_ids: set[int]


def train_rows(
    reader: Reader,
    ids: Sequence[int],
    started: Collection[int],
    sample: TextSample,
    budget: int,
    progress: Progress,
    on_curve: Callable[[list[Point]], object] | None,
) -> TrainedRows:
    """Trains the rows of these tokens, and writes nothing into the model.

    A token that the sample lacks keeps its row, unless it is an ordinary one that was only
    `started`. Thousands of those would go on bidding for every text.
    """
    if reader.metric != "bits a byte":
        raise EditError(
            f"Only a causal language model's rows can be trained here, and "
            f"{reader.runner.facts.name} is none. Train it with the keywords of peft_options()."
        )
    progress("Encoding the texts", 0, None)
    texts = _put_new_tokens_early(_encode_texts(reader, sample, set(ids)), sample.name)
    state = reader.snapshot.state
    held_out, windows = _hold_out(texts, state.added)
    seen = {id_ for window in windows for id_ in window}
    seen_ids = [id_ for id_ in ids if id_ in seen]
    unseen_ids = sorted(set(started).difference(seen, state.added))
    batches = _draw_batches(windows, budget)
    trainer = RowTrainer(reader.runner.model, seen_ids, unseen_ids, windows, len(batches))
    curve = _Curve(held_out, on_curve)
    curve.measure(reader.runner, 0)

    done = 0
    is_complete = True
    try:
        for batch in batches:
            progress("Training the new rows", done, budget)
            trainer.step(batch)
            done += _count_tokens(batch)
            is_due = done * _POINTS >= len(curve.points) * budget
            if is_due or batch is batches[-1]:
                curve.measure(trainer.take_runner(), done)
    except KeyboardInterrupt:
        is_complete = False
        if done > curve.points[-1].tokens:
            curve.measure(trainer.take_runner(), done)

    is_better = curve.best is not reader.runner
    notes = [] if is_better else [_NO_GAIN]
    if not is_complete:
        notes.append(f"Stopped after {count(done, 'token')} of {budget:,}.")
    if unseen := [state.token(id_) for id_ in ids if id_ not in seen and id_ in state.added]:
        notes.append(f"{quote_all(unseen)} stayed untrained: the texts lack that. {_WHAT_IS_READ}")
    rows = len(seen_ids) + len(unseen_ids) if is_better else 0
    figures = curve.points[0].bits, curve.lowest
    training = Training(rows, done, *figures, curve.points, is_complete, notes)
    return TrainedRows(
        training, trainer.list_values(curve.best) if is_better else {}, sample, budget
    )


class _Curve:
    """Measures rows on the held-out texts, and keeps the best."""

    def __init__(
        self, texts: list[_Text], on_curve: Callable[[list[Point]], object] | None
    ) -> None:
        self._windows = [window for text in texts for window in text.windows]
        self._bytes = sum(text.bytes for text in texts)
        self._on_curve = on_curve
        self.points: list[Point] = []
        self.lowest = math.inf
        self.best: Runner

    def measure(self, runner: Runner, tokens: int) -> None:
        bits = count_bits(runner, self._windows) / self._bytes
        if not math.isfinite(bits):
            raise EditError("The model's loss is not finite, so no row was changed.")
        if bits < self.lowest:
            self.best, self.lowest = runner, bits
        self.points.append(Point(tokens, bits))
        if self._on_curve:
            self._on_curve(list(self.points))


def _encode_texts(reader: Reader, sample: TextSample, new_ids: set[int]) -> list[_Text]:
    """Encodes the distinct texts. A chat comes whole, as the template writes it."""
    drawn = sample.list_drawn()
    evaluated = len(take_bytes([entry.text for entry in drawn], SAMPLE_BYTES))
    left_out = evaluated if len(drawn) >= 4 * evaluated else 0
    written = _write_out(reader, drawn)
    unread = set(written[:left_out])  # So that `evaluate` reads none that were trained on.
    texts = [entry for entry in dict.fromkeys(written) if entry not in unread]

    opening = reader.find_opening_id()
    longest = min(_LONGEST_WINDOW, reader.runner.positions or _LONGEST_WINDOW)
    plain = [text for text, _ in texts]
    encoded = calls.encode_many(reader.snapshot, plain, add_special_tokens=False)
    found = []
    for (text, is_chat), ids in zip(texts, encoded, strict=True):
        whole = ids if is_chat else [opening, *ids]
        if windows := cut_into_windows(whole, longest):
            check_has_rows(reader.runner, reader.snapshot, [max(whole)])
            found.append(_Text(windows, len(text.encode()), new_ids.intersection(whole)))
    return found


def _write_out(reader: Reader, drawn: list[SampledText]) -> list[tuple[str, bool]]:
    """Gives each text, or its chat if the template writes that, and says which it is."""
    state = reader.snapshot.state
    written = [(entry.text, False) for entry in drawn]
    chats = {place: entry.chat for place, entry in enumerate(drawn) if entry.chat}
    places = [place for place, chat in chats.items() if chat["messages"]]
    if template := state.templates.get("default"):
        for start in range(0, len(places), _CHATS_AT_ONCE):
            some = places[start : start + _CHATS_AT_ONCE]
            variables = [build_template_variables(state, chats[place]) for place in some]
            for place, result in zip(some, render_each(template, variables), strict=True):
                if isinstance(result, str):
                    written[place] = result, True
    return written


def _put_new_tokens_early(texts: list[_Text], name: str) -> list[_Text]:
    """Has at least every other text show a new token. The rest teach where it does not belong."""
    showing = [text for text in texts if text.new_ids]
    if len(showing) < 2:
        raise InputError(
            "Training needs two different texts with a new token, one of them to hold out. What "
            f"it read of {name!r} has {len(showing)}. {_WHAT_IS_READ}"
        )
    others = [text for text in texts if not text.new_ids]
    if len(others) < len(showing):
        return [showing[0], *(text for text in texts if text is not showing[0])]
    return [text for pair in zip(showing, others, strict=False) for text in pair]


def _hold_out(texts: list[_Text], added: Collection[int]) -> tuple[list[_Text], list[list[int]]]:
    """Gives the texts to measure on, and the windows of the others.

    The last text that has some added token is left for training.
    """
    most = max(1, int(len(texts) * _HELD_OUT_SHARE))
    left = Counter(id_ for text in texts for id_ in text.new_ids)
    held: list[_Text] = []
    others = []
    tokens = 0
    for text in texts:
        has_room = len(held) < most and tokens < _HELD_OUT_TOKENS
        if has_room and all(left[id_] > 1 for id_ in text.new_ids if id_ in added):
            held.append(text)
            left.subtract(text.new_ids)
            tokens += _count_tokens(text.windows)
        else:
            others.append(text)
    if not any(text.new_ids for text in held):  # Each added token has just one.
        held.append(others.pop(0))
    return held, [window for text in others for window in text.windows]


def _draw_batches(windows: list[list[int]], budget: int) -> list[list[list[int]]]:
    """Takes windows until they make the budget, again from the start if there are too few."""
    chosen = []
    left = budget
    for window in cycle(windows):
        chosen.append(window[: left + 1])
        left -= len(chosen[-1]) - 1
        if not left:
            break
    size = min(max(_BATCH_TOKENS, budget // _MOST_STEPS), 8 * _LONGEST_WINDOW)
    batches = [[chosen[number] for number in batch] for batch in group_by_length(chosen, size)]
    Random(0).shuffle(batches)
    return batches


def _count_tokens(windows: Sequence[list[int]]) -> int:
    """Counts the tokens that are predicted."""
    return sum(len(window) - 1 for window in windows)
