"""A function of the user's own as a job."""

import math

import numpy as np

from .._base.caching import cached_property
from .._base.typing import Array, Data, MetricOptions
from .._base.warnings import held_back, muted
from .._core.parts.bundles import Draw
from .._core.row_means import TermRows
from .._inputs.containers import is_from, is_sparse
from .._inputs.queries import align_by_key, is_keyed
from .._inputs.ragged import as_rows
from .._inputs.tables import take_rows
from .._registry import Metric
from .jobs import BuiltInJob, JobOnRows
from .row_options import options_at, per_row_options
from .tasks import Task


def _per_row_options(metric: Metric, task: Task) -> MetricOptions:
    """The options with an entry for each row, cut to the rows that are scored."""
    seen, found = task.observations, {}
    is_long = seen.queries is not None
    if not is_long:  # a long table's items are positions in an option as long as the table
        per_row = per_row_options(metric, seen.n_rows + seen.n_ignored, seen.given)
        found = options_at(per_row, seen.kept)
    if is_long or seen.n_ignored:  # an option may have an entry for each row that is scored
        found |= per_row_options(metric, seen.n_rows)
    return found


def term_rows(task: Task, key: str) -> TermRows:
    """Call the function of a row metric."""
    metric, seen = task.problem.metrics[key], task.observations
    assert metric._row_mean is not None
    true, predicted = task.numbers() if metric.needs == "value" else task.arguments(key)
    if is_keyed(true):
        true, predicted, _ = align_by_key(true, predicted, None)
    options = metric._options | _per_row_options(metric, task)
    return metric._row_mean.rows(true, predicted, options, seen.weights, seen.n_rows)


class RowJob(BuiltInJob):
    """Calls the user's function once, and then works on its numbers as a built-in loss would."""

    def _prepare(self) -> None:
        assert self.metric._row_mean is not None
        self.rows = term_rows(self.task, self.key)
        self.plan = self.metric._row_mean.plan(self.rows)


class OwnJob(JobOnRows):
    """Calls the user's function."""

    def _compute(self) -> float:
        seen = self.task.observations
        self._per_row = _per_row_options(self.metric, self.task)
        weights: Data = seen.weights.as_given()
        if self.metric.needs == "ranking" and seen.given and seen.queries is None:
            weights = seen.given[2][1]  # beside dicts they may be a dict too
        options = self.metric._options | self._per_row
        return self.metric._call(*self.task.arguments(self.key), weights, options)

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, None]:
        """One call for each part, on its rows repeated as often as they were drawn."""
        values, times = np.full(draw.weight.shape, math.nan), draw.counts.astype(np.intp)
        with muted(), held_back():
            for resample, group in zip(*draw.weight.nonzero()):
                rows = draw.bundle.index[group].repeat(times[resample, group])
                values[resample, group] = self._call(rows)
        return values, None

    @cached_property
    def _columns(self) -> list[Data]:
        true, predicted = self.task.arguments(self.key)
        if is_keyed(true):
            true, predicted = list(true.values()), [predicted[query] for query in true]
        return [_indexable(true), _indexable(predicted)]

    @cached_property
    def _queries(self) -> list[Data]:
        return list(self.task.observations.true.given)

    def _call(self, rows: Array) -> float:
        seen = self.task.observations
        true, predicted = (take_rows(column, rows) for column in self._columns)
        weights: Data = seen.weights.as_given(rows)
        if seen.true.container == "keyed":
            # A query drawn twice cannot keep its key.
            has_repeats = (rows[1:] == rows[:-1]).any()
            keys = range(len(rows)) if has_repeats else take_rows(self._queries, rows)
            true, predicted = dict(zip(keys, true)), dict(zip(keys, predicted))
            if weights is not None and is_keyed(seen.given[2][1]):
                weights = dict(zip(keys, weights))
        options = self.metric._options | options_at(self._per_row, rows)
        try:
            return self.metric._call(true, predicted, weights, options)
        except (ValueError, ZeroDivisionError) as error:
            # It took all the rows, so these lack something, such as a class.
            self.failure = self.failure or f"{type(error).__name__}: {error}"
            return math.nan


def _indexable(data: Data) -> Data:
    if is_sparse(data):
        return data.tocsr()
    keeps_type = isinstance(data, np.ndarray) or is_from(data, "pandas", "Series", "DataFrame")
    return data if keeps_type else as_rows(data, "y_true")


def job_on_rows(key: str, task: Task) -> JobOnRows:
    """The metric with this key, computed by the kind of job that it needs."""
    metric = task.problem.metrics[key]
    return (BuiltInJob if metric._plan else RowJob if metric._row_mean else OwnJob)(key, task)
