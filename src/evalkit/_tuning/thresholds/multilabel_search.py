"""The best thresholds for several labels per row: one for all, or one each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.arithmetic import at_least, total
from ..._core.counts import Outcomes
from ..._core.finish import Plan
from ..._core.label_rows import MultilabelRows
from ..._core.score_rows import IndicatorRows
from ..._core.sorted_counts import Piece, SortedCounts
from ..._engine.classification import Classification
from ..._inputs.indicators import Indicators
from ..._storage.plain import exact_array
from ..._typing import Array, Numbers
from ..boundaries import boundary, digits_needed, reach
from .goal import Goal

Formula = Callable[[Outcomes], Numbers]


class _Ranking(NamedTuple):
    """Distinct scores, highest first, and the first candidate that predicts each entry positive."""

    scores: Array
    first: Array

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


def _rank(scores: Array) -> _Ranking:
    ascending, position = np.unique(scores, return_inverse=True)
    return _Ranking(ascending[::-1], len(ascending) - position.reshape(scores.shape))


def _record_outcomes(tp: Array, n_predicted: Array, n_true: Numbers, width: int) -> Outcomes:
    return Outcomes(tp, n_predicted - tp, n_true - tp, width - n_predicted - n_true + tp)


class MultilabelSearch:
    """`truth` is a boolean matrix in the shape of `scores`."""

    def __init__(self, goal: Goal, per_label: bool, task: Classification) -> None:
        self.goal, self.per_label = goal, per_label
        rows = task.score_rows(None)
        assert isinstance(rows, IndicatorRows)
        self.truth, self.scores, self.weights = (
            rows.marks(slice(None)),
            rows.scores.values,
            rows.weights,
        )
        self._plans: dict[str, Plan] = {}
        self._rates: dict[str, tuple[Formula, str]] = {}  # each with how it is averaged
        for key, metric in goal.metrics.items():
            plan = task.problem.plan(metric)[0] if metric._plan else None
            formula, average = plan.averaged if plan and plan.averaged else (None, None)
            if plan is None or formula is None or average not in _SHARED:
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

    def fit(self, rows: Array | slice) -> Numbers:
        """The best threshold, or thresholds, on some rows."""
        marks, scores = self.truth[rows], self.scores[rows]
        weight = self.weights.take(rows).of_rows(len(marks))
        marks, scores, weight = (column[weight > 0] for column in (marks, scores, weight))
        if not self.per_label:
            return self._shared(marks, scores, weight)
        rankings = [_rank(column) for column in scores.T]
        formula, average = self._rates[self.goal.key]
        if average == "macro":
            chosen = [self._alone(j, r, marks[:, j], weight) for j, r in enumerate(rankings)]
        else:
            start = at_least(scores, self._shared(marks, scores, weight))
            chosen = [int(r.first[on].max(initial=0)) for r, on in zip(rankings, start.T)]
            ascent = _Pooled if average == "micro" else _PerRecord
            self._ascend(ascent(formula, rankings, chosen, marks, weight), rankings, chosen)
        return exact_array([boundary(r.scores, k) for r, k in zip(rankings, chosen)])

    def fit_with_digits(self, rows: Array | slice) -> tuple[Numbers, int]:
        """The same, and the digits that it takes to print them."""
        threshold, scores = self.fit(rows), self.scores[rows]
        if not isinstance(threshold, np.ndarray):
            return threshold, digits_needed(scores, [threshold])
        each = (digits_needed(column, [own]) for column, own in zip(scores.T, threshold.tolist()))
        return threshold, max(each)

    def predict(self, threshold: Numbers, rows: Array | slice) -> Array:
        """Mark the predicted labels."""
        return reach(self.scores[rows], threshold)

    def score(self, rows: Array | slice, predicted: Array) -> dict[str, float]:
        """Each metric of some rows' predictions."""
        true, chosen = (
            Indicators(np.flatnonzero(m), *m.shape) for m in (self.truth[rows], predicted)
        )
        paired = MultilabelRows(range(true.n_columns), true, chosen, self.weights.take(rows))
        return {key: plan.run(paired) for key, plan in self._plans.items()}

    def _shared(self, marks: Array, scores: Array, weight: Array) -> float:
        pooled = _rank(scores)
        values = {
            key: _SHARED[average](formula, pooled, marks, weight)
            for key, (formula, average) in self._rates.items()
        }
        return boundary(pooled.scores, self.goal.choose(values, pooled.scores[0]))

    def _alone(self, column: int, ranking: _Ranking, marks: Array, weight: Array) -> int:
        outcomes = ranking.outcomes(marks, weight)
        values = {key: np.asarray(formula(outcomes)) for key, (formula, _) in self._rates.items()}
        try:
            return self.goal.choose(values, ranking.scores[0])
        except ValueError as error:
            raise ValueError(f"In column {column} of y_score: {error}") from None

    def _ascend(
        self, state: "_Pooled | _PerRecord", rankings: list[_Ranking], chosen: list[int]
    ) -> None:
        """Move one label's threshold at a time to its best place, until no move helps."""
        key, has_moved = self.goal.key, True
        sign = 1 if self.goal.metrics[key].greater_is_better else -1
        while has_moved:
            has_moved = False
            for label, ranking in enumerate(rankings):
                values = state.values(label)
                best, now = (
                    self.goal.choose({key: values}, ranking.scores[0]),
                    values[chosen[label]],
                )
                if sign * (values[best] - now) > self.goal.slack(key, max(abs(now), values[0])):
                    state.move(label, best)
                    chosen[label], has_moved = best, True


