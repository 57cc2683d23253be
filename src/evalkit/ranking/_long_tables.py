"""From long tables of (query, item) rows to the input of the recommendation metrics."""

import math
from collections.abc import Collection
from typing import Any, get_args

import numpy as np

from .._base.typing import Array, Data, Label, Ties
from .._core.query_order import ranked_order, tie_starts
from .._inputs.categories import as_label_column, encode_column
from .._inputs.containers import as_column
from .._inputs.errors import ArgumentError, listing, reject
from .._inputs.labels import Coded, decode, distinct, starts_run, unify
from .._inputs.numbers import checked_range, to_numeric
from .._inputs.options import check_choice
from .._inputs.ragged import split_into
from .._inputs.tied_lists import TiedList
from .._inputs.weights import check_length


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
        side.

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
    queries, true_codes, scored_codes = unify(true_query, scored_query, names)

    def split(codes: Array, values: Array) -> list[list[Label]]:
        return split_into(np.bincount(codes, minlength=len(queries)), values)

    predicted = _ranked_lists(Coded(queries, scored_codes), scored_item, scores, ties)

    order = np.lexsort((true_item.codes, true_codes))
    items = split(true_codes, decode(true_item)[order])
    actual: list[Collection[Label]] = list(map(set, items))
    if grades is not None:
        is_repeat = ~(starts_run(true_codes[order]) | starts_run(true_item.codes[order]))
        is_conflict = np.zeros(len(order), bool)
        is_conflict[order] = is_repeat & starts_run(grades[order])
        if is_conflict.any():
            problem = "a second, different grade for one query and item"
            reject(f"truth[{grade!r}]", grades, is_conflict, problem, "keep one row per pair")
        actual = list(map(dict, map(zip, items, split(true_codes, grades[order]))))
    return dict(zip(queries, actual)), dict(zip(queries, predicted))


def _ranked_lists(queries: Coded, items: Coded, scores: Array, ties: Ties) -> list[list[Label]]:
    """Each query's retrieved items, with the best first."""
    rows = ranked_order(queries.codes, scores)
    rows = rows[scores.take(rows) > -math.inf]
    query, item = queries.codes.take(rows), items.codes.take(rows)

    def split(at: Array | slice, values: Array) -> list[list[Any]]:
        return split_into(np.bincount(query[at], minlength=len(queries.classes)), values)

    is_start = tie_starts(query, scores.take(rows))
    if ties == "first" or is_start.all():
        return split(slice(None), decode(Coded(items.classes, item)))
    # Tied items go in an order that owes nothing to the table's. Repeats go last, and are untied.
    tied, tie = np.flatnonzero(~(is_start & np.append(is_start[1:], True))), is_start.cumsum()
    is_first = _are_first(query.astype(np.int64) * len(items.classes) + item)
    by_item = tied[((tie[tied] * len(items.classes) + item[tied]) * 2 - is_first[tied]).argsort()]
    keys = np.random.default_rng(0).random(len(tied)) + is_first[by_item]
    shuffled = by_item[ranked_order(tie[tied], keys)]
    item[tied], sharing = item[shuffled], tied[is_first[shuffled]]
    labels = decode(Coded(items.classes, item))
    pairs = map(zip, split(sharing, labels[sharing]), split(sharing, tie[sharing]))
    return [
        TiedList(ranked, own) if own else ranked
        for ranked, own in zip(split(slice(None), labels), map(dict, pairs))
    ]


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


def _labels(table: Data, name: str, key: str, query: str) -> Coded:
    """A column of queries or items, coded. It must be as long as the column `query`."""
    title = f"{name}[{key!r}]"
    values = as_label_column(table[key], title)
    check_length(f"{name}[{query!r}]", len(table[query]), title, len(values))
    return encode_column(values, title)


def _numbers(table: Data, name: str, key: str, query: str) -> Array:
    """A column of scores or grades. It must be as long as the column `query`."""
    title = f"{name}[{key!r}]"
    values = as_column(table[key], title)
    check_length(f"{name}[{query!r}]", len(table[query]), title, len(values))
    numbers = to_numeric(np.asarray(values), title)
    checked_range(numbers, title, infinite=True)
    return numbers
