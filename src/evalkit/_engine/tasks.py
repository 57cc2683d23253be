"""What each task makes of the data: its default metrics, and the rows for each kind of metric."""

from typing import Any

import numpy as np

from .._caching import cached_property
from .._core.query_rows import GradeRows, QueryRows, grade_rows, query_rows
from .._core.value_rows import ValueRows
from .._inputs.labels import Coded
from .._registry import Record, options_of
from .._typing import Data, Label
from .observations import Request


class Task:
    """A reading of the data. What it decided on the way is kept for the report."""

    name = ""

    def __init__(self, request: Request) -> None:
        self.check_options(request)
        self.request = request
        self.pos_label: Label = None
        self.threshold: float | None = None
        self.notes: list[str] = []

    @staticmethod
    def check_options(request: Request) -> None:
        """Refuse the options that this task would ignore. It reads no data."""

    def default_metrics(self) -> list[str]:
        """A sensible set for this data."""
        raise NotImplementedError

    def prepare(self, metrics: list[tuple[Record, dict[str, Any]]]) -> None:
        """Take note of all the metrics before the first is computed."""

    def options(self, record: Record, given: dict[str, Any]) -> dict[str, Any]:
        """The options that the task supplies where a metric's own leave them open."""
        return {}

    def rows(self, record: Record) -> Any:
        """The shared rows that a built-in metric reads."""
        if record.needs != "value":
            raise self.mismatch(record)
        return self.value_rows

    def own_score_rows(self, record: Record, given: dict[str, Any]) -> Any:
        """The rows of a metric that brings its own `pos_label` or `labels`."""
        raise self.mismatch(record)

    def true_classes(self) -> Coded | None:
        """Each row's true class, where the task has one."""
        return None

    def arguments(self, record: Record) -> tuple[Data, Data]:
        """Truth and prediction for a function that is simply called."""
        rows = self.rows(record)
        rows.check_finite()
        return rows.true.astype(np.float64), rows.predicted.astype(np.float64)

    @cached_property
    def value_rows(self) -> ValueRows:
        """Both arguments as numbers."""
        request = self.request
        return ValueRows(request.true.numbers, request.predicted.numbers, request.weights)

    @classmethod
    def mismatch(cls, record: Record) -> ValueError:
        """The error for a metric of another task."""
        return ValueError(
            f"{record.name} is not a metric for {cls.name} data; evaluate it in a call of its "
            "own, or change task=."
        )


class Regression(Task):
    """Numbers against numbers."""

    name = "regression"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        if self.value_rows.n_outputs > 1:
            self.notes.append(f"Outputs: {self.value_rows.n_outputs}")

    @staticmethod
    def check_options(request: Request) -> None:
        """Refuse the options that this task would ignore. It reads no data."""
        request.refuse("regression", "threshold", "pos_label", "labels")

    def default_metrics(self) -> list[str]:
        """A sensible set for this data."""
        return ["rmse", "mae", "median_ae", "r2"]


class Ranking(Task):
    """Ranked lists against relevant items, or scores against grades."""

    name = "ranking"
    _DEFAULT_DEPTH = 10

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._depth = self._DEFAULT_DEPTH

    @staticmethod
    def check_options(request: Request) -> None:
        """Refuse the options that this task would ignore. It reads no data."""
        request.refuse("ranking", "threshold", "pos_label", "labels")

    def default_metrics(self) -> list[str]:
        """A sensible set for this data."""
        k = max(1, self.query_rows.longest_list)
        return [f"{name}@{k}" for name in ("map", "ndcg", "precision", "recall", "mrr", "hit_rate")]

    def prepare(self, metrics: list[tuple[Record, dict[str, Any]]]) -> None:
        """Match once, as deep as the deepest metric looks."""
        self._depth = max(
            (
                options.get("k", options_of(record)["k"])
                for record, options in metrics
                if record.plan and record.needs == "ranking"
            ),
            default=self._depth,
        )

    def rows(self, record: Record) -> QueryRows | GradeRows:
        """The shared rows that a built-in metric reads."""
        if record.needs == "ranking":
            return self.query_rows
        if record.graded:
            return self.grade_rows
        raise self.mismatch(record)

    def arguments(self, record: Record) -> tuple[Data, Data]:
        """Truth and prediction as they were given."""
        if record.needs != "ranking":
            grades, scores, _ = self.grade_rows
            return grades.copy(), scores.copy()
        return self.request.true.given, self.request.predicted.given

    @cached_property
    def query_rows(self) -> QueryRows:
        """The one matching pass."""
        request = self.request
        true, predicted = request.true.given, request.predicted.given
        return query_rows(true, predicted, request.sample_weight, self._depth)

    @cached_property
    def grade_rows(self) -> GradeRows:
        """Both arguments as matrices."""
        request = self.request
        return grade_rows(request.true.given, request.predicted.given, request.sample_weight)
