"""A column as numbers, however a spreadsheet wrote them. No cell is dropped or guessed at."""

from typing import Literal

import numpy as np

from .._base.typing import Array
from .._inputs.containers import EXACT_INTEGERS
from .columns import Column
from .sql import matches, quoted

# How R, pandas, databases and spreadsheets write a missing value.
MISSING = r"(?i)|na|n/a|#n/a|nan|nat|null|<na>|\\N|#(div/0|value|ref|num|null|spill|calc)!|#name\?"
_ROWS_SAMPLED = 5000
_THOUSANDS = r" '\x{2019}\x{a0}\x{202f}"  # beside whichever of . and , is not the decimal mark
_NARROW = "0123456789.,+-%"
_FULL_WIDTH = "".join(chr(ord(own) + 0xFEE0) for own in _NARROW)  # as typed in East Asia
_CURRENCY = r"[ \x{a0}]?[$€£¥][ \x{a0}]?"
_DIGITS = rf"[.,]?\d[\d.,{_THOUSANDS}]*(e[-+]?\d+)?"
_LIKE_A_NUMBER = rf"(?i)[-+−(]?(inf(inity)?|({_CURRENCY}-?)?{_DIGITS}({_CURRENCY})?) ?%?[-)]?"


def kind_of(column: Column, missing: str = "") -> Literal["numbers", "codes", "words"]:
    """Numbers if most of the first rows are, but codes if any leads with a zero, as 007 does.

    Cells that match the pattern `missing` have no say.
    """
    if column.is_typed_number:
        return "numbers"
    sample = f"SELECT {column.text} AS text FROM {column.sheet.table} LIMIT {_ROWS_SAMPLED}"
    query = f"SELECT avg(CAST({matches('text', _LIKE_A_NUMBER)} AS INT)) FROM ({sample})"
    query += f" WHERE NOT {matches('text', missing)}" if missing else ""
    if (column.sheet.database.first(query) or 0) < 0.5:
        return "words"
    is_code = matches(column.text, r"0\d+")
    could_be = f"strlen({column.raw}) > 1 AND NOT contains({column.raw}, '{column.sheet.decimal}')"
    return (
        "numbers"
        if column.sheet.first_row(f"CASE WHEN {could_be} THEN {is_code} END") is None
        else "codes"
    )


def first_word(column: Column, missing: str) -> int | None:
    """The first row that holds neither what looks like a number nor a match of `missing`."""
    if column.is_typed_number:
        return None
    is_word = " AND ".join(f"NOT {matches(column.text, own)}" for own in (_LIKE_A_NUMBER, missing))
    is_plain = f"TRY_CAST({column.raw} AS INT) IS NOT NULL"  # far quicker than the patterns
    return column.sheet.first_row(f"CASE WHEN {is_plain} THEN false ELSE {is_word} END")


def read_numbers(column: Column, remedy: str = "correct it or remove the row") -> Array:
    """Floats, or integers where all are whole."""
    values = numbers_or_nan(column)
    if (is_unread := np.isnan(values)).any():
        row = int(is_unread.argmax())
        is_list = matches(column.text, r"[0-9]+( [0-9]+)+")
        if column.sheet.first_row(f"rowid = {row} AND {is_list}") is not None:
            remedy = "for lists of items, pass --metrics map@12 or mean_f1"
        column.refuse(row, "which is not a number", remedy)
    return exactly(column, values)


def numbers_or_nan(column: Column, is_missing: Array | bool = False) -> Array:
    """Floats. A cell that is no number is NaN, as are the rows that are marked as missing."""
    if column.is_typed_number:
        value = f"CAST({column.cell} AS DOUBLE)"
    else:
        raw = plain = column.raw
        is_plain = f"NOT contains({raw}, '_')"  # DuckDB would read 1_2 as 12
        if column.sheet.decimal == ",":
            plain = f"replace({raw}, ',', '.')"
            is_plain += f" AND NOT contains({raw}, '.')"
        value = f"CASE WHEN {is_plain} THEN TRY_CAST({plain} AS DOUBLE) END"
    values = column.fetch(f"coalesce({value}, 'nan')")
    if (np.isnan(values) & ~np.asarray(is_missing)).any() and not column.is_typed_number:
        values = column.fetch(f"coalesce(TRY_CAST({_unformatted(column)} AS DOUBLE), 'nan')")
    return values


