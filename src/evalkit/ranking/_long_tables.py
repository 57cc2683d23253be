"""From long tables of (query, item) rows to the input of the recommendation metrics."""

from collections.abc import Collection
from typing import Any

import numpy as np

from .._inputs.containers import as_column
from .._inputs.errors import ArgumentError, listing, reject
from .._inputs.labels import Coded, decode, encode, starts_run, unify
from .._inputs.numbers import checked_range, to_numeric
from .._inputs.weights import check_length
from .._typing import Array, Data, Label


def from_table(
    truth: Data, scored: Data, *, query: str, item: str, score: str, grade: str | None = None
) -> tuple[dict[Label, Any], dict[Label, list[Label]]]:
    """Group two long tables by query, ready for `map_at_k` and the other ``*_at_k`` metrics.

    Parameters
    ----------
    truth : pandas or polars DataFrame, pyarrow Table or dict of columns
        One row per relevant (query, item) pair.
    scored : the same
        One row per candidate (query, item) pair. Tied scores keep the table's order.
    query, item : str
        The columns of both tables that hold the query and the item.
    score : str
        The column of `scored` to rank by, highest first.
    grade : str, optional
        The column of `truth` that holds relevance grades; a grade of 0 or less is not relevant.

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
    true_query, true_item, grades = _read(truth, "truth", query, item, grade)
    scored_query, scored_item, (scores,) = _read(scored, "scored", query, item, score)
    names = f"truth[{query!r}]", f"scored[{query!r}]"
    queries, true_codes, scored_codes = unify(true_query, scored_query, names)

    def split(codes: Array, values: Array) -> list[list[Label]]:
        ends, flat = np.bincount(codes, minlength=len(queries)).cumsum().tolist(), values.tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends)]

    # Sorting the reversed rows and reversing again puts high scores first and keeps ties in order.
    descending = len(scores) - 1 - scores[::-1].argsort(kind="stable")[::-1]
    order = descending[scored_codes[descending].argsort(kind="stable")]
    predicted = split(scored_codes, decode(scored_item)[order])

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
        if key not in known:
            raise ValueError(f"{name} has no column {key!r}; it has {listing(list(known), 20)}.")
        title = f"{name}[{key!r}]"
        values = as_column(table[key], title)
        check_length(f"{name}[{query!r}]", len(table[query]), title, len(values))
        if len(coded) < 2:
            coded.append(encode(values, title))
        else:
            numeric.append(numbers := to_numeric(values, title))
            checked_range(numbers, title, infinite=True)
    return coded[0], coded[1], numeric
