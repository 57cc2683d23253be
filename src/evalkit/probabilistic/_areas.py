"""Areas under the ROC and precision-recall curves."""

import math
from typing import Literal, TypeAlias, get_args

import numpy as np

from .._core.arithmetic import dot, per_entry, ratio, total
from .._core.finish import UNIT, TypedPlan
from .._core.score_arguments import score_rows
from .._core.score_rows import AnyScoreRows, ClassRows
from .._core.sorted_counts import SortedCounts, Steps
from .._inputs.options import as_real, check_choice
from .._registry import register
from .._typing import Array, Data, Label, LabelList, Numbers, Score
from ._one_vs_one import PairWins, count_wins
from ._rankings import BOTH_CLASSES, AreaAverage, RankFormula, Rankings, ranking_plan

MultiClass: TypeAlias = Literal["raise", "ovr", "ovo"]

_MULTI_CLASS = get_args(MultiClass)
_LEAST_WEIGHT = math.ulp(0.0)  # a resample may leave the highest scores without weight


def roc_area(counts: SortedCounts) -> Numbers:
    """The share of (positive, negative) pairs in the right order, a tie counting one half."""

    def misordered(steps: Steps) -> Numbers:
        return dot(steps.positive, steps.fp()) - dot(steps.positive, steps.negative) / 2

    pairs = counts.positive * counts.negative
    return ratio(pairs - counts.add_up(misordered), pairs)


def partial_roc_area(counts: SortedCounts, max_fpr: float) -> Numbers:
    """The area left of `max_fpr`, rescaled as McClish does so that chance scores one half."""
    limit = counts.negative * max_fpr

    def areas(steps: Steps) -> Numbers:
        # Each positive adds a strip, above the curve on its left and below it on its right.
        # Across a tie the curve slopes.
        left = np.minimum(steps.fp() - steps.negative, per_entry(limit))
        sloped = np.minimum(per_entry(limit) - left, steps.negative)
        wedge = sloped * sloped / np.where(steps.negative > 0, 2 * steps.negative, 1)
        right = per_entry(limit) - left - sloped
        return dot(np.stack([right + wedge, left + sloped - wedge]), steps.positive)

    below, above = np.asarray(counts.add_up(areas))
    return 0.5 + (ratio(below, below + above) - max_fpr / 2) / (2 - max_fpr)


def precision_area(counts: SortedCounts) -> Numbers:
    """The mean precision at the score of each positive."""

    def shortfall(steps: Steps) -> Numbers:
        fp = steps.fp()
        return dot(steps.positive, fp / np.maximum(steps.tp() + fp, _LEAST_WEIGHT))

    return ratio(counts.positive - counts.add_up(shortfall), counts.positive)


def roc_influence(steps: Steps) -> tuple[Array, Array]:
    """The area's slope in the weight of a negative, and of a positive, at each step."""
    n_positive, n_negative = per_entry(total(steps.positive)), per_entry(total(steps.negative))
    positives_above, negatives_above = steps.outranked()
    area = per_entry(dot(steps.negative, positives_above)) / (n_positive * n_negative)
    return (
        (positives_above / n_positive - area) / n_negative,
        (1 - area - negatives_above / n_negative) / n_positive,
    )


def _precision_influence(steps: Steps) -> tuple[Array, Array]:
    """A row changes the precision at its own step and at every lower one."""
    n_positive, tp = per_entry(total(steps.positive)), steps.tp()
    reached = np.maximum(tp + steps.fp(), _LEAST_WEIGHT)
    precision, slope = tp / reached, steps.positive / reached
    area = per_entry(dot(steps.positive, precision)) / n_positive
    lost, moved = (terms[..., ::-1].cumsum(-1)[..., ::-1] for terms in (slope * precision, slope))
    return -lost / n_positive, (precision - area + moved - lost) / n_positive


_RankingsOrWins = Rankings | PairWins

_ROC = RankFormula("ROC AUC", roc_area, math.nan, BOTH_CLASSES, roc_influence)
_PRECISION = RankFormula(
    "Average precision", precision_area, 0.0, "positives", _precision_influence
)


