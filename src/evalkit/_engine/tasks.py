"""The rows that each kind of metric reads, for the tasks without classes."""

import numpy as np

from .._caching import cached_property
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.query_rows import GradeRows, QueryRows, grade_rows, query_rows
from .._core.score_rows import AnyScoreRows
from .._core.value_rows import ValueRows
from .._inputs.groups import Grouping
from .._inputs.labels import Coded
from .._problem.observations import Observations
from .._problem.problem import Problem
from .._registry import options_of
from .._typing import Data
from .._warnings import held_back

Rows = LabelRows | MultilabelRows | AnyScoreRows | ValueRows | QueryRows | GradeRows


class Task:
    """Observations under a reading. It builds each kind of rows once, and decides nothing."""

    def __init__(self, problem: Problem, observations: Observations) -> None:
        self.problem, self.observations = problem, observations

    def rows(self, key: str) -> Rows:
        """The shared rows that the metric with this key reads."""
        raise NotImplementedError

    def arguments(self, key: str) -> tuple[Data, Data]:
        """Truth and prediction for a function of the user's own, which may change them."""
        raise NotImplementedError

    def true_classes(self) -> Coded | None:
        """Each row's true class, where the task has one."""
        return None

    def groups(self, keys: Data, name: str) -> Grouping:
        """The groups or clusters of the rows, from the argument with this name."""
        return self.observations.groups(keys, name, are_queries=self.problem.task == "ranking")


class Regression(Task):
    """Numbers against numbers."""

    def rows(self, key: str) -> Rows:
        """The shared rows that the metric with this key reads."""
        return self.value_rows

    def arguments(self, key: str) -> tuple[Data, Data]:
        """Finite floats."""
        return as_floats(self.value_rows)

    @cached_property
    def value_rows(self) -> ValueRows:
        """Both arguments as numbers."""
        seen = self.observations
        return ValueRows(seen.true.numbers, seen.predicted.numbers, seen.weights)


def as_floats(rows: ValueRows) -> tuple[Data, Data]:
    """Checked copies of the truth and the prediction."""
    rows.check_finite()
    return rows.true.astype(np.float64), rows.predicted.astype(np.float64)


class Ranking(Task):
    """Ranked lists against relevant items, or scores against grades."""

    def rows(self, key: str) -> Rows:
        """The shared rows that the metric with this key reads."""
        is_of_lists = self.problem.metrics[key].needs == "ranking"
        return self._query_rows if is_of_lists else self._grade_rows

    def arguments(self, key: str) -> tuple[Data, Data]:
        """Lists as they were given, or copies of the two matrices."""
        if self.problem.metrics[key].needs == "ranking":
            return self.observations.true.given, self.observations.predicted.given
        return self._grade_rows.grades.copy(), self._grade_rows.scores.copy()

    @cached_property
    def _query_rows(self) -> QueryRows:
        """The one matching pass, as deep as the deepest metric looks."""
        seen = self.observations
        depth = max(
            (options_of(metric._record) | metric._options)["k"]
            for metric in self.problem.metrics.values()
            if metric._plan and metric.needs == "ranking"
        )
        with held_back():  # the pairing was checked with the observations
            rows = query_rows(seen.true.given, seen.predicted.given, None, depth)
        return rows.reweighted(seen.weights)

    @cached_property
    def _grade_rows(self) -> GradeRows:
        seen = self.observations
        with held_back():  # the pairing was checked with the observations
            rows = grade_rows(seen.true.given, seen.predicted.given, None)
        return rows.reweighted(seen.weights)
