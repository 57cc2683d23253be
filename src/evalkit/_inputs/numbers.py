"""Numeric columns: scores, probabilities and regression values."""

import math
import numbers
import sys
from typing import SupportsFloat, TypeGuard

import numpy as np

from .._base.blocks import extremes
from .._base.typing import Array, Data, Label
from .containers import as_array, flatten_column, is_plain_vector
from .errors import is_missing, reject


def as_numbers(data: Data, name: str) -> Array:
    """A vector or matrix of numbers in their own dtype, not yet checked for NaN."""
    if is_plain_vector(data):
        vector: Array = data
        return vector
    return flatten_column(to_numeric(as_array(data, name), name))


def to_numeric(array: Array, name: str, lengths: Array | None = None) -> Array:
    """`array` with a boolean, integer or float dtype."""
    kind = array.dtype.kind
    if kind in "biuf":
        return array if array.itemsize <= 8 else array.astype(np.float64)
    types: set[type]
    if kind != "O":
        array, types = array.astype(object), {object}
    else:
        types = {*map(type, array.flat)}
    if all(issubclass(found, (numbers.Integral, np.bool_)) for found in types):
        integers = np.asarray(np.frompyfunc(int, 1, 1)(array))
        low, high = integers.min(), integers.max()
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return np.array(integers, dtype)
    if not all(map(is_real_type, types)):
        bad = [kind != "O" or not is_real_type(type(v)) or is_missing(v) for v in array.flat]
        problem = "a value that is not a real number"
        remedy = "convert it to floats"
        if len(types) > 1 and str in types:
            remedy += ", or if these are labels, convert all of both sides to strings"
        reject(name, array, np.array(bad), problem, remedy, lengths)
    try:
        return array.astype(np.float64)
    except OverflowError:
        is_huge = np.array([abs(value) > sys.float_info.max for value in array.flat])
        reject(name, array, is_huge, "a number too large for a float", "rescale it", lengths)


def is_real_type(kind: type) -> bool:
    """Whether instances are real numbers; Decimal is a Number that is not registered as Real."""
    return issubclass(kind, (numbers.Real, np.bool_)) or (
        issubclass(kind, numbers.Number) and not issubclass(kind, numbers.Complex)
    )


def is_real(value: Label) -> TypeGuard[float]:
    """Whether a label is a real number of any type, and so does arithmetic as a float does."""
    return is_real_type(type(value))


def as_number(label: Label) -> float:
    """A label that is known to be a number."""
    if isinstance(label, (int, float)):
        return label
    assert isinstance(label, SupportsFloat)
    return float(label)


def checked_range(values: Array, name: str, *, infinite: bool = False) -> tuple[float, float]:
    """The least and greatest value. NaN is refused, and so is infinity unless allowed."""
    low, high = extremes(values)
    if low != low or not (infinite or (-math.inf < low and high < math.inf)):
        bad = np.isnan(values) if infinite else ~np.isfinite(values)
        reject(name, values, bad, "an infinite value", "replace it with a finite one")
    return low, high


def check_above(values: Array, name: str, limit: float, purpose: str, *, or_equal: bool) -> None:
    """Require values above `limit`, or equal to it if allowed."""
    low = values.min()
    if not (low >= limit if or_equal else low > limit):
        checked_range(values, name)
        bad = values < limit if or_equal else values <= limit
        wanted = f"of {limit} or more" if or_equal else f"above {limit}"
        remedy = f"{purpose} needs values {wanted}, so clip them or choose another metric"
        reject(name, values, bad, "a value out of range", remedy)
