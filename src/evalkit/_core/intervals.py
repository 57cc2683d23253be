"""Interval formulas. Each works on one value or on an array with one for each group."""

import math
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Numbers
from .arithmetic import dot, per_entry, pick, ratio, total
from .finish import Bounds

# Differences this small, relative to the value, are taken for rounding.
ROUNDING = 1e-12
# With fewer rows or clusters than this, in all or in a class, resamples show too little.
FEW = 10
# A bias that goes as 1 / sqrt(n), over how far the resamples lie from the value: a resample is
# worth about half the rows.
ROOT_BIAS = 1 / (2**0.5 - 1)
STEP = 1e-6  # relative, for a slope by central differences
# An effective number of units up to this is a single unit, but for rounding.
_ONE_UNIT = 1 + 1e-9
_GREATEST_EXPONENT = 100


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

    def negated(self) -> "Intervals":
        return self._replace(low=-self.high, high=-self.low)

    def stretched(self, factor: float, shift: float = 0.0) -> "Intervals":
        """The intervals of the value times a positive factor, plus a shift."""
        low, high = factor * self.low + shift, factor * self.high + shift
        return Intervals(low, high, factor * self.stderr, factor**2 * self.variance, *self[4:])

    def widened(self, other: "Intervals", where: Array | bool = True) -> "Intervals":
        """The outer limits of the two, in the groups that are marked."""
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        is_known = where & ~np.isnan(self.low)
        return self._replace(
            low=np.where(is_known, low, self.low), high=np.where(is_known, high, self.high)
        )


def unknown(n_units: Numbers, n_undefined: Numbers = 0) -> Intervals:
    """Intervals of which the data tells nothing."""
    return Intervals(math.nan, math.nan, math.nan, math.nan, n_units, n_undefined)


def unanimous_p_value(n_units: Numbers) -> Numbers:
    """For a difference without any spread: how often signs at random would all point one way."""
    chance: Numbers = np.minimum(1.0, 2.0 ** (1 - n_units))
    return chance


def critical_value(level: float, degrees: Numbers = math.inf) -> Numbers:
    """How many standard errors an interval reaches: Student's t, or the normal's by default."""
    from scipy.special import ndtri, stdtrit

    tail = (1 - level) / 2
    lower: Numbers = ndtri(tail) if degrees is math.inf else stdtrit(np.maximum(degrees, 1), tail)
    return -lower


def wilson(share: Numbers, trials: Numbers, level: float) -> Intervals:
    """Wilson's score interval for a proportion, without continuity correction."""
    low, high = wilson_limits(share, trials, critical_value(level))
    spread = share * (1 - share)
    stderr, variance = np.sqrt(ratio(spread, trials)), ratio(spread, np.maximum(trials - 1, 0))
    return Intervals(low, high, stderr, variance, trials, 0)


def wilson_limits(share: Numbers, trials: Numbers, z: Numbers) -> tuple[Numbers, Numbers]:
    """The limits of Wilson's interval, at `z` standard errors."""
    pull = ratio(z * z, trials)
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * (share * (1 - share)) + pull * pull / 4) / (1 + pull)
    return centre - reach, centre + reach


def about_their_mean(replicates: Array) -> tuple[Array, Numbers]:
    """The replicates about their mean, with 0 for the undefined, and the number defined."""
    is_defined = ~np.isnan(replicates)
    n_defined = total(is_defined)
    # Measured from one of them, equal replicates deviate by exactly zero.
    origin = pick(replicates, is_defined.argmax(-1))
    shifted = np.where(is_defined, replicates - per_entry(origin), 0.0)
    return (shifted - per_entry(ratio(total(shifted), n_defined))) * is_defined, n_defined


def student(value: Numbers, replicates: Array, n_units: Numbers, level: float) -> Intervals:
    """The symmetric interval from the bootstrap's standard error."""
    centred, n_defined = about_their_mean(replicates)
    spread = ratio(dot(centred, centred), np.maximum(n_defined - 1, 0))
    found = symmetric(value, spread, n_units, level)
    return found._replace(n_undefined=replicates.shape[-1] - n_defined)


def symmetric(value: Numbers, spread: Numbers, n_units: Numbers, level: float) -> Intervals:
    """Student's interval, from the variance that resampling the units gives or would give."""
    # That variance is too small by (n - 1) / n, and one unit shows none.
    variance = spread * ratio(n_units, np.where(n_units > _ONE_UNIT, n_units - 1, 0))
    reach = critical_value(level, n_units - 1) * np.sqrt(variance)
    return Intervals(value - reach, value + reach, np.sqrt(spread), variance, n_units, 0)


