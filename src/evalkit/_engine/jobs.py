"""A metric bound to data: its value on all the rows, and on any groups and resamples of them."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.caching import cached_property
from .._base.typing import Array, Numbers
from .._base.warnings import held_back, warn_all
from .._core.finish import Bounds, Plan, Statistic, mean_of_defined
from .._core.parts.bundles import Draw, Width
from .._core.parts.summaries import CheckedRows, summarise_parts, width_of
from .._core.score_rows import AnyScoreRows, BinaryRows
from .._inputs.class_names import ClassNames, named
from .._inputs.weights import PER_ROW
from .._registry import Metric
from .row_options import has_series, on_rows
from .tasks import Task


class Job:
    """One metric on one data set, whose `value` is computed when the job is made.

    `note` tells of any average that the task chose. A user's own metric has no plan or rows.
    """

    plan: Plan | None = None
    rows: CheckedRows | None = None
    summary: Any = None
    task: Task  # of a job on rows, as opposed to one on the sums of batches
    note = ""
    class_names: ClassNames | None = None  # for its remark
    # The value's own bias, over how far its resamples lie from it, where intervals allow for one.
    bias_factor = 0.0
    failure = ""  # what a user's own function raised on some group or resample

    def __init__(self, key: str, metric: Metric) -> None:
        self.key, self.metric = key, metric
        with held_back() as self.warnings:
            self.value = self._compute()
        if self.warnings:
            warn_all(self.warnings)

    def _compute(self) -> float:
        raise NotImplementedError

    @property
    def statistic(self) -> Statistic | None:
        """The kind of statistic that it is, which chooses its interval."""
        return None if self.plan is None else self.plan.statistic

    @property
    def bounds(self) -> Bounds:
        """The values that it could have on other such data."""
        return self.metric.bounds

    @property
    def remark(self) -> str:
        """What a report's heading should say of this value, if anything."""
        if self.plan is None or self.plan.remark is None:
            return ""
        summary = self.summary
        if self.class_names and "classes" in getattr(summary, "_fields", ()):
            summary = summary._replace(classes=named(summary.classes, self.class_names))
        return self.plan.remark(summary)

    def is_partial(self, summary: Any) -> Numbers:
        """Mark the parts of a summary whose mean over classes, rows or outputs lacks a value."""
        is_partial = self.plan and self.plan.is_partial
        return False if is_partial is None or summary is None else is_partial(summary)

    @cached_property
    def is_counted(self) -> Array | None:
        """Marks the rows that the value is a mean of, or None if it leaves out none."""
        rows: Any = self.rows
        if rows is None or not (self.plan and self.plan.skips_rows and self.summary.total[2]):
            return None
        marks: Array = self.plan.reduce(rows.reweighted(PER_ROW)).total[1] > 0
        return marks

    @property
    def binary_rows(self) -> BinaryRows | None:
        """Its rows as one score each for two classes, if that is what it ranks."""
        rows = self.rows.ranked() if isinstance(self.rows, AnyScoreRows) else None
        return rows if isinstance(rows, BinaryRows) else None

    @property
    def width(self) -> Width:
        """The room that its parts take."""
        return width_of(self.rows)

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, Any]:
        """The values as resamples by groups, and the summary behind them.

        An undefined value is NaN if `strict`, and otherwise what a direct call would put for it.
        """
        raise NotImplementedError


class JobOnRows(Job):
    """A job whose task has the rows."""

    def __init__(self, key: str, task: Task) -> None:
        self.task, self.class_names = task, task.problem.options.class_names
        super().__init__(key, task.problem.metrics[key])


class BuiltInJob(JobOnRows):
    """Works on rows that it shares with the other metrics."""

    plan: Plan
    rows: CheckedRows

    def _compute(self) -> float:
        self._prepare()
        self.summary = self.plan.reduce(self.rows)
        return self.plan.bounded(self.plan.finish(self.summary))

    def _prepare(self) -> None:
        metric, seen = self.metric, self.task.observations
        if has_series(metric):
            metric = on_rows(metric, seen.n_rows + seen.n_ignored, seen.kept, seen.given)
        self.plan, self.note = self.task.problem.plan(metric)
        self.rows = self.task.rows(self.key)

    def on_rows(self, rows: CheckedRows) -> "BuiltInJob":
        """The same job, with its parts taken from other rows."""
        job = copy.copy(self)
        job.rows = rows
        return job

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, Any]:
        """All the parts in one pass of the metric's plan."""
        with np.errstate(all="ignore"):
            summary = summarise_parts(self.plan, self.rows, self.summary, draw)
        return finish_parts(self.plan, summary, draw.weight, strict), summary


class MeanOfJobs(Job):
    """One metric on several predictions for the same rows, as repeated folds give them."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs, self.task, self.note = jobs, jobs[0].task, jobs[0].note
        self.bias_factor = jobs[0].bias_factor
        super().__init__(jobs[0].key, jobs[0].metric)

    def _compute(self) -> float:
        self.values = np.array([job.value for job in self._jobs])
        with np.errstate(all="ignore"):
            return float(mean_of_defined(self.values))

    @property
    def remark(self) -> str:
        return self._jobs[0].remark

    @property
    def width(self) -> Width:
        return self._jobs[0].width

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, None]:
        """They all see the same parts."""
        values = np.stack([job.on_parts(draw, strict)[0] for job in self._jobs], -1)
        with np.errstate(all="ignore"):
            return np.asarray(mean_of_defined(values)), None


def finish_parts(plan: Plan, summary: Any, weight: Array, strict: bool = True) -> Array:
    """Each part's value, in the shape of their `weight`. A part that weighs nothing has none."""
    with np.errstate(all="ignore"):
        values = plan.bounded((plan.strict if strict and plan.strict else plan.finish)(summary))
    return np.where(weight > 0, np.reshape(values, weight.shape), math.nan)
