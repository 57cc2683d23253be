"""Metrics of the first K recommendations for each query."""

import math
from collections.abc import Callable, Set
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Array, Data, Label, Score, ScoredTies
from .._core.arithmetic import ratio
from .._core.finish import UNIT, TypedPlan, fill_undefined
from .._core.hits import Hits
from .._core.query_rows import DEEPEST, QueryRows, query_rows
from .._core.sums import Sums
from .._inputs.errors import ArgumentError, is_missing
from .._inputs.options import as_count, as_real, check_choice, check_flag
from .._registry import register
from ._discounted import discounted_gain
from ._empty import NOTHING_RELEVANT, Empty, Valued, mean_plan, refuse_empty, stand_in

# Each query's value, from the rows, their hits within the cut-off, and the cut-off.
PerQuery = Callable[[QueryRows, Hits, int], Array]

Denominator: TypeAlias = Literal["min", "relevant"]
Gain: TypeAlias = Literal["linear", "exponential"]

_DENOMINATORS, _GAINS = get_args(Denominator), get_args(Gain)
_ONLY_FOR_LISTS = (
    "A metric's own ignore_label is for the padding of lists. To leave out rows of classes or of a "
    "long table, pass {ignore_label} to {} itself."
)

_AtKPlan: TypeAlias = TypedPlan[QueryRows, Sums] | TypedPlan[QueryRows, Array]


def _at_k_plan(
    per_query: PerQuery,
    k: int,
    min_grade: float | None,
    empty: Empty,
    ignore_label: Label | None,
    average: bool,
) -> _AtKPlan:
    k, fill = min(as_count("k", k), DEEPEST), stand_in(empty)
    check_flag("average", average)
    least = None if min_grade is None else as_real("min_grade", min_grade, 0, above=True)
    lack = NOTHING_RELEVANT
    if least is not None:
        lack = lack._replace(what=f"no item of grade {least:g} or more")
    if ignore_label is not None and not _is_item(ignore_label):
        raise ArgumentError(say("{ignore_label!s} must be one item, not {!r:.60}.", ignore_label))

    def of_queries(rows: QueryRows) -> Array:
        rows = rows if least is None else rows.from_grade(least)
        return np.where(rows.n_relevant == 0, math.nan, per_query(rows, rows.hits.within(k), k))

    def filled(values: Array) -> Array:
        return fill_undefined(values, fill, None)

    def checked(rows: QueryRows) -> Valued:
        if ignore_label is not None and rows.ignored is None:
            raise ValueError(say(_ONLY_FOR_LISTS, Advice("evaluate", "the command")))
        values = of_queries(rows)
        if rows.padded is not None:
            unpadded = of_queries(rows.padded.rows)
            if not np.array_equal(filled(values), filled(unpadded), equal_nan=True):
                raise AmbiguousInputError(rows.padded.doubt)
        return Valued(values, rows.weights, rows.n_ranked, rows.keys, rows.name)

    def each(rows: QueryRows) -> Array:
        found = checked(rows)
        if empty == "raise":
            refuse_empty(found, lack)
        return found.values

    return mean_plan(checked, empty, lack) if average else TypedPlan(each, filled, UNIT)


def _is_item(value: Data) -> bool:
    return not (np.ndim(value) or isinstance(value, Set) or is_missing(value))


def _map_plan(
    k: int,
    denominator: Denominator,
    min_grade: float | None,
    empty: Empty,
    ignore_label: Label | None,
    average: bool,
) -> _AtKPlan:
    check_choice("denominator", denominator, _DENOMINATORS)

    def average_precision(rows: QueryRows, hits: Hits, k: int) -> Array:
        wanted = np.minimum(rows.n_relevant, k) if denominator == "min" else rows.n_relevant
        return ratio(rows.total(hits.query, hits.precisions(k)), wanted)

    return _at_k_plan(average_precision, k, min_grade, empty, ignore_label, average)


