"""Areas under the ROC and precision-recall curves."""

import math
from collections.abc import Sequence
from typing import Final, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .._base.blocks import map_items
from .._base.typing import Array, Data, Label, LabelList, Numbers, Score
from .._core.arithmetic import dot, per_entry, ratio, total
from .._core.finish import (
    UNIT,
    TypedPlan,
    Undefined,
    ZeroDivision,
    as_undefined,
    fill_undefined,
    left_out,
    some_of,
)
from .._core.parts.score_parts import ClassParts
from .._core.score_arguments import score_rows
from .._core.score_rows import AnyScoreRows, BinaryRows, ClassRows
from .._core.sorted_counts import SortedCounts, Steps
from .._core.sorting import is_short, sort_counts
from .._inputs.options import as_real, check_choice
from .._registry import register
from ._rankings import BOTH_CLASSES, AreaAverage, RankFormula, Rankings, ranking_plan

_MOST_PAIRED_CLASSES = 2_000
MultiClass: TypeAlias = Literal["raise", "ovr", "ovo"]

_MULTI_CLASS = get_args(MultiClass)
# Keeps a precision from being 0 / 0 where a resample leaves the highest scores without weight.
_LEAST_WEIGHT = math.ulp(0.0)


class PairWins(NamedTuple):
    """`wins[a, b]` weighs the pairs in which column a ranks a row of a above a row of b."""

    classes: Sequence[Label]
    wins: Array
    class_weight: Array

    def mean_area(self, average: str | None, undefined: Undefined) -> Numbers:
        """The mean AUC of the pairs of classes that both occur."""
        first, second = self.class_weight[..., :, None], self.class_weight[..., None, :]
        pairs = first * second * ~np.eye(self.wins.shape[-1], dtype=bool)
        counted = pairs > 0
        share = (first + second) * counted if average == "weighted" else counted
        areas = self.wins / np.where(counted, pairs, 1)
        value = ratio(total(total(areas * share)), total(total(share)))
        message = "ROC AUC needs two classes; it is NaN."
        return fill_undefined(value, undefined.fill, (lambda: message) if undefined.warns else None)


def _wins_of_rows(rows: ClassRows) -> PairWins:
    size, weight = len(rows.classes), rows.weights.values
    class_weight = np.bincount(rows.codes, weight, size).astype(np.float64)

    def wins_of(code: int) -> Array:
        if not class_weight[code]:
            return np.zeros(size)
        scores, members = np.ascontiguousarray(rows.scores.values[:, code]), rows.codes == code
        weights = rows.weights.take(members)
        own = scores[members]
        levels, _, at_level = sort_counts(own, np.zeros(len(own), np.uint8), weights).joined()
        # The class's own distinct scores, rising, and its weight at or above each.
        levels = levels[::-1].copy()
        at_or_above = np.append(at_level.cumsum()[::-1], 0)
        place = levels.searchsorted(scores)
        is_tied = levels.take(place, mode="clip") == scores
        # For every row, the class's weight that scores above it, and half of what ties with it.
        beaten_by = (at_or_above[place] + at_or_above[place + is_tied]) / 2
        return np.bincount(rows.codes, beaten_by if weight is None else beaten_by * weight, size)

    wins = np.array(map_items(wins_of, range(size), rows.scores.values.size))
    return PairWins(rows.classes, wins, class_weight)


def _wins_of_parts(parts: ClassParts) -> PairWins:
    size = len(parts.classes)
    wins = [parts.sum_by_class(parts.outranked_by(code)) for code in range(size)]
    return PairWins(parts.classes, np.stack(wins, -2), parts.sum_by_class(1.0))


def _count_wins(rows: ClassRows, average: str | None) -> PairWins:
    """The summary of these rows, or a refusal before any work is done."""
    if average is None:
        raise NotImplementedError("multi_class='ovo' has no value per class; use 'ovr' for that.")
    if average == "micro":
        raise ValueError("With multi_class='ovo', average must be 'macro' or 'weighted'.")
    if len(rows.classes) > _MOST_PAIRED_CLASSES:
        raise ValueError(
            f"y_score has {len(rows.classes):,} classes, and multi_class='ovo' takes at most "
            f"{_MOST_PAIRED_CLASSES:,}; use multi_class='ovr', which has no limit."
        )
    rows.scores.check_row_sums()
    return _wins_of_parts(rows) if isinstance(rows, ClassParts) else _wins_of_rows(rows)


def roc_area(counts: SortedCounts) -> Numbers:
    """The share of (positive, negative) pairs in the right order, a tie counting one half."""
    pairs = counts.positive * counts.negative
    return ratio(pairs - counts.misordered(), pairs)


