"""A user's file on disk, and its text."""

import codecs
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from .._inputs import spellings
from .._inputs.packing import ending_of

LONGEST_ROW = 100_000_000  # characters
_BLOCK = 1 << 17  # characters, which stay in cache
_START = 4096  # characters
# The mark of UTF-32 starts as that of UTF-16 does, so it comes first.
_ENCODINGS_BY_MARK = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8-sig",
}


@dataclass(frozen=True)
class File:
    """A file at `path`. `title` names it in messages, and `name` only tells its format."""

    title: str
    name: str
    path: Path

    def __str__(self) -> str:
        return self.title

    @property
    def suffix(self) -> str:
        """The ending that tells the format, in lower case."""
        return ending_of(self.name)


def _start_of(path: Path) -> bytes:
    with open(path, "rb") as raw:
        return raw.read(4)


def starts_as_parquet(path: Path) -> bool:
    """Whether the file's first bytes are Parquet's."""
    return _start_of(path) == b"PAR1"


def encoding_of(file: File, given: str) -> str:
    """Python's name for the encoding that a byte order mark states, or else for the given one."""
    try:
        given, start = codecs.lookup(given).name, _start_of(file.path)
    except LookupError:
        raise ValueError(f"--encoding {given} is unknown; try cp1252 or utf-16-le.") from None
    return next(
        (own for marks, own in _ENCODINGS_BY_MARK.items() if start.startswith(marks)), given
    )


def first_text(file: File) -> str:
    """The start of the text, less any spaces, as far as it is ASCII."""
    with open(file.path, encoding=encoding_of(file, "ascii"), errors="replace") as text:
        while (start := text.read(_START)).isspace():
            pass
        return (start + text.read(_START)).lstrip()


@contextmanager
def open_text(file: File, encoding: str = "utf-8") -> Iterator[TextIO]:
    """The text, without any byte order mark and with every line ending as a newline."""
    codec = encoding_of(file, encoding)
    try:
        with open(file.path, encoding=codec) as text:
            yield text
    except UnicodeError as error:
        raise ValueError(
            f"{file} is not {codec.removesuffix('-sig')} text; name its encoding, as in --encoding "
            "cp1252 for Windows, or if it was cut short, copy it again."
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


def blocks_of(file: File, encoding: str) -> Iterator[str]:
    """The text, in pieces that end with a line."""
    with open_text(file, encoding) as text:
        while block := text.read(_BLOCK):
            yield block + text.readline(LONGEST_ROW)


# Each search for a column folds every name of what may be a very wide table.
fold = functools.lru_cache(maxsize=1 << 16)(spellings.fold)
