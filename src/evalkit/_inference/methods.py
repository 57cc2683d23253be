"""Which method serves a metric on a bundle of groups, and the intervals that it gives."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Numbers
from .._base.warnings import held_back
from .._core.arithmetic import dot, line_dots, total
from .._core.finish import AbsoluteGaps, Proportion, ShiftOfOdds, TimesExpected, mean_of_defined
from .._core.intervals import (
    FEW,
    ROUNDING,
    Intervals,
    bca,
    critical_value,
    gamma_limit,
    limits_within,
    student,
    unknown,
    wilson,
)
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle
from .._core.parts.score_parts import IndicatorParts
from .._core.quantiles import Sample, SortedSample
from .._core.row_means import TermRows
from .._core.score_rows import AnyScoreRows, BinaryRows, IndicatorRows
from .._core.sorted_counts import SortedCounts
from .._core.sums import Sums
from .._engine.graded import GradedJob
from .._engine.jobs import BuiltInJob, Job
from .._results.estimate import IntervalMethod
from . import grades, influence, losses
from .auc import as_auc, auc_intervals, is_thin_area, score_limits
from .bootstrap import Replicates, replicate
from .design import Design
from .dirichlet import confusion_tables, dirichlet, has_thin_cell, is_tabled
from .events import of_events
from .rare_classes import allowing_for_bias, are_too_rare

# Where influence covered as well as resampling, in benchmarks/simulate.py. From `MANY_ROWS`, it
# serves whatever the weights and clusters, and however rare the classes of a mean are.
_ENOUGH_UNITS, MANY_ROWS = 500, 10_000
_ENOUGH_OF_A_CLASS = 30  # of either class of a ranking
_FEWEST_CLUSTERS = 8


class Observed(NamedTuple):
    """A job's value in each group of a bundle, and the summary behind them."""

    value: Array
    summary: object


class BundleIntervals(NamedTuple):
    """The intervals of a bundle's groups, their method, and any resampled values."""

    intervals: Intervals
    method: IntervalMethod | list[IntervalMethod]
    replicates: Array | None = None  # if clusters span the groups
    bias: Array | None = None  # how much of the reach below and above allows for bias


def find_intervals(
    observed: Mapping[Job, Observed],
    bundle: Bundle,
    design: Design,
    stream: int = 0,
    *,
    is_shared: bool = False,
) -> dict[Job, BundleIntervals]:
    """Each job's intervals.

    `stream` is the design's for this bundle. `is_shared` says that clusters span groups. Every job
    is then resampled too, to show how the groups vary together.
    """
    design = design._replace(stream=stream)
    found, refused = dict[Job, BundleIntervals](), dict[Job, Array]()
    lacking = {job: np.ones(len(bundle.groups), bool) for job in observed}
    for job, seen in () if design.forces_bootstrap else observed.items():
        with np.errstate(all="ignore"):
            if (marks := are_too_rare(job, seen.summary, bundle, design)).any():
                refused[job] = marks
            if marks.all():
                found[job], lacking[job] = (
                    BundleIntervals(unknown(bundle.sizes()), "refused"),
                    ~marks,
                )
            elif (own := _without_resampling(job, seen, bundle, design)) is not None:
                found[job], lacking[job] = own[0], lacking[job] & ~own[1]
    if jobs := [job for job in observed if is_shared or lacking[job].any()]:
        is_drawn = np.any([lacking[job] for job in jobs], 0) | is_shared
        if not is_drawn.all():
            bundle = bundle.whole.bundle(bundle.groups[is_drawn])
            observed = {job: observed_in(job, bundle) for job in jobs}
        for drawn in replicate(jobs, bundle, design, is_shared=is_shared):
            job, marks = drawn.job, lacking[drawn.job]
            if marks.any():
                with np.errstate(all="ignore"):
                    new = _resampled(drawn, observed[job], bundle, design)
                found[job] = new if marks.all() else _mended(found[job], marks, new, is_drawn)
            if is_shared:
                found[job] = found[job]._replace(replicates=drawn.values)
    return found | {job: _refusing(found[job], marks) for job, marks in refused.items()}


def observed_in(job: Job, bundle: Bundle) -> Observed:
    """A job on the groups of a bundle, as they are."""
    with held_back():
        values, summary = job.on_parts(bundle.observed())
    return Observed(values[0], summary)


