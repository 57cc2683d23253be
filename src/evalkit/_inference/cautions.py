"""What a reader should know before trusting intervals or groups, gathered into one warning."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from .._base.messages import joined, say
from .._base.typing import Array, Label
from .._base.warnings import UndefinedMetricWarning, warn
from .._core.counts import PairCounts
from .._core.finish import OF_ALL_ROWS
from .._core.intervals import FEW, ROUNDING
from .._core.parts.bundles import Bundle
from .._core.parts.resampling import Sampler
from .._core.sums import Sums
from .._engine.channels import CountedChannels
from .._engine.composite import CaseJob, CompositeTask, SumJob, pairs_of
from .._engine.jobs import BuiltInJob, Job
from .._engine.tasks import Task
from .._inputs.class_names import named
from .._inputs.classes import mark_class
from .._inputs.errors import listing
from .._inputs.labels import Coded, distinct
from .._reading.composite import DEFAULT_METRICS
from .._results.estimate import Estimates
from .._results.formatting import first_few, units_of
from .design import Design
from .grouped import GroupResults
from .influence import slope_spread
from .losses import loss_spread
from .methods import is_mean_loss, is_proportion
from .rare_classes import FEWEST_OF_A_CLASS

# Of n normal errors, the largest square is over 2 log(n) + this times the others' mean once in
# 1,000 samples.
_MARGIN_OF_NORMAL = 12
_TELLING_SHARE = 0.1  # of a sum of errors, which one row must exceed to sway it
_HARMLESS_SHARE = 0.05  # of the classes in a mean
_WITHOUT_STDERR = ("score", "largest", "refused")  # methods that have none, or need none


def warn_together(undefined: Sequence[str], cautions: Sequence[str]) -> None:
    if undefined or cautions:
        category = UndefinedMetricWarning if undefined else UserWarning
        warn(joined([*undefined, *cautions]), category)


def undefined_groups(results: Sequence[GroupResults], keys: list[Label]) -> Iterator[str]:
    """Which metrics have no value in which groups."""
    lacking = []
    for result in results:
        if len(at := np.flatnonzero(np.isnan(result.values))):
            some = first_few((f"{keys[i]!r:.40}" for i in at[:3]), len(at))
            lacking.append(f"{result.job.key} in {len(at):,} of {len(keys):,} groups ({some})")
        elif result.remarks and UndefinedMetricWarning not in result.job.warnings.values():
            remark = result.remarks[min(result.remarks)]
            yield say("In some groups of {}: {}", result.job.key, remark)
    if lacking:
        yield f"Undefined, so NaN and left out of the mean: {'; '.join(lacking)}."


def failures(jobs: Iterable[Job]) -> Iterator[str]:
    """What a function of the user's own raised, where that made its value undefined."""
    for job in jobs:
        if job.failure:
            yield f"On some of the rows, {job.key} raised {job.failure.rstrip('.'):.300}."


