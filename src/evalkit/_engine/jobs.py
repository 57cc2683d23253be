"""A metric bound to data: its value on all the rows, and on any groups and resamples of them."""

import math
import warnings
from typing import Any

import numpy as np

from .._caching import cached_property
from .._core.finish import Plan
from .._core.parts.bundles import Draw
from .._core.parts.summaries import summarise_parts
from .._inputs.containers import is_from, is_sparse
from .._inputs.queries import is_keyed
from .._inputs.ragged import as_rows
from .._inputs.tables import take_rows
from .._registry import Metric, build_plan, plan_options_of
from .._typing import Array, Data
from .._warnings import held_back, warn
from .tasks import Task

_AVERAGE_NOTES = {"ovr": "one-vs-rest", "macro": "macro average"}


class Job:
    """`note` tells of any average that the task chose. A user's own metric has no plan or rows."""

    plan: Plan | None = None
    rows: Any = None
    summary: Any = None
    note = ""

    def __init__(self, key: str, metric: Metric, task: Task) -> None:
        self.key, self.metric, self.task = key, metric, task
        with held_back() as self.warnings:
            self.value = self._compute()
        for message, category in self.warnings.items():
            warn(message, category)

    def _compute(self) -> float:
        raise NotImplementedError

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, Any]:
        """The values as resamples by groups, and the summary behind them.

        An undefined value is NaN if `strict`, and otherwise what a direct call would put for it.
        """
        raise NotImplementedError


def plan_with(metric: Metric, of_task: dict[str, Any]) -> tuple[Plan, str]:
    """A metric's plan under the options that a task supplies, and a note on the task's averages."""
    supplied = {key: value for key, value in of_task.items() if key not in metric._options}
    notes = (_AVERAGE_NOTES.get(supplied.get(key, "")) for key in ("multi_class", "average"))
    return build_plan(metric._record, supplied | metric._options), ", ".join(filter(None, notes))


def rows_for(metric: Metric, task: Task) -> Any:
    """The task's shared rows, unless the metric's own pos_label or labels read the scores anew."""
    record, given = metric._record, metric._options
    is_shared = given.keys() <= plan_options_of(record)
    return task.rows(record) if is_shared else task.own_score_rows(record, given)


class BuiltInJob(Job):
    """Works on rows that it shares with the other metrics."""

    plan: Plan

    def _compute(self) -> float:
        task, record, given = self.task, self.metric._record, self.metric._options
        self.plan, self.note = plan_with(self.metric, task.options(record, given))
        self.rows = rows_for(self.metric, task)
        self.summary = self.plan.reduce(self.rows)
        return self.plan.bounded(self.plan.finish(self.summary))

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, Any]:
        """All the parts in one pass of the metric's plan."""
        with np.errstate(all="ignore"):
            summary = summarise_parts(self.plan, self.rows, self.summary, draw)
            finish = self.plan.strict if strict and self.plan.strict else self.plan.finish
            values = self.plan.bounded(finish(summary))
        return np.where(draw.weight > 0, np.reshape(values, draw.weight.shape), math.nan), summary


class OwnJob(Job):
    """Calls the user's function."""

    def _compute(self) -> float:
        request = self.task.request
        weights = request.sample_weight
        if self.metric.needs != "ranking":
            weights = request.weights.as_given()
        return self.metric(*self.task.arguments(self.metric._record), sample_weight=weights)

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, Any]:
        """One call for each part, on its rows repeated as often as they were drawn."""
        values, times = np.full(draw.weight.shape, math.nan), draw.counts.astype(np.intp)
        with warnings.catch_warnings(action="ignore"):
            for resample, group in zip(*draw.weight.nonzero()):
                rows = draw.bundle.index[group].repeat(times[resample, group])
                values[resample, group] = self._call(rows)
        return values, None

    @cached_property
    def _columns(self) -> list[Data]:
        true, predicted = self.task.arguments(self.metric._record)
        if is_keyed(true):
            true, predicted = list(true.values()), [predicted[query] for query in true]
        return [_indexable(true), _indexable(predicted)]

    @cached_property
    def _queries(self) -> list[Any]:
        return list(self.task.request.true.given)

    def _call(self, rows: Array) -> float:
        request = self.task.request
        true, predicted = (take_rows(c, rows) for c in self._columns)
        weights = request.weights.as_given(rows)
        if is_keyed(request.true.given):
            # A query drawn twice cannot keep its key.
            has_repeats = (rows[1:] == rows[:-1]).any()
            keys = range(len(rows)) if has_repeats else take_rows(self._queries, rows)
            true, predicted = dict(zip(keys, true)), dict(zip(keys, predicted))
            if weights is not None and is_keyed(request.sample_weight):
                weights = dict(zip(keys, weights))
        try:
            return self.metric(true, predicted, sample_weight=weights)
        except (ValueError, ZeroDivisionError):  # it took all the rows, so these lack something
            return math.nan


def _indexable(data: Data) -> Data:
    if is_sparse(data):
        return data.tocsr()
    keeps_type = isinstance(data, np.ndarray) or is_from(data, "pandas", "Series", "DataFrame")
    return data if keeps_type else as_rows(data, "y_true")
