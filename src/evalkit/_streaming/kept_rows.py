"""Rows that an accumulator keeps, and how equal ones become one with a weight."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.counts import count_two_classes
from .._core.sorting import sort_counts
from .._inputs.containers import as_column
from .._inputs.labels import Coded, distinct, starts_run
from .._inputs.numbers import to_numeric
from .._inputs.weights import UNWEIGHTED, Weights
from .._typing import Array, Label

# By the numbers of true and predicted labels: which of the four outcomes exist, and their codes.
_OUTCOMES = np.array([[1, 0, 1, 0], [1, 1, 0, 0]], np.uint8)
_SMALL_TABLES = {
    sizes: (kept, tuple(_OUTCOMES[:, kept]))
    for sizes in itertools.product((1, 2), repeat=2)
    for kept in [np.less(_OUTCOMES.T, sizes).all(axis=1)]
}


class Table(NamedTuple):
    """A column is coded labels, an array of numbers, or an array of each row's collection.

    `weight` is the caller's, and `counts` how many rows each one stands for; None means ones.
    """

    true: Any
    predicted: Any
    groups: Coded | None = None
    clusters: Coded | None = None
    weight: Array | None = None
    counts: Array | None = None

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.true.codes if isinstance(self.true, Coded) else self.true)

    def take(self, rows: Array) -> "Table":
        """Some of the rows."""
        return Table(*(_take(column, rows) for column in self))


def _take(column: Any, rows: Array) -> Any:
    if isinstance(column, Coded):
        return Coded(column.classes, column.codes[rows])
    return None if column is None else column[rows]


def owned(column: Coded) -> Coded:
    """With codes that are narrow, and are not the caller's array."""
    return Coded(column.classes, column.codes.astype(np.min_scalar_type(len(column.classes))))


def as_given(column: Any) -> Any:
    """A column as an evaluation reads it."""
    if not isinstance(column, Coded):
        return column.tolist() if column.dtype == object else column
    if column.classes == [0, 1] and type(column.classes[0]) is int:
        return column.codes.astype(np.int8)
    return as_column(column.classes, "labels").take(column.codes)


def join(tables: Sequence[Table]) -> Table:
    """All the rows, in order."""
    if len(tables) == 1:
        return tables[0]
    true, predicted, groups, clusters = map(_join_column, itertools.islice(zip(*tables), 4))
    count = weight = None
    if any(table.counts is not None for table in tables):
        count = np.concatenate([_or_ones(t.counts, t) for t in tables], dtype=np.int64)
    if any(table.weight is not None for table in tables):
        weight = np.concatenate([amounts(table) for table in tables], dtype=np.float64)
    return Table(true, predicted, groups, clusters, weight, count)


def amounts(table: Table) -> Array:
    """Each row's weight, or without weights its count."""
    return _or_ones(table.counts, table) if table.weight is None else table.weight


def _or_ones(values: Array | None, table: Table) -> Array:
    return np.ones(table.size, np.int64) if values is None else values


def _join_column(parts: Sequence[Any]) -> Any:
    if parts[0] is None:
        return None
    if isinstance(parts[0], Coded):
        classes, codes = unite([part.classes for part in parts])
        pieces = [p.codes if at is None else at.take(p.codes) for p, at in zip(parts, codes)]
        narrow = np.min_scalar_type(len(classes))
        return Coded(classes, np.concatenate(pieces, dtype=narrow, casting="unsafe"))
    kinds = {part.dtype.kind for part in parts}
    if "O" in kinds or len({part.shape[1:] for part in parts}) > 1:
        rows = [row for part in parts for row in part.tolist()]
        return np.fromiter(rows, object, len(rows))
    if kinds >= {"i", "u"}:  # numpy would round both to floats
        return to_numeric(np.concatenate(parts, dtype=object), "a column")
    return np.concatenate(parts)


