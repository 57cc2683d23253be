"""Find the header and the separator of a text table."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..files import LONGEST_ROW, File, fold, open_lines
from ..options import Quotes

_SEPARATORS = ",;\t|"
LINES_SEARCHED = 200
_CHARACTERS_SEARCHED = 2_000_000  # which a very wide table reaches within a few lines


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
    lines, size, is_cut = list[str](), 0, False
    with open_lines(file, encoding) as text:
        for line in text:
            if is_cut := len(lines) == LINES_SEARCHED or size > _CHARACTERS_SEARCHED:
                break
            lines.append(line)
            size += len(line)
        if lines and "\0" in lines[0]:  # as in UTF-16 without its mark
            raise UnicodeError
    folded = folded_names(wanted)
    candidates = []
    for mark in [_as_separator(separator)] if separator else _SEPARATORS:
        records = records_of(lines, mark, quotes)
        rows = [(at, cells) for at, cells in records if is_filled(cells)]
        # The first cell always counts, as an index column has no name.
        widths = [1 + sum(bool(cell.strip()) for cell in cells[1:]) for _, cells in rows]
        usual = sorted(widths)[len(widths) // 2] if widths else 0
        for (at, cells), width in zip(rows, widths):
            # If no name is there, the likeliest header is the first row as full as the others.
            is_typical = width >= max(usual, 2)
            rank = len(folded & set(map(fold, cells))), is_typical, -at.start, width
            candidates.append((rank, Header(cells, mark, at, lines[at.start].startswith('"'))))
    if not candidates:
        raise ValueError(f"{file} is empty; it needs a header and a row for each prediction.")
    header = max(candidates, key=lambda candidate: candidate[0])[1]
    index = [""] * _has_row_names(header, lines, is_cut=is_cut)
    return header._replace(names=index + [name.strip() for name in header.names])


def folded_names(wanted: Sequence[str]) -> set[str]:
    """The names to look for in a header. Several may be given with commas between them."""
    return {fold(piece) for name in wanted for piece in (name, *name.split(","))}


def _has_row_names(header: Header, lines: list[str], *, is_cut: bool) -> bool:
    """R's write.table starts each row with its name in quotes, which the header lacks."""
    records = records_of(lines, header.separator, "on")
    below = [(at, cells) for at, cells in records if at.start >= header.lines.stop and cells]
    if is_cut:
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
