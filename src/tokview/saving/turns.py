"""Lets one save at a time into a folder. Processes and machines wait through a lock file.

Each save also works in a subfolder of its own, with a claim file. A save that takes the lock over
from a stalled one deletes that subfolder, so the stalled one cannot commit when it wakes up.
"""

import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from tokview.core.errors import SaveError
from tokview.saving.commit import MARKER, MARKER_FILE, WORK_FOLDER, delete
from tokview.saving.recovery import roll_back

LOCK_FILE = ".tokview-save.lock"
#: How long a lock must go without a sign of life before another machine takes it over.
_LEASE_SECONDS = 30
#: How long a lock file may stay empty before its maker is taken for dead.
_SECONDS_TO_FILL_LOCK = 5
_SAVE_PREFIX = "save-"
_CLAIM_FILE = "claim"


@contextmanager
def exclusive(folder: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Holds the folder's lock for a block. `on_wait` is called if somebody else has it.

    The lock is a lease, because on many shared mounts an OS lock fails or holds on one machine.
    """
    _check_filelock()
    lease = filelock.SoftFileLease(folder / LOCK_FILE, lease_duration=_LEASE_SECONDS)
    try:
        lease.acquire(timeout=0)
    except filelock.Timeout:
        on_wait()
        _wait_for(lease)
    try:
        yield
    finally:
        with suppress(OSError):  # The save stands either way, and a lease runs out by itself.
            lease.release()


def _check_filelock() -> None:
    """Refuses a filelock that has no leases.

    Colab and Kaggle import filelock at start, and keep that one after pip has upgraded it.
    """
    if not hasattr(filelock, "SoftFileLease"):
        raise SaveError(
            "Nothing was written, because this Python has imported a filelock older than 3.30, "
            "which cannot lock the folder. Restart the kernel to load the one that was installed "
            "with tokview. to_code() gives your edits as a script."
        )


def _wait_for(lease: "filelock.SoftFileLease") -> None:
    """Waits until it has the lease, and deletes a lock file that stays empty meanwhile.

    A kill or a power cut can leave such a file, and filelock never takes it over.
    """
    path = Path(lease.lock_file)
    while True:
        empty_since = _read_time_if_empty(path)
        with suppress(filelock.Timeout):
            lease.acquire(timeout=_SECONDS_TO_FILL_LOCK)
            return
        if empty_since is not None and empty_since == _read_time_if_empty(path):
            path.unlink(missing_ok=True)


def _read_time_if_empty(path: Path) -> int | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        if status.st_size == 0:
            return status.st_mtime_ns
    return None


@contextmanager
def open_stage(folder: Path, on_wait: Callable[[], object]) -> Iterator[Path]:
    """Gives an empty stage under the lock. However the block ends, only a whole commit stays."""
    _check_filelock()
    created = [place for place in (folder, *folder.parents) if not place.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with exclusive(folder, on_wait), _claim_work_folder(folder) as workplace:
            (workplace / MARKER_FILE).write_bytes(MARKER)
            _stop_saves(folder, spared=workplace)
            roll_back(folder)
            (workplace / "new").mkdir()
            yield workplace / "new"
    except BaseException:
        for place in created:
            with suppress(OSError):
                place.rmdir()
        raise


@contextmanager
def _claim_work_folder(folder: Path) -> Iterator[Path]:
    """Makes this save's own part of the work folder, and cleans up after the block.

    The journal is rolled back or dropped only while no other save has taken the folder over.
    """
    workplace = folder / WORK_FOLDER / f"{_SAVE_PREFIX}{secrets.token_hex(8)}"
    workplace.mkdir(parents=True)
    claim = workplace / _CLAIM_FILE
    claim.touch()
    try:
        yield workplace
    except BaseException as error:
        if claim.exists():
            roll_back(folder)
            shutil.rmtree(folder / WORK_FOLDER, ignore_errors=True)
            raise
        shutil.rmtree(workplace, ignore_errors=True)
        if isinstance(error, Exception):
            raise SaveError(
                f"Nothing was saved, because another save took over {folder} meanwhile. Try again."
            ) from error
        raise
    if claim.exists():
        shutil.rmtree(folder / WORK_FOLDER, ignore_errors=True)


def _stop_saves(folder: Path, spared: Path | None = None) -> None:
    """Deletes the files of saves that have lost their lease, so that they cannot commit."""
    for other in (folder / WORK_FOLDER).glob(f"{_SAVE_PREFIX}*"):
        if other != spared:
            for name in (_CLAIM_FILE, MARKER_FILE):
                (other / name).unlink(missing_ok=True)
            delete(other)


def restore(folder: Path) -> bool:
    """Rolls back a save that was killed, and clears what it left. A live one is waited for."""
    with exclusive(folder):
        _stop_saves(folder)
        restored = roll_back(folder)
        delete(folder / WORK_FOLDER)
        return restored
