"""Errors as a fraction of the truth."""

import math
from functools import partial

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import Array, Data, Numbers, Score
from .._core.arithmetic import ratio
from .._core.finish import NON_NEGATIVE, TypedPlan
from .._core.parts.value_parts import AnyValueRows
from .._core.sums import Sums
from .._core.value_rows import Loss, ValueRows, is_finite, value_rows
from .._inputs.options import as_real
from .._registry import register
from ._absolute import absolute_error
from ._outputs import (
    EmptyOutputs,
    Multioutput,
    OutputWeights,
    finish_alone,
    mean_loss_plan,
    plan_of_defined,
    run_alone,
)

_ZERO_TRUTH = say(
    " is undefined where y_true is zero, so it is NaN; use wape, or leave those rows out{}.",
    Advice("", say(" with {ignore_label}", ignore_label=0)),
)


def _plan_of_shares(
    title: str, loss: Loss, power: float, multioutput: Multioutput
) -> TypedPlan[AnyValueRows, Sums]:
    """A power of the mean of a loss that is not finite for a zero truth, as its sum shows."""

    def reduce(rows: AnyValueRows) -> Sums:
        sums = rows.unbounded_sums(loss)
        if isinstance(rows, ValueRows):
            if rows.weights.has_zero or not is_finite(sums.total):
                rows.check_finite()
        elif len(rows.true) > 1:
            # An output that the value leaves out stays out of a resample that misses its zeros.
            return sums._replace(total=np.where(rows.true.all(-1), sums.total, math.inf))
        return sums

    def of_outputs(sums: Sums) -> Numbers:
        values = sums.mean() ** power
        return values if is_finite(sums.total) else np.where(np.isinf(sums.total), math.nan, values)

    lack = EmptyOutputs(title, "a true value of zero", _ZERO_TRUTH)
    outputs = OutputWeights(multioutput)
    return plan_of_defined(
        reduce,
        of_outputs,
        NON_NEGATIVE,
        outputs,
        lack,
        statistic="mean loss",
        is_plain_mean=power == 1,
    )


def _relative_error(true: Array, predicted: Array) -> Array:
    relative = absolute_error(true, predicted)
    relative /= abs(true)
    return relative


def _mape_plan(multioutput: Multioutput, eps: float) -> TypedPlan[AnyValueRows, Sums]:
    if not (eps := as_real("eps", eps, 0)):
        return _plan_of_shares("MAPE", _relative_error, 1, multioutput)

    def loss(true: Array, predicted: Array) -> Array:
        relative: Array = absolute_error(true, predicted) / np.maximum(abs(true), eps)
        return relative

    return mean_loss_plan(loss, multioutput)


@register("mape", _mape_plan, needs="value", greater_is_better=False)
def mean_absolute_percentage_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
    eps: float = 0,
) -> Score:
    """The mean of abs(y_true - y_pred) / abs(y_true), as a fraction: 0.25 is 25%.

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
    eps : float, default 0
        The least size of a true value, to which smaller ones are raised before dividing.
        scikit-learn's is 2.2e-16, under which any error at a true zero makes the result enormous.

    Returns
    -------
    float or ndarray
        0 or more, lower is better. It is NaN with a warning if a true value is zero, unless there
        is no error at all; to leave such rows out, pass ``sample_weight=y_true != 0``. The mean
        over several outputs leaves such a one out. With ``multioutput="raw_values"``, an array with
        a value for each output.

    See Also
    --------
    weighted_absolute_percentage_error : Divides the totals, so some true values may be zero.
    symmetric_mean_absolute_percentage_error : Divides by the size of both truth and prediction.
    mean_absolute_scaled_error : Divides by the error of a naive forecast.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_absolute_percentage_error([100, 200], [150, 200])
    0.25
    """
    plan, rows = _mape_plan(multioutput, eps), value_rows(y_true, y_pred, sample_weight)
    sums = plan.reduce(rows)
    if not is_finite(sums.total) and not np.any((errors := rows.sums(absolute_error)).total):
        sums = errors  # as in scikit-learn, no error at all is 0
    return finish_alone(plan, sums, rows.n_outputs)


