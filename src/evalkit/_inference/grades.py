"""The interval of a mean of grades, which allows for the grades that the rows happen to lack."""

import math

import numpy as np

from .._base.typing import Array
from .._core.arithmetic import dot, per_entry, ratio, total
from .._core.intervals import Intervals, critical_value, symmetric
from .._core.parts.bundles import Bundle
from .._core.parts.resampling import Sampler
from .._engine.graded import GradedJob
from .._inputs.answers import Answers
from .design import Design

_HIGHEST_MARK = 10


def beta(job: GradedJob, mean: Array, units: Sampler, rows: Sampler, level: float) -> Intervals:
    """The interval of each group's mean. Where no bound is declared, at least Student's."""
    answers, terms = job.task.answers, rows.bundle.gather(job.rows.terms)
    ends = np.array(job.scale)[:, None]
    if not (is_open := np.isinf(ends)).any():
        return _between(ends, terms, mean, units, rows, level)
    known, likely = np.array(_known_range(answers)), _likely_ends(terms, mean, rows.bundle)
    if _are_marks(answers):
        likely[0] = np.minimum(likely[0], known[0])
    found = _between(np.where(is_open, likely, ends), terms, mean, units, rows, level)
    reach = critical_value(level, found.n_units - 1) * np.sqrt(found.variance)
    # Whatever the bounds are, they hold the known range. One row shows no variance, and gives NaN.
    wider = np.minimum(found.low, mean - reach), np.maximum(found.high, mean + reach)
    low, high = np.where(is_open, np.clip(wider, *known), np.array(found[:2]))
    return found._replace(low=low, high=high)


def difference_limits(
    baseline: GradedJob, other: GradedJob, bundle: Bundle, design: Design
) -> tuple[float, float]:
    """Such limits for the mean of two models' differences, which a few questions may skew."""
    first, second = (bundle.gather(job.rows.terms) for job in (baseline, other))
    terms = first - second if baseline.plan.is_negated else second - first
    mean = np.asarray(dot(terms, bundle.row_weights) / total(bundle.row_weights))
    samplers = design.sampler(bundle), design.row_sampler(bundle)
    found = _between(_likely_ends(terms, mean, bundle), terms, mean, *samplers, design.level)
    return np.ravel(found.low).item(), np.ravel(found.high).item()


def _between(
    ends: Array, terms: Array, mean: Array, units: Sampler, rows: Sampler, level: float
) -> Intervals:
    """The limits of a beta distribution with the moments of a Bayesian bootstrap's mean.

    Half a row is first added at either end, which of grades 0 and 1 gives Jeffreys' interval.
    Weights and clusters count as the number of plain `rows` that would be as precise (Korn and
    Graubard 1998).
    """
    from scipy.special import betaincinv, ndtr

    low, high = ends
    span, weight = np.where(high > low, high - low, 1.0), total(rows.unit_weights)
    share, n_rows, n_units = np.clip((mean - low) / span, 0, 1), rows.n_units(), units.n_units()

    def squares_of(sampler: Sampler) -> Array:
        spread = sampler.spread(lambda block: (terms[:, block] - mean[:, None]) / span[:, None])
        squares: Array = spread.squares / weight**2
        return squares

    of_rows = squares_of(rows)
    plain = symmetric(share, of_rows if units is rows else squares_of(units), n_units, level)
    variance, tail = of_rows * n_rows, ndtr(-critical_value(level))  # the variance is of one row
    if units is not rows:
        n_rows = np.where(variance > 0, np.fmin(ratio(variance, plain.variance), n_rows), n_units)
        tail = ndtr(-critical_value(level, n_units - 1))
        tail = np.where(np.isnan(plain.variance), math.nan, tail)  # one cluster shows nothing

    centre = (n_rows * share + 0.5) / (n_rows + 1)
    scatter = n_rows * (variance + (share - centre) ** 2) + (centre**2 + (1 - centre) ** 2) / 2
    size = centre * (1 - centre) * (n_rows + 1) * (n_rows + 2) / scatter - 1
    lower, upper = (
        low + (high - low) * betaincinv(centre * size, (1 - centre) * size, at)
        for at in (tail, 1 - tail)
    )
    return Intervals(lower, upper, plain.stderr * span, plain.variance * span**2, n_units, 0)


def _likely_ends(terms: Array, mean: Array, bundle: Bundle) -> Array:
    """What stands for undeclared bounds: twice as far from a group's mean as any of its rows."""
    seen = np.where(bundle.row_weights > 0, terms, per_entry(mean))
    ends: Array = 2 * np.array([seen.min(-1), seen.max(-1)]) - mean
    return ends


def _known_range(answers: Answers) -> tuple[float, float]:
    """That of the grades. A scale of marks goes down to 1, even if no answer was that bad."""
    low, high = answers.span
    return min(low, 1) if _are_marks(answers) else low, high


def _are_marks(answers: Answers) -> bool:
    low, high = answers.span
    return low >= 0 and high <= _HIGHEST_MARK and answers.are_whole
