"""Metrics of one place in a ranking: its top share, a set specificity, or the widest gap."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from .._base.typing import Array, Data, Label, Numbers, Score
from .._core.arithmetic import dot, per_entry, ratio
from .._core.finish import TypedPlan, ZeroDivision
from .._core.score_arguments import score_rows
from .._core.score_rows import AnyScoreRows
from .._core.sorted_counts import SortedCounts, Steps
from .._inputs.options import as_real
from .._registry import register
from ._rankings import BOTH_CLASSES, AreaAverage, RankFormula, Rankings, ranking_plan

# 1 - 0.9 is just under 0.1, and must still allow one false alarm in ten.
_ROUNDING = 1e-10

_Plan = TypedPlan[AnyScoreRows, Rankings]
_ranked_rows = partial(score_rows, guess="never")


def _in_top(counts: SortedCounts, share: float) -> tuple[Array, Array]:
    """The positive and the negative weight within the top share."""
    room = per_entry(share * (counts.positive + counts.negative))

    def taken(steps: Steps) -> Numbers:
        size = steps.positive + steps.negative
        above = steps.tp() + steps.fp() - size
        part = np.clip(room - above, 0, size) / np.where(size > 0, size, 1)
        return dot(np.stack([steps.positive, steps.negative]), part)

    positive, negative = np.asarray(counts.add_up(taken))
    return positive, negative


def _top_precision(counts: SortedCounts, share: float) -> Numbers:
    positive, negative = _in_top(counts, share)
    return ratio(positive, positive + negative)


def _top_recall(counts: SortedCounts, share: float) -> Numbers:
    return ratio(_in_top(counts, share)[0], counts.positive)


def top_lift(counts: SortedCounts, share: float) -> Numbers:
    """The share of the positives that the top share of the rows holds, over that share."""
    return _top_recall(counts, share) / share


def _top_plan(
    title: str,
    formula: Callable[[SortedCounts, float], Numbers],
    share: float,
    average: AreaAverage,
    zero_division: ZeroDivision = "auto",
) -> _Plan:
    share = as_real("share", share, 0, 1, above=True)
    at_share = RankFormula(title, lambda counts: formula(counts, share), math.nan, "positives")
    return ranking_plan(at_share, average, zero_division)


_precision_plan = partial(_top_plan, "Precision in the top", _top_precision)
_recall_plan = partial(_top_plan, "Recall in the top", _top_recall)


def _lift_plan(share: float, average: AreaAverage, zero_division: ZeroDivision) -> _Plan:
    plan = _top_plan("Lift", top_lift, share, average, zero_division)
    return plan._replace(bounds=(0.0, 1 / share))


@register("precision@P%", _precision_plan, needs="score", greater_is_better=True)
def precision_at_top(
    y_true: Data,
    y_score: Data,
    *,
    share: float = 0.1,
    average: AreaAverage = "macro",
    pos_label: Label | None = None,
    sample_weight: Data = None,
) -> Score:
    """The share of positives among the rows with the highest scores.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or a 0/1 indicator matrix with
        one column per label.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's scores, one column per class in sorted order, or one per column of an
        indicator matrix. A higher score means more likely, and only the order of the scores
        matters.
    share : float, default 0.1
        The share of the rows, by weight, that counts as the top: above 0 and at most 1. Rows that
        are tied at the cut, or split by it, count pro rata.
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        Not used for two classes. With more, or with an indicator matrix, each column is scored
        against the rest, and this says what to make of their values:

        - "macro": take the plain mean, so that a rare class counts as much as a common one.
        - "weighted": take the mean in which each column counts by its positives.
        - "micro": pool the cells of all the columns into one ranking, and score that.
        - "samples": rank the columns within each row instead, and take the mean over the rows.
        - None: give an array with the value of each column.
    pos_label : label, optional
        The positive one of two classes. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default. Leave it out for more classes, or for an indicator matrix.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better; guessing scores about the share of positives. With
        ``average=None`` and several classes or labels, an array with one value per column.

    See Also
    --------
    recall_at_top : The share of all positives that the same rows hold.
    lift_at_top : This precision over the share of positives in all the rows.
    precision_at_k : Takes a fixed number of items for each query.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.precision_at_top([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1], share=0.5)
    0.75
    """
    plan = _precision_plan(share, average)
    return plan.run(_ranked_rows(y_true, y_score, sample_weight, pos_label=pos_label))


@register("recall@P%", _recall_plan, needs="score", greater_is_better=True)
def recall_at_top(
    y_true: Data,
    y_score: Data,
    *,
    share: float = 0.1,
    average: AreaAverage = "macro",
    pos_label: Label | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """The share of all positives that the rows with the highest scores hold: the cumulative gain.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or a 0/1 indicator matrix with
        one column per label.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's scores, one column per class in sorted order, or one per column of an
        indicator matrix. A higher score means more likely, and only the order of the scores
        matters.
    share : float, default 0.1
        The share of the rows, by weight, that counts as the top: above 0 and at most 1. Rows that
        are tied at the cut, or split by it, count pro rata.
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        Not used for two classes. With more, or with an indicator matrix, each column is scored
        against the rest, and this says what to make of their values:

        - "macro": take the plain mean, so that a rare class counts as much as a common one.
        - "weighted": take the mean in which each column counts by its positives.
        - "micro": pool the cells of all the columns into one ranking, and score that.
        - "samples": rank the columns within each row instead, and take the mean over the rows.
        - None: give an array with the value of each column.
    pos_label : label, optional
        The positive one of two classes. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default. Leave it out for more classes, or for an indicator matrix.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value where it is undefined, for want of positives in `y_true`. "auto" gives NaN with an
        `UndefinedMetricWarning`, and a mean leaves that out silently. "warn" gives NaN with the
        warning, for the mean too. The others are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better; guessing scores about `share`. NaN with a warning if there
        are no positives. With ``average=None`` and several classes or labels, an array with one
        value per column.

    See Also
    --------
    precision_at_top : The share of the same rows that are positive.
    recall_at_specificity : Limits the false alarms, not the number of rows.
    recall_at_k : Takes a fixed number of items for each query.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.recall_at_top([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1], share=0.5)
    0.75
    """
    plan = _recall_plan(share, average, zero_division)
    return plan.run(_ranked_rows(y_true, y_score, sample_weight, pos_label=pos_label))


@register("lift@P%", _lift_plan, needs="score", greater_is_better=True)
def lift_at_top(
    y_true: Data,
    y_score: Data,
    *,
    share: float = 0.1,
    average: AreaAverage = "macro",
    pos_label: Label | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """How many times as common positives are among the rows with the highest scores as in all.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or a 0/1 indicator matrix with
        one column per label.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's scores, one column per class in sorted order, or one per column of an
        indicator matrix. A higher score means more likely, and only the order of the scores
        matters.
    share : float, default 0.1
        The share of the rows, by weight, that counts as the top: above 0 and at most 1. Rows that
        are tied at the cut, or split by it, count pro rata.
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        Not used for two classes. With more, or with an indicator matrix, each column is scored
        against the rest, and this says what to make of their values:

        - "macro": take the plain mean, so that a rare class counts as much as a common one.
        - "weighted": take the mean in which each column counts by its positives.
        - "micro": pool the cells of all the columns into one ranking, and score that.
        - "samples": rank the columns within each row instead, and take the mean over the rows.
        - None: give an array with the value of each column.
    pos_label : label, optional
        The positive one of two classes. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default. Leave it out for more classes, or for an indicator matrix.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value where it is undefined, for want of positives in `y_true`. "auto" gives NaN with an
        `UndefinedMetricWarning`, and a mean leaves that out silently. "warn" gives NaN with the
        warning, for the mean too. The others are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1 / `share`, higher is better; guessing scores 1. NaN with a warning if there are
        no positives. With ``average=None`` and several classes or labels, an array with one value
        per column.

    See Also
    --------
    precision_at_top : How common positives are in those rows, without the comparison.
    recall_at_top : The lift times `share`.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.lift_at_top([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1], share=0.5)
    1.5
    """
    plan = _lift_plan(share, average, zero_division)
    return plan.run(_ranked_rows(y_true, y_score, sample_weight, pos_label=pos_label))


def _at_specificity_plan(
    specificity: float, average: AreaAverage, zero_division: ZeroDivision
) -> _Plan:
    allowed = (1 - as_real("specificity", specificity, 0, 1)) * (1 + _ROUNDING)

    def formula(counts: SortedCounts) -> Numbers:
        most = per_entry(allowed * counts.negative)

        def split(steps: Steps) -> Numbers:
            is_reached = steps.fp() <= most
            return dot(np.stack([is_reached, ~is_reached]).astype(np.float64), steps.positive)

        found, missed = np.asarray(counts.add_up(split))
        return np.where(counts.negative > 0, ratio(found, found + missed), math.nan)

    title = "Recall at a specificity"
    return ranking_plan(RankFormula(title, formula, math.nan, BOTH_CLASSES), average, zero_division)


@register("recall_at_specificity", _at_specificity_plan, needs="score", greater_is_better=True)
def recall_at_specificity(
    y_true: Data,
    y_score: Data,
    *,
    specificity: float = 0.9,
    average: AreaAverage = "macro",
    pos_label: Label | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """The best recall of any threshold that has at least this specificity, not interpolated.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or a 0/1 indicator matrix with
        one column per label.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's scores, one column per class in sorted order, or one per column of an
        indicator matrix. A higher score means more likely, and only the order of the scores
        matters.
    specificity : float, default 0.9
        The least share of the negatives that must stay below the threshold, from 0 to 1.
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        Not used for two classes. With more, or with an indicator matrix, each column is scored
        against the rest, and this says what to make of their values:

        - "macro": take the plain mean, so that a rare class counts as much as a common one.
        - "weighted": take the mean in which each column counts by its positives.
        - "micro": pool the cells of all the columns into one ranking, and score that.
        - "samples": rank the columns within each row instead, and take the mean over the rows.
        - None: give an array with the value of each column.
    pos_label : label, optional
        The positive one of two classes. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default. Leave it out for more classes, or for an indicator matrix.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value where it is undefined, for want of positives or negatives in `y_true`. "auto"
        gives NaN with an `UndefinedMetricWarning`, and a mean leaves that out silently. "warn"
        gives NaN with the warning, for the mean too. The others are silent, and NaN is left out of
        a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. NaN with a warning if `y_true` has one class. With
        ``average=None`` and several classes or labels, an array with one value per column.

    See Also
    --------
    roc_curve : Recall at every false positive rate.
    recall_at_top : Limits the number of rows, not the false alarms.
    tune_threshold : Gives a threshold to use on new rows.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.recall_at_specificity([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4], specificity=1)
    0.5
    """
    plan = _at_specificity_plan(specificity, average, zero_division)
    return plan.run(_ranked_rows(y_true, y_score, sample_weight, pos_label=pos_label))


def _widest_gap(counts: SortedCounts) -> Numbers:
    positive, negative = per_entry(counts.positive), per_entry(counts.negative)
    return counts.largest(
        lambda steps: abs(ratio(steps.tp(), positive) - ratio(steps.fp(), negative))
    )


def _ks_plan(average: AreaAverage, zero_division: ZeroDivision) -> _Plan:
    plan = ranking_plan(
        RankFormula("KS", _widest_gap, math.nan, BOTH_CLASSES), average, zero_division
    )
    return plan._replace(is_symmetric=True, statistic="ks")


@register("ks", _ks_plan, needs="score", greater_is_better=True)
def ks_statistic(
    y_true: Data,
    y_score: Data,
    *,
    average: AreaAverage = "macro",
    pos_label: Label | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """Kolmogorov-Smirnov: the largest gap between the two classes' distributions of scores.

    The gap counts in either direction, so scores in reverse order do just as well.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or a 0/1 indicator matrix with
        one column per label.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's scores, one column per class in sorted order, or one per column of an
        indicator matrix. A higher score means more likely, and only the order of the scores
        matters.
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        Not used for two classes. With more, or with an indicator matrix, each column is scored
        against the rest, and this says what to make of their values:

        - "macro": take the plain mean, so that a rare class counts as much as a common one.
        - "weighted": take the mean in which each column counts by its positives.
        - "micro": pool the cells of all the columns into one ranking, and score that.
        - "samples": rank the columns within each row instead, and take the mean over the rows.
        - None: give an array with the value of each column.
    pos_label : label, optional
        The positive one of two classes. By default, the greater label. Either gives the same value.
        Leave it out for more classes, or for an indicator matrix.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value where it is undefined, for want of positives or negatives in `y_true`. "auto"
        gives NaN with an `UndefinedMetricWarning`, and a mean leaves that out silently. "warn"
        gives NaN with the warning, for the mean too. The others are silent, and NaN is left out of
        a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. NaN with a warning if `y_true` has one class. With
        ``average=None`` and several classes or labels, an array with one value per column.

    See Also
    --------
    roc_curve : The two rates whose largest gap this is.
    roc_auc_score : Sums up all the thresholds, and tells a reversed order from the right one.

    References
    ----------
    Smirnov, N. (1948). Table for estimating the goodness of fit of empirical distributions. Annals
    of Mathematical Statistics.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.ks_statistic([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4])
    0.5
    """
    rows = score_rows(y_true, y_score, sample_weight, pos_label=pos_label, guess="always")
    return _ks_plan(average, zero_division).run(rows)
