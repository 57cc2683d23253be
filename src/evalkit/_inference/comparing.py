"""From each model's jobs to what a comparison holds of a metric, pooled and in each group."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._core.parts.bundles import Partition
from .._engine.jobs import Job
from .._inputs.labels import Coded
from .._optional import progress_bar
from .._registry import Metric
from .._results.difference import Compared, Difference, Outcome, decided
from .._results.estimate import Estimates
from .bootstrap import whole_bundle
from .cautions import weak_intervals
from .design import Design
from .grouped import estimate_groups
from .intervals import Intervals
from .paired import Test, holm, paired_tests

_UNKNOWN = Intervals(math.nan, math.nan, math.nan, math.nan, 0, 0)


class Tested(NamedTuple):
    """Every model's value on some rows, and the test of each but the first."""

    scores: dict[Hashable, float]
    tests: list[Test]
    n_rows: int


def run_tests(
    jobs: Mapping[Hashable, Job], groups: Coded | None, design: Design
) -> tuple[Tested, list[Tested] | None]:
    """Test one metric on all the rows, and in each group."""
    baseline = next(iter(jobs.values()))
    seen = baseline.task.observations
    with progress_bar(f"Resampling {baseline.key}", 1 if groups is None else 2):
        tests = paired_tests(
            {job: job.value for job in jobs.values()}, whole_bundle(baseline), design
        )
        pooled = Tested({name: job.value for name, job in jobs.items()}, tests, seen.count())
        if groups is None:
            return pooled, None
        results = estimate_groups(list(jobs.values()), groups, None)
        partition, in_groups = Partition(seen.n_rows, seen.weights, groups), []
        has_weight = np.bincount(groups.codes, seen.weights.values, len(groups.classes)) > 0
        for group, n_rows in enumerate(partition.n_rows.tolist()):
            values = {job: result.values.item(group) for job, result in results.items()}
            own = [Test(math.nan, _UNKNOWN, 1.0, test.method) for test in tests]
            if has_weight[group]:
                own = paired_tests(values, partition.bundle(np.array([group])), design, group + 1)
            in_groups.append(Tested(dict(zip(jobs, values.values())), own, n_rows))
    return pooled, in_groups


def decide(
    metric: Metric,
    pooled: Tested,
    in_groups: Sequence[Tested] | None,
    level: float,
    margin: float,
    note: str,
) -> Compared:
    """The verdicts. The models are one family for Holm's adjustment, and all the groups another."""
    span, direction = metric.bounds[1] - metric.bounds[0], metric.greater_is_better

    def difference(test: Test, p_adjusted: float) -> Difference:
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

    def family(members: Sequence[Tested]) -> list[Outcome]:
        p_values = np.array([test.p_value for tested in members for test in tested.tests])
        # A test that could not be made is no chance of a false alarm.
        is_made = ~np.isnan([test.difference for tested in members for test in tested.tests])
        p_values[is_made] = holm(p_values[is_made].tolist())
        adjusted = iter(p_values.tolist())
        return [
            Outcome(
                scores,
                {
                    name: difference(test, next(adjusted))
                    for name, test in zip([*scores][1:], tests)
                },
                n_rows,
            )
            for scores, tests, n_rows in members
        ]

    groups = None if in_groups is None else family(in_groups)
    return Compared(direction, margin, note, family([pooled])[0], groups)


def weak_differences(compared: Mapping[str, Compared], design: Design) -> Iterator[str]:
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
