"""What every task does, and the task of regression."""

from collections.abc import Iterable

import numpy as np

from .._base.caching import cached_property
from .._base.typing import Array, Data
from .._core.column_order import arranged, names_of
from .._core.finish import ColumnNames
from .._core.parts.summaries import CheckedRows
from .._core.score_rows import soft_rows
from .._core.scores import LinkedScores, Scores
from .._core.value_rows import ValueRows, quantile_rows
from .._inputs.containers import as_array
from .._inputs.groups import Grouping
from .._inputs.labels import Coded
from .._inputs.numbers import checked_range
from .._reading.observations import Observations
from .._reading.problem import Problem
from .._registry import Metric


def order_of_quantiles(metrics: Iterable[Metric], names: list[str] | None) -> list[int] | None:
    """The order in which the first metric of quantiles or intervals reads these columns."""
    for metric in metrics:
        if metric._record.reads == "quantiles" and metric._plan and metric._plan.column_order:
            return metric._plan.column_order(ColumnNames(None, names))
    return None


def in_order_of_quantiles(metrics: Iterable[Metric], predicted: Data) -> Data:
    """A table of named quantiles as an array in that order, and anything else as it is."""
    order = order_of_quantiles(metrics, names_of(None, predicted).predicted)
    return predicted if order is None else as_array(predicted, "y_pred")[:, order]


class Task:
    """Observations under a reading. It builds each kind of rows once, and decides nothing."""

    def __init__(self, problem: Problem, observations: Observations) -> None:
        self.problem, self.observations = problem, observations

    def rows(self, key: str) -> CheckedRows:
        """The shared rows that the metric with this key reads."""
        raise NotImplementedError

    def arguments(self, key: str) -> tuple[Data, Data]:
        """Truth and prediction for a function of the user's own, which may change them."""
        _ = self.value_rows  # for its check of the shapes
        return self.numbers()

    def numbers(self) -> tuple[Array, Array]:
        """Checked copies of the truth and the prediction as floats. Their columns may differ."""
        true, predicted = self.observations.true.numbers, self.predicted_numbers()
        checked_range(true, "y_true")
        checked_range(predicted, "y_pred")
        return true.astype(np.float64), predicted.astype(np.float64)

    def predicted_numbers(self) -> Array:
        """What a metric of values reads."""
        return self.observations.predicted.numbers

    @cached_property
    def value_rows(self) -> ValueRows:
        """Both arguments as numbers."""
        seen = self.observations
        return ValueRows(seen.true.numbers, self.predicted_numbers(), seen.weights)

    def true_classes(self) -> Coded | None:
        """Each row's true class, where the task has one."""
        return None

    def groups(self, keys: Data, name: str) -> Grouping:
        """The groups or clusters of the rows, from the argument with this name."""
        return self.observations.groups(keys, name, are_queries=self.problem.task == "ranking")


class Regression(Task):
    """Numbers against numbers."""

    def rows(self, key: str) -> CheckedRows:
        metric, seen = self.problem.metrics[key], self.observations
        if metric.needs == "proba":
            return soft_rows(seen.true.numbers, self._probabilities(), seen.weights)
        if metric._record.reads == "quantiles":
            rows = quantile_rows(seen.true.numbers, seen.predicted.numbers, seen.weights)
        else:
            rows = self.value_rows
        plan, problem = metric._plan, self.problem
        if plan is None or plan.column_order is None or problem.options.has_first_rules:
            return rows
        # Rows that batches have kept are bare, and only the reading remembers their names.
        names = names_of(seen.given[0][1], seen.given[1][1]) if seen.given else problem.columns
        return arranged(plan, rows, names, is_batch=problem.is_of_batch)

    def _probabilities(self) -> Scores:
        predicted, kind = self.observations.predicted, self.problem.options.input
        scores = Scores(predicted.numbers, predicted.name, "score" if kind == "score" else None)
        is_logit = kind == "logit"
        return LinkedScores(scores.values, scores.name, is_softmax=False) if is_logit else scores
