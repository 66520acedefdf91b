"""The rows of one file, whose content tells its kind: text, JSON, a table, Parquet or Arrow."""

import io
import json
import lzma
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from tokview.backends.library_errors import failing_as
from tokview.core.decoding import DecodedText
from tokview.core.errors import InputError, LimitError
from tokview.core.files import check_file_size, check_not_lfs_start, parse_json
from tokview.core.limits import MAX_FILE_BYTES
from tokview.core.phrases import printable
from tokview.data.holders import DataObject, WantedColumns
from tokview.data.rows import Rows, StreamedRows
from tokview.data.streams import read_arrow_batch
from tokview.data.tables import Table, find_delimiter

_FORMATS = re.compile(
    rb"(?P<parquet>PAR1[\x00-\x1f])|(?P<arrow>ARROW1\0)|(?P<arrow_stream>\xff{4})"
    rb"|(?P<gzip>\x1f\x8b)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<zstd>\x28\xb5\x2f\xfd)"
    rb"|(?P<lz4>\x04\x22\x4d\x18)|(?P<xz>\xfd7zXZ)|(?P<archive>PK\x03\x04|\xd0\xcf\x11\xe0)"
)
_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".prose")
_READ_BYTES = 1 << 20
#: A file's kind is told from so much of its start.
_HEAD_LINES = 1000
_HEAD_CHARS = 1_000_000
_STARTS_AS_JSON = re.compile(r'\s*(?:\{\s*"[^"\n]*"\s*:|\[\s*(?:\{\s*"|\[\s*\{|"[^\n]*"\s*[,\]]))')
_JSON_ROW = re.compile(r'\s*(?:\[\s*)?\{\s*".*[}\]]\s*|\s*\[\s*".*"\s*\]\s*')
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"\s*')


class DataFile:
    """A file of rows, given by its path or open, which can be read more than once."""

    def __init__(self, file: Path | BinaryIO, encoding: str | None, asked: Sequence[Any]) -> None:
        """Opens nothing yet. `asked` are the user's columns, which tell a header from a row."""
        path = file if isinstance(file, Path) else Path(str(getattr(file, "name", "the file")))
        self.name = printable(path.name)
        self.notes: list[str] = []
        #: How far the latest pass over it has come, from 0 to 1.
        self.share_read = 0.0
        self._file = file
        self._encoding = encoding
        self._asked = asked
        known = [suffix for suffix in map(str.lower, path.suffixes) if suffix in _SUFFIXES]
        self._suffix = known[-1] if known else ""

    @property
    def is_arrow(self) -> bool:
        return self.name.lower().endswith((".parquet", ".arrow", ".feather"))

    def rows(self, wanted: WantedColumns = None) -> Rows:
        """Gives its rows. Of a Parquet file, only the `wanted` columns are read."""
        return StreamedRows(partial(self._read, wanted), noun="a file")

    def _read(self, wanted: WantedColumns) -> Iterator[Any]:
        with self._open() as (file, kind):
            if kind == "archive":
                raise InputError(
                    f"{self.name} is a workbook or an archive. Unpack it, or save the sheet as CSV."
                )
            if kind == "parquet" or self.name.lower().endswith(".parquet"):
                yield from _read_parquet(file, wanted)
            elif kind in ("arrow", "arrow_stream"):
                yield from _read_arrow(file, kind)
            else:
                yield from self._read_text(self._read_lines(file, kind))

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, str | None]]:
        """Gives the file, and the format that its first bytes name."""
        with failing_as(InputError, f"Cannot read {self.name}"), ExitStack() as stack:
            given = self._file
            opened = stack.enter_context(given.open("rb")) if isinstance(given, Path) else given
            file = _Cursor(opened, self)
            start = file.read(100)
            file.seek(0)
            check_not_lfs_start(self.name, start)
            found = _FORMATS.match(start)
            yield file, found.lastgroup if found else None

    def _read_lines(self, file: Any, compression: str | None) -> Iterator[str]:
        """Yields lines that end in "\\n", whichever line ending the file has."""
        if compression:
            file = _decompress(file, compression)
        blocks = iter(partial(file.read, _READ_BYTES), b"")
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line_number = 1
        # The start of the line that the blocks so far have left open.
        unfinished: list[str] = []
        line_size = 0
        for block in DecodedText(self.name, blocks, self._encoding):
            *lines, rest = newlines.decode(block).split("\n")
            line_size += len(lines[0] if lines else rest)
            if line_size > MAX_FILE_BYTES:
                raise LimitError(
                    f"{self.name}, line {line_number:,} is past the limit of {MAX_FILE_BYTES:,} "
                    "characters."
                )
            if lines:
                lines[0] = "".join([*unfinished, lines[0]])
                line_number += len(lines)
                line_size = len(rest)
                unfinished = []
            # Files that were joined have a byte-order mark at the start of a later line.
            yield from (line.lstrip("\ufeff") + "\n" for line in lines)
            unfinished.append(rest)
        if last := "".join(unfinished).lstrip("\ufeff"):
            yield last + "\n"

    def _read_text(self, lines: Iterator[str]) -> Iterator[Any]:
        """Yields the rows of JSON Lines, of JSON or of a table, or else each line as a text."""
        head = _take_head(lines)
        filled = [line for line in head if line.strip()]
        if not filled:
            return
        if self._suffix != ".prose":
            if self._is_json_lines(filled):
                yield from self._read_json_lines(chain(head, lines))
                return
            if self._suffix == ".json" or _STARTS_AS_JSON.match("".join(filled[:3])):
                yield from self._read_whole_json(chain(head, lines))
                return
            if delimiter := find_delimiter(head, self._suffix):
                has_suffix = bool(self._suffix)
                table = Table(self.name, delimiter, self._asked, has_table_suffix=has_suffix)
                self.notes = table.notes
                yield from table.read(head, lines)
                return
        yield from (line[:-1] for line in chain(head, lines) if not line.isspace())

    def _is_json_lines(self, head: Sequence[str]) -> bool:
        opens_one_value = head[0].strip() in ("[", "{")
        if self._suffix in (".jsonl", ".ndjson"):
            return not opens_one_value
        if len(head) == 1 or opens_one_value or head[0].rstrip().endswith(","):
            return False
        if self._suffix in ("", ".json") and all(map(_JSON_STRING.fullmatch, head)):
            # A few lines of dialogue are in quotes too, but have no escapes.
            return self._suffix == ".json" or len(head) > 20 or any("\\" in line for line in head)
        json_lines = [line for line in head if _JSON_ROW.fullmatch(line)]
        return len(json_lines) * 2 >= len(head)

    def _read_json_lines(self, lines: Iterator[str]) -> Iterator[Any]:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "too deep or too long")
                advice = self._advise_on_suffix()
                raise InputError(
                    f"{self.name}, line {number:,}: not valid JSON ({reason}).{advice}"
                ) from None
            yield row

    def _read_whole_json(self, lines: Iterator[str]) -> Iterator[Any]:
        """Parses the file as one JSON value, and gives the rows in that."""
        read: list[str] = []
        size = 0
        for line in lines:
            read.append(line)
            size += len(line)
            check_file_size(f"{self.name}, as JSON and not JSON Lines,", size)
        try:
            value = parse_json(self.name, "".join(read))
        except InputError as error:
            raise type(error)(f"{error}{self._advise_on_suffix()}") from None
        del read
        if not isinstance(value, list | dict):
            value = [value]
        return DataObject(value).rows().iterate()

    def _advise_on_suffix(self) -> str:
        if self._suffix in (".json", ".jsonl", ".ndjson"):
            return ""
        return " It looks like JSON. If it is prose, end its name in .prose."


