"""Test whether models differ from a baseline, on the same rows."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Numbers
from .._core.arithmetic import dot, ignoring_underflow, ratio
from .._core.finish import OF_ALL_ROWS
from .._core.intervals import (
    ROUNDING,
    Intervals,
    critical_value,
    student,
    symmetric,
    unanimous_p_value,
)
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.parts.bundles import Bundle, Draw, as_one_group
from .._core.parts.score_parts import BinaryParts
from .._core.parts.summaries import CheckedRows
from .._core.ranks import as_ranks
from .._core.row_means import TermRows
from .._core.score_rows import BinaryRows
from .._core.scores import Scores
from .._core.sorted_counts import SortedCounts, Steps
from .._core.sums import Sums
from .._core.value_rows import ValueRows
from .._engine.graded import GradedJob
from .._engine.jobs import BuiltInJob, Job
from .._engine.row_options import has_series
from .._inputs.labels import Coded, unify
from .._inputs.weights import Weights
from .._results.difference import PairedMethod
from .auc import as_auc, placement_variances, thin_paired_limits, trust_in_pair
from .bootstrap import replicate, values_on
from .design import Design
from .dirichlet import paired_limits
from .grades import difference_limits
from .influence import degrees_of, row_slopes
from .methods import MANY_ROWS, has_sure_influence, is_plain_auc

_NEARLY = 1e-9  # a swapped difference within this share of the observed one ties with it
# With more units than this, and more than this of each class, the bootstrap alone holds.
_FEW_UNITS, _FEW_OF_A_CLASS = 1000, 100
# Fewer can be swapped in too few ways for a small p-value, however large the difference.
_FEWEST_CLUSTERS = 20
# With fewer degrees of freedom, single rows move a ratio such as R² further than their slopes say.
_FEWEST_DEGREES = 30


def _are_right(job: Job, bundle: Bundle) -> Array:
    rows = job.rows
    if isinstance(job, GradedJob):
        return bundle.gather(job.rows.terms).ravel() > 0
    assert isinstance(rows, (LabelRows, MultilabelRows))
    return bundle.gather(bundle.whole.once((rows, "right"), rows.are_right)).ravel()


def mcnemar(
    baseline: Job, job: Job, bundle: Bundle, level: float
) -> tuple[float, Intervals, float]:
    """The difference, its interval and its p-value."""
    from scipy.special import bdtr

    was_right, is_right = _are_right(baseline, bundle), _are_right(job, bundle)
    gains = int(np.count_nonzero(is_right & ~was_right))
    losses = int(np.count_nonzero(was_right & ~is_right))
    is_graded = isinstance(job, GradedJob)
    if job.metric._choice.is_negated if is_graded else not job.metric.greater_is_better:  # errors
        gains, losses = losses, gains
    n_rows, z = len(is_right), float(critical_value(level))
    difference = (gains - losses) / n_rows
    variance = ((gains + losses) / n_rows - difference**2) / n_rows
    low, high = _tango_low(gains, losses, n_rows, z), -_tango_low(losses, gains, n_rows, z)
    p_value = 1.0 if abs(gains - losses) < 2 else 2 * bdtr(min(gains, losses), gains + losses, 0.5)
    intervals = Intervals(low, high, math.sqrt(variance), variance, n_rows, 0)
    return difference, intervals, float(p_value)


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


class Test(NamedTuple):
    """A model's value minus the baseline's, with its interval and two-sided p-value."""

    difference: float
    intervals: Intervals
    p_value: float
    method: PairedMethod


# Given a job, an estimate and a sign, it tests the estimate against zero. That is of the job's
# value minus the baseline's for the sign -1, and of their sum for +1.
_Tester = Callable[[Job, float, int], Test]


@ignoring_underflow
def paired_tests(values: Mapping[Job, float], bundle: Bundle, design: Design) -> list[Test]:
    """Each job against the first, on the one group of a bundle, in which they have these values."""
    baseline, *others = values
    differences = {job: float(minus(values[job], values[baseline])) for job in others}
    if (target := baseline.metric.target) is not None:
        sums = {job: values[job] + values[baseline] - 2 * target for job in others}
        spreads = None if design.forces_bootstrap else _of_influence([*values], bundle, design)
        test = spreads or _resampled([*values], bundle, design)
        return [of_distance(test(j, differences[j], -1), test(j, sums[j], 1)) for j in others]
    if design.forces_bootstrap:
        test = _resampled([*values], bundle, design)
        return [test(job, differences[job], -1) for job in others]
    # McNemar's test needs a proportion of all the rows, which precision and recall are not.
    has_marks = isinstance(baseline.rows, (LabelRows, MultilabelRows))
    has_marks |= isinstance(baseline, GradedJob)
    if (
        has_marks
        and design.has_plain_rows(baseline)
        and all(j.statistic is OF_ALL_ROWS for j in values)
    ):
        return [Test(*mcnemar(baseline, job, bundle, design.level), "mcnemar") for job in others]
    if is_plain_auc(baseline, design):
        return [_delong({j: values[j] for j in (baseline, job)}, bundle, design) for job in others]
    test = _of_influence([*values], bundle, design) or _resampled([*values], bundle, design)
    return [_guarded(test(j, differences[j], -1), baseline, j, bundle, design) for j in others]


def of_distance(gap: Test, both: Test) -> Test:
    """How much further from a target b lies than a, from tests of b - a and of b + a about it.

    abs(b) - abs(a) is the smaller of those two in size, with the sign of their product. So it is
    zero if either is, and the greater p-value holds even where a model lies at the target.
    """

    def further(gaps: Numbers, sums: Numbers) -> Array:
        size = np.minimum(np.abs(gaps), np.abs(sums))
        return np.asarray(np.sign(gaps) * np.sign(sums) * size + 0.0)

    corners = further(np.array(gap.intervals[:2])[:, None], np.array(both.intervals[:2]))
    smaller = both if abs(both.difference) < abs(gap.difference) else gap
    return Test(
        float(further(gap.difference, both.difference)),
        smaller.intervals._replace(low=corners.min(), high=corners.max()),
        max(gap.p_value, both.p_value),
        gap.method,
    )


def _resampled(jobs: Sequence[Job], bundle: Bundle, design: Design) -> _Tester:
    drawn = {own.job: own for own in replicate(jobs, bundle, design, is_accelerated=False)}

    def test(job: Job, estimate: float, sign: int) -> Test:
        with np.errstate(all="ignore"):
            moves = minus(drawn[job].values, -sign * drawn[jobs[0]].values)[0]
            intervals = student(estimate, moves, drawn[job].n_units[0], design.level)
            return wald(estimate, intervals, "bootstrap")

    return test


def _guarded(test: Test, baseline: Job, job: Job, bundle: Bundle, design: Design) -> Test:
    """The test, made to allow for a difference that rests on a few rows."""
    if test.difference and (swapped := _swapped_differences(baseline, job, bundle, design)):
        test = _checked_by_swaps(test, *swapped, design.level)
    if isinstance(baseline, GradedJob) and design.sampler(bundle).n_units() <= _FEW_UNITS:
        assert isinstance(job, GradedJob)
        with np.errstate(all="ignore"):
            return _widened(test, difference_limits(baseline, job, bundle, design), design.level)
    if not isinstance(job.rows, LabelRows) or _have_same_scores(baseline, job):
        return test
    assert isinstance(baseline, BuiltInJob)
    with np.errstate(all="ignore"):
        return _widened(test, paired_limits(baseline, job, bundle, design), design.level)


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
    limits = difference - reach, difference + reach
    intervals = Intervals(*limits, stderr, variance, n_folds, len(values) - n_folds)
    return wald(difference, intervals, "corrected_t")


def minus(values: Numbers, baseline: Numbers) -> Array:
    """The difference, with rounding error as exactly none, so that it cannot look significant."""
    is_same = np.isclose(values, baseline, rtol=ROUNDING, atol=0)
    with np.errstate(invalid="ignore"):
        return np.where(is_same, 0.0, np.subtract(values, baseline))


def wald(difference: float, intervals: Intervals, method: PairedMethod) -> Test:
    """The test of a difference against its standard error."""
    from scipy.special import stdtr

    spread = math.sqrt(intervals.variance)
    if not difference or math.isnan(difference) or math.isnan(spread):
        p_value = 1.0
    elif spread <= abs(difference) * ROUNDING:
        p_value = float(unanimous_p_value(intervals.n_units))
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
        by_chance = float(np.quantile(sizes, level, method="higher"))
        reach = max(by_chance, abs(test.difference)) * (1 + _NEARLY)
        intervals = intervals._replace(low=test.difference - reach, high=test.difference + reach)
    return test._replace(intervals=intervals, p_value=max(test.p_value, p_value))


def _of_influence(jobs: Sequence[Job], bundle: Bundle, design: Design) -> _Tester | None:
    """None unless every model's influence is known and finite, and stands for resampling."""
    if not all(has_sure_influence(job, bundle, design).all() for job in jobs):
        return None
    sampler = design.sampler(bundle)
    is_linear = isinstance(jobs[0].summary, Sums) or bundle.sizes().item() >= MANY_ROWS

    @functools.cache
    def spread(job: Job, sign: int) -> float:
        with np.errstate(all="ignore"):
            theirs, own = row_slopes(jobs[0], bundle), row_slopes(job, bundle)
            if theirs is None or own is None:
                return math.nan
            join = np.add if sign > 0 else np.subtract
            found = sampler.spread(lambda rows: join(own(rows), theirs(rows)))
            holds = is_linear or sign > 0 or degrees_of(found, sampler.n_units()) >= _FEWEST_DEGREES
            return float(found.squares.item()) if holds else math.nan

    def test(job: Job, estimate: float, sign: int) -> Test:
        with np.errstate(all="ignore"):
            n_units = sampler.n_counted(job.is_counted).item()
            intervals = symmetric(estimate, spread(job, sign), n_units, design.level)
            return wald(estimate, intervals, "influence")

    return test if all(math.isfinite(spread(job, -1)) for job in jobs[1:]) else None


