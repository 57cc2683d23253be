"""Which columns of a text table DuckDB may read as numbers, with nothing lost of their text."""

from collections.abc import Iterable, Sequence

import numpy as np

_ZERO = ord("0")
_WITHIN_DATES = b":/-."  # before which 05 is no whole cell


def plain_columns(
    columns: Iterable[int], names: Sequence[str], rows: Sequence[list[str]]
) -> set[int]:
    """Those with numbers in the first rows. Under a number, a second header would not show."""
    return {
        at
        for at in columns
        if not _is_float(names[at]) and all(at < len(row) and _is_float(row[at]) for row in rows)
    }


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def may_mislead(lines: bytes, separator: str, *, in_first_column: bool) -> bool:
    """Whether a cell may be one that DuckDB takes for a number and we do not, as 007 and 1_2 are.

    The first column, where the ids usually are, may lead with zeros unless it is asked about.
    """
    if any(mark in lines for mark in b"\v\f\\") or (b"+" in lines and b"+-" in lines):
        return True
    text, between = np.frombuffer(b"\n%b\n" % lines, np.uint8), separator.encode()[-1:]
    before, own, is_digit = text[:-2], text[1:-1], text - _ZERO < 10
    if b"_" in lines and (is_digit[:-2] & (own == ord("_")) & is_digit[2:]).any():
        return True
    starts = [mark for mark in between + b' \t"' if mark in lines] + [ord("\n")] * in_first_column
    is_padded, others = (own == _ZERO) & is_digit[2:], _WITHIN_DATES.replace(between, b"")
    for start in starts:
        if text[np.flatnonzero(is_padded & (before == start)) + 3].tobytes().strip(others):
            return True
    return False
