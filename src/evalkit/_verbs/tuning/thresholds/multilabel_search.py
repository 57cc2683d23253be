"""The best thresholds for several labels per row: one for all, or one each.

Candidate k predicts positive at the k highest distinct scores. Either all the labels share the
threshold, or one label's moves while the others stay. A mean leaves out the values that are NaN.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...._base.caching import cached_property
from ...._base.plain import exact_array
from ...._base.typing import Array, Numbers
from ...._core.arithmetic import ratio, total
from ...._core.counts import Outcomes
from ...._core.finish import Plan
from ...._core.label_rows import MultilabelRows
from ...._core.score_rows import IndicatorRows
from ...._core.scores import LinkedScores
from ...._core.sorted_counts import SortedCounts, Stretch
from ...._core.sums import split_undefined
from ...._engine.classification import Classification
from ...._inputs.errors import prefixed
from ...._inputs.indicators import Indicators
from ..boundaries import Placing, boundary, finite, logit_boundary, reach
from .goal import Goal

Formula = Callable[[Outcomes], Numbers]


class RankedScores(NamedTuple):
    """Distinct scores, highest first, and the first candidate that predicts each entry positive."""

    scores: Array
    first: Array

    def of_rows(self, rows: Array | slice) -> "RankedScores":
        """The ranking of some of the rows, without another sort. A slice stands for all."""
        if isinstance(rows, slice):
            return self
        first = self.first.take(rows, 0)
        is_left = np.zeros(len(self.scores) + 1, bool)
        is_left[first] = True
        return RankedScores(self.scores[is_left[1:]], is_left.cumsum().take(first))

    def running(self, changes: Array, first: Array | None = None) -> Array:
        """At each candidate, the sum of the changes that have come about by then."""
        at = self.first if first is None else first
        return np.bincount(at.ravel(), changes.ravel(), len(self.scores) + 1).cumsum()

    def outcomes(self, marks: Array, weight: Array) -> Outcomes:
        positive, negative = (
            np.bincount(self.first.ravel() - 1, (weight * side).ravel()) for side in (marks, ~marks)
        )
        return SortedCounts([Stretch(self.scores, positive, negative)]).outcomes_around(0)


def rank(scores: Array) -> RankedScores:
    """The ranking of one label's scores, or of a whole matrix's together."""
    ascending, position = np.unique(scores, return_inverse=True)
    return RankedScores(ascending[::-1], len(ascending) - position.reshape(scores.shape))


def _record_outcomes(tp: Array, n_predicted: Array, n_true: Numbers, width: int) -> Outcomes:
    return Outcomes(tp, n_predicted - tp, n_true - tp, width - n_predicted - n_true + tp)


def _terms(values: Numbers, weight: Numbers) -> Array:
    """What each value adds to a mean: to its sum, to its weight, and to its number of values."""
    value, is_defined, _ = split_undefined(values)
    return np.stack([value * weight, is_defined * weight, is_defined])


def _mean_of(summed: Array, weight: Array, count: Array) -> Array:
    """Where nothing is left, running sums of weights may hold a trace, but the count is exact."""
    return ratio(summed, weight * (count > 0))


def _shared_micro(formula: Formula, pooled: RankedScores, marks: Array, weight: Array) -> Array:
    return np.asarray(formula(pooled.outcomes(marks, weight[:, None])))


def _shared_macro(formula: Formula, pooled: RankedScores, marks: Array, weight: Array) -> Array:
    """Each label's value changes only at its own scores, so the changes are summed."""
    changes, places = [], []
    for first, column in zip(pooled.first.T, marks.T):
        own = rank(-first)
        changes.append(np.diff(_terms(formula(own.outcomes(column, weight)), 1.0), prepend=0))
        places.append(np.append(0, -own.scores))
    at = np.concatenate(places)
    return _mean_of(*(pooled.running(own, at) for own in np.concatenate(changes, 1)))


