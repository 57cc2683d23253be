"""Agreement beyond chance between two raters, or between truth and prediction."""

import math
from typing import Literal, TypeAlias, TypeGuard, get_args

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Array, Data, Label, LabelList, Numbers
from .._core.arithmetic import dot, per_entry, ratio, sum_after, sum_before, total
from .._core.counts import PairCounts
from .._core.finish import SIGNED_UNIT, TypedPlan, fill_undefined
from .._core.label_arguments import rating_rows, single_label_rows
from .._core.label_rows import AnyLabelRows, LabelRows
from .._inputs.classes import as_label_list, check_covered
from .._inputs.errors import listing
from .._inputs.labels import Coded
from .._inputs.numbers import is_real_type
from .._inputs.options import as_real, check_choice
from .._inputs.ratings import rating_scale
from .._registry import register

Weighting: TypeAlias = Literal["linear", "quadratic", None]
Spacing: TypeAlias = Literal["value", "rank"]

_WEIGHTINGS, _SPACINGS = get_args(Weighting), get_args(Spacing)


def _kappa(pairs: PairCounts, weighting: Weighting, place: Array, fill: float) -> Numbers:
    """1 - observed / expected disagreement, with each class at its `place` on the scale.

    The expectation comes from the margins, so that no table of all pairs is built.
    """
    if weighting is not None and pairs.no_class is not None:
        raise ValueError(
            f"y_pred holds the ignored label {pairs.classes[pairs.no_class]!r} for rows that "
            "count, and it has no place on the rating scale; predict a rating for those rows."
        )
    true, predicted = (margin.astype(np.float64) for margin in pairs.margins())
    weight = total(true)
    if weighting is None:
        penalty = pairs.true != pairs.predicted
        expected = dot(true, sum_before(predicted) + sum_after(predicted))
    elif weighting == "linear":
        penalty = abs(place[pairs.true] - place[pairs.predicted])
        # Each step of the scale counts once for every pair that lies on either side of it.
        crossings = true.cumsum(-1) * sum_after(predicted) + predicted.cumsum(-1) * sum_after(true)
        expected = dot(crossings[..., :-1], np.diff(place))
    else:
        penalty = (place[pairs.true] - place[pairs.predicted]) ** 2
        # The sum of (a - b)² over all pairs, expanded. With places measured from the commonest
        # class, the subtraction loses no precision.
        offset = place - per_entry(place[(true + predicted).argmax(-1)])
        expected = weight * dot(true + predicted, offset**2)
        expected -= 2 * dot(true, offset) * dot(predicted, offset)
    kappa = ratio(expected - weight * total(pairs.weight * penalty), expected)
    return fill_undefined(
        kappa, fill, lambda: f"Kappa is undefined unless at least two classes occur; it is {fill}."
    )


def _are_numbers(classes: list[Label]) -> TypeGuard[list[float]]:
    return is_real_type(type(classes[0]))


def rating_places(ratings: list[Label], is_declared: bool) -> Array:
    """Where each rating lies: by position on a declared scale, and otherwise by value."""
    if is_declared:
        return np.arange(len(ratings), dtype=np.float64)
    if not _are_numbers(ratings):
        raise AmbiguousInputError(
            say(
                "The ratings in y_true ({}) have no order; list them from lowest to highest in "
                "{labels}{}.",
                listing(ratings),
                Advice(", or pass an ordered categorical"),
            )
        )
    return np.array([rating - ratings[0] for rating in ratings], np.float64)


def _rating_plan(
    labels: LabelList | None,
    weighting: Weighting,
    fill: float,
    *,
    takes_pair: bool = False,
    may_omit: bool = False,
) -> TypedPlan[AnyLabelRows, PairCounts]:
    """Kappa of ratings.

    With `takes_pair`, two classes need no order. With `may_omit`, rows off the scale do not count.
    """
    scale = None if labels is None else as_label_list(labels, fractions=True)

    def reduce(rows: AnyLabelRows) -> PairCounts:
        if scale and not may_omit and isinstance(rows, LabelRows) and rows.no_class is None:
            check_covered(rows.truth, scale, "y_true")
            check_covered(Coded(rows.classes, rows.predicted), scale, "y_pred")
        return rows.pair_counts().select(scale)

    def finish(pairs: PairCounts) -> Numbers:
        # Two classes give the same kappa in either order, and at any distance.
        is_by_position = scale is not None or (takes_pair and len(pairs.classes) <= 2)
        return _kappa(pairs, weighting, rating_places(pairs.classes, is_by_position), fill)

    return TypedPlan(reduce, finish, SIGNED_UNIT, is_ordinal=True)