def _decompress(file: Any, compression: str) -> Any:
    if compression == "xz":
        return lzma.open(file)
    import pyarrow

    return pyarrow.input_stream(file, compression=compression)


def _take_head(lines: Iterator[str]) -> list[str]:
    """Takes enough lines from the start to tell the file's kind."""
    head: list[str] = []
    filled = size = 0
    for line in lines:
        head.append(line)
        size += len(line)
        if not line.isspace():
            filled += 1
        if filled >= _HEAD_LINES or (size >= _HEAD_CHARS and filled > 1):
            break
    return head


def _read_parquet(file: Any, wanted: WantedColumns) -> Iterator[Any]:
    from pyarrow import parquet

    # With a buffer, a large row group is not read in one piece.
    table = parquet.ParquetFile(file, buffer_size=_READ_BYTES, pre_buffer=False)
    names = [name for name in table.schema_arrow.names if wanted is None or name in wanted]
    for batch in table.iter_batches(256, columns=names or None, use_threads=False):
        yield from batch.to_pylist()


def _read_arrow(file: Any, kind: str) -> Iterator[Any]:
    from pyarrow import ipc

    if kind == "arrow":
        reader = ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = ipc.open_stream(file)
    for batch in batches:
        yield from read_arrow_batch(batch)


class _Cursor(io.RawIOBase):
    """A place of its own in an open file, so that readers can share that and none closes it."""

    def __init__(self, file: Any, owner: DataFile) -> None:
        self._file = file
        self._owner = owner
        self._size: int = file.seek(0, os.SEEK_END)
        self._place = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._place, os.SEEK_END: self._size}
        self._place = origins[whence] + offset
        return self._place

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._place)
        size: int = self._file.readinto(buffer)
        self._place += size
        self._owner.share_read = self._place / max(1, self._size)
        return size
