"""Long work in a thread of its own, so that the widget goes on answering and can stop it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from time import monotonic
from typing import Any, TypedDict

from tokview import InputError
from tokview.core.progress import Progress

_POLL_SECONDS = 0.15
#: Work that nobody has asked about for so long rests, since a stream may have no end. It rests in
#: its progress function, which is never called inside a library or under a lock.
_UNWATCHED_SECONDS = 10


class Work(TypedDict):
    stage: str
    done: int
    total: int | None


class Job:
    def __init__(self, key: object, work: Callable[[Progress], Any]) -> None:
        self.key = key
        self.work = Work(stage="Starting", done=0, total=None)
        self._future: Future[Any] = Future()
        self._is_stopped, self._asked_at, self._woken = False, monotonic(), threading.Event()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self._future.set_result(work(self._progress))
        except KeyboardInterrupt:
            self._future.set_exception(InputError("Stopped."))
        except BaseException as error:  # Whoever asks next gets it.
            self._future.set_exception(error)

    def _progress(self, stage: str, done: int, total: int | None) -> None:
        self.work = Work(stage=stage, done=done, total=total)
        self._woken.clear()
        if monotonic() - self._asked_at > _UNWATCHED_SECONDS and not self._is_stopped:
            self._woken.wait()
        if self._is_stopped:
            raise KeyboardInterrupt

    def stop(self) -> None:
        self._is_stopped = True
        self._woken.set()

    @property
    def finished(self) -> Any:
        """Its result, or None."""
        return self._future.result() if self._future.done() and not self.has_failed else None

    @property
    def has_failed(self) -> bool:
        return self._future.done() and self._future.exception() is not None

    def poll(self) -> Any:
        """Its result, or None if that takes longer than a moment. It raises what the work did."""
        self._asked_at = monotonic()
        self._woken.set()
        wait([self._future], _POLL_SECONDS)
        return self._future.result() if self._future.done() else None


class Jobs:
    """One for each purpose. Asking for another key stops the one that was there."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}

    def job(self, purpose: str, key: object, work: Callable[[Progress], Any]) -> Job:
        if purpose not in self._jobs or self._jobs[purpose].key != key:
            self.stop(purpose)
            self._jobs[purpose] = Job(key, work)
        return self._jobs[purpose]

    def finished(self, purpose: str, key: object) -> Any:
        job = self._jobs.get(purpose)
        return job.finished if job and job.key == key else None

    def stop(self, purpose: str) -> None:
        if job := self._jobs.get(purpose):
            job.stop()

    def forget_failure(self, purpose: str) -> None:
        if purpose in self._jobs and self._jobs[purpose].has_failed:
            del self._jobs[purpose]

    def close(self) -> None:
        while self._jobs:
            self._jobs.popitem()[1].stop()