def thin_data(jobs: Sequence[Job], design: Design, groups: Coded | None = None) -> Iterator[str]:
    """Where the rows or clusters are too few, in all or in a class that a metric depends on."""
    task = jobs[0].task
    unit = design.unit(units_of(task.problem.task))

    def too_few(what: str, counts: Array) -> Iterator[str]:
        if (n_short := np.count_nonzero(counts < FEW)) and groups is not None:
            where = f"under {FEW} {unit} in {n_short:,} of {len(counts):,} groups"
            yield f"Too few {what} for reliable intervals: {where}."
        elif n_short:
            lead = "they are in " if design.clusters is not None and what != unit else ""
            found = f"{lead}{counts[0]}, where {FEW} {unit} or more are needed"
            yield f"Too few {what} for reliable intervals: {found}."

    said = [] if design.clusters is None else [*too_few(unit, count_units(task, design, groups))]
    if said:  # then there are too few with any class
        yield from said
        return
    truth = task.true_classes()
    # A share of all the rows needs no class to be common.
    needs_both = task.problem.task == "binary" and any(j.statistic is not OF_ALL_ROWS for j in jobs)
    if isinstance(task, CompositeTask):
        if groups is None and any(map(_weighs_classes, jobs)):
            said += _rare_classes(task, [*filter(_weighs_classes, jobs)], design)
    elif truth is not None and needs_both:
        chosen = task.problem.pos_label
        positive = truth.classes[-1] if chosen is None else chosen
        is_positive = mark_class(truth, positive) != 0
        for what, marks in (("positives", is_positive), ("negatives", ~is_positive)):
            said += too_few(what, count_units(task, design, groups, marks))
    elif truth is not None and groups is None and any(map(_weighs_classes, jobs)):
        counts = count_units(task, design, truth)
        shown = named(truth.classes, task.problem.options.class_names)
        if rare := [shown[at] for at in np.flatnonzero(counts < FEW)]:
            said.append(f"Too few {unit} for reliable intervals: under {FEW} of {listing(rare)}.")
    marks = next((job.is_counted for job in jobs if job.is_counted is not None), None)
    if marks is not None and not said:
        what = f"{units_of(task.problem.task)} with a value"
        said += too_few(what, count_units(task, design, groups, marks))
    are_all_wilson = not design.forces_bootstrap and all(is_proportion(job, design) for job in jobs)
    if not (said or are_all_wilson) and design.clusters is None:  # clusters were counted first
        said += too_few(unit, count_units(task, design, groups))
    yield from said


def heavy_tails(jobs: Sequence[Job], whole: Bundle, design: Design) -> Iterator[str]:
    """Where one row decides so much of an error that the test set likely lacks others like it."""
    rows = design.row_sampler(whole)
    of_values = (job for job in jobs if isinstance(job, BuiltInJob) and job.metric.needs == "value")
    if keys := [job.key for job in of_values if _is_swayed(job, rows)]:
        yield (
            f"A few rows decide much of {', '.join(keys)}. With such heavy tails the interval may "
            "be too narrow; use more rows, or a metric such as median_ae that they sway less."
        )


def _is_swayed(job: BuiltInJob, rows: Sampler) -> bool:
    """Whether the largest row's part in the error is far more than normal errors would give."""
    with np.errstate(all="ignore"):
        is_loss = is_mean_loss(job)
        spread = loss_spread(job, job.summary, rows) if is_loss else slope_spread(job, rows)
    n_rows = rows.bundle.sizes().item()
    if spread is None or n_rows < FEW or not (is_loss or np.isfinite(spread.fourths)):
        return False
    largest, summed = spread.largest_size.item(), spread.sizes.item()
    usual = (summed - largest) / (n_rows - 1) * (2 * math.log(n_rows) + _MARGIN_OF_NORMAL)
    return bool(largest > max(usual, _TELLING_SHARE * summed))


def _rare_classes(task: CompositeTask, jobs: Sequence[Job], design: Design) -> Iterator[str]:
    """A class in few rows has a value that is biased by more than resamples show."""
    rows, classes = task.rows_by_class()
    has_weight = task.observations.weights.of_rows(task.observations.n_rows)[rows] > 0
    units = rows if design.clusters is None else design.clusters.codes[rows].astype(np.intp)
    _, found = pairs_of(units[has_weight], Coded(classes.classes, classes.codes[has_weight]))
    counts = np.bincount(found.codes, minlength=len(classes.classes))
    picked = [labels for job in jobs if (labels := job.metric._options.get("labels")) is not None]
    if len(picked) == len(jobs):  # the other classes enter no mean
        counts *= [any(label in labels for labels in picked) for label in classes.classes]
    shown = named(classes.classes, task.problem.options.class_names)
    rare = [shown[at] for at in np.flatnonzero((counts > 0) & (counts < FEW))]
    if len(rare) > _HARMLESS_SHARE * np.count_nonzero(counts):
        unit = design.unit(units_of(task.problem.task))
        yield (
            f"Too few {unit} for reliable intervals: under {FEW} have the classes {listing(rare)}. "
            "A mean over such classes is biased, and its interval may miss."
        )


