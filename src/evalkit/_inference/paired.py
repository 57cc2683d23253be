"""Test whether models differ from a baseline, on the same rows."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._core.arithmetic import dot, ignoring_underflow, ratio
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.parts.bundles import Bundle
from .._core.parts.score_parts import Ranks
from .._core.sums import Sums
from .._engine.jobs import Job
from .._results.difference import PairedMethod
from .._typing import Array, Numbers
from .auc import placement_variances, thin_paired_limits
from .bootstrap import replicate
from .design import Design, binary_rows
from .dirichlet import paired_limits
from .influence import row_slopes
from .intervals import ROUNDING, Intervals, critical_value, student, symmetric
from .methods import is_large, is_plain_auc, is_proportion
from .swaps import swapped_differences

_NEARLY = 1e-9


class Test(NamedTuple):
    """A model's value minus the baseline's, with its interval and two-sided p-value."""

    difference: float
    intervals: Intervals
    p_value: float
    method: PairedMethod


@ignoring_underflow
def paired_tests(
    values: Mapping[Job, float], bundle: Bundle, design: Design, stream: int = 0
) -> list[Test]:
    """Each job against the first, on the one group of a bundle, in which they have these values."""
    baseline, *others = values
    differences = [float(minus(values[job], values[baseline])) for job in others]
    if not design.forces_bootstrap:
        # McNemar's test needs a proportion of all the rows, which precision and recall are not.
        if is_proportion(baseline, design) and isinstance(baseline.summary, Sums):
            return [_mcnemar(baseline, job, bundle, design.level) for job in others]
        if is_plain_auc(baseline, design):
            return [
                _delong({own: values[own] for own in (baseline, job)}, bundle, design)
                for job in others
            ]
        if is_large(baseline, bundle):
            with np.errstate(all="ignore"):
                found = [
                    _of_influence(baseline, *own, bundle, design)
                    for own in zip(others, differences)
                ]
            if len(tests := [test for test in found if test is not None]) == len(others):
                return tests
    first, *rest = replicate(list(values), bundle, design, stream, is_accelerated=False)
    tests = []
    for (job, replicates, n_units, _), difference in zip(rest, differences):
        with np.errstate(all="ignore"):
            moves = minus(replicates, first.values)[0]
            test = _wald(
                difference, student(difference, moves, n_units[0], design.level), "bootstrap"
            )
        if difference and not design.forces_bootstrap:
            swapped = swapped_differences(baseline, job, bundle, design, stream)
            test = test if swapped is None else _checked_by_swaps(test, *swapped, design.level)
        if isinstance(job.rows, LabelRows) and not (
            design.forces_bootstrap or _have_same_scores(baseline, job)
        ):
            with np.errstate(all="ignore"):
                test = _widened(
                    test, paired_limits(baseline, job, bundle, design, stream), design.level
                )
        tests.append(test)
    return tests


def corrected_t(values: Array, baseline: Array, tested_per_trained: float, level: float) -> Test:
    """Nadeau and Bengio's (2003) test on the folds' differences, whose training rows overlap."""
    moves = minus(values, baseline)
    moves = moves[~np.isnan(moves)]
    n_folds = len(moves)
    with np.errstate(all="ignore"):
        difference = float(ratio(moves.sum(), n_folds))
        spread = float(moves.var(ddof=1)) if n_folds > 1 else math.nan
        variance = spread * (ratio(1, n_folds) + tested_per_trained)
        stderr = np.sqrt(variance)
        reach = critical_value(level, n_folds - 1) * stderr
    n_undefined = len(values) - n_folds
    limits = difference - reach, difference + reach
    return _wald(
        difference, Intervals(*limits, stderr, variance, n_folds, n_undefined), "corrected_t"
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, which bounds the chance of any false alarm among the tests."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(map(float, adjusted))


def minus(values: Numbers, baseline: Numbers) -> Array:
    """The difference, with rounding error as exactly none, so that it cannot look significant."""
    is_same = np.isclose(values, baseline, rtol=ROUNDING, atol=0)
    with np.errstate(invalid="ignore"):
        return np.where(is_same, 0.0, np.subtract(values, baseline))


def _wald(difference: float, intervals: Intervals, method: PairedMethod) -> Test:
    from scipy.special import stdtr

    spread = math.sqrt(intervals.variance)
    if not difference or math.isnan(difference) or math.isnan(spread):
        p_value = 1.0
    elif spread <= abs(difference) * ROUNDING:
        # Every unit points the same way, which signs at random would do this often.
        p_value = min(1.0, 2 ** float(1 - intervals.n_units))
    else:
        degrees = math.inf if method == "delong" else max(float(intervals.n_units) - 1, 1)
        p_value = 2 * float(stdtr(degrees, -abs(difference) / spread))
    return Test(difference, intervals, p_value, method)


def _checked_by_swaps(test: Test, observed: float, swapped: Array, level: float) -> Test:
    """The greater p-value of the two tests, with an interval that holds 0 if the swaps allow 0."""
    sizes = abs(swapped[~np.isnan(swapped)])
    if not len(sizes) or math.isnan(observed):
        return test
    p_value = float(np.mean(sizes >= abs(observed) * (1 - _NEARLY)))
    intervals = test.intervals
    if p_value >= 1 - level > test.p_value:
        reach = max(float(np.quantile(sizes, level, method="higher")), abs(test.difference)) * (
            1 + _NEARLY
        )
        intervals = intervals._replace(low=test.difference - reach, high=test.difference + reach)
    return test._replace(intervals=intervals, p_value=max(test.p_value, p_value))


def _of_influence(
    baseline: Job, job: Job, difference: float, bundle: Bundle, design: Design
) -> Test | None:
    theirs, own = row_slopes(baseline, bundle), row_slopes(job, bundle)
    if theirs is None or own is None:
        return None
    sampler = design.sampler(bundle)
    spread = sampler.spread(lambda block: own(block) - theirs(block)).squares.item()
    if not math.isfinite(spread):
        return None
    intervals = symmetric(difference, spread, sampler.n_units().item(), design.level)
    return _wald(difference, intervals, "influence")


def _placements(job: Job, bundle: Bundle) -> Array:
    """For each row, how many of the other class outrank it."""
    rows = binary_rows(job)
    assert rows is not None
    ranks = Ranks(bundle.gather(rows.scores.values), bundle.gather(rows.is_positive) != 0)
    placements: Array = ranks.outranked(np.ones(bundle.index.shape))[0]
    return placements


def _delong(values: Mapping[Job, float], bundle: Bundle, design: Design) -> Test:
    baseline, job = values
    rows, level = binary_rows(job), design.level
    assert rows is not None
    is_positive = bundle.gather(rows.is_positive)[0] != 0
    n_positive = int(np.count_nonzero(is_positive))
    sizes = n_positive, len(is_positive) - n_positive

    def variance_of(placements: Array) -> float:
        by_class = placements[~is_positive], placements[is_positive]
        centred = [own - ratio(own.sum(), len(own)) for own in by_class]
        of_negatives, of_positives = (dot(own, own) for own in centred)
        return float(sum(placement_variances(of_negatives, of_positives, *sizes)))

    old = bundle.once((baseline, "placements"), lambda: _placements(baseline, bundle))
    new, difference = _placements(job, bundle), float(minus(values[job], values[baseline]))
    variance = variance_of(new - old)
    stderr = math.sqrt(variance)
    reach = critical_value(level) * stderr
    intervals = Intervals(difference - reach, difference + reach, stderr, variance, min(sizes), 0)
    test = _wald(difference, intervals, "delong")
    if design.ci_method == "delong" or _have_same_scores(baseline, job):
        return test
    aucs, variances = np.array([*values.values()]), np.array([variance_of(old), variance_of(new)])
    with np.errstate(all="ignore"):
        return _widened(test, thin_paired_limits(aucs, variances, variance, sizes, level), level)


def _have_same_scores(baseline: Job, job: Job) -> bool:
    """Equal labels may be chance, but equal scores in every row come from one model."""
    first, second = (own.task.observations.predicted for own in (baseline, job))
    problems = baseline.task.problem, job.task.problem
    if problems[0].threshold != problems[1].threshold or problems[0].prediction == "label":
        return False
    return first.container == second.container != "sparse" and np.array_equal(
        first.array, second.array
    )


def _widened(test: Test, limits: tuple[float, float] | None, level: float) -> Test:
    """With at least these limits, except towards a zero that the test rejects."""
    if limits is None:
        return test
    own = test.intervals
    wide = own.widened(own._replace(low=limits[0], high=limits[1]))
    if test.p_value < 1 - level:
        low = own.low if test.difference > 0 >= wide.low else wide.low
        wide = wide._replace(
            low=low, high=own.high if test.difference < 0 <= wide.high else wide.high
        )
    return test._replace(intervals=wide)


def _are_right(job: Job, bundle: Bundle) -> Array:
    rows = job.rows
    assert isinstance(rows, (LabelRows, MultilabelRows))
    return bundle.gather(bundle.whole.once((rows, "right"), rows.are_right)).ravel()


def _mcnemar(baseline: Job, job: Job, bundle: Bundle, level: float) -> Test:
    from scipy.special import bdtr

    was_right, is_right = _are_right(baseline, bundle), _are_right(job, bundle)
    gains = int(np.count_nonzero(is_right & ~was_right))
    losses = int(np.count_nonzero(was_right & ~is_right))
    if not job.metric.greater_is_better:  # the error rate
        gains, losses = losses, gains
    n_rows, z = len(is_right), float(critical_value(level))
    difference = (gains - losses) / n_rows
    variance = ((gains + losses) / n_rows - difference**2) / n_rows
    low, high = _tango_low(gains, losses, n_rows, z), -_tango_low(losses, gains, n_rows, z)
    p_value = 1.0 if abs(gains - losses) < 2 else 2 * bdtr(min(gains, losses), gains + losses, 0.5)
    intervals = Intervals(low, high, math.sqrt(variance), variance, n_rows, 0)
    return Test(difference, intervals, float(p_value), "mcnemar")


def _tango_low(gains: int, losses: int, n_rows: int, z: float) -> float:
    """The lower limit of Tango's (1998) score interval for a difference of paired proportions."""
    from scipy.optimize import brentq

    def excess(delta: float) -> float:
        # `lost` is the likeliest share of losses if the true difference is delta.
        slope = (2 * n_rows - gains + losses) * delta - gains - losses
        root = math.sqrt(max(slope * slope + 8 * n_rows * losses * delta * (1 - delta), 0))
        lost = (root - slope) / (4 * n_rows)
        variance = n_rows * max(2 * lost + delta * (1 - delta), 0)
        return gains - losses - n_rows * delta - z * math.sqrt(variance)

    # At the observed difference itself the variance may vanish, and the excess with it.
    near = (gains - losses - 1e-4 * min(z * z, 1)) / n_rows
    if near <= -1 or excess(near) >= 0:
        return max(near, -1.0)
    return float(brentq(excess, -1, near, xtol=1e-15))
