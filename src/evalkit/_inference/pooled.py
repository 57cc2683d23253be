"""Each metric's interval on all the rows."""

from collections.abc import Sequence

import numpy as np

from .._core.sorted_counts import SortedCounts
from .._engine.jobs import Job
from .._results.estimate import Estimates, IntervalMethod
from .._typing import Array, Numbers
from .bootstrap import replicate, whole_bundle
from .design import Design
from .intervals import Intervals, bca, delong, wilson


def closed_form(job: Job, value: Numbers, summary: object, design: Design) -> Intervals:
    """Wilson's or DeLong's interval, from the summary of the rows or of their groups."""
    assert job.plan is not None
    share = -value if job.plan.is_negated else value
    if job.plan.trials is not None:
        found = wilson(share, job.plan.trials(summary), design.level)
    else:
        assert isinstance(summary, SortedCounts)
        found = delong(share, summary, design.level)
    return found._replace(low=-found.high, high=-found.low) if job.plan.is_negated else found


def as_estimates(job: Job, value: Array, intervals: Intervals, method: IntervalMethod) -> Estimates:
    """What is kept of the values and their intervals."""
    settled = intervals.settled(value, job.metric.bounds)
    low, high, stderr = map(np.asarray, (settled.low, settled.high, settled.stderr))
    n_undefined = np.broadcast_to(np.nan_to_num(settled.n_undefined), value.shape).astype(np.int64)
    return Estimates(value, low, high, stderr, n_undefined, method)


def estimate_pooled(jobs: Sequence[Job], design: Design) -> dict[Job, Estimates]:
    """The estimates, as of a single group."""
    values = {job: np.array([job.value]) for job in jobs}
    resampled = [job for job in jobs if design.method(job) == "bootstrap"]
    replicates = list(replicate(resampled, whole_bundle(jobs[0]), design)) if resampled else []
    with np.errstate(all="ignore"):
        found = {r.job: bca(values[r.job], r.values, r.n_units, design.level) for r in replicates}
        for job in jobs:
            if job not in found:
                found[job] = closed_form(job, job.value, job.summary, design)
    return {job: as_estimates(job, values[job], found[job], design.method(job)) for job in jobs}
