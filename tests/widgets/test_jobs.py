"""Long work: it can be followed and stopped, holds up nothing else, and a write runs once."""

import itertools
import os
import subprocess
import sys
import threading
import time

import pytest

from tests.support import texts
from tests.support.requests import ask, follow, result, send, start
from tokview import DatasetView, Workbench, example_tokenizer
from tokview.widgets.rpc import jobs
from tokview.widgets.rpc.request import CorpusChoice

PATIENCE = 60
GROW = {"direction": "grow", "keeps_other": False, "learn_unknown": False}
SHRINK = GROW | {"direction": "shrink"}

#: In a process of its own, because a frozen thread pool would hang every later test.
RESTING_WHILE_LEARNING = """
import threading
from tests.support import texts
from tokview import Workbench, example_tokenizer
from tokview.widgets.rpc import jobs

corpus, learning = texts.invented(texts.LATIN, 3000), threading.Event()
bench = Workbench(example_tokenizer())

def work(job):
    def report(stage, done, total):
        if stage == "Learning tokens":
            jobs._UNWATCHED_SECONDS = -1
            learning.set()
        job.report(stage, done, total)
    return bench.preview_size(corpus, 1064, progress=report)

job = jobs.Job(work)
learning.wait()
assert len(example_tokenizer()(corpus).input_ids) == 3000
assert len(Workbench(example_tokenizer()).extend(corpus, 50)) == 50
assert job.result is None
jobs._UNWATCHED_SECONDS = 10
while job.poll():
    pass
assert job.result.changed == 50
"""


def test_a_job_that_rests_while_it_learns_blocks_no_encoding_and_goes_on():
    environment = {**os.environ, "TOKENIZERS_PARALLELISM": "true"}
    command = [sys.executable, "-c", RESTING_WHILE_LEARNING]
    subprocess.run(command, env=environment, check=True, timeout=120)


def test_an_interrupt_while_learning_changes_nothing(bench):
    def interrupt(stage, _done, _total):
        if stage == "Learning tokens":
            raise KeyboardInterrupt

    corpus = texts.invented(texts.LATIN, 500)
    with pytest.raises(KeyboardInterrupt):
        bench.extend(corpus, 20, progress=interrupt)
    assert len(bench.tokenizer) == len(example_tokenizer())
    assert len(bench.extend(corpus, 20)) == 20


class HeldSave:
    """Makes a workbench's saves wait at a stage, as a large one would, until `go_on` is set."""

    def __init__(self, monkeypatch, stage):
        self.calls = 0
        self.reached = threading.Event()
        self.go_on = threading.Event()
        save = Workbench.save

        def held(bench, path, *, progress, **options):
            def report(name, done, total):
                progress(name, done, total)
                if name.startswith(stage):
                    self.reached.set()
                    assert self.go_on.wait(PATIENCE)

            self.calls += 1
            return save(bench, path, progress=report, **options)

        monkeypatch.setattr(Workbench, "save", held)

    def start(self, widget, folder):
        reply = start(widget, "save", path=str(folder))
        assert self.reached.wait(PATIENCE)
        return reply


def test_a_save_is_polled_while_it_holds_the_lock_and_runs_once(widget, tmp_path, monkeypatch):
    held = HeldSave(monkeypatch, "Writing")
    reply = send(widget, poll=held.start(widget, tmp_path)["work"]["job"])
    assert (reply["work"]["stage"], reply["work"]["is_write"]) == (
        "Writing, reloading and comparing",
        True,
    )
    held.go_on.set()
    reply = follow(widget, reply)
    assert "tokenizer.json" in reply["result"]["written"]
    assert (reply["revision"], held.calls) == (widget.bench.revision, 1)


def test_an_unwatched_save_ends_before_the_next_click_and_keeps_its_answer(
    bench, widget, tmp_path, monkeypatch
):
    monkeypatch.setattr(jobs, "_UNWATCHED_SECONDS", -1)
    bench.add("<a>")
    seen = bench.revision
    held = HeldSave(monkeypatch, "Writing")
    saving = held.start(widget, tmp_path / "first")
    threading.Timer(0.2, held.go_on.set).start()
    assert ask(widget, "undo", seen)["did"] == ["Undid: Add '<a>'"]
    assert "result" in ask(widget, "save", seen, path=str(tmp_path / "second"))
    assert follow(widget, saving)["result"]["path"] == str(tmp_path / "first")
    assert "<a>" in (tmp_path / "first/tokenizer.json").read_text("utf-8")


