"""An average over several labels, at every candidate for a threshold.

Candidate k predicts positive at the k highest distinct scores. Either all the labels share the
threshold, or one label's moves while the others stay. A mean leaves out the values that are NaN.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...._base.typing import Array, Numbers
from ...._core.arithmetic import ratio, total
from ...._core.counts import Outcomes
from ...._core.sorted_counts import Piece, SortedCounts
from ...._core.sums import split_undefined

Formula = Callable[[Outcomes], Numbers]


class Ranking(NamedTuple):
    """Distinct scores, highest first, and the first candidate that predicts each entry positive."""

    scores: Array
    first: Array

    def of_rows(self, rows: Array | slice) -> "Ranking":
        """The ranking of some of the rows, without another sort. A slice stands for all."""
        if isinstance(rows, slice):
            return self
        first = self.first.take(rows, 0)
        is_left = np.zeros(len(self.scores) + 1, bool)
        is_left[first] = True
        return Ranking(self.scores[is_left[1:]], is_left.cumsum().take(first))

    def running(self, changes: Array, first: Array | None = None) -> Array:
        """At each candidate, the sum of the changes that have come about by then."""
        at = self.first if first is None else first
        return np.bincount(at.ravel(), changes.ravel(), len(self.scores) + 1).cumsum()

    def outcomes(self, marks: Array, weight: Array) -> Outcomes:
        """The outcomes at each candidate."""
        positive, negative = (
            np.bincount(self.first.ravel() - 1, (weight * side).ravel()) for side in (marks, ~marks)
        )
        return SortedCounts([Piece(self.scores, positive, negative)]).outcomes_around(0)


def rank(scores: Array) -> Ranking:
    """The ranking of one label's scores, or of a whole matrix's together."""
    ascending, position = np.unique(scores, return_inverse=True)
    return Ranking(ascending[::-1], len(ascending) - position.reshape(scores.shape))


def _record_outcomes(tp: Array, n_predicted: Array, n_true: Numbers, width: int) -> Outcomes:
    return Outcomes(tp, n_predicted - tp, n_true - tp, width - n_predicted - n_true + tp)


def _terms(values: Numbers, weight: Numbers) -> Array:
    """What each value adds to a mean: to its sum, to its weight, and to its number of values."""
    value, is_defined, _ = split_undefined(values)
    return np.stack([value * weight, is_defined * weight, is_defined])


def _mean_of(summed: Array, weight: Array, count: Array) -> Array:
    """Where nothing is left, running sums of weights may hold a trace, but the count is exact."""
    return ratio(summed, weight * (count > 0))


def _shared_micro(formula: Formula, pooled: Ranking, marks: Array, weight: Array) -> Array:
    return np.asarray(formula(pooled.outcomes(marks, weight[:, None])))


def _shared_macro(formula: Formula, pooled: Ranking, marks: Array, weight: Array) -> Array:
    """Each label's value changes only at its own scores, so the changes are summed."""
    changes, places = [], []
    for first, column in zip(pooled.first.T, marks.T):
        own = rank(-first)
        changes.append(np.diff(_terms(formula(own.outcomes(column, weight)), 1.0), prepend=0))
        places.append(np.append(0, -own.scores))
    at = np.concatenate(places)
    return _mean_of(*(pooled.running(own, at) for own in np.concatenate(changes, 1)))


def _shared_samples(formula: Formula, pooled: Ranking, marks: Array, weight: Array) -> Array:
    """Each record's value changes only at its own scores, so the changes are summed."""
    order, width = pooled.first.argsort(1), marks.shape[1]
    tp, places = (
        np.pad(np.take_along_axis(matrix, order, 1), ((0, 0), (1, 0)))
        for matrix in (marks, pooled.first)
    )
    tp = tp.cumsum(1)
    values = formula(_record_outcomes(tp, np.arange(width + 1), tp[:, -1:], width))
    changes = np.diff(_terms(values, weight[:, None]), prepend=0)
    return _mean_of(*(pooled.running(own, places) for own in changes))


# For each way of averaging, the metric at every candidate for a shared threshold.
SHARED_SWEEPS: dict[str, Callable[[Formula, Ranking, Array, Array], Array]] = {
    "micro": _shared_micro,
    "macro": _shared_macro,
    "samples": _shared_samples,
}


class MicroAverage:
    """A micro average as one label's threshold moves.

    An F-score is a ratio of two sums over the labels, so where no single move helps, no
    combination of moves does.
    """

    def __init__(
        self,
        formula: Formula,
        rankings: list[Ranking],
        chosen: list[int],
        marks: Array,
        weight: Array,
    ) -> None:
        self._formula = formula
        self._candidates = [np.array(r.outcomes(m, weight)) for r, m in zip(rankings, marks.T)]
        self._tables = np.array([table[:, k] for table, k in zip(self._candidates, chosen)])

    def values(self, label: int) -> Array:
        """The average at each of this label's candidates."""
        others = np.delete(self._tables, label, 0).sum(0)
        return np.asarray(self._formula(Outcomes(*(self._candidates[label] + others[:, None]))))

    def move(self, label: int, candidate: int) -> None:
        """Put this label's threshold at a candidate."""
        self._tables[label] = self._candidates[label][:, candidate]


class RecordAverage:
    """A mean over records as one label's threshold moves."""

    def __init__(
        self,
        formula: Formula,
        rankings: list[Ranking],
        chosen: list[int],
        marks: Array,
        weight: Array,
    ) -> None:
        self._formula, self._rankings, self._marks = formula, rankings, marks.T
        self._share, self._n_true = weight / total(weight), total(marks)
        self._predicted = np.array([r.first <= k for r, k in zip(rankings, chosen)])
        self._n_predicted, self._tp = self._predicted.sum(0), (self._predicted & marks.T).sum(0)

    def values(self, label: int) -> Array:
        """The average at each of this label's candidates."""
        tp, n_predicted = self._without(label)
        ranking, width = self._rankings[label], len(self._marks)
        off, on = (
            _terms(self._formula(_record_outcomes(hits, size, self._n_true, width)), self._share)
            for hits, size in ((tp, n_predicted), (tp + self._marks[label], n_predicted + 1))
        )
        return _mean_of(*(total(a) + ranking.running(b - a) for a, b in zip(off, on)))

    def move(self, label: int, candidate: int) -> None:
        """Put this label's threshold at a candidate."""
        tp, n_predicted = self._without(label)
        self._predicted[label] = now = self._rankings[label].first <= candidate
        self._tp, self._n_predicted = tp + (now & self._marks[label]), n_predicted + now

    def _without(self, label: int) -> tuple[Array, Array]:
        predicted = self._predicted[label]
        return self._tp - (predicted & self._marks[label]), self._n_predicted - predicted
