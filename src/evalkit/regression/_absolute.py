"""Errors in the units of the truth."""

import math
from functools import partial

import numpy as np

from .._core.finish import NON_NEGATIVE, InBatches, TypedPlan
from .._core.parts.value_parts import AnyValueRows
from .._core.quantiles import Sample, SortedSample
from .._core.sums import Largest, Sums
from .._core.value_rows import Loss, value_rows
from .._inputs.options import as_real
from .._registry import register
from .._typing import Array, Data, Numbers, Score
from ._outputs import Multioutput, Outputs, mean_loss_plan


def absolute_error(true: Array, predicted: Array) -> Array:
    """Each row's absolute error."""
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
    y_true, y_pred, sample_weight, multioutput
        As for `mean_squared_error`.

    Returns
    -------
    float or ndarray
        0 or more, lower is better; one per output with ``multioutput="raw_values"``.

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
    y_true, y_pred, sample_weight, multioutput
        As for `mean_squared_error`.
    alpha : float, default 0.5
        The quantile that `y_pred` aims at, from 0 to 1.

    Returns
    -------
    float or ndarray
        0 or more, lower is better; one per output with ``multioutput="raw_values"``.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_pinball_loss([10, 10], [6, 14], alpha=0.75)
    2.0
    """
    return _pinball_plan(alpha, multioutput).run(value_rows(y_true, y_pred, sample_weight))


def _median_plan(multioutput: Multioutput) -> TypedPlan[AnyValueRows, Sample | SortedSample]:
    outputs = Outputs(multioutput)
    return TypedPlan(
        lambda rows: rows.sample(absolute_error),
        lambda sample: outputs.combine(sample.quantile(0.5)),
        NON_NEGATIVE,
        in_batches="rows",
        is_median=True,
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
    y_true, y_pred, multioutput, sample_weight
        As for `mean_squared_error`.

    Returns
    -------
    float or ndarray
        0 or more, lower is better; one per output with ``multioutput="raw_values"``.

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

    caveat = "new rows may exceed it, which no resample can"
    in_batches: InBatches[AnyValueRows, Numbers, tuple[Largest]] = InBatches(
        lambda rows: (Largest(reduce(rows)),), lambda found, _: found[0].value
    )
    return TypedPlan(
        reduce, lambda largest: largest, NON_NEGATIVE, caveat=caveat, in_batches=in_batches
    )


@register("max_error", _max_error_plan, needs="value", greater_is_better=False)
def max_error(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The largest abs(y_true - y_pred).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        Finite numbers.
    sample_weight : array-like, optional
        Rows of zero weight are left out; other weights make no difference.

    Returns
    -------
    float
        0 or more, lower is better.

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
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        Finite numbers.
    delta : float, default 1
        The error at which the loss turns from squared to linear, in the units of `y_true`.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        Take the mean over outputs, give each output's value, or weight the outputs.

    Returns
    -------
    float or ndarray
        0 or more, lower is better.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.huber_loss([0, 0], [1, 3])
    1.5
    """
    return _huber_plan(delta, multioutput).run(value_rows(y_true, y_pred, sample_weight))


def _bias_plan(multioutput: Multioutput) -> TypedPlan[AnyValueRows, Sums]:
    plan = mean_loss_plan(_excess, multioutput)
    return plan._replace(bounds=(-math.inf, math.inf), target=0.0, is_mean_loss=False, is_mean=True)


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
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        Finite numbers.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        Take the mean over outputs, give each output's value, or weight the outputs.

    Returns
    -------
    float or ndarray
        Any number; 0 is best.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_error([10, 20], [13, 19])
    1.0
    """
    return _bias_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))
