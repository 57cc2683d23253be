"""Every fold's best threshold between two classes, with each row sorted once.

The rows of each fold and class are a sorted run, so a binary search of the runs gives every fold's
outcomes at any threshold. A built-in metric only rises or only falls with the true positives, and
likewise with the false ones. Between two thresholds it therefore stays within its values at the
four corners that those counts span, and a coarse grid rules out nearly all the scores.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...._base.typing import Array
from ...._core.arithmetic import sum_after, sum_before
from ...._core.counts import Outcomes
from ...._core.sorting import order_of
from ...._inputs.labels import starts_run
from .goal import Goal

# With fewer rows than this, it is quicker to try every score than to rule some out.
_FEWEST_TO_NARROW = 600
# How much finer each grid is than the last, where that left too many scores.
_FINER = 5
# How many values of a metric may be held at once, if that is more than two for each row.
_ROOM = 1 << 16
MOST_SORTED_FOLDS = 100


class _SortedScores(NamedTuple):
    """Ascending scores and, if they have weights, the weight below each place and from it on."""

    scores: Array
    below: Array | None = None
    above: Array | None = None

    def split(self, places: Array) -> tuple[Array, Array]:
        """The weight from each place on, and below it."""
        if self.above is None or self.below is None:
            return len(self.scores) - places, places
        return self.above[places], self.below[places]


def _run_of(scores: Array, weight: Array | None, is_member: Array) -> _SortedScores:
    rows = (is_member if weight is None else is_member & (weight > 0)).nonzero()[0]
    scores = scores.take(rows)
    if weight is None:
        scores.sort()
        return _SortedScores(scores)
    order = order_of(scores)[0]
    padded = np.pad(weight.take(rows).take(order), 1)
    # Summed from each end, so that nothing cancels.
    return _SortedScores(scores.take(order), padded[:-1].cumsum(), padded[:0:-1].cumsum()[::-1])


def _descending(pieces: list[Array]) -> Array:
    values = np.sort(np.concatenate(pieces))
    distinct: Array = values[starts_run(values)][::-1]
    return distinct


class SortedFolds:
    """The candidates that could be best without each fold, and last, on all the rows.

    `folds` has each fold's scores, truth and weights, and `measure` gives each metric of outcomes.
    """

    def __init__(
        self,
        folds: Sequence[tuple[Array, Array, Array | None]],
        goal: Goal,
        measure: Callable[[Outcomes], dict[str, Array]],
    ) -> None:
        self._goal, self._measure = goal, measure
        self._runs = [
            _run_of(scores, weight, truth == side)
            for scores, truth, weight in folds
            for side in (1, 0)
        ]
        n_rows = sum(len(run.scores) for run in self._runs)
        pieces = [run.scores for run in self._runs]
        grid, step = pieces[0][:0], math.isqrt(n_rows) // 2
        while step > 2 and sum(map(len, pieces)) > _FEWEST_TO_NARROW + _FINER * len(grid):
            grid = _descending([grid, *(piece[::step] for piece in pieces)])
            pieces, step = self._narrowed(grid), step // _FINER
        self._scores = _descending(pieces)
        self._values: dict[str, Array] | None = None
        if (len(folds) + 1) * len(self._scores) <= max(2 * n_rows, _ROOM):
            self._places = self._places_of(self._scores)
            self._values = self._measured(self._outcomes(self._places))

    def best(self, fold: int) -> tuple[Array, int] | None:
        """The training scores next to a fold's best threshold, and how many of them reach it.

        None leaves the fold to a search of every score: too many tie, or none meets the goal.
        """
        runs = enumerate(run.scores for run in self._runs)
        trained = [(at, scores) for at, scores in runs if at // 2 != fold and len(scores)]
        if self._values is None or not trained:
            return None
        highest = max(scores[-1] for _, scores in trained)
        try:
            # A score of the fold's own ties with the candidate before it, and so is never chosen.
            best = self._goal.choose({key: v[fold] for key, v in self._values.items()}, highest)
        except ValueError:
            return None
        places = self._places[:, best].tolist()
        near = [self._scores[best - 1]] if best else []
        if lower := [scores[places[at] - 1] for at, scores in trained if places[at]]:
            near.append(max(lower))
        return np.array(near, self._scores.dtype), min(best, 1)

    def _places_of(self, descending: Array) -> Array:
        """How many of each run's scores miss a threshold above all, and then one at each score."""
        places = np.empty((len(self._runs), len(descending) + 1), np.intp)
        ascending = np.ascontiguousarray(descending[::-1])
        for own, run in zip(places, self._runs):
            own[0], own[:0:-1] = len(run.scores), run.scores.searchsorted(ascending)
        return places

    def _outcomes(self, places: Array) -> Array:
        """The four outcomes, by fold and by threshold, on the rows of the other folds."""
        n_folds, size = len(self._runs) // 2, places.shape[1]
        own: Array = np.zeros((2, 2, n_folds + 1, size))  # the last fold is empty
        for at, (run, its_places) in enumerate(zip(self._runs, places)):
            own[:, at % 2, at // 2] = run.split(its_places)
        own = own.reshape(4, n_folds + 1, size)
        if self._runs[0].above is None:
            others: Array = own.sum(1, keepdims=True) - own
            return others
        by_fold = own.swapaxes(1, 2)
        return np.swapaxes(sum_before(by_fold) + sum_after(by_fold), 1, 2)

    def _measured(self, outcomes: Array) -> dict[str, Array]:
        found = self._measure(Outcomes(*outcomes.reshape(4, -1)))
        return {key: values.reshape(outcomes.shape[1:]) for key, values in found.items()}

    def _narrowed(self, grid: Array) -> list[Array]:
        """Each run's scores in the stretches of a grid where some fold's best may lie."""
        places = self._places_of(grid)
        outcomes = self._outcomes(places)
        start, end = outcomes[..., :-1], outcomes[..., 1:]
        is_of_positives = np.array([True, False, True, False])[:, None, None]
        mixed = np.where(is_of_positives, end, start), np.where(is_of_positives, start, end)
        corners = self._measured(np.stack([start, end, *mixed], 1))
        # A rate can be undefined or leap where an outcome is 0, and the corners then bound nothing.
        is_unbounded = ((start == 0) != (end == 0)).any(0)
        predicts_some = end[0] + end[1] > 0  # "never" is no candidate beside infinite scores
        reached = {key: np.where(predicts_some, v[1], np.nan) for key, v in corners.items()}
        is_open = (is_unbounded | self._goal.may_hold_best(corners, reached)).any(0)[::-1]
        sizes = np.diff(places[:, ::-1])
        return [run.scores[is_open.repeat(own)] for run, own in zip(self._runs, sizes)]
