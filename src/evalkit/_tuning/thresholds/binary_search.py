"""The best threshold between two classes."""

from typing import Any

import numpy as np

from ..._blocks import map_items
from ..._core.arithmetic import at_least
from ..._core.finish import Plan
from ..._core.label_rows import LabelRows, ThresholdRows
from ..._core.sorted_counts import SortedCounts
from ..._core.sorting import sort_counts
from ..._inputs.labels import Coded
from ..._inputs.weights import Weights
from ..._registry import Metric, build_plan, options_of
from ..._typing import Array, Label
from ..._warnings import held_back
from ..boundaries import boundary
from ..fitted import as_labels
from .goal import Goal

# Rows times distinct scores, for a function that has to be called at each threshold.
_MOST_WORK = 20_000_000_000


class BinarySearch:
    """`classes` are the negative and the positive label, and `truth` is 1 for a positive row."""

    def __init__(
        self, goal: Goal, classes: list[Label], truth: Array, scores: Array, weights: Weights
    ) -> None:
        self.goal, self.classes = goal, classes
        self.truth, self.scores, self.weights = truth, scores, weights
        self._plans = {
            key: self._plan(metric) for key, metric in goal.metrics.items() if metric._record.plan
        }

    def _plan(self, metric: Metric) -> Plan:
        record, given = metric._record, metric._options
        is_of_one_class = (options_of(record) | given).get("average") == "binary"
        return build_plan(
            record, {"pos_label": self.classes[1]} | given if is_of_one_class else given
        )

    def fit(self, rows: Array | slice) -> Any:
        """The best threshold on some rows."""
        descending, values = self.sweep(rows)
        return boundary(descending, self.goal.choose(values, descending[0]))

    def sweep(self, rows: Array | slice) -> tuple[Array, dict[str, Array]]:
        """The distinct scores, highest first, and each metric above them all and then at each."""
        counts = sort_counts(self.scores[rows], self.truth[rows], self.weights.take(rows))
        descending = np.concatenate([piece.scores for piece in counts.pieces])
        with held_back():
            values = self._from_counts(counts, len(descending))
            for key in self.goal.metrics.keys() - values.keys():
                values[key] = self._by_calls(key, rows, descending)
        return descending, values

    def predict(self, threshold: Any, rows: Array | slice) -> Array:
        """Mark the rows that are predicted positive."""
        return at_least(self.scores[rows], threshold)

    def score(self, rows: Array | slice, predicted: Array) -> dict[str, float]:
        """Each metric of some rows' predictions."""
        true, codes = self.truth[rows], predicted.view(np.uint8)
        ordered = sorted(self.classes)
        if ordered != self.classes:
            true, codes = 1 - true, 1 - codes
        paired = LabelRows(Coded(ordered, true), Coded(ordered, codes), self.weights.take(rows))
        return {
            key: self._plans[key].run(paired)
            if key in self._plans
            else self._call(key, rows, predicted)
            for key in self.goal.metrics
        }

    def _from_counts(self, counts: SortedCounts, n_scores: int) -> dict[str, Array]:
        ordered = sorted(self.classes)
        values = {key: np.empty(n_scores + 1) for key in self._plans}
        starts = np.cumsum([0, *(len(piece.scores) for piece in counts.pieces)])

        def sweep(index: int) -> None:
            outcomes = counts.outcomes_around(index)
            second = outcomes if ordered == self.classes else outcomes.mirrored()
            rows, skip = ThresholdRows(ordered, second, counts.unit), min(index, 1)
            for key, plan in self._plans.items():
                found: Array = plan.run(rows)
                values[key][starts[index] + skip : starts[index + 1] + 1] = found[skip:]

        map_items(sweep, range(len(counts.pieces)), n_scores)
        return values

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
        true, weight = as_labels(self.classes, self.truth[rows]), self.weights.as_given(rows)
        return self.goal.metrics[key](
            true, as_labels(self.classes, predicted), sample_weight=weight
        )
