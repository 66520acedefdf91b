"""Runs a session's model, as it is now and as it was before the edits."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tokview.backends.snapshot import Snapshot
from tokview.checks.rows_to_train import find_started_rows
from tokview.checks.rule import Subject
from tokview.core.errors import EditError, InputError
from tokview.core.limits import check_count
from tokview.core.progress import Progress
from tokview.data.open_data import ReadOptions
from tokview.edits.train_rows import TrainRows
from tokview.encoding.chat_trace import encode_chat
from tokview.encoding.messages import as_messages
from tokview.encoding.text_trace import encode_text
from tokview.encoding.trace import Trace
from tokview.model.facts import NO_MODEL
from tokview.model.files.surgery import load_whole_model
from tokview.model.live.inspection import explain_unwritable, get_token_layers, is_from_peft
from tokview.model.live.patching import find_former_rows
from tokview.model.live.row_scores import get_token_weights
from tokview.model.live.runner import Runner
from tokview.running.evaluation import Evaluation, Reader, evaluate
from tokview.running.prompts import Reply, generate_reply, score_trace, trace_target
from tokview.running.training import Point, train_rows
from tokview.running.trial import Trial
from tokview.session.corpus_work import read_texts
from tokview.session.session import Session
from tokview.session.tokenizer_queries import make_chat_encoder

_NOT_LOADED = "Only the model's files are attached. To run it, load it and pass that as model=."


def make_reader(session: Session) -> Reader:
    """Gives the loaded model with the tokenizer as it is now."""
    snapshot = session.read("cell")
    attached = session.attached
    if attached.model is None:
        raise InputError(_NOT_LOADED if attached.checkpoint else NO_MODEL)
    snapshot.require("encode", InputError)
    return Reader(Runner(attached.model), snapshot)


def score(session: Session, given: Any, source: Any) -> Trace:
    """Scores a text, a chat or a trace."""
    runner, snapshot = make_reader(session)
    if isinstance(given, str) and runner.is_encoder_decoder:
        given = trace_target(snapshot, given)
    source_trace = None if source is None else _to_trace(session, snapshot, source)
    return score_trace(runner, snapshot, _to_trace(session, snapshot, given), source_trace)


def generate(session: Session, given: Any, most: int, progress: Progress) -> Reply:
    """Continues a text or a trace, or replies to a chat."""
    most = check_count("max_new_tokens", most)
    runner, snapshot = make_reader(session)
    if not isinstance(given, str | Trace):
        given = as_messages(given)
        if len(given) > 1 and given[-1]["role"] == "assistant":
            given = given[:-1]  # The model's reply takes its place.
    prompt = _to_trace(session, snapshot, given, add_generation_prompt=True)
    return generate_reply(runner, snapshot, prompt, most, progress)


def _to_trace(session: Session, snapshot: Snapshot, given: Any, **chat_options: Any) -> Trace:
    if isinstance(given, str):
        return encode_text(snapshot, given, no_eos=None)
    if not isinstance(given, Trace):
        return encode_chat(make_chat_encoder(session, "keystroke"), given, **chat_options)
    tokens = (token.row for token in given.tokens() if token.row.kind != "hole")
    if any(snapshot.state.token(row.id) != row.token for row in tokens):
        raise InputError("That trace has another tokenizer's ids. Encode its text again.")
    return given


def add_trial(session: Session, subject: Subject, progress: Progress) -> Subject:
    """Lets the checks run the model. One that is only files is loaded for them."""
    model = subject.model
    if model is None:
        if subject.checkpoint is None:
            raise InputError(f"There is nothing to run. {NO_MODEL}")
        progress("Loading the model", 0, None)
        model = load_whole_model(subject.checkpoint)
    trial = Trial(Runner(model), make_chat_encoder(session, "keystroke"), progress)
    return replace(subject, running=trial)


def _make_synced_reader(session: Session, error: type[EditError | InputError]) -> Reader:
    """Gives `make_reader`'s result, unless a token lacks its row."""
    with session.lock:
        reader = make_reader(session)
        session.find_checkpoint()
        gaps = session.attached.find_gaps(reader.runner.facts, reader.snapshot.state)
        if refusal := gaps.refusal:
            raise error(refusal)
        return reader


def _make_former_reader(session: Session, now: Reader) -> Reader | None:
    """Gives the tokenizer and the rows from before the edits. None if they did not fit."""
    history = session.history
    ways_back = [entry.model_target for entry in session.attached.rows.list_entries()]
    size, stand_ins = find_former_rows(now.runner.model, filter(None, ways_back))
    if not (stand_ins or size) and history.start.state == now.snapshot.state:
        return now
    runner = Runner(now.runner.model, stand_ins, size)
    if history.start.state.span <= runner.rows + runner.facts.spare_inputs:
        return Reader(runner, history.start)
    # It got tokens before tokview saw it, and the model's folder has it as it was.
    return Reader(runner, history.home.open_tokenizer()) if history.home else None


def evaluate_model(
    session: Session,
    data: Any,
    options: ReadOptions,
    sample: int | None,
    progress: Progress,
    original: Reader | None = None,
) -> Evaluation:
    """Evaluates the model against itself before the edits, or against the `original` of a copy."""
    if sample is not None:
        sample = check_count("sample", sample)
    with session.lock:
        now = _make_synced_reader(session, InputError)
        before = original or _make_former_reader(session, now)
    return evaluate(before, now, read_texts(data, options, progress).list_texts(), sample, progress)


def train_new_rows(
    session: Session,
    data: Any,
    options: ReadOptions,
    tokens: int,
    progress: Progress,
    on_curve: Callable[[list[Point]], object] | None,
) -> TrainRows:
    """Trains the rows that are new to the model, and gives the edit that writes them."""
    tokens = check_count("tokens", tokens)
    if not (on_curve is None or callable(on_curve)):
        raise InputError("on_curve takes a function of the curve so far.")
    reader = _make_synced_reader(session, EditError)
    model = reader.runner.model
    state = reader.snapshot.state
    if any(map(is_from_peft, get_token_layers(model))):
        raise EditError("PEFT has wrapped the embeddings. Train the rows before get_peft_model.")
    if reason := explain_unwritable(model):
        raise EditError(reason)
    rows = session.attached.rows
    if rows.compute_status(state).blank:
        raise EditError("Some new tokens have blank rows. Sync the model first.")
    started = find_started_rows(reader.snapshot, get_token_weights(model)[0])
    ids = sorted(id_ for id_ in started.union(rows.find_changed(state)) if id_ < reader.runner.rows)
    if not ids:
        raise EditError("The model has no new rows. Add or learn tokens, and sync it.")
    sample = read_texts(data, options, progress)
    trained = train_rows(reader, ids, started, sample, tokens, progress, on_curve)
    codes = [entry.step.code for entry in session.history.done]
    earlier = sum(code.startswith("bench.train_rows(data") for code in codes)
    return TrainRows(trained, f"data_{earlier + 1}" if earlier else "data")
