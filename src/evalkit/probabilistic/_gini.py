"""The normalised Gini coefficient, of two classes or of amounts."""

import math
from typing import NamedTuple

from .._base.typing import Array, Data, Label, Numbers
from .._core.arithmetic import per_entry, ratio
from .._core.finish import SIGNED_UNIT, TypedPlan, fill_undefined
from .._core.parts.score_parts import BinaryParts
from .._core.parts.value_parts import AnyValueRows, ValueParts
from .._core.ranks import RankedValues, as_ranks
from .._core.score_arguments import amount_rows, score_rows
from .._core.score_rows import AnyScoreRows, BinaryRows, require_two_classes
from .._core.sorted_counts import SortedCounts, Steps
from .._core.sums import RowTerm, about_mean, moments_of, weighted_total
from .._core.value_rows import ValueRows, scaled_near_one
from .._inputs.numbers import check_above, checked_range
from .._registry import register
from ._areas import roc_area, roc_influence


class _Covariances(NamedTuple):
    """The truth's covariance with the ranks of the scores, and with its own ranks: the best."""

    reached: Numbers
    best: Numbers


def _centred_truth(ranked: RankedValues) -> Array:
    true = scaled_near_one(ranked.true)
    return about_mean(true, moments_of(true, ranked.weights))


def _covariances(ranked: RankedValues) -> _Covariances:
    true = _centred_truth(ranked)
    best, reached = (weighted_total(true * ranks, ranked.weights) for ranks in ranked.midranks())
    return _Covariances(reached, best)


def _reduce(rows: AnyScoreRows | AnyValueRows) -> SortedCounts | _Covariances:
    if isinstance(rows, ValueRows):
        rows.require_one_output("gini")
        checked_range(rows.true, "y_true")
        check_above(rows.true, "y_true", 0, "gini", or_equal=True)
        checked_range(rows.predicted, "y_pred", infinite=True)
    if isinstance(rows, (ValueRows, ValueParts)):
        return _covariances(rows.ranked())
    require_two_classes(rows, "Gini")
    binary = rows.ranked()
    assert isinstance(binary, BinaryRows)
    return binary.sorted_counts()


def _finish(summary: SortedCounts | _Covariances) -> Numbers:
    value = 2 * roc_area(summary) - 1 if isinstance(summary, SortedCounts) else ratio(*summary)
    return fill_undefined(value, math.nan, lambda: "Gini needs y_true to vary; it is NaN.")


def _step_influence(steps: Steps) -> tuple[Array, Array]:
    of_negatives, of_positives = roc_influence(steps)
    return 2 * of_negatives, 2 * of_positives


def _influence(rows: AnyScoreRows | AnyValueRows) -> RowTerm:
    """A row adds its own product to either covariance, and moves the ranks of all the others."""
    if isinstance(ranked := rows.ranked(), RankedValues):
        true, found = _centred_truth(ranked), _covariances(ranked)
        weighted = true if ranked.weights is None else true * ranked.weights
        of_best, of_reached = (
            true * ties.midranks(ranked.weights) - ties.midranks(weighted)
            for ties in (ranked.true_ties, ranked.predicted_ties)
        )
        slopes = (of_reached - per_entry(ratio(*found)) * of_best) / per_entry(found.best)
    else:
        assert isinstance(ranked, BinaryParts)
        slopes = ranked.by_row(_step_influence)
    return lambda block: slopes[..., block]


def _gini_plan() -> TypedPlan[AnyScoreRows | AnyValueRows, SortedCounts | _Covariances]:
    return TypedPlan(
        _reduce,
        _finish,
        SIGNED_UNIT,
        statistic="auc",
        in_batches="scores",
        is_symmetric=True,
        influence=_influence,
        step_influence=_step_influence,
        rescale=as_ranks,
    )


@register("gini", _gini_plan, needs="score", greater_is_better=True, reads="amounts")
def normalized_gini(
    y_true: Data, y_score: Data, *, pos_label: Label | None = None, sample_weight: Data = None
) -> float:
    """How much of the truth gathers at the highest scores, as a share of the most that could.

    For two classes it is 2 AUC - 1. Tied scores share their places.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        One of two labels for each row, or an amount of 0 or more, such as an insurance claim.
        Numbers are read as labels if they are just two whole values, or if `pos_label` is given.
    y_score : array-like of shape (n_rows,) or (n_rows, 2)
        The predicted amounts or the positive class's scores, or for two classes both classes'
        scores in sorted order. Only the order of the scores matters.
    pos_label : label, optional
        The positive one of two classes. By default, the greater label. Leave it out for amounts.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        From -1 to 1, higher is better; guessing scores 0. NaN with a warning if `y_true` is
        constant.

    See Also
    --------
    roc_auc_score : The same ranking of two classes, on a scale from 0 to 1.
    spearman_correlation : Reads only the order of the true amounts, not their size.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.normalized_gini([0, 0, 1, 1], [0.1, 0.6, 0.6, 0.9])
    0.75
    >>> round(ek.normalized_gini([0, 100, 400], [1, 3, 2]), 4)
    0.25
    """
    if pos_label is None and (amounts := amount_rows(y_true, y_score, sample_weight, "y_score")):
        true, scores, weights = amounts
        return float(_gini_plan().run(ValueRows(true, scores.values, weights)))
    rows = score_rows(y_true, y_score, sample_weight, pos_label=pos_label, guess="always")
    return float(_gini_plan().run(rows))
