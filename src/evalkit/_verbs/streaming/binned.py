"""AUC in fixed memory, from each class's weight in bins of the score.

Bins keep the order of any two rows that fall in different ones. So the exact AUC lies between that
of putting each bin's positives last, and that of putting them first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Data, Label
from ..._core.score_rows import AnyScoreRows, BinaryRows, IndicatorRows
from ..._core.sorted_counts import SortedCounts, Stretch
from ..._inputs.containers import as_column
from ..._inputs.labels import Coded
from ..._inputs.numbers import checked_range, to_numeric
from ..._inputs.options import as_count
from ..._registry import Metric

MOST_BINS = 1_000_000
MOST_CELLS = 250_000_000


class Bins(NamedTuple):
    """The caller's edges, or else `number` bins in [0, 1] and as many again on either side."""

    number: int
    edges: Array | None

    @property
    def size(self) -> int:
        """How many bins there are in all."""
        return 3 * self.number if self.edges is None else len(self.edges) + 1

    def as_given(self) -> int | list[float]:
        """The `bins` that make these."""
        edges: list[float] | None = None if self.edges is None else self.edges.tolist()
        return self.number if edges is None else edges

    def of(self, scores: Array, are_probabilities: bool) -> Array:
        """Each score's bin, lowest first."""
        scores = scores.astype(np.float64, copy=False)
        if self.edges is not None:
            return np.asarray(self.edges.searchsorted(scores, side="right"))
        # [0, 1] goes to [1, 2], and all below and above it are squeezed into [0, 1] and [2, 3].
        place = scores + 1
        if not are_probabilities:
            below, above = 1 / (1 - np.minimum(scores, 0)), 3 - 1 / np.maximum(scores, 1)
            place = np.select([scores < 0, scores > 1], [below, above], place)
        place *= self.number
        np.minimum(place, self.size - 1, out=place)
        return place.astype(np.intp)

    def check_room(self, n_columns: int, n_groups: int) -> None:
        """Refuse a table that would not be small."""
        if (n_cells := 2 * self.size * n_columns * n_groups) > MOST_CELLS:
            raise ValueError(
                f"bins makes {n_cells:,} counts for {n_columns:,} columns and {n_groups:,} groups, "
                f"over the limit of {MOST_CELLS:,}; use fewer bins, or none for the exact AUC."
            )


def as_bins(bins: Data) -> Bins:
    """Check a number of bins, or their edges."""
    edges = None
    if np.ndim(bins):
        edges = to_numeric(as_column(bins, "bins"), "bins").astype(np.float64)
        checked_range(edges, "bins", infinite=True)
        if not (edges[1:] > edges[:-1]).all():
            raise ValueError("The edges in bins must rise; sort them and drop any repeats.")
    if (number := as_count("bins", bins, 2) if edges is None else len(edges)) > MOST_BINS:
        raise ValueError(
            f"bins is over the limit of {MOST_BINS:,}; 10,000 usually fix four digits."
        )
    return Bins(number, edges)


def check_binnable(metrics: dict[str, Metric], *, has_intervals: bool) -> None:
    plans = {key: metric._plan for key, metric in metrics.items()}
    areas = {key: plan for key, plan in plans.items() if plan and plan.takes_bins is not None}
    if not areas:
        raise ValueError("bins is for AUC alone; name 'auc' among the metrics, or leave bins out.")
    if has_intervals or not all(plans.values()):
        cause = "ci" if has_intervals else "A metric of your own"
        raise ValueError(f"{cause} needs the exact scores, which bins discards; leave out one.")
    for key, plan in areas.items():
        if not plan.takes_bins:
            raise ValueError(f"{key} does not rank each column by itself; leave out bins.")


def count_bins(bins: Bins, given: AnyScoreRows, groups: Coded | None) -> Array:
    """The weights as (negative, positive) by columns by bins, and then by 1 by groups, if any."""
    rows = given.ranked()
    scores = rows.scores.values.reshape(len(rows.scores.values), -1)
    n_columns, n_groups = scores.shape[1], 1 if groups is None else len(groups.classes)
    bins.check_room(n_columns, n_groups)
    marks = rows.is_positive[:, None] if isinstance(rows, BinaryRows) else rows.marks(slice(None))
    cells = bins.of(scores, rows.scores.are_probabilities())
    cells += marks.astype(np.intp) * (n_columns * bins.size)
    cells += np.arange(n_columns) * bins.size
    if groups is not None:
        cells = cells * n_groups + groups.codes[:, None]
    weights = None if rows.weights.values is None else rows.weights.values.repeat(n_columns)
    shape = (2, n_columns, bins.size, *(() if groups is None else (1, n_groups)))
    table = np.bincount(cells.ravel(), weights, np.prod(shape))
    return table.reshape(shape).astype(np.float64, copy=False)


class _BinnedScores:
    """Reads as ranked rows do. With `first`, that class wins each bin: 0 negatives, 1 positives."""

    def __init__(self, table: Array, classes: Sequence[Label], first: int | None) -> None:
        # Relative to each group's own weight, so that products of weights cannot overflow.
        table = np.ldexp(table, -np.frexp(table.max((0, 1, 2)))[1])
        self._table = np.moveaxis(table, 2, -1)[..., ::-1]
        self.classes, self._first = classes, first

    def _counts(self, table: Array) -> SortedCounts:
        if self._first is not None:
            steps = np.zeros((*table.shape, 2))
            steps[0, ..., self._first], steps[1, ..., 1 - self._first] = table
            table = steps.reshape(*table.shape[:-1], -1)
        return SortedCounts([Stretch(np.empty(0), table[1], table[0])])

    def pooled_counts(self) -> SortedCounts:
        return self._counts(self._table.sum(axis=1))

    def column_counts(self) -> list[SortedCounts]:
        return [self._counts(column) for column in self._table.swapaxes(0, 1)]


class _BinnedColumn(_BinnedScores, BinaryRows):
    sorted_counts = _BinnedScores.pooled_counts


class _BinnedColumns(_BinnedScores, IndicatorRows):
    pass


def binned_rows(table: Array, classes: Sequence[Label] | None, first: int | None) -> _BinnedScores:
    """What a plan of AUC can reduce; `classes` is None for one column of scores."""
    kind = _BinnedColumn if classes is None else _BinnedColumns
    return kind(table, () if classes is None else classes, first)
