"""A pass over a text table in Python, for a file whose lines are not simply its rows."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..options import Quotes
from .header import is_filled, records_of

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
    joined: range | None = None  # the first record of several lines
    n_joined: int = 0  # the lines within such records
    n_joined_whole: int = 0
    is_every_line_whole: bool = True

    @property
    def has_joined_rows(self) -> bool:
        """Whether the lines that quotes join into one record look like rows of their own."""
        return self.joined is not None and self.n_joined_whole >= _TELLING_SHARE * self.n_joined


def survey(lines: Iterable[str], separator: str, width: int, quotes: Quotes) -> Survey:
    """Count the rows of the lines below a header of `width` cells, and note what is amiss."""
    found, n_lines, n_whole, size = Survey(), 0, 0, 0

    def watched() -> Iterator[str]:
        nonlocal n_lines, n_whole, size
        for line in lines:
            size += len(line)
            if line.strip():
                n_lines += 1
                n_whole += line.count(separator) == width - 1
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
            found.joined = found.joined or at
            found.n_joined += n_lines
            found.n_joined_whole += n_whole
        found.is_every_line_whole &= n_whole == n_lines
        n_lines = n_whole = size = 0
    if size:  # a cell ran past the limit
        found.open_quote = at.stop
        found.is_every_line_whole &= n_whole == n_lines
    elif cells != [_END] or len(at) > 1:
        found.open_quote = at.start
    found.n_rows -= 1  # the added last line
    return found
