"""Mean squared errors, on the values or on their logarithms."""

from functools import partial

import numpy as np

from .._base.typing import Array, Data, Score
from .._core.value_rows import ValueRows, value_rows
from .._inputs.numbers import check_above
from .._registry import register
from ._outputs import Multioutput, mean_loss_plan


def squared_error(true: Array, predicted: Array) -> Array:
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
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        How to combine the outputs. "uniform_average" takes the mean of their values, and
        "raw_values" gives an array with the value of each. An array has a weight for each of two or
        more outputs, and gives their weighted mean.

    Returns
    -------
    float or ndarray
        0 or more, lower is better, in the squared units of `y_true`. With
        ``multioutput="raw_values"``, an array with a value for each output.

    See Also
    --------
    root_mean_squared_error : Its square root, which is in the units of the truth.
    mean_absolute_error : Gives large errors less say.
    r2_score : The same error, against that of always predicting the mean.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_squared_error([1, 2], [2, 5])
    5.0
    >>> ek.mean_squared_error([[1, 10], [2, 20]], [[2, 10], [5, 22]], multioutput="raw_values")
    array([5., 2.])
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
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        How to combine the outputs. "uniform_average" takes the mean of their values, and
        "raw_values" gives an array with the value of each. An array has a weight for each of two or
        more outputs, and gives their weighted mean.

    Returns
    -------
    float or ndarray
        0 or more, lower is better, in the units of `y_true`. With ``multioutput="raw_values"``, an
        array with a value for each output.

    See Also
    --------
    mean_squared_error : The same without the root.
    mean_absolute_error : In the same units, but gives large errors less say.
    root_mean_squared_log_error : Judges ratios rather than differences.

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
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite and above -1. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite and above -1, in the shape of `y_true`. Pass the
        values themselves, and not their logarithms.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        How to combine the outputs. "uniform_average" takes the mean of their values, and
        "raw_values" gives an array with the value of each. An array has a weight for each of two or
        more outputs, and gives their weighted mean.

    Returns
    -------
    float or ndarray
        0 or more, lower is better. With ``multioutput="raw_values"``, an array with a value for
        each output.

    See Also
    --------
    root_mean_squared_log_error : Its square root.
    mean_squared_error : Judges differences rather than ratios.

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

    The root is taken for each output before averaging.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite and above -1. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite and above -1, in the shape of `y_true`. Pass the
        values themselves, and not their logarithms.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        How to combine the outputs. "uniform_average" takes the mean of their values, and
        "raw_values" gives an array with the value of each. An array has a weight for each of two or
        more outputs, and gives their weighted mean.

    Returns
    -------
    float or ndarray
        0 or more, lower is better. With ``multioutput="raw_values"``, an array with a value for
        each output.

    See Also
    --------
    mean_squared_log_error : The same without the root.
    root_mean_squared_error : Judges differences rather than ratios.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.root_mean_squared_log_error([9, 99], [19, 99]), 4)
    0.4901
    """
    return _rmsle_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))
