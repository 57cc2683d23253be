"""The loss of a support vector machine."""

import numpy as np

from .._base.typing import Array, Data, LabelList
from .._core.finish import NON_NEGATIVE, TypedPlan
from .._core.label_rows import refuse_multilabel
from .._core.score_arguments import score_rows, warn_if_unsorted
from .._core.score_rows import AnyScoreRows, BinaryRows, IndicatorRows
from .._core.sums import Sums
from .._inputs.numbers import checked_range
from .._registry import register


def _hinge_sums(rows: AnyScoreRows) -> Sums:
    if isinstance(rows, IndicatorRows):
        refuse_multilabel()
    checked_range(rows.scores.values, rows.scores.name)
    # Of two columns, only the positive class's is read.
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
    return TypedPlan(
        _hinge_sums,
        Sums.mean,
        NON_NEGATIVE,
        statistic="mean loss",
        is_plain_mean=True,
        is_symmetric=True,
    )


@register("hinge_loss", _hinge_plan, needs="score", greater_is_better=False, reads="margins")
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
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings.
    pred_decision : array-like of shape (n_rows,) or (n_rows, n_classes)
        Finite decision values, as from ``decision_function``: those of the greater of two labels,
        or every class's in the order of `labels`. Of two columns, only the greater label's is read.
    labels : array-like, optional
        The class of each column of `pred_decision`, in order. By default, the classes of `y_true`,
        sorted, so it is needed when `y_true` lacks a class. For a single column it lists the two
        classes. An order that is not sorted gives a warning, since scikit-learn ignores it.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        0 or more, lower is better. It is 0 when every row has a margin of at least 1.

    See Also
    --------
    log_loss : The usual loss for probabilities.
    roc_auc_score : Reads only the order of the decision values.

    References
    ----------
    Crammer, K. and Singer, Y. (2001). On the algorithmic implementation of multiclass kernel-based
    vector machines. Journal of Machine Learning Research.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.hinge_loss([-1, 1], [-2.0, 0.5])
    0.25
    """
    rows = score_rows(y_true, pred_decision, sample_weight, "pred_decision", labels=labels)
    warn_if_unsorted(rows, labels)
    return _hinge_plan().run(rows)
