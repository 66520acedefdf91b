"""How well the model reads a sample of text, before the edits and now."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.phrases import count, quote
from tokview.core.progress import Progress
from tokview.core.report import Outline, Report
from tokview.fitting.text_sample import take_bytes
from tokview.model.live.runner import Runner
from tokview.running.prompts import check_has_rows, check_reads_text

Metric = Literal["bits a byte", "cosine"]
SAMPLE_BYTES = 20_000
_BATCH_TOKENS = 512
_LONGEST_WINDOW = 2_048
_NOTICEABLE_COSINE = 0.99
_NO_BEFORE = (
    "The model had no rows for the tokenizer as tokview first saw it, so there is no before."
)
_UNKNOWN = "Some of the text is unknown to the tokenizer. It costs few bits, since it is lost."


@dataclass(frozen=True, repr=False)
class Evaluation(Report):
    """The model's quality on a sample of text, before the edits and now."""

    #: For a language model, fewer bits are better. For an encoder, a cosine of 1 is no change.
    metric: Metric
    before: float | None
    after: float
    #: The size of the sample.
    texts: int
    bytes: int
    tokens_before: int | None
    tokens_after: int
    notes: list[str]

    def _outline(self) -> Outline:
        table = [["", self.metric, "tokens"]]
        if self.before is not None:
            table.append(["before", f"{self.before:.3f}", f"{self.tokens_before:,}"])
        table.append(["after", f"{self.after:.3f}", f"{self.tokens_after:,}"])
        title = f"Evaluated on {count(self.texts, 'text')} of {count(self.bytes, 'byte')}"
        return Outline(title, [f"note: {note}" for note in self.notes], table)


class Reader(NamedTuple):
    """A model with the tokenizer that goes with it."""

    runner: Runner
    snapshot: Snapshot

    @property
    def metric(self) -> Metric:
        is_causal = self.runner.facts.task == "generate" and not self.runner.is_encoder_decoder
        return "bits a byte" if is_causal else "cosine"

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Gives a sequence for each text, or for a language model the text's windows."""
        check_reads_text(self.runner)
        longest = min(_LONGEST_WINDOW, self.runner.positions or _LONGEST_WINDOW)
        sequences = []
        if self.metric == "cosine":
            for text in texts:
                encoded = calls.encode(self.snapshot, text, truncation=True, max_length=longest)
                sequences.append(encoded.ids or [self.find_opening_id()])
        else:
            opening = self.find_opening_id()
            for ids in calls.encode_many(self.snapshot, texts, add_special_tokens=False):
                sequences += cut_into_windows([opening, *ids], longest)
        check_has_rows(self.runner, self.snapshot, [max(ids) for ids in sequences])
        return sequences

    def find_opening_id(self) -> int:
        """Finds the token behind which a text is read."""
        for role in ("bos_token", "eos_token"):
            if (id_ := self.snapshot.state.role_id(role)) is not None:
                return id_
        raise InputError("The tokenizer has neither bos nor eos to put before a text. Set one.")


def cut_into_windows(ids: list[int], longest: int) -> list[list[int]]:
    """Cuts a sequence into windows that overlap by one id, so each later id is predicted once."""
    return [ids[start : start + longest] for start in range(0, len(ids) - 1, longest - 1)]


def group_by_length(sequences: Sequence[list[int]], most_tokens: int) -> list[list[int]]:
    """Groups the numbers of the sequences into batches that need little padding."""
    batches: list[list[int]] = [[]]
    for number in sorted(range(len(sequences)), key=lambda number: len(sequences[number])):
        if batches[-1] and (len(batches[-1]) + 1) * len(sequences[number]) > most_tokens:
            batches.append([])
        batches[-1].append(number)
    return batches if sequences else []


def evaluate(
    before: Reader | None,
    after: Reader,
    texts: Sequence[str],
    sample: int | None,
    progress: Progress,
) -> Evaluation:
    """Evaluates on the first of the texts. `before` is `after` itself if nothing was edited."""
    texts = take_bytes(texts, SAMPLE_BYTES) if sample is None else texts[:sample]
    size = sum(len(text.encode()) for text in texts)
    new = after.encode(texts)
    old = before.encode(texts) if before else None
    notes = []
    is_cosine = after.metric == "cosine"
    if is_cosine:
        if before is None or old is None:
            raise InputError(_NO_BEFORE)
        old_vectors = _compute_vectors(
            before.runner, old, "Evaluating the model as it was", progress
        )
        new_vectors = _compute_vectors(after.runner, new, "Evaluating the model", progress)
        cosines = list(map(_compute_cosine, old_vectors, new_vectors))
        figures: tuple[float | None, float] = 1.0, sum(cosines) / len(cosines)
        lowest, text = min(zip(cosines, texts, strict=True))
        if lowest < _NOTICEABLE_COSINE:
            notes.append(f"The text that moved most has cosine {lowest:.2f}: {quote(text)}.")
    else:
        bits = count_bits(after.runner, new, partial(progress, "Evaluating the model")) / size
        figures = bits, bits
        if before is None or old is None:
            figures = None, bits
            notes.append(_NO_BEFORE)
        elif before is not after:
            stage = "Evaluating the model as it was"
            figures = count_bits(before.runner, old, partial(progress, stage)) / size, bits
        unknown = after.snapshot.unknown_id()
        if any(unknown in ids[1:] for ids in new):
            notes.append(_UNKNOWN)
    if not all(math.isfinite(figure or 0) for figure in figures):
        raise InputError("The model's outputs are not finite. check(run=True) says more.")

    def count_tokens(sequences: list[list[int]]) -> int:
        return sum(map(len, sequences)) - (0 if is_cosine else len(sequences))

    tokens_before = None if old is None else count_tokens(old)
    return Evaluation(
        after.metric, *figures, len(texts), size, tokens_before, count_tokens(new), notes
    )


def count_bits(
    runner: Runner, sequences: list[list[int]], report: Callable[[int, int], object] | None = None
) -> float:
    """Counts the bits that the model needs for all tokens but each sequence's first."""
    nats = 0.0
    batches = group_by_length(sequences, _BATCH_TOKENS)
    for done, batch in enumerate(batches):
        if report:
            report(done, len(batches))
        nats += runner.measure_loss([sequences[number] for number in batch])
    return nats / math.log(2)


def _compute_vectors(
    runner: Runner, sequences: list[list[int]], stage: str, progress: Progress
) -> list[list[float]]:
    """Gives an encoder's vector for each sequence."""
    vectors: dict[int, list[float]] = {}
    batches = group_by_length(sequences, _BATCH_TOKENS)
    for done, batch in enumerate(batches):
        progress(stage, done, len(batches))
        vectors.update(
            zip(batch, runner.embed([sequences[number] for number in batch]), strict=True)
        )
    return [vectors[number] for number in range(len(sequences))]


def _compute_cosine(first: list[float], second: list[float]) -> float:
    product = sum(a * b for a, b in zip(first, second, strict=True))
    return product / max(1e-30, math.hypot(*first) * math.hypot(*second))
