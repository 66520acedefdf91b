"""What a save left in its folder, to tell later whether that is still there."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from tokview.core.files import read_stamp
from tokview.formats.hf.weights_files import is_weights_file


class Receipt:
    """The size, time and digest of some files, as they were just after a save."""

    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        self.folder = folder
        self._stamps = {name: read_stamp(folder / name) for name in names}
        self._digests = {name: self._digest(name) for name in self._stamps}
        self._changed: set[str] = set()

    def is_intact(self) -> bool:
        """Tells whether every file still has the content that it had.

        Another rank may have written the same bytes again, so a new time alone is no change.
        """
        for name, last_stamp in self._stamps.items():
            stamp = read_stamp(self.folder / name)
            if stamp != last_stamp:
                self._stamps[name] = stamp
                self._changed.discard(name)
                if self._digest(name) != self._digests[name]:
                    self._changed.add(name)
        return not self._changed

    def _digest(self, name: str) -> object:
        if is_weights_file(name):  # Too large to read.
            return self._stamps[name]
        try:
            return hashlib.sha256((self.folder / name).read_bytes()).digest()
        except OSError:
            return None
