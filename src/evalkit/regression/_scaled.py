"""Errors of a forecast, over those that repeating the last season made in the past."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Array, Data, Label, Numbers
from .._base.warnings import warn_undefined
from .._core.arithmetic import ratio
from .._core.column_order import arranged, names_of
from .._core.finish import NON_NEGATIVE, ColumnNames, TypedPlan, left_out, mean_of_defined, some_of
from .._core.parts.value_parts import AnyValueRows
from .._core.sums import KeyedSums, Sums
from .._core.value_rows import ValueRows, value_rows
from .._inputs.column_names import are_positions, order_by_name
from .._inputs.errors import listing
from .._inputs.groups import as_groups
from .._inputs.histories import NaiveErrors, of_outputs, of_series
from .._inputs.labels import Coded
from .._inputs.options import as_count, check_flag
from .._inputs.pairing import check_in_step
from .._inputs.tables import length_of
from .._inputs.weights import check_length
from .._registry import register
from ._absolute import absolute_error
from ._squared import squared_error

_ScaledPlan = TypedPlan[AnyValueRows, Sums] | TypedPlan[AnyValueRows, KeyedSums]


class _Scaling:
    """The loss, and each series' naive one, which is NaN where it is zero or unknown."""

    def __init__(self, errors: NaiveErrors, season: int, is_squared: bool) -> None:
        self.loss = squared_error if is_squared else absolute_error
        self.title, self.power = ("RMSSE", 0.5) if is_squared else ("MASE", 1.0)
        scales = errors.squared if is_squared else errors.absolute
        if np.isinf(scales).any():
            raise ValueError("The changes in y_train overflow float64; rescale the series.")
        self.scales, self._season = np.where(scales > 0, scales, math.nan), season

    def scaled(self, mean_loss: Numbers, scales: Array) -> Array:
        """Each series' value."""
        return np.asarray((mean_loss / scales) ** self.power)

    def remark(self, which: str) -> str:
        """The line of a report's heading on the series that have no value, if there are any."""
        return left_out(self.title, which, "a flat or too short history")

    def warn(self, which: str) -> None:
        warn_undefined(
            f"{self.title} is undefined for {which}, since the history is flat or no longer than "
            f"the season of {self._season}, or has no two values that far apart. Such a series is "
            "NaN, and left out of the mean."
        )


def _order_of_outputs(columns: list[str] | None, names: ColumnNames) -> list[int] | None:
    """Where each column of the history stands in the truth, if both have names."""
    own = names.true if _are_chosen(names.true) else names.predicted or names.true
    if columns is None or own is None or len(own) != len(columns):
        return None
    if set(own) != set(columns) and not (_are_chosen(own) and _are_chosen(columns)):
        return None
    order = order_by_name(columns, own)
    if order is None and any(
        name != theirs and name in columns for name, theirs in zip(own, columns)
    ):
        raise AmbiguousInputError(
            say(
                "The columns of y_train are {}, which fits {} only in part; give both the same "
                "names, or pass {by_position}.",
                listing(columns),
                listing(own),
                by_position=True,
            )
        )
    return order


def _are_chosen(names: list[str] | None) -> bool:
    return names is not None and not are_positions([int(n) if n.isdecimal() else n for n in names])


def _plan_of_outputs(scaling: _Scaling, columns: list[str] | None) -> TypedPlan[AnyValueRows, Sums]:
    scales = scaling.scales
    titles: Sequence[Label] = columns if columns and _are_chosen(columns) else range(len(scales))

    def reduce(rows: AnyValueRows) -> Sums:
        if isinstance(rows, ValueRows) and rows.n_outputs != len(scales):
            raise ValueError(
                f"y_true has {rows.n_outputs} columns but y_train has {len(scales)}; give both one "
                "column for each output, with any times in the index, or for a long table of "
                "several series, pass each row's key as series."
            )
        return rows.sums(scaling.loss)

    def finish(sums: Sums) -> Numbers:
        if len(lacking := np.flatnonzero(np.isnan(scales))):
            which = listing([titles[at] for at in lacking.tolist()])
            scaling.warn("y_train" if len(scales) == 1 else f"column {which}")
        means = np.moveaxis(np.atleast_1d(sums.mean()), 0, -1)
        return mean_of_defined(scaling.scaled(means, scales))

    def remark(sums: Sums) -> str:
        is_lacking = np.isnan(scales) & (len(scales) > 1)
        return scaling.remark(some_of(titles, is_lacking, "series"))

    return TypedPlan(
        reduce,
        finish,
        NON_NEGATIVE,
        statistic="mean loss",
        remark=remark,
        column_order=partial(_order_of_outputs, columns),
    )


