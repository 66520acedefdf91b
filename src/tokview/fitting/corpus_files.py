"""The rows of a corpus file, one at a time: text, JSON Lines, JSON, CSV or Parquet."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import chardet

from tokview.backends.library_errors import failing_as
from tokview.core.errors import InputError, LimitError
from tokview.core.files import check_file_size, check_not_lfs_start, parse_json
from tokview.core.limits import MAX_FILE_BYTES
from tokview.core.phrases import quote

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_DELIMITERS = ",;\t|"
#: The encoding is told from this much of a file's start.
_HEAD_BYTES = 1 << 20


class CorpusFile:
    def __init__(self, source: Path | BinaryIO, name: str) -> None:
        self.name = name
        self.notes: list[str] = []
        self._source = source
        self._share_read: Callable[[], float] = lambda: 0.0
        stem, last = os.path.splitext(name.lower())
        self._compression = _COMPRESSIONS.get(last)
        self._suffix = os.path.splitext(stem)[1] if self._compression else last

    def expected(self, texts: int) -> int | None:
        share = self._share_read()
        return round(texts / share) if share else None

    def content(self) -> Any:
        """An iterator of rows, or what a whole JSON file holds."""
        if self._suffix == ".parquet":
            return self._parquet_rows()
        lines = self._lines()
        if self._suffix in (".csv", ".tsv"):
            return self._table_rows(lines)
        if self._suffix in (".jsonl", ".ndjson"):
            return self._json_rows(lines)
        if self._suffix == ".json":
            return self._whole_json(lines)
        return (line.removesuffix("\n") for line in lines if not line.isspace())

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        """A file that the caller opened is left open."""
        with failing_as(InputError, f"Cannot read {self.name}"), ExitStack() as stack:
            source = self._source
            file = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            check_not_lfs_start(self.name, file.read(100))
            file.seek(0)
            self._share_read = lambda: 1.0 if file.closed else file.tell() / max(1, size)
            yield file

    def _parquet_rows(self) -> Iterator[Any]:
        from pyarrow import parquet

        with self._opened() as file:
            for batch in parquet.ParquetFile(file).iter_batches(batch_size=256):
                yield from batch.to_pylist()

    def _lines(self) -> Iterator[str]:
        import pyarrow

        with self._opened() as file:
            plain = pyarrow.input_stream(_Borrowed(file), compression=self._compression)
            stream = io.BufferedReader(plain, _HEAD_BYTES + 4)
            text = io.TextIOWrapper(stream, self._encoding(stream.peek()))
            number = 0
            try:
                while line := text.readline(MAX_FILE_BYTES + 1):
                    number += 1
                    yield self._checked(line.lstrip("\ufeff"), number)
            except UnicodeDecodeError as error:
                raise InputError(
                    f"{self.name} is not valid {text.encoding} after line {number:,}: it has the "
                    f"byte 0x{error.object[error.start]:02x}. Save the file as UTF-8."
                ) from None

    def _encoding(self, head: bytes) -> str:
        codec = chardet.detect(head, max_bytes=_HEAD_BYTES, compat_names=False)["encoding"]
        if codec is None:
            raise InputError(
                f"{self.name} is not a text file. A corpus is text, JSON Lines, CSV or Parquet."
            )
        if not codec.startswith(("utf", "ascii")) and head:
            self.notes.append(f"{self.name} is not UTF-8, so it was read as {codec}.")
        return "utf-8" if codec == "ascii" else codec

    def _checked(self, line: str, number: int) -> str:
        if len(line) > MAX_FILE_BYTES:
            raise LimitError(
                f"{self.name}, line {number:,} is past the limit of {MAX_FILE_BYTES:,} characters."
            )
        if "\0" in line:
            raise InputError(f"{self.name} is not a text file: line {number:,} holds NUL bytes.")
        return line

    def _json_rows(self, lines: Iterator[str]) -> Iterator[Any]:
        for number, line in enumerate(lines, 1):
            try:
                yield json.loads(line) if line.strip() else None
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "too deep or too long")
                raise InputError(
                    f"{self.name}, line {number:,}: not valid JSON ({reason})."
                ) from None

    def _whole_json(self, lines: Iterator[str]) -> Any:
        """`Dataset.to_json` writes JSON Lines under this suffix."""
        read: list[str] = []
        size = 0
        for line in lines:
            if line.startswith("{") and read and read[0].rstrip().endswith("}"):
                return self._json_rows(chain(read, [line], lines))
            read.append(line)
            size += len(line)
            check_file_size(f"{self.name}, as JSON and not JSON Lines,", size)
        value = parse_json(self.name, "".join(read)) if read else []
        return [value] if isinstance(value, str) else value

    def _table_rows(self, lines: Iterator[str]) -> Iterator[Any]:
        header = next((line for line in lines if line.strip()), "")
        if header.strip()[:-1] == "sep=":  # Excel's own first line.
            header = next(lines, "")
        delimiter = "\t" if self._suffix == ".tsv" else max(_DELIMITERS, key=header.count)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
        reader = csv.reader(
            chain([header], lines),
            delimiter=delimiter,
            skipinitialspace=f"{delimiter} " in header,
            strict=True,
        )
        try:
            names = [name.strip() for name in next(reader, [])]
            for cells in reader:
                if any(cells[len(names) :]):
                    raise csv.Error(f"{len(cells)} cells under {len(names)} column names")
                if any(map(str.strip, cells)):
                    yield dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {reader.line_num:,}: {error}. The first row must name the "
                f"columns, and a cell with a quote or {quote(delimiter)} in it goes in quotes."
            ) from None


class _Borrowed(io.RawIOBase):
    """Closing it leaves the file open."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self._file.readinto(buffer))


def open_file(source: Any) -> CorpusFile:
    if not isinstance(source, str | os.PathLike):
        return CorpusFile(source, Path(str(getattr(source, "name", "the file"))).name)
    path = Path(os.path.expanduser(source))
    if not os.path.isfile(path):
        what = "a folder, not a file" if os.path.isdir(path) and source else "not a file"
        raise InputError(f"{quote(str(source))} is {what}. A corpus in a string is read as a path.")
    return CorpusFile(path, path.name)