def test_a_stale_save_writes_nothing(bench, widget, tmp_path):
    seen = bench.revision
    bench.add("<a>")
    reply = ask(widget, "save", seen, path=str(tmp_path / "new"))
    assert "changed since this was shown" in reply["error"]["message"]
    assert (reply["revision"], list(tmp_path.iterdir())) == (bench.revision, [])


@pytest.mark.parametrize(("stage", "is_in_time"), [("Writing", True), ("Moving", False)])
def test_stop_leaves_the_folder_as_it_was_or_comes_too_late(
    widget, tmp_path, monkeypatch, stage, is_in_time
):
    held = HeldSave(monkeypatch, stage)
    reply = send(widget, poll=held.start(widget, tmp_path / "new")["work"]["job"], stop=True)
    assert reply["work"]["stage"] == "Stopping"
    held.go_on.set()
    reply = follow(widget, reply)
    if is_in_time:
        assert (reply["error"]["message"], list(tmp_path.iterdir())) == ("Stopped.", [])
    else:
        assert (tmp_path / "new" / reply["result"]["written"][0]).exists()


def test_an_interrupted_poll_stops_the_save_and_still_gets_its_answer(
    widget, tmp_path, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    held = HeldSave(monkeypatch, "Writing")
    reply = held.start(widget, tmp_path / "new")
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "wait", interrupt)
        reply = send(widget, poll=reply["work"]["job"])
    held.go_on.set()
    assert follow(widget, reply)["error"]["message"] == "Stopped."


def test_measure_grow_and_save_a_pruned_copy(tok, widget, tmp_path):
    widget.corpus.choose("corpus", CorpusChoice(texts.invented(texts.LATIN, 300)))
    assert result(widget, "corpus_read", which="corpus")["facts"]["texts"] == 300
    result(widget, "corpus_read", which="other")
    assert result(widget, "corpus_measure")["first_other"] == 1
    assert result(widget, "corpus_curve", fit=GROW)["present_size"] == 1014
    preview = result(widget, "corpus_preview", fit=GROW, size=1024)
    assert (preview["changed"], preview["tokens"]) == (10, [])
    [did] = ask(widget, "corpus_extend", fit=GROW, size=1024)["did"]
    assert did.startswith("Done: Learn 10 tokens")
    copy = result(widget, "corpus_save_pruned", fit=SHRINK, size=500, path=str(tmp_path))
    assert (copy["pruned"]["tokens_lost"], copy["report"]["path"]) == (524, str(tmp_path))
    assert len(tok) == 1024


def test_a_read_is_shared_until_it_fails_or_another_takes_its_place(widget, tmp_path):
    widget.corpus.choose("corpus", CorpusChoice(itertools.repeat("one two")))
    first = start(widget, "corpus_read", which="corpus")
    second = start(widget, "corpus_read", display="second", which="corpus")
    assert first["work"]["job"] == second["work"]["job"]
    widget.corpus.choose("corpus", CorpusChoice(tmp_path / "late.txt"))
    assert "not a file" in ask(widget, "corpus_read", which="corpus")["error"]["message"]
    assert follow(widget, first)["error"]["message"] == "Stopped."
    (tmp_path / "late.txt").write_text("one two")
    assert result(widget, "corpus_read", which="corpus")["facts"]["words"] == 2


class SlowRows:
    """A dataset that, like an open file, cannot serve two threads at once."""

    def __init__(self):
        self.in_use = threading.Lock()

    def __len__(self):
        return 1_000_000

    def __getitem__(self, index):
        assert self.in_use.acquire(blocking=False)
        time.sleep(0.001)
        self.in_use.release()
        return {"text": "Hello"}


def test_a_scan_shows_its_figures_shares_the_dataset_and_goes_on_after_stop(tok):
    view = DatasetView(tok, SlowRows())
    widget = view._state
    options = result(widget, "dataset_info", options=None)["options"]
    scanned = 0
    for _ in range(2):
        reply = start(widget, "dataset_scan", options=options, full=True)
        while reply["work"]["partial"] is None:
            reply = send(widget, poll=reply["work"]["job"])
        assert reply["work"]["partial"]["coverage"].startswith("First ")
        result(widget, "dataset_row", options=options, index=scanned, part=None, start=0)
        figures = follow(widget, reply, stop=True)["result"]
        assert (figures["error"], view.report.scanned > scanned) == ("", True)
        scanned = view.report.scanned
        assert figures["coverage"] == f"First {scanned:,} rows of 1,000,000"
    view.close()
