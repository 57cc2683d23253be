"""From long tables of (query, item) rows to the input of the recommendation metrics."""

import math
from typing import Any, TypeAlias, get_args

import numpy as np

from .._base.blocks import transform
from .._base.typing import Array, Data, Label, Ties
from .._core.query_order import ranked_order, ranked_order_and_ties
from .._inputs.categories import as_label_column, encode_column
from .._inputs.containers import as_column
from .._inputs.errors import ArgumentError, listing, reject
from .._inputs.grouped import ByQuery, Grouped
from .._inputs.labels import Coded, distinct, encode, starts_run, unify
from .._inputs.numbers import checked_range, to_numeric
from .._inputs.options import check_choice
from .._inputs.ragged import owners
from .._inputs.weights import check_length

# Integers need no check, and are coded only where their codes are needed.
_Labels: TypeAlias = Coded | Array


def from_table(
    truth: Data,
    scored: Data,
    *,
    query: str,
    item: str,
    score: str,
    grade: str | None = None,
    ties: Ties = "average",
) -> tuple[dict[Label, Any], dict[Label, list[Label]]]:
    """Group two long tables by query, ready for `map_at_k` and the other ``*_at_k`` metrics.

    For one table that has each item's grade beside its score, use `evaluate` with ``query=``.

    Parameters
    ----------
    truth : pandas or polars DataFrame, pyarrow Table or dict of columns
        One row for each relevant (query, item) pair.
    scored : pandas or polars DataFrame, pyarrow Table or dict of columns
        One row for each candidate (query, item) pair.
    query : str
        The column of both tables that holds the query, such as the user.
    item : str
        The column of both tables that holds the item.
    score : str
        The column of `scored` to rank by, highest first. A row at -inf was not retrieved, and
        is in no list.
    grade : str, optional
        The column of `truth` that holds grades of relevance. A grade of 0 or less is not relevant,
        and two different grades for one pair are an error. By default every row is relevant.
    ties : {"average", "first"}, default "average"
        With "average", items with one score share their places, as with ``query=``: the lists
        remember their ties, and a metric at K is its mean over all the orders. A plain copy of such
        a list has the tied items in a random order, the same on every call. With "first", they keep
        the order of their rows.

    Returns
    -------
    actual : dict
        For each query, the set of its relevant items, or with `grade` a dict of item to grade.
    predicted : dict
        For each query, the list of its items with the best first. Both dicts are keyed by every
        query of either table, in sorted order. A query that one table lacks has nothing on that
        side. The sets and lists are made when one is first read, which a metric at K does not need.

    See Also
    --------
    map_at_k : One of the metrics that take the two results.
    evaluate : With ``query=``, scores one long table directly.

    Examples
    --------
    >>> import evalkit as ek
    >>> truth = {"user": ["ann", "bo"], "item": [7, 8]}
    >>> scored = {"user": ["ann", "ann", "bo"], "item": [5, 7, 8], "s": [0.9, 0.4, 0.6]}
    >>> actual, predicted = ek.from_table(truth, scored, query="user", item="item", score="s")
    >>> predicted
    {'ann': [5, 7], 'bo': [8]}
    >>> ek.map_at_k(actual, predicted, k=2)
    0.75
    """
    check_choice("ties", ties, get_args(Ties))
    _check_table(truth, "truth", [query, item] if grade is None else [query, item, grade])
    true_query, true_item = (_labels(truth, "truth", key, query) for key in (query, item))
    grades = None if grade is None else _numbers(truth, "truth", grade, query)
    _check_table(scored, "scored", [query, item, score])
    scored_query, scored_item = (_labels(scored, "scored", key, query) for key in (query, item))
    scores = _numbers(scored, "scored", score, query)
    names = f"truth[{query!r}]", f"scored[{query!r}]"
    queries, true_codes, scored_codes = _coded_together(true_query, scored_query, names)
    predicted = _ranked(Coded(queries, scored_codes), scored_item, scores, ties)
    actual = _relevant(Coded(queries, true_codes), true_item, grades, f"truth[{grade!r}]")
    return ByQuery.pair(queries, actual, predicted)


def _coded(column: _Labels) -> Coded:
    return column if isinstance(column, Coded) else encode(column, "")


def _coded_together(
    first: _Labels, second: _Labels, names: tuple[str, str]
) -> tuple[list[Label], Array, Array]:
    if isinstance(first, Coded) or isinstance(second, Coded):
        return unify(_coded(first), _coded(second), names)
    classes, codes = _coded(np.concatenate([first, second]))
    return classes, codes[: len(first)], codes[len(first) :]