def _roc_auc_plan(
    average: AreaAverage, max_fpr: float | None, multi_class: MultiClass
) -> TypedPlan[AnyScoreRows, _RankingsOrWins]:
    check_choice("multi_class", multi_class, _MULTI_CLASS)
    limit = 1.0 if max_fpr is None else as_real("max_fpr", max_fpr, 0, 1, above=True)
    area = (
        _ROC
        if limit == 1
        else _ROC._replace(formula=lambda c: partial_roc_area(c, limit), influence=None)
    )
    one_vs_rest = ranking_plan(area, average)

    def reduce(rows: AnyScoreRows) -> _RankingsOrWins:
        if isinstance(rows, ClassRows) and len(rows.classes) > 2:
            _check_multiclass_options(average, limit, multi_class)
            if multi_class == "ovo":
                return count_wins(rows, average)
            rows.scores.check_row_sums()
        return one_vs_rest.reduce(rows)

    def finish(summary: _RankingsOrWins) -> Numbers:
        if isinstance(summary, PairWins):
            return summary.mean_area(average)
        return one_vs_rest.finish(summary)

    return TypedPlan(
        reduce,
        finish,
        UNIT,
        is_auc=limit == 1,
        in_batches="scores",
        takes_bins=multi_class != "ovo" and average != "samples",
        is_symmetric=limit == 1,
        influence=None if multi_class == "ovo" else one_vs_rest.influence,
    )


def _check_multiclass_options(average: AreaAverage, limit: float, multi_class: MultiClass) -> None:
    if limit < 1:
        raise ValueError("max_fpr is for binary or multilabel data; leave it out for multiclass.")
    if multi_class == "raise":
        raise ValueError(
            "y_score has more than two classes; choose multi_class='ovr' (each class against the "
            "rest) or 'ovo' (each pair of classes)."
        )
    if average == "samples":
        raise ValueError("average='samples' is for multilabel data; use 'macro' or 'weighted'.")


@register("auc", _roc_auc_plan, needs="score", greater_is_better=True)
def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: AreaAverage = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: MultiClass = "raise",
    labels: LabelList | None = None,
    pos_label: Label | None = None,
) -> Score:
    """The chance that a random positive scores above a random negative; a tie counts one half.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        One label per row, or a 0/1 indicator matrix.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's scores, or one column per class or label. Only their order matters.
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        With several columns: the mean of theirs, plain or weighted by their positives; one
        ranking of all cells; the mean over multilabel records; or every column's.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    max_fpr : float, optional
        Keep to false positive rates up to this one, rescaled so that chance scores 0.5.
    multi_class : {"raise", "ovr", "ovo"}, default "raise"
        For more than two classes: each against the rest, or each pair (at most 2,000 classes).
    labels : array-like, optional
        The class of each column. By default, the classes of `y_true`, sorted.
    pos_label : label, optional
        The positive class of binary data. By default, the greater label.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better; NaN with a warning if `y_true` has one class.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.roc_auc_score([0, 0, 1, 1], [0.1, 0.6, 0.6, 0.9])
    0.875
    """
    plan = _roc_auc_plan(average, max_fpr, multi_class)
    return plan.run(
        score_rows(
            y_true, y_score, sample_weight, pos_label=pos_label, labels=labels, guess="always"
        )
    )


def _average_precision_plan(average: AreaAverage) -> TypedPlan[AnyScoreRows, Rankings]:
    return ranking_plan(_PRECISION, average)


@register("average_precision", _average_precision_plan, needs="score", greater_is_better=True)
def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: AreaAverage = "macro",
    pos_label: Label | None = 1,
    sample_weight: Data = None,
) -> Score:
    """The mean precision at the score of each positive: the precision-recall curve's step area.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        One label per row, or a 0/1 indicator matrix.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's scores, or one column per label or sorted class.
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        As for `roc_auc_score`.
    pos_label : label, default 1
        The positive class of binary data.
    sample_weight : array-like, optional
        A non-negative weight for each row.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better; guessing scores about the share of positives. It is 0 with
        a warning if there are none.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.average_precision_score([1, 0, 0, 1], [0.9, 0.7, 0.5, 0.3])
    0.75
    """
    plan = _average_precision_plan(average)
    return plan.run(score_rows(y_true, y_score, sample_weight, pos_label=pos_label))
