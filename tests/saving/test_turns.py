"""Several processes or machines that save into one folder."""

import multiprocessing
import os
import subprocess
import sys
import threading
from contextlib import nullcontext

import pytest
from transformers import AutoTokenizer

from tests.support.oracle import observed
from tokview import SaveError, Workbench, example_tokenizer
from tokview.saving import save, turns

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def bench_of_rank(rank):
    bench = Workbench(example_tokenizer())
    bench.add(f"<rank{rank}_{{0..{rank}}}>")
    bench.set_role("pad_token", f"<rank{rank}_0>")
    return bench


def hidden_files(folder):
    return [path.name for path in folder.glob(".*")]


@pytest.mark.skipif(sys.platform == "win32", reason="uses fork")
def test_every_rank_succeeds_and_the_folder_is_one_of_theirs(tmp_path):
    benches, folder = list(map(bench_of_rank, range(5))), tmp_path / "new" / "checkpoint"
    fork = multiprocessing.get_context("fork")
    ranks = [fork.Process(target=bench.save, args=[folder]) for bench in benches]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    assert [rank.exitcode for rank in ranks] == [0] * 5
    loaded = observed(AutoTokenizer.from_pretrained(folder))
    assert loaded in [observed(bench.tokenizer) for bench in benches]
    assert hidden_files(folder) == []


def test_a_save_says_that_it_waits_and_writes_nothing_meanwhile(bench, tmp_path):
    waiting = threading.Event()

    def progress(step, _done, _total):
        if step.startswith("Waiting"):
            waiting.set()

    saver = threading.Thread(target=bench.save, args=[tmp_path], kwargs={"progress": progress})
    with turns.exclusive(tmp_path):
        saver.start()
        assert waiting.wait(60)
        assert os.listdir(tmp_path) == [turns.LOCK_FILE]
    saver.join()
    assert len(AutoTokenizer.from_pretrained(tmp_path)) == len(bench.tokenizer)


def test_an_empty_lock_file_from_a_kill_is_taken_over(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(turns, "_SECONDS_TO_FILL_LOCK", 0.1)
    (tmp_path / turns.LOCK_FILE).touch()
    bench.save(tmp_path)
    assert hidden_files(tmp_path) == []


def test_where_the_lock_does_not_hold_only_a_whole_save_reports_success(tmp_path, monkeypatch):
    stalled, other, commit = bench_of_rank(0), bench_of_rank(1), save.commit

    def overtaken(*arguments):
        monkeypatch.setattr(save, "commit", commit)
        other.save(tmp_path)
        commit(*arguments)

    monkeypatch.setattr(turns, "exclusive", lambda *_: nullcontext())
    monkeypatch.setattr(save, "commit", overtaken)
    with pytest.raises(SaveError, match="another save took over"):
        stalled.save(tmp_path)
    assert observed(AutoTokenizer.from_pretrained(tmp_path)) == observed(other.tokenizer)
    assert hidden_files(tmp_path) == []


def test_beside_an_older_filelock_looking_works_and_a_save_asks_for_a_restart(tmp_path):
    job = f"""
import sys, types, filelock
old = types.ModuleType("filelock")
vars(old).update({{name: getattr(filelock, name) for name in filelock.__all__}})
del old.SoftFileLease
sys.modules["filelock"] = old
sys.modules["torch"] = None
from tokview import SaveError, Workbench, example_tokenizer
bench = Workbench(example_tokenizer())
bench.add("<a>"), bench.check()
try:
    bench.save({str(tmp_path / "out")!r})
except SaveError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", job], capture_output=True, text=True)
    assert "Restart the kernel" in done.stdout, done.stderr
    assert os.listdir(tmp_path) == []
