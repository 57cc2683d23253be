"""Errors in the units of the truth."""

import math
from functools import partial

import numpy as np

from .._base.typing import Array, Data, Numbers, Score
from .._core.finish import NON_NEGATIVE, InBatches, TypedPlan
from .._core.parts.value_parts import AnyValueRows
from .._core.quantiles import Sample, SortedSample
from .._core.sums import Largest, Sums
from .._core.value_rows import Loss, value_rows
from .._inputs.options import as_real
from .._registry import register
from ._outputs import Multioutput, OutputWeights, mean_loss_plan


def absolute_error(true: Array, predicted: Array) -> Array:
    error: Array = true - predicted
    return np.abs(error, out=error)


def _excess(true: Array, predicted: Array) -> Array:
    excess: Array = predicted - true
    return excess


def pinball(alpha: float) -> Loss:
    """The loss that the `alpha` quantile minimises."""
    alpha = as_real("alpha", alpha, 0, 1)

    def loss(true: Array, predicted: Array) -> Array:
        shortfall: Array = true - predicted
        return np.maximum(alpha * shortfall, (alpha - 1) * shortfall)

    return loss


_mae_plan = partial(mean_loss_plan, absolute_error)


@register("mae", _mae_plan, needs="value", greater_is_better=False)
def mean_absolute_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """The mean of abs(y_true - y_pred).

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
    median_absolute_error : The median of the same errors, which outliers do not move.
    root_mean_squared_error : In the same units, but gives large errors more say.
    mean_error : Keeps the sign of each error, and so shows bias.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_absolute_error([1, 2], [2, 5])
    2.0
    """
    return _mae_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))


def _pinball_plan(alpha: float, multioutput: Multioutput) -> TypedPlan[AnyValueRows, Sums]:
    return mean_loss_plan(pinball(alpha), multioutput)


@register("pinball_loss", _pinball_plan, needs="value", greater_is_better=False)
def mean_pinball_loss(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    alpha: float = 0.5,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """The loss of a quantile forecast: `alpha` per unit too low, 1 - `alpha` per unit too high.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    alpha : float, default 0.5
        The level of the quantile that `y_pred` aims at, from 0 to 1. 0.5 is the median, and 0.9 a
        value that the truth should exceed in one row of ten.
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
    d2_pinball_score : The same loss, against that of the best constant.
    crps : Scores several quantiles of each row at once.
    mean_absolute_error : Twice this loss at the median.

    References
    ----------
    Koenker and Bassett (1978). Regression quantiles. Econometrica.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_pinball_loss([10, 10], [6, 14], alpha=0.75)
    2.0
    """
    return _pinball_plan(alpha, multioutput).run(value_rows(y_true, y_pred, sample_weight))


def _median_plan(multioutput: Multioutput) -> TypedPlan[AnyValueRows, Sample | SortedSample]:
    outputs = OutputWeights(multioutput)
    return TypedPlan(
        lambda rows: rows.sample(absolute_error),
        lambda sample: outputs.combine(sample.quantile(0.5)),
        NON_NEGATIVE,
        in_batches="rows",
        statistic="median",
    )


@register("median_ae", _median_plan, needs="value", greater_is_better=False)
def median_absolute_error(
    y_true: Data,
    y_pred: Data,
    *,
    multioutput: Multioutput = "uniform_average",
    sample_weight: Data = None,
) -> Score:
    """The median of abs(y_true - y_pred), which a few wild errors do not move.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        How to combine the outputs. "uniform_average" takes the mean of their values, and
        "raw_values" gives an array with the value of each. An array has a weight for each of two or
        more outputs, and gives their weighted mean.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.

    Returns
    -------
    float or ndarray
        0 or more, lower is better, in the units of `y_true`. With ``multioutput="raw_values"``, an
        array with a value for each output.

    See Also
    --------
    mean_absolute_error : The mean of the same errors.
    max_error : The largest of them.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.median_absolute_error([1, 2, 3], [2, 4, 300])
    2.0
    """
    return _median_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))


def _max_error_plan() -> TypedPlan[AnyValueRows, Numbers]:
    def reduce(rows: AnyValueRows) -> Numbers:
        rows.require_one_output("max_error")
        return rows.largest(absolute_error)

    in_batches: InBatches[AnyValueRows, Numbers, tuple[Largest]] = InBatches(
        lambda rows: (Largest(reduce(rows)),), lambda found, _: found[0].value
    )
    return TypedPlan(
        reduce, lambda largest: largest, NON_NEGATIVE, in_batches=in_batches, statistic="largest"
    )


@register("max_error", _max_error_plan, needs="value", greater_is_better=False)
def max_error(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The largest abs(y_true - y_pred).

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true values, which must be finite.
    y_pred : array-like of shape (n_rows,)
        The predicted values, which must be finite.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. Rows of zero weight are left
        out, and other weights make no difference.

    Returns
    -------
    float
        0 or more, lower is better, in the units of `y_true`.

    See Also
    --------
    mean_absolute_error : The mean of the same errors.
    median_absolute_error : Their median.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.max_error([1, 2, 3], [2, 4, 300])
    297.0
    """
    return _max_error_plan().run(value_rows(y_true, y_pred, sample_weight))


def _huber_plan(delta: float, multioutput: Multioutput) -> TypedPlan[AnyValueRows, Sums]:
    delta = as_real("delta", delta, 0, above=True)

    def loss(true: Array, predicted: Array) -> Array:
        error = absolute_error(true, predicted)
        capped: Array = np.minimum(error, delta)
        return np.multiply(capped, error - capped / 2, out=capped)

    return mean_loss_plan(loss, multioutput)


@register("huber", _huber_plan, needs="value", greater_is_better=False)
def huber_loss(
    y_true: Data,
    y_pred: Data,
    *,
    delta: float = 1,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """Half the squared error up to `delta`, and beyond it a loss that grows by `delta` a unit.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    delta : float, default 1
        The error at which the loss turns from squared to linear, in the units of `y_true`. It must
        be above 0.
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
    mean_squared_error : Squares every error, however large.
    mean_absolute_error : Linear in every error, however small.
    objectives.PseudoHuber : A smooth form of this loss, to train a booster on.

    References
    ----------
    Huber (1964). Robust estimation of a location parameter. Annals of Mathematical Statistics.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.huber_loss([0, 0], [1, 3])
    1.5
    """
    return _huber_plan(delta, multioutput).run(value_rows(y_true, y_pred, sample_weight))


def _bias_plan(multioutput: Multioutput) -> TypedPlan[AnyValueRows, Sums]:
    plan = mean_loss_plan(_excess, multioutput)
    return plan._replace(bounds=(-math.inf, math.inf), target=0.0, statistic="mean")


@register("bias", _bias_plan, needs="value", greater_is_better=None)
def mean_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """The mean of y_pred - y_true, which is positive where a model predicts too much.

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
        Any number, in the units of `y_true`; 0 is best. With ``multioutput="raw_values"``, an array
        with a value for each output.

    See Also
    --------
    mean_absolute_error : Drops the signs, so that errors cannot cancel.
    plot.residuals : Shows how the bias changes with the prediction.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_error([10, 20], [13, 19])
    1.0
    """
    return _bias_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))
