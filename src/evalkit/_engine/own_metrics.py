"""A function of the user's own as a job, and its options that have an entry for each row."""

import functools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from .._caching import cached_property
from .._core.parts.bundles import Draw
from .._inputs.containers import is_from, is_sparse
from .._inputs.pairing import Named, warn_if_out_of_step
from .._inputs.queries import is_keyed
from .._inputs.ragged import as_rows
from .._inputs.tables import take_rows
from .._registry import Metric
from .._typing import Array, Data, MetricOptions
from .._warnings import held_back, muted, warn_ambiguous
from .jobs import JobOnRows


def per_row_options(metric: Metric, n_rows: int, beside: Sequence[Named] = ()) -> MetricOptions:
    """The options of a user's own metric, a partial's included, with one entry for each row."""
    found = {k: v for k, v in _own_options(metric).items() if _length(v) == n_rows}
    for name, value in found.items():
        warn_if_out_of_step(beside, (f"the option {name}", value))
    return found


def warn_if_of_other_rows(metric: Metric, n_rows: int) -> None:
    """For a training library, which hands over some rows and does not say which."""
    for name, value in _own_options(metric).items():
        if (length := _length(value) or 0) > n_rows:
            warn_ambiguous(
                f"The option {name} of {metric._record.name} has {length:,} entries, and is passed "
                f"whole beside {n_rows:,} rows. If it has one for each row of the data set, use "
                "evalkit's cross_validate, where it follows them; if not, hide it in a closure."
            )


def _own_options(metric: Metric) -> MetricOptions:
    if metric._plan is not None:
        return {}
    function = metric._record.function
    return (function.keywords if isinstance(function, functools.partial) else {}) | metric._options


def _length(value: Data) -> int | None:
    if shape := getattr(value, "shape", None):
        return int(shape[0])
    is_column = isinstance(value, (list, tuple, range)) or is_from(
        value, "pyarrow", "Array", "ChunkedArray"
    )
    if isinstance(value, Mapping) and value:  # a table as a dict of columns
        lengths = {None if isinstance(c, Mapping) else _length(c) for c in value.values()}
        return lengths.pop() if len(lengths) == 1 else None
    return len(value) if is_column else None


def options_at(options: MetricOptions, rows: Array | None) -> MetricOptions:
    """Per-row options for the rows at some positions, or for all."""
    if rows is None:
        return options
    return {name: take_rows(value, rows) for name, value in options.items()}


def on_rows(metric: Metric, n_rows: int, rows: Array | None, beside: Sequence[Named]) -> Metric:
    """A metric for some of `n_rows` rows, with its per-row options cut to those."""
    if rows is None or not (per_row := per_row_options(metric, n_rows, beside)):
        return metric
    choice = metric._choice._replace(options=metric._options | options_at(per_row, rows))
    return Metric(choice, metric.name, metric.bounds)


class OwnJob(JobOnRows):
    """Calls the user's function."""

    def _compute(self) -> float:
        seen = self.task.observations
        is_long, self._per_row = seen.queries is not None, {}
        if not is_long:  # a long table's items are positions in an option as long as the table
            per_row = per_row_options(self.metric, seen.n_rows + seen.n_ignored, seen.given)
            self._per_row = options_at(per_row, seen.kept)
        if is_long or seen.n_ignored:  # an option may have an entry for each row that is scored
            self._per_row |= per_row_options(self.metric, seen.n_rows)
        weights: Data = seen.weights.as_given()
        if self.metric.needs == "ranking" and seen.given and not is_long:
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