def _plan_of_series(
    scaling: _Scaling, series: Coded, weigh_series: bool
) -> TypedPlan[AnyValueRows, KeyedSums]:
    def reduce(rows: AnyValueRows) -> KeyedSums:
        rows.require_one_output(f"{scaling.title} with series")
        if isinstance(rows, ValueRows):
            check_length("y_true", rows.n_rows, "series", len(series.codes))
        return rows.sums_by(scaling.loss, series)

    def finish(found: KeyedSums) -> Numbers:
        scales = scaling.scales[found.key]
        if (is_lacking := np.isnan(scales) & (found.sums.weight > 0)).any():
            codes = np.unique(np.broadcast_to(found.key, is_lacking.shape)[is_lacking])
            keys = listing([series.classes[code] for code in codes.tolist()], 3)
            scaling.warn(f"{len(codes):,} of {len(series.classes):,} series ({keys})")
        # Either way, a series that a resample takes twice counts twice.
        weights = ratio(found.sums.weight, found.n_rows) if weigh_series else found.times
        return mean_of_defined(scaling.scaled(found.sums.mean(), scales), np.nan_to_num(weights))

    def remark(found: KeyedSums) -> str:
        is_lacking = np.isnan(scaling.scales) & (found.sums.weight > 0)
        return scaling.remark(some_of(series.classes, is_lacking, "series"))

    return TypedPlan(reduce, finish, NON_NEGATIVE, remark=remark)


def _scaled_plan(
    is_squared: bool,
    season: int,
    series: Data,
    by_position: bool,
    weigh_series: bool,
    y_train: Data = None,
) -> _ScaledPlan:
    season = as_count("season", season)
    check_flag("by_position", by_position)
    check_flag("weigh_series", weigh_series)
    if y_train is None:  # a cross-validation supplies it later, fold by fold
        return TypedPlan(_refuse_without_history, Sums.mean, NON_NEGATIVE)
    if isinstance(y_train, NaiveErrors):  # a cross-validation's, whose series are already coded
        return _plan_of_series(_Scaling(y_train, season, is_squared), series, weigh_series)
    if series is None:
        errors = of_outputs(y_train, season, by_position=by_position)
        return _plan_of_outputs(_Scaling(errors, season, is_squared), errors.columns)
    # A string has no rows to count, and `as_groups` refuses it.
    n_rows = 0 if isinstance(series, str) else length_of(series, "series")
    groups = as_groups(series, "series", [("series", None)], n_rows)
    errors = of_series(y_train, groups, season, by_position=by_position)
    return _plan_of_series(_Scaling(errors, season, is_squared), groups.keys, weigh_series)


def _refuse_without_history(rows: AnyValueRows) -> Sums:
    raise ValueError("y_train is None; pass the true values that came before the forecast.")


def _run(plan: _ScaledPlan, y_true: Data, y_pred: Data, series: Data, sample_weight: Data) -> float:
    check_in_step([("y_true", y_true), ("y_pred", y_pred)], ("series", series))
    rows = value_rows(y_true, y_pred, sample_weight)
    return float(plan.run(arranged(plan, rows, names_of(y_true, y_pred))))


_mase_plan, _rmsse_plan = partial(_scaled_plan, False), partial(_scaled_plan, True)


