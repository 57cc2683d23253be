"""Interval formulas. Each works on one value or on an array with one for each group."""

import math
from typing import NamedTuple

import numpy as np

from .._core.arithmetic import dot, per_entry, pick, ratio, total
from .._core.finish import Bounds
from .._core.sorted_counts import SortedCounts, Steps
from .._typing import Array, Numbers

# Differences this small, relative to the value, are taken for rounding.
ROUNDING = 1e-12


class Intervals(NamedTuple):
    """NaN marks what the data cannot tell. `variance` is free of small-sample bias."""

    low: Numbers
    high: Numbers
    stderr: Numbers
    variance: Numbers
    n_units: Numbers
    n_undefined: Numbers

    def settled(self, value: Numbers, bounds: Bounds) -> "Intervals":
        """Limits that hold the value and keep within bounds; the bounds where nothing is known."""
        is_unknown = np.isnan(value) | np.isnan(self.low) | np.isnan(self.high)
        low = np.where(is_unknown, bounds[0], np.minimum(np.maximum(self.low, bounds[0]), value))
        high = np.where(is_unknown, bounds[1], np.maximum(np.minimum(self.high, bounds[1]), value))
        return self._replace(low=low, high=high, stderr=np.where(is_unknown, math.nan, self.stderr))


def critical_value(level: float, degrees: Numbers = math.inf) -> Numbers:
    """How many standard errors an interval reaches: Student's t, or the normal's by default."""
    from scipy.special import ndtri, stdtrit

    tail = (1 - level) / 2
    lower: Numbers = ndtri(tail) if degrees is math.inf else stdtrit(np.maximum(degrees, 1), tail)
    return -lower


def wilson(share: Numbers, trials: Numbers, level: float) -> Intervals:
    """Wilson's score interval for a proportion, without continuity correction."""
    z, spread = critical_value(level), share * (1 - share)
    pull = ratio(z * z, trials)
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * spread + pull * pull / 4) / (1 + pull)
    stderr, variance = np.sqrt(ratio(spread, trials)), ratio(spread, np.maximum(trials - 1, 0))
    return Intervals(centre - reach, centre + reach, stderr, variance, trials, 0)


def delong(auc: Numbers, counts: SortedCounts, level: float) -> Intervals:
    """The normal interval from the variance of DeLong, DeLong and Clarke-Pearson (1988)."""
    n_positive, n_negative = counts.positive, counts.negative

    def squares(steps: Steps) -> Array:
        # On average a negative is outranked by `auc` of the positives, a positive by the rest.
        of_negatives, of_positives = steps.outranked()
        of_negatives -= per_entry(auc * n_positive)
        of_positives -= per_entry((1 - auc) * n_negative)
        return np.array(
            [dot(steps.negative, of_negatives**2), dot(steps.positive, of_positives**2)]
        )

    of_negatives, of_positives = np.asarray(counts.add_up(squares))
    variance = placement_variance(of_negatives, of_positives, n_positive, n_negative)
    stderr = np.sqrt(variance)
    reach = critical_value(level) * stderr
    return Intervals(
        auc - reach, auc + reach, stderr, variance, np.minimum(n_positive, n_negative), 0
    )


def placement_variance(
    of_negatives: Numbers, of_positives: Numbers, n_positive: Numbers, n_negative: Numbers
) -> Numbers:
    """DeLong's variance, from each class's sum of squared deviations in rows outranking it."""
    return ratio(
        ratio(of_negatives, n_positive * (n_negative - 1))
        + ratio(of_positives, n_negative * (n_positive - 1)),
        n_positive * n_negative,
    )


def deviations(replicates: Array) -> tuple[Array, Numbers]:
    """The replicates about their mean, with 0 for the undefined, and the number defined."""
    is_defined = ~np.isnan(replicates)
    n_defined = total(is_defined)
    # Measured from one of them, equal replicates deviate by exactly zero.
    origin = pick(replicates, is_defined.argmax(-1))
    shifted = np.where(is_defined, replicates - per_entry(origin), 0.0)
    return (shifted - per_entry(ratio(total(shifted), n_defined))) * is_defined, n_defined


def student(value: Numbers, replicates: Array, n_units: Numbers, level: float) -> Intervals:
    """The symmetric interval from the bootstrap's standard error."""
    centred, n_defined = deviations(replicates)
    spread = ratio(dot(centred, centred), np.maximum(n_defined - 1, 0))
    # The bootstrap's variance is too small by (n - 1) / n, and one unit shows none.
    variance = spread * ratio(n_units, np.where(n_units > 1 + 1e-9, n_units - 1, 0))
    reach = critical_value(level, n_units - 1) * np.sqrt(variance)
    n_undefined = replicates.shape[-1] - n_defined
    return Intervals(value - reach, value + reach, np.sqrt(spread), variance, n_units, n_undefined)


def bca(value: Array, replicates: Array, n_units: Array, level: float) -> Intervals:
    """Efron's bias-corrected and accelerated interval, widened as Student's t is for few units.

    The acceleration is a sixth of the replicates' skewness, which needs no jackknife. Where the
    replicates are too few to reach the tails, or nearly all on one side, the symmetric interval
    stands in.
    """
    from scipy.special import ndtr, ndtri

    symmetric = student(value, replicates, n_units, level)
    centred, n_defined = deviations(replicates)
    standard = centred / per_entry(symmetric.stderr)
    acceleration = np.nan_to_num(dot(standard * standard, standard) / n_defined / 6)
    slack = per_entry(np.where(np.isfinite(value), abs(value) * ROUNDING, 0))
    n_below = total(replicates < per_entry(value) - slack)
    n_up_to = total(replicates <= per_entry(value) + slack)
    bias = ndtri((n_below + n_up_to) / (2 * n_defined))

    reach = critical_value(level, n_units - 1) * np.sqrt(n_units / (n_units - 1))
    shifted = bias + np.stack([-reach, reach])
    shares = ndtr(bias + shifted / np.maximum(1 - acceleration * shifted, 0))
    ranks = np.nan_to_num(shares) * (n_defined + 1)
    ranks = np.stack([np.floor(ranks[0]), np.ceil(ranks[1])]).astype(np.intp)
    low, high = pick(np.sort(replicates)[None], np.clip(ranks, 1, np.maximum(n_defined, 1)) - 1)

    applies = (abs(bias) <= 1) & ((n_defined + 1) * (1 - level) >= 2) & (n_units > 1 + 1e-9)
    return symmetric._replace(
        low=np.where(applies, low, symmetric.low), high=np.where(applies, high, symmetric.high)
    )
