"""Each metric's interval on all the rows."""

from collections.abc import Sequence

import numpy as np

from .._base.typing import Array
from .._core.intervals import Intervals
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle, as_one_group
from .._engine.jobs import BuiltInJob, Job
from .._inputs.weights import Weights
from .._results.estimate import Estimates, IntervalMethod
from .design import Design
from .methods import Found, Observed, find_intervals


def as_estimates(
    job: Job, value: Array, intervals: Intervals, method: IntervalMethod | list[IntervalMethod]
) -> Estimates:
    """What is kept of the values and their intervals."""
    settled = intervals.settled(value, job.metric.bounds)
    low, high, stderr = map(np.asarray, (settled.low, settled.high, settled.stderr))
    n_undefined = np.broadcast_to(np.nan_to_num(settled.n_undefined), value.shape).astype(np.int64)
    return Estimates(value, low, high, stderr, n_undefined, method)


def estimate_pooled(jobs: Sequence[Job], whole: Bundle, design: Design) -> dict[Job, Estimates]:
    """The estimates, as of a single group."""
    observed = {job: Observed(np.array([job.value]), job.summary) for job in jobs}
    of_labels: dict[LabelRows, list[BuiltInJob]] = {}
    for job in jobs:
        if (
            isinstance(job, BuiltInJob)
            and isinstance(job.rows, LabelRows)
            and design.has_plain_rows(job)
        ):
            of_labels.setdefault(job.rows, []).append(job)
    found: dict[Job, Found] = {}
    for rows, some in of_labels.items():
        cells, bundle = _as_cells(rows)
        on_cells: dict[Job, Job] = {job.on_rows(cells): job for job in some}
        own = find_intervals({new: observed[job] for new, job in on_cells.items()}, bundle, design)
        found |= {job: own[new] for new, job in on_cells.items()}
    found |= find_intervals(
        {j: own for j, own in observed.items() if j not in found}, whole, design
    )
    return {
        job: as_estimates(job, value, found[job].intervals, found[job].method)
        for job, (value, _) in observed.items()
    }


def _as_cells(rows: LabelRows) -> tuple[LabelRows, Bundle]:
    """A row for each cell of the confusion matrix, which is all that intervals of labels need."""
    pairs = rows.pair_counts()
    counts = np.asarray(pairs.weight * pairs.unit, np.float64)
    weights = Weights(counts, has_zero=not counts.all(), are_counts=True)
    bundle = as_one_group(len(counts), weights)
    return rows.with_codes(pairs.true, pairs.predicted, weights), bundle
