"""Each metric on all the rows and within each group, and its mean over the groups."""

import math
from collections.abc import Sequence

import numpy as np

from .._base.blocks import map_items
from .._base.typing import Array, Numbers
from .._base.warnings import UndefinedMetricWarning, held_back
from .._core.arithmetic import dot, per_entry, ratio, total
from .._core.finish import mean_of_defined
from .._core.intervals import Intervals, about_their_mean, critical_value, unknown, wilson
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle, Partition, as_one_group
from .._core.parts.summaries import widest
from .._engine.jobs import BuiltInJob, Job
from .._inputs.groups import spans
from .._inputs.labels import Coded
from .._inputs.weights import Weights
from .._results.estimate import Estimate, Estimates, IntervalMethod
from .._results.group_table import Joint
from .design import Design
from .methods import BundleIntervals, Observed, find_intervals, is_plain_auc, is_proportion

_FEW_GROUPS = 10  # up to here, the groups' own limits count in full towards the mean's
_FEWEST_UNITS = 5  # with fewer, a group's limits of an unbounded metric are not used
# A report keeps each group's resampled values for its gaps, but of very many groups only some.
_MOST_MOVES, _FEWEST_RESAMPLES = 1_000_000, 100


def as_estimates(
    job: Job, value: Array, intervals: Intervals, method: IntervalMethod | list[IntervalMethod]
) -> Estimates:
    """What is kept of the values and their intervals."""
    settled = intervals.settled(value, job.bounds)
    low, high, stderr = map(np.asarray, (settled.low, settled.high, settled.stderr))
    n_undefined = np.broadcast_to(np.nan_to_num(settled.n_undefined), value.shape).astype(np.int64)
    return Estimates(value, low, high, stderr, n_undefined, method)


def estimate_pooled(jobs: Sequence[Job], whole: Bundle, design: Design) -> dict[Job, Estimates]:
    """The estimates, as of a single group."""
    observed = {job: Observed(np.array([job.value]), job.summary) for job in jobs}
    of_labels: dict[LabelRows, list[BuiltInJob]] = {}
    for job in jobs:
        if isinstance(job, BuiltInJob) and (rows := design.plain_labels(job)):
            of_labels.setdefault(rows, []).append(job)
    found: dict[Job, BundleIntervals] = {}
    for rows, some in of_labels.items():
        cells, bundle = _as_cells(rows)
        on_cells: dict[Job, Job] = {job.on_rows(cells): job for job in some}
        own = find_intervals({new: observed[job] for new, job in on_cells.items()}, bundle, design)
        found |= {job: own[new] for new, job in on_cells.items()}
    of_rows = {job: own for job, own in observed.items() if job not in found}
    found |= find_intervals(of_rows, whole, design)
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


