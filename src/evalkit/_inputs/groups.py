"""`by` and `clusters`: one column of keys or several, coded as one."""

import datetime
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, Option, say
from .._base.typing import Array, Data, Label
from .categories import Categorical, as_label_column, encode_with
from .containers import is_from, ordered_categories
from .dates import as_key, from_iso, have_one_order, is_date, read_dates
from .errors import refuse_column_name, reject
from .indicators import holds_collections
from .labels import Coded, encode, positions, recode
from .pairing import Named, check_in_step, is_reordering
from .queries import in_query_order, is_keyed
from .tables import named_columns
from .weights import check_length


class Grouping(NamedTuple):
    """The names of the key's columns ("" where unnamed), and each row's key, a tuple if many."""

    names: list[str]
    keys: Coded


def as_groups(
    data: Data,
    name: str,
    beside: Sequence[Named],
    n_rows: int,
    *,
    kept: Array | None = None,
    are_queries: bool = False,
    order: list[str] | None = None,
) -> Grouping:
    """Check and code keys that pair with the arguments `beside`, of which the truth is the first.

    With `kept`, only the rows at those positions are read. Columns that have the names in `order`
    are put in that order.
    """
    refuse_column_name(data, name)
    truth_name, truth = beside[0]
    columns = _split(data, name, truth, n_rows)
    if not columns:
        raise ValueError(f"{name} has no columns; pass one key per row, or leave it out.")
    if order and len(set(order)) == len(order) and is_reordering([t for t, _ in columns], order):
        columns.sort(key=lambda column: order.index(column[0]))
    coded = []
    for position, (title, column) in enumerate(columns):
        where = name if len(columns) == 1 else f"{name}[{title or position!r}]"
        values = as_label_column(column, where)
        check_length(truth_name, n_rows, where, len(values))
        check_in_step(beside, (where, column), are_queries=are_queries)
        levels = ordered_categories(column)
        coded.append(_encode_keys(values if kept is None else values[kept], levels, where))
    keys = coded[0] if len(coded) == 1 else _combine(coded)
    return Grouping([title for title, _ in columns], keys)


def coarsest_column(clusters: Coded, *, is_batch: bool = False) -> Coded:
    """The clusters that several columns mean: those of the column in which all the others nest.

    Their combinations would be smaller than any column's clusters, and so narrow an interval.
    """
    if not isinstance(clusters.classes[0], tuple):
        return clusters
    columns = [_numbered(column) for column in zip(*clusters.classes)]
    # A column of one value sets no rows apart, but later batches may show it to be the coarsest.
    varying = [column for column in columns if len(column.classes) > 1]
    if not varying or (is_batch and len(varying) < len(columns)):
        return clusters
    coarsest = min(varying, key=lambda column: len(column.classes))
    if any(spans(column, coarsest) for column in varying):
        join = "[f'{a}/{b}' for a, b in zip(first, second)]"
        raise AmbiguousInputError(
            say(
                "{clusters!s} has {} columns, and none holds each value of the others whole, so it "
                "is open which rows depend on each other. Give {clusters} only the column that "
                "matters most; or if they name a cluster only together, as a site and its own "
                "patient numbers do, join them into one key{}.",
                len(columns),
                Advice(f", such as {join}", " in a column of the file"),
            )
        )
    return Coded(coarsest.classes, coarsest.codes.take(clusters.codes))


def spans(inner: Coded, outer: Coded) -> bool:
    """Whether some key of `inner` has rows under several keys of `outer`."""
    home = np.empty(len(inner.classes), np.intp)
    home[inner.codes] = outer.codes
    return bool((home[inner.codes] != outer.codes).any())


def _numbered(keys: Sequence[Label]) -> Coded:
    """Sorted as one column's keys are, so that the same seed draws the same clusters."""
    try:
        classes = sorted(set(keys))
    except TypeError:
        classes = list(dict.fromkeys(keys))
    return Coded(classes, np.array(positions(keys, classes), np.intp))