@register("map@K", _map_plan, needs="ranking", greater_is_better=True)
def map_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    denominator: Denominator = "min",
    min_grade: float | None = None,
    ties: ScoredTies = "average",
    empty: Empty = "skip",
    ignore_label: Label | None = None,
    item_sep: str | None = None,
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
        For each query, its items with the best first, or a dict of item to score. A repeated item
        uses up its rank and scores once. If one argument is a dict keyed by query, both must be.
        Lists need the same keys; of scores, the queries that `actual` lacks are left out, and a few
        that it alone has score 0. Beside true classes, it is a matrix of scores with a column for
        each class in sorted order, and tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    denominator : {"min", "relevant"}, default "min"
        What a query's sum is divided by. "min" is the lesser of `k` and its number of relevant
        items, as on Kaggle. "relevant" is that number even where it exceeds `k`, as in trec_eval.
    min_grade : float, optional
        The lowest grade that is relevant, which must be above 0. Lower ones count as 0.
    ties : {"average", "first", "trec"}, default "average"
        For dicts of item to score. Tied items share their places, keep the dict's order, or go by
        falling id, as in trec_eval, which also rounds the scores to single precision.
    empty : {"skip", "zero", "one", "raise"}, default "skip"
        What to do with a query that has no relevant item. "skip" leaves it out of the mean, which
        is NaN if no query is left. "zero" and "one" score it so, and "raise" makes it an error.
    ignore_label : int or str, optional
        The value that pads the lists, such as -1. It is taken out of both arguments. Without it,
        what looks like padding is refused where it would change the result.
    item_sep : str, optional
        The character between the items, where each query's are one text such as "a b c". A space
        stands for any run of whitespace. An empty or missing text has no items.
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
    plan = _map_plan(k, denominator, min_grade, empty, ignore_label, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k, ignore_label, item_sep, ties))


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
    min_grade: float | None = None,
    ties: ScoredTies = "average",
    empty: Empty = "skip",
    ignore_label: Label | None = None,
    item_sep: str | None = None,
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
        For each query, its items with the best first, or a dict of item to score. A repeated item
        uses up its rank and scores once. If one argument is a dict keyed by query, both must be.
        Lists need the same keys; of scores, the queries that `actual` lacks are left out, and a few
        that it alone has score 0. Beside true classes, it is a matrix of scores with a column for
        each class in sorted order, and tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    min_grade : float, optional
        The lowest grade that is relevant, which must be above 0. Lower ones count as 0.
    ties : {"average", "first", "trec"}, default "average"
        For dicts of item to score. Tied items share their places, keep the dict's order, or go by
        falling id, as in trec_eval, which also rounds the scores to single precision.
    empty : {"skip", "zero", "one", "raise"}, default "skip"
        What to do with a query that has no relevant item. "skip" leaves it out of the mean, which
        is NaN if no query is left. "zero" and "one" score it so, and "raise" makes it an error.
    ignore_label : int or str, optional
        The value that pads the lists, such as -1. It is taken out of both arguments. Without it,
        what looks like padding is refused where it would change the result.
    item_sep : str, optional
        The character between the items, where each query's are one text such as "a b c". A space
        stands for any run of whitespace. An empty or missing text has no items.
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
    plan = _at_k_plan(_precision, k, min_grade, empty, ignore_label, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k, ignore_label, item_sep, ties))


@register("recall@K", partial(_at_k_plan, _recall), needs="ranking", greater_is_better=True)
def recall_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    min_grade: float | None = None,
    ties: ScoredTies = "average",
    empty: Empty = "skip",
    ignore_label: Label | None = None,
    item_sep: str | None = None,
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
        For each query, its items with the best first, or a dict of item to score. A repeated item
        uses up its rank and scores once. If one argument is a dict keyed by query, both must be.
        Lists need the same keys; of scores, the queries that `actual` lacks are left out, and a few
        that it alone has score 0. Beside true classes, it is a matrix of scores with a column for
        each class in sorted order, and tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    min_grade : float, optional
        The lowest grade that is relevant, which must be above 0. Lower ones count as 0.
    ties : {"average", "first", "trec"}, default "average"
        For dicts of item to score. Tied items share their places, keep the dict's order, or go by
        falling id, as in trec_eval, which also rounds the scores to single precision.
    empty : {"skip", "zero", "one", "raise"}, default "skip"
        What to do with a query that has no relevant item. "skip" leaves it out of the mean, which
        is NaN if no query is left. "zero" and "one" score it so, and "raise" makes it an error.
    ignore_label : int or str, optional
        The value that pads the lists, such as -1. It is taken out of both arguments. Without it,
        what looks like padding is refused where it would change the result.
    item_sep : str, optional
        The character between the items, where each query's are one text such as "a b c". A space
        stands for any run of whitespace. An empty or missing text has no items.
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
    plan = _at_k_plan(_recall, k, min_grade, empty, ignore_label, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k, ignore_label, item_sep, ties))


@register("hit_rate@K", partial(_at_k_plan, _hit_rate), needs="ranking", greater_is_better=True)
def hit_rate_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    min_grade: float | None = None,
    ties: ScoredTies = "average",
    empty: Empty = "skip",
    ignore_label: Label | None = None,
    item_sep: str | None = None,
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
        For each query, its items with the best first, or a dict of item to score. A repeated item
        uses up its rank and scores once. If one argument is a dict keyed by query, both must be.
        Lists need the same keys; of scores, the queries that `actual` lacks are left out, and a few
        that it alone has score 0. Beside true classes, it is a matrix of scores with a column for
        each class in sorted order, and tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    min_grade : float, optional
        The lowest grade that is relevant, which must be above 0. Lower ones count as 0.
    ties : {"average", "first", "trec"}, default "average"
        For dicts of item to score. Tied items share their places, keep the dict's order, or go by
        falling id, as in trec_eval, which also rounds the scores to single precision.
    empty : {"skip", "zero", "one", "raise"}, default "skip"
        What to do with a query that has no relevant item. "skip" leaves it out of the mean, which
        is NaN if no query is left. "zero" and "one" score it so, and "raise" makes it an error.
    ignore_label : int or str, optional
        The value that pads the lists, such as -1. It is taken out of both arguments. Without it,
        what looks like padding is refused where it would change the result.
    item_sep : str, optional
        The character between the items, where each query's are one text such as "a b c". A space
        stands for any run of whitespace. An empty or missing text has no items.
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
    plan = _at_k_plan(_hit_rate, k, min_grade, empty, ignore_label, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k, ignore_label, item_sep, ties))


