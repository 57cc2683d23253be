"""The interval of a mean of grades, which allows for the grades that the rows happen to lack."""

import math

import numpy as np

from .._base.typing import Array, Numbers
from .._core.arithmetic import per_entry, ratio, total
from .._core.intervals import Intervals, critical_value, symmetric
from .._core.parts.bundles import Bundle
from .._core.parts.resampling import Sampler
from .._engine.graded import GradedJob
from .._inputs.answers import Answers

_HIGHEST_MARK = 10


def beta(job: GradedJob, mean: Array, units: Sampler, rows: Sampler, level: float) -> Intervals:
    """The limits of a beta distribution with the moments of a Bayesian bootstrap's mean.

    Half a row is first added at each bound, which of grades 0 and 1 gives Jeffreys' interval.
    Weights and clusters count as the number of plain `rows` that would be as precise (Korn and
    Graubard 1998).
    """
    from scipy.special import ndtr

    terms, is_open = rows.bundle.gather(job.rows.terms), np.isinf(job.scale)
    low, high = job.scale
    if is_open.any():
        low, high = np.where(
            is_open[:, None], _likely_ends(job, terms, mean, rows.bundle), [[low], [high]]
        )
    span = np.where(high > low, high - low, 1.0) + np.zeros(len(mean))
    share, weight = np.clip((mean - low) / span, 0, 1), total(rows.unit_weights)

    def squares_of(sampler: Sampler) -> Array:
        spread = sampler.spread(lambda block: (terms[:, block] - mean[:, None]) / span[:, None])
        squares: Array = spread.squares / weight**2
        return squares

    of_rows, n_rows, n_units = squares_of(rows), rows.n_units(), units.n_units()
    plain = symmetric(share, of_rows if units is rows else squares_of(units), n_units, level)
    variance = of_rows * n_rows  # of one row
    if units is not rows:
        n_rows = np.where(variance > 0, np.fmin(ratio(variance, plain.variance), n_rows), n_units)
    tail = ndtr(-critical_value(level, math.inf if units is rows else n_units - 1))
    lower, upper = _limits(share, variance, n_rows, tail) * (high > low)
    lower = low + span * (np.fmin(lower, plain.low) if is_open[0] else lower)
    upper = low + span * (np.fmax(upper, plain.high) if is_open[1] else upper)
    if is_open.any():  # whatever the bounds are, they hold these
        least, most = np.where(is_open, _known_range(job.task.answers), job.scale)
        lower, upper = np.maximum(lower, least), np.minimum(upper, most)
    if is_open.any() or units is not rows:  # one unit shows nothing of how others differ
        lower, upper = np.where(np.isnan(plain.variance), math.nan, [lower, upper])
    return plain.stretched(span)._replace(low=lower, high=upper)


def _limits(share: Array, variance: Array, n_rows: Array, tail: Numbers) -> Array:
    """For rows between 0 and 1 that have this mean and this variance."""
    from scipy.special import betaincinv

    centre = (n_rows * share + 0.5) / (n_rows + 1)
    scatter = n_rows * (variance + (share - centre) ** 2) + (centre**2 + (1 - centre) ** 2) / 2
    size = centre * (1 - centre) * (n_rows + 1) * (n_rows + 2) / scatter - 1
    shapes = centre * size, (1 - centre) * size
    return np.array([betaincinv(*shapes, tail), betaincinv(*shapes, 1 - tail)])


def _likely_ends(job: GradedJob, terms: Array, mean: Array, bundle: Bundle) -> Array:
    """What stands for undeclared bounds: twice as far from a group's mean as any of its rows."""
    seen = np.where(bundle.row_weights > 0, terms, per_entry(mean))
    ends: Array = 2 * np.array([seen.min(-1), seen.max(-1)]) - mean
    if _are_marks(job.task.answers):
        ends[0] = np.minimum(ends[0], _known_range(job.task.answers)[0])
    return ends


def _known_range(answers: Answers) -> tuple[float, float]:
    """That of the grades. A scale of marks goes down to 1, even if no answer was that bad."""
    low, high = answers.span
    return min(low, 1) if _are_marks(answers) else low, high


def _are_marks(answers: Answers) -> bool:
    low, high = answers.span
    return low >= 0 and high <= _HIGHEST_MARK and answers.are_whole
