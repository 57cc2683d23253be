"""Hand lists of items to the metrics at K, in arrays if that is where they are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from .._base.typing import Array, Data, Label
from .._inputs.grouped import ByQuery, Grouped
from .._inputs.labels import distinct
from .._inputs.ragged import owners
from .._reading.demands import Demands
from .columns import Words
from .list_cells import Lists, pieces_of

Rows: TypeAlias = list[list[Any]] | Grouped


def as_rankings(
    sides: Sequence[Lists], demands: Demands, *, as_numbers: bool, has_ignored: bool
) -> list[Rows]:
    """The relevant items, and then each model's ranked ones."""
    metrics, found = demands.metrics.values(), list[Rows]()
    are_all_at_k = all(metric.needs == "ranking" for metric in metrics)
    has_ignored = has_ignored or any("ignore_label" in metric._options for metric in metrics)
    for at, lists in enumerate(sides):
        if not (are_all_at_k and isinstance(rows := lists.distinct, Grouped)):
            found.append(lists.listed(as_numbers=as_numbers, keeps_nulls=at > 0))
            continue
        # The library looks for grades in lists of numbers, and not in sets.
        if at == 0 and not (as_numbers and _may_be_grades(rows, sides[1:], has_ignored)):
            rows = _as_sets(rows, lists.items)
        if as_numbers:
            numbers = np.fromiter(map(int, pieces_of(rows)), np.int64)
            rows = replace(rows, items=numbers.take(rows.items), classes=None)
        found.append(rows)
    return found


def _may_be_grades(true: Grouped, predicted: Sequence[Lists], has_ignored: bool) -> bool:
    """Only rows that are as long as each other, or as the predicted ones, can be."""
    if (longest := true.lengths.max()) < 2:
        return False
    if has_ignored or true.lengths.min() == longest:
        return True
    return any(_lengths(own.distinct).take(own.codes).sum() == len(true.items) for own in predicted)


def _lengths(rows: Rows) -> Array:
    return rows.lengths if isinstance(rows, Grouped) else np.array(list(map(len, rows)))


def _as_sets(rows: Grouped, items: set[str]) -> Grouped:
    """Without repeats, unless those may be the padding that gives all the rows one length."""
    words = Words(pieces_of(rows), rows.items)
    classes, codes = words.respelled({}) if len(items) < len(words.classes) else words
    query, kept = np.divmod(distinct(owners(rows.lengths) * len(classes) + codes), len(classes))
    if len(kept) < len(codes) and rows.lengths.min() == rows.lengths.max():
        return rows
    return Grouped(np.bincount(query, minlength=len(rows)), kept, [*classes], is_ranked=False)


def reordered(rows: Grouped, order: Array) -> Grouped:
    """The rows at these positions."""
    lengths = rows.lengths.take(order)
    at = (rows.lengths.cumsum().take(order) - lengths.cumsum()).repeat(lengths)
    at += np.arange(len(at))
    return replace(rows, lengths=lengths, items=rows.items.take(at))


def by_query(sides: list[Data]) -> list[Data]:
    """The library takes lists that are in arrays as dicts, and then needs a dict for each side."""
    if not any(isinstance(own, Grouped) for own in sides):
        return sides
    rows: list[Label] = [*range(len(sides[0]))]
    return [
        ByQuery.pair(rows, own, own)[0] if isinstance(own, Grouped) else dict(zip(rows, own))
        for own in sides
    ]
