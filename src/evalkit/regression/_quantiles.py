"""Forecasts that are an interval, or several quantiles, for each true number."""

import math
import re
from collections.abc import Sequence

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Array, Data, Numbers
from .._core.column_order import arranged, names_of
from .._core.finish import NON_NEGATIVE, OF_ALL_ROWS, UNIT, Bounds, TypedPlan
from .._core.parts.value_parts import AnyValueRows
from .._core.sums import Sums
from .._core.value_rows import Loss, ValueRows, check_values, quantile_rows
from .._inputs.errors import ArgumentError, listing, place_of
from .._inputs.numbers import checked_range
from .._inputs.options import as_real
from .._registry import register
from ._absolute import pinball

_SIDES = (
    re.compile(r"lo|low|lower|lb|lwr|lcl|min|left"),
    re.compile(r"median|mid|middle"),
    re.compile(r"hi|high|higher|up|upper|ub|upr|ucl|max|right"),
)
_NUMBER = re.compile(r"0_\d+|\d*\.?\d+")
_PERCENT = re.compile(r"(?<![a-z])(q|p|quantile|percentile|pct)[ _-]?\d|\d ?%")
_ROUNDING = 0.0051  # a name may have only two digits of its level


def order_of_levels(levels: Sequence[float], names: Sequence[str] | None) -> list[int] | None:
    """The column of each level, if the names tell. Names of other levels are refused."""
    if names is None or len(names) != len(levels) or len(levels) < 2:
        return None
    ranks = np.argsort(np.argsort(levels, kind="stable"))
    readings = _readings(names)
    for named in readings:
        if np.allclose(np.sort(named), np.sort(levels), 0, _ROUNDING):
            return list(map(int, np.argsort(named, kind="stable")[ranks]))
    if readings:
        raise AmbiguousInputError(
            say(
                "The columns of y_pred are named {}, but {quantiles!s} lists {}; pass "
                "{quantiles}, or rename the columns.",
                listing(names),
                listing(levels),
                quantiles=readings[0].round(12).tolist(),
            )
        )
    sides = _sides(names)
    return None if sides is None else list(map(int, np.argsort(sides)[ranks]))


def order_of_bounds(names: Sequence[str] | None) -> list[int] | None:
    """The columns of the lower and of the upper bound, if the names tell."""
    if names is None or len(names) != 2:
        return None
    named = _sides(names) or next(iter(_readings(names)), None)
    return None if named is None else list(map(int, np.argsort(named)))


def _sides(names: Sequence[str]) -> list[int] | None:
    """Whether each is named as the low side, the middle or the high side, if all differ."""
    words = [set(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)) for name in names]
    shared, sides = set.intersection(*words), []
    for own in words:
        found = {
            at for at, side in enumerate(_SIDES) for w in own - shared if side.fullmatch(w.lower())
        }
        if len(found) != 1:
            return None
        sides.append(found.pop())
    return sides if len(set(sides)) == len(sides) else None


def _readings(names: Sequence[str]) -> list[Array]:
    """The levels that names such as 0.1, "q10", "10%" and "q025" can stand for, likeliest first."""
    texts = [name.lower() for name in names]
    numbered = [text for text in texts if "median" not in text or _NUMBER.search(text)]
    found = [_NUMBER.findall(text) for text in numbered]
    if len(numbered) < len(texts) - 1 or len(set(map(len, found))) != 1:
        return []
    varying = [digits for digits in zip(*found) if len(set(digits)) == len(numbered)]
    if len(varying) != 1:
        return []
    numbers = np.array([float(digits.replace("_", ".")) for digits in varying[0]])
    is_whole = not (numbers % 1).any()
    if is_whole and numbers.min() <= 1 and numbers.max() - numbers.min() == len(numbers) - 1:
        return []  # they count the columns
    if numbers.max() <= 1:
        scaled = [numbers]
    elif all(_PERCENT.search(text) or _NUMBER.fullmatch(text) for text in numbered):
        as_decimals = np.array([float(f"0.{d}") if d.isdigit() else math.inf for d in varying[0]])
        scaled = [numbers / 100, numbers / 1000, as_decimals]
    else:
        return []
    is_numbered = np.isin(texts, numbered)
    readings = np.full((len(scaled), len(texts)), 0.5)
    readings[:, is_numbered] = scaled
    return [reading for reading in readings if reading.max() <= 1]


