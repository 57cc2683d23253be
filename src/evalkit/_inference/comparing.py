"""From each model's jobs to what a comparison holds of a metric, pooled and in each group."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._base.progress import progress_bar
from .._base.typing import Data
from .._core.intervals import holm, unknown
from .._core.parts.bundles import Bundle, Partition
from .._engine.graded import metric_of_all
from .._engine.jobs import Job
from .._inputs.labels import Coded
from .._registry import Metric
from .._registry.direction import merit
from .._results.comparison import Comparison
from .._results.difference import Clustering, Compared, Difference, GroupKeys, Outcome, decided
from .._results.estimate import Estimates
from .._results.formatting import format_title, units_of
from .bootstrap import whole_bundle
from .cautions import failures, thin_data, warn_together, weak_intervals
from .design import Design
from .grouped import estimate_groups
from .paired import Test, paired_tests
from .reporting import check_resampling, clusterings, heading, lines_of, row_counts_of


class TestedModels(NamedTuple):
    """Every model's value on some rows, and the test of each but the first."""

    scores: dict[Hashable, float]
    tests: list[Test]
    n_rows: int
    clustering: Clustering | None = None


class InGroup(NamedTuple):
    """Some jobs' values in one group, and what to test them on. Without weight it has no bundle."""

    values: dict[Job, float]
    n_rows: int
    bundle: Bundle | None
    design: Design


def compare_jobs(
    jobs: dict[Hashable, list[Job]], by: Data, margins: dict[str, float], design: Design
) -> Comparison:
    """Compare the models, each of which has a job for every metric."""
    of_baseline = next(iter(jobs.values()))
    task = of_baseline[0].task
    check_resampling(task)
    names, keys = ([], None) if by is None else task.groups(by, "by")
    compared, of_groups = {}, design if keys is None else design.within(keys)
    for at, job in enumerate(of_baseline):
        tested = _run_tests({name: own[at] for name, own in jobs.items()}, keys, design, of_groups)
        metric = metric_of_all([own[at] for own in jobs.values()])
        compared[job.key] = decide(metric, *tested, design.level, margins[job.key], job.note)
    cautions = [*thin_data(of_baseline, design), *_weak_differences(compared, design)]
    cautions += () if keys is None else thin_data(of_baseline, of_groups, keys)
    cautions += dict.fromkeys(failures(chain(*jobs.values())))
    warn_together([], cautions)

    units = units_of(task.problem.task)
    is_resampled = any(
        found.method == "bootstrap"
        for own in compared.values()
        for outcome in (own.pooled, *(own.groups or ()))
        for found in outcome.differences.values()
    )
    notes = [*heading_of_models(jobs), *design.describe(units, is_resampled=is_resampled)]
    groups = None if keys is None else GroupKeys(names, keys.classes, units)
    return Comparison(compared, design.level, notes, groups, units=units)


def heading_of_models(jobs: dict[Hashable, list[Job]]) -> list[str]:
    """How the data was read. A line that holds for only some of the models names them."""
    tasks = {name: own[0].task for name, own in jobs.items()}
    first = next(iter(tasks.values()))
    row_counts = row_counts_of(first)
    # What a task counts, or a mean leaves out, can differ from model to model.
    counted = {
        name: (*row_counts_of(task).notes, *chain(*(lines_of(job.remark) for job in jobs[name])))
        for name, task in tasks.items()
    }
    lines = {
        name: heading([task.problem], row_counts._replace(notes=counted[name]))
        for name, task in tasks.items()
    }
    row_counts = row_counts._replace(notes=tuple(dict.fromkeys(chain(*counted.values()))))
    notes = [format_title(first.problem.task, row_counts.n_rows)]
    for line in heading([task.problem for task in tasks.values()], row_counts):
        having = [str(name) for name, own in lines.items() if line in own]
        notes.append(line if len(having) == len(lines) else line + f" (for {', '.join(having)})")
    return notes


