"""Runs all long work in threads, so that the kernel goes on answering and the work can be stopped.

A request that starts a job is answered with its result if that comes at once, and otherwise with
its `Work`. The browser then polls the job by its number until it ends.
"""

import itertools
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from time import monotonic
from typing import Any, Generic, TypedDict, TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.15
#: A read that nobody has polled for so long rests, since a stream may have no end.
_UNWATCHED_SECONDS = 10
_NUMBERS = itertools.count(1)


class Stopped(KeyboardInterrupt):
    """Raised in a job's progress function. To the call that is running, it is an interrupt."""


class Work(TypedDict):
    """How far a running job is."""

    job: int
    #: Any other request to the widget would wait for a write, and hold up the polls behind it.
    is_write: bool
    #: Such a job never rests, so one that is no longer wanted must be stopped.
    runs_model: bool
    stage: str
    done: int
    total: int | None
    #: The result so far, for a job that has one.
    partial: Any


class Job(Generic[T]):
    """One piece of work in a thread of its own. The browser gets a `T` of it.

    Args:
        work: Takes the job, and passes its `report` on as the `progress` of a long call.
        key: What the result depends on, so that the same question finds the same job.
        show: Makes the browser's answer from the result.
        is_write: A write holds the session's lock. So it never rests, and always runs to its end
            unless the user stops it.
        runs_model: Such a read never rests either, because it has the model on loan.
    """

    def __init__(
        self,
        work: Callable[["Job[T]"], Any],
        key: object = None,
        show: Callable[[Any], T] | None = None,
        *,
        is_write: bool = False,
        runs_model: bool = False,
    ) -> None:
        self.number = next(_NUMBERS)
        self.key = key
        self.is_write = is_write
        self.runs_model = runs_model
        self.partial: T | None = None
        self.is_failure_reported = False
        self._show = show
        self._progress: tuple[str, int, int | None] = ("Starting", 0, None)
        self._future: Future[Any] = Future()
        self._is_stopped = False
        self._polled_at = monotonic()
        self._woken = threading.Event()
        # Python waits for a write before it exits.
        threading.Thread(target=self._run, args=(work,), daemon=not is_write).start()

    def _run(self, work: Callable[["Job[T]"], Any]) -> None:
        try:
            self._future.set_result(work(self))
        except BaseException as error:  # Whoever polls next gets it.
            self._future.set_exception(error)

    def report(self, stage: str, done: int, total: int | None) -> None:
        """Notes the progress. This is also where the work is stopped, and where a read rests.

        No read calls its progress function under a lock or inside a library, so resting here
        holds up nothing else.
        """
        self._progress = (stage, done, total)
        self._woken.clear()
        if self.should_rest and not self._is_stopped:
            self._woken.wait()
        if self._is_stopped:
            raise Stopped

    @property
    def should_rest(self) -> bool:
        """Whether it is a read that nobody is polling."""
        can_rest = not (self.is_write or self.runs_model)
        return can_rest and monotonic() - self._polled_at > _UNWATCHED_SECONDS

    def rest_until_polled(self) -> None:
        """Has a read rest when it next reports, unless a poll comes first."""
        self._polled_at = -math.inf

    def stop(self) -> None:
        """Asks the work to stop when it next reports. Work that reports no more still finishes."""
        self._is_stopped = True
        self._woken.set()

    def poll(self) -> Work | None:
        """Waits a moment for the job to end. Gives how far it is, or None if it has ended."""
        self._polled_at = monotonic()
        self._woken.set()
        try:
            self.wait(_POLL_SECONDS)
        except KeyboardInterrupt:  # It is meant for the work, whose answer must still be sent.
            self.stop()
        if self._future.done():
            return None
        stage, done, total = ("Stopping", 0, None) if self._is_stopped else self._progress
        return Work(
            job=self.number,
            is_write=self.is_write,
            runs_model=self.runs_model,
            stage=stage,
            done=done,
            total=total,
            partial=self.partial,
        )

    def wait(self, seconds: float | None = None) -> None:
        """Waits until the job has ended, or for at most so long."""
        wait([self._future], seconds)

    @property
    def result(self) -> Any:
        """What the work returned. None while it runs, and if it failed."""
        has_succeeded = self._future.done() and self._future.exception() is None
        return self._future.result() if has_succeeded else None

    def answer(self) -> Any:
        """Gives the browser's answer for a job that has ended, or raises what the work raised."""
        self.is_failure_reported = self._future.exception() is not None
        result = self._future.result()
        return self._show(result) if self._show else result


class Jobs:
    """A widget's jobs: the latest read for each purpose, and the writes that await their answer."""

    def __init__(self) -> None:
        self._reads: dict[str, Job[Any]] = {}
        self._writes: list[Job[Any]] = []

    def read(
        self,
        purpose: str,
        key: object,
        work: Callable[[Job[T]], Any],
        show: Callable[[Any], T] | None = None,
    ) -> Job[T]:
        """Gives the job for a question, and starts it unless it is running or has its result.

        Another key stops the job that served the purpose. Asking again after a failure tries again.
        """
        job = self._reads.get(purpose)
        if job is not None and job.key == key and not job.is_failure_reported:
            return job
        if job is not None:
            job.stop()
        self._reads[purpose] = Job(work, key, show)
        return self._reads[purpose]

    def run_model(
        self,
        purpose: str,
        key: object,
        work: Callable[[Job[T]], Any],
        show: Callable[[Any], T] | None = None,
    ) -> Job[T]:
        """Starts a read that runs the model, in place of the last one for that purpose."""
        last = self._reads.get(purpose)
        if last:
            last.stop()

        def take_turn(job: Job[T]) -> Any:
            if last:
                last.wait()
            job.report("Running the model", 0, None)  # A newer question may have come meanwhile.
            return work(job)

        self._reads[purpose] = Job(take_turn, key, show, runs_model=True)
        return self._reads[purpose]

    def end_model_runs(self) -> None:
        """Stops every run of the model, and waits until it has given the model back."""
        running = [job for job in list(self._reads.values()) if job.runs_model]
        for job in running:
            job.stop()
        for job in running:
            job.wait()

    def get_result(self, purpose: str, key: object) -> Any:
        """Gives the result of a read if it is ready, and otherwise None."""
        job = self._reads.get(purpose)
        return job.result if job is not None and job.key == key else None

    def write(self, work: Callable[[Job[T]], T]) -> Job[T]:
        """Starts a write. It is kept until `forget_write`, however late its answer is fetched."""
        job = Job(work, is_write=True)
        self._writes.append(job)
        return job

    def wait_for_write(self) -> None:
        """Waits until no write is running."""
        for job in list(self._writes):
            job.wait()

    def forget_write(self, job: Job[Any]) -> None:
        """Drops a write that has been answered."""
        self._writes.remove(job)

    def find(self, number: object) -> Job[Any]:
        """Finds the job that a poll names. One that is gone was stopped for a newer question."""
        for job in [*self._writes, *self._reads.values()]:
            if job.number == number:
                return job
        raise Stopped

    def rest_reads(self) -> None:
        """Has every read rest until it is polled again."""
        for job in list(self._reads.values()):
            job.rest_until_polled()

    def stop_reads(self) -> None:
        """Stops every read, and drops the results."""
        while self._reads:
            _, job = self._reads.popitem()
            job.stop()
