"""Discounted cumulative gain from grades and scores, in matrices or a long table."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._base.blocks import map_blocks
from .._base.typing import Array, Data
from .._core.arithmetic import line_dots, ratio
from .._core.finish import TypedPlan
from .._core.hits import Hits
from .._core.query_rows import DEEPEST, GradeRows, QueryRows, grade_rows
from .._core.sorting import sort_rows
from .._core.sums import Sums, sum_values
from .._inputs.numbers import check_above
from .._inputs.options import as_count, as_real, check_flag
from .._registry import register
from ._empty import Empty, Valued, plan_beside_scikit_learn

_GainPlan: TypeAlias = TypedPlan[GradeRows | QueryRows, Sums]


def discount(rank: Array) -> Array:
    """The weight of each rank, counted from zero."""
    weights: Array = 1 / np.log2(rank + 2)
    return weights


def discounted_gain(
    rows: QueryRows, hits: Hits, k: int, of_grade: Callable[[Array], Array] | None = None
) -> Array:
    """Each query's DCG from its hits within k. The gain is the grade, or a function of it."""
    terms = hits.expected(discount, k)
    if hits.grade is not None:
        terms *= hits.grade if of_grade is None else of_grade(hits.grade)
    return rows.total(hits.query, terms)


def _ranked_gains(grades: Array, scores: Array, ignore_ties: bool) -> Array:
    """The grades in order of score, each group of tied documents sharing its mean grade."""
    if ignore_ties:
        return np.take_along_axis(grades, scores.argsort(axis=1)[:, ::-1], 1)
    totals, sizes = sort_rows(scores, grades)
    if (is_first := sizes > 0).all():
        return totals
    sizes = sizes[is_first]
    return (totals[is_first] / sizes).repeat(sizes.astype(np.intp)).reshape(grades.shape)


def _query_gains(
    k: int | None, ignore_ties: bool, scale: float | None
) -> Callable[[GradeRows | QueryRows], Array]:
    """Each query's DCG times `scale`, or without one, its DCG over the ideal ranking's."""
    k = None if k is None else as_count("k", k)
    check_flag("ignore_ties", ignore_ties)

    def scaled(found: Array, best: Callable[[], Array]) -> Array:
        return ratio(found, best()) if scale is None else found * scale

    def gains(rows: GradeRows | QueryRows) -> Array:
        grades = rows.grades if isinstance(rows, GradeRows) else rows.table_grades
        if scale is None and grades is not None:
            check_above(grades, "y_true", 0, "NDCG", or_equal=True)
        return of_matrices(rows) if isinstance(rows, GradeRows) else of_long_table(rows)

    def of_long_table(rows: QueryRows) -> Array:
        depth = min(k or DEEPEST, DEEPEST)

        def gain(hits: Hits) -> Array:
            return discounted_gain(rows, hits.within(depth), depth)

        return scaled(gain(rows.hits), lambda: gain(rows.best()))

    def of_matrices(rows: GradeRows) -> Array:
        n_queries, width = rows.grades.shape
        discounts = discount(np.arange(width)[:k])

        def total(ranked: Array) -> Array:
            return line_dots(ranked[:, :k].copy(), discounts)

        def gain(block: slice) -> Array:
            grades = rows.grades[block].astype(np.float64)
            found = total(_ranked_gains(grades, rows.scores[block], ignore_ties))
            return scaled(found, lambda: total(np.sort(grades, axis=1)[:, ::-1]))

        return np.concatenate(map_blocks(gain, n_queries, width))

    return gains


def _dcg_plan(k: int | None, log_base: float, ignore_ties: bool) -> _GainPlan:
    gains = _query_gains(k, ignore_ties, math.log2(as_real("log_base", log_base, 0, above=True)))
    bounds = -math.inf, math.inf
    return TypedPlan(lambda rows: sum_values(gains(rows), rows.weights), Sums.mean, bounds)


