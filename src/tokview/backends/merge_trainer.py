"""The library's Rust BPE trainer, on words that are written with one character for each token."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from tokview.backends.rust_vocabulary import RustVocabulary
from tokview.core.piece_table import Merge

#: Between the words of a line.
GAP = " "
_REPORT_SECONDS = 0.1


def train_merges(
    lines: Iterable[str],
    alphabet: Sequence[str],
    most: int,
    least_count: int,
    report: Callable[[int], None],
) -> list[Merge]:
    """Learns merges, and tells `report` how many lines were read. That may wait, or raise.

    While the trainer waits for a line, every batch encode of the process waits behind it. So it
    runs in a thread of its own, and `report` is called from this one, which also hears Ctrl-C.
    """
    backend = _build_backend(models.BPE())
    trainer = trainers.BpeTrainer(
        vocab_size=len(alphabet) + most,
        min_frequency=least_count,
        initial_alphabet=list(alphabet),
        show_progress=False,
    )
    abandoned = threading.Event()
    lines_read = 0

    def feed() -> Iterator[str]:
        nonlocal lines_read
        for line in lines:
            if abandoned.is_set():
                return
            lines_read += 1
            yield line

    worker = ThreadPoolExecutor(1)
    try:
        training = worker.submit(backend.train_from_iterator, feed(), trainer)
        report(0)
        while wait([training], _REPORT_SECONDS).not_done:
            report(lines_read)
        training.result()
    finally:
        abandoned.set()
        worker.shutdown(wait=False)
    return RustVocabulary(backend.model).merges() or []


def build_splitter(
    merges: Sequence[Merge], alphabet: Sequence[str]
) -> "tuple[Tokenizer, dict[str, int]]":
    """Builds a backend that splits by these merges, and gives it with the id of each token."""
    learned = [left + right for left, right in merges]
    texts = dict.fromkeys([*alphabet, *learned])
    ids = {text: id_ for id_, text in enumerate(texts)}
    return _build_backend(models.BPE(ids, list(merges))), ids


def _build_backend(model: object) -> Tokenizer:
    """Builds a backend that cuts a line at each `GAP`, and gives the words to `model`."""
    backend = Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(GAP)
    return backend
