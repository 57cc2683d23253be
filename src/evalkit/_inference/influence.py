"""Intervals from each row's influence: the slope of the value in that row's weight.

On many rows a resample moves the value by the sum of those slopes, so its spread and its skew
follow from one pass.
"""

from dataclasses import dataclass

import numpy as np

from .._base.typing import Array
from .._base.warnings import held_back
from .._core.arithmetic import along_lines, dot, per_entry, ratio, sum_by, total
from .._core.finish import Bounds, Plan
from .._core.intervals import (
    STEP,
    Intervals,
    acceleration_of,
    critical_value,
    limits_within,
    symmetric,
)
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle
from .._core.parts.resampling import Sampler, Spread, spread_of
from .._core.parts.summaries import parts_of, terms_of
from .._core.row_means import TermRows
from .._core.sorted_counts import SortedCounts
from .._core.sums import RowTerm, Sums
from .._core.value_rows import ValueRows
from .._engine.jobs import BuiltInJob, Job
from .dirichlet import as_tables, is_tabled

_MOST_SUMS = 64  # each takes two more runs of the formula
_MOST_GROWTH = 0.5  # the correction for skew has a pole at 1


@dataclass(frozen=True)
class LinearSlopes:
    """The influence on a function of one mean: each row's term less that mean, times a factor."""

    terms: Array
    mean: Array
    factor: Array

    def __call__(self, block: slice) -> Array:
        slopes: Array = self.factor * (self.terms[..., block] - self.mean)
        return slopes


def row_slopes(job: Job, bundle: Bundle) -> RowTerm | None:
    """The influence of each row of a bundle, or None if the metric has no formula for it."""
    return bundle.once((job, "slopes"), lambda: _row_slopes(job, bundle))


def _row_slopes(job: Job, bundle: Bundle) -> RowTerm | None:
    if not isinstance(job, BuiltInJob):
        return None
    plan, rows = job.plan, job.rows
    if isinstance(rows, LabelRows):
        return _slopes_of_cells(plan, rows, bundle) if is_tabled(rows) else None
    if isinstance(job.summary, Sums):
        return _slopes_of_sums(job, bundle)
    if plan.influence is None:
        return None
    # Plain numbers are read in blocks, which parts are not.
    are_plain = isinstance(rows, ValueRows) and bundle.is_every_row and bundle.is_plain
    slopes = plan.influence(rows if are_plain else parts_of(rows, bundle.observed()))
    return (lambda block: -slopes(block)) if slopes and plan.is_negated else slopes


def _slopes_of_sums(job: BuiltInJob, bundle: Bundle) -> RowTerm | None:
    """The slope in each sum is found numerically, with the total weight held fixed."""
    plan, observed = job.plan, bundle.observed()
    if np.size(job.summary.total) > _MOST_SUMS:
        return None
    if plan.of_questions and isinstance(job.rows, TermRows):  # the value is their mean itself
        terms, sign = bundle.gather(job.rows.terms)[None], (-1) ** plan.is_negated
        means = np.full((1, 1), sign * job.value)
        means = means if bundle.is_every_row else observed.total(terms) / observed.weight
        return LinearSlopes(terms, per_entry(means), per_entry(sign / observed.weight))
    (terms,) = terms_of(plan, job.rows, bundle)
    sums, parts = observed.total(terms), []
    means = per_entry(sums / observed.weight)
    for at in np.ndindex(sums.shape[:-2]):
        step = np.zeros(sums.shape)
        is_size = job.statistic == "mean loss"
        step[at] = STEP * (sums[at] if is_size else observed.total(abs(terms[at])))
        with held_back():
            up, down = (
                plan.finish(Sums(observed.weight, sums + move, bundle.unit))
                for move in (step, -step)
            )
        slope = np.where(step[at] == 0, 0, np.reshape(up - down, step[at].shape) / (2 * step[at]))
        parts.append(LinearSlopes(terms[at], means[at], per_entry(slope)))
    if len(parts) == 1:
        return parts[0]
    slopes = sum((own(slice(None)) for own in parts), np.zeros(observed.weights.shape))
    return lambda block: slopes[..., block]


def _slopes_of_cells(plan: Plan, rows: LabelRows, bundle: Bundle) -> RowTerm:
    """The slope in each cell of the confusion matrix is found numerically."""
    size = len(rows.classes)
    cells = bundle.gather(rows.true).astype(np.intp) * size + bundle.gather(rows.predicted)
    table = sum_by(cells, bundle.row_weights, size * size)
    steps = STEP * np.eye(size * size)[:, None] * table
    with held_back():
        up, down = (
            plan.finish(plan.reduce(as_tables(rows, moved, bundle.unit)))
            for moved in (table + steps, table - steps)
        )
    slopes = np.where(table > 0, ratio(np.transpose(up - down), 2 * STEP * table), 0)
    slopes -= per_entry(dot(slopes, table) / total(table))
    return lambda block: along_lines(slopes, cells[:, block])


def slope_spread(job: Job, sampler: Sampler) -> Spread | None:
    """How the units differ in their influence, if it is known."""

    def measure() -> Spread | None:
        slopes = row_slopes(job, sampler.bundle)
        return None if slopes is None else sampler.spread(slopes)

    return sampler.bundle.once((job, sampler, "influence"), measure)


def of_ranking(job: BuiltInJob, counts: SortedCounts) -> Spread:
    """The same for plain rows, from the steps of their ranking alone."""
    assert job.plan.step_influence is not None
    steps, sign = counts.all_steps(), -1 if job.plan.is_negated else 1
    shape = np.size(counts.positive), -1
    spreads = (
        spread_of(slopes.reshape(shape) * sign, times.reshape(shape))
        for times, slopes in zip((steps.negative, steps.positive), job.plan.step_influence(steps))
    )
    return Spread.merge(*spreads)


def degrees_of(spread: Spread, n_units: Array) -> Array:
    """The variance's degrees of freedom (Satterthwaite's): few, if a few units make most of it."""
    degrees: Array = np.fmin(2 / abs(spread.fourths / spread.squares**2 - 1 / n_units), n_units - 1)
    return degrees


def skewed(
    value: Array, spread: Spread, n_units: Array, level: float, bounds: Bounds | None
) -> Intervals:
    """Student's limits, each moved as the acceleration moves it (DiCiccio and Efron 1992).

    Heavy tails make that skew unsure, so given `bounds`, Student's limits within them count too.
    """
    plain = symmetric(value, spread.squares, n_units, level)
    degrees = degrees_of(spread, n_units)
    reach = np.array([[-1], [1]]) * critical_value(level, degrees) * np.sqrt(plain.variance)
    growth = np.nan_to_num(acceleration_of(spread.squares, spread.cubes) * reach / plain.stderr)
    low, high = value + reach / (1 - np.clip(growth, -_MOST_GROWTH, _MOST_GROWTH)) ** 2
    if bounds is not None:
        lower, upper = limits_within(value, reach[1], bounds)
        low, high = np.fmin(low, lower), np.fmax(high, upper)
    return plain._replace(low=low, high=high)