def _mended(
    found: BundleIntervals, marks: Array, new: BundleIntervals, is_new: Array
) -> BundleIntervals:
    """With the new intervals in the marked groups. They are of those that `is_new` marks."""
    at = is_new.cumsum() - 1
    columns = (
        np.where(marks, np.take(theirs, at, mode="clip"), own)
        for own, theirs in zip(found.intervals, new.intervals)
    )
    methods = np.where(marks, new.method, found.method).tolist()
    bias = None if new.bias is None else new.bias[:, at] * marks
    return BundleIntervals(Intervals(*columns), methods, bias=bias)


def _refusing(found: BundleIntervals, marks: Array) -> BundleIntervals:
    """Without the intervals of the marked groups."""
    low, high, stderr, variance = (np.where(marks, math.nan, own) for own in found.intervals[:4])
    n_undefined = np.where(marks, 0, found.intervals.n_undefined)
    intervals = Intervals(low, high, stderr, variance, found.intervals.n_units, n_undefined)
    methods = np.where(marks, "refused", found.method).tolist()
    return found._replace(intervals=intervals, method=methods)


def is_proportion(job: Job, design: Design) -> bool:
    """Whether the value is a share of independent rows."""
    return isinstance(job.statistic, Proportion) and design.has_plain_rows(job)


def is_plain_auc(job: Job, design: Design) -> bool:
    """Whether the value is a binary AUC of independent rows."""
    return job.statistic == "auc" and design.has_plain_rows(job) and job.binary_rows is not None


def is_mean_loss(job: Job) -> bool:
    """Whether the value follows from one finite mean of losses."""
    is_of_losses = job.statistic == "mean loss"
    return is_of_losses and np.size(job.summary.total) == 1 and math.isfinite(job.value)


def _is_mean(job: Job) -> bool:
    """Whether influence serves on few rows too. A row metric is a mean, whatever its terms show."""
    return job.statistic == "mean" or isinstance(job.rows, TermRows)


def has_sure_influence(job: Job, bundle: Bundle, design: Design) -> Array:
    """Mark the groups in which influence stands for resampling."""
    n_rows, rows = bundle.sizes(), job.rows
    if _is_mean(job) or design.plain_labels(job):  # the cells of labels are resampled at no cost
        return np.full(len(n_rows), _is_mean(job))
    if job.is_counted is not None:
        n_rows = line_dots(bundle.gather(job.is_counted), bundle.counts)
    is_sure, is_many = n_rows >= _ENOUGH_UNITS, n_rows >= MANY_ROWS
    if not is_sure.any() or (isinstance(rows, LabelRows) and not is_tabled(rows)):
        return np.zeros(len(n_rows), bool)
    if job.statistic == "fitted":
        return is_many
    if not is_many.all():
        n_units = np.rint(design.sampler(bundle).n_counted(job.is_counted))
        is_sure = is_many | ((n_units >= _ENOUGH_UNITS) & _has_common_columns(job, bundle))
    if isinstance(rows, LabelRows):
        is_sure &= ~has_thin_cell(confusion_tables(rows, bundle))
    elif isinstance(job.summary, SortedCounts) and (ranked := job.binary_rows):
        is_sure &= _rarer_class(ranked, bundle) >= _ENOUGH_OF_A_CLASS
    return is_sure


def _has_common_columns(job: Job, bundle: Bundle) -> Array | bool:
    """Mark the groups with enough rows of every class, if the metric ranks a column for each."""
    columns = job.rows.ranked() if isinstance(job.rows, AnyScoreRows) else None
    if not isinstance(columns, IndicatorRows) or isinstance(job.summary, Sums):
        return True
    # Chance averages out over the classes, but their bias does not.
    least = _ENOUGH_OF_A_CLASS * len(columns.classes) if job.statistic == "inflated" else FEW
    return IndicatorParts(columns, bundle.observed()).rarest() >= least


def _rarer_class(rows: BinaryRows, bundle: Bundle) -> Array:
    """In each group, the number of positives or of negatives, whichever is less."""
    n_positive = dot(bundle.gather(rows.is_positive) != 0, bundle.counts)
    rarer: Array = np.minimum(n_positive, bundle.sizes() - n_positive)
    return rarer


