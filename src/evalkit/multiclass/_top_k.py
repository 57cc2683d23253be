"""Whether the true class is among the few that score highest."""

import numpy as np

from .._core.arithmetic import line_totals
from .._core.finish import NON_NEGATIVE, UNIT, TypedPlan
from .._core.label_rows import refuse_multilabel
from .._core.score_arguments import score_rows
from .._core.score_rows import AnyScoreRows, BinaryRows, IndicatorRows
from .._core.sums import Sums
from .._inputs.options import as_count, check_flag
from .._registry import register
from .._typing import Array, Data, LabelList
from .._warnings import warn_undefined


def _top_k_plan(k: int, normalize: bool) -> TypedPlan[AnyScoreRows, Sums]:
    k = as_count("k", k)
    check_flag("normalize", normalize)

    def reduce(rows: AnyScoreRows) -> Sums:
        if isinstance(rows, IndicatorRows):
            refuse_multilabel()
        scores = rows.scores.values
        n_classes = 2 if isinstance(rows, BinaryRows) else len(rows.classes)
        if k >= n_classes:
            warn_undefined(f"With k={k} and {n_classes} classes every row is a hit; lower k.")

        def is_hit(block: slice) -> Array:
            if isinstance(rows, BinaryRows):
                threshold = 0.5 if rows.scores.are_probabilities() else 0
                hits: Array = ((scores[block] > threshold) == rows.is_positive[block]) | (k > 1)
                return hits
            own = rows.true_scores(block)[:, None]
            is_later = np.arange(n_classes) > rows.codes[block, None]
            return line_totals((scores[block] > own) | (scores[block] == own) & is_later) < k

        return rows.sum(is_hit)

    bounds = UNIT if normalize else NON_NEGATIVE
    return TypedPlan(
        reduce,
        lambda sums: sums.mean_or_total(normalize),
        bounds,
        in_batches="one column",
        is_symmetric=True,
    )


@register(
    "top_k_accuracy", _top_k_plan, needs="score", greater_is_better=True, ranks_within_rows=True
)
def top_k_accuracy_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: LabelList | None = None,
) -> float:
    """The share of rows whose true class is among the `k` with the highest scores.

    Parameters
    ----------
    y_true : array-like
        One label per row.
    y_score : array-like of shape (n_rows, n_classes) or (n_rows,)
        Of tied classes, the later column ranks first. A single column is the greater label's
        score, which wins above 0.5, or above 0 if any score is outside [0, 1].
    k : int, default 2
        How many guesses a row gets.
    normalize : bool, default True
        If False, give the number of hits, or their weight.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    labels : array-like, optional
        The class of each column. By default, the classes of `y_true`, sorted.

    Returns
    -------
    float
        From 0 to 1, higher is better.

    Examples
    --------
    >>> import evalkit as ek
    >>> scores = [[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]
    >>> ek.top_k_accuracy_score([0, 1, 2, 2], scores, k=2)
    0.75
    """
    plan = _top_k_plan(k, normalize)
    return plan.run(score_rows(y_true, y_score, sample_weight, labels=labels))