def _weighs_classes(job: Job) -> bool:
    """Whether each class counts by itself, so that a rare one can sway the value."""
    if isinstance(job, SumJob):
        return isinstance(job, CountedChannels)
    if job.metric._record.reads == "entities":
        return bool(job.metric._options.get("average", "micro") != "micro")
    job = job.of_cases if isinstance(job, CaseJob) else job
    return job.plan is not None and not isinstance(job.summary, (Sums, PairCounts))


def count_units(
    task: Task, design: Design, groups: Coded | None, marks: Array | None = None
) -> Array:
    """In each group, the rows with weight that `marks` picks, or the clusters with such a row."""
    observations = task.observations
    weights = observations.weights
    if marks is None and design.clusters is None and not weights.has_zero:
        if groups is None:
            return np.array([observations.count()])
        return observations.count_by(groups.codes, len(groups.classes))
    marks = np.ones(observations.n_rows, bool) if marks is None else marks
    if weights.values is not None and weights.has_zero:
        marks = marks & (weights.values > 0)
    if groups is None and design.clusters is None:
        return np.array([observations.count(marks)])
    codes = np.array(0) if groups is None else groups.codes[marks].astype(np.intp)
    if design.clusters is not None:
        n_clusters = len(design.clusters.classes)
        pairs = codes.astype(np.intp) * n_clusters + design.clusters.codes[marks].astype(np.intp)
        codes = distinct(pairs) // n_clusters
    return observations.count_by(codes, 1 if groups is None else len(groups.classes), marks)


def refusals(estimates: Mapping[Job, Estimates], design: Design, where: str = "") -> Iterator[str]:
    """Why some intervals are refused, and how to get one."""
    jobs = [job for job, found in estimates.items() if found.uses("refused")]
    # Much data has few small or few large objects, which the table tells well enough unasked.
    is_default = [job.key for job in estimates] == DEFAULT_METRICS["detection"]
    if not jobs or (is_default and jobs[0] is not next(iter(estimates))):
        return
    task = jobs[0].task.problem.task
    if task == "detection":
        units = design.unit(units_of(task))
        way_out = say("score more {}, or give the metric the common classes as {labels}", units)
    else:
        units, way_out = "rows", say("score more rows, or give the metric {average:weighted}")
    yield say(
        "The interval of {} is refused{}, and left as the whole range: over a tenth of the classes "
        "are in under {} {}, which biases the value by an unknown amount; {}.",
        *(", ".join(job.key for job in jobs), where, FEWEST_OF_A_CLASS, units, way_out),
    )


def weak_intervals(
    estimates: Mapping[str, Estimates], design: Design, grouped: bool = False
) -> Iterator[str]:
    """The intervals that have no width or no information, or that lost resamples."""
    without_width, unbounded, with_lost_resamples = list[str](), list[str](), list[str]()

    def note(names: list[str], key: str, marks: Array, detail: str = "") -> None:
        if count := np.count_nonzero(marks):
            names.append(key + (f" ({count:,} of {len(marks):,} groups)" if grouped else detail))

    for key, (value, low, high, stderr, n_undefined, method, _) in estimates.items():
        if low is None or high is None or stderr is None or n_undefined is None:
            continue  # no interval to judge
        with np.errstate(invalid="ignore"):
            note(without_width, key, np.isfinite(value) & (high - low <= abs(value) * ROUNDING))
        is_explained = np.isin(np.array(method), _WITHOUT_STDERR)
        note(unbounded, key, ~np.isnan(value) & np.isnan(stderr) & ~is_explained)
        share = f" ({n_undefined[0]:,} of {design.n_resamples:,})"
        note(with_lost_resamples, key, ~np.isnan(value) & (n_undefined > 0), share)
    if without_width:
        yield (
            f"The interval has no width for {', '.join(without_width)}: these rows show no "
            "variation, which does not make the value certain."
        )
    if unbounded:
        yield f"The data cannot bound {', '.join(unbounded)}, so the interval is the whole range."
    if with_lost_resamples:
        keys = ", ".join(with_lost_resamples)
        yield f"Some resamples are undefined and left out of the interval: {keys}."