def _shared_samples(formula: Formula, pooled: RankedScores, marks: Array, weight: Array) -> Array:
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
SHARED_SWEEPS: dict[str, Callable[[Formula, RankedScores, Array, Array], Array]] = {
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
        rankings: list[RankedScores],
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
        self._tables[label] = self._candidates[label][:, candidate]


class RecordAverage:
    """A mean over records as one label's threshold moves."""

    def __init__(
        self,
        formula: Formula,
        rankings: list[RankedScores],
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
        tp, n_predicted = self._without(label)
        self._predicted[label] = now = self._rankings[label].first <= candidate
        self._tp, self._n_predicted = tp + (now & self._marks[label]), n_predicted + now

    def _without(self, label: int) -> tuple[Array, Array]:
        predicted = self._predicted[label]
        return self._tp - (predicted & self._marks[label]), self._n_predicted - predicted


class MultilabelSearch:
    """Fits and scores thresholds on any rows. `truth` is a boolean matrix shaped like `scores`."""

    def __init__(self, goal: Goal, per_label: bool, task: Classification) -> None:
        self.goal, self.per_label = goal, per_label
        rows = task.score_rows(None)
        assert isinstance(rows, IndicatorRows)
        self.truth = rows.marks(slice(None))
        self.scores, self.weights = rows.scores.values, rows.weights
        self._place: Placing = boundary
        if isinstance(rows.scores, LinkedScores):
            self.scores, self._place = finite(rows.scores.logits), logit_boundary
        self._plans: dict[str, Plan] = {}
        self._rates: dict[str, tuple[Formula, str]] = {}  # each with how it is averaged
        for key, metric in goal.metrics.items():
            plan = task.problem.plan(metric)[0] if metric._plan else None
            formula, average = plan.averaged if plan and plan.averaged else (None, None)
            if plan is None or formula is None or average not in SHARED_SWEEPS:
                raise ValueError(
                    f"Thresholds for multilabel scores cannot be tuned for {key}; use 'macro_f1', "
                    "'micro_f1', 'mean_f1', or another rate or cost with average='macro', 'micro' "
                    "or 'samples' over all labels. For anything else, tune one column at a time."
                )
            self._plans[key], self._rates[key] = plan, (formula, average)
        if per_label and goal.limits and any(mean != "macro" for _, mean in self._rates.values()):
            raise ValueError(
                "With per_label=True each label has to meet at_least and at_most by itself, which "
                "needs macro averages throughout; use those, or one shared threshold."
            )

    @cached_property
    def _pooled(self) -> RankedScores:
        return rank(self.scores)

    @cached_property
    def _rankings(self) -> list[RankedScores]:
        return [rank(column) for column in self.scores.T]

    def fit(self, rows: Array | slice, goal: Goal) -> tuple[Numbers, Array]:
        """The best threshold, or thresholds, on some rows, and the scores that it splits."""
        if self.weights.values is not None and self.weights.has_zero:
            rows = np.arange(len(self.truth))[rows][self.weights.values[rows] > 0]
        marks = self.truth[rows]
        weight = self.weights.take(rows).of_rows(len(marks))
        if not self.per_label:
            return self._shared(goal, rows, marks, weight), self.scores
        rankings = [ranking.of_rows(rows) for ranking in self._rankings]
        formula, average = self._rates[goal.key]
        if average == "macro":
            chosen = [self._alone(goal, j, r, marks[:, j], weight) for j, r in enumerate(rankings)]
        else:  # the labels interact, so climb from the best shared threshold
            start = self.predict(self._shared(goal, rows, marks, weight), rows)
            chosen = [int(r.first[on].max(initial=0)) for r, on in zip(rankings, start.T)]
            ascent = MicroAverage if average == "micro" else RecordAverage
            self._ascend(ascent(formula, rankings, chosen, marks, weight), rankings, chosen)
        thresholds = [self._place(r.scores, k) for r, k in zip(rankings, chosen)]
        return exact_array(thresholds), self.scores

    def predict(self, threshold: Numbers, rows: Array | slice) -> Array:
        """Mark the predicted labels."""
        return reach(self.scores[rows], threshold)

    def score(self, rows: Array | slice, predicted: Array) -> dict[str, float]:
        """Each metric of some rows' predictions."""
        sides = self.truth[rows], predicted
        true, chosen = (Indicators(np.flatnonzero(marks), *marks.shape) for marks in sides)
        paired = MultilabelRows(range(true.n_columns), true, chosen, self.weights.take(rows))
        return {key: plan.run(paired) for key, plan in self._plans.items()}

    def _shared(self, goal: Goal, rows: Array | slice, marks: Array, weight: Array) -> float:
        pooled = self._pooled.of_rows(rows)
        values = {
            key: SHARED_SWEEPS[average](formula, pooled, marks, weight)
            for key, (formula, average) in self._rates.items()
        }
        return self._place(pooled.scores, goal.choose(values, pooled.scores[0]))

    def _alone(
        self, goal: Goal, column: int, ranking: RankedScores, marks: Array, weight: Array
    ) -> int:
        outcomes = ranking.outcomes(marks, weight)
        # A label without positives ties at 0, so that it is never predicted and is left out.
        values = {key: np.nan_to_num(rate(outcomes)) for key, (rate, _) in self._rates.items()}
        try:
            return goal.choose(values, ranking.scores[0])
        except ValueError as error:
            raise prefixed(f"In column {column} of y_score: ", error) from None

    def _ascend(
        self, state: MicroAverage | RecordAverage, rankings: list[RankedScores], chosen: list[int]
    ) -> None:
        """Move one label's threshold at a time to its best place, until no move helps."""
        key, has_moved = self.goal.key, True
        sign = 1 if self.goal.metrics[key].greater_is_better else -1
        while has_moved:
            has_moved = False
            for label, ranking in enumerate(rankings):
                values = state.values(label)
                best = self.goal.choose({key: values}, ranking.scores[0])
                now = values[chosen[label]]
                if sign * (values[best] - now) > self.goal.slack(key, max(abs(now), values[0])):
                    state.move(label, best)
                    chosen[label], has_moved = best, True
