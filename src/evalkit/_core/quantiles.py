"""Weighted quantiles that agree with repeating each row as often as its weight says."""

import math
from typing import NamedTuple

import numpy as np

from .. import _blocks
from .._inputs.weights import Weights
from .._typing import Array
from .arithmetic import sum_after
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
        ends = (
            _select(values, level)
            if self.weights.values is None
            else _weigh(values, self.weights, level)
            for values in self.values
        )
        return np.array([low if low == high else low / 2 + high / 2 for low, high in ends])


def _select(values: Array, level: float) -> tuple[float, float]:
    """Without weights, a partial sort is enough."""
    rank = level * len(values)
    is_split = 0 < round(rank) < len(values) and abs(rank - round(rank)) <= 4 * _EPSILON * rank
    at = round(rank) if is_split else min(max(math.ceil(rank) - 1, 0), len(values) - 1)
    if len(values) > _blocks.SIZE:
        values, at = _narrow(values, at)
    parted = np.partition(values, at)
    return float(parted[:at].max() if is_split else parted[at]), float(parted[at])


def _narrow(values: Array, at: int) -> tuple[Array, int]:
    """Fewer values that still hold ranks `at - 1` and `at`, if a sample brackets them."""
    sample = np.sort(values[:: len(values) // (_blocks.SIZE >> 3)])
    middle, margin = at * len(sample) // len(values), 2 * math.isqrt(len(sample))
    low, high = sample.take([middle - margin, middle + margin], mode="clip")
    is_from_low = values >= low
    n_below = len(values) - int(np.count_nonzero(is_from_low))
    between = values.compress(is_from_low & (values <= high))
    return (between, at - n_below) if n_below < at < n_below + len(between) else (values, at)


def _weigh(values: Array, weights: Weights, level: float) -> tuple[float, float]:
    piece = sort_counts(values, np.zeros(len(values), np.uint8), weights).joined()
    ordered, weight = piece.scores[::-1], piece.negative[::-1]
    below, above = (1 - level) * weight.cumsum(), level * sum_after(weight)
    # The slack is relative, so the scale of the weights cannot decide what counts as a split.
    slack = _EPSILON * min(len(values) + 4, 1 << 16)
    lower = int((below >= above * (1 - slack)).argmax())
    is_split = lower + 1 < len(ordered) and below[lower] <= above[lower] * (1 + slack)
    return float(ordered[lower]), float(ordered[lower + int(is_split)])