def limits_within(value: Array, reach: Numbers, bounds: Bounds) -> Array:
    """The limits of value ± reach, taken on a scale that has no bounds.

    That is the logit between two bounds, and the logarithm of the distance from a single one.
    """
    below, above = 1 / (value - bounds[0]), 1 / (bounds[1] - value)
    moves = np.array([[-1], [1]]) * reach
    growth = np.clip(moves * (below + above), -_GREATEST_EXPONENT, _GREATEST_EXPONENT)
    curved = ratio(np.expm1(growth), below + above * np.exp(growth))
    limits: Array = value + np.where(below + above == 0, moves, curved)
    return limits


def acceleration_of(squares: Numbers, cubes: Numbers) -> Array:
    """How fast the standard error grows with the value, from the sums of the slopes' powers."""
    return np.asarray(np.nan_to_num(ratio(cubes, 6 * squares**1.5)))


def jackknife_acceleration(left_out: Array, times: Array) -> Array:
    """The acceleration from the values without each block, each counted `times` times."""
    times = times * np.isfinite(left_out)
    origin = per_entry(pick(left_out, times.argmax(-1)))
    slopes = np.where(times > 0, origin - left_out, 0.0)
    slopes -= per_entry(ratio(dot(slopes, times), total(times)))
    slopes = ratio(slopes, abs(slopes).max(-1, keepdims=True))
    return acceleration_of(dot(slopes**2, times), dot(slopes**3, times))


def bca(
    value: Array, replicates: Array, acceleration: Array, n_units: Array, level: float
) -> Intervals:
    """Efron's bias-corrected and accelerated interval, widened as Student's t is for few units.

    Where the replicates are too few to reach the tails, or nearly all on one side, the symmetric
    interval stands in.
    """
    from scipy.special import ndtr, ndtri

    plain = student(value, replicates, n_units, level)
    n_defined = replicates.shape[-1] - plain.n_undefined
    slack = per_entry(np.where(np.isfinite(value), abs(value) * ROUNDING, 0))
    n_below = total(replicates < per_entry(value) - slack)
    n_up_to = total(replicates <= per_entry(value) + slack)
    bias = ndtri((n_below + n_up_to) / (2 * n_defined))

    reach = critical_value(level, n_units - 1) * np.sqrt(n_units / (n_units - 1))
    shifted = bias + np.stack([-reach, reach])
    shares = ndtr(bias + shifted / np.maximum(1 - acceleration * shifted, 0))
    low, high = _outer_quantiles(replicates, n_defined, np.nan_to_num(shares))

    applies = (abs(bias) <= 1) & _reach_the_tails(n_defined, level) & (n_units > _ONE_UNIT)
    return plain._replace(
        low=np.where(applies, low, plain.low), high=np.where(applies, high, plain.high)
    )


def percentile(value: Array, draws: Array, n_units: Array, level: float) -> Intervals:
    """The quantiles of the draws, or the symmetric interval if they are too few to reach them."""
    plain = student(value, draws, n_units, level)
    if not _reach_the_tails(draws.shape[-1], level):
        return plain
    shares = np.array([[1 - level], [1 + level]]) / 2
    low, high = _outer_quantiles(draws, draws.shape[-1] - plain.n_undefined, shares)
    return plain._replace(low=low, high=high)


def _reach_the_tails(n_draws: Numbers, level: float) -> Array | bool:
    """Whether so many draws leave at least one in each tail."""
    return (n_draws + 1) * (1 - level) >= 2


def _outer_quantiles(draws: Array, n_defined: Numbers, shares: Array) -> Array:
    ranks = shares * (n_defined + 1)
    ranks = np.stack([np.floor(ranks[0]), np.ceil(ranks[1])]).astype(np.intp)
    return pick(np.sort(draws)[None], np.clip(ranks, 1, np.maximum(n_defined, 1)) - 1)


def gamma_limit(mean: Numbers, variance: Numbers, tail: Numbers, *, is_upper: bool) -> Array:
    """Where the gamma distribution with these moments leaves this much in one tail."""
    from scipy.special import gammainccinv, gammaincinv

    scale, inverse = ratio(variance, mean), gammainccinv if is_upper else gammaincinv
    return np.where(variance == 0, mean, inverse(ratio(mean, scale), tail) * scale)


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment, which bounds the chance of any false alarm among the tests.

    A test that could not be made is NaN, and no chance of one.
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted = np.full(len(p_values), math.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted
