"""Answers questions about a session's tokenizer: its history, its tokens, and data under it."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from tokview.backends.driver import Care
from tokview.backends.progress_bars import report_progress
from tokview.backends.snapshot import Snapshot
from tokview.core.errors import InputError
from tokview.core.phrases import quote
from tokview.data.open_data import is_trainer
from tokview.encoding.chat_encoder import ChatEncoder
from tokview.model.live.collators import get_stop_ids
from tokview.scan.dataset_report import DatasetReport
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
    encoder = make_chat_encoder(session, "cell")
    opened = open_scan_input(encoder, session.driver.subject, data, asked)
    return DatasetReport(encoder.snapshot, opened, sample, _find_stop_ids(session, data))


def _find_stop_ids(session: Session, data: Any) -> list[int]:
    """Finds the ids at which generation stops: a trainer's own, or else the attached model's."""
    facts = session.attached.facts()
    if is_trainer(data):
        stops = get_stop_ids(data)
    elif facts and facts.stops:
        stops = facts.stops
    else:
        stops = ()
    return [id_ for id_ in stops if type(id_) is int]