@register("mase", _mase_plan, needs="value", greater_is_better=False)
def mean_absolute_scaled_error(
    y_true: Data,
    y_pred: Data,
    *,
    y_train: Data,
    season: int = 1,
    series: Data = None,
    by_position: bool = False,
    weigh_series: bool = True,
    sample_weight: Data = None,
) -> float:
    """MASE: the mean absolute error, over that of repeating the last season within the history.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. Each column of a matrix is a series of its own. With
        `series`, there must be one column.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    y_train : array-like, data frame, or mapping of key to array-like
        The true values before the forecast, with a column for each output. Named columns pair with
        those of `y_true` by name. Dates in its index or in a column give the order and show the
        missing steps; without any, it is oldest first. With `series`, the history of every key: a
        dict, a data frame with a column for each, a long table of key, time and value, or a panel
        with a MultiIndex. Beside dates or other columns, NaN is a step without a value.
    season : int, default 1
        The number of steps in a season, such as 7 for days or 12 for months. The naive forecast
        repeats the value from that many steps before.
    series : array-like of shape (n_rows,), optional
        The key of each row's series, where the rows hold several. The value is then the mean over
        the series.
    by_position : bool, default False
        Whether to ignore the index and the column names of `y_train`, and count the season in rows.
    weigh_series : bool, default True
        Whether a series weighs the mean of its rows' weights, as in M5's WRMSSE. A row of
        zero weight counts as absent. Otherwise all series count alike, and weights act within one.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. Within a series, a weight of 2
        counts as the row twice. By default all rows count alike.

    Returns
    -------
    float
        0 or more, lower is better. A series whose history is flat, or no longer than the season, is
        left out with a warning; if all are, the value is NaN.

    See Also
    --------
    root_mean_squared_scaled_error : The same with squared errors.
    weighted_absolute_percentage_error : Scales by the size of the truth, and needs no history.

    References
    ----------
    Hyndman and Koehler (2006). Another look at measures of forecast accuracy. International Journal
    of Forecasting.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_absolute_scaled_error([8, 10], [7, 8], y_train=[0, 2, 4, 6])
    0.75
    """
    plan = _mase_plan(season, series, by_position, weigh_series, y_train)
    return _run(plan, y_true, y_pred, series, sample_weight)


@register("rmsse", _rmsse_plan, needs="value", greater_is_better=False)
def root_mean_squared_scaled_error(
    y_true: Data,
    y_pred: Data,
    *,
    y_train: Data,
    season: int = 1,
    series: Data = None,
    by_position: bool = False,
    weigh_series: bool = True,
    sample_weight: Data = None,
) -> float:
    """RMSSE: the root mean squared error, over that of repeating the last season in the history.

    The M5 competition dropped the zeros before a series' first sale; to match it, trim `y_train`.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. Each column of a matrix is a series of its own. With
        `series`, there must be one column.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    y_train : array-like, data frame, or mapping of key to array-like
        The true values before the forecast, with a column for each output. Named columns pair with
        those of `y_true` by name. Dates in its index or in a column give the order and show the
        missing steps; without any, it is oldest first. With `series`, the history of every key: a
        dict, a data frame with a column for each, a long table of key, time and value, or a panel
        with a MultiIndex. Beside dates or other columns, NaN is a step without a value.
    season : int, default 1
        The number of steps in a season, such as 7 for days or 12 for months. The naive forecast
        repeats the value from that many steps before.
    series : array-like of shape (n_rows,), optional
        The key of each row's series, where the rows hold several. The value is then the mean over
        the series.
    by_position : bool, default False
        Whether to ignore the index and the column names of `y_train`, and count the season in rows.
    weigh_series : bool, default True
        Whether a series weighs the mean of its rows' weights, as in M5's WRMSSE. A row of
        zero weight counts as absent. Otherwise all series count alike, and weights act within one.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. Within a series, a weight of 2
        counts as the row twice. By default all rows count alike.

    Returns
    -------
    float
        0 or more, lower is better. A series whose history is flat, or no longer than the season, is
        left out with a warning; if all are, the value is NaN.

    See Also
    --------
    mean_absolute_scaled_error : The same with absolute errors.
    root_mean_squared_error : The error itself, in the units of the truth.

    References
    ----------
    Hyndman and Koehler (2006). Another look at measures of forecast accuracy. International Journal
    of Forecasting.

    Makridakis, Spiliotis and Assimakopoulos (2022). M5 accuracy competition: results, findings, and
    conclusions. International Journal of Forecasting.

    Examples
    --------
    >>> import evalkit as ek
    >>> history = {"tea": [0, 2, 4], "jam": [5, 6, 5]}
    >>> ek.root_mean_squared_scaled_error([6, 6], [5, 4], y_train=history, series=["tea", "jam"])
    1.25
    """
    plan = _rmsse_plan(season, series, by_position, weigh_series, y_train)
    return _run(plan, y_true, y_pred, series, sample_weight)