def exactly(column: Column, values: Array) -> Array:
    """A column's floats as integers with every digit, if all are whole."""
    # Fractions nearly always show in the first rows, which spares a pass over all of them.
    if (values[:1024] != np.floor(values[:1024])).any():
        return values
    if max(-values.min(), values.max()) < EXACT_INTEGERS:
        whole = values.astype(np.int64)
        return whole if (whole == values).all() else values
    if (values != np.floor(values)).any():  # as NaN is
        return values
    digits = column.fetch(column.text).tolist()
    are_whole = all(text.removeprefix("-").isdecimal() for text in digits)
    return np.array([int(text) for text in digits], object) if are_whole else values


def _unformatted(column: Column) -> str:
    """SQL for the text as a plain number: with a point, a leading minus and no other marks."""
    text = f"translate({column.text}, '−{_FULL_WIDTH}', '-{_NARROW}')"
    text = f"regexp_replace({text}, {quoted(_CURRENCY)}, '')"
    text = rf"regexp_replace({text}, '^\((.+)\)$|^(.+)-$', '-\1\2')"  # an accountant's negatives
    mark = _decimal_mark(column, text)
    thousands = f"[{_THOUSANDS}{_other(mark)}]"
    joined = f"regexp_replace({text}, {quoted(thousands)}, '', 'g')"
    bare = f"CASE WHEN {_is_grouped(text, mark)} THEN {joined} ELSE {text} END"
    pointed = f"replace({bare}, ',', '.')" if mark == "," else bare
    # As an exponent, so that 7% is read as exactly what 0.07 is.
    return f"regexp_replace(replace({pointed}, '_', '?'), ' ?%$', 'e-2')"


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _is_grouped(text: str, mark: str) -> str:
    groups = rf"([{_THOUSANDS}{_other(mark)}]\d{{3}})+"
    return matches(text, rf"[-+]?[1-9]\d{{0,2}}{groups}([{mark}]\d*)?( ?%)?")


def _may_be_pairs(column: Column, text: str) -> bool:
    """Whether cells such as 1,2 may list labels, since what follows a comma also leads cells."""
    cells = f"SELECT string_split({text}, ',') AS parts FROM {column.sheet.table}"
    query = (
        f"WITH cells AS ({cells}) SELECT avg(CAST(part IN (SELECT parts[1] FROM cells) AS INT)) "
        "FROM (SELECT DISTINCT parts[2] AS part FROM cells WHERE len(parts) > 1)"
    )
    return bool((column.sheet.database.first(query) or 0) >= 0.5)


def _decimal_mark(column: Column, text: str) -> str:
    """The file's mark, unless the column shows the other one or leaves it open."""
    mark = column.sheet.decimal
    other, is_grouped = _other(mark), _is_grouped(text, mark)
    may_be_decimal = matches(text, rf"[-+]?\d*[{other}]\d+([eE][-+]?\d+)?( ?%)?")
    is_swapped = f"({_is_grouped(text, other)} AND contains({text}, '{other}'))"  # as in 1.200,50
    # The mark is certain if it was given or occurs, or if the other one occurs twice in a number.
    shows_mark = f"contains({text}, '{mark}') AND NOT {is_swapped}"
    shows_mark += f" OR ({is_grouped} AND {text} LIKE '%{other}%{other}%')"
    is_certain = column.sheet.options.decimal or column.sheet.first_row(shows_mark) is not None
    shows_other = f"({may_be_decimal} OR {is_swapped}) AND NOT {is_grouped}"
    if (row := column.sheet.first_row(shows_other)) is not None:
        if not is_certain and (other == "." or not _may_be_pairs(column, text)):
            return other  # it can mean nothing else
        remedy = f"pass --decimal '{other}' if all the numbers are written so"
        column.refuse(row, f"but the decimal mark is taken to be '{mark}'", remedy)
    if not is_certain and (row := column.sheet.first_row(may_be_decimal)) is not None:
        problem = f"where '{other}' could mark decimals or thousands"
        column.refuse(row, problem, f"pass --decimal '{other}' or --decimal '{mark}'")
    return mark
