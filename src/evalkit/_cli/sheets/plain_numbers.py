"""Which columns of a text table DuckDB may read as numbers, with nothing lost of their text."""

from collections.abc import Iterable, Sequence

import numpy as np

_ZERO, _QUOTE, _NEWLINE = b'0"\n'
_WITHIN_DATES = ":/-."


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


def may_mislead(lines: str, separator: str, *, in_first_column: bool) -> bool:
    """Whether a cell may be one that DuckDB takes for a number and we do not, as 007 and 1_2 are.

    The first column, where the ids usually are, may lead with zeros unless it is asked about.
    """
    if any(mark in lines for mark in "\v\f\\") or ("+" in lines and "+-" in lines):
        return True
    text = np.frombuffer(f"\n{lines}\n".encode(), np.uint8)
    before, own, is_digit = text[:-2], text[1:-1], text - _ZERO < 10
    if "_" in lines and (is_digit[:-2] & (own == ord("_")) & is_digit[2:]).any():
        return True
    may_start = (before <= _QUOTE) | (before == separator.encode()[-1])
    if not in_first_column:
        may_start &= before != _NEWLINE
    third = text[np.flatnonzero(may_start & (own == _ZERO) & is_digit[2:]) + 3]
    return bool(third.tobytes().strip(_WITHIN_DATES.replace(separator, "").encode()))
