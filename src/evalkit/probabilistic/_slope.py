"""The calibration slope: a logistic fit of what happened to the predicted log odds."""

import math
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Data, Label, Numbers
from .._core.arithmetic import dot, per_entry, total
from .._core.finish import TypedPlan, fill_undefined
from .._core.score_arguments import score_rows
from .._core.score_rows import AnyScoreRows, IndicatorRows, require_two_classes
from .._core.sums import RowTerm
from .._registry import register

MOST_STEPS = 200
# Newton's method doubles its correct digits with each step, so one this small can be the last.
LAST_STEP = 1e-9


class _SlopeFit(NamedTuple):
    """Each part's fitted slope, and how fast that changes with each row's weight."""

    slope: Numbers
    influence: Array


def _fit(rows: AnyScoreRows) -> _SlopeFit:
    require_two_classes(rows, "The calibration slope")
    assert not isinstance(rows, IndicatorRows)
    odds, happened, weight = np.broadcast_arrays(*rows.log_odds())
    happened = happened != 0
    is_certain = np.isinf(odds)
    is_refuted = (is_certain & (weight > 0) & (happened != (odds > 0))).any(-1)
    has_certain = (is_certain & (weight > 0)).any(-1)
    # Under any positive slope, a probability of 0 or 1 that came true has a likelihood of 1.
    odds, weight = np.where(is_certain, 0.0, odds), np.where(is_certain, 0.0, weight)
    has_fit = ~is_refuted & _classes_overlap(odds, happened, weight)
    with np.errstate(all="ignore"):
        slope, influence = _newton(odds, happened, weight, has_fit)
    return _SlopeFit(np.where(has_certain & (slope <= 0), math.nan, slope), influence * ~is_certain)


def _classes_overlap(odds: Array, happened: Array, weight: Array) -> Array:
    """Where a threshold separates the classes, the likelihood rises for ever with the slope."""
    sides = (weight > 0) & happened, (weight > 0) & ~happened
    lowest = [odds.min(-1, where=side, initial=math.inf) for side in sides]
    highest = [odds.max(-1, where=side, initial=-math.inf) for side in sides]
    return np.asarray((lowest[0] < highest[1]) & (lowest[1] < highest[0]))


def _newton(odds: Array, happened: Array, weight: Array, has_fit: Array) -> tuple[Array, Array]:
    """Fit every line at once. scipy's optimisers would take a Python call for each."""
    sign = 2.0 * happened - 1
    # The log odds are standardised for the fit, and the slope is scaled back at the end.
    x = odds - per_entry(dot(odds, weight) / total(weight))
    scale = np.sqrt(dot(x * x, weight) / total(weight))
    x /= per_entry(scale)
    start = np.log(dot(weight, happened) / dot(weight, ~happened))
    # Both hold an intercept and a slope. A fit `is_open` until it has converged.
    fitted, step = np.array([start, np.zeros(has_fit.shape)]), np.zeros((2, *has_fit.shape))
    least_loss, is_open = np.full(has_fit.shape, math.inf), has_fit
    for _ in range(MOST_STEPS):
        tried = fitted + step
        margin = sign * (per_entry(tried[0]) + per_entry(tried[1]) * x)
        # The odds of the less likely outcome cannot overflow. `greater` is the other's probability.
        lesser_odds = np.exp(-abs(margin))
        loss = dot(np.log1p(lesser_odds) - np.minimum(margin, 0), weight)
        greater = 1 / (1 + lesser_odds)
        residual = sign * np.where(margin < 0, greater, lesser_odds * greater)
        curvature = weight * lesser_odds * greater * greater
        centre = dot(curvature, x) / total(curvature)
        influence = x - per_entry(centre)
        influence *= residual / per_entry(dot(curvature, influence * influence))
        if not is_open.any():
            break
        in_slope = dot(influence, weight)
        proposed = np.array(
            [dot(residual, weight) / total(curvature) - centre * in_slope, in_slope]
        )
        # A step that overshoots is tried again at half its length.
        is_taken = is_open & (loss <= least_loss * (1 + 1e-12)) & np.isfinite(proposed).all(0)
        fitted, least_loss = np.where(is_taken, tried, fitted), np.where(is_taken, loss, least_loss)
        step = np.where(is_taken, proposed, np.where(is_open, step / 2, step))
        is_open = is_open & ~(is_taken & (abs(step) <= LAST_STEP * (1 + abs(fitted))).all(0))
    slope = np.where(has_fit & ~is_open, (fitted + step)[1] / scale, math.nan)
    return slope, influence / per_entry(scale)


def _finish(fit: _SlopeFit) -> Numbers:
    message = (
        "The calibration slope has no finite value, so it is NaN. It needs classes whose "
        "probabilities overlap, and no probability of 0 or 1 that proved wrong."
    )
    return fill_undefined(fit.slope, math.nan, lambda: message)


def _influence(rows: AnyScoreRows) -> RowTerm:
    slopes = _fit(rows).influence
    return lambda block: slopes[..., block]


def _slope_plan() -> TypedPlan[AnyScoreRows, _SlopeFit]:
    return TypedPlan(
        _fit,
        _finish,
        (-math.inf, math.inf),
        statistic="fitted",
        in_batches="scores",
        is_symmetric=True,
        influence=_influence,
        target=1.0,
    )


@register("calibration_slope", _slope_plan, needs="proba", greater_is_better=None)
def calibration_slope(
    y_true: Data, y_proba: Data, *, pos_label: Label | None = None, sample_weight: Data = None
) -> float:
    """The slope of a logistic fit, with an intercept, of what happened to the predicted log odds.

    Below 1 the probabilities are too extreme, as an overfitted model's are, and above 1 too timid.
    A probability of exactly 0 or 1 that came true fits any positive slope, and so changes nothing.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings. There may be at most two classes.
    y_proba : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's probability, or both classes' in sorted order. A value outside [0, 1]
        is refused.
    pos_label : label, optional
        The positive one of two classes. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        Any number; 1 is best. NaN with a warning if `y_true` has one class, if a threshold
        separates the classes, or if a probability of 0 or 1 proved wrong.

    See Also
    --------
    calibration_intercept : Tells too high from too low, which the slope ignores.
    expected_calibration_error : The gap between probability and frequency.
    calibrate : Fits a correction to the probabilities.

    References
    ----------
    Cox, D. R. (1958). Two further applications of a model for binary regression. Biometrika.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.calibration_slope([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4), 4)
    0.5
    """
    rows = score_rows(y_true, y_proba, sample_weight, "y_proba", pos_label=pos_label, guess="never")
    return float(_slope_plan().run(rows))
