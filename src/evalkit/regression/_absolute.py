"""Errors measured by their absolute size."""

import math
from functools import partial

import numpy as np

from .._core.finish import NON_NEGATIVE, InBatches, TypedPlan
from .._core.parts.value_parts import AnyValueRows
from .._core.quantiles import Sample, SortedSample
from .._core.sums import Largest, Sums
from .._core.value_rows import Loss, ValueRows, value_rows
from .._inputs.options import as_real
from .._registry import register
from .._typing import Array, Data, Numbers, Score
from .._warnings import warn_undefined
from ._outputs import Multioutput, Outputs, mean_loss_plan


def _absolute_error(true: Array, predicted: Array) -> Array:
    error: Array = true - predicted
    return np.abs(error, out=error)


def _relative_error(true: Array, predicted: Array) -> Array:
    relative: Array = _absolute_error(true, predicted) / np.maximum(abs(true), math.ulp(1.0))
    return relative


def pinball(alpha: float) -> Loss:
    """The loss that the `alpha` quantile minimises."""
    alpha = as_real("alpha", alpha, 0, 1)

    def loss(true: Array, predicted: Array) -> Array:
        shortfall: Array = true - predicted
        return np.maximum(alpha * shortfall, (alpha - 1) * shortfall)

    return loss


_mae_plan = partial(mean_loss_plan, _absolute_error)


def _mape_plan(multioutput: Multioutput) -> TypedPlan[AnyValueRows, Sums]:
    def reduce(rows: AnyValueRows) -> Sums:
        sums = rows.sums(_relative_error)
        # Dividing any real error by the stand-in for zero takes the mean far above 1.
        is_large = np.greater(sums.total, sums.weight).any()
        if is_large and isinstance(rows, ValueRows) and not rows.weighing_rows().true.all():
            warn_undefined(
                "MAPE is undefined where y_true is zero, and an error there is divided by 2.2e-16, "
                "which makes it enormous; leave out those rows, or use mae."
            )
        return sums

    return mean_loss_plan(_relative_error, multioutput)._replace(reduce=reduce)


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


@register("mape", _mape_plan, needs="value", greater_is_better=False)
def mean_absolute_percentage_error(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """The mean of abs(y_true - y_pred) / abs(y_true), as a fraction: 0.25 is 25%.

    A true value of zero is replaced by 2.2e-16, so any error there makes the result enormous,
    with a warning.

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
    >>> ek.mean_absolute_percentage_error([100, 200], [150, 200])
    0.25
    """
    return _mape_plan(multioutput).run(value_rows(y_true, y_pred, sample_weight))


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
        lambda rows: rows.sample(_absolute_error),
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
        return rows.largest(_absolute_error)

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
