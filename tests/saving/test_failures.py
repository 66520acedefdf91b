"""However a save fails, the folder is the old tokenizer or the new one."""

import errno
import json
import os
import shutil
import signal
import sys
import tempfile
from itertools import count
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from tests.support.oracle import files_in, observed
from tokview import SaveError, Workbench, example_tokenizer, recover
from tokview.saving import commit, save

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="uses fork and POSIX permissions"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
FILE_CALLS = ("replace", "link", "symlink", "unlink", "mkdir", "rmdir", "fsync")


@pytest.fixture
def old(tmp_path):
    """A folder with files to replace, files to remove, a subfolder and weights."""
    folder, bench = tmp_path / "old", Workbench(example_tokenizer())
    bench.configure(chat_template={"default": "a", "rag": "b"})
    bench.save(folder)
    (folder / "additional_chat_templates").mkdir()
    (folder / "additional_chat_templates/rag.jinja").write_text("b")
    (folder / "chat_template.jinja").write_text("a")
    (folder / "added_tokens.json").write_text("{}")
    (folder / "model.safetensors").write_bytes(b"weights")
    return folder


@pytest.fixture
def edited(bench):
    bench.add("<a>")
    bench.rename("<|eos|>", "<end>")
    bench.set_role("pad_token", "<a>")
    return bench


def fail_at(step, action, patch):
    """From the start of the commit, makes the step-th call that changes the disk do `action`."""
    calls = count()

    def guarded(original):
        def call(*arguments, **options):
            if next(calls) == step:
                action()
            return original(*arguments, **options)

        return call

    def armed_commit(*arguments):
        for name in FILE_CALLS:
            patch.setattr(os, name, guarded(getattr(os, name)))
        commit.commit(*arguments)

    patch.setattr(save, "commit", armed_commit)


def is_killed(work):
    if (child := os.fork()) == 0:
        try:
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_kill_at_every_step_of_the_commit(old, edited, tmp_path):
    before, after = observed(AutoTokenizer.from_pretrained(old)), observed(edited.tokenizer)
    opened, outcomes = observed(Workbench(old).tokenizer), []
    for step in count():
        folder = shutil.copytree(old, tmp_path / str(step))

        def work(step=step, folder=folder):
            fail_at(step, kill, pytest.MonkeyPatch())
            edited.save(folder)

        if not is_killed(work):
            break
        try:
            loaded = observed(AutoTokenizer.from_pretrained(folder))
        except (ValueError, OSError):
            outcomes.append("broken")
            with pytest.warns(UserWarning, match="interrupted"):
                assert observed(Workbench(folder).tokenizer) == opened
            assert files_in(folder) == files_in(old)
        else:
            assert loaded in (before, after)
            outcomes.append("old" if loaded == before else "new")
            assert recover(folder) is False
            assert not (folder / commit.WORK_FOLDER).exists()
    assert outcomes == sorted(outcomes, key=["old", "broken", "new"].index)
    assert set(outcomes) == {"old", "broken", "new"}


def test_a_full_disk_at_every_step_of_the_commit(old, edited, tmp_path):
    def full():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    after, failures = observed(edited.tokenizer), 0
    for step in range(60):
        folder = shutil.copytree(old, tmp_path / str(step))
        with pytest.MonkeyPatch.context() as patch:
            fail_at(step, full, patch)
            try:
                edited.save(folder)
                error = None
            except SaveError as caught:
                error = str(caught)
        if error:
            failures += 1
            assert "No space left" in error
            assert files_in(folder) == files_in(old)
        else:
            assert observed(AutoTokenizer.from_pretrained(folder)) == after
    assert failures > 10


def test_a_disk_that_fills_while_the_files_are_written(old, edited):
    import resource

    before, limits = files_in(old), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(SaveError, match="File too large"):
            edited.save(old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files_in(old) == before


def test_an_unwritable_folder(old, edited):
    with tempfile.TemporaryDirectory() as parent:
        Path(parent).chmod(0o755)
        folder = shutil.copytree(old, Path(parent, "locked"))
        folder.chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # Permissions do not stop root.
        try:
            with pytest.raises(SaveError, match="Permission denied"):
                edited.save(folder)
        finally:
            os.seteuid(user)
            folder.chmod(0o755)
        assert files_in(folder) == files_in(old)


@pytest.mark.parametrize("path", ["model.safetensors", "model.safetensors/inside"])
def test_a_path_that_is_a_file(old, edited, path):
    before = files_in(old)
    with pytest.raises(SaveError, match="is a file"):
        edited.save(old / path)
    assert files_in(old) == before


@pytest.mark.parametrize("path", ["", None, "a\0b"])
def test_a_path_that_is_none_at_all(edited, path):
    with pytest.raises(SaveError, match="folder"):
        edited.save(path)


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "added_tokens.json"])
def test_a_file_that_windows_holds_open(old, edited, monkeypatch, name):
    def refusing(call):
        def guarded(*paths, **options):
            if Path(paths[-1]) == old / name:
                raise PermissionError(errno.EACCES, "Access is denied")
            return call(*paths, **options)

        return guarded

    before = files_in(old)
    for call in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, call, refusing(getattr(os, call)))
    with pytest.raises(SaveError, match="Access is denied"):
        edited.save(old)
    assert files_in(old) == before


def test_a_cloud_mount_without_links_modes_locks_or_folder_renames(old, edited, monkeypatch):
    import fcntl

    def unsupported(*_arguments, **_options):
        raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP))

    def files_only(source, target, replace=os.replace):
        return unsupported() if Path(source).is_dir() else replace(source, target)

    for module, name in ((os, "link"), (os, "symlink"), (os, "chmod"), (fcntl, "flock")):
        monkeypatch.setattr(module, name, unsupported)
    for name in ("replace", "rename"):
        monkeypatch.setattr(os, name, files_only)
    edited.save(old)
    assert observed(AutoTokenizer.from_pretrained(old)) == observed(edited.tokenizer)


def test_a_journal_of_the_first_release_is_rolled_back(old, bench):
    before, journal = files_in(old), old / ".tokview-save"
    touched = ["additional_chat_templates", "chat_template.jinja", "tokenizer.json", "vocab.txt"]
    for name in ("old", "new"):
        (journal / name).mkdir(parents=True)
    for name in (*touched[:3], "tokenizer_config.json"):
        (old / name).rename(journal / "old" / name)
    (journal / "touched.json").write_text(json.dumps(touched))
    for name in ("tokenizer.json", "vocab.txt"):
        (old / name).write_text("half of the new tokenizer")
    (old / "tokenizer_config.json").write_text(
        "A tokview save into this folder was interrupted, so these files must not be loaded.\n"
        "To get the previous tokenizer back:  import tokview; tokview.recover(<this folder>)\n"
    )
    with pytest.raises(SaveError, match="has not finished"):
        bench.preview_save(old)
    assert recover(old) is True
    assert files_in(old) == before
