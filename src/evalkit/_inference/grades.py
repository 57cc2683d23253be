"""The interval of a mean of grades, which allows for the grades that the rows happen to lack."""

import math

import numpy as np

from .._base.typing import Array
from .._core.arithmetic import ratio, total
from .._core.intervals import Intervals, critical_value, symmetric
from .._core.parts.resampling import Sampler
from .._core.parts.summaries import term_of
from .._engine.graded import GradedJob


def beta(job: GradedJob, mean: Array, sampler: Sampler, rows: Sampler, level: float) -> Intervals:
    """The limits of a beta distribution with the moments of a Bayesian bootstrap's mean.

    Half a row is first added at each bound, which of grades 0 and 1 gives Jeffreys' interval.
    Weights and clusters count as the number of plain `rows` that would be as precise (Korn and
    Graubard 1998).
    """
    from scipy.special import betaincinv, ndtr

    seen, scale = job.task.answers.span, job.scale
    low, high = (own if math.isfinite(own) else end for own, end in zip(scale, seen))
    span, n_units = high - low or 1.0, sampler.n_units()
    share, weight = np.clip((mean - low) / span, 0, 1), total(rows.unit_weights)
    term = term_of(job.plan, job.rows, sampler.bundle)

    def excess(block: slice) -> Array:
        shares: Array = (term(block).reshape(len(mean), -1) - mean[:, None]) / span
        return shares

    of_rows = rows.spread(excess).squares / weight**2
    squares = of_rows if sampler is rows else sampler.spread(excess).squares / weight**2
    plain, n_rows = symmetric(share, squares, n_units, level), rows.n_units()
    variance = of_rows * n_rows  # of one row
    if sampler is not rows:
        n_rows = np.where(variance > 0, np.fmin(ratio(variance, plain.variance), n_rows), n_units)
    tail = ndtr(-critical_value(level, math.inf if sampler is rows else n_units - 1))

    centre = (n_rows * share + 0.5) / (n_rows + 1)
    scatter = n_rows * (variance + (share - centre) ** 2) + (centre**2 + (1 - centre) ** 2) / 2
    size = centre * (1 - centre) * (n_rows + 1) * (n_rows + 2) / scatter - 1
    ends = (betaincinv(centre * size, (1 - centre) * size, at) for at in (tail, 1 - tail))
    lower, upper = (np.where(n_units > 1, end * (high > low), math.nan) for end in ends)
    return plain._replace(low=lower, high=upper).stretched(span, low)