def _area_of_few(rows: BinaryRows) -> float | None:
    """`roc_area` by the positives' ranks, where making a summary would take most of the time.

    None for rows that are many, weighted or of one class.
    """
    scores = rows.scores.values
    if rows.weights.values is not None or not is_short(scores):
        return None
    ranked, positives = scores.copy(), scores.compress(rows.is_positive)
    if not (pairs := len(positives) * (len(scores) - len(positives))):
        return None
    ranked.sort()
    positives.sort()
    twice_ranks = ranked.searchsorted(positives) + ranked.searchsorted(positives, "right")
    return (int(np.add.reduce(twice_ranks)) - len(positives) ** 2) / (2 * pairs)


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


def _sum_from_here_down(terms: Array) -> Array:
    """For each step, the sum of its own term and those of all lower scores."""
    return terms[..., ::-1].cumsum(-1)[..., ::-1]


def _precision_influence(steps: Steps) -> tuple[Array, Array]:
    """Average precision's slope in the weight of a negative, and of a positive, at each step.

    A row changes the precision at its own step and at every lower one.
    """
    n_positive, tp = per_entry(total(steps.positive)), steps.tp()
    reached = np.maximum(tp + steps.fp(), _LEAST_WEIGHT)
    precision, slope = tp / reached, steps.positive / reached
    area = per_entry(dot(steps.positive, precision)) / n_positive
    lost, moved = _sum_from_here_down(slope * precision), _sum_from_here_down(slope)
    return -lost / n_positive, (precision - area + moved - lost) / n_positive


_RankingsOrWins = Rankings | PairWins

# Without any positive, both weighted means are 0, as scikit-learn's are.
_ROC = RankFormula("ROC AUC", roc_area, math.nan, BOTH_CLASSES, roc_influence, without_positives=0)
_PRECISION = RankFormula(
    "Average precision", precision_area, 0.0, "positives", _precision_influence, without_positives=0
)


def _roc_auc_plan(
    average: AreaAverage,
    max_fpr: float | None,
    multi_class: MultiClass,
    zero_division: ZeroDivision,
) -> TypedPlan[AnyScoreRows, _RankingsOrWins]:
    check_choice("multi_class", multi_class, _MULTI_CLASS)
    limit = 1.0 if max_fpr is None else as_real("max_fpr", max_fpr, 0, 1, above=True)
    area = _ROC
    if limit < 1:
        area = _ROC._replace(formula=lambda c: partial_roc_area(c, limit), influence=None)
    one_vs_rest = ranking_plan(area, average, zero_division)
    undefined = as_undefined(zero_division, math.nan)

    def reduce(rows: AnyScoreRows) -> _RankingsOrWins:
        if isinstance(rows, ClassRows) and len(rows.classes) > 2:
            _check_multiclass_options(average, limit, multi_class)
            if multi_class == "ovo":
                return _count_wins(rows, average)
            rows.scores.check_row_sums()
        return one_vs_rest.reduce(rows)

    def finish(summary: _RankingsOrWins) -> Numbers:
        if isinstance(summary, PairWins):
            return summary.mean_area(average, undefined)
        return one_vs_rest.finish(summary)

    def is_partial(summary: _RankingsOrWins) -> Numbers:
        if isinstance(summary, PairWins):
            return np.asarray((summary.class_weight == 0).any(-1))
        return one_vs_rest.is_partial(summary) if one_vs_rest.is_partial else False

    def remark(summary: _RankingsOrWins) -> str:
        if isinstance(summary, PairWins):
            lacking = some_of(summary.classes, summary.class_weight == 0)
            return left_out(_ROC.title, lacking, "no positives")
        return one_vs_rest.remark(summary) if one_vs_rest.remark else ""

    return TypedPlan(
        reduce,
        finish,
        UNIT,
        statistic="auc" if limit == 1 else None,
        in_batches="scores",
        takes_bins=multi_class != "ovo" and average != "samples",
        is_symmetric=limit == 1,
        influence=None if multi_class == "ovo" else one_vs_rest.influence,
        remark=remark,
        is_partial=is_partial,
    )


