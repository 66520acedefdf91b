"""A scan against the library's own batched call on the same rows."""

import statistics

from transformers.utils import logging

from tests.benchmarks.measuring import Result, milliseconds, prose
from tests.support import real
from tokview import Workbench

_ROWS = 5_000


def in_turns(measure, ours, target, peer, theirs):
    """So that a slow moment of the machine falls on both."""
    pairs = [
        [milliseconds(lambda _, w=work: w(), runs=1) for work in (ours, theirs)] for _ in range(5)
    ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return Result(measure, ours, "ms", target, peer, theirs)


def pieces(size, count):
    text = prose(200_000)
    return [text[(start := n * 613 % 190_000) : start + size] for n in range(count)]


def texts(name, size):
    tok, rows = real.load(name), pieces(size, _ROWS)
    bench, records = Workbench(tok), [{"text": text} for text in rows]
    measure = f"Scanning {_ROWS:,} texts of {size:,} characters, {name}"
    return in_turns(measure, lambda: bench.scan(records), 1.1, "`tok(texts)`", lambda: tok(rows))


def chats(size):
    tok, said = real.load("smollm2"), iter(pieces(size, 4 * _ROWS))
    roles = ("user", "assistant") * 2
    rows = [[{"role": role, "content": next(said)} for role in roles] for _ in range(_ROWS)]
    bench, records = Workbench(tok), [{"messages": chat} for chat in rows]
    return in_turns(
        f"Scanning {_ROWS:,} chats of four turns of {size} characters, smollm2",
        lambda: bench.scan(records),
        1.3,
        "`apply_chat_template`",
        lambda: tok.apply_chat_template(rows),
    )


def results():
    logging.disable_progress_bar()
    for name, size in (("llama3", 1_000), ("llama3", 150), ("mistral", 1_000)):
        yield texts(name, size)
    yield from map(chats, (300, 50))