def _run_tests(
    jobs: Mapping[Hashable, Job], groups: Coded | None, design: Design, of_groups: Design
) -> tuple[TestedModels, list[TestedModels] | None]:
    """Test one metric on all the rows, and in each group."""
    baseline = next(iter(jobs.values()))
    seen = baseline.task.observations
    with progress_bar(f"Resampling {baseline.key}", 1 if groups is None else 2):
        values = {job: job.value for job in jobs.values()}
        tests = paired_tests(values, whole_bundle(baseline), design)
        (clustering,) = clusterings(baseline.task, design)
        pooled = TestedModels(dict(zip(jobs, values.values())), tests, seen.count(), clustering)
        if groups is None:
            return pooled, None
        parts, in_groups = values_in_groups([*values], groups, of_groups), []
        for part, clustering in zip(parts, clusterings(baseline.task, of_groups, groups)):
            own = [Test(math.nan, unknown(0), 1.0, test.method) for test in tests]
            if part.bundle is not None:
                own = paired_tests(part.values, part.bundle, part.design)
            scores = dict(zip(jobs, part.values.values()))
            in_groups.append(TestedModels(scores, own, part.n_rows, clustering))
    return pooled, in_groups


def values_in_groups(jobs: list[Job], groups: Coded, design: Design) -> Iterator[InGroup]:
    """One group after another, each with its own stream of random draws."""
    seen, results = jobs[0].task.observations, estimate_groups(jobs, groups, None)
    partition = Partition(seen.n_rows, seen.weights, groups)
    has_weight = np.bincount(groups.codes, seen.weights.values, len(groups.classes)) > 0
    for group, n_rows in enumerate(partition.n_rows.tolist()):
        values = {job: result.values.item(group) for job, result in results.items()}
        bundle = partition.bundle(np.array([group])) if has_weight[group] else None
        yield InGroup(values, n_rows, bundle, design._replace(stream=group + 1))


def as_difference(
    metric: Metric, test: Test, p_adjusted: float, level: float, margin: float
) -> Difference:
    """A test within the metric's range, with its verdict."""
    span, direction = metric.bounds[1] - metric.bounds[0], bool(metric.greater_is_better)
    settled = test.intervals.settled(test.difference, (-span, span))
    low, high = float(settled.low), float(settled.high)
    return Difference(
        test.difference,
        low,
        high,
        float(settled.stderr),
        test.p_value,
        p_adjusted,
        test.method,
        int(settled.n_undefined),
        *decided(test.difference, (low, high), p_adjusted, direction, level, margin),
    )


def decide(
    metric: Metric,
    pooled: TestedModels,
    in_groups: Sequence[TestedModels] | None,
    level: float,
    margin: float,
    note: str,
) -> Compared:
    """The verdicts. The models are one family for Holm's adjustment, and all the groups another."""

    def family(members: Sequence[TestedModels]) -> list[Outcome]:
        p_values = np.array([test.p_value for tested in members for test in tested.tests])
        # A test that could not be made is no chance of a false alarm.
        is_made = ~np.isnan([test.difference for tested in members for test in tested.tests])
        p_values[is_made] = holm(p_values[is_made])
        adjusted, outcomes = iter(p_values.tolist()), []
        for scores, tests, n_rows, clustering in members:
            found = [as_difference(metric, test, next(adjusted), level, margin) for test in tests]
            outcomes.append(Outcome(scores, dict(zip([*scores][1:], found)), n_rows, clustering))
        return outcomes

    groups = None if in_groups is None else family(in_groups)
    overall = _with_undefined_last(metric, family([pooled])[0])
    return Compared(bool(metric.greater_is_better), margin, note, overall, groups, metric.target)


def _with_undefined_last(metric: Metric, outcome: Outcome) -> Outcome:
    """A model without a value is worse than one with. In a group, chance alone may deny it one.

    So is one that is infinitely bad, which no test can show.
    """

    def tier(score: float) -> tuple[bool, bool]:
        return not math.isnan(score), merit(metric, score) > -math.inf

    baseline = tier(next(iter(outcome.scores.values())))
    differences = dict(outcome.differences)
    for name, found in differences.items():
        if (own := tier(outcome.scores[name])) != baseline:
            differences[name] = replace(found, verdict="worse" if own < baseline else "better")
    return outcome._replace(differences=differences)


def _weak_differences(compared: Mapping[str, Compared], design: Design) -> Iterator[str]:
    """The pooled intervals that have no width or no information, or that lost resamples."""
    estimates = {}
    for key, of_metric in compared.items():
        for name, d in of_metric.pooled.differences.items():
            # Equal values with no spread are an answer, not a weakness.
            if d.difference or d.stderr or d.n_undefined:
                numbers = d.difference, d.low, d.high, d.stderr, d.n_undefined
                title = f"the difference of {name}" + f" in {key}" * (len(compared) > 1)
                estimates[title] = Estimates._make([*(np.array([n]) for n in numbers), None, None])
    return weak_intervals(estimates, design)