def _relevant(queries: Coded, items: _Labels, grades: Array | None, name: str) -> Grouped:
    """Each query's distinct items, with any grades, which are the column `name`."""
    if not isinstance(items, Coded) and items.min() >= 0 and items.max() < 2**31:
        classes, item = None, items
    else:
        classes, item = _coded(items)
    span = int(item.max()) + 1
    keys = queries.codes.astype(np.int64) * span + item
    if grades is None:
        keys = distinct(keys)
    else:
        order = keys.argsort(kind="stable")
        is_first, is_conflict = starts_run(keys[order]), np.zeros(len(order), bool)
        is_conflict[order] = ~is_first & starts_run(grades[order])
        if is_conflict.any():
            problem = "a second, different grade for one query and item"
            reject(name, grades, is_conflict, problem, "keep one row per pair")
        keys, grades = keys[order[is_first]], grades[order[is_first]]
    query, item = np.divmod(keys, span)
    lengths = np.bincount(query, minlength=len(queries.classes))
    return Grouped(lengths, item, classes, is_ranked=False, grades=grades)


def _ranked(queries: Coded, items: _Labels, scores: Array, ties: Ties) -> Grouped:
    """Each query's retrieved items, with the best first."""
    classes, item = items if isinstance(items, Coded) else (None, items)
    query, n_queries = queries.codes, len(queries.classes)
    if not (is_retrieved := scores > -math.inf).all():
        query, item, scores = query[is_retrieved], item[is_retrieved], scores[is_retrieved]
    rows, shares = ranked_order_and_ties(query, scores, n_queries)
    lengths, item = np.bincount(query, minlength=n_queries), transform(item.take, rows, item.dtype)
    runs = _shuffle_ties(lengths, item, shares) if ties == "average" and len(shares) else None
    return Grouped(lengths, item, classes, is_ranked=True, ties=runs)


def _shuffle_ties(lengths: Array, items: Array, shares: Array) -> Array:
    """Put tied items in an order that owes nothing to the table's, and number the runs of them.

    The items at `shares` are tied with those before them. Repeats go last, and are untied.
    """
    is_start, has_ties = np.ones(len(items), bool), np.zeros(len(lengths), bool)
    is_start[shares] = False
    has_ties[lengths.cumsum().searchsorted(shares, "right")] = True
    rows = np.flatnonzero(has_ties.repeat(lengths))
    classes, item = encode(items.take(rows), "")
    is_first = _are_first(owners(lengths[has_ties]) * len(classes) + item)
    starts = is_start.take(rows)
    tied, tie = np.flatnonzero(~(starts & np.append(starts[1:], True))), starts.cumsum()
    by_item = tied[((tie[tied] * len(classes) + item[tied]) * 2 - is_first[tied]).argsort()]
    keys = np.random.default_rng(0).random(len(tied)) + is_first[by_item]
    shuffled = by_item[ranked_order(tie[tied], keys)]
    items[rows[tied]] = items[rows[shuffled]]
    is_start[rows[tied[~is_first[shuffled]]]] = True
    return is_start.cumsum()


def _are_first(keys: Array) -> Array:
    """Mark where each key first occurs."""
    is_first = np.ones(len(keys), bool)
    if len(distinct(keys)) < len(keys):
        order = keys.argsort(kind="stable")
        is_first[order] = starts_run(keys[order])
    return is_first


def _check_table(table: Data, name: str, keys: list[str]) -> None:
    if not (isinstance(table, dict) or hasattr(table, "shape")) or isinstance(table, np.ndarray):
        raise ArgumentError(f"{name} is a {type(table).__name__}; pass a data frame.")
    known: Data = getattr(table, "column_names", None) or getattr(table, "columns", table)
    for key in keys:
        if isinstance(key, list):
            raise ArgumentError(f"{key!r} names several columns; combine them into one first.")
        if key not in known:
            raise ValueError(f"{name} has no column {key!r}; it has {listing(list(known), 20)}.")


def _labels(table: Data, name: str, key: str, query: str) -> _Labels:
    """A checked column of queries or items. It must be as long as the column `query`."""
    title = f"{name}[{key!r}]"
    values = as_label_column(table[key], title)
    check_length(f"{name}[{query!r}]", len(table[query]), title, len(values))
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.dtype != np.uint64:
        return values.astype(np.int64, copy=False)
    return encode_column(values, title)


def _numbers(table: Data, name: str, key: str, query: str) -> Array:
    """A column of scores or grades. It must be as long as the column `query`."""
    title = f"{name}[{key!r}]"
    values = as_column(table[key], title)
    check_length(f"{name}[{query!r}]", len(table[query]), title, len(values))
    numbers = to_numeric(np.asarray(values), title)
    checked_range(numbers, title, infinite=True)
    return numbers
