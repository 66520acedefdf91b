"""Past each limit comes a refusal, also where memory and processor time are scarce."""

import multiprocessing
import sys
from pathlib import Path

import pytest

from tests.support import small
from tests.support.oracle import CHAT
from tokview import TokenizerView, TokviewError, Workbench, example_tokenizer

SPARE_BYTES = 500_000_000
CPU_SECONDS = 20
HUGE_OUTPUT = "{% for i in range(99999) %}{{ 'x' * 99999 }}{% endfor %}"


def refusals(folder):
    import resource

    bench, folder = Workbench(example_tokenizer()), Path(folder)
    with (folder / "huge.txt").open("wb") as file:
        file.truncate(8_000_000_000)
    (folder / "deep_config.json").write_text('{"a":' * 1_000_000)
    attempts = {
        "10,000,000": lambda: TokenizerView(small.word_level({"a": 0, "b": 4_000_000_000})),
        "500,000": lambda: bench.add("<a{0..99999999999}>"),
        "10,000.": lambda: bench.add("x" * 5_000_000 + "{0..499999}"),
        "20,000,000": lambda: bench.add("x" * 9000 + "{1..400000}"),
        "20,000,000.": lambda: bench.claim(["x" * 9000] * 400_000),
        "2 MB": lambda: bench.encode("x" * 50_000_000),
        "1,000.": lambda: bench.vocab("(a+)+" * 1_000_000, regex=True),
        "64 MB": lambda: bench.import_tokens(folder / "huge.txt"),
        "100 levels": lambda: Workbench(folder / "deep_config.json"),
        "10 MB": lambda: bench.encode_chat(CHAT, chat_template=HUGE_OUTPUT),
        "5 seconds": lambda: bench.encode_chat(CHAT, chat_template="{{ 9**(9**9) }}"),
    }
    import tokview.vocab.matches  # noqa: F401

    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    spent = int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2]))
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_BYTES, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CPU, (spent + CPU_SECONDS, resource.RLIM_INFINITY))
    for limit, attempt in attempts.items():
        with pytest.raises(TokviewError, match=limit):
            attempt()
    assert bench.history == []
    long = "The quick brown fox. " * 3000
    for length in (3, 5, 64):
        assert len(bench.encode(long, long, max_length=length).ids) == length


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")
@pytest.mark.exhaustive
def test_every_limit_under_a_cap(tmp_path):
    process = multiprocessing.get_context("spawn").Process(target=refusals, args=(str(tmp_path),))
    process.start()
    process.join()
    assert process.exitcode == 0
