"""Each metric within each group, and its mean over the groups."""

import math
from collections.abc import Sequence

import numpy as np

from .._blocks import map_items
from .._core.arithmetic import dot, per_entry, ratio, total
from .._core.finish import mean_of_defined
from .._core.parts.bundles import Partition
from .._core.parts.summaries import widest
from .._engine.jobs import Job
from .._inputs.labels import Coded
from .._results.estimate import Estimate, Estimates
from .._typing import Array, Numbers
from .._warnings import UndefinedMetricWarning, held_back
from .bootstrap import replicate
from .design import Design
from .intervals import Intervals, bca, critical_value, deviations
from .pooled import as_estimates, closed_form


class GroupResults:
    """One job's results, filled in bundle by bundle."""

    def __init__(self, job: Job, n_groups: int, design: Design | None) -> None:
        self.job, self._design = job, design
        self.values = np.full(n_groups, math.nan)
        self.remarks: dict[int, str] = {}  # by bundle: what the metric said was undefined in it
        n_intervals = 0 if design is None else n_groups
        self._columns = np.full((len(Intervals._fields), n_intervals), math.nan)
        self._intervals = Intervals(*self._columns)  # views, so they show what `put` writes
        self._joint: Array | None = None

    def put(self, groups: Array, intervals: Intervals) -> None:
        """Keep the intervals of some groups."""
        for column, found in zip(self._columns, intervals):
            column[groups] = np.ravel(found)

    def add_joint(self, groups: Array, replicates: Array) -> None:
        """Add up how groups that share clusters move together from resample to resample."""
        centred, _ = deviations(replicates)
        scale = np.sqrt(ratio(np.take(self._intervals.variance, groups), dot(centred, centred)))
        moves = np.nan_to_num(centred * per_entry(scale))[~np.isnan(self.values[groups])]
        self._joint = moves.sum(0) + (0 if self._joint is None else self._joint)

    def estimates(self) -> Estimates:
        """Every group's estimate."""
        if self._design is None:
            return Estimates(self.values)
        return as_estimates(self.job, self.values, self._intervals, self._design.method(self.job))

    def mean(self) -> Estimate:
        """The mean over the groups that have a value. Its interval takes the groups as given."""
        is_defined = ~np.isnan(self.values)
        n_undefined = len(self.values) - int(total(is_defined))
        with np.errstate(all="ignore"):
            mean = np.clip([mean_of_defined(self.values)], *self.job.metric.bounds)
            if self._design is None:
                return Estimate(mean[0], n_undefined=n_undefined)
            variance, degrees = self._variance_of_sum(is_defined, mean[0])
            stderr = ratio(np.sqrt(variance), total(is_defined))
            reach = critical_value(self._design.level, degrees) * stderr if stderr else 0.0
            intervals = Intervals(
                mean - reach, mean + reach, stderr, math.nan, math.nan, n_undefined
            )
        return as_estimates(self.job, mean, intervals, "normal").at(0)

    def _variance_of_sum(self, is_defined: Array, mean: float) -> tuple[Numbers, Numbers]:
        """The variance, and its degrees of freedom by Welch and Satterthwaite."""
        own = np.extract(is_defined, self._intervals.variance)
        n_units = np.extract(is_defined, self._intervals.n_units)
        # A group too small to show its own variance is charged its distance from the mean.
        is_small = np.isnan(own)
        if is_small.all() and len(own) < 2:
            return math.nan, math.nan
        each = np.where(is_small, (self.values[is_defined] - mean) ** 2, own)
        degrees = ratio(1, total((each / total(each)) ** 2 / np.fmax(n_units - 1, 1)))
        if self._joint is None:
            return total(each), degrees
        assert self._design is not None
        assert self._design.clusters is not None
        variance = dot(self._joint, self._joint) + total(each[is_small])
        return variance, min(float(degrees), len(self._design.clusters.classes) - 1)


def estimate_groups(
    jobs: Sequence[Job], groups: Coded, design: Design | None, strict: bool = True
) -> dict[Job, GroupResults]:
    """Work through the groups in bundles; only a user's own metric is called group by group."""
    n_rows = len(groups.codes)
    partition = Partition(n_rows, jobs[0].task.observations.weights, groups)
    results = {job: GroupResults(job, len(groups.classes), design) for job in jobs}
    resampled = [job for job in jobs if design and design.method(job) == "bootstrap"]
    width = widest(job.rows for job in jobs)
    bundles = partition.split(width, design.n_resamples if design and resampled else 1)
    is_shared = bool(design and design.clusters and _spans_groups(design.clusters, groups))

    def work(number: int) -> None:
        bundle = partition.bundle(members := bundles[number])
        observed = bundle.observed()
        for job, result in results.items():
            with held_back() as held:
                values, summary = job.on_parts(observed, strict)
            result.values[members] = values[0]
            if remarks := [text for text, kind in held.items() if kind is UndefinedMetricWarning]:
                result.remarks[number] = remarks[0]
            if design and job not in resampled:
                with np.errstate(all="ignore"):
                    result.put(members, closed_form(job, values, summary, design))
        if design and resampled:
            for job, values, n_units in replicate(resampled, bundle, design, number + 1, is_shared):
                result = results[job]
                with np.errstate(all="ignore"):
                    result.put(members, bca(result.values[members], values, n_units, design.level))
                    if is_shared:
                        result.add_joint(members, values)

    # The bootstrap has threads of its own, and a user's function need not be safe on any.
    is_serial = bool(resampled) or any(job.plan is None for job in jobs)
    work(0)  # alone, since it computes each row's terms for the rest
    map_items(work, range(1, len(bundles)), n_rows, 1 if is_serial else None)
    return results


def _spans_groups(clusters: Coded, groups: Coded) -> bool:
    home = np.empty(len(clusters.classes), np.intp)
    home[clusters.codes] = groups.codes
    return bool((home[clusters.codes] != groups.codes).any())
