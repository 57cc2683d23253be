"""A training and a test table, whose columns are coded so that equal values get equal codes."""

import datetime
import itertools
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Data
from .containers import EXACT_INTEGERS, is_sparse, to_numpy
from .errors import ArgumentError, is_missing, listing
from .labels import starts_run
from .numbers import is_real_type, to_numeric
from .tables import check_distinct_columns, length_of, named_columns
from .times import as_moment
from .zones import without_zone

MISSING = 0
_FEWEST_NAMES = 20  # in fewer rows, any column may happen to have no repeats
_KINDS = {"M": "dates", "m": "durations", "O": "text"}


class FeatureTable:
    """Columns by name, or by number for an array."""

    def __init__(self, data: Data, name: str) -> None:
        if is_sparse(data):
            raise ArgumentError(f"{name} is sparse; pass the table that it was made from.")
        check_distinct_columns(data, name)
        self.name, self.n_rows = name, length_of(data, name)
        if not self.n_rows:
            raise ValueError(f"{name} is empty; pass a table with at least one row.")
        named = _record_columns(data) or named_columns(data)
        self.is_named = named is not None or bool(getattr(getattr(data, "dtype", 0), "names", 0))
        self.columns: dict[Hashable, Data] = _array_columns(data, name) if named is None else named

    def column(self, key: Hashable, option: str) -> Data:
        """The column that an option names."""
        if key not in self.columns:
            raise ValueError(
                f"{option} is {key!r}, but {self.name} has the columns "
                f"{listing(list(self.columns), 20)}; name one of them, or add it."
            )
        return self.columns[key]


def _record_columns(data: Data) -> dict[Hashable, Data] | None:
    """Of a list with a dict for each row. A key that a row lacks is a missing value."""
    if not (isinstance(data, (list, tuple)) and all(isinstance(row, Mapping) for row in data)):
        return None
    keys = dict.fromkeys(itertools.chain.from_iterable(data))
    return {key: [row.get(key) for row in data] for key in keys}


def _array_columns(data: Data, name: str) -> dict[Hashable, Data]:
    array = np.array(data, object) if isinstance(data, (list, tuple)) else to_numpy(data, name)
    if array.dtype.names:
        return {field: array[field] for field in array.dtype.names}
    return dict(enumerate(array.reshape(len(array), -1).T))


class Codes(NamedTuple):
    """Row i holds `values[code - 1]`, or nothing for code 0. Numbers and dates are in order."""

    train: Array
    test: Array
    values: Array

    @property
    def is_number(self) -> bool:
        return self.values.dtype.kind in "biuf"

    def counts(self) -> Array:
        """How many training rows have each code."""
        return np.bincount(self.train, minlength=len(self.values) + 1)

    def value(self, code: int) -> Hashable:
        """The value behind a code, for a message."""
        value: Hashable = self.values.item(code - 1)
        return value


def code_column(train: Data, test: Data, name: Hashable) -> Codes:
    """Code a column of both tables; `test` is None for one that only `train` has."""
    sides = [present_values(side, name) for side in (train, test) if side is not None]
    values, codes = _code(_joined([values for values, _ in sides if len(values)], name))
    is_present = np.concatenate([marks for _, marks in sides])
    if not is_present.all():
        codes, found = np.full(len(is_present), MISSING, codes.dtype), codes
        codes[is_present] = found
    return Codes(codes[: len(sides[0][1])], codes[len(sides[0][1]) :], values)


def present_values(column: Data, name: Hashable) -> tuple[Array, Array]:
    """The values that are not missing, as numbers or dates if they all are, and a mask of them."""
    if isinstance(column, (list, tuple)):
        values = np.fromiter(column, object, len(column))
    else:
        values = to_numpy(without_zone(column), f"The column {name!r}")
    if values.ndim > 1:
        values = np.fromiter(values.tolist(), object, len(values))
    became_floats = values.dtype.kind == "f" and "int" in _own_type(column)  # to hold NaN
    if became_floats and np.fmax.reduce(abs(values)) >= EXACT_INTEGERS:
        exact = column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()
        values = np.fromiter(exact, object, len(exact))
    if values.dtype.kind in "biufmM":
        is_present = values == values
        return (values if is_present.all() else values[is_present]), is_present
    distinct, codes = _code_objects(values)
    is_known = np.array([isinstance(v, (str, tuple)) or not is_missing(v) for v in distinct])
    distinct, is_present = _typed(distinct[is_known]), is_known[codes - 1]
    return distinct[(is_known.cumsum() - 1)[codes[is_present] - 1]], is_present


def _own_type(column: Data) -> str:
    return str(getattr(column, "dtype", getattr(column, "type", ""))).lower()


def _typed(objects: Array) -> Array:
    types = set(map(type, objects))
    if types and all(map(is_real_type, types)):
        return to_numeric(objects, "a column")
    for family in (datetime.date, datetime.timedelta):
        if types and all(issubclass(found, family) for found in types):
            return np.array([as_moment(value) for value in objects])
    return objects


def _joined(sides: list[Array], name: Hashable) -> Array:
    kinds = [_KINDS.get(side.dtype.kind, "numbers") for side in sides]
    if len(set(kinds)) > 1:
        is_mixed = any(s.dtype == object and not all(type(v) is str for v in s) for s in sides)
        if not is_mixed:
            raise ValueError(
                f"The column {name!r} holds {kinds[0]} in train but {kinds[1]} in test, and these "
                "can never be equal; convert both to the same type."
            )
        return np.concatenate(sides, dtype=object)
    if floats := [side.dtype for side in sides if side.dtype.kind == "f"]:
        # A table that was saved in float32 can match the other only at that precision.
        with np.errstate(over="ignore"):
            return np.concatenate(sides, dtype=min(floats), casting="unsafe")
    if {side.dtype.kind for side in sides} == {"i", "u"}:
        return _typed(np.concatenate(sides, dtype=object))
    return np.concatenate(sides) if sides else np.empty(0)


def _code(values: Array) -> tuple[Array, Array]:
    if values.dtype == object:
        return _code_objects(values)
    order = values.argsort()
    ordered = values[order]
    is_first = starts_run(ordered)
    codes = np.empty(len(values), np.min_scalar_type(-len(values) - 1))
    codes[order] = is_first.cumsum()
    return ordered[is_first], codes


def _code_objects(values: Array) -> tuple[Array, Array]:
    seen: dict[Hashable, int] = defaultdict(itertools.count(1).__next__)
    try:
        codes = np.fromiter(map(seen.__getitem__, values.tolist()), np.intp, len(values))
    except TypeError:
        return _code_objects(np.fromiter(map(_hashable, values), object, len(values)))
    return np.fromiter(seen, object, len(seen)), codes


def _hashable(value: object) -> Hashable:
    """A cell that holds a list, an array or a dict, as something equal to its like."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, (list, tuple, np.ndarray)):
        return tuple(map(_hashable, value))
    return None if is_missing(value) else value if isinstance(value, Hashable) else repr(value)


def is_identifier(column: Codes) -> bool:
    """Whether each training row has its own text or whole number, as with a row's name."""
    counts, values = column.counts(), column.values
    if counts[MISSING] or counts.max() > 1 or len(column.train) < _FEWEST_NAMES:
        return False
    if values.dtype.kind == "f":
        return bool((values == np.floor(values)).all())
    return values.dtype.kind in "iuO"
