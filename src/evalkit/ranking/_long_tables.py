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
        One row per relevant (query, item) pair.
    scored : the same
        One row per candidate (query, item) pair. Tied scores keep the table's order.
    query, item : str
        The columns of both tables that hold the query and the item.
    score : str
        The column of `scored` to rank by, highest first. Every row is ranked, even at -inf.
    grade : str, optional
        The column of `truth` that holds relevance grades; a grade of 0 or less is not relevant.
    ties : {"first"}, optional
        Says that the table's order is meant to break ties. Otherwise there is a warning where that
        order favours the relevant items.

    Returns
    -------
    actual, predicted : dict
        Keyed by every query of either table, in sorted order. A query that one table lacks has
        nothing on that side.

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
    true_query, true_item, grades = _read(truth, "truth", query, item, grade)
    scored_query, scored_item, (scores,) = _read(scored, "scored", query, item, score)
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
    for values in grades:
        is_repeat = ~(starts_run(true_codes[order]) | starts_run(true_item.codes[order]))
        is_conflict = np.zeros(len(order), bool)
        is_conflict[order] = is_repeat & starts_run(values[order])
        if is_conflict.any():
            problem = "a second, different grade for one query and item"
            reject(f"truth[{grade!r}]", values, is_conflict, problem, "keep one row per pair")
        actual = list(map(dict, map(zip, items, split(true_codes, values[order]))))
    if ties is None:
        relevance = np.maximum(grades[0], 0.0) if grades else np.ones(len(true_codes))
        offered = Pairs(scored_codes.take(ranked), ranked_items, scores.take(ranked))
        warn_if_ties_flatter(Pairs(true_codes, true_item, relevance), offered)
    return dict(zip(queries, actual)), dict(zip(queries, predicted))


def _read(
    table: Data, name: str, query: str, item: str, number: str | None
) -> tuple[Coded, Coded, list[Array]]:
    """The coded queries and items, and a list with the numeric column if one is named."""
    known: Data = getattr(table, "column_names", None) or getattr(table, "columns", table)
    if not (isinstance(table, dict) or hasattr(table, "shape")) or isinstance(table, np.ndarray):
        raise ArgumentError(f"{name} is a {type(table).__name__}; pass a data frame.")
    coded: list[Coded] = []
    numeric: list[Array] = []
    for key in (query, item) if number is None else (query, item, number):
        if isinstance(key, list):
            raise ArgumentError(f"{key!r} names several columns; combine them into one first.")
        if key not in known:
            raise ValueError(f"{name} has no column {key!r}; it has {listing(list(known), 20)}.")
        title = f"{name}[{key!r}]"
        values = (as_label_column if len(coded) < 2 else as_column)(table[key], title)
        check_length(f"{name}[{query!r}]", len(table[query]), title, len(values))
        if len(coded) < 2:
            coded.append(encode_column(values, title))
        else:
            numeric.append(numbers := to_numeric(np.asarray(values), title))
            checked_range(numbers, title, infinite=True)
    return coded[0], coded[1], numeric
