"""From long tables of (query, item) rows to the input of the recommendation metrics."""

from collections.abc import Collection
from typing import Any, Literal

import numpy as np

from .._core.query_order import ranked_order
from .._inputs.categories import as_label_column, encode_column
from .._inputs.containers import as_column
from .._inputs.errors import ArgumentError, listing, reject
from .._inputs.labels import Coded, decode, starts_run, unify
from .._inputs.numbers import checked_range, to_numeric
from .._inputs.options import check_choice
from .._inputs.ragged import split_into
from .._inputs.weights import check_length
from .._typing import Array, Data, Label
from ._flattering_ties import Pairs, warn_if_ties_flatter


def from_table(
    truth: Data,
    scored: Data,
    *,
    query: str,
    item: str,
    score: str,
    grade: str | None = None,
    ties: Literal["first"] | None = None,
) -> tuple[dict[Label, Any], dict[Label, list[Label]]]:
    """Group two long tables by query, ready for `map_at_k` and the other ``*_at_k`` metrics.

    For one table that has each item's grade beside its score, use `evaluate` with ``query=``.

    Parameters
    ----------
    truth : pandas or polars DataFrame, pyarrow Table or dict of columns
        One row for each relevant (query, item) pair.
    scored : pandas or polars DataFrame, pyarrow Table or dict of columns
        One row for each candidate (query, item) pair. Tied scores keep the table's order.
    query : str
        The column of both tables that holds the query, such as the user.
    item : str
        The column of both tables that holds the item.
    score : str
        The column of `scored` to rank by, highest first. Every row is ranked, even at -inf.
    grade : str, optional
        The column of `truth` that holds grades of relevance. A grade of 0 or less is not relevant,
        and two different grades for one pair are an error. By default every row is relevant.
    ties : {"first"}, optional
        "first" says that the table's order is meant to break ties. By default that order breaks
        them too, but with a warning where it favours the relevant items.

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
    check_choice("ties", ties, ("first", None))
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

    ranked = ranked_order(scored_codes, scores)
    ranked_items = Coded(scored_item.classes, scored_item.codes.take(ranked))
    predicted = split(scored_codes, decode(ranked_items))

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
    if ties is None:
        relevance = np.ones(len(true_codes)) if grades is None else np.maximum(grades, 0.0)
        offered = Pairs(scored_codes.take(ranked), ranked_items, scores.take(ranked))
        warn_if_ties_flatter(Pairs(true_codes, true_item, relevance), offered)
    return dict(zip(queries, actual)), dict(zip(queries, predicted))


def _check_table(table: Data, name: str, keys: list[str]) -> None:
    """Require a table with these columns."""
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
