"""What runs the loaded model: losses, replies, checks, evaluating and training."""

import json
import math
from collections.abc import Callable
from typing import Any, TypedDict, TypeVar

from tokview import Evaluation, InputError, Reply, Trace, Training
from tokview.core.json_text import parse_pasted
from tokview.core.report import to_plain_data
from tokview.widgets.rpc.chat_mode import ChatInput, trace_chat
from tokview.widgets.rpc.corpus_tab import require_corpus
from tokview.widgets.rpc.dataset_view import ScanOptions, trace_row
from tokview.widgets.rpc.jobs import Job
from tokview.widgets.rpc.playground_tab import TextInput, trace_text
from tokview.widgets.rpc.request import Request, reads, writes_in_job
from tokview.widgets.rpc.review_and_save import CheckFinding, describe_findings
from tokview.widgets.rpc.trace_view import TraceView, to_trace_view

T = TypeVar("T")


class RowInput(TypedDict):
    options: ScanOptions
    index: int
    part: str | None


class Scored(TypedDict):
    trace: TraceView
    #: Of the tokens that the loss sees, where a mask says which. None if none has a finite one.
    mean_loss: float | None


class ReplyView(TypedDict):
    trace: TraceView
    has_stopped: bool
    reason: str


class Quality(TypedDict):
    corpus: Evaluation
    other: Evaluation


def _run(
    request: Request,
    purpose: str,
    work: Callable[[Job[T]], Any],
    key: object = None,
    show: Callable[[Any], T] | None = None,
) -> Job[T]:
    request.widget.weights_stamp = request.bench.weights_stamp
    return request.widget.jobs.run_model(f"{purpose} {request.display}", key, work, show)


@reads
def score(
    request: Request,
    start: int,
    text: TextInput | None = None,
    chat: ChatInput | None = None,
    row: RowInput | None = None,
) -> Job[Scored]:
    """Gives a window of one input's tokens, with their losses."""
    bench = request.bench
    source = None
    if text:
        trace = trace_text(request, text)
    elif chat:
        trace = trace_chat(request, chat)
    elif row:
        trace = trace_row(request, **row)
        if row["part"] == "input":
            raise InputError("The model only reads this part. Its losses are on the target.")
        if row["part"] == "target":
            source = trace_row(request, row["options"], row["index"], "input")
    else:
        raise InputError("There is nothing to score.")
    # Only turning a page finds the last result.
    key = text, chat, row, request.revision, bench.weights_stamp
    known = request.widget.jobs.get_result(f"score {request.display}", key)

    def show(scored: Trace) -> Scored:
        return {"trace": to_trace_view(scored, start), "mean_loss": _find_mean_loss(scored)}

    return _run(request, "score", lambda _: known or bench.score(trace, source=source), key, show)


def _find_mean_loss(trace: Trace) -> float | None:
    seen = trace.trained or [True] * len(trace)
    pairs = zip(trace.loss or (), seen, strict=True)
    losses = [loss for loss, is_seen in pairs if is_seen and loss is not None]
    return sum(losses) / len(losses) if losses and math.isfinite(sum(losses)) else None


@reads
def reply(
    request: Request, text: TextInput | None = None, chat: ChatInput | None = None
) -> Job[ReplyView]:
    """Has the model go on with a text, or reply to the last message that is not its own."""
    if text:
        prompt = trace_text(request, text)
    elif chat:
        prompt = trace_chat(request, _make_prompt(chat))
    else:
        raise InputError("There is nothing to reply to.")

    def show(found: Reply) -> ReplyView:
        has_stopped = found.stopped_by is not None
        return ReplyView(
            trace=to_trace_view(found.trace), has_stopped=has_stopped, reason=found.reason
        )

    return _run(
        request, "reply", lambda job: request.bench.generate(prompt, progress=job.report), show=show
    )


def _make_prompt(chat: ChatInput) -> ChatInput:
    messages = parse_pasted("The chat", chat["messages"])
    prompt: ChatInput = {**chat, "add_generation_prompt": True}
    if isinstance(messages, list) and len(messages) > 1:
        last = messages[-1]
        if isinstance(last, dict) and last.get("role") == "assistant":
            prompt["messages"] = json.dumps(messages[:-1])
    return prompt


@reads
def run_findings(request: Request) -> Job[list[CheckFinding]]:
    """Lists what only running the model finds."""
    bench = request.bench

    def find(job: Job[list[CheckFinding]]) -> list[CheckFinding]:
        known = {finding.code for finding in bench.check()}
        found = bench.check(run=True, progress=job.report)
        return describe_findings([finding for finding in found if finding.code not in known])

    return _run(request, "check", find)


@reads
def corpus_evaluate(request: Request) -> Job[Quality]:
    """Evaluates the model on the corpus, and then on the other text."""
    bench = request.bench
    corpus = require_corpus(request.widget)
    other = require_corpus(request.widget, "other")

    def evaluate(job: Job[Quality]) -> Quality:
        on_corpus = bench.evaluate(corpus, progress=job.report)
        return {"corpus": on_corpus, "other": bench.evaluate(other, progress=job.report)}

    return _run(request, "evaluate", evaluate)


@writes_in_job
def corpus_train(request: Request, tokens: int) -> Training:
    """Trains the new rows on the corpus. Polls get the curve so far, and Stop keeps the rows."""
    return request.bench.train_rows(
        require_corpus(request.widget),
        tokens=tokens,
        progress=request.progress,
        on_curve=lambda curve: request.show_partial(to_plain_data(curve)),
    )
