"""Values that are kept on disk, because there may be more of them than memory holds."""

import pickle
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError

T = TypeVar("T")


class Spool(Generic[T]):
    """A list in a temporary file, which has no name and so goes even with a killed process."""

    def __init__(self) -> None:
        with _failing_as_unwritable():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the spool.
        weakref.finalize(self, self._file.close)
        #: Where each value starts, and then where the last one ends.
        self._offsets = array("q", [0])
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def append(self, value: T) -> None:
        with self._lock, _failing_as_unwritable():
            self._file.seek(self._offsets[-1])
            pickle.dump(value, self._file)
            self._offsets.append(self._file.tell())

    def __getitem__(self, index: int) -> T:
        with self._lock, _failing_as_unwritable():  # Seeking writes what is still buffered.
            self._file.seek(self._offsets[index])
            value: T = pickle.load(self._file)
        return value

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))


def _failing_as_unwritable() -> AbstractContextManager[None]:
    return failing_as(InputError, "The data could not be kept in the temporary folder (TMPDIR)")