def _shared_micro(formula: Formula, pooled: _Ranking, marks: Array, weight: Array) -> Array:
    return np.asarray(formula(pooled.outcomes(marks, weight[:, None])))


def _shared_macro(formula: Formula, pooled: _Ranking, marks: Array, weight: Array) -> Array:
    """Each label's value changes only at its own scores, so the changes are summed."""
    changes, places = [], []
    for first, column in zip(pooled.first.T, marks.T):
        own = _rank(-first)
        changes.append(np.diff(formula(own.outcomes(column, weight)), prepend=0))
        places.append(np.append(0, -own.scores))
    return pooled.running(np.concatenate(changes), np.concatenate(places)) / len(changes)


def _shared_samples(formula: Formula, pooled: _Ranking, marks: Array, weight: Array) -> Array:
    """Each record's value changes only at its own scores, so the changes are summed."""
    order, width = pooled.first.argsort(1), marks.shape[1]
    tp, places = (
        np.pad(np.take_along_axis(matrix, order, 1), ((0, 0), (1, 0)))
        for matrix in (marks, pooled.first)
    )
    tp = tp.cumsum(1)
    values = formula(_record_outcomes(tp, np.arange(width + 1), tp[:, -1:], width))
    return pooled.running(np.diff(values, prepend=0) * weight[:, None], places) / total(weight)


_SHARED: dict[str, Callable[[Formula, _Ranking, Array, Array], Array]] = {
    "micro": _shared_micro,
    "macro": _shared_macro,
    "samples": _shared_samples,
}


class _Pooled:
    """A micro average as one label's threshold moves.

    An F-score is a ratio of two sums over the labels, so where no one move helps, none does.
    """

    def __init__(
        self,
        formula: Formula,
        rankings: list[_Ranking],
        chosen: list[int],
        marks: Array,
        weight: Array,
    ) -> None:
        self._formula = formula
        self._candidates = [np.array(r.outcomes(m, weight)) for r, m in zip(rankings, marks.T)]
        self._tables = np.array([table[:, k] for table, k in zip(self._candidates, chosen)])

    def values(self, label: int) -> Array:
        others = np.delete(self._tables, label, 0).sum(0)
        return np.asarray(self._formula(Outcomes(*(self._candidates[label] + others[:, None]))))

    def move(self, label: int, candidate: int) -> None:
        self._tables[label] = self._candidates[label][:, candidate]


class _PerRecord:
    """A mean over records as one label's threshold moves."""

    def __init__(
        self,
        formula: Formula,
        rankings: list[_Ranking],
        chosen: list[int],
        marks: Array,
        weight: Array,
    ) -> None:
        self._formula, self._rankings, self._marks = formula, rankings, marks.T
        self._share, self._n_true = weight / total(weight), total(marks)
        self._predicted = np.array([r.first <= k for r, k in zip(rankings, chosen)])
        self._n_predicted, self._tp = self._predicted.sum(0), (self._predicted & marks.T).sum(0)

    def values(self, label: int) -> Array:
        tp, n_predicted = self._without(label)
        off, on = (
            self._formula(_record_outcomes(hits, size, self._n_true, len(self._marks)))
            * self._share
            for hits, size in ((tp, n_predicted), (tp + self._marks[label], n_predicted + 1))
        )
        return total(off) + self._rankings[label].running(on - off)

    def move(self, label: int, candidate: int) -> None:
        tp, n_predicted = self._without(label)
        self._predicted[label] = now = self._rankings[label].first <= candidate
        self._tp, self._n_predicted = tp + (now & self._marks[label]), n_predicted + now

    def _without(self, label: int) -> tuple[Array, Array]:
        predicted = self._predicted[label]
        return self._tp - (predicted & self._marks[label]), self._n_predicted - predicted
