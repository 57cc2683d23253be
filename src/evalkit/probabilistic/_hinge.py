"""The loss of a support vector machine."""

import numpy as np

from .._core.finish import NON_NEGATIVE, TypedPlan
from .._core.label_rows import refuse_multilabel
from .._core.score_arguments import score_rows, warn_if_unsorted
from .._core.score_rows import AnyScoreRows, BinaryRows, IndicatorRows
from .._core.sums import Sums
from .._inputs.numbers import checked_range
from .._registry import register
from .._typing import Array, Data, LabelList


def _hinge_sums(rows: AnyScoreRows) -> Sums:
    if isinstance(rows, IndicatorRows):
        refuse_multilabel()
    checked_range(rows.scores.values, rows.scores.name)
    scored = rows.ranked() if rows.scores.values.shape[1:] == (2,) else rows

    def loss(block: slice) -> Array:
        scores = scored.scores.floats(block)
        if isinstance(scored, BinaryRows):
            margin = scores * (2.0 * scored.is_positive[block] - 1)
        else:
            is_true = scored.marks(block)
            margin = scores[is_true] - np.where(is_true, -np.inf, scores).max(axis=1)
        return np.maximum(1 - margin, 0)

    return scored.sum(loss)


def _hinge_plan() -> TypedPlan[AnyScoreRows, Sums]:
    return TypedPlan(_hinge_sums, Sums.mean, NON_NEGATIVE, is_symmetric=True, is_mean_loss=True)


@register("hinge_loss", _hinge_plan, needs="score", greater_is_better=False, needs_margins=True)
def hinge_loss(
    y_true: Data,
    pred_decision: Data,
    *,
    labels: LabelList | None = None,
    sample_weight: Data = None,
) -> float:
    """The mean of max(0, 1 - margin).

    For two classes the margin is the decision value, signed by the true class. For more, it is the
    true class's lead over the best of the others, as Crammer and Singer define it.

    Parameters
    ----------
    y_true : array-like
        One label per row.
    pred_decision : array-like of shape (n_rows,) or (n_rows, n_classes)
        Finite decision values: the greater label's, or every class's.
    labels : array-like, optional
        The class of each column. By default, the classes of `y_true`, sorted.
    sample_weight : array-like, optional
        A non-negative weight for each row.

    Returns
    -------
    float
        0 or more, lower is better.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.hinge_loss([-1, 1], [-2.0, 0.5])
    0.25
    """
    rows = score_rows(y_true, pred_decision, sample_weight, "pred_decision", labels=labels)
    warn_if_unsorted(rows, labels)
    return _hinge_plan().run(rows)