def _cohen_plan(
    labels: LabelList | None,
    weights: Weighting,
    spacing: Spacing,
    replace_undefined_by: float,
    *,
    may_omit: bool = False,
) -> TypedPlan[AnyLabelRows, PairCounts]:
    check_choice("weights", weights, _WEIGHTINGS)
    check_choice("spacing", spacing, _SPACINGS)
    fill = as_real("replace_undefined_by", replace_undefined_by, -1, 1, nan=True)
    if weights is not None and spacing == "value":
        return _rating_plan(labels, weights, fill, takes_pair=True, may_omit=may_omit)
    listed = None if labels is None else as_label_list(labels)

    def finish(pairs: PairCounts) -> Numbers:
        return _kappa(pairs, weights, np.arange(len(pairs.classes), dtype=np.float64), fill)

    return TypedPlan(lambda rows: rows.pair_counts().select(listed), finish, SIGNED_UNIT)


@register("kappa", _cohen_plan, needs="label", greater_is_better=True)
def cohen_kappa_score(
    y1: Data,
    y2: Data,
    *,
    labels: LabelList | None = None,
    weights: Weighting = None,
    sample_weight: Data = None,
    replace_undefined_by: float = math.nan,
    spacing: Spacing = "value",
) -> float:
    """Cohen's kappa: how much of the disagreement expected by chance is avoided.

    Parameters
    ----------
    y1, y2 : array-like of shape (n_rows,)
        The label that each of two raters gave each row, or the true and the predicted one:
        integers, booleans or strings.
    labels : array-like, optional
        The classes to count, in order; rows with any other label are not counted. At least one must
        occur in `y1`. By default, all that occur in `y1` or `y2`. With `weights`, the verbs take it
        for the whole scale, and refuse a rating outside it.
    weights : {"linear", "quadratic"}, optional
        What a disagreement costs. By default, all cost the same.

        - "linear": the number of steps between the two ratings.
        - "quadratic": the square of that number.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    replace_undefined_by : float, default nan
        The result, with a warning, when the rows that count hold fewer than two classes. From -1 to
        1, or NaN.
    spacing : {"value", "rank"}, default "value"
        Where the ratings lie, with `weights` and without `labels`.

        - "value": numbers lie at their values, and an ordered categorical's levels one step apart.
          More than two plain strings have no order, and are refused.
        - "rank": those that occur are sorted and put one step apart, as in scikit-learn.

    Returns
    -------
    float
        From -1 to 1, higher is better; chance scores 0.

    See Also
    --------
    quadratic_weighted_kappa : The same with quadratic weights.
    matthews_corrcoef : Also corrects for chance, as a correlation.

    References
    ----------
    Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational and Psychological
    Measurement.

    Cohen, J. (1968). Weighted kappa: nominal scale agreement with provision for scaled disagreement
    or partial credit. Psychological Bulletin.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.cohen_kappa_score(["a", "a", "b", "b"], ["a", "b", "b", "b"])
    0.5
    """
    are_ratings = weights is not None and spacing == "value"
    scale = rating_scale(y1, y2) if are_ratings and labels is None else labels
    plan = _cohen_plan(scale, weights, spacing, replace_undefined_by, may_omit=labels is not None)
    if are_ratings:
        rows = rating_rows(y1, y2, sample_weight, scale is not None)
    else:
        rows = single_label_rows(y1, y2, sample_weight, ("y1", "y2"))
    rows.require_any_of(None if labels is None else as_label_list(labels, fractions=True), "y1")
    return plan.run(rows)


def _qwk_plan(labels: LabelList | None) -> TypedPlan[AnyLabelRows, PairCounts]:
    return _rating_plan(labels, "quadratic", math.nan)


@register("qwk", _qwk_plan, needs="label", greater_is_better=True)
def quadratic_weighted_kappa(
    y_true: Data, y_pred: Data, *, labels: LabelList | None = None, sample_weight: Data = None
) -> float:
    """Kappa for ordered ratings, with each error penalised by its squared distance.

    Numeric ratings are spaced by value, so 2 and 5 are three steps apart whether or not a 3 or a 4
    occurs. Ordered categoricals and `labels` are spaced by position.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted rating of each row. Numbers must be whole, or halves if `y_true`
        has halves, unless `labels` lists them: round a regressor's output first.
    labels : array-like, optional
        The whole scale, from lowest to highest; a rating outside it is refused. By default, the
        categories of an ordered categorical, or else the numbers themselves. Required for plain
        strings.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        From -1 to 1, higher is better; chance scores 0. NaN with a warning if only one rating
        occurs.

    See Also
    --------
    cohen_kappa_score : Has other penalties.
    tune_cuts : Finds where to cut a regressor's output into ratings.

    References
    ----------
    Cohen, J. (1968). Weighted kappa: nominal scale agreement with provision for scaled disagreement
    or partial credit. Psychological Bulletin.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.quadratic_weighted_kappa([1, 2, 3, 4, 3], [2, 2, 4, 4, 5])
    0.6153846153846154
    """
    scale = rating_scale(y_true, y_pred) if labels is None else labels
    return _qwk_plan(scale).run(rating_rows(y_true, y_pred, sample_weight, scale is not None))