def _run(plan: TypedPlan[AnyValueRows, Sums], y_true: Data, y_pred: Data, weights: Data) -> float:
    rows = quantile_rows(*check_values(y_true, y_pred, weights))
    return plan.run(arranged(plan, rows, names_of(None, y_pred)))


def _mean_of_first(sums: Sums) -> Numbers:
    """These losses join all the columns into one output."""
    mean: Numbers = np.asarray(sums.mean())[0]
    return mean


def _check_truth(rows: ValueRows) -> None:
    checked_range(rows.true if rows.true.ndim == 1 else rows.true[:, 0], "y_true")


def _check_intervals(rows: ValueRows) -> None:
    if rows.n_outputs != 2:
        raise ValueError(
            say(
                "y_pred has shape {}, but an interval needs two columns; pass each row's lower and "
                "upper bound{}.",
                rows.predicted.shape,
                Advice(", as in np.column_stack([lower, upper])"),
            )
        )
    _check_truth(rows)
    lower, upper = rows.predicted.T
    if not (is_ordered := lower <= upper).all():
        checked_range(rows.predicted, "y_pred", infinite=True)
        row = int(is_ordered.argmin())
        raise ValueError(
            say(
                "y_pred has crossed bounds {} ({:g} is above {:g}); put the lower bound first, or "
                "sort each row's two.",
                place_of("y_pred", row, rows.n_rows),
                lower[row],
                upper[row],
            )
        )


def _interval_plan(loss: Loss, bounds: Bounds) -> TypedPlan[AnyValueRows, Sums]:
    def reduce(rows: AnyValueRows) -> Sums:
        if isinstance(rows, ValueRows):
            _check_intervals(rows)
        return rows.unbounded_sums(loss)

    return TypedPlan(
        reduce, _mean_of_first, bounds, column_order=lambda names: order_of_bounds(names.predicted)
    )


def _as_level(level: float) -> float:
    if not 0 < (level := as_real("level", level, 0, 1)) < 1:
        raise ArgumentError(f"level must lie between 0 and 1, such as 0.95, and not be {level:g}.")
    return level


def _is_covered(true: Array, bounds: Array) -> Array:
    """The first axis has the lower and the upper bound, and the truth once for each."""
    is_covered: Array = (bounds[:1] <= true[:1]) & (true[:1] <= bounds[1:])
    return is_covered.astype(np.float64)


def _coverage_plan(level: float) -> TypedPlan[AnyValueRows, Sums]:
    plan = _interval_plan(_is_covered, UNIT)
    return plan._replace(target=_as_level(level), statistic=OF_ALL_ROWS)


@register(
    "interval_coverage", _coverage_plan, needs="value", greater_is_better=None, reads="quantiles"
)
def interval_coverage(
    y_true: Data, y_pred: Data, *, level: float = 0.95, sample_weight: Data = None
) -> float:
    """The share of the true values that lie within their predicted interval.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true values, which must be finite.
    y_pred : array-like of shape (n_rows, 2)
        Each row's lower and upper bound, in that order unless the columns have names such as
        "upper" and "lower", or "q90" and "q10". The bounds belong to the interval and may be
        infinite. Crossed bounds are an error.
    level : float, default 0.95
        The share of the true values that the intervals are meant to hold, above 0 and below 1. It
        does not change the value, but is the target by which models are compared.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.

    Returns
    -------
    float
        From 0 to 1; `level` is best.

    See Also
    --------
    interval_score : Also charges for the width, and for the distance of a miss.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.interval_coverage([1, 5], [[0, 1], [2, 4]], level=0.8)
    0.5
    """
    return _run(_coverage_plan(level), y_true, y_pred, sample_weight)


def _winkler_plan(level: float) -> TypedPlan[AnyValueRows, Sums]:
    penalty = 2 / (1 - _as_level(level))

    def loss(true: Array, bounds: Array) -> Array:
        true, lower, upper = true[:1], bounds[:1], bounds[1:]
        score = upper - lower + penalty * np.maximum(np.maximum(lower - true, true - upper), 0)
        # Two equal infinite bounds would otherwise give a width of NaN.
        return np.where(np.isinf(lower), math.inf, score)

    return _interval_plan(loss, NON_NEGATIVE)._replace(statistic="mean loss")


