"""Closed-form intervals for the mean and the median of each row's loss."""

import math

import numpy as np

from .._base.typing import Array, Numbers
from .._core.arithmetic import dot, per_entry, ratio, total
from .._core.intervals import STEP, Intervals, critical_value, gamma_limit, symmetric
from .._core.parts.resampling import Sampler, Spread
from .._core.parts.summaries import term_of
from .._core.quantiles import Sample, SortedSample
from .._core.sums import Sums
from .._engine.jobs import BuiltInJob


def loss_spread(job: BuiltInJob, sums: Sums, sampler: Sampler) -> Spread:
    """How the units' losses differ, in multiples of the mean loss, so that no square overflows."""

    def measure() -> Spread:
        term, mean = term_of(job.plan, job.rows, sampler.bundle), np.reshape(sums.mean(), (-1, 1))

        def excess(block: slice) -> Array:
            shares: Array = term(block).reshape(len(mean), -1) - mean
            return np.divide(shares, np.where(mean > 0, mean, 1), out=shares)

        return sampler.spread(excess)

    return sampler.bundle.once((job, sampler, "losses"), measure)


def gamma(job: BuiltInJob, sums: Sums, sampler: Sampler, level: float) -> Intervals:
    """The limits of a gamma distribution with the mean's own moments, after Fay and Feuer (1997).

    Rare large losses are missing from a sample more often than not. So for the upper limit the
    unit that raises the mean most does so twice.
    """
    from scipy.special import ndtr

    plan, bundle, spread = job.plan, sampler.bundle, loss_spread(job, sums, sampler)
    mean, weight, n_units = np.ravel(sums.mean()), total(sampler.unit_weights), sampler.n_units()
    plain = symmetric(1.0, spread.squares / weight**2, n_units, level)
    tail = ndtr(-critical_value(level, n_units - 1))
    low = gamma_limit(1.0, plain.variance, tail, is_upper=False)

    added = spread.greatest / weight
    variance = symmetric(1.0, spread.squares / weight**2 + added**2, n_units, level).variance
    high = gamma_limit(1 + added, variance, tail, is_upper=True)

    def value_at(times: Numbers) -> Array:
        moved = Sums(weight, np.expand_dims(mean * weight * times, 0), bundle.unit)
        value = np.reshape(plan.finish(moved), -1)
        return -value if plan.is_negated else value

    slope = (value_at(1 + STEP) - value_at(1 - STEP)) / (2 * STEP)
    stderr, variance = plain.stderr * abs(slope), plain.variance * slope**2
    ends = value_at(low), value_at(high)  # a row metric's value may fall as its mean rises
    return Intervals(np.minimum(*ends), np.maximum(*ends), stderr, variance, n_units, 0)


def order(sample: Sample | SortedSample, n_rows: Array, level: float) -> Intervals:
    """The two losses that hold the median between them, whatever their distribution."""
    from scipy.special import bdtrik

    rank = np.floor(np.nan_to_num(bdtrik((1 - level) / 2, n_rows, 0.5)))
    rank += 0.5**n_rows <= (1 - level) / 2  # with fewer rows, not even the ends are enough
    share = (rank - 0.5) / n_rows
    return _between(sample, np.where(rank > 0, share, math.nan), n_rows, level)


def woodruff(
    job: BuiltInJob, median: Array, sample: Sample | SortedSample, sampler: Sampler, level: float
) -> Intervals:
    """The median's limits under weights or clusters, from the share below it (Woodruff 1952)."""
    weights, n_units = sampler.bundle.row_weights, sampler.n_units()
    is_below = sampler.bundle.gather(job.summary.values[0]) <= per_entry(median)
    weight = per_entry(total(weights))
    share = per_entry(dot(is_below, weights)) / weight
    spread = sampler.spread(lambda block: (is_below[:, block] - share) / weight)
    lower = np.maximum(symmetric(0.5, spread.squares, n_units, level).low, 0)
    return _between(sample, lower, n_units, level)


def _between(
    sample: Sample | SortedSample, share: Array, n_units: Array, level: float
) -> Intervals:
    """The losses that leave this share of the weight on either side. It is NaN where unknown."""
    known = np.nan_to_num(share)
    if isinstance(sample, Sample):
        ends = [sample.quantile(at) for at in (known.item(), 1 - known.item())]
    else:
        ends = [sample.quantile(per_entry(at)) for at in (known, 1 - known)]
    low, high = np.where(np.isnan(share), math.nan, np.reshape(ends, (2, -1)))
    stderr = ratio(high - low, 2 * critical_value(level))
    return Intervals(low, high, stderr, stderr**2, n_units, 0)