class GroupResults:
    """One job's results, filled in bundle by bundle."""

    def __init__(self, job: Job, n_groups: int, design: Design | None) -> None:
        self.job, self._design = job, design
        self.values = np.full(n_groups, math.nan)
        self.is_partial = np.zeros(n_groups, bool)
        self.remarks: dict[int, str] = {}  # by bundle: what the metric said was undefined in it
        n_intervals = 0 if design is None else n_groups
        self._columns = np.full((len(Intervals._fields), n_intervals), math.nan)
        self._intervals = Intervals(*self._columns)  # views, so they show what `put` writes
        self._methods = np.full(n_intervals, None, object)
        self._bias = np.zeros((2, n_intervals))
        self._joint: Array | None = None  # how each resample moves the sum of the groups' values
        self._each: Joint | None = None  # and how it moves each of them

    @property
    def n_partial(self) -> int:
        """How many groups have a value, though some of their classes, rows or outputs do not."""
        return int(np.count_nonzero(self.is_partial & ~np.isnan(self.values)))

    @property
    def remark(self) -> str:
        """What a report's heading should say of those groups, before it names the metrics."""
        if not self.n_partial:
            return ""
        metric = self.job.metric
        is_of_rows = metric._plan and metric._plan.is_per_record
        is_of_rows = is_of_rows or metric._options.get("average") == "samples"
        parts = "outputs" if metric.needs == "value" else "rows" if is_of_rows else "classes"
        return f"In {self.n_partial:,} of {len(self.values):,} groups, some {parts} have no value"

    def put(self, groups: Array, found: BundleIntervals) -> None:
        """Keep the intervals of some groups."""
        for column, own in zip(self._columns, found.intervals):
            column[groups] = np.ravel(own)
        self._methods[groups] = found.method
        if found.bias is not None:
            self._bias[:, groups] = found.bias

    def add_joint(self, bundle: Bundle, replicates: Array) -> None:
        """Keep how groups that share clusters move together from resample to resample."""
        assert self._design is not None
        groups, (centred, _) = bundle.groups, about_their_mean(replicates)
        if self._each is None:
            n_groups = len(self.values)
            n_kept = min(centred.shape[-1], max(_MOST_MOVES // n_groups, _FEWEST_RESAMPLES))
            self._each = Joint(np.zeros((n_groups, n_kept)), np.zeros(n_groups))
        is_known = np.isfinite(np.take(self._intervals.stderr, groups) + total(centred))
        self._each.moves[groups[is_known]] = centred[is_known, : self._each.moves.shape[-1]]
        if isinstance(self.job.rows, LabelRows) and math.isfinite(np.ptp(self.job.bounds)):
            self._each.floor[groups] = wilson(0.0, bundle.sizes(), self._design.level).high
        scale = np.sqrt(ratio(np.take(self._intervals.variance, groups), dot(centred, centred)))
        moves = np.nan_to_num(centred * per_entry(scale))[~np.isnan(self.values[groups])]
        self._joint = moves.sum(0) + (0 if self._joint is None else self._joint)

    def estimates(self) -> Estimates:
        if self._design is None:
            return Estimates(self.values)
        methods = self._methods.tolist()
        usual = next(filter(None, methods))  # also for the groups that weigh nothing
        method = usual if set(methods) <= {usual, None} else [own or usual for own in methods]
        return as_estimates(self.job, self.values, self._intervals, method)

    def joint(self) -> Joint | None:
        """How the groups vary together, if they share clusters."""
        if self._each is None or len(self.values) >= self._each.moves.shape[-1]:
            return self._each
        # A square factor has the same products in less room.
        return self._each._replace(moves=np.linalg.qr(self._each.moves.T).R.T)

    def mean(self) -> Estimate:
        """The mean over the groups that have a value. Its interval takes the groups as given."""
        is_defined = ~np.isnan(self.values)
        n_undefined = len(self.values) - int(total(is_defined))
        with np.errstate(all="ignore"):
            mean = np.clip([mean_of_defined(self.values)], *self.job.bounds)
            if self._design is None:
                return Estimate(mean[0], n_undefined=n_undefined)
            if "refused" in self._methods[is_defined]:  # their biases add up in the mean
                return as_estimates(self.job, mean, unknown(0, n_undefined), "refused").at(0)
            variance, degrees = self._variance_of_sum(is_defined, mean[0])
            stderr = ratio(np.sqrt(variance), total(is_defined))
            reaches = self._reach_of_limits(is_defined, mean[0], variance)
            if (n_groups := int(total(is_defined))) > 1:
                # A mean is more nearly normal than its groups, whose limits lean to one side. Among
                # many groups their shape fades.
                is_few = n_groups <= _FEW_GROUPS
                steps = critical_value(self._design.level, math.inf if is_few else degrees)
                normal = float(steps * stderr) if stderr else 0.0
                reaches = normal + np.fmax(reaches - normal, 0) * min(_FEW_GROUPS / n_groups, 1)
                # Chance averages out over the groups, but their bias does not.
                bias = self._bias[:, is_defined].mean(-1)
                reaches = np.where(bias > 0, np.maximum(reaches, normal + bias), reaches)
            low, high = mean - reaches[0], mean + reaches[1]
            intervals = Intervals(low, high, stderr, math.nan, math.nan, n_undefined)
        return as_estimates(self.job, mean, intervals, "normal").at(0)

    def _reach_of_limits(self, is_defined: Array, mean: float, variance: Numbers) -> Array:
        """How far the mean's limits lie below and above it, by MOVER (Zou and Donner 2008).

        It combines the groups' own limits, which keep a width where their variance is zero.
        """
        assert self._design is not None
        settled = self._intervals.settled(self.values, self.job.bounds)
        values, own = self.values[is_defined], np.extract(is_defined, self._intervals.variance)
        reaches = np.array([settled.low, settled.high])[:, is_defined] - values
        is_unknown = np.isnan(np.extract(is_defined, self._intervals.low))
        distance = abs(values - mean) if len(values) > 1 else math.nan
        charged = critical_value(self._design.level, len(values) - 1) * distance
        if math.isinf(np.ptp(self.job.bounds)) and len(values) > 1:
            # Without bounds, the limits of a handful of rows lie too far out to combine.
            is_tiny = np.extract(is_defined, self._intervals.n_units) < _FEWEST_UNITS
            is_tiny &= self._methods[is_defined] != "largest"
            reaches = np.where(is_tiny, critical_value(self._design.level) * np.sqrt(own), reaches)
        reaches = np.where(is_unknown | np.isnan(reaches), charged, reaches)
        together: Numbers = 1.0  # how much more the groups vary together than apart
        if self._joint is not None:
            apart = total(np.where(np.isnan(own), distance**2, own))
            together = np.nan_to_num(ratio(variance, apart), nan=1)
        reach: Array = np.sqrt(dot(reaches, reaches) * together) / len(values)
        return reach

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
    # Resamples take room, so a bundle that may be resampled holds fewer groups.
    may_draw = design is not None and (
        design.forces_bootstrap
        or not all(is_proportion(job, design) or is_plain_auc(job, design) for job in jobs)
    )
    width = widest(job.width for job in jobs)
    bundles = partition.split(width, design.n_resamples if design and may_draw else 1)
    is_shared = bool(design and design.clusters and spans(design.clusters, groups))

    def work(number: int) -> None:
        bundle = partition.bundle(members := bundles[number])
        as_they_are, observed = bundle.observed(), {}
        for job, result in results.items():
            with held_back() as held:
                values, summary = job.on_parts(as_they_are, strict)
            result.values[members], observed[job] = values[0], Observed(values[0], summary)
            result.is_partial[members] = np.ravel(job.is_partial(summary))
            if remarks := [text for text, kind in held.items() if kind is UndefinedMetricWarning]:
                result.remarks[number] = remarks[0]
        if design is None:
            return
        found = find_intervals(observed, bundle, design, number + 1, is_shared=is_shared)
        for job, own in found.items():
            results[job].put(members, own)
            if is_shared and own.replicates is not None:
                with np.errstate(all="ignore"):
                    results[job].add_joint(bundle, own.replicates)

    # The bootstrap has threads of its own, and a user's function need not be safe on any.
    is_serial = may_draw or any(job.plan is None for job in jobs)
    work(0)  # alone, since it computes each row's terms for the rest
    map_items(work, range(1, len(bundles)), n_rows, 1 if is_serial else None)
    return results
