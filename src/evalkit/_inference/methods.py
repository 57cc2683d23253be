"""Which method serves a metric on a bundle of groups, and the intervals that it gives."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Numbers
from .._core.arithmetic import dot, total
from .._core.finish import AbsoluteGaps, Proportion, mean_of_defined
from .._core.intervals import (
    FEW,
    Intervals,
    bca,
    critical_value,
    gamma_limit,
    student,
    unknown,
    wilson,
)
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle
from .._core.quantiles import Sample, SortedSample
from .._core.row_means import TermRows
from .._core.score_rows import BinaryRows
from .._core.sorted_counts import SortedCounts
from .._core.sums import Sums
from .._engine.jobs import BuiltInJob, Job
from .._results.estimate import IntervalMethod
from . import influence, losses
from .auc import as_auc, auc_intervals
from .bootstrap import Replicates, replicate
from .design import Design
from .dirichlet import confusion_tables, dirichlet, has_thin_cell, is_tabled
from .rare_classes import allowing_for_bias, are_too_rare

# From this many rows, and this many of either class of a ranking, influence stands for resampling.
MANY_ROWS, _MANY_OF_A_CLASS = 10_000, 50
_FEWEST_CLUSTERS = 8


class Observed(NamedTuple):
    """A job's value in each group of a bundle, and the summary behind them."""

    value: Array
    summary: object


class BundleIntervals(NamedTuple):
    """The intervals of a bundle's groups, their method, and any resampled values."""

    intervals: Intervals
    method: IntervalMethod | list[IntervalMethod]
    replicates: Array | None = None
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
    for job, seen in () if design.forces_bootstrap else observed.items():
        with np.errstate(all="ignore"):
            if (marks := are_too_rare(job, seen.summary, bundle, design)).any():
                refused[job] = marks
            if marks.all():
                found[job] = BundleIntervals(unknown(bundle.sizes()), "refused")
            elif (own := _without_resampling(job, seen, bundle, design)) is not None:
                found[job] = own
    resampled = [job for job in observed if is_shared or job not in found]
    for drawn in replicate(resampled, bundle, design, is_shared=is_shared):
        with np.errstate(all="ignore"):
            own = found.get(drawn.job) or _resampled(drawn, observed[drawn.job], bundle, design)
        found[drawn.job] = own._replace(replicates=drawn.values)
    return found | {job: _refusing(found[job], marks) for job, marks in refused.items()}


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


def has_sure_influence(job: Job, bundle: Bundle, design: Design) -> bool:
    """Whether influence stands for resampling. A row metric is a mean, whatever its terms show."""
    is_mean = job.statistic == "mean" or isinstance(job.rows, TermRows)
    return is_mean or _is_large(job, bundle, design)


def _is_large(job: Job, bundle: Bundle, design: Design) -> bool:
    """Whether the rows are enough for their influence to stand for resampling."""
    if bundle.sizes().min() < MANY_ROWS:
        return False
    if job.is_counted is not None:
        return bool(np.min(dot(bundle.gather(job.is_counted), bundle.counts)) >= MANY_ROWS)
    if isinstance(rows := job.rows, LabelRows):
        if design.has_plain_rows(job):  # their cells are resampled at no cost
            return False
        return is_tabled(rows) and not has_thin_cell(confusion_tables(rows, bundle)).any()
    if isinstance(job.summary, SortedCounts) and (ranked := job.binary_rows):
        return bool(_rarer_class(ranked, bundle).min() >= _MANY_OF_A_CLASS)
    return True


def _rarer_class(rows: BinaryRows, bundle: Bundle) -> Array:
    """In each group, the number of positives or of negatives, whichever is less."""
    n_positive = dot(bundle.gather(rows.is_positive) != 0, bundle.counts)
    rarer: Array = np.minimum(n_positive, bundle.sizes() - n_positive)
    return rarer


def _without_resampling(
    job: Job, observed: Observed, bundle: Bundle, design: Design
) -> BundleIntervals | None:
    """The intervals of a method that resamples no rows, if one holds."""
    if not isinstance(job, BuiltInJob):  # a user's function, or one on cases that share rows
        return None
    plan, rows, level = job.plan, job.rows, design.level
    value, summary = observed
    is_plain = design.has_plain_rows(job)
    if (found := _closed_form(job, observed, bundle, design)) is not None:
        return found._replace(intervals=found.intervals.negated()) if plan.is_negated else found
    if isinstance(rows, LabelRows):
        if len(rows.classes) == 1:  # no cell is known but the one that holds every row
            return BundleIntervals(unknown(bundle.sizes()), "dirichlet")
        if is_plain and len(rows.classes) == 2 and rows.no_class is None:
            return BundleIntervals(dirichlet(job, value, bundle, design), "dirichlet")
    if not has_sure_influence(job, bundle, design):
        return None
    if is_plain and plan.step_influence and job.binary_rows:
        assert isinstance(summary, SortedCounts)
        return BundleIntervals(influence.of_ranking(job, value, summary, level), "influence")
    sampler = design.sampler(bundle)
    if (spread := influence.slope_spread(job, sampler)) is None:
        return None
    intervals = influence.skewed(value, spread, sampler.n_counted(job.is_counted), level)
    return BundleIntervals(intervals, "influence")


def _closed_form(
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
    if job.statistic == "median" and len(job.summary.values) == 1:
        assert isinstance(summary, (Sample, SortedSample))
        if design.has_plain_rows(job):
            return BundleIntervals(losses.order(summary, bundle.sizes(), level), "order")
        if _is_large(job, bundle, design):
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
    elif isinstance(job, BuiltInJob) and isinstance(rows, LabelRows):
        if is_tabled(rows) and (is_thin := has_thin_cell(confusion_tables(rows, bundle))).any():
            yield dirichlet(job, value, bundle, design), is_thin
    elif job.metric.needs == "value" and sorted(map(abs, plan.bounds)) == [1, math.inf]:  # as R²
        yield _of_skill(value, found, level, is_negated=plan.is_negated), True
    elif isinstance(job.summary, Sums) and is_share:
        # As many trials as would give a proportion this variance (Korn and Graubard 1998).
        share = abs(value)
        trials = np.where(found.variance > 0, share * (1 - share) / found.variance, drawn.n_units)
        yield as_share(trials), trials * np.minimum(share, 1 - share) < FEW


def _of_skill(value: Array, found: Intervals, level: float, *, is_negated: bool) -> Intervals:
    """Student's limits on the logarithm of 1 - skill, a ratio of losses that few rows can sway."""
    unexplained = 1 + value if is_negated else 1 - value
    times = np.exp(critical_value(level, found.n_units - 1) * found.stderr / unexplained)
    skill = found._replace(low=1 - unexplained * times, high=1 - unexplained / times)
    return skill.negated() if is_negated else skill


def _most_noise(spreads: Array, n_units: Array, level: float) -> Array:
    """The upper limit of a sum of absolute normal gaps that are truly zero."""
    spreads = spreads.reshape(len(n_units), -1) / np.sqrt(n_units)[:, None]
    mean = total(spreads) * (2 / math.pi) ** 0.5
    variance = dot(spreads, spreads) * (1 - 2 / math.pi)
    return gamma_limit(mean, variance, (1 - level) / 2, is_upper=True)