def unite(lists: Sequence[Sequence[Label]]) -> tuple[list[Label], list[Array | None]]:
    """The sorted labels of all the lists, and where each list's stand; None if just in place."""
    united = sorted(dict.fromkeys(itertools.chain.from_iterable(lists)))
    place = {label: at for at, label in enumerate(united)}
    return united, [
        None if labels == united else np.fromiter(map(place.get, labels), np.intp, len(labels))
        for labels in lists
    ]


def count_cells(true: Coded, predicted: Coded, groups: Coded | None, weights: Weights) -> Table:
    """One row for each combination of group, true label and prediction."""
    sizes = len(true.classes), len(predicted.classes)
    if groups is None and weights.values is None and max(sizes) <= 2:
        outcomes = count_two_classes(true.codes, predicted.codes, weights)
        kept, (rows, columns) = _SMALL_TABLES[sizes]
        cells = Coded(true.classes, rows), Coded(predicted.classes, columns)
        return Table(*cells, None, None, None, np.array(outcomes)[kept])
    shape = (*sizes, 1 if groups is None else len(groups.classes))
    if math.prod(shape) > max(len(true.codes), 1024):
        return merge_equal(Table(true, predicted, groups, None, weights.as_given()))
    cell = true.codes.astype(np.intp) * sizes[1] + predicted.codes
    cell = cell if groups is None else cell * shape[2] + groups.codes
    count = np.bincount(cell)
    occupied = count.nonzero()[0]
    weight = None if weights.values is None else np.bincount(cell, weights.as_given())[occupied]
    columns = zip((true, predicted, groups), np.unravel_index(occupied, shape))
    first, second, third = (c and Coded(c.classes, codes) for c, codes in columns)
    return Table(first, second, third, None, weight, count[occupied])


def merge_equal(table: Table) -> Table:
    """One row for each that is distinct, with the weight and the count of its like."""
    keys = [
        key
        for column in table[:4]
        if column is not None
        for key in ([column.codes] if isinstance(column, Coded) else np.atleast_2d(column.T))
    ]
    order = np.lexsort(keys)
    starts = np.logical_or.reduce([starts_run(key[order]) for key in keys]).nonzero()[0]
    count = np.add.reduceat(_or_ones(table.counts, table)[order], starts)
    weight = None if table.weight is None else np.add.reduceat(table.weight[order], starts)
    return table.take(order[starts])._replace(weight=weight, counts=count)


def distinct_scores(tables: Sequence[Table]) -> Table:
    """The rows of scores with equal ones merged, unless too few are equal for that to pay."""
    fresh = [table for table in tables if table.counts is None]
    merged = [table for table in tables if table.counts is not None]
    if not merged and not _has_many_ties(whole := join(fresh)):
        return whole
    if fresh:
        merged.append(_merge_scores(join(fresh) if merged else whole))
    return merged[0] if len(merged) == 1 else _merge_scores(join(merged))


def _has_many_ties(table: Table) -> bool:
    """Among 16 sqrt(n) of n rows that each have one twin, 128 pairs are expected."""
    n_drawn = 16 * math.isqrt(table.size)
    if n_drawn >= table.size:
        return True
    sample = table.take(distinct(np.random.default_rng(0).integers(table.size, size=n_drawn)))
    return sample.size - merge_equal(sample).size >= 256


def _merge_scores(table: Table) -> Table:
    true, scores = table.true, table.predicted
    if table.groups or scores.ndim > 1 or table.weight is not None or len(true.classes) > 2:
        return merge_equal(table)
    weights = UNWEIGHTED if table.counts is None else Weights(table.counts.astype(np.float64))
    scores, second, first = sort_counts(scores, true.codes.astype(np.uint8), weights).joined()
    count = np.concatenate([first, second])
    kept = count.nonzero()[0]
    codes = (kept >= len(scores)).view(np.uint8)
    predicted = scores.take(kept, mode="wrap")
    return Table(Coded(true.classes, codes), predicted, counts=count[kept].astype(np.int64))
