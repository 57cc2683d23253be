"""Intervals of what follows from a count of events, which hold for a few events too."""

import numpy as np

from .._base.typing import Array
from .._core.arithmetic import ratio, total
from .._core.finish import ShiftOfOdds, TimesExpected
from .._core.intervals import ROUNDING, Intervals, critical_value, symmetric, wilson_limits
from .._core.parts.resampling import Sampler, Spread
from .influence import degrees_of


def trials_of(share: Array, variance: Array, otherwise: Array) -> Array:
    """As many plain rows as would give a share this variance (Korn and Graubard 1998)."""
    binomial = share * (1 - share)
    return np.where(
        (binomial > ROUNDING * share) & (variance > 0), ratio(binomial, variance), otherwise
    )


def of_events(
    statistic: TimesExpected | ShiftOfOdds,
    value: Array,
    summary: object,
    spread: Spread,
    sampler: Sampler,
    level: float,
) -> Intervals:
    """Wilson's limits of a ratio, or Student's of log odds, from the `spread` of its influence."""
    n_units, weights = sampler.n_units(), sampler.bundle.row_weights
    plain = symmetric(value, spread.squares, n_units, level)
    t = critical_value(level, degrees_of(spread, n_units))
    lightest = weights.min(-1, where=weights > 0, initial=np.inf) / total(weights)

    def variance_of_share(slope: Array, of_a_row: Array) -> Array:
        # Sure predictions may all have come true by luck, so a few surprises are allowed for.
        least = lightest * np.minimum(of_a_row, lightest * critical_value(level) ** 2)
        variance: Array = np.maximum(plain.variance * slope**2, least)
        return variance

    if isinstance(statistic, ShiftOfOdds):
        of_a_row = np.ravel(statistic.variance(summary))
        reach = t * np.sqrt(variance_of_share(of_a_row, of_a_row)) / of_a_row
        return plain._replace(low=value - reach, high=value + reach)
    share, expected = np.reshape(statistic.shares(summary), (2, -1))
    share = np.minimum(share, 1)
    variance = variance_of_share(expected, share * (1 - share))
    trials = np.where(np.isnan(variance), np.nan, trials_of(share, variance, n_units))
    # Wilson's limits end where every row has the event, but the expected share varies there too.
    is_common, reach = share > 0.5, t * np.sqrt(variance) / expected
    low, high = wilson_limits(share, np.maximum(trials, is_common * n_units), t)
    wilson = plain._replace(low=low / expected, high=high / expected)
    return wilson.widened(plain._replace(low=value - reach, high=value + reach), is_common)
