"""Whether probabilities predict as many events as happened: calibration in the large."""

import math
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Data, Label, Numbers
from .._core.arithmetic import dot, per_entry, ratio, total
from .._core.finish import NON_NEGATIVE, ShiftOfOdds, TimesExpected, TypedPlan, fill_undefined
from .._core.score_arguments import score_rows
from .._core.score_rows import AnyScoreRows, IndicatorRows, require_two_classes
from .._core.sums import RowTerm, Sums
from .._registry import register
from ._slope import LAST_STEP, MOST_STEPS

# In log odds. A longer step is cut to this plus the way so far, which it can thus double.
_LONGEST_STEP = 16.0


def _observed_and_expected(rows: AnyScoreRows) -> Sums:
    require_two_classes(rows, "The ratio of observed to expected events")
    assert not isinstance(rows, IndicatorRows)
    probability, happened, _ = rows.forecasts()
    return rows.sum(lambda block: np.stack([happened[block], probability[block]]))


def _finish_ratio(sums: Sums) -> Numbers:
    observed, expected = np.asarray(sums.total)
    message = "Every probability is 0, so no event is expected and oe_ratio is NaN."
    with np.errstate(over="ignore"):
        return fill_undefined(ratio(observed, expected), math.nan, lambda: message)


def _ratio_plan() -> TypedPlan[AnyScoreRows, Sums]:
    return TypedPlan(
        _observed_and_expected,
        _finish_ratio,
        NON_NEGATIVE,
        statistic=TimesExpected(Sums.mean),
        target=1.0,
    )


@register("oe_ratio", _ratio_plan, needs="proba", greater_is_better=None)
def oe_ratio(
    y_true: Data, y_proba: Data, *, pos_label: Label | None = None, sample_weight: Data = None
) -> float:
    """The number of events that were observed, over the number that the probabilities expect.

    Below 1 the model predicts too many events: at 0.25, four times too many.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings. There may be at most two classes.
    y_proba : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's probability, or both classes' in sorted order. A value outside [0, 1]
        is refused.
    pos_label : label, optional
        The class that is the event. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        0 or more; 1 is best. NaN with a warning if every probability is 0.

    See Also
    --------
    calibration_intercept : The same fault as a shift of the log odds, alike in both directions.
    risk_table : Observed and expected events in each band of risk.
    calibrate : Fits a correction to the probabilities.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.oe_ratio([0, 0, 0, 1], [0.25, 0.5, 0.5, 0.75])
    0.5
    """
    rows = score_rows(y_true, y_proba, sample_weight, "y_proba", pos_label=pos_label, guess="never")
    return float(_ratio_plan().run(rows))


class _InterceptFit(NamedTuple):
    """Each part's intercept, each row's residual there, and how fast their sum falls with it."""

    intercept: Array
    residual: Array
    curvature: Numbers
    weight: Numbers


def _fit(rows: AnyScoreRows) -> _InterceptFit:
    require_two_classes(rows, "The calibration intercept")
    assert not isinstance(rows, IndicatorRows)
    odds, happened, weight = rows.log_odds()
    happened = happened != 0
    of_events, of_others = weight * happened, weight * ~happened
    # No shift moves a probability of 0 or 1, so the other rows must be able to make up for those.
    can_rise = dot(of_others, odds > -math.inf) > dot(of_events, odds == -math.inf)
    can_fall = dot(of_events, odds < math.inf) > dot(of_others, odds == math.inf)
    with np.errstate(all="ignore"):
        return _newton(odds, 2.0 * happened - 1, of_events, of_others, can_rise & can_fall)


