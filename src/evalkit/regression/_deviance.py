"""Tweedie deviances: the losses of normal, Poisson, gamma and related models."""

import math
from functools import partial

import numpy as np

from .._core.finish import NON_NEGATIVE, TypedPlan
from .._core.parts.value_parts import AnyValueRows
from .._core.sums import Sums
from .._core.value_rows import Loss, value_rows
from .._inputs.errors import ArgumentError
from .._inputs.numbers import check_above
from .._inputs.options import as_real
from .._registry import register
from .._typing import Array, Data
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

    return TypedPlan(reduce, Sums.mean, NON_NEGATIVE, is_mean_loss=True)


@register("tweedie_deviance", _deviance_plan, needs="value", greater_is_better=False)
def mean_tweedie_deviance(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, power: float = 0
) -> float:
    """The mean deviance of a target whose variance grows as its mean to the given power.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        Finite numbers. `y_pred` must be positive unless `power` is 0. `y_true` must not be
        negative from power 1, and must be positive from power 2.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    power : float, default 0
        0 is squared error, 1 Poisson, 2 gamma and 3 inverse Gaussian; between 1 and 2 suits
        amounts that are often zero. Nothing between 0 and 1 is allowed.

    Returns
    -------
    float
        0 or more, lower is better.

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
    y_true, y_pred : array-like of shape (n_rows,)
        Non-negative truths and positive predictions.
    sample_weight : array-like, optional
        A non-negative weight for each row.

    Returns
    -------
    float
        0 or more, lower is better.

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
    y_true, y_pred : array-like of shape (n_rows,)
        Positive numbers.
    sample_weight : array-like, optional
        A non-negative weight for each row.

    Returns
    -------
    float
        0 or more, lower is better.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.mean_gamma_deviance([2, 200], [1, 100]), 4)
    0.6137
    """
    return _deviance_plan(2).run(value_rows(y_true, y_pred, sample_weight))
