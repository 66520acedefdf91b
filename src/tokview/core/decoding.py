"""Turns the bytes of a user's text file into text: Unicode, or the encoding that the user names."""

import codecs
from collections.abc import Iterable, Iterator

import webencodings

from tokview.core.errors import EncodingError, InputError
from tokview.core.phrases import quote


def check_encoding(encoding: str | None) -> None:
    """Refuses a name that is not one of Python's text encodings."""
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f'{quote(encoding)} is no encoding. Use Python\'s name for it, such as "cp1251".'
        ) from None


class DecodedText:
    """The text of a file, a piece at a time. Nothing is guessed, and no byte is replaced."""

    def __init__(self, name: str, chunks: Iterable[bytes], encoding: str | None) -> None:
        check_encoding(encoding)
        self._name = name
        self._chunks = chunks
        #: A byte-order mark overrides it, once the first piece has been read.
        self.encoding = encoding or "UTF-8"

    def __iter__(self) -> Iterator[str]:
        line = 1
        try:
            for piece in self._decode():
                if "\0" in piece:
                    line += piece.count("\n", 0, piece.index("\0"))
                    raise self._refusal(line, 0)
                yield piece
                line += piece.count("\n")
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(error.encoding, "ignore").count("\n")
            raise self._refusal(line, error.object[error.start]) from None

    def _decode(self) -> Iterable[str]:
        """Decodes the chunks, and sets `encoding` to what a byte-order mark says."""
        codec = codecs.lookup(self.encoding)
        if codec.name.startswith("utf-32"):  # Its mark starts as that of UTF-16 does.
            return codecs.iterdecode(self._chunks, codec.name)
        named = webencodings.Encoding(codec.name, codec)
        pieces: Iterable[str]
        pieces, used = webencodings.iter_decode(self._chunks, named, errors="strict")
        if used is not named:
            self.encoding = "UTF-8" if used is webencodings.UTF8 else "UTF-16"
        return pieces

    def _refusal(self, line: int, byte: int) -> EncodingError:
        """Makes the error for a bad byte, with an encoding that may be the right one."""
        example = "cp1252"
        if byte == 0:
            example = "utf-32" if self.encoding == "UTF-16" else "utf-16-le"
        where = f"line {line:,} has the byte 0x{byte:02x}"
        return EncodingError(f"{self._name} is not text in {self.encoding}: {where}.", example)
