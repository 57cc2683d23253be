"""A metric's options that have an entry for each row, and so must follow the rows."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from .._base.typing import Array, Data, MetricOptions
from .._base.warnings import warn_ambiguous
from .._inputs.containers import is_from
from .._inputs.histories import of_outputs
from .._inputs.labels import Coded
from .._inputs.pairing import Named, check_in_step
from .._inputs.tables import take_rows
from .._reading.options import Options
from .._registry import HISTORY, SERIES, Metric, options_of


def per_row_options(metric: Metric, n_rows: int, beside: Sequence[Named] = ()) -> MetricOptions:
    """The options of a metric, a partial's included, with one entry for each row."""
    found = {k: v for k, v in _own_options(metric).items() if _length(v) == n_rows}
    for name, value in found.items():
        check_in_step(beside, (f"the option {name}", value))
    return found


def check_not_of_other_rows(metric: Metric, n_rows: int, options: Options) -> None:
    """Refuse an option longer than the rows, of which a training library picked some."""
    for name, value in _own_options(metric).items() if metric._plan is None else ():
        if (length := _length(value) or 0) > n_rows:
            doubt = (
                f"The option {name} of {metric._record.name} has {length:,} entries, and would be "
                f"passed whole beside {n_rows:,} rows. If it has one for each row of the data set, "
                "use evalkit's cross_validate, where it follows them; if not, hide it in a closure."
            )
            for said in options.refuse([doubt]):
                warn_ambiguous(said)


def _own_options(metric: Metric) -> MetricOptions:
    if metric._plan is not None:
        series = metric._options[SERIES] if has_series(metric) else None
        return {} if series is None or isinstance(series, Coded) else {SERIES: series}
    function = metric._row_mean.function if metric._row_mean else metric._record.function
    return (function.keywords if isinstance(function, functools.partial) else {}) | metric._options


def _length(value: Data) -> int | None:
    if shape := getattr(value, "shape", None):
        return int(shape[0])
    if isinstance(value, Mapping) and value:  # a table as a dict of columns
        lengths = {None if isinstance(c, Mapping) else _length(c) for c in value.values()}
        return lengths.pop() if len(lengths) == 1 else None
    is_arrow = is_from(value, "pyarrow", "Array", "ChunkedArray")
    return len(value) if is_arrow or isinstance(value, (list, tuple, range)) else None


def options_at(options: MetricOptions, rows: Array | None) -> MetricOptions:
    """Per-row options for the rows at some positions, or for all."""
    if rows is None:
        return options
    return {name: take_rows(value, rows) for name, value in options.items()}


def on_rows(metric: Metric, n_rows: int, rows: Array | None, beside: Sequence[Named]) -> Metric:
    """A metric for some of `n_rows` rows, with its per-row options cut to those."""
    if not (per_row := per_row_options(metric, n_rows, beside)) or rows is None:
        return metric
    choice = metric._choice._replace(options=metric._options | options_at(per_row, rows))
    return Metric(choice, metric.name, metric.bounds)


def may_follow_rows(metric: Metric) -> bool:
    """Whether some option has a length, which may turn out to be the number of rows."""
    return any(_length(value) for value in _own_options(metric).values())


def has_series(metric: Metric) -> bool:
    """Whether it is a built-in metric that holds a key for each row."""
    return metric._options.get(SERIES) is not None and metric._record.is_scaled_by_history


def with_plain_history(metric: Metric) -> Metric:
    """The metric with a history that a checkpoint can hold, which has no index or names."""
    history = metric._options.get(HISTORY) if metric._record.is_scaled_by_history else None
    if history is None or isinstance(history, (np.ndarray, list, tuple, Mapping)):
        return metric
    options = options_of(metric._record) | metric._options
    errors = of_outputs(history, options["season"], by_position=options["by_position"])
    choice = metric._choice._replace(options=metric._options | {HISTORY: errors.stored()})
    return Metric(choice, metric._given_name)


def refuse_series(metric: Metric, what: str, remedy: str) -> None:
    """Refuse a metric with `series`, for a front end that cannot tell which of the rows it has."""
    if has_series(metric):
        raise ValueError(
            f"The series of {metric.name} has a key for each row, which {what} cannot follow; "
            f"{remedy}."
        )