def _delong(values: Mapping[Job, float], bundle: Bundle, design: Design) -> Test:
    baseline, job = values
    ranked, level = [own.binary_rows for own in values if own.binary_rows], design.level
    is_positive = bundle.gather(ranked[1].is_positive)[0] != 0
    n_positive = int(np.count_nonzero(is_positive))
    sizes = n_positive, len(is_positive) - n_positive

    def variance_of(placements: Array) -> float:
        by_class = placements[~is_positive], placements[is_positive]
        centred = [own - ratio(own.sum(), len(own)) for own in by_class]
        of_negatives, of_positives = (dot(own, own) for own in centred)
        return float(sum(placement_variances(of_negatives, of_positives, *sizes)))

    # The test is of the plain areas, and is then stretched and signed as the metric is.
    assert job.plan is not None
    span, sign = job.metric.bounds[1] - job.metric.bounds[0], -1 if job.plan.is_negated else 1
    aucs = as_auc(sign * np.array([*values.values()]), span)
    # For each row, how many of the other class outrank it.
    old, new = (BinaryParts(own, bundle.observed()).by_row(Steps.outranked)[0, 0] for own in ranked)
    difference = float(minus(aucs[1], aucs[0]))
    variance = variance_of(new - old)
    stderr = math.sqrt(variance)
    reach = critical_value(level) * stderr
    intervals = Intervals(difference - reach, difference + reach, stderr, variance, min(sizes), 0)
    test = wald(difference, intervals, "delong")
    is_thin = trust_in_pair(aucs, sizes) < 1
    if is_thin and design.ci_method != "delong" and not _have_same_scores(baseline, job):
        variances = np.array([variance_of(old), variance_of(new)])
        with np.errstate(all="ignore"):
            limits = thin_paired_limits(aucs, variances, variance, sizes, level)
            test = _widened(test, limits, level)
    intervals = test.intervals.stretched(span)
    if job.plan.is_negated:
        difference, intervals = 0.0 - difference, intervals.negated()
    return test._replace(difference=difference * span, intervals=intervals)


