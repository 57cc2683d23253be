"""A goal's metrics of one label a row, on any of the rows."""

from ...._base.typing import Array, Label
from ...._core.label_rows import LabelRows
from ...._engine.classification import Classification
from ...._engine.row_options import options_at, per_row_options
from ...._inputs.labels import Coded, as_labels
from .goal import Goal


class Measures:
    """`plans` has those of the built-in metrics. The user's own functions are called."""

    def __init__(self, goal: Goal, task: Classification) -> None:
        seen, self._metrics = task.observations, goal.metrics
        self.plans = {key: task.problem.plan(m)[0] for key, m in goal.metrics.items() if m._plan}
        self.are_built_in, self._weights = len(self.plans) == len(goal.metrics), seen.weights
        self._per_row = {
            key: options_at(per_row_options(metric, seen.n_given, seen.beside), seen.positions)
            for key, metric in goal.metrics.items()
        }

    def of_labels(
        self, rows: Array | slice, true: Coded, predicted: Coded, ignored: Label | None = None
    ) -> dict[str, float]:
        """Each metric of some rows' labels, which are coded in sorted order."""
        paired = LabelRows(true, predicted, self._weights.take(rows), ignored=ignored)
        return {
            key: self.plans[key].run(paired)
            if key in self.plans
            else self.call(key, rows, as_labels(*true), as_labels(*predicted))
            for key in self._metrics
        }

    def call(self, key: str, rows: Array | slice, true: Array, predicted: Array) -> float:
        """A function of the user's own on some rows' labels."""
        metric, positions = self._metrics[key], None if isinstance(rows, slice) else rows
        options = metric._options | options_at(self._per_row[key], positions)
        return metric._call(true, predicted, self._weights.as_given(rows), options)
