"""Mean squared errors, on the values or on their logarithms."""

from functools import partial

import numpy as np

from .._core.value_rows import ValueRows, value_rows
from .._inputs.numbers import check_above
from .._registry import register
from .._typing import Array, Data, Score
from ._outputs import Multioutput, mean_loss_plan


def squared_error(true: Array, predicted: Array) -> Array:
    """Each row's squared error."""
    error: Array = true - predicted
    return np.square(error, out=error)


def _squared_log_error(true: Array, predicted: Array) -> Array:
    return squared_error(np.log1p(true), np.log1p(predicted))


def _check_log_domain(rows: ValueRows) -> None:
    for values, name in ((rows.true, "y_true"), (rows.predicted, "y_pred")):
        check_above(values, name, -1, "a logarithmic error", or_equal=False)


_mse_plan = partial(mean_loss_plan, squared_error, blend_loss="squared")
_rmse_plan = partial(_mse_plan, root=True)
_msle_plan = partial(mean_loss_plan, _squared_log_error, check_domain=_check_log_domain)
_rmsle_plan = partial(_msle_plan, root=True)


@register("mse", _mse_plan, needs="value", greater_is_better=False)
def mean_squared_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """The mean of (y_true - y_pred)².

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        Finite numbers.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        Take the mean over outputs, give each output's value, or weight the outputs.

    Returns
    -------
    float or ndarray
        0 or more, lower is better; one per output with ``multioutput="raw_values"``.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_squared_error([1, 2], [2, 5])
    5.0
    """
    return _mse_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))


@register("rmse", _rmse_plan, needs="value", greater_is_better=False)
def root_mean_squared_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """The square root of the mean squared error, taken for each output before averaging.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As for `mean_squared_error`.

    Returns
    -------
    float or ndarray
        0 or more, lower is better; one per output with ``multioutput="raw_values"``.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.root_mean_squared_error([10, 20], [11, 13])
    5.0
    """
    return _rmse_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))


@register("msle", _msle_plan, needs="value", greater_is_better=False)
def mean_squared_log_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """The mean squared error of ln(1 + value), for values above -1.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As for `mean_squared_error`.

    Returns
    -------
    float or ndarray
        0 or more, lower is better; one per output with ``multioutput="raw_values"``.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.mean_squared_log_error([9, 99], [19, 99]), 4)
    0.2402
    """
    return _msle_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))


@register("rmsle", _rmsle_plan, needs="value", greater_is_better=False)
def root_mean_squared_log_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """The root mean squared error of ln(1 + value), for values above -1.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As for `mean_squared_error`.

    Returns
    -------
    float or ndarray
        0 or more, lower is better; one per output with ``multioutput="raw_values"``.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.root_mean_squared_log_error([9, 99], [19, 99]), 4)
    0.4901
    """
    return _rmsle_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))
