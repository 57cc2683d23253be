"""The past of one series or of many, as the errors of repeating the last season."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.messages import AmbiguousInputError, say
from .._base.typing import Array, Data, Label
from . import ragged
from .containers import as_column, column_names, is_from, to_numpy
from .errors import ArgumentError, is_missing, listing
from .groups import Grouping
from .history_tables import (
    Field,
    KeyRuns,
    holds_dates,
    holds_numbers,
    labels_of,
    runs_of,
    tells_time,
    times_of,
)
from .indicators import holds_collections
from .labels import Coded, encode, positions
from .numbers import as_numbers, checked_range, to_numeric
from .tables import named_columns
from .times import as_ticks, by_series, steps_between

_STORED = frozenset({"naive errors", "columns"})


class NaiveErrors(NamedTuple):
    """For each series, the mean of those errors' sizes and squares. NaN where there are none.

    `columns` has the names of the series, if they were the columns of a table.
    """

    absolute: Array
    squared: Array
    columns: list[str] | None = None

    def stored(self) -> dict[str, object]:
        """As plain data, which `of_outputs` reads in place of the history."""
        errors = np.where(np.isnan(self[:2]), 0.0, self[:2])  # either leaves a series undefined
        return {"naive errors": errors.tolist(), "columns": self.columns}


def places_in_time(times: Array, lengths: Array, season: int, name: str) -> Array | None:
    """Rising numbers that count the steps within each series, or None if none is missing."""
    steps = steps_between(times, lengths, season)
    if steps is None and season > 1:
        raise AmbiguousInputError(
            say(
                "The times in {} have no regular step, so a season of {} has no length; round "
                "them to the step, or to count the season in rows, give the metric {by_position}.",
                name,
                season,
                by_position=True,
            )
        )
    if steps is None or not (steps > 1).any():
        return None
    return np.concatenate([[0], steps.cumsum()])


def naive_errors(
    values: Array, lengths: Array, season: int, places: Array | None = None
) -> NaiveErrors:
    """The errors of repeating the last season, in histories laid end to end, each oldest first.

    A value makes an error only if there is one a season before it. NaN stands for none.
    """

    def of_block(rows: slice, starts: Array, sizes: Array) -> Array:
        own = values[rows].astype(np.float64, copy=False)
        changes, n_first = np.empty(len(own)), np.minimum(sizes, season)
        if places is None:
            np.subtract(own[season:], own[:-season], out=changes[season:])
            changes[:season] = 0
            if len(starts) > 1:
                changes[starts.repeat(n_first) + ragged.places(n_first)] = 0
            n_changes = sizes - n_first
        else:
            wanted = places[rows] - season
            before = places[rows].searchsorted(wanted)
            np.subtract(own, own.take(before), out=changes)
            changes[(places[rows].take(before) != wanted) | (before < starts.repeat(sizes))] = (
                np.nan
            )
            n_changes = sizes
        # Each series begins with a 0. Unlike add, subtract takes the terms in turn, so that every
        # version of numpy gives the bits that a checkpoint holds.
        absolute = np.subtract.reduceat(np.abs(changes, out=changes), starts)
        if math.isnan(absolute.min()):
            is_no_pair = np.isnan(changes)
            n_changes = n_changes - np.add.reduceat(is_no_pair, starts, dtype=np.intp)
            changes[is_no_pair] = 0
            absolute = np.subtract.reduceat(changes, starts)
        squared = np.subtract.reduceat(np.square(changes, out=changes), starts)
        means: Array = np.abs([absolute, squared]) / n_changes
        return means

    errors = np.full((2, len(lengths)), math.nan)
    if len(values):
        filled = slice(None) if np.count_nonzero(lengths) == len(lengths) else lengths > 0
        with np.errstate(all="ignore"):
            errors[:, filled] = by_series(of_block, lengths[filled])
    return NaiveErrors(errors[0], errors[1])


def of_outputs(y_train: Data, season: int, *, by_position: bool) -> NaiveErrors:
    """Of one history, or of one in each column."""
    if isinstance(y_train, Mapping):
        if y_train.keys() != _STORED:
            raise ArgumentError(
                "y_train is a dict of histories; pass each row's key as series too."
            )
        absolute, squared = np.array(y_train["naive errors"], np.float64)
        return NaiveErrors(absolute, squared, y_train["columns"])
    if by_position or type(y_train) in (np.ndarray, list):
        return _of_columns(_as_values(y_train, "y_train"), None, season)
    dated, keys = labels_of(y_train)
    names = column_names(y_train)
    if names is not None and (columns := _columns_of(y_train)):
        dated = [field for field in columns if holds_dates(field[1])] or dated
        values = _other_than(dated, columns)
        keys += [field for field in values if not holds_numbers(field[1])]
        _refuse_panel(keys)
        if keys and len(runs_of(keys).keys.classes) == 1:
            values = _other_than(keys, values)
        if 0 < len(values) < len(columns):
            names = [name for name, _ in values]
            y_train = np.column_stack([_as_values(c, "y_train", is_dated=True) for _, c in values])
    else:
        _refuse_panel(keys)
    numbers = _as_values(y_train, "y_train", is_dated=bool(dated))
    errors = _of_columns(numbers, times_of(dated, "y_train"), season)
    return errors._replace(columns=None if names is None else list(map(str, names)))


def _refuse_panel(keys: Sequence[Field]) -> None:
    if keys and 1 < len(found := runs_of(keys).keys.classes) < len(keys[0][1]):
        raise AmbiguousInputError(
            say(
                "y_train holds {:,} series ({}), which one scale would run together; pass the key "
                "of each row of y_true as {series}, or if it is one series, only its values, as "
                "an array.",
                len(found),
                listing(found, 3),
            )
        )


def _of_columns(values: Array, times: Array | None, season: int) -> NaiveErrors:
    """The columns share their times."""
    n_rows, n_columns = len(values), values.size // len(values)
    places = None
    if times is not None:
        length = np.array([n_rows])
        if not _are_rising(times, length):
            order, times = _in_order_of_time(times, np.zeros(n_rows, np.intp), None)
            values = values[order]
        places = places_in_time(times, length, season, "y_train")
    if places is not None:
        places = np.add.outer(np.arange(n_columns) * (places[-1] + 1), places).ravel()
    return naive_errors(values.ravel("F"), np.full(n_columns, n_rows), season, places)


def of_series(y_train: Data, series: Grouping, season: int, *, by_position: bool) -> NaiveErrors:
    """Of the history of each key, in their order. Those of other keys are not read."""
    keys = series.keys.classes
    is_pandas = is_from(y_train, "pandas", "Series")
    if is_pandas and holds_collections(y_train):
        y_train = dict(y_train.items())
    elif is_pandas and not by_position and (labels := labels_of(y_train)).keys:
        fields = _named_as(series, [*labels.keys, *labels.times]) or labels.keys
        return _of_long_table(y_train, _other_than(fields, labels.times), fields, series, season)
    if (by_key := named_columns(y_train)) is None:
        raise ArgumentError(
            "With series, y_train maps each key to its history; pass a dict, a data frame with a "
            "column for each series, or a long table or panel with a key, a time and a value."
        )
    is_table = not isinstance(y_train, Mapping)
    may_be_long = is_table and not by_position and by_key.keys().isdisjoint(keys)
    if may_be_long and (long := _fields_of_long_table(y_train, series)) is not None:
        return _of_long_table(*long, series, season)
    _require_keys([key for key in keys if key not in by_key], list(by_key))
    if not is_table or by_position:
        return _of_dict(by_key, keys, season, by_position)
    wanted = set(keys)
    others = [field for field in by_key.items() if field[0] not in wanted]
    dated, panel = labels_of(y_train)
    _refuse_panel(panel)
    dated = [field for field in others if holds_dates(field[1])] or dated
    dated = dated or list(filter(tells_time, others))
    columns = [_as_values(by_key[key], f"y_train[{key!r}]", is_dated=True) for key in keys]
    return _of_columns(np.array(columns).T, times_of(dated, "y_train"), season)


def _require_keys(absent: Sequence[Label], known: Sequence[Hashable]) -> None:
    if absent:
        raise ValueError(
            f"y_train has no history for {listing(absent, 3)} in series; its keys are "
            f"{listing(known, 3)}. Add one, which in a dict may be empty."
        )


def _of_dict(
    by_key: Mapping[Data, Data], keys: Sequence[Label], season: int, by_position: bool
) -> NaiveErrors:
    histories, times = [], {}
    for at, key in enumerate(keys):
        given = by_key[key]
        if type(given) is not np.ndarray or given.ndim != 1 or given.dtype.kind not in "biuf":
            given, own = _as_history(given, f"y_train[{key!r}]", by_position)
            if own is not None:
                times[at] = own
        histories.append(given)
    values = np.concatenate(histories, dtype=np.float64)
    if not np.isfinite(values).all():
        for at, (key, history) in enumerate(zip(keys, histories)):
            if len(history):
                _as_values(history, f"y_train[{key!r}]", is_dated=at in times)
    lengths = np.fromiter(map(len, histories), np.intp, len(keys))
    errors = naive_errors(values, lengths, season)
    alike = defaultdict(list)  # dates and numbers have no common scale
    for at, own in times.items():
        alike[own.dtype.kind].append(at)
    for some in alike.values():
        found = _of_rows(
            np.concatenate([histories[at] for at in some], dtype=np.float64),
            np.concatenate([times[at] for at in some]),
            KeyRuns(Coded([keys[at] for at in some], np.arange(len(some))), lengths[some]),
            season,
        )
        errors.absolute[some], errors.squared[some] = found.absolute, found.squared
    return errors


def _as_history(given: Data, name: str, by_position: bool) -> tuple[Array, Array | None]:
    """The values of one series, not yet checked, and any times."""
    if hasattr(given, "__len__") and not len(given):
        return np.empty(0), None
    dated: list[Field] = []
    if not by_position:
        dated = labels_of(given).times
        if len(columns := _columns_of(given)) == 2 and (own := list(filter(tells_time, columns))):
            dated = own[:1]
            ((_, given),) = _other_than(dated, columns)
    if dated:
        given = _with_nan(given, name)
    return to_numeric(as_column(given, name), name), times_of(dated, name)


def _fields_of_long_table(
    table: Data, series: Grouping
) -> tuple[Data, list[Field], list[Field]] | None:
    """The values, the times and the keys of a table that has a row for each series and time."""
    columns, (dated, keys) = _columns_of(table), labels_of(table)
    keys = _named_as(series, [*keys, *dated, *columns]) or keys
    others = _other_than(keys, columns)
    dated = [field for field in others if holds_dates(field[1])] or _other_than(keys, dated)
    dated = dated or list(filter(tells_time, others))
    others = _other_than(dated, others)
    values = [field for field in others if holds_numbers(field[1])]
    if not (keys := keys or _other_than(values, others)):
        wanted = set(series.keys.classes)
        keys = [field for field in values if wanted <= set(as_column(field[1], "y_train").tolist())]
        if len(keys) != 1 or not dated:
            return None
        values = _other_than(keys, values)
    if len(values) != 1:
        raise AmbiguousInputError(
            f"y_train is a long table with the columns {listing([name for name, _ in columns])}; "
            "select only the key, the time and the value."
        )
    return values[0][1], dated, keys


def _named_as(series: Grouping, fields: Sequence[Field]) -> list[Field]:
    """The fields that have the names of the columns of `series`, in their order, if all do."""
    by_name = {str(field[0]): field for field in fields}
    return [by_name[name] for name in series.names] if by_name.keys() >= {*series.names} else []


def _of_long_table(
    column: Data, dated: list[Field], fields: list[Field], series: Grouping, season: int
) -> NaiveErrors:
    (own, sizes), keys = runs_of(fields), series.keys.classes
    codes = own.codes
    if own.classes != keys:
        known = set(own.classes)
        _require_keys([key for key in keys if key not in known], own.classes)
        codes = np.array(positions(own.classes, keys)).take(codes)
    values, times = _as_values(column, "y_train", is_dated=bool(dated)), times_of(dated, "y_train")
    times = np.arange(len(values)) if times is None else times
    if len(keys) < len(own.classes):
        is_wanted = codes >= 0
        rows = is_wanted if sizes is None else is_wanted.repeat(sizes)
        values, times, codes = values[rows], times[rows], codes[is_wanted]
        sizes = None if sizes is None else sizes[is_wanted]
    return _of_rows(values, times, KeyRuns(Coded(keys, codes), sizes), season, is_dated=bool(dated))


def _of_rows(
    values: Array, times: Array, runs: KeyRuns, season: int, *, is_dated: bool = True
) -> NaiveErrors:
    """Rows in any order. Unless `is_dated`, the times only put them in order."""
    (keys, codes), lengths = runs
    by_key: Array | slice = slice(None)
    if lengths is not None and len(codes) == len(keys) and _are_rising(times, lengths):
        by_key = codes.argsort()
    else:
        codes = codes if lengths is None else codes.repeat(lengths)
        order, times = _in_order_of_time(times, codes, keys)
        values, lengths = values[order], np.bincount(codes, minlength=len(keys))
    places = places_in_time(times, lengths, season, "y_train") if is_dated else None
    errors = naive_errors(values, lengths, season, places)
    return NaiveErrors(errors.absolute[by_key], errors.squared[by_key])


def _are_rising(times: Array, lengths: Array) -> bool:
    """Whether they rise within each series."""
    ticks = as_ticks(times)
    rises = ticks[1:] > ticks[:-1]
    rises[lengths[:-1].cumsum() - 1] = True
    return bool(rises.all())


def _sorted_rows(ticks: Array, codes: Array) -> Array:
    """`np.lexsort((ticks, codes))`. On many rows, a bare sort of all three is far faster."""
    if len(ticks) > blocks.SIZE >> 4 and (last := int(codes.max())):
        moments, ranks = encode(ticks, "y_train", fractions=True)
        bits = len(ticks).bit_length()
        if (last + 1) * len(moments) < 1 << (63 - bits):
            keys = np.multiply(codes, len(moments), dtype=np.int64)
            keys += ranks
            keys <<= bits
            keys |= np.arange(len(keys))
            keys.sort()
            keys &= (1 << bits) - 1
            return keys
    return np.lexsort((ticks, codes))


def _in_order_of_time(
    times: Array, codes: Array, keys: Sequence[Label] | None
) -> tuple[Array, Array]:
    """The rows by series and then by time, and those times, which must not repeat within one."""
    order = _sorted_rows(as_ticks(times), codes)
    times = times.take(order)
    tied = np.flatnonzero(times[1:] == times[:-1])
    if len(repeats := tied[codes[order[tied]] == codes[order[tied + 1]]]):
        at = repeats[0]
        raise AmbiguousInputError(
            say(
                "y_train has the time {} more than once{}, so it has no one order. If it holds "
                "several series, give it their keys and pass {series}; if its rows are one "
                "series, oldest first, pass {by_position}.",
                times[at],
                "" if keys is None else f" for {keys[codes[order[at]]]!r}",
                by_position=True,
            )
        )
    return order, times


def _columns_of(table: Data) -> list[Field]:
    if is_from(table, "pandas", "DataFrame"):
        return list(table.items())
    return list((named_columns(table) or {}).items())


def _other_than(taken: Sequence[Field], fields: Sequence[Field]) -> list[Field]:
    return [field for field in fields if not any(field is other for other in taken)]


def _as_values(given: Data, name: str, *, is_dated: bool = False) -> Array:
    """Checked numbers. NaN marks a step without a value, where dates or other columns show it."""
    is_wide = math.prod(getattr(given, "shape", ())[1:]) > 1
    values = as_numbers(_with_nan(given, name) if is_dated or is_wide else given, name)
    if not np.isfinite(values).all():
        has_gaps = is_dated or values.ndim > 1
        checked_range(np.where(np.isnan(values), 0, values) if has_gaps else values, name)
    return values


def _with_nan(given: Data, name: str) -> Array:
    """With NaN for None and pandas.NA."""
    values = to_numpy(given, name)
    if values.dtype != object:
        return values
    return np.where(np.asarray(np.frompyfunc(is_missing, 1, 1)(values), bool), math.nan, values)