def _have_same_scores(baseline: Job, job: Job) -> bool:
    """Equal labels may be chance, but equal scores in every row come from one model."""
    first, second = (own.task.observations.predicted for own in (baseline, job))
    problems = baseline.task.problem, job.task.problem
    if problems[0].threshold != problems[1].threshold or problems[0].prediction == "label":
        return False
    are_comparable = first.container == second.container != "sparse"
    return are_comparable and np.array_equal(first.array, second.array)


def _widened(test: Test, limits: tuple[float, float] | None, level: float) -> Test:
    """With at least these limits, except towards a zero that the test rejects."""
    if limits is None:
        return test
    own = test.intervals
    wide = own.widened(own._replace(low=limits[0], high=limits[1]))
    if test.p_value < 1 - level:
        low = own.low if test.difference > 0 >= wide.low else wide.low
        high = own.high if test.difference < 0 <= wide.high else wide.high
        wide = wide._replace(low=low, high=high)
    return test._replace(intervals=wide)


def _swapped_differences(
    baseline: Job, other: Job, bundle: Bundle, design: Design
) -> tuple[float, Array] | None:
    """The difference as it is and under each swap, or None where swaps are not needed or known.

    The models' predictions are swapped at random, row by row or cluster by cluster. If the models
    are equally good, the difference that was seen is one of these. On a few rows that holds
    exactly, where a bootstrap's standard error can be far too small.
    """
    index = bundle.index[0]
    if not isinstance(baseline, BuiltInJob):
        return None
    rests_on_one_row = baseline.statistic == "largest"  # however many there are
    if len(index) >= MANY_ROWS and not rests_on_one_row:
        return None
    if has_series(baseline.metric):  # its keys are those of one model's rows
        return None
    sampler = design.sampler(bundle)
    if design.clusters is not None and np.count_nonzero(sampler.unit_weights) < _FEWEST_CLUSTERS:
        return None
    n_counted = sampler.n_counted(baseline.is_counted).item()
    is_large = n_counted > _FEW_UNITS and _rarest_class(baseline, index) > _FEW_OF_A_CLASS
    if is_large and not rests_on_one_row:
        return None
    weights = bundle.whole.weights.take(np.tile(index, 2))._replace(has_zero=False)
    if (rows := _stacked(baseline, other, index, weights)) is None:
        return None
    both = as_one_group(2 * len(index), weights)
    n_units = sampler.unit_weights.shape[-1]

    def values(*, is_other: bool) -> Array:
        def draw(some: slice) -> Draw:
            rng = np.random.default_rng([some.start, design.stream, design.seed, 1])
            is_swapped = rng.random((some.stop - some.start, 1, n_units)) < 0.5
            is_swapped[0] &= some.start > 0  # the very first is the data as it is
            second = sampler.of_rows(is_swapped != is_other)
            return Draw(both, np.concatenate([1 - second, second], -1))

        return values_on([baseline.on_rows(rows)], both, draw, design.n_resamples + 1).ravel()

    with np.errstate(invalid="ignore"):
        differences = values(is_other=True) - values(is_other=False)
    return differences.item(0), differences[1:]