# Making the plan would be a tenth of a small call.
_USUAL_OPTIONS: Final = ("macro", None, "raise", "warn")
_USUAL_PLAN = _roc_auc_plan(*_USUAL_OPTIONS)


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
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The chance that a random positive scores above a random negative; a tie counts one half.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or a 0/1 indicator matrix with
        one column per label.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's scores, one column per class in the order of `labels`, or one per
        column of an indicator matrix. A higher score means more likely, and only the order of the
        scores matters.
    average : {"macro", "weighted", "micro", "samples", None}, default "macro"
        Not used for two classes. With more, or with an indicator matrix, each column is scored
        against the rest, and this says what to make of their values:

        - "macro": take the plain mean, so that a rare class counts as much as a common one.
        - "weighted": take the mean in which each column counts by its positives.
        - "micro": pool the cells of all the columns into one ranking, and score that.
        - "samples": rank the columns within each row instead, and take the mean over the rows. It
          needs an indicator matrix.
        - None: give an array with the value of each column.

        ``multi_class="ovo"`` averages over pairs of classes, and takes only "macro" or "weighted",
        in which a pair counts by its rows.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    max_fpr : float, optional
        Keep to the part of the curve with false positive rates up to this one, which is above 0 and
        at most 1. That area is rescaled so that chance scores 0.5 and a perfect ranking 1. By
        default, the whole curve. A part is refused for more than two classes.
    multi_class : {"raise", "ovr", "ovo"}, default "raise"
        How to score more than two classes, with one label per row:

        - "raise": refuse them, so that the choice is never made by accident.
        - "ovr": each class against all the rest.
        - "ovo": each pair of classes, on the rows of those two. It takes at most 2,000 classes.

        Either way, rows of `y_score` that do not sum to 1 are refused; `evaluate` takes them with
        ``input=``.
    labels : array-like, optional
        The class of each column of `y_score`, in order. By default, the classes of `y_true`,
        sorted, so it is needed when `y_true` lacks a class. For a single column it lists the two
        classes. Not used with an indicator matrix.
    pos_label : label, optional
        The positive one of two classes. By default, the greater label. Leave it out for more
        classes, or for an indicator matrix.
    zero_division : {"auto", "warn", 0, 1, nan}, default "warn"
        The value where it is undefined, for want of positives or negatives in `y_true`. "auto"
        gives NaN with an `UndefinedMetricWarning`, and a mean leaves that out silently. "warn"
        gives NaN with the warning, for the mean too. The others are silent, and NaN is left out of
        a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better; guessing scores 0.5. NaN with a warning if `y_true` has one
        class. With ``average=None`` and several classes or labels, an array with one value per
        column.
        An indicator matrix with no positives gives 0 with ``average="weighted"``.

    See Also
    --------
    roc_curve : The curve that this is the area under.
    average_precision_score : Attends to the highest scores, which suits rare positives.
    plot.roc : Draws the curve.

    References
    ----------
    Hanley, J. A. and McNeil, B. J. (1982). The meaning and use of the area under a receiver
    operating characteristic (ROC) curve. Radiology.

    McClish, D. K. (1989). Analyzing a portion of the ROC curve. Medical Decision Making.

    Hand, D. J. and Till, R. J. (2001). A simple generalisation of the area under the ROC curve for
    multiple class classification problems. Machine Learning.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.roc_auc_score([0, 0, 1, 1], [0.1, 0.6, 0.6, 0.9])
    0.875
    """
    options = average, max_fpr, multi_class, zero_division
    plan = _USUAL_PLAN if options == _USUAL_OPTIONS else _roc_auc_plan(*options)
    rows = score_rows(
        y_true, y_score, sample_weight, pos_label=pos_label, labels=labels, guess="always"
    )
    area = _area_of_few(rows) if plan is _USUAL_PLAN and type(rows) is BinaryRows else None
    return plan.run(rows) if area is None else area


def _average_precision_plan(
    average: AreaAverage, zero_division: ZeroDivision
) -> TypedPlan[AnyScoreRows, Rankings]:
    # The bias of one ranking is small beside its spread, but a mean shrinks only the spread.
    return ranking_plan(_PRECISION, average, zero_division)._replace(statistic="inflated")


_USUAL_PRECISION_PLAN = _average_precision_plan("macro", "warn")


@register("average_precision", _average_precision_plan, needs="score", greater_is_better=True)
def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: AreaAverage = "macro",
    pos_label: Label | None = 1,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The mean precision at the score of each positive: the precision-recall curve's step area.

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
    pos_label : label, default 1
        The positive one of two classes. None stands for the greater label. Leave it out for more
        classes, or for an indicator matrix.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "warn"
        The value where it is undefined, for want of positives in `y_true`. "auto" gives NaN with an
        `UndefinedMetricWarning`, and a mean leaves that out silently. "warn" gives 0 with the
        warning. The others are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better; guessing scores about the share of positives. With
        ``average=None`` and several classes or labels, an array with one value per column.

    See Also
    --------
    precision_recall_curve : The curve that this is the area under.
    roc_auc_score : Does not depend on how common positives are.
    map_at_k : The same idea for the first K items of ranked lists.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.average_precision_score([1, 0, 0, 1], [0.9, 0.7, 0.5, 0.3])
    0.75
    """
    options = average, zero_division
    is_usual = options == ("macro", "warn")
    plan = _USUAL_PRECISION_PLAN if is_usual else _average_precision_plan(*options)
    return plan.run(score_rows(y_true, y_score, sample_weight, pos_label=pos_label))