def _without_resampling(
    job: Job, observed: Observed, bundle: Bundle, design: Design
) -> tuple[BundleIntervals, Array | np.bool_] | None:
    """The intervals of any method that resamples no rows, and the groups that it serves."""
    if not isinstance(job, BuiltInJob):  # a user's function, or one on cases that share rows
        return None
    plan, rows, level = job.plan, job.rows, design.level
    value, summary = observed
    is_plain = design.has_plain_rows(job)
    if (found := closed_form(job, observed, bundle, design)) is not None:
        intervals = found.intervals.negated() if plan.is_negated else found.intervals
        is_woodruffs = found.method == "order" and not is_plain
        serves = has_sure_influence(job, bundle, design) if is_woodruffs else np.True_
        return found._replace(intervals=intervals), serves
    if isinstance(rows, LabelRows):
        if len(rows.classes) == 1:  # no cell is known but the one that holds every row
            return BundleIntervals(unknown(bundle.sizes()), "dirichlet"), np.True_
        if is_plain and len(rows.classes) == 2 and rows.no_class is None:
            return BundleIntervals(dirichlet(job, value, bundle, design), "dirichlet"), np.True_
    if not (is_sure := has_sure_influence(job, bundle, design)).any():
        return None
    sampler, spread = design.sampler(bundle), None
    if is_plain and plan.step_influence and job.binary_rows:
        assert isinstance(summary, SortedCounts)
        spread = influence.of_ranking(job, summary)
    elif (spread := influence.slope_spread(job, sampler)) is None:
        return None
    is_sure &= np.isfinite(spread.fourths)
    if not _is_mean(job):  # where no row differs, only the bootstrap is widened
        is_sure &= (bundle.sizes() >= MANY_ROWS) | (np.sqrt(spread.squares) > ROUNDING * abs(value))
    bounds = None if _is_mean(job) else plan.bounds
    intervals = influence.skewed(value, spread, sampler.n_counted(job.is_counted), level, bounds)
    return BundleIntervals(intervals, "influence"), is_sure


def closed_form(
    job: BuiltInJob, observed: Observed, bundle: Bundle, design: Design
) -> BundleIntervals | None:
    """The interval of a closed form, if one holds. It is for the value before any negation."""
    plan, (value, summary), level = job.plan, observed, design.level
    value = -value if plan.is_negated else value
    if job.statistic == "largest":  # the rows prove that much, and nothing of how much more
        at_least = unknown(bundle.sizes())._replace(low=value, high=value + math.inf)
        return BundleIntervals(at_least, "largest")
    if isinstance(share := job.statistic, Proportion) and design.has_plain_rows(job):
        return BundleIntervals(wilson(value, np.ravel(share.trials(summary)), level), "wilson")
    if isinstance(job, GradedJob):
        samplers = design.sampler(bundle), design.row_sampler(bundle)
        return BundleIntervals(grades.beta(job, value, *samplers, level), "beta")
    if is_plain_auc(job, design):
        assert isinstance(summary, SortedCounts)
        is_forced = design.ci_method == "delong"
        span = plan.bounds[1] - plan.bounds[0]
        auc = as_auc(value, span)
        intervals, is_thin = auc_intervals(auc, summary, level, is_always_normal=is_forced)
        methods = np.where(is_thin, "score", "delong").tolist()
        return BundleIntervals(intervals.stretched(span, 1 - span), methods)
    if is_mean_loss(job):
        assert isinstance(summary, Sums)
        return BundleIntervals(losses.gamma(job, summary, design.sampler(bundle), level), "gamma")
    if isinstance(counted := job.statistic, (TimesExpected, ShiftOfOdds)):
        spread = influence.slope_spread(job, sampler := design.sampler(bundle))
        assert spread is not None
        intervals = of_events(counted, value, summary, spread, sampler, level)
        return BundleIntervals(intervals, "influence")
    if job.statistic == "median" and len(job.summary.values) == 1:
        assert isinstance(summary, (Sample, SortedSample))
        if design.has_plain_rows(job):
            return BundleIntervals(losses.order(summary, bundle.sizes(), level), "order")
        if has_sure_influence(job, bundle, design).any():
            intervals = losses.woodruff(job, value, summary, design.sampler(bundle), level)
            return BundleIntervals(intervals, "order")
    return None


def _resampled(
    drawn: Replicates, observed: Observed, bundle: Bundle, design: Design
) -> BundleIntervals:
    """The BCa intervals, widened unless the caller asked for the bare bootstrap."""
    value, level = observed.value, design.level
    intervals = bca(value, drawn.values, drawn.acceleration, drawn.n_units, level)
    if not design.forces_bootstrap:
        for other, where in _wider_intervals(drawn, observed, intervals, bundle, design):
            intervals = intervals.widened(other, where)
        if allowance := allowing_for_bias(drawn, value, observed.summary, bundle, design):
            wider, where, bias = allowance
            return BundleIntervals(intervals.widened(wider, where), "bootstrap", bias=bias)
    return BundleIntervals(intervals, "bootstrap")


