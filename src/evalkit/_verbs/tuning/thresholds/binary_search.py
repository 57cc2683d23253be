"""The best threshold between two classes."""

import numpy as np

from ...._base.typing import Array, Numbers
from ...._base.warnings import held_back
from ...._core.arithmetic import at_least
from ...._core.counts import Outcomes
from ...._core.label_rows import ThresholdRows
from ...._core.scores import LinkedScores
from ...._core.sorting import sort_counts
from ...._core.sweep import sweep
from ...._engine.classification import Classification
from ...._inputs.labels import Coded, as_labels
from ..boundaries import Placing, boundary, finite, logit_boundary, reach
from ..class_columns import columns_of
from ..probabilities import logits_of
from .goal import Goal
from .measures import Measures
from .sorted_folds import SortedFolds

# Rows times distinct scores, for a function that has to be called at each threshold.
_MOST_WORK = 20_000_000_000


class BinarySearch:
    """Fits and scores a threshold on any rows.

    `classes` are the negative and the positive label, and `truth` is 1 for a positive row.
    Logits are searched as they are, since their probabilities can round to a tie.
    """

    def __init__(self, goal: Goal, task: Classification) -> None:
        self.columns, self.truth = columns_of(task)
        self.goal, self.classes, seen = goal, self.columns.negative_first(), task.observations
        with seen.numbering_rows():
            self.scores, self.weights = task.score_rows(None).ranked().scores.values, seen.weights
        self.place: Placing = boundary
        if isinstance(given := task.scores(), LinkedScores):
            self.scores, self.place = finite(logits_of(given, self.columns)), logit_boundary
        self.measures = Measures(goal, task)
        self._plans = self.measures.plans

    def fit(self, rows: Array | slice, goal: Goal) -> tuple[float, Array]:
        """The best threshold on some rows, and the scores next to it."""
        descending, values = self.sweep(rows)
        best = goal.choose(values, descending[0])
        return self.place(descending, best), descending[max(best - 1, 0) : best + 1]

    def sort_folds(self, tests: list[Array], scores: list[Array]) -> SortedFolds:
        """Sort the rows that each fold tests, which have these scores."""
        classes = sorted(self.classes)

        def measure(outcomes: Outcomes) -> dict[str, Array]:
            second = outcomes if classes == self.classes else outcomes.mirrored()
            rows = ThresholdRows(classes, second, self.weights.unit)
            with held_back():
                return {key: np.asarray(plan.run(rows)) for key, plan in self._plans.items()}

        folds = [
            (own, self.truth.take(test), self.weights.take(test).values)
            for test, own in zip(tests, scores)
        ]
        return SortedFolds(folds, self.goal, measure)

    def sweep(self, rows: Array | slice) -> tuple[Array, dict[str, Array]]:
        """The distinct scores, highest first, and each metric above them all and then at each."""
        counts = sort_counts(self.scores[rows], self.truth[rows], self.weights.take(rows))
        descending = counts.distinct_scores()
        with held_back():
            values = sweep(self._plans, counts, *self.classes)
            for key in self.goal.metrics.keys() - values.keys():
                values[key] = self._by_calls(key, rows, descending)
        return descending, values

    def predict(self, threshold: Numbers, rows: Array | slice) -> Array:
        """Mark the rows that are predicted positive."""
        return reach(self.scores[rows], threshold)

    def score(self, rows: Array | slice, predicted: Array) -> dict[str, float]:
        """Each metric of some rows' predictions."""
        true, codes = self.truth[rows], predicted.view(np.uint8)
        ordered = sorted(self.classes)
        if ordered != self.classes:
            true, codes = 1 - true, 1 - codes
        return self.measures.of_labels(rows, Coded(ordered, true), Coded(ordered, codes))

    def _by_calls(self, key: str, rows: Array | slice, descending: Array) -> Array:
        scores = self.scores[rows]
        if len(scores) * len(descending) > _MOST_WORK:
            raise ValueError(
                f"{key} is your own function, so it is called once for each of {len(descending):,} "
                f"distinct scores on {len(scores):,} rows, and their product is over the limit of "
                f"{_MOST_WORK:,}. Round y_score, or use a built-in metric or cost()."
            )
        thresholds = (boundary(descending, k) for k in range(len(descending) + 1))
        return np.array([self._call(key, rows, at_least(scores, t)) for t in thresholds])

    def _call(self, key: str, rows: Array | slice, predicted: Array) -> float:
        sides = (as_labels(self.classes, own) for own in (self.truth[rows], predicted))
        return self.measures.call(key, rows, *sides)
