"""What the model makes of one text or chat: its loss on each token, and its reply."""

from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from tokview.backends import calls
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.limits import MAX_TOKENS_TO_RUN, check_limit
from tokview.core.phrases import count, join_phrases, quote
from tokview.core.progress import Progress
from tokview.core.report import Outline, Report
from tokview.core.static_html import tag
from tokview.encoding.decode_ids import decode_ids
from tokview.encoding.text_trace import encode_text
from tokview.encoding.trace import Trace
from tokview.encoding.traced_tokens import Alternative, Scores
from tokview.model.live.runner import Runner
from tokview.vocab.token_info import describe_token

_ALTERNATIVES = 3
_TASKS = {"classify": "classifies text", "embed": "embeds text", "ctc": "transcribes speech"}
_NO_SOURCE = "The encoder got an empty text. Give a pair: what it reads, and what it should write."


@dataclass(frozen=True, repr=False)
class Reply(Report):
    """What the model wrote, and why it ended."""

    ids: list[int]
    #: With its special tokens.
    text: str
    #: The stop id that ended it. None if it only ran out of tokens.
    stopped_by: int | None
    #: Why it ended, in words.
    reason: str
    trace: Trace = field(compare=False)

    _plain_names = ("ids", "text", "stopped_by", "reason")

    def _outline(self) -> Outline:
        return Outline(f"Reply: {self.text!r}", [self.reason])

    def _html(self) -> Markup:
        return tag("div", self.trace._html(), tag("div", self.reason))


def check_reads_text(runner: Runner) -> None:
    """Refuses a model that cannot run on ids alone."""
    if not runner.reads_text:
        raise InputError(f"{runner.facts.name} needs more than a text, such as sound or images.")


def check_has_rows(runner: Runner, snapshot: Snapshot, ids: list[int]) -> None:
    """Refuses ids that the model cannot look up. On a GPU, trying would break the process."""
    rows = runner.rows + runner.facts.spare_inputs
    for id_ in ids:
        if not 0 <= id_ < rows:
            token = snapshot.state.token(id_)
            if token is None:
                raise InputError(f"Id {id_} is no token, so the model cannot read it.")
            raise InputError(f"The model has no row for {quote(token)} ({id_}). Sync it first.")


def _check_predicts_text(runner: Runner) -> None:
    check_reads_text(runner)
    facts = runner.facts
    if facts.task != "generate":
        raise InputError(f"{facts.name} {_TASKS[facts.task]}, and does not predict next tokens.")


def _find_most_tokens(runner: Runner) -> int:
    return min(runner.positions or MAX_TOKENS_TO_RUN, MAX_TOKENS_TO_RUN)


def score_trace(runner: Runner, snapshot: Snapshot, trace: Trace, source: Trace | None) -> Trace:
    """Gives the trace with the model's losses. For an encoder-decoder, that of the target."""
    _check_predicts_text(runner)
    remarks = []
    source_ids = None
    if runner.is_encoder_decoder:
        if source is None and trace.pair is not None:
            source = encode_text(snapshot, trace.text)
            trace = trace_target(snapshot, trace.pair)
        elif source is None:
            source = encode_text(snapshot, "")
            remarks.append(_NO_SOURCE)
        source_ids = _read_prompt(runner, snapshot, source)
    elif source is not None:
        raise InputError(f"{runner.facts.name} has no encoder to read a source. Join the texts.")

    most = _find_most_tokens(runner)
    positions = trace.seen_positions
    if len(positions) > most:
        remarks.append(f"Only the first {count(most, 'token')} were scored.")
        positions = positions[:most]
    check_has_rows(runner, snapshot, [trace.details.ids[position] for position in positions])
    scores = Scores({}, {})
    for sequence in _unpack(positions, set(trace.details.starts)):
        predicted = sequence if source_ids else sequence[1:]
        if not predicted:
            continue
        ids = [trace.details.ids[position] for position in sequence]
        losses, likeliest = runner.predict(ids, source_ids, _ALTERNATIVES)
        for position, loss, top in zip(predicted, losses, likeliest, strict=True):
            scores.losses[position] = loss
            scores.alternatives[position] = [
                Alternative(describe_token(snapshot.state, id_), chance) for id_, chance in top
            ]
    return trace._with_scores(scores, remarks)


def _unpack(positions: list[int], starts: set[int]) -> list[list[int]]:
    """Parts the positions of a packed row, whose sequences do not see one another."""
    sequences: list[list[int]] = [[]]
    for position in positions:
        if position in starts:
            sequences.append([])
        sequences[-1].append(position)
    return sequences


def trace_target(snapshot: Snapshot, text: str) -> Trace:
    """Encodes a text as a decoder's target. A translation tokenizer has its own way for that."""
    trace = encode_text(snapshot, text)
    ids = calls.encode_target(snapshot, text)
    return trace if ids == trace.ids else decode_ids(snapshot, ids)


def _read_prompt(runner: Runner, snapshot: Snapshot, trace: Trace) -> list[int]:
    """Gives the ids of a text that the model must read whole."""
    ids = [trace.details.ids[position] for position in trace.seen_positions]
    if not ids:
        raise InputError("The text has no tokens for the model to read.")
    check_limit("The number of tokens for the model to read", len(ids), _find_most_tokens(runner))
    check_has_rows(runner, snapshot, ids)
    return ids


def generate_reply(
    runner: Runner, snapshot: Snapshot, prompt: Trace, most: int, progress: Progress
) -> Reply:
    """Has the model write up to `most` tokens after a prompt."""
    _check_predicts_text(runner)
    prompt_ids = _read_prompt(runner, snapshot, prompt)
    if runner.positions:
        used = 1 if runner.is_encoder_decoder else len(prompt_ids)
        most = max(1, min(most, runner.positions - used))

    def report(done: int) -> None:
        progress("Writing a reply", done, most)

    batch: dict[str, Any] = {"input_ids": [prompt_ids], "attention_mask": [[1] * len(prompt_ids)]}
    ids = runner.generate(batch, most, snapshot.new_twin(), report)
    stopped_by = ids[-1] if ids and ids[-1] in runner.stop_ids else None
    trace = decode_ids(snapshot, ids, no_eos=None)
    if len(ids) == most and runner.forces_an_ending:
        stopped_by = None
        reason = f"Nothing stopped it in {count(most, 'token')}. Its config forced the last one."
    elif stopped_by is not None:
        reason = f"It stopped at {_name(snapshot, stopped_by)}."
    elif len(ids) < most:
        reason = "A stop string or the time limit in its generation config ended it."
    else:
        reason = _explain_no_stop(runner, snapshot, ids)
    return Reply(ids, trace.text, stopped_by, reason, trace)


def _explain_no_stop(runner: Runner, snapshot: Snapshot, ids: list[int]) -> str:
    ran_out = f"Nothing stopped it in {count(len(ids), 'token')}."
    if not runner.stop_ids:
        return f"{ran_out} Its generation config has no stop id."
    stops = join_phrases(_name(snapshot, id_) for id_ in runner.stop_ids)
    state = snapshot.state
    special = [id_ for id_ in ids if state.is_special(id_)]
    if not special:
        return f"{ran_out} It had not yet written {stops}."
    eos = state.role_id("eos_token")
    passed = eos if eos is not None and eos in special else special[0]
    return f"{ran_out} It wrote {_name(snapshot, passed)}, but stops only at {stops}."


def _name(snapshot: Snapshot, id_: Any) -> str:
    token = snapshot.state.token(id_) if type(id_) is int else None
    return f"id {quote(id_)}" if token is None else f"{quote(token)} ({id_})"
