"""Answers questions about a session's tokenizer: its history, its tokens, and data under it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any

from tokview.backends.driver import Care
from tokview.backends.progress_bars import report_progress
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.core.progress import Progress
from tokview.data.open_data import ReadOptions, is_trainer
from tokview.encoding.chat_encoder import ChatEncoder
from tokview.fitting.corpus import Corpus
from tokview.formats.hf.processor_files import is_processor
from tokview.model.files.checkpoint import find_processor_tokens
from tokview.model.live.inspection import check_model, read_model_facts
from tokview.scan.dataset_report import DatasetReport
from tokview.scan.model_needs import find_needs
from tokview.scan.scan_input import ScanArguments, open_scan_input
from tokview.session.corpus_work import count_tokens
from tokview.session.history import History
from tokview.session.opening import open_earlier
from tokview.session.session import Session
from tokview.vocab.query import Counts


@contextmanager
def lock_history(session: Session, care: Care = "exact") -> Iterator[History]:
    """Holds the session's lock, and gives its history with any change made outside tokview."""
    with session.lock:
        session.read(care)
        yield session.history


def open_as_of(session: Session, steps: int) -> Session:
    """Opens the tokenizer as it was after some steps. A negative number counts from the end."""
    with lock_history(session, "keystroke") as history:
        made = len(history.done)
        if not isinstance(steps, Integral) or not -made <= steps <= made:
            raise InputError(f"steps must be from {-made} to {made}, not {quote(steps)}.")
        snapshot = history.as_of(steps if steps >= 0 else made + steps)
    return open_earlier(snapshot)


def count_for_search(snapshot: Snapshot, corpus: Any) -> Counts | None:
    """Counts each token in the corpus of a search, with a progress bar. None if there is none."""
    if corpus is None:
        return None
    with report_progress(None) as progress:
        return count_tokens(corpus, snapshot, progress)


def make_chat_encoder(session: Session, care: Care) -> ChatEncoder:
    """Makes an encoder of chats for the tokenizer as it is now, and for its processor."""
    return ChatEncoder(session.read(care), session.attached.processor)


def can_encode_chats(session: Session) -> bool:
    """Tells whether there is a chat template, or code in the tokenizer's class in place of one."""
    encoder = make_chat_encoder(session, "keystroke")
    return bool(encoder.templates) or not encoder.snapshot.can("templates")


def start_scan(
    session: Session, data: Any, asked: ScanArguments, sample: int | None
) -> DatasetReport:
    """Opens the data, and gives a report in which no row is scanned yet."""
    if isinstance(data, Corpus):
        raise InputError("A Corpus holds only word counts. Scan the data that it was read from.")
    encoder = make_chat_encoder(session, "cell")
    processor = session.attached.processor
    facts = None
    # Files that only lie beside the tokenizer are not known until a check has looked for them.
    if session.attached.model is not None or session.history.checkpoint_is_named:
        if files := session.attached.checkpoint:
            files.fetch()
        facts = session.attached.facts()
    if is_trainer(data):
        processor = processor or getattr(data, "processing_class", None)
        with suppress(InputError):  # As for a model that reads no tokens.
            check_model(data.model)
            facts = read_model_facts(data.model)
    tokens = find_processor_tokens(vars(processor)) if is_processor(processor) else {}
    needs = find_needs(encoder.snapshot, facts, tokens)
    opened = open_scan_input(encoder, session.driver.subject, processor, needs, data, asked)
    return DatasetReport(encoder.snapshot, opened, sample)


def finish_scans(session: Session, data: Any, progress: Progress) -> list[DatasetReport]:
    """Scans all of the data as it is read by default. Reports are taken as they are."""
    if data is None:
        return []
    given = data if type(data) is list and data else [data]
    if all(isinstance(report, DatasetReport) for report in given):
        return given
    report = start_scan(session, data, ScanArguments(ReadOptions(), None, None, False), None)
    report.advance(progress=progress)
    return [report]
