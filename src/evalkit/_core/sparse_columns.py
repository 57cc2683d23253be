"""Rank many columns that each have few positives.

The order of the negatives between two positives changes no curve and no area. So each stretch of
them becomes one step, and only the positives need an order.
"""

import numpy as np

from .._base import blocks
from .._base.typing import Array
from .._inputs.labels import starts_run
from .._inputs.weights import Weights
from .sorted_counts import SortedCounts, Stretch

# With at least this many cells for each positive, that is quicker than a full ranking.
CELLS_PER_POSITIVE = 32
# So many columns are read together, which uses the whole of each line of the cache.
_COLUMNS_AT_ONCE = 16


def count_around_positives(
    scores: Array, members: list[Array], weights: Weights
) -> list[SortedCounts]:
    """Each column's ranking, given its positive rows. The steps carry no scores."""
    n_rows, n_columns = scores.shape
    dtype = np.float32 if scores.dtype == np.float16 else scores.dtype

    def of_columns(some: slice) -> list[SortedCounts]:
        columns = np.empty((some.stop - some.start, n_rows), dtype)
        for rows in blocks.slices(n_rows, max(1, blocks.SIZE // (4 * _COLUMNS_AT_ONCE))):
            columns[:, rows] = scores[rows, some].T
        pieces = (_steps(*column, weights.values) for column in zip(columns, members[some]))
        return [SortedCounts([piece], weights.unit) for piece in pieces]

    parts = blocks.map_items(of_columns, blocks.slices(n_columns, _COLUMNS_AT_ONCE), scores.size)
    return [counts for part in parts for counts in part]


def _steps(column: Array, members: Array, weight: Array | None) -> Stretch:
    """The weight below, at and between the positives' scores."""
    marked = np.sort(column[members])
    marked = marked[starts_run(marked)]
    n_steps = 2 * len(marked) + 1
    own_weight = None if weight is None else weight[members]
    positive = np.bincount(2 * marked.searchsorted(column[members]) + 1, own_weight, n_steps)
    if weight is not None:
        step = _steps_of(column, marked)
        step[members] = n_steps
        negative = np.bincount(step, weight, n_steps + 1)[:-1]
    else:
        above = column[column >= marked[0]] if len(marked) else column[:0]
        above.sort()
        edges = np.column_stack([above.searchsorted(marked), above.searchsorted(marked, "right")])
        negative = np.diff(edges.ravel(), prepend=len(above) - len(column), append=len(above))
        negative -= positive
    occupied = np.flatnonzero(positive + negative)[::-1]
    return Stretch(np.empty(0), positive[occupied], negative[occupied])


def _steps_of(column: Array, marked: Array) -> Array:
    """Odd steps are at a marked score, and even ones between two."""
    below = marked.searchsorted(column)
    step: Array = 2 * below + (marked.take(below, mode="clip") == column) if len(marked) else below
    return step