def _wider_intervals(
    drawn: Replicates, observed: Observed, found: Intervals, bundle: Bundle, design: Design
) -> Iterator[tuple[Intervals, Array | bool]]:
    """Intervals that allow for what no resample can show, and the groups that they serve."""
    job, (value, summary), level = drawn.job, observed, design.level
    plan, rows = job.plan, job.rows
    if design.clusters is not None:  # no resample leaves the range of the clusters' own values
        yield student(value, drawn.values, drawn.n_units, level), drawn.n_units < _FEWEST_CLUSTERS
    if plan is None:
        return
    if job.bias_factor:  # a mean over classes that few rows have
        bias = job.bias_factor * (mean_of_defined(drawn.values) - value)
        yield student(value - bias, drawn.values, drawn.n_units, level), True

    def as_share(trials: Numbers) -> Intervals:
        share = wilson(abs(value), trials, level)
        return share.negated() if plan.is_negated else share

    is_share = sorted(map(abs, plan.bounds)) == [0, 1]  # whether negated or not
    if isinstance(plan.statistic, AbsoluteGaps):
        noise = _most_noise(plan.statistic.noise(summary), drawn.n_units, level)
        calibrated = value + noise if plan.is_negated else value - noise
        yield found._replace(low=calibrated, high=calibrated), True
    elif isinstance(job.summary, SortedCounts) and (ranked := job.binary_rows):
        n_rarer = _rarer_class(ranked, bundle)
        yield as_share(n_rarer), is_share & (n_rarer < FEW)
        # Not with clusters: these limits count rows, which may be copies of each other.
        if design.clusters is None and (
            thin := thin_auc(job, value, found.variance, bundle, design)
        ):
            yield thin
    elif isinstance(job, BuiltInJob) and isinstance(rows, LabelRows):
        if is_tabled(rows) and (is_thin := has_thin_cell(confusion_tables(rows, bundle))).any():
            yield dirichlet(job, value, bundle, design), is_thin
    elif job.metric.needs == "value" and sorted(map(abs, plan.bounds)) == [1, math.inf]:  # as R²
        reach = critical_value(level, found.n_units - 1) * found.stderr
        low, high = limits_within(value, reach, plan.bounds)
        yield found._replace(low=low, high=high), True
    elif isinstance(job.summary, Sums) and is_share:
        # As many trials as would give a proportion this variance (Korn and Graubard 1998).
        share = abs(value)
        trials = np.where(found.variance > 0, share * (1 - share) / found.variance, drawn.n_units)
        yield as_share(trials), trials * np.minimum(share, 1 - share) < FEW


def thin_auc(
    job: Job, value: Array, variance: Numbers, bundle: Bundle, design: Design
) -> tuple[Intervals, Array] | None:
    """For a binary AUC with weights or clusters, the score limits and the groups that need them.

    The rows count by their effective number. What clusters add to that is in the `variance`.
    """
    if job.statistic != "auc" or job.plan is None or (rows := job.binary_rows) is None:
        return None
    sampler, is_positive = design.row_sampler(bundle), rows.is_positive != 0
    n_positive, n_negative = sampler.n_counted(is_positive), sampler.n_counted(~is_positive)
    span, is_negated = job.plan.bounds[1] - job.plan.bounds[0], job.plan.is_negated
    auc = as_auc(-value if is_negated else value, span)
    if not (is_thin := is_thin_area(auc, np.minimum(n_positive, n_negative))).any():
        return None
    low, high = score_limits(auc, variance / span**2, n_positive, n_negative, design.level)
    limits = unknown(0)._replace(low=low, high=high).stretched(span, 1 - span)
    return limits.negated() if is_negated else limits, is_thin


def _most_noise(spreads: Array, n_units: Array, level: float) -> Array:
    """The upper limit of a sum of absolute normal gaps that are truly zero."""
    spreads = spreads.reshape(len(n_units), -1) / np.sqrt(n_units)[:, None]
    mean = total(spreads) * (2 / math.pi) ** 0.5
    variance = dot(spreads, spreads) * (1 - 2 / math.pi)
    return gamma_limit(mean, variance, (1 - level) / 2, is_upper=True)