@register("mrr@K", partial(_at_k_plan, _reciprocal_rank), needs="ranking", greater_is_better=True)
def mrr_at_k(
    actual: Data,
    predicted: Data,
    k: int = 12,
    *,
    min_grade: float | None = None,
    ties: ScoredTies = "average",
    empty: Empty = "skip",
    ignore_label: Label | None = None,
    item_sep: str | None = None,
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
        For each query, its items with the best first, or a dict of item to score. A repeated item
        uses up its rank and scores once. If one argument is a dict keyed by query, both must be.
        Lists need the same keys; of scores, the queries that `actual` lacks are left out, and a few
        that it alone has score 0. Beside true classes, it is a matrix of scores with a column for
        each class in sorted order, and tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    min_grade : float, optional
        The lowest grade that is relevant, which must be above 0. Lower ones count as 0.
    ties : {"average", "first", "trec"}, default "average"
        For dicts of item to score. Tied items share their places, keep the dict's order, or go by
        falling id, as in trec_eval, which also rounds the scores to single precision.
    empty : {"skip", "zero", "one", "raise"}, default "skip"
        What to do with a query that has no relevant item. "skip" leaves it out of the mean, which
        is NaN if no query is left. "zero" and "one" score it so, and "raise" makes it an error.
    ignore_label : int or str, optional
        The value that pads the lists, such as -1. It is taken out of both arguments. Without it,
        what looks like padding is refused where it would change the result.
    item_sep : str, optional
        The character between the items, where each query's are one text such as "a b c". A space
        stands for any run of whitespace. An empty or missing text has no items.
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
    plan = _at_k_plan(_reciprocal_rank, k, min_grade, empty, ignore_label, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k, ignore_label, item_sep, ties))


def _ndcg_plan(
    k: int,
    gain: Gain,
    min_grade: float | None,
    empty: Empty,
    ignore_label: Label | None,
    average: bool,
) -> _AtKPlan:
    check_choice("gain", gain, _GAINS)
    of_grade = None if gain == "linear" else _exponential

    def ndcg(rows: QueryRows, hits: Hits, k: int) -> Array:
        found = discounted_gain(rows, hits, k, of_grade)
        return ratio(found, discounted_gain(rows, rows.best().within(k), k, of_grade))

    return _at_k_plan(ndcg, k, min_grade, empty, ignore_label, average)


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
    min_grade: float | None = None,
    ties: ScoredTies = "average",
    empty: Empty = "skip",
    ignore_label: Label | None = None,
    item_sep: str | None = None,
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
        For each query, its items with the best first, or a dict of item to score. A repeated item
        uses up its rank and scores once. If one argument is a dict keyed by query, both must be.
        Lists need the same keys; of scores, the queries that `actual` lacks are left out, and a few
        that it alone has score 0. Beside true classes, it is a matrix of scores with a column for
        each class in sorted order, and tied classes share their places.
    k : int, default 12
        How many of each query's predictions count, from the top. It must be 1 or more.
    gain : {"linear", "exponential"}, default "linear"
        What a hit is worth. "linear" is its grade, as in trec_eval. "exponential" is
        ``2 ** grade - 1``, which favours the highest grades and refuses any above 1,000.
    min_grade : float, optional
        The lowest grade that is relevant, which must be above 0. Lower ones count as 0.
    ties : {"average", "first", "trec"}, default "average"
        For dicts of item to score. Tied items share their places, keep the dict's order, or go by
        falling id, as in trec_eval, which also rounds the scores to single precision.
    empty : {"skip", "zero", "one", "raise"}, default "skip"
        What to do with a query that has no relevant item. "skip" leaves it out of the mean, which
        is NaN if no query is left. "zero" and "one" score it so, and "raise" makes it an error.
    ignore_label : int or str, optional
        The value that pads the lists, such as -1. It is taken out of both arguments. Without it,
        what looks like padding is refused where it would change the result.
    item_sep : str, optional
        The character between the items, where each query's are one text such as "a b c". A space
        stands for any run of whitespace. An empty or missing text has no items.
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
    plan = _ndcg_plan(k, gain, min_grade, empty, ignore_label, average)
    return plan.run(query_rows(actual, predicted, sample_weight, k, ignore_label, item_sep, ties))