def _symmetric_error(true: Array, predicted: Array) -> Array:
    size = abs(true) + abs(predicted)
    size += size == 0  # where both are zero, the error is 0 / 1
    error: Array = 2 * (absolute_error(true, predicted) / size)
    return error


def _smape_plan(multioutput: Multioutput) -> TypedPlan[AnyValueRows, Sums]:
    return mean_loss_plan(_symmetric_error, multioutput)._replace(bounds=(0.0, 2.0))


@register("smape", _smape_plan, needs="value", greater_is_better=False)
def symmetric_mean_absolute_percentage_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """sMAPE: the mean of 2 abs(y_true - y_pred) / (abs(y_true) + abs(y_pred)), as a fraction.

    A prediction of 0 for a truth of 0 is no error.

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
        From 0 to 2, lower is better. With ``multioutput="raw_values"``, an array with a value for
        each output.

    See Also
    --------
    mean_absolute_percentage_error : Divides by the truth alone, and has no upper bound.
    weighted_absolute_percentage_error : Divides the totals, so small rows have little say.

    References
    ----------
    Makridakis (1993). Accuracy measures: theoretical and practical concerns. International Journal
    of Forecasting.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.symmetric_mean_absolute_percentage_error([0, 100], [0, 300])
    0.5
    """
    return _smape_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))


def _error_and_size(true: Array, predicted: Array) -> Array:
    return np.stack([absolute_error(true, predicted), abs(true)])


def _wape_plan(multioutput: Multioutput) -> TypedPlan[AnyValueRows, Sums]:
    def of_outputs(sums: Sums) -> Numbers:
        errors, sizes = np.asarray(sums.total)
        return ratio(errors, sizes)

    message = " is undefined where y_true is zero throughout; it is NaN."
    lack = EmptyOutputs("WAPE", "a truth that is zero throughout", message)
    outputs = OutputWeights(multioutput)
    return plan_of_defined(
        lambda rows: rows.sums(_error_and_size), of_outputs, NON_NEGATIVE, outputs, lack
    )


@register("wape", _wape_plan, needs="value", greater_is_better=False)
def weighted_absolute_percentage_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """WAPE: the sum of abs(y_true - y_pred) over the sum of abs(y_true), as a fraction.

    Unlike MAPE, it allows some true values to be zero.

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
        0 or more, lower is better; NaN with a warning if every true value is zero. The mean over
        several outputs leaves such a one out. With ``multioutput="raw_values"``, an array with a
        value for each output.

    See Also
    --------
    mean_absolute_percentage_error : Divides row by row, so small rows count as much as large ones.
    mean_absolute_error : The same error, in the units of the truth.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.weighted_absolute_percentage_error([0, 40], [4, 34])
    0.25
    """
    return run_alone(_wape_plan(multioutput), value_rows(y_true, y_pred, sample_weight))


def _squared_relative_error(true: Array, predicted: Array) -> Array:
    return np.where(true == 0, math.inf, np.square((true - predicted) / true))


_rmspe_plan = partial(_plan_of_shares, "RMSPE", _squared_relative_error, 0.5)


@register("rmspe", _rmspe_plan, needs="value", greater_is_better=False)
def root_mean_squared_percentage_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """RMSPE: the root of the mean of ((y_true - y_pred) / y_true)², as a fraction.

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
        0 or more, lower is better. It is NaN with a warning if a true value is zero; to leave such
        rows out, pass ``sample_weight=y_true != 0``. The mean over several outputs leaves such a
        one out. With ``multioutput="raw_values"``, an array with a value for each output.

    See Also
    --------
    mean_absolute_percentage_error : Gives large relative errors less say.
    root_mean_squared_log_error : Also judges ratios, and allows true values of zero.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.root_mean_squared_percentage_error([100, 200], [150, 100])
    0.5
    """
    return run_alone(_rmspe_plan(multioutput), value_rows(y_true, y_pred, sample_weight))
