"""Open a user's file, and find the header and the separator of a text table."""

import codecs
import csv
import gzip
import itertools
import unicodedata
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 200
_LONGEST_CELL = 2**31 - 1


def is_gzipped(path: Path) -> bool:
    """Whether the name says so."""
    return path.suffix.lower() == ".gz"


def format_of(path: Path) -> str:
    """One of "parquet", "json" and "text", by the name."""
    suffix = (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{path} is a spreadsheet; save its sheet as CSV.")
    if suffix in (".zip", ".bz2", ".xz", ".zst"):
        raise ValueError(f"{path} is compressed, but not by gzip; unpack it first.")
    if suffix in (".parquet", ".pq"):
        return "parquet"
    return "json" if suffix in (".jsonl", ".ndjson", ".json") else "text"


@contextmanager
def open_text(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """The text, without any byte order mark and with every line ending as a newline."""
    try:
        codec = "utf-8-sig" if is_utf8(encoding) else encoding
        with (gzip.open if is_gzipped(path) else open)(path, "rt", encoding=codec) as text:
            yield text
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text; name its encoding, as in --encoding cp1252 for "
            "Windows or --encoding utf-16 for Excel's Unicode text."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}); copy it again.") from error


def is_utf8(encoding: str) -> bool:
    """Whether a name means UTF-8."""
    try:
        return codecs.lookup(encoding).name.startswith("utf-8")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown; try cp1252 or utf-16.") from None


def fold(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class Header(NamedTuple):
    """The columns' names, and the lines of the file that they take, counted from 0."""

    names: list[str]
    separator: str
    lines: range


def find_header(path: Path, encoding: str, separator: str | None, wanted: Sequence[str]) -> Header:
    """The first line that has the most wanted names, under whichever separator shows them."""
    with open_text(path, encoding) as text:
        lines = list(itertools.islice(text, _LINES_SEARCHED))
        if any("\0" in line for line in lines):
            raise UnicodeError
    folded = {fold(part) for name in wanted for part in (name, *name.split(","))}
    candidates = []
    for mark in [_as_separator(separator)] if separator else _SEPARATORS:
        rows = [(at, cells) for at, cells in _records(lines, mark) if any(map(str.strip, cells))]
        widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
        for (at, cells), width in zip(rows, widths):
            # If no name is there, the likeliest header is the first row as full as the others.
            is_typical = width > 1 and sum(other <= width for other in widths) * 2 > len(widths)
            rank = len(folded & set(map(fold, cells))), is_typical, -at.start, width
            candidates.append((rank, Header([cell.strip() for cell in cells], mark, at)))
    if not candidates:
        raise ValueError(f"{path} is empty; it needs a header and a row for each prediction.")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _as_separator(given: str) -> str:
    separator = "\t" if given in ("\\t", "tab") else given
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"--sep must be one character, or the word tab, not {given!r}.")
    return separator


def _records(lines: Iterator[str] | list[str], separator: str) -> Iterator[tuple[range, list[str]]]:
    csv.field_size_limit(_LONGEST_CELL)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield range(start, reader.line_num), cells
        start = reader.line_num


def refuse_open_quote(path: Path, encoding: str, header: Header) -> None:
    """A quote that is never closed swallows all that follows, even a line added at the end."""
    with open_text(path, encoding) as text:
        lines = itertools.chain(itertools.islice(text, header.lines.stop, None), ["end"])
        ((last, cells),) = deque(_records(lines, header.separator), maxlen=1)
    if cells != ["end"] or len(last) > 1:
        raise ValueError(
            f"Line {header.lines.stop + last.start + 1} of {path} has an unterminated quote; close "
            "it, and write a quote within a cell twice."
        )


def line_of(path: Path, encoding: str, header: Header | None, row: int) -> int:
    """The line, counted from 1, on which a row of data stands. Empty rows are no rows."""
    with open_text(path, encoding) as text:
        if header is None:
            filled = (at for at, line in enumerate(text) if line.strip())
        else:
            skipped = header.lines.stop
            records = _records(itertools.islice(text, skipped, None), header.separator)
            filled = (skipped + at.start for at, cells in records if any(map(str.strip, cells)))
        return next(itertools.islice(filled, row, None), row) + 1
