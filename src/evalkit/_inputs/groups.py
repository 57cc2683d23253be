"""`by` and `clusters`: one column of keys or several, coded as one."""

import numpy as np

from .._typing import Array, Data
from .._warnings import warn
from .containers import as_array, as_column, is_from, ordered_categories
from .errors import ArgumentError, reject
from .indicators import holds_collections
from .labels import Coded, encode, recode
from .queries import in_query_order, is_keyed
from .tables import named_columns
from .weights import check_length, warn_if_reordered


def as_groups(data: Data, name: str, y_true: Data, n_rows: int) -> tuple[list[str], Coded]:
    """The columns' names ("" where unnamed), and each row's key: a tuple for several columns."""
    if isinstance(data, str):
        raise ArgumentError(f"{name} is a string; pass the column itself, as in df[{data!r}].")
    columns = _split(data, name, y_true, n_rows)
    if not columns:
        raise ValueError(f"{name} has no columns; pass one key per row, or leave it out.")
    coded = []
    for position, (title, column) in enumerate(columns):
        where = name if len(columns) == 1 else f"{name}[{title or position!r}]"
        coded.append(_encode_keys(column, where))
        check_length("y_true", n_rows, where, len(coded[-1].codes))
        _warn_if_misaligned(y_true, column, where)
    return [title for title, _ in columns], coded[0] if len(coded) == 1 else _combine(coded)


def _split(data: Data, name: str, y_true: Data, n_rows: int) -> list[tuple[str, Data]]:
    if is_keyed(y_true) and is_keyed(data) and not data.keys().isdisjoint(y_true):
        data = in_query_order(y_true, data, name, "add them")
    if (columns := named_columns(data)) is not None:
        return [(str(title), column) for title, column in columns.items()]
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return [("", column) for column in data.T]
    if not holds_collections(data):
        return [(_title(data), data)]
    if isinstance(data, (list, tuple)):
        are_rows = len(data) == n_rows and (len(data[0]) != n_rows or isinstance(data[0], tuple))
        if not are_rows:
            return [(_title(column), column) for column in data]
    rows = np.fromiter(data, object, len(data))
    widths = np.array([len(row) if holds_collections([row]) else -1 for row in rows])
    if (is_odd := widths != widths[0]).any():
        reject(name, rows, is_odd, "a key of another length", "give every row the same columns")
    return [("", list(column)) for column in zip(*rows)]


def _title(column: Data) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) else ""


def _encode_keys(column: Data, name: str) -> Coded:
    values = as_column(as_array(column, name), name)
    if values.dtype.kind in "mM":
        return _encode_times(values, name)
    coded = encode(values, name, fractions=True)
    if (levels := ordered_categories(column)) is None:
        return coded
    seen = set(coded.classes)
    order = [level for level in levels if level in seen]
    return Coded(order, recode(coded, order)) if len(order) == len(seen) else coded


def _encode_times(values: Array, name: str) -> Coded:
    """Keys are Python dates, times or durations, unless those are too coarse to hold them."""
    if (is_missing := np.isnat(values)).any():
        reject(name, values, is_missing, "a missing value", "fill it in")
    ticks, codes = encode(values.astype(np.int64), name)
    times = np.array(ticks).astype(values.dtype)
    if isinstance(times.item(0), int):
        coarse = times.astype(f"{values.dtype.kind}8[us]")
        return Coded(coarse.tolist() if (coarse == times).all() else list(times), codes)
    return Coded(times.tolist(), codes)


def _combine(columns: list[Coded]) -> Coded:
    """The combinations that occur, ordered by the first column, then the second."""
    codes = np.zeros(len(columns[0].codes), np.intp)
    for column in columns:
        pairs = codes.astype(np.intp) * len(column.classes) + column.codes
        occurring, codes = encode(pairs, "groups")
    example = np.empty(len(occurring), np.intp)
    example[codes] = np.arange(len(codes))
    parts = ([c.classes[code] for code in c.codes[example].tolist()] for c in columns)
    return Coded(list(zip(*parts)), codes)


def _warn_if_misaligned(y_true: Data, column: Data, name: str) -> None:
    warn_if_reordered("y_true", y_true, name, column)
    if is_keyed(y_true) and is_from(column, "pandas", "Series"):
        index = column.index.tolist()
        if index != list(y_true) and set(index) == y_true.keys():
            warn(
                f"The index of {name} holds the queries of y_true in another order, and values "
                "are paired by position. To pair them by query, pass its .to_dict()."
            )
