"""The rows that the metrics of rankings read."""

from collections.abc import Iterable

import numpy as np

from .._caching import cached_property
from .._core.long_rows import LongTable
from .._core.query_order import tie_starts
from .._core.query_rows import DEEPEST, GradeRows, QueryRows, grade_rows, query_rows
from .._inputs.labels import Coded, starts_run
from .._inputs.pairing import NAMES
from .._inputs.ragged import split_into
from .._registry import Metric, options_of
from .._typing import Data
from .._warnings import held_back
from .tasks import Rows, Task


def depth_of(metrics: Iterable[Metric]) -> int | None:
    """The greatest cut-off, or None if some metric reads whole rankings."""
    depths: list[int] = []
    for metric in metrics:
        k = (options_of(metric._record) | metric._options)["k"] if metric._plan else None
        if k is None:
            return None
        depths.append(int(k))
    return min(max(depths), DEEPEST)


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
        metrics = self.problem.metrics.values()
        depth = depth_of(m for m in metrics if m._plan and m.needs == "ranking")
        assert depth is not None
        with held_back():  # the pairing was checked with the observations
            rows = query_rows(seen.true.given, seen.predicted.given, None, depth, NAMES)
        return rows.reweighted(seen.weights)

    @cached_property
    def _grade_rows(self) -> GradeRows:
        seen = self.observations
        with held_back():  # the pairing was checked with the observations
            rows = grade_rows(seen.true.given, seen.predicted.given, None)
        return rows.reweighted(seen.weights)


class LongRanking(Task):
    """A grade and a score for each query and item."""

    def rows(self, key: str) -> Rows:
        """The shared rows that the metric with this key reads."""
        is_graded = self.problem.metrics[key]._record.graded
        return self._table.rows(self.observations.weights, counts_negative=is_graded)

    def arguments(self, key: str) -> tuple[Data, Data]:
        """Each query's grades by item and its ranked items, which are positions in the table."""
        seen, codes, ranked = self.observations, self._queries.codes, self._table.ranked
        grades, scores = seen.true.numbers, seen.predicted.numbers
        is_unsettled = ~tie_starts(codes[ranked], scores[ranked]) & starts_run(grades[ranked])
        if self.problem.options.ties == "average" and is_unsettled.any():
            raise ValueError(
                f"{key} reads ranked lists, in which tied scores cannot share their places; pass "
                "ties='first' to keep them in the order of their rows."
            )
        items = np.arange(len(codes)) if seen.kept is None else seen.kept
        relevant = np.flatnonzero(grades > 0)
        relevant = relevant[codes[relevant].argsort(kind="stable")]
        n_relevant = np.bincount(codes[relevant], minlength=seen.n_rows)
        pairs = (split_into(n_relevant, column[relevant]) for column in (items, grades))
        lists = split_into(np.bincount(codes[ranked], minlength=seen.n_rows), items[ranked])
        return list(map(dict, map(zip, *pairs))), lists

    @property
    def _queries(self) -> Coded:
        assert self.observations.queries is not None
        return self.observations.queries

    @cached_property
    def _table(self) -> LongTable:
        return LongTable(
            self._queries,
            self.observations.true.numbers,
            self.observations.predicted.numbers,
            depth_of(self.problem.metrics.values()),
            shares_ties=self.problem.options.ties == "average",
        )