def _split(data: Data, name: str, y_true: Data, n_rows: int) -> list[tuple[str, Data]]:
    """The title and the values of each column of keys, whether given by column or by row."""
    if is_keyed(y_true) and is_keyed(data) and _share_a_key(data, y_true):
        data = in_query_order(y_true, data, name, "add them")
    if (columns := named_columns(_unnested(data))) is not None:
        return [(str(title), column) for title, column in columns.items()]
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return [("", column) for column in data.T]
    if not holds_collections(data):
        return [(_title(data), data)]
    if isinstance(data, (list, tuple)):
        # torch collates a column of text into a tuple too, but one of numbers into a tensor.
        are_records = (isinstance(row, (tuple, Mapping)) for row in data)
        are_rows = len(data) == n_rows and (len(data[0]) != n_rows or all(are_records))
        if not are_rows:
            return [(_title(column), column) for column in data]
    rows = np.fromiter(data, object, len(data))
    widths = np.array([len(row) if holds_collections([row]) else -1 for row in rows])
    if (is_odd := widths != widths[0]).any():
        reject(name, rows, is_odd, "a key of another length", "give every row the same columns")
    if isinstance(first := rows[0], Mapping):
        is_odd = np.array(
            [not isinstance(row, Mapping) or row.keys() != first.keys() for row in rows]
        )
        if is_odd.any():
            reject(name, rows, is_odd, "a key with other fields", "give every row the same columns")
        return [(str(field), [row[field] for row in rows]) for field in first]
    return [("", list(column)) for column in zip(*rows)]


def _share_a_key(data: Data, y_true: Data) -> bool:
    if not data.keys().isdisjoint(y_true):
        return True
    are_dates = not all(isinstance(key, str) for key in data)  # or the names of columns
    return are_dates and not set(map(as_key, data)).isdisjoint(map(as_key, y_true))


def _unnested(data: Data) -> Data:
    """A column of structs as a table of its fields, and anything else as it is."""
    if is_from(data, "polars", "Series") and is_from(data.dtype, "polars", "Struct"):
        return data.struct.unnest()
    is_arrow = is_from(data, "pyarrow", "Array", "ChunkedArray")
    if is_arrow and is_from(data.type, "pyarrow", "StructType"):
        return {field.name: column for field, column in zip(data.type, data.flatten())}
    return data


def _title(column: Data) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) else ""


def _encode_keys(column: Array | Categorical, levels: list[Label] | None, name: str) -> Coded:
    def of_values(values: Array) -> Coded:
        if values.dtype.kind in "mM":
            return _encode_times(values, name)
        if isinstance(values[0], (datetime.date, np.datetime64)) and _are_of_mixed_types(values):
            values = np.fromiter(map(as_key, values), object, len(values))
        return encode(values, name, fractions=True)

    coded = encode_with(of_values, column)
    levels = levels or _in_order_of_time(coded.classes)
    if levels is None:
        return coded
    seen = set(coded.classes)
    order = [level for level in levels if level in seen]
    return Coded(order, recode(coded, order)) if len(order) == len(seen) else coded


def _are_of_mixed_types(values: Array) -> bool:
    types = set(map(type, values))
    return len(types) > 1 or types == {np.datetime64}


def _in_order_of_time(keys: list[Label]) -> list[Label] | None:
    """Text that spells dates, where its order is certain. ISO text is sorted so already."""
    first = keys[0]
    if not isinstance(first, str) or first.isalpha() or from_iso(first) or not is_date(first):
        return None
    with suppress(ValueError):  # they are keys whatever they spell
        readings = list(read_dates(list(map(str, keys)), "").values())
        if readings and have_one_order(readings):
            return [keys[at] for at in readings[0].moments().argsort(kind="stable")]
    return None


def _encode_times(values: Array, name: str) -> Coded:
    """Keys are Python dates, times or durations, unless those are too coarse to hold them."""
    if (is_missing := np.isnat(values)).any():
        reject(name, values, is_missing, "a missing value", "fill it in")
    ticks, codes = encode(values.astype(np.int64), name)
    times = np.array(ticks).astype(values.dtype)
    if times.dtype.kind == "m" and np.datetime_data(times.dtype)[0] in ("Y", "M"):
        return Coded(list(times), codes)  # Python has no duration in months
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
    keys = ([c.classes[code] for code in c.codes[example].tolist()] for c in columns)
    return Coded(list(zip(*keys)), codes)


def one_per_query(queries: Coded, values: Array, name: str) -> Array:
    """The value that all the rows of each query have."""
    of_query, differs = deviations(queries, values)
    if differs.any():
        key = queries.classes[queries.codes[differs.argmax()]]
        template = (
            "{} differs between the rows of the query {!r}. A query is scored as a whole, so give "
            "all its rows the same value, or add what differs to {query!s} as another column."
        )
        raise ValueError(say(template, Option(name, is_bare=True), key))
    return of_query


def deviations(queries: Coded, values: Array) -> tuple[Array, Array]:
    """The value in one row of each query, and a mask of the rows that have another."""
    of_query = np.empty(len(queries.classes), values.dtype)
    of_query[queries.codes] = values
    return of_query, of_query.take(queries.codes) != values