def _rarest_class(job: Job, index: Array) -> float:
    truth = job.task.true_classes()
    if truth is None:
        return math.inf
    return int(np.bincount(truth.codes.take(index), minlength=len(truth.classes)).min())


def _stacked(baseline: Job, other: Job, index: Array, weights: Weights) -> CheckedRows | None:
    """The baseline's rows and then the other's. The mean of a score's loss needs no swaps."""
    first, second, twice = baseline.rows, other.rows, np.tile(index, 2)
    if isinstance(first, LabelRows) and isinstance(second, LabelRows):
        sides = [Coded(rows.classes, rows.predicted.take(index)) for rows in (first, second)]
        classes, *codes = unify(sides[0], sides[1], ("y_pred", "y_pred"))
        if len(classes) > max(len(first.classes), len(second.classes)) <= 2:
            return None  # together they are no longer binary
        truth = Coded(first.classes, first.true.take(twice))
        ignored = baseline.task.problem.options.ignore_label
        return LabelRows(truth, Coded(classes, np.concatenate(codes)), weights, ignored=ignored)
    if isinstance(first, TermRows) and isinstance(second, TermRows):
        return TermRows(np.concatenate([first.terms[index], second.terms[index]]), weights)
    if isinstance(first, ValueRows) and isinstance(second, ValueRows):
        columns = [rows.predicted[index] for rows in (first, second)]
        if baseline.plan is not None and baseline.plan.rescale is not None:
            columns = list(map(baseline.plan.rescale, columns))
        predicted = np.concatenate(columns)
        return ValueRows(first.true[twice], predicted, weights)
    if not isinstance(baseline.summary, SortedCounts):
        return None
    if len(ranked := [job.binary_rows for job in (baseline, other) if job.binary_rows]) < 2:
        return None
    # Each model may have its own scale, so only its ranks can stand among the other's.
    ranks = np.concatenate([as_ranks(rows.scores.values.take(index)) for rows in ranked])
    return BinaryRows(ranked[0].is_positive.take(twice), Scores(ranks, "y_pred", "score"), weights)