@register(
    "interval_score", _winkler_plan, needs="value", greater_is_better=False, reads="quantiles"
)
def interval_score(
    y_true: Data, y_pred: Data, *, level: float = 0.95, sample_weight: Data = None
) -> float:
    """Winkler's score: an interval's width, plus 2 / (1 - level) times the distance of a miss.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true values, which must be finite.
    y_pred : array-like of shape (n_rows, 2)
        Each row's lower and upper bound, in that order unless the columns have names such as
        "upper" and "lower", or "q90" and "q10". The bounds belong to the interval and may be
        infinite. Crossed bounds are an error.
    level : float, default 0.95
        The share of the true values that the intervals are meant to hold, above 0 and below 1. The
        higher it is, the more a miss costs.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.

    Returns
    -------
    float
        0 or more, lower is better; infinite if a bound is.

    See Also
    --------
    interval_coverage : Only the share of the true values within their interval.
    crps : Scores any set of quantiles.

    References
    ----------
    Winkler (1972). A decision-theoretic approach to interval estimation. Journal of the American
    Statistical Association.

    Gneiting and Raftery (2007). Strictly proper scoring rules, prediction, and estimation. Journal
    of the American Statistical Association.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.interval_score([1, 5], [[0, 1], [2, 4]], level=0.5)
    3.5
    """
    return _run(_winkler_plan(level), y_true, y_pred, sample_weight)


def _crps_plan(quantiles: Data = (0.5,)) -> TypedPlan[AnyValueRows, Sums]:
    if np.ndim(quantiles) != 1 or not len(quantiles):
        raise ArgumentError(f"quantiles must list the level of each column, not {quantiles!r:.60}.")
    levels = tuple(as_real("Each of quantiles", level, 0, 1) for level in np.asarray(quantiles))
    losses = list(map(pinball, levels))

    def loss(true: Array, predicted: Array) -> Array:
        columns = zip(losses, np.atleast_2d(true), np.atleast_2d(predicted))
        total = sum(level_loss(y, p) for level_loss, y, p in columns)
        return np.expand_dims(total * (2 / len(losses)), 0)

    def reduce(rows: AnyValueRows) -> Sums:
        if isinstance(rows, ValueRows) and rows.n_outputs != len(losses):
            raise ValueError(
                f"quantiles lists {len(losses)} levels but y_pred has shape "
                f"{rows.predicted.shape}; give one column for each, in the same order."
            )
        return rows.sums(loss, _check_truth)

    return TypedPlan(
        reduce,
        _mean_of_first,
        NON_NEGATIVE,
        statistic="mean loss",
        column_order=lambda names: order_of_levels(levels, names.predicted),
        levels=levels,
    )


@register("crps", _crps_plan, needs="value", greater_is_better=False, reads="quantiles")
def crps(y_true: Data, y_pred: Data, *, quantiles: Data, sample_weight: Data = None) -> float:
    """The continuous ranked probability score, as twice the mean pinball loss of some quantiles.

    It nears the exact score as the levels come to cover 0 to 1 evenly.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true values, which must be finite.
    y_pred : array-like of shape (n_rows, n_quantiles)
        The predicted quantiles, which must be finite. Columns that are named after their levels,
        such as 0.1, "q10" or "10%", may be in any order. Rows that cross are scored as given, but
        two columns that cross in most rows are refused.
    quantiles : array-like of shape (n_quantiles,)
        The level of each column of `y_pred`, from 0 to 1, in their order unless they are named.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.

    Returns
    -------
    float
        0 or more, lower is better, in the units of `y_true`.

    See Also
    --------
    mean_pinball_loss : The loss of one quantile.
    interval_score : Scores a lower and an upper bound.

    References
    ----------
    Matheson and Winkler (1976). Scoring rules for continuous probability distributions. Management
    Science.

    Gneiting and Raftery (2007). Strictly proper scoring rules, prediction, and estimation. Journal
    of the American Statistical Association.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.crps([10], [[6, 12]], quantiles=[0.25, 0.75])
    1.5
    """
    return _run(_crps_plan(quantiles), y_true, y_pred, sample_weight)
