"""Find the header and the separator of a text table."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..files import fold, open_text

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 200
_LONGEST_CELL = 2**31 - 1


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
    folded = {fold(piece) for name in wanted for piece in (name, *name.split(","))}
    candidates = []
    for mark in [_as_separator(separator)] if separator else _SEPARATORS:
        rows = [(at, cells) for at, cells in records_of(lines, mark) if any(map(str.strip, cells))]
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


def records_of(lines: Iterable[str], separator: str) -> Iterator[tuple[range, list[str]]]:
    """Each record's cells, and the lines that it takes."""
    csv.field_size_limit(_LONGEST_CELL)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield range(start, reader.line_num), cells
        start = reader.line_num
