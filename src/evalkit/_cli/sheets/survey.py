"""A pass over a text table in Python, for a file whose lines are not simply its rows."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..options import Quotes
from .header import is_filled, records_of

_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*")
_MOST_COMPARED = 100  # of the lines of one record
_END = "end"
# Text with line breaks may hold separators too, but rarely just a row's worth on every line.
_TELLING_SHARE = 0.9


@dataclass
class Survey:
    """What the pass found.

    Lines are counted from 0. A line is whole if it has the header's number of separators.
    """

    n_rows: int = 0
    longest: int = 0  # the most characters in a record
    too_wide: int | None = None  # the first record with more cells than the header
    open_quote: int | None = None  # the record that never ends
    swallowing: int | None = None  # the first record whose lines are whole and have its numbers
    joined: int | None = None  # the first record of several lines that has no number to go by
    n_joined: int = 0  # the lines within such records
    n_joined_whole: int = 0
    is_every_line_whole: bool = True

    @property
    def joined_rows(self) -> int | None:
        """The first record whose lines, which quotes join, look like rows of their own."""
        if self.swallowing is None and self.n_joined_whole >= _TELLING_SHARE * self.n_joined:
            return self.joined
        return self.swallowing


def survey(lines: Iterable[str], separator: str, width: int, quotes: Quotes) -> Survey:
    """Count the rows of the lines below a header of `width` cells, and note what is amiss."""
    found, n_lines, n_whole, size = Survey(), 0, 0, 0
    whole: list[str] = []  # the first of the current record's

    def watched() -> Iterator[str]:
        nonlocal n_lines, n_whole, size
        for line in lines:
            size += len(line)
            if line.strip():
                n_lines += 1
                if line.count(separator) == width - 1:
                    n_whole += 1
                    if n_whole <= _MOST_COMPARED:
                        whole.append(line)
            yield line

    # An open quote swallows even an added last line.
    records = records_of(itertools.chain(watched(), [_END]), separator, quotes)
    at, cells = range(0), [""]
    for at, cells in records:
        found.n_rows += is_filled(cells)
        found.longest = max(found.longest, size)
        if len(cells) > width and found.too_wide is None and is_filled(cells[width:]):
            found.too_wide = at.start
        if len(at) > 1:
            numbers = [i for i, cell in enumerate(cells[:width]) if _NUMBER.fullmatch(cell)]
            if not numbers or len(cells) != width:
                found.joined = at.start if found.joined is None else found.joined
                found.n_joined += n_lines
                found.n_joined_whole += n_whole
            elif found.swallowing is None and n_whole >= max(_TELLING_SHARE * n_lines, 2):
                rows = (line.replace('"', "").split(separator) for line in whole)
                if all(any(_NUMBER.fullmatch(row[i]) for i in numbers) for row in rows):
                    found.swallowing = at.start
        found.is_every_line_whole &= n_whole == n_lines
        n_lines = n_whole = size = 0
        whole.clear()
    if size:  # a cell ran past the limit
        found.open_quote = at.stop
        found.is_every_line_whole &= n_whole == n_lines
    elif cells != [_END] or len(at) > 1:
        found.open_quote = at.start
    found.n_rows -= 1  # the added last line
    return found
