"""Whether the true class is among the few that score highest."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from .._base.typing import Array, Data, LabelList
from .._base.warnings import warn_undefined
from .._core.arithmetic import line_totals
from .._core.finish import NON_NEGATIVE, UNIT, TypedPlan
from .._core.label_rows import refuse_multilabel
from .._core.score_arguments import score_rows
from .._core.score_rows import AnyScoreRows, BinaryRows, IndicatorRows
from .._core.sums import Sums
from .._inputs.options import as_count, check_choice, check_flag
from .._registry import register

ClassTies: TypeAlias = Literal["last", "average"]


def _top_k_plan(k: int, normalize: bool, ties: ClassTies) -> TypedPlan[AnyScoreRows, Sums]:
    k = as_count("k", k)
    check_flag("normalize", normalize)
    check_choice("ties", ties, get_args(ClassTies))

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
                is_shared = ties == "average" and k == 1
                return np.where(scores[block] == threshold, 0.5, hits) if is_shared else hits
            own = rows.true_scores(block)[:, None]
            if ties == "average":
                n_places_left = k - line_totals(scores[block] > own)
                share: Array = n_places_left / line_totals(scores[block] == own)
                return share.clip(0, 1)
            is_later = np.arange(n_classes) > rows.codes[block, None]
            is_ahead = (scores[block] > own) | ((scores[block] == own) & is_later)
            return line_totals(is_ahead) < k

        return rows.sum(is_hit)

    bounds = UNIT if normalize else NON_NEGATIVE
    return TypedPlan(
        reduce,
        lambda sums: sums.mean_or_total(normalize),
        bounds,
        in_batches="one column",
        is_symmetric=True,
    )


@register("top_k_accuracy", _top_k_plan, needs="score", greater_is_better=True, reads="row order")
def top_k_accuracy_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: LabelList | None = None,
    ties: ClassTies = "last",
) -> float:
    """The share of rows whose true class is among the `k` with the highest scores.

    Wherever a metric is named, "top5_accuracy" is this one with ``k=5``, and so for any number.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings.
    y_score : array-like of shape (n_rows, n_classes) or (n_rows,)
        A score for each class, such as a probability or a decision value. A single column is the
        score of the greater of two labels, which wins above 0.5, or above 0 if any score is outside
        [0, 1].
    k : int, default 2
        How many guesses a row gets: 1 or more. With as many as there are classes every row is a
        hit, which gives a warning.
    normalize : bool, default True
        If True, give the share of rows that are hits. If False, give their number, or with
        `sample_weight` their total weight.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    labels : array-like, optional
        The class of each column of `y_score`, in order. By default, the classes of `y_true`,
        sorted, so it is needed when `y_true` lacks a class. For a single column it lists the two
        classes.
    ties : {"last", "average"}, default "last"
        With "last", the later of tied columns ranks first, as in scikit-learn. With "average", tied
        classes share the places that are left, which gives the mean over all their orders. The
        verbs take "average".

    Returns
    -------
    float
        From 0 to 1, higher is better. With ``normalize=False``, a count or a weight.

    See Also
    --------
    accuracy_score : Takes one predicted label for each row.
    hit_rate_at_k : The same idea for ranked lists of items.

    Examples
    --------
    >>> import evalkit as ek
    >>> scores = [[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]
    >>> ek.top_k_accuracy_score([0, 1, 2, 2], scores, k=2)
    0.75
    """
    plan = _top_k_plan(k, normalize, ties)
    return plan.run(score_rows(y_true, y_score, sample_weight, labels=labels))
