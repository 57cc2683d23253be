"""How well each record's scores rank its own labels."""

from collections.abc import Callable

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import Array, Data, Numbers
from .._core.arithmetic import dot, ratio
from .._core.finish import NON_NEGATIVE, TypedPlan
from .._core.score_arguments import label_score_rows
from .._core.score_rows import AnyScoreRows, BinaryRows, IndicatorRows
from .._core.sorted_counts import SortedCounts
from .._core.sums import Sums
from .._inputs.weights import PER_ROW
from .._registry import register
from ..probabilistic._areas import precision_area
from ._empty import Empty, EmptyRows, Valued, plan_beside_scikit_learn

_NO_LABEL = EmptyRows("row", "rows", "no true label")
_NO_PAIR = EmptyRows("row", "rows", "all of the labels or none")


def _by_label(given: AnyScoreRows) -> IndicatorRows:
    rows = given.ranked()
    if isinstance(rows, BinaryRows):
        template = (
            "Ranking a record's labels needs one column per label, but the data is binary; "
            "pass y_true as an indicator matrix, or use {}."
        )
        raise ValueError(say(template, Advice("roc_auc_score", "auc")))
    return rows


def _per_record_plan(
    formula: Callable[[SortedCounts], Numbers], empty: Empty | None, theirs: Empty, lack: EmptyRows
) -> TypedPlan[AnyScoreRows, Sums]:
    def of_records(given: AnyScoreRows) -> Valued:
        terms = _by_label(given.reweighted(PER_ROW)).sum_over_rankings(formula).total
        return Valued(np.asarray(terms), given.weights)

    return plan_beside_scikit_learn(of_records, empty, theirs, lack)


def _coverage_sums(rows: IndicatorRows) -> Sums:
    def depth(block: slice) -> Array:
        # Reductions over a few labels run faster with the records on the inner axis.
        scores, marks = rows.scores.values[block].T.copy(), rows.marks(block).T.copy()
        lowest = np.where(marks, scores, scores.max()).min(axis=0)
        depths: Array = (scores >= lowest).sum(axis=0) * marks.any(axis=0)
        return depths

    return rows.sum(depth)


def _coverage_plan() -> TypedPlan[AnyScoreRows, Sums]:
    return TypedPlan(lambda rows: _coverage_sums(_by_label(rows)), Sums.mean, NON_NEGATIVE)


@register(
    "coverage_error", _coverage_plan, needs="score", greater_is_better=False, reads="row order"
)
def coverage_error(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """How far down its ranking a record must go, on average, to cover all of its true labels.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_rows, n_labels)
        A row for each record, with 1 for the labels that it has and 0 for the others.
    y_score : array-like of shape (n_rows, n_labels)
        Each label's score, where the highest ranks first. Only their order within a row matters.
        Tied labels all take the last of their ranks.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.

    Returns
    -------
    float
        Lower is better; the best possible is the mean number of true labels. A record with no true
        label counts as 0.

    See Also
    --------
    label_ranking_loss : Counts every misordered pair of labels.
    label_ranking_average_precision_score : Reads the rank of every true label, not just the last.

    References
    ----------
    Tsoumakas, Katakis and Vlahavas (2010). Mining multi-label data. Data Mining and Knowledge
    Discovery Handbook.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.coverage_error([[1, 0, 1], [0, 1, 0]], [[0.9, 0.5, 0.2], [0.1, 0.8, 0.3]])
    2.0
    """
    return _coverage_plan().run(label_score_rows(y_true, y_score, sample_weight))


def _lrap_plan(empty: Empty | None) -> TypedPlan[AnyScoreRows, Sums]:
    return _per_record_plan(precision_area, empty, "one", _NO_LABEL)


@register(
    "label_ranking_average_precision",
    _lrap_plan,
    needs="score",
    greater_is_better=True,
    reads="row order",
)
def label_ranking_average_precision_score(
    y_true: Data, y_score: Data, *, sample_weight: Data = None, empty: Empty | None = None
) -> float:
    """The average precision of each record's ranking of the labels, averaged over records.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_rows, n_labels)
        A row for each record, with 1 for the labels that it has and 0 for the others.
    y_score : array-like of shape (n_rows, n_labels)
        Each label's score, where the highest ranks first. Only their order within a row matters.
        Tied labels all take the last of their ranks.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    empty : {"skip", "zero", "one", "raise"}, optional
        What to do with a record that has no true label: leave it out of the mean, score it 0 or 1,
        or make it an error. By default it scores 1, as in scikit-learn, and a report counts it.

    Returns
    -------
    float
        From 0 to 1, higher is better.

    See Also
    --------
    label_ranking_loss : Charges a misordered pair the same wherever it stands.
    average_precision_score : By default ranks the rows for each label.
    map_at_k : Takes ranked lists, and reads only their top.

    References
    ----------
    Tsoumakas, Katakis and Vlahavas (2010). Mining multi-label data. Data Mining and Knowledge
    Discovery Handbook.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.label_ranking_average_precision_score([[1, 0], [0, 1]], [[0.9, 0.5], [0.6, 0.4]])
    0.75
    """
    plan = _lrap_plan("one" if empty is None else empty)
    return plan.run(label_score_rows(y_true, y_score, sample_weight))


def _misordered_share(counts: SortedCounts) -> Numbers:
    misordered = counts.add_up(lambda steps: dot(steps.positive, steps.fp()))
    return ratio(misordered, counts.positive * counts.negative)


def _ranking_loss_plan(empty: Empty | None) -> TypedPlan[AnyScoreRows, Sums]:
    return _per_record_plan(_misordered_share, empty, "zero", _NO_PAIR)


@register(
    "label_ranking_loss",
    _ranking_loss_plan,
    needs="score",
    greater_is_better=False,
    reads="row order",
)
def label_ranking_loss(
    y_true: Data, y_score: Data, *, sample_weight: Data = None, empty: Empty | None = None
) -> float:
    """The share of a record's (true, false) label pairs that are misordered or tied, on average.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_rows, n_labels)
        A row for each record, with 1 for the labels that it has and 0 for the others.
    y_score : array-like of shape (n_rows, n_labels)
        Each label's score, where the highest ranks first. Only their order within a row matters.
        Tied labels all take the last of their ranks.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    empty : {"skip", "zero", "one", "raise"}, optional
        What to do with a record that has all of the labels or none, and so no such pair: leave it
        out of the mean, score it 0 or 1, or make it an error. By default it scores 0, as in scikit-
        learn, and a report counts it.

    Returns
    -------
    float
        From 0 to 1, lower is better.

    See Also
    --------
    label_ranking_average_precision_score : Gives the top of the ranking more say.
    coverage_error : Reads only the rank of the last true label.

    References
    ----------
    Tsoumakas, Katakis and Vlahavas (2010). Mining multi-label data. Data Mining and Knowledge
    Discovery Handbook.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.label_ranking_loss([[1, 0, 0]], [[0.5, 0.9, 0.1]])
    0.5
    """
    plan = _ranking_loss_plan("zero" if empty is None else empty)
    return plan.run(label_score_rows(y_true, y_score, sample_weight))