def _newton(
    odds: Array, sign: Array, of_events: Array, of_others: Array, has_fit: Array | bool
) -> _InterceptFit:
    """Shift every line at once, until its events lack as much probability as its other rows have.

    The logarithm of that ratio is nearly linear in the shift, however rare the events are.
    """
    shift, is_open = np.zeros(np.shape(has_fit)), np.asarray(has_fit)
    low, high = shift - math.inf, shift + math.inf
    wrong, variance = np.empty((2, *of_events.shape))
    for _ in range(MOST_STEPS):
        # The probability of the outcome that did not happen, and then the variance of either.
        np.multiply(np.add(odds, per_entry(shift), out=wrong), sign, out=wrong)
        np.reciprocal(np.add(np.exp(wrong, out=wrong), 1, out=wrong), out=wrong)
        np.multiply(np.subtract(1, wrong, out=variance), wrong, out=variance)
        lacking, excess = dot(of_events, wrong), dot(of_others, wrong)
        falling, rising = dot(of_events, variance), dot(of_others, variance)
        gap = np.where(lacking == excess, 0.0, np.log(lacking) - np.log(excess))
        low, high = np.where(gap > 0, shift, low), np.where(gap < 0, shift, high)
        length = np.fmin(
            abs(gap) / (falling / lacking + rising / excess), _LONGEST_STEP + abs(shift)
        )
        tried, least = shift + np.sign(gap) * length, LAST_STEP * (1 + abs(shift))
        # A step that would pass what is known to be too far goes half way there.
        is_sound = (length <= least) | ((low < tried) & (tried < high))
        step = np.where(is_sound, tried, (low + high) / 2) - shift
        shift, is_open = np.where(is_open, shift + step, shift), is_open & ~(abs(step) <= least)
        if not is_open.any():
            break
    intercept = np.where(has_fit & ~is_open, shift, math.nan)
    residual, weight = np.multiply(wrong, sign, out=wrong), total(of_events) + total(of_others)
    return _InterceptFit(intercept, residual, falling + rising, weight)


def _finish_intercept(fit: _InterceptFit) -> Numbers:
    message = (
        "The calibration intercept has no finite value, so it is NaN. It needs both classes, and "
        "enough probabilities other than 0 and 1, which no shift of the log odds moves."
    )
    return fill_undefined(fit.intercept, math.nan, lambda: message)


def _influence(rows: AnyScoreRows) -> RowTerm:
    fit = _fit(rows)
    return lambda block: ratio(fit.residual[..., block], per_entry(fit.curvature))


def _intercept_plan() -> TypedPlan[AnyScoreRows, _InterceptFit]:
    return TypedPlan(
        _fit,
        _finish_intercept,
        (-math.inf, math.inf),
        statistic=ShiftOfOdds(lambda fit: fit.curvature / fit.weight),
        in_batches="scores",
        influence=_influence,
        target=0.0,
    )


@register("calibration_intercept", _intercept_plan, needs="proba", greater_is_better=None)
def calibration_intercept(
    y_true: Data, y_proba: Data, *, pos_label: Label | None = None, sample_weight: Data = None
) -> float:
    """What must be added to the log odds for them to predict as many events as happened.

    It is the intercept of a logistic fit with the predicted log odds as an offset, so with a slope
    of 1. Below 0 the probabilities are too high, and above 0 too low. A probability of exactly 0 or
    1 counts as the limit of those near it.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings. There may be at most two classes.
    y_proba : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's probability, or both classes' in sorted order. A value outside [0, 1]
        is refused.
    pos_label : label, optional
        The class that is the event. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        Any number; 0 is best. NaN with a warning if no shift gives the number of events, as when
        `y_true` has one class or every probability is 0 or 1.

    See Also
    --------
    oe_ratio : The same fault as a ratio of events.
    calibration_slope : Tells too extreme from too timid, and ignores a shift.
    calibrate : Fits a correction to the probabilities.

    References
    ----------
    Cox, D. R. (1958). Two further applications of a model for binary regression. Biometrika.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.calibration_intercept([0, 0, 0, 1], [0.5] * 4), 4)  # the logarithm of 1 / 3
    -1.0986
    """
    rows = score_rows(y_true, y_proba, sample_weight, "y_proba", pos_label=pos_label, guess="never")
    return float(_intercept_plan().run(rows))
