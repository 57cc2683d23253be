"""Find the header and the separator of a text table."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..files import LONGEST_ROW, File, fold, open_lines
from ..options import Quotes

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 200


class Header(NamedTuple):
    """The columns' names, and the lines of the file that they take, counted from 0."""

    names: list[str]
    separator: str
    lines: range
    is_quoted: bool


def find_header(
    file: File, encoding: str, separator: str | None, wanted: Sequence[str], quotes: Quotes
) -> Header:
    """The first line that has the most wanted names, under whichever separator shows them."""
    with open_lines(file, encoding) as text:
        lines = list(itertools.islice(text, _LINES_SEARCHED))
        if any("\0" in line for line in lines):
            raise UnicodeError
    folded = {fold(piece) for name in wanted for piece in (name, *name.split(","))}
    candidates = []
    for mark in [_as_separator(separator)] if separator else _SEPARATORS:
        records = records_of(lines, mark, quotes)
        rows = [(at, cells) for at, cells in records if is_filled(cells)]
        # The first cell always counts, as an index column has no name.
        widths = [1 + sum(bool(cell.strip()) for cell in cells[1:]) for _, cells in rows]
        for (at, cells), width in zip(rows, widths):
            # If no name is there, the likeliest header is the first row as full as the others.
            is_typical = width > 1 and sum(other <= width for other in widths) * 2 > len(widths)
            rank = len(folded & set(map(fold, cells))), is_typical, -at.start, width
            names = [cell.strip() for cell in cells]
            candidates.append((rank, Header(names, mark, at, lines[at.start].startswith('"'))))
    if not candidates:
        raise ValueError(f"{file} is empty; it needs a header and a row for each prediction.")
    header = max(candidates, key=lambda candidate: candidate[0])[1]
    if _has_row_names(header, lines):
        return header._replace(names=["", *header.names])
    return header


def _has_row_names(header: Header, lines: list[str]) -> bool:
    """R's write.table starts each row with its name in quotes, which the header lacks."""
    records = records_of(lines, header.separator, "on")
    below = [(at, cells) for at, cells in records if at.start >= header.lines.stop and cells]
    if len(lines) == _LINES_SEARCHED:
        del below[-1:]  # which may be cut short
    return (
        header.is_quoted
        and len({cells[0] for _, cells in below}) == len(below) > 0
        and all(lines[at.start].startswith('"') for at, _ in below)
        and all(len(cells) == len(header.names) + 1 for _, cells in below)
        and any(cells[-1].strip() for _, cells in below)
    )


def _as_separator(given: str) -> str:
    separator = "\t" if given in ("\\t", "tab") else given
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"--sep must be one character, or the word tab, not {given!r}.")
    return separator


def is_filled(cells: list[str]) -> bool:
    """Whether a record is a row. An empty one is none."""
    return any(map(str.strip, cells))


def records_of(
    lines: Iterable[str], separator: str, quotes: Quotes
) -> Iterator[tuple[range, list[str]]]:
    """Each record's cells, and the lines that it takes. They end early at a cell past the limit."""
    csv.field_size_limit(LONGEST_ROW)
    reader = csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if quotes == "off" else csv.QUOTE_MINIMAL,
        escapechar="\\" if quotes == "backslash" else None,
    )
    start = 0
    with suppress(csv.Error):
        for cells in reader:
            yield range(start, reader.line_num), cells
            start = reader.line_num