@register("dcg", _dcg_plan, needs="score", greater_is_better=True, reads="grades")
def dcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> float:
    """The grades in order of score, each divided by log(rank + 1), summed and averaged by query.

    Parameters
    ----------
    y_true : array-like of shape (n_queries, n_documents)
        Each document's grade of relevance, where higher is more relevant. Grades must be finite,
        and may be negative.
    y_score : array-like of shape (n_queries, n_documents)
        Each document's score, where the highest ranks first. Only their order within a query
        matters.
    k : int, optional
        How many of each query's documents count, from the top. By default all do.
    log_base : float, default 2
        The base of the logarithm. It multiplies the value by log2(log_base), so only a base above 1
        is of use.
    sample_weight : array-like of shape (n_queries,), optional
        A weight for each query: finite, not negative and not all zero. By default all queries count
        alike.
    ignore_ties : bool, default False
        If False, the value is the mean over all orders of the documents with tied scores. If True,
        they are put in an arbitrary order.

    Returns
    -------
    float
        The mean over the queries; higher is better. Its range depends on the grades.

    See Also
    --------
    ndcg_score : Divides by the best possible value, so that queries count alike.
    ndcg_at_k : Does that too, and takes ranked lists.

    References
    ----------
    Järvelin and Kekäläinen (2002). Cumulated gain-based evaluation of IR techniques. ACM
    Transactions on Information Systems.

    McSherry and Najork (2008). Computing information retrieval performance measures efficiently in
    the presence of tied scores. European Conference on Information Retrieval.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.dcg_score([[3, 0, 2]], [[0.9, 0.5, 0.1]])
    4.0
    """
    return _dcg_plan(k, log_base, ignore_ties).run(grade_rows(y_true, y_score, sample_weight))


def _ndcg_plan(k: int | None, ignore_ties: bool, empty: Empty | None) -> _GainPlan:
    gains = _query_gains(k, ignore_ties, None)

    def of_queries(rows: GradeRows | QueryRows) -> Valued:
        if isinstance(rows, GradeRows):
            return Valued(gains(rows), rows.weights)
        return Valued(gains(rows), rows.weights, rows.n_ranked, rows.keys)

    return plan_beside_scikit_learn(of_queries, empty, "zero")


@register("ndcg", _ndcg_plan, needs="score", greater_is_better=True, reads="grades")
def ndcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    sample_weight: Data = None,
    ignore_ties: bool = False,
    empty: Empty | None = None,
) -> float:
    """NDCG: each query's discounted cumulative gain, over that of its ideal ranking.

    DCG is the sum of the grades in order of score, each divided by log2(rank + 1).

    Parameters
    ----------
    y_true : array-like of shape (n_queries, n_documents)
        Each document's grade of relevance, where higher is more relevant. Grades must be finite and
        not negative.
    y_score : array-like of shape (n_queries, n_documents)
        Each document's score, where the highest ranks first. Only their order within a query
        matters.
    k : int, optional
        How many of each query's documents count, from the top. By default all do.
    sample_weight : array-like of shape (n_queries,), optional
        A weight for each query: finite, not negative and not all zero. By default all queries count
        alike.
    ignore_ties : bool, default False
        If False, the value is the mean over all orders of the documents with tied scores. If True,
        they are put in an arbitrary order.
    empty : {"skip", "zero", "one", "raise"}, optional
        What to do with a query whose grades are all 0: leave it out of the mean, score it 0 or 1,
        or make it an error. By default it scores 0, as in scikit-learn, and a report counts it.

    Returns
    -------
    float
        The mean over the queries, from 0 to 1; higher is better.

    See Also
    --------
    ndcg_at_k : Takes ranked lists in place of matrices.
    dcg_score : The same gain before it is divided.

    References
    ----------
    Järvelin and Kekäläinen (2002). Cumulated gain-based evaluation of IR techniques. ACM
    Transactions on Information Systems.

    McSherry and Najork (2008). Computing information retrieval performance measures efficiently in
    the presence of tied scores. European Conference on Information Retrieval.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.ndcg_score([[3, 0, 2]], [[0.9, 0.5, 0.1]]), 4)
    0.9386
    """
    plan = _ndcg_plan(k, ignore_ties, "zero" if empty is None else empty)  # with no counts to keep
    return plan.run(grade_rows(y_true, y_score, sample_weight))
