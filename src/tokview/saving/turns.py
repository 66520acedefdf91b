"""One save at a time in a folder, among processes and among machines."""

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
_SECONDS_TO_FILL_LOCK = 5
_OWN_PREFIX = "save-"
_CLAIM_FILE = "claim"


@contextmanager
def exclusive(folder: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """A lease, because on many shared mounts an OS lock fails or holds on one machine only."""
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
    """Colab and Kaggle import filelock at start, and keep that one after pip has upgraded it."""
    if not hasattr(filelock, "SoftFileLease"):
        raise SaveError(
            "Nothing was written, because this Python has imported a filelock older than 3.30, "
            "which cannot lock the folder. Restart the kernel to load the one that was installed "
            "with tokview. to_code() gives your edits as a script."
        )


def _wait_for(lease: "filelock.SoftFileLease") -> None:
    """filelock never takes over an empty lock file, which a kill or a power cut can leave."""
    path = Path(lease.lock_file)
    while True:
        empty = _empty_since(path)
        with suppress(filelock.Timeout):
            lease.acquire(timeout=_SECONDS_TO_FILL_LOCK)
            return
        if empty is not None and empty == _empty_since(path):
            path.unlink(missing_ok=True)


def _empty_since(path: Path) -> int | None:
    with suppress(FileNotFoundError):
        if (status := path.stat()).st_size == 0:
            return status.st_mtime_ns
    return None


@contextmanager
def staging(folder: Path, on_wait: Callable[[], object]) -> Iterator[Path]:
    """An empty stage. However the block ends, only a whole commit stays behind."""
    _check_filelock()
    created = [place for place in (folder, *folder.parents) if not place.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with exclusive(folder, on_wait), _own_work_folder(folder) as own:
            (own / MARKER_FILE).write_bytes(MARKER)
            _stop_other_saves(own)
            roll_back(folder)
            (own / "new").mkdir()
            yield own / "new"
    except BaseException:
        for place in created:
            with suppress(OSError):
                place.rmdir()
        raise


@contextmanager
def _own_work_folder(folder: Path) -> Iterator[Path]:
    """The journal is rolled back or dropped only while no other save has taken the folder over."""
    own = folder / WORK_FOLDER / f"{_OWN_PREFIX}{secrets.token_hex(8)}"
    own.mkdir(parents=True)
    (claim := own / _CLAIM_FILE).touch()
    try:
        yield own
    except BaseException as error:
        if claim.exists():
            roll_back(folder)
            shutil.rmtree(folder / WORK_FOLDER, ignore_errors=True)
            raise
        shutil.rmtree(own, ignore_errors=True)
        if isinstance(error, Exception):
            raise SaveError(
                f"Nothing was saved, because another save took over {folder} meanwhile. Try again."
            ) from error
        raise
    if claim.exists():
        shutil.rmtree(folder / WORK_FOLDER, ignore_errors=True)


def _stop_other_saves(own: Path) -> None:
    """A save that stalled and lost its lease may wake up. Without its files it cannot commit."""
    for other in own.parent.glob(f"{_OWN_PREFIX}*"):
        if other != own:
            for name in (_CLAIM_FILE, MARKER_FILE):
                (other / name).unlink(missing_ok=True)
            delete(other)


def restore(folder: Path) -> bool:
    """Rolls back a save that was killed, and clears what it left. A live one is waited for."""
    with exclusive(folder):
        _stop_other_saves(folder / WORK_FOLDER / "none")
        restored = roll_back(folder)
        delete(folder / WORK_FOLDER)
        return restored
