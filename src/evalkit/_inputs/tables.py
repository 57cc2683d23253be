"""Rows and columns of the caller's own containers, which keep their type."""

from collections.abc import Hashable, Mapping

import numpy as np

from .._base.typing import Array, Data
from .containers import column_names, in_plain_layout, is_from, is_sparse
from .errors import ArgumentError
from .weights import check_length


def named_columns(table: Data) -> dict[Hashable, Data] | None:
    """The columns of a data frame or a dict, or None for anything else."""
    if isinstance(table, Mapping):
        return dict(table)
    if (names := column_names(table)) is None or is_from(table, "xarray", "DataArray"):
        return None
    return {name: table[name] for name in names}


def check_distinct_columns(table: Data, name: str) -> None:
    """Refuse a data frame in which a name would pick several columns."""
    if is_from(table, "pandas", "DataFrame") and not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"{name} has two columns named {twice!r}; rename one.")


def length_of(data: Data, name: str) -> int:
    """The number of rows in a table, matrix, column or dict of columns."""
    if getattr(data, "shape", None) and not is_from(data, "polars", "LazyFrame"):
        return int(data.shape[0])
    if isinstance(data, Mapping) and data:
        lengths = {f"{name}[{key!r}]": length_of(c, f"{name}[{key!r}]") for key, c in data.items()}
        first = next(iter(lengths))
        for other, length in lengths.items():
            check_length(first, lengths[first], other, length)
        return lengths[first]
    if isinstance(data, (str, bytes)) or not (
        hasattr(data, "__len__") and hasattr(data, "__getitem__")
    ):
        raise ArgumentError(
            f"{name} is of type {type(data).__name__}; pass an array, a data frame or a list with "
            "one entry per row."
        )
    return len(data)


def take_rows(data: Data, rows: Array) -> Data:
    """A copy of the rows at these positions, in the same kind of container."""
    if is_sparse(data):
        return data.tocsr()[rows].asformat(data.format)
    if isinstance(data, Mapping):
        return {key: take_rows(column, rows) for key, column in data.items()}
    if isinstance(data, np.ndarray):
        return data[rows]
    if hasattr(data, "iloc") or type(data).__module__.startswith("pyarrow"):
        return in_plain_layout(data).take(rows)
    if hasattr(data, "shape"):
        return data[rows]
    return [data[row] for row in rows.tolist()]
