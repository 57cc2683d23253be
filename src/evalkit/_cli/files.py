"""A user's file on disk, and its text."""

import codecs
import functools
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO

from .._inputs import column_names

LONGEST_ROW = 100_000_000  # characters
_BLOCK = 1 << 20


@dataclass(frozen=True)
class File:
    """A file at `path`. `title` names it in messages, and `name` only tells its format."""

    title: str
    name: str
    path: Path

    def __str__(self) -> str:
        return self.title

    @property
    def is_gzipped(self) -> bool:
        """Whether the name says so."""
        return self.name.lower().endswith(".gz")

    @property
    def suffix(self) -> str:
        """The ending that tells the format, in lower case."""
        return Path(self.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(file: File) -> Iterator[gzip.GzipFile | BinaryIO]:
    """The content, unpacked if it is gzipped."""
    try:
        with gzip.open(file.path) if file.is_gzipped else open(file.path, "rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{file} is not a whole gzip file ({error}); copy it again.") from error


@contextmanager
def open_text(file: File, encoding: str = "utf-8") -> Iterator[TextIO]:
    """The text, without any byte order mark and with every line ending as a newline."""
    try:
        codec = "utf-8-sig" if is_utf8(encoding) else encoding
        with open_bytes(file) as stream, io.TextIOWrapper(stream, codec) as text:
            yield text
    except UnicodeError as error:
        raise ValueError(
            f"{file} is not {encoding} text; name its encoding, as in --encoding cp1252 for "
            "Windows or --encoding utf-16 for Excel's Unicode text."
        ) from error


@contextmanager
def open_lines(file: File, encoding: str = "utf-8") -> Iterator[Iterator[str]]:
    """The lines of the text, of which none may take all the memory."""

    def lines(text: TextIO) -> Iterator[str]:
        while line := text.readline(LONGEST_ROW + 1):
            if len(line) > LONGEST_ROW:
                raise ValueError(
                    f"{file} has a line longer than the limit of {LONGEST_ROW:,} characters; save "
                    "it with a line for each row, and without any column of whole documents."
                )
            yield line

    with open_text(file, encoding) as text:
        yield lines(text)


def count_lines(file: File, encoding: str) -> int:
    """The lines before any blank ones at the end. Reading to the end checks a gzip's checksum."""
    n_lines = n_breaks = 0
    with open_text(file, encoding) as text:
        while block := text.read(_BLOCK):
            n_breaks += block.count("\n")
            if filled := block.rstrip():
                n_lines = n_breaks + 1 - block.count("\n", len(filled))
    return n_lines


def is_utf8(encoding: str) -> bool:
    """Whether a name means UTF-8."""
    try:
        return codecs.lookup(encoding).name.startswith("utf-8")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown; try cp1252 or utf-16.") from None


# Each search for a column folds every name of what may be a very wide table.
fold = functools.lru_cache(maxsize=1 << 16)(column_names.fold)
