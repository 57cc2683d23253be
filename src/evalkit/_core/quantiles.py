"""Weighted quantiles that agree with repeating each row as often as its weight says."""

import math
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.typing import Array, Numbers
from .._inputs.weights import Weights
from .arithmetic import pick, sum_after
from .sorting import sort_counts

_EPSILON = math.ulp(1.0)


class Sample(NamedTuple):
    """The values themselves, as outputs by rows: no smaller summary fixes a quantile."""

    values: Array
    weights: Weights

    def quantile(self, level: float) -> Array:
        """Per output, the lowest value with `level` of the weight at or below it.

        Where the weight splits exactly between two values, the result is their midpoint.
        """
        if self.weights.values is None:
            return np.array([_midpoint(*_select(values, level)) for values in self.values])
        return np.array([_sort(values, self.weights).quantile(level) for values in self.values])


class SortedSample(NamedTuple):
    """Ascending values and their weights, which may be zero, out of `n_rows` rows."""

    ordered: Array
    weight: Array
    n_rows: int

    def quantile(self, level: Numbers) -> Array:
        """As for `Sample`, along the last axis. Each line may have a level of its own."""
        below, above = (1 - level) * self.weight.cumsum(-1), level * sum_after(self.weight)
        # The slack is relative, so the scale of the weights cannot decide what counts as a split.
        slack = _EPSILON * min(self.n_rows + 4, 1 << 16)
        lower = ((below >= above * (1 - slack)) & (self.weight > 0)).argmax(-1)
        upper = np.maximum((below > above * (1 + slack)).argmax(-1), lower)
        return _midpoint(pick(self.ordered, lower), pick(self.ordered, upper))


def _midpoint(low: Numbers, high: Numbers) -> Array:
    return np.where(low == high, low, low / 2 + high / 2)


def _select(values: Array, level: float) -> tuple[float, float]:
    """The values on either side of an unweighted quantile, for which a partial sort is enough."""
    rank = level * len(values)
    is_split = 0 < round(rank) < len(values) and abs(rank - round(rank)) <= 4 * _EPSILON * rank
    at = round(rank) if is_split else min(max(math.ceil(rank) - 1, 0), len(values) - 1)
    if len(values) > blocks.SIZE:
        values, at = _narrow(values, at)
    partitioned = np.partition(values, at)
    return float(partitioned[:at].max() if is_split else partitioned[at]), float(partitioned[at])


def _narrow(values: Array, at: int) -> tuple[Array, int]:
    """Fewer values that still hold ranks `at - 1` and `at`, if a sample brackets them."""
    sample = np.sort(values[:: len(values) // (blocks.SIZE >> 3)])
    middle, margin = at * len(sample) // len(values), 2 * math.isqrt(len(sample))
    low, high = sample.take([middle - margin, middle + margin], mode="clip")
    is_from_low = values >= low
    n_below = len(values) - int(np.count_nonzero(is_from_low))
    between = values.compress(is_from_low & (values <= high))
    return (between, at - n_below) if n_below < at < n_below + len(between) else (values, at)


def _sort(values: Array, weights: Weights) -> SortedSample:
    piece = sort_counts(values, np.zeros(len(values), np.uint8), weights).joined()
    return SortedSample(piece.scores[::-1], piece.negative[::-1], len(values))
