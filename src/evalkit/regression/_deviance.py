"""Tweedie deviances: the losses of normal, Poisson, gamma and related models."""

import math
from functools import partial

import numpy as np

from .._base.typing import Array, Data
from .._core.finish import NON_NEGATIVE, TypedPlan
from .._core.parts.value_parts import AnyValueRows
from .._core.sums import Sums
from .._core.value_rows import Loss, value_rows
from .._inputs.errors import ArgumentError
from .._inputs.numbers import check_above
from .._inputs.options import as_real
from .._registry import register
from ._squared import squared_error

# The unit deviances work in place, since fresh temporaries would cost more than the arithmetic.


def _poisson(true: Array, predicted: Array) -> Array:
    half = true / predicted
    half += true == 0  # gives 0 * log(1), the limit of y * log(y)
    np.log(half, out=half)
    half *= true
    half += predicted - true
    return np.add(half, half, out=half)


def _gamma(true: Array, predicted: Array) -> Array:
    half = true / predicted
    logarithm = np.log(half)
    half -= 1
    half -= logarithm
    return np.add(half, half, out=half)


def _general(power: float, true: Array, predicted: Array) -> Array:
    """2 (max(y, 0) ** b / (a b) - y p ** a / a + p ** b / b), for a truth y predicted as p."""
    a, b = 1 - power, 2 - power
    deviance = predicted * (a / b)
    deviance -= true
    deviance *= predicted**a
    saturated = (np.maximum(true, 0) if power < 0 else true) ** b
    deviance += np.divide(saturated, b, out=saturated)
    deviance *= 2 / a
    deviance *= true != predicted  # rounding would leave a trace where they are equal
    return deviance


def tweedie(power: float) -> Loss:
    """The unit deviance for a variance that grows as mean ** power."""
    power = as_real("power", power)
    if 0 < power < 1 or math.isinf(power):
        raise ArgumentError(f"No Tweedie distribution has power={power}; use <= 0 or >= 1.")
    special: dict[float, Loss] = {0: squared_error, 1: _poisson, 2: _gamma}
    return special.get(power) or partial(_general, power)


def check_tweedie_domain(rows: AnyValueRows, power: float) -> None:
    """Refuse several outputs, and values that the distribution cannot produce."""
    purpose = f"the Tweedie deviance with power={power:g}"
    rows.require_one_output(purpose)
    if power >= 1:
        check_above(rows.true, "y_true", 0, purpose, or_equal=power < 2)
    if power != 0:
        check_above(rows.predicted, "y_pred", 0, purpose, or_equal=False)


def _deviance_plan(power: float) -> TypedPlan[AnyValueRows, Sums]:
    loss = tweedie(power)

    def reduce(rows: AnyValueRows) -> Sums:
        check_tweedie_domain(rows, power)
        return rows.sums(loss)

    return TypedPlan(reduce, Sums.mean, NON_NEGATIVE, statistic="mean loss")


@register("tweedie_deviance", _deviance_plan, needs="value", greater_is_better=False)
def mean_tweedie_deviance(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, power: float = 0
) -> float:
    """The mean deviance of a target whose variance grows as its mean to the given power.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true values, which must be finite. They must not be negative if `power` is 1 or more,
        and must be positive if it is 2 or more.
    y_pred : array-like of shape (n_rows,)
        The predicted means, which must be finite, and positive unless `power` is 0.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    power : float, default 0
        The variance of the truth is taken to grow as its mean to this power. 0 gives squared error,
        1 the Poisson deviance, 2 the gamma and 3 the inverse Gaussian. Between 1 and 2 suits
        amounts that are often zero. A power may be negative, but not between 0 and 1.

    Returns
    -------
    float
        0 or more, lower is better.

    See Also
    --------
    d2_tweedie_score : The same deviance, against that of always predicting the mean.
    mean_poisson_deviance : The same with a power of 1.
    mean_gamma_deviance : The same with a power of 2.

    References
    ----------
    Jørgensen (1987). Exponential dispersion models. Journal of the Royal Statistical Society,
    Series B.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_tweedie_deviance([0, 4], [1, 4], power=1.5)
    2.0
    """
    return _deviance_plan(power).run(value_rows(y_true, y_pred, sample_weight))


@register("poisson_deviance", partial(_deviance_plan, 1), needs="value", greater_is_better=False)
def mean_poisson_deviance(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The mean of 2 (y ln(y / p) - y + p), for counts y predicted as p.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true counts or rates, which must be finite and not negative. They need not be whole.
    y_pred : array-like of shape (n_rows,)
        The predicted means, which must be finite and positive.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.

    Returns
    -------
    float
        0 or more, lower is better.

    See Also
    --------
    mean_tweedie_deviance : Takes any power of the variance, where this has 1.
    mean_gamma_deviance : For positive amounts whose spread grows in step with their mean.

    References
    ----------
    McCullagh and Nelder (1989). Generalized Linear Models, second edition. Chapman and Hall.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_poisson_deviance([0, 3], [0.5, 3])
    0.5
    """
    return _deviance_plan(1).run(value_rows(y_true, y_pred, sample_weight))


@register("gamma_deviance", partial(_deviance_plan, 2), needs="value", greater_is_better=False)
def mean_gamma_deviance(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The mean of 2 (y / p - 1 - ln(y / p)), which depends on relative errors alone.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true values y, which must be finite and positive.
    y_pred : array-like of shape (n_rows,)
        The predicted means p, which must be finite and positive.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.

    Returns
    -------
    float
        0 or more, lower is better.

    See Also
    --------
    mean_tweedie_deviance : Takes any power of the variance, where this has 2.
    mean_poisson_deviance : For counts, which may be zero.

    References
    ----------
    McCullagh and Nelder (1989). Generalized Linear Models, second edition. Chapman and Hall.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.mean_gamma_deviance([2, 200], [1, 100]), 4)
    0.6137
    """
    return _deviance_plan(2).run(value_rows(y_true, y_pred, sample_weight))
