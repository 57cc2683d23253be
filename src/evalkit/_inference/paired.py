"""Test whether models differ from a baseline, on the same rows."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.arithmetic import dot, ignoring_underflow, ratio
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle
from .._core.parts.score_parts import Ranks
from .._core.sums import Sums, Term
from .._engine.jobs import Job
from .._results.difference import PairedMethod
from .._typing import Array, Numbers
from .auc import placement_variances, thin_paired_limits, trust_in_pair
from .bootstrap import replicate
from .design import Design, binary_rows
from .dirichlet import paired_limits
from .influence import row_slopes
from .intervals import ROUNDING, Intervals, critical_value, student, symmetric
from .mcnemar import mcnemar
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
    differences = {job: float(minus(values[job], values[baseline])) for job in others}
    if design.forces_bootstrap:
        return _resampled(baseline, differences, bundle, design, stream)
    # McNemar's test needs a proportion of all the rows, which precision and recall are not.
    if is_proportion(baseline, design) and isinstance(baseline.summary, Sums):
        return [Test(*mcnemar(baseline, job, bundle, design.level), "mcnemar") for job in others]
    if is_plain_auc(baseline, design):
        return [
            _delong({own: values[own] for own in (baseline, job)}, bundle, design) for job in others
        ]
    tests = _of_influence(baseline, differences, bundle, design)
    tests = tests or _resampled(baseline, differences, bundle, design, stream)
    return [
        _guarded(test, baseline, job, bundle, design, stream) for job, test in zip(others, tests)
    ]


def _resampled(
    baseline: Job, differences: Mapping[Job, float], bundle: Bundle, design: Design, stream: int
) -> list[Test]:
    first, *rest = replicate([baseline, *differences], bundle, design, stream, is_accelerated=False)
    tests = []
    with np.errstate(all="ignore"):
        for job, replicates, n_units, _ in rest:
            moves = minus(replicates, first.values)[0]
            intervals = student(differences[job], moves, n_units[0], design.level)
            tests.append(_wald(differences[job], intervals, "bootstrap"))
    return tests


def _guarded(
    test: Test, baseline: Job, job: Job, bundle: Bundle, design: Design, stream: int
) -> Test:
    """The test, made to allow for a difference that rests on a few rows."""
    if test.difference and (swapped := swapped_differences(baseline, job, bundle, design, stream)):
        test = _checked_by_swaps(test, *swapped, design.level)
    if not isinstance(job.rows, LabelRows) or _have_same_scores(baseline, job):
        return test
    with np.errstate(all="ignore"):
        return _widened(test, paired_limits(baseline, job, bundle, design, stream), design.level)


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
    baseline: Job, differences: Mapping[Job, float], bundle: Bundle, design: Design
) -> list[Test] | None:
    """None unless every model's influence is known, and stands for resampling."""
    if not all(is_large(job, bundle, design) for job in (baseline, *differences)):
        return None
    sampler, tests = design.sampler(bundle), []
    with np.errstate(all="ignore"):
        for job, difference in differences.items():
            theirs, own = row_slopes(baseline, bundle), row_slopes(job, bundle)
            if theirs is None or own is None:
                return None
            spread = sampler.spread(partial(_less, own, theirs)).squares.item()
            if not math.isfinite(spread):
                return None
            intervals = symmetric(difference, spread, sampler.n_units().item(), design.level)
            tests.append(_wald(difference, intervals, "influence"))
    return tests


def _less(term: Term, other: Term, block: slice) -> Array:
    left: Array = term(block) - other(block)
    return left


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
    aucs = np.array([*values.values()])
    is_thin = trust_in_pair(aucs, sizes) < 1
    if design.ci_method == "delong" or not is_thin or _have_same_scores(baseline, job):
        return test
    variances = np.array([variance_of(old), variance_of(new)])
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
