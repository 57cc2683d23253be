"""Metrics of the first K recommendations for each query."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from .._core.arithmetic import ratio
from .._core.finish import UNIT, TypedPlan, fill_undefined, mean_over_rows
from .._core.hits import Hits
from .._core.query_rows import DEEPEST, QueryRows, query_rows
from .._core.sums import Sums, split_undefined, sum_values
from .._inputs.options import as_count, check_choice, check_flag
from .._registry import register
from .._typing import Array, Data, Numbers, Score
from ._discounted import discounted_gain

# Each query's value, from the rows, their hits within the cut-off, and the cut-off.
PerQuery = Callable[[QueryRows, Hits, int], Array]

Empty: TypeAlias = Literal["zero", "one", "skip", "raise"]
Denominator: TypeAlias = Literal["min", "relevant"]
Gain: TypeAlias = Literal["linear", "exponential"]

_DENOMINATORS, _GAINS = get_args(Denominator), get_args(Gain)
_EMPTY_VALUE: dict[Empty, float] = {"zero": 0.0, "one": 1.0, "skip": math.nan, "raise": math.nan}


def _at_k_plan(
    per_query: PerQuery, k: int, empty: Empty, average: bool
) -> TypedPlan[QueryRows, Sums | Array]:
    k = min(as_count("k", k), DEEPEST)
    check_choice("empty", empty, tuple(_EMPTY_VALUE))
    check_flag("average", average)

    def reduce(rows: QueryRows) -> Sums | Array:
        is_empty = rows.n_relevant == 0
        if empty == "raise" and is_empty.any():
            first = is_empty.argmax()
            problem = f"actual has no relevant item at row {first}"
            if rows.keys is not None:
                problem = f"y_true has no relevant item for the query {rows.keys[first]!r}"
            raise ValueError(
                f"{problem}; remove such queries, or choose empty='skip', 'zero' or 'one'."
            )
        values = np.where(is_empty, math.nan, per_query(rows, rows.hits.within(k), k))
        return sum_values(split_undefined(values), rows.weights) if average else values

    def scored_zero() -> str:
        return "Some queries have no relevant item and score 0; empty='skip' leaves them out."

    def finish(summary: Sums | Array) -> Numbers:
        fill = _EMPTY_VALUE[empty]
        message = scored_zero if empty == "zero" else None
        if not isinstance(summary, Sums):
            return fill_undefined(summary, fill, message)
        mean = mean_over_rows(summary, fill, message)
        return fill_undefined(mean, math.nan, lambda: "Every query was skipped; the mean is NaN.")

    return TypedPlan(reduce, finish, UNIT)


def _map_plan(
    k: int, denominator: Denominator, empty: Empty, average: bool
) -> TypedPlan[QueryRows, Sums | Array]:
    check_choice("denominator", denominator, _DENOMINATORS)

    def average_precision(rows: QueryRows, hits: Hits, k: int) -> Array:
        wanted = np.minimum(rows.n_relevant, k) if denominator == "min" else rows.n_relevant
        return ratio(rows.total(hits.query, hits.precisions(k)), wanted)

    return _at_k_plan(average_precision, k, empty, average)


@register("map@K", _map_plan, needs="ranking", greater_is_better=True)
def map_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    denominator: Denominator = "min",
    empty: Empty = "zero",
    sample_weight: Data = None,
    average: bool = True,
) -> Score:
    """Mean average precision: the precision at each hit, summed and divided by the hits possible.

    A hit is a predicted item that is relevant to its query.

    Parameters
    ----------
    actual : sequence, dict or sparse matrix
        The relevant items of each query, in one of these forms:

        - For each query, a list, set or array of items, or a dict of item to grade in which a grade
          above 0 is relevant. The queries come in a sequence, or in a dict keyed by query.
        - A sparse matrix of grades, with a row for each query and a column for each item.
        - One true class for each row, where `predicted` holds class scores.

    predicted : sequence, dict or 2-D array
        For each query, its items with the best first. A repeated item uses up its rank and scores
        once. If one argument is a dict keyed by query, both must be, with the same keys. Beside
        true classes, it is a matrix of scores with a column for each class in sorted order, and
        tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    denominator : {"min", "relevant"}, default "min"
        What a query's sum is divided by. "min" is the lesser of `k` and its number of relevant
        items, as on Kaggle. "relevant" is that number even where it exceeds `k`, as in trec_eval.
    empty : {"zero", "one", "skip", "raise"}, default "zero"
        What to do with a query that has no relevant item. "zero" scores it 0 with a warning, "one"
        scores it 1, "skip" leaves it out of the mean, and "raise" makes it an error.
    sample_weight : array-like of shape (n_queries,) or dict, optional
        A weight for each query: finite, not negative and not all zero. It may be a dict keyed by
        query if `actual` is. By default all queries count alike.
    average : bool, default True
        If True, give the mean over the queries. If False, give each query's own value.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=False``, an array in the order of `actual`,
        with NaN for the queries that are skipped.

    See Also
    --------
    ndcg_at_k : Also reads how relevant each item is.
    mrr_at_k : Reads only the first hit.
    from_table : Makes `actual` and `predicted` from long tables.

    References
    ----------
    Manning, Raghavan and Schütze (2008). Introduction to Information Retrieval. Cambridge
    University Press.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.map_at_k([{"a", "b"}, {"c"}], [["a", "b", "x"], ["x", "c", "y"]], k=3)
    0.75
    """
    plan = _map_plan(k, denominator, empty, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k))


def _precision(rows: QueryRows, hits: Hits, k: int) -> Array:
    return rows.total(hits.query, hits.chance_within(k)) / k


def _recall(rows: QueryRows, hits: Hits, k: int) -> Array:
    return ratio(rows.total(hits.query, hits.chance_within(k)), rows.n_relevant)


def _hit_rate(rows: QueryRows, hits: Hits, k: int) -> Array:
    query, rank, chance = hits.first_hits(k)
    return rows.total(query, np.broadcast_to(chance, rank.shape))


def _reciprocal_rank(rows: QueryRows, hits: Hits, k: int) -> Array:
    query, rank, chance = hits.first_hits(k)
    return rows.total(query, chance / (rank + 1))


@register("precision@K", partial(_at_k_plan, _precision), needs="ranking", greater_is_better=True)
def precision_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    empty: Empty = "zero",
    sample_weight: Data = None,
    average: bool = True,
) -> Score:
    """The hits among the first k predictions, divided by k even if the list is shorter.

    A hit is a predicted item that is relevant to its query.

    Parameters
    ----------
    actual : sequence, dict or sparse matrix
        The relevant items of each query, in one of these forms:

        - For each query, a list, set or array of items, or a dict of item to grade in which a grade
          above 0 is relevant. The queries come in a sequence, or in a dict keyed by query.
        - A sparse matrix of grades, with a row for each query and a column for each item.
        - One true class for each row, where `predicted` holds class scores.

    predicted : sequence, dict or 2-D array
        For each query, its items with the best first. A repeated item uses up its rank and scores
        once. If one argument is a dict keyed by query, both must be, with the same keys. Beside
        true classes, it is a matrix of scores with a column for each class in sorted order, and
        tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    empty : {"zero", "one", "skip", "raise"}, default "zero"
        What to do with a query that has no relevant item. "zero" scores it 0 with a warning, "one"
        scores it 1, "skip" leaves it out of the mean, and "raise" makes it an error.
    sample_weight : array-like of shape (n_queries,) or dict, optional
        A weight for each query: finite, not negative and not all zero. It may be a dict keyed by
        query if `actual` is. By default all queries count alike.
    average : bool, default True
        If True, give the mean over the queries. If False, give each query's own value.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=False``, an array in the order of `actual`,
        with NaN for the queries that are skipped.

    See Also
    --------
    recall_at_k : Divides the same hits by the number of relevant items.
    map_at_k : Also rewards putting the hits early.
    precision_at_top : For one ranking of all the rows, with no queries.

    References
    ----------
    Manning, Raghavan and Schütze (2008). Introduction to Information Retrieval. Cambridge
    University Press.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.precision_at_k([[1, 2]], [[2, 9]], k=4)
    0.25
    """
    plan = _at_k_plan(_precision, k, empty, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k))


@register("recall@K", partial(_at_k_plan, _recall), needs="ranking", greater_is_better=True)
def recall_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    empty: Empty = "zero",
    sample_weight: Data = None,
    average: bool = True,
) -> Score:
    """The hits among the first k predictions, divided by all of the query's relevant items.

    A hit is a predicted item that is relevant to its query.

    Parameters
    ----------
    actual : sequence, dict or sparse matrix
        The relevant items of each query, in one of these forms:

        - For each query, a list, set or array of items, or a dict of item to grade in which a grade
          above 0 is relevant. The queries come in a sequence, or in a dict keyed by query.
        - A sparse matrix of grades, with a row for each query and a column for each item.
        - One true class for each row, where `predicted` holds class scores.

    predicted : sequence, dict or 2-D array
        For each query, its items with the best first. A repeated item uses up its rank and scores
        once. If one argument is a dict keyed by query, both must be, with the same keys. Beside
        true classes, it is a matrix of scores with a column for each class in sorted order, and
        tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    empty : {"zero", "one", "skip", "raise"}, default "zero"
        What to do with a query that has no relevant item. "zero" scores it 0 with a warning, "one"
        scores it 1, "skip" leaves it out of the mean, and "raise" makes it an error.
    sample_weight : array-like of shape (n_queries,) or dict, optional
        A weight for each query: finite, not negative and not all zero. It may be a dict keyed by
        query if `actual` is. By default all queries count alike.
    average : bool, default True
        If True, give the mean over the queries. If False, give each query's own value.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=False``, an array in the order of `actual`,
        with NaN for the queries that are skipped.

    See Also
    --------
    precision_at_k : Divides the same hits by `k`.
    hit_rate_at_k : Asks only for one hit.
    recall_at_top : For one ranking of all the rows, with no queries.

    References
    ----------
    Manning, Raghavan and Schütze (2008). Introduction to Information Retrieval. Cambridge
    University Press.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.recall_at_k([[1, 2, 3, 4]], [[2, 9, 1]], k=2)
    0.25
    """
    plan = _at_k_plan(_recall, k, empty, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k))


@register("hit_rate@K", partial(_at_k_plan, _hit_rate), needs="ranking", greater_is_better=True)
def hit_rate_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    empty: Empty = "zero",
    sample_weight: Data = None,
    average: bool = True,
) -> Score:
    """The share of queries with a hit among the first k predictions.

    A hit is a predicted item that is relevant to its query.

    Parameters
    ----------
    actual : sequence, dict or sparse matrix
        The relevant items of each query, in one of these forms:

        - For each query, a list, set or array of items, or a dict of item to grade in which a grade
          above 0 is relevant. The queries come in a sequence, or in a dict keyed by query.
        - A sparse matrix of grades, with a row for each query and a column for each item.
        - One true class for each row, where `predicted` holds class scores.

    predicted : sequence, dict or 2-D array
        For each query, its items with the best first. A repeated item uses up its rank and scores
        once. If one argument is a dict keyed by query, both must be, with the same keys. Beside
        true classes, it is a matrix of scores with a column for each class in sorted order, and
        tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    empty : {"zero", "one", "skip", "raise"}, default "zero"
        What to do with a query that has no relevant item. "zero" scores it 0 with a warning, "one"
        scores it 1, "skip" leaves it out of the mean, and "raise" makes it an error.
    sample_weight : array-like of shape (n_queries,) or dict, optional
        A weight for each query: finite, not negative and not all zero. It may be a dict keyed by
        query if `actual` is. By default all queries count alike.
    average : bool, default True
        If True, give the mean over the queries. If False, give each query's own value.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=False``, an array in the order of `actual`,
        with NaN for the queries that are skipped.

    See Also
    --------
    recall_at_k : Counts every hit, and not just one.
    mrr_at_k : Also rewards an early first hit.
    top_k_accuracy_score : The same idea for a classifier's scores.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.hit_rate_at_k([[1], [2]], [[5, 1], [5, 6]], k=2)
    0.5
    """
    plan = _at_k_plan(_hit_rate, k, empty, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k))


@register("mrr@K", partial(_at_k_plan, _reciprocal_rank), needs="ranking", greater_is_better=True)
def mrr_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    empty: Empty = "zero",
    sample_weight: Data = None,
    average: bool = True,
) -> Score:
    """Mean reciprocal rank: one over the rank of the first hit, or 0 if none is within k.

    A hit is a predicted item that is relevant to its query.

    Parameters
    ----------
    actual : sequence, dict or sparse matrix
        The relevant items of each query, in one of these forms:

        - For each query, a list, set or array of items, or a dict of item to grade in which a grade
          above 0 is relevant. The queries come in a sequence, or in a dict keyed by query.
        - A sparse matrix of grades, with a row for each query and a column for each item.
        - One true class for each row, where `predicted` holds class scores.

    predicted : sequence, dict or 2-D array
        For each query, its items with the best first. A repeated item uses up its rank and scores
        once. If one argument is a dict keyed by query, both must be, with the same keys. Beside
        true classes, it is a matrix of scores with a column for each class in sorted order, and
        tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    empty : {"zero", "one", "skip", "raise"}, default "zero"
        What to do with a query that has no relevant item. "zero" scores it 0 with a warning, "one"
        scores it 1, "skip" leaves it out of the mean, and "raise" makes it an error.
    sample_weight : array-like of shape (n_queries,) or dict, optional
        A weight for each query: finite, not negative and not all zero. It may be a dict keyed by
        query if `actual` is. By default all queries count alike.
    average : bool, default True
        If True, give the mean over the queries. If False, give each query's own value.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=False``, an array in the order of `actual`,
        with NaN for the queries that are skipped.

    See Also
    --------
    hit_rate_at_k : Ignores where in the first `k` the hit stands.
    map_at_k : Reads every hit, and not just the first.

    References
    ----------
    Voorhees (1999). The TREC-8 question answering track report. Proceedings of the Eighth Text
    Retrieval Conference.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mrr_at_k([[1], [2]], [[5, 1], [2, 6]], k=2)
    0.75
    """
    plan = _at_k_plan(_reciprocal_rank, k, empty, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k))


def _ndcg_plan(
    k: int, gain: Gain, empty: Empty, average: bool
) -> TypedPlan[QueryRows, Sums | Array]:
    check_choice("gain", gain, _GAINS)
    of_grade = None if gain == "linear" else _exponential

    def ndcg(rows: QueryRows, hits: Hits, k: int) -> Array:
        found = discounted_gain(rows, hits, k, of_grade)
        return ratio(found, discounted_gain(rows, rows.best().within(k), k, of_grade))

    return _at_k_plan(ndcg, k, empty, average)


def _exponential(grades: Array) -> Array:
    if (highest := grades.max(initial=0)) > 1000:
        raise ValueError(
            f"actual has a grade of {highest:g}, too large for 2 ** grade; use gain='linear'."
        )
    return np.expm1(grades * math.log(2))


@register("ndcg@K", _ndcg_plan, needs="ranking", greater_is_better=True)
def ndcg_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    gain: Gain = "linear",
    empty: Empty = "zero",
    sample_weight: Data = None,
    average: bool = True,
) -> Score:
    """The gain of the hits, each divided by log2(rank + 1), against the best list of k items.

    A hit is a predicted item that is relevant to its query. An item that is given without a grade
    has grade 1.

    Parameters
    ----------
    actual : sequence, dict or sparse matrix
        The relevant items of each query, in one of these forms:

        - For each query, a list, set or array of items, or a dict of item to grade in which a grade
          above 0 is relevant. The queries come in a sequence, or in a dict keyed by query.
        - A sparse matrix of grades, with a row for each query and a column for each item.
        - One true class for each row, where `predicted` holds class scores.

    predicted : sequence, dict or 2-D array
        For each query, its items with the best first. A repeated item uses up its rank and scores
        once. If one argument is a dict keyed by query, both must be, with the same keys. Beside
        true classes, it is a matrix of scores with a column for each class in sorted order, and
        tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    gain : {"linear", "exponential"}, default "linear"
        What a hit is worth. "linear" is its grade, as in trec_eval. "exponential" is
        ``2 ** grade - 1``, which favours the highest grades and refuses any above 1,000.
    empty : {"zero", "one", "skip", "raise"}, default "zero"
        What to do with a query that has no relevant item. "zero" scores it 0 with a warning, "one"
        scores it 1, "skip" leaves it out of the mean, and "raise" makes it an error.
    sample_weight : array-like of shape (n_queries,) or dict, optional
        A weight for each query: finite, not negative and not all zero. It may be a dict keyed by
        query if `actual` is. By default all queries count alike.
    average : bool, default True
        If True, give the mean over the queries. If False, give each query's own value.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=False``, an array in the order of `actual`,
        with NaN for the queries that are skipped.

    See Also
    --------
    ndcg_score : Takes matrices of grades and scores in place of ranked lists.
    map_at_k : Reads only whether an item is relevant.

    References
    ----------
    Järvelin and Kekäläinen (2002). Cumulated gain-based evaluation of IR techniques. ACM
    Transactions on Information Systems.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.ndcg_at_k([{"a": 3, "b": 1}], [["b", "a"]], k=2), 4)
    0.7967
    """
    plan = _ndcg_plan(k, gain, empty, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k))
