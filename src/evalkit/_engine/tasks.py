"""What every task does, and the task of regression."""

import numpy as np

from .._caching import cached_property
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.query_rows import GradeRows, QueryRows
from .._core.score_rows import AnyScoreRows
from .._core.value_rows import ValueRows
from .._inputs.groups import Grouping
from .._inputs.labels import Coded
from .._problem.observations import Observations
from .._problem.problem import Problem
from .._typing import Data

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
