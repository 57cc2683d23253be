"""What the index and the columns of a history say: the time of each row, and its series."""

import importlib
import operator
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from numbers import Integral
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.messages import AmbiguousInputError, say
from .._base.typing import Array, Data
from .containers import is_from, ordered_categories
from .errors import listing
from .groups import as_groups
from .labels import Coded
from .numbers import is_real_type
from .tables import take_rows
from .times import as_local_days, as_moment, as_times

# Other numbers in an index only label the rows, which a sort by date leaves in any order.
_NAME_OF_TIME = re.compile(
    r"(.*[ _])?(t|d|ds|time|timestamp|date|datetime|period|step|year|quarter|month|week|day|hour)"
    r"([ _]?(id|idx|index|no|num|number))?",
    re.IGNORECASE,
)

# These are joined as in 20240131, since months and years differ in length.
_PARTS_OF_DATES = (
    ("year", "quarter"),
    ("year", "month"),
    ("year", "week"),
    ("year", "month", "day"),
)

_FIRST_ROWS = 1024  # which tell whether a table's keys come in runs

# The name of a column or of a level of an index, and its values.
Field = tuple[Hashable, Data]


class IndexFields(NamedTuple):
    """The fields that give the time of a history's rows, and those that may give their series."""

    times: list[Field]
    keys: list[Field]


class KeyRuns(NamedTuple):
    """The key and the size of each run of rows. Without sizes, each row is one."""

    keys: Coded
    sizes: Array | None


def holds_dates(column: Data) -> bool:
    """Whether a column holds dates, periods, durations or ISO text, to judge by its first entry."""
    kind = getattr(getattr(column, "dtype", None), "kind", "O")
    if kind in "mMbiuf" or not len(column):
        return kind in "mM"
    first = _first(column)
    is_code = isinstance(first, str) and "-" not in first
    return not is_code and not np.isnat(as_moment(first))


def holds_numbers(column: Data) -> bool:
    """Whether a column could be the values of a series, some of which may be missing."""
    first = _first(column)
    return (
        first is None or is_real_type(type(first)) or is_from(first, "pandas.api.typing", "NAType")
    )


def _first(column: Data) -> object:
    first: Data = next(iter(column.iloc[:1] if hasattr(column, "iloc") else column[:1]), None)
    return first.as_py() if hasattr(first, "as_py") else first


def tells_time(field: Field) -> bool:
    """Whether it holds dates, or has the name of a time and values that have an order."""
    name, column = field
    if holds_dates(column):
        return True
    if not (isinstance(name, str) and _NAME_OF_TIME.fullmatch(name)):
        return False
    return holds_numbers(column) or ordered_categories(column) is not None


def labels_of(history: Data) -> IndexFields:
    """What the index of a pandas or xarray object says. Other containers have none."""
    index = None
    if is_from(history, "pandas", "Series", "DataFrame"):
        index = history.index
    elif is_from(history, "xarray", "DataArray") and history.dims:
        index = history.indexes.get(history.dims[0])
    if index is None or (is_from(index, "pandas", "RangeIndex") and index.name is None):
        return IndexFields([], [])
    if index.nlevels == 1:
        field = index.name, index
        if tells_time(field):
            return IndexFields([field], [])
        is_row_label = index.name is None and holds_numbers(index)
        return IndexFields([], [] if is_row_label or index.is_unique else [field])
    levels = [(name, index.get_level_values(at)) for at, name in enumerate(index.names)]
    is_time = [holds_dates(level) for _, level in levels]
    if not any(is_time):
        is_time = list(map(tells_time, levels))
    if any(is_time):
        times = [level for level, marked in zip(levels, is_time) if marked]
        return IndexFields(times, [level for level, marked in zip(levels, is_time) if not marked])
    name, last = levels[-1]
    if not holds_numbers(last):
        return IndexFields([], levels)
    if name is not None:
        return IndexFields(levels[-1:], levels[:-1])
    _refuse_falling_numbers(index)
    return IndexFields([], levels[:-1])


