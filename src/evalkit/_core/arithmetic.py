"""Small array operations that formulas share. All work along the last axis."""

import math
from collections.abc import Callable
from typing import overload

import numpy as np

from .._base.typing import Array, Numbers

# BLAS threads a longer dot product, and its rounding then depends on the thread count.
_LONGEST_BLAS_DOT = 4096
# A decorator: tiny numbers may round to zero within, even for a caller who has numpy raise on that.
ignoring_underflow = np.errstate(under="ignore")


@overload
def ratio(top: Array, bottom: Numbers) -> Array: ...
@overload
def ratio(top: Numbers, bottom: Numbers) -> Numbers: ...
def ratio(top: Numbers, bottom: Numbers) -> Numbers:
    """`top / bottom`, and NaN without a warning where `bottom` is zero."""
    if isinstance(bottom, np.ndarray):
        return top / np.where(bottom == 0, math.nan, bottom)
    return top / (float(bottom) or math.nan)


def total(values: Numbers) -> Numbers:
    """The sum along the last axis."""
    summed: Numbers = np.add.reduce(values, -1)
    return summed


def dot(first: Array, second: Array) -> Numbers:
    """The sum of products."""
    if first.ndim == second.ndim == 1 and len(first) <= _LONGEST_BLAS_DOT:
        summed: Numbers = first.dot(second)
    else:
        summed = np.einsum("...i,...i->...", first, second)
    return summed


def line_totals(lines: Array) -> Array:
    """`total` of an array with two or more axes, which is always an array."""
    summed: Array = np.add.reduce(lines, -1)
    return summed


def line_dots(first: Array, second: Array) -> Array:
    """`dot` where either side has two or more axes, which is always an array."""
    summed: Array = np.einsum("...i,...i->...", first, second)
    return summed


def per_entry(values: Numbers) -> Array:
    """A total, shaped to broadcast against the entries that it was summed over."""
    return np.asarray(values)[..., None]


def pick(values: Array, at: Array) -> Array:
    """One entry along the last axis for each position in `at`, which spans the leading axes."""
    at = np.reshape(at, (1,) * (values.ndim - np.ndim(at) - 1) + np.shape(at) + (1,))
    return np.take_along_axis(values, at, -1)[..., 0]


def along_lines(table: Array, index: Array) -> Array:
    """Look up each line of `index` in its own line of a table. A single line is quicker."""
    if table.size == table.shape[-1]:
        return table.take(index)
    return np.take_along_axis(table, index, -1)


def sum_by(index: Array, weight: Array, size: int) -> Array:
    """For each of `size` bins, the total weight whose index is that bin, in the weight's dtype."""
    leading = weight.shape[:-1]
    n_tables = math.prod(leading)
    if n_tables != 1:
        index = np.arange(0, n_tables * size, size).reshape(*leading, 1) + index
    sums = np.bincount(index.ravel(), weight.ravel(), n_tables * size)
    return sums.reshape(*leading, size).astype(weight.dtype, copy=False)


def sum_before(values: Array) -> Array:
    """For each entry, the sum of those before it."""
    sums = np.zeros(values.shape)
    np.cumsum(values[..., :-1], -1, out=sums[..., 1:])
    return sums


def sum_after(values: Array) -> Array:
    """For each entry, the sum of those after it: exactly zero when they all are."""
    return sum_before(values[..., ::-1])[..., ::-1]


def weight_outside(weights: Array, inside: Array, tally: Callable[[Array], Array]) -> Array:
    """`weights.sum() - inside` without cancellation, where `inside` is `tally(weights)`.

    `tally` sums the weights over several subsets. Where a subset holds nearly all the weight,
    rounding would swamp the difference. The weights are then peeled into layers coarse enough for
    every sum to be exact, and the exact differences are added up.
    """
    whole = per_entry(total(weights))
    outside: Array = whole - inside
    if weights.dtype.kind != "f" or (outside >= whole / 1024).all():
        return outside
    outside = np.zeros(inside.shape)
    spare_bits = 53 - weights.shape[-1].bit_length()
    while (largest := weights.max()) > 0:
        step = math.ldexp(1, max(math.frexp(largest)[1] - spare_bits, -1074))
        layer = np.floor(weights / step) * step
        outside += per_entry(total(layer)) - tally(layer)
        weights = weights - layer
    return outside


def at_least(scores: Array, threshold: float) -> Array:
    """`scores >= threshold`, without rounding either to the other's type."""
    if scores.dtype.kind == "f":
        return scores >= np.float64(threshold)
    limit = math.ceil(threshold) if math.isfinite(threshold) else threshold
    return (scores.view(np.uint8) if scores.dtype.kind == "b" else scores) >= limit


def effective_rows(weights: Array) -> float:
    """Kish's number of equal rows that would fix a mean as well."""
    return float(total(weights) ** 2 / dot(weights, weights))