def _refuse_falling_numbers(index: Data) -> None:
    """An unnamed last level may be the time, or the row labels that a groupby has kept."""
    order = np.lexsort(index.codes[:-1])
    is_same_series = ~np.diff(np.array(index.codes[:-1])[:, order]).any(0)
    last = np.asarray(index.get_level_values(-1))[order]
    if (is_same_series & (last[1:] < last[:-1])).any():
        raise AmbiguousInputError(
            "The last level of the index of y_train is out of order, and may be times or the "
            "labels of rows. For times, use .sort_index(); if the rows are oldest first already, "
            "use .droplevel(-1)."
        )


def runs_of(fields: Sequence[Field]) -> KeyRuns:
    """The series of the rows. Where those of one lie together, only the first is coded."""
    columns = [column for _, column in fields]
    n_rows = len(columns[0])
    if n_rows > blocks.SIZE >> 4 and all(isinstance(_first(c), str | Integral) for c in columns):
        # Each library has its own error for what it cannot compare. Bad keys are refused below,
        # where the message counts the rows of the whole table.
        with suppress(Exception):
            has_runs = _run_starts(columns, min(n_rows, _FIRST_ROWS)) is not None
            if has_runs and (starts := _run_starts(columns, n_rows)) is not None:
                firsts = [take_rows(column, starts) for column in columns]
                return KeyRuns(_coded(firsts), np.diff(starts, append=n_rows))
    keys = _coded(columns)
    if (starts := _run_starts([keys.codes], n_rows)) is None:
        return KeyRuns(keys, None)
    return KeyRuns(keys._replace(codes=keys.codes[starts]), np.diff(starts, append=n_rows))


def _coded(columns: list[Data]) -> Coded:
    return as_groups(dict(enumerate(columns)), "y_train", [("y_train", None)], len(columns[0])).keys


def _run_starts(columns: list[Data], n_rows: int) -> Array | None:
    """Where each run begins within the first rows, or None if most rows begin one."""
    is_start = np.zeros(n_rows, bool)
    is_start[0] = True
    for column in columns:
        _mark_changes(column, is_start)
    return None if 2 * np.count_nonzero(is_start) > n_rows else np.flatnonzero(is_start)


def _mark_changes(column: Data, marks: Array) -> None:
    """Mark the rows that differ from the one before, by the column's own library."""
    if is_from(column, "pandas", "Series", "Index"):
        column = np.asarray(column) if isinstance(column.dtype, np.dtype) else column.array
    if is_from(column, "pandas.arrays", "ArrowExtensionArray"):
        column = column.__arrow_array__()
    differ = operator.ne
    if is_from(column, "pyarrow", "Array", "ChunkedArray"):
        differ = importlib.import_module("pyarrow.compute").not_equal

    def mark(rows: slice) -> None:
        later = slice(rows.start + 1, rows.stop + 1)
        marks[later] |= np.asarray(differ(column[later], column[rows]))  # a null is a TypeError

    blocks.map_items(mark, blocks.slices(len(marks) - 1, 4 * blocks.SIZE), len(marks))


def times_of(fields: Sequence[Field], name: str) -> Array | None:
    """One time for each row. Several fields, such as year and month, count as digits do."""
    columns = [as_times(as_local_days(_as_dates(c)), f"the time of {name}") for _, c in fields]
    if len(columns) < 2:
        return columns[0] if columns else None
    if any(column.dtype.kind not in "iu" for column in columns):
        raise AmbiguousInputError(
            say(
                "{} has several times for each row, {}; keep the one that orders its values.",
                name,
                listing([title for title, _ in fields]),
            )
        )
    by_title = {str(title).lower(): column for (title, _), column in zip(fields, columns)}
    times = np.zeros(len(columns[0]), np.int64)
    for parts in _PARTS_OF_DATES:
        if by_title.keys() == set(parts):
            for part in parts:
                times = times * (10 if part == "quarter" else 100) + by_title[part].astype(np.int64)
            return times
    for column in columns:
        digits = column.astype(np.int64) - column.min()
        times = times * (digits.max() + 1) + digits
    return times


def _as_dates(column: Data) -> Data:
    """Periods as their starts, without an object for each."""
    if is_from(getattr(column, "dtype", None), "pandas", "PeriodDtype"):
        return (column.dt if hasattr(column, "dt") else column).to_timestamp()
    return column
