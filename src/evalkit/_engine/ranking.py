"""The rows that the metrics of rankings read."""

from collections.abc import Iterable

import numpy as np

from .._base.caching import cached_property
from .._base.messages import say
from .._base.typing import Data, Label
from .._core.parts.summaries import CheckedRows
from .._core.query_order import tie_starts
from .._core.query_rows import (
    DEEPEST,
    GradeRows,
    LongTable,
    QueryRows,
    class_score_rows,
    has_class_scores,
    list_rows,
    matrix_rows,
)
from .._core.scored_order import rank_scored
from .._inputs.labels import Coded, starts_run
from .._inputs.pairing import NAMES
from .._inputs.queries import align_by_key, is_keyed, without_item
from .._inputs.ragged import as_rows, split_into
from .._inputs.scored_items import has_scored_items
from .._inputs.tied_lists import TiedList
from .._registry import Metric, options_of
from .tasks import Task


def depth_of(metrics: Iterable[Metric]) -> int | None:
    """The greatest cut-off, or None if some metric reads whole rankings."""
    depths: list[int] = []
    for metric in metrics:
        k = (options_of(metric._record) | metric._options)["k"] if metric._plan else None
        if k is None:
            return None
        depths.append(int(k))
    return min(max(depths), DEEPEST)


def _unshared_ties(key: str, where: str = "") -> ValueError:
    template = (
        "{} reads ranked lists, in which tied scores cannot share their places; pass "
        "{ties:first}{} to keep them in the order of their rows."
    )
    return ValueError(say(template, key, where))


class Ranking(Task):
    """Ranked lists against relevant items, or scores against grades.

    The observations have compared the arguments' keys, so here they pair by position.
    """

    def rows(self, key: str) -> CheckedRows:
        metric = self.problem.metrics[key]
        if metric.needs != "ranking":
            if self._has_scores:
                raise ValueError(
                    f"{key} reads matrices of grades and scores; for dicts of item to score, ask "
                    "for a metric at K such as 'ndcg@10'."
                )
            return self._grade_rows
        own = metric._options.get("ignore_label")
        ignored = self.problem.options.ignore_label if own is None else own
        if ignored not in self._by_ignored:
            self._by_ignored[ignored] = self._query_rows(ignored)
        return self._by_ignored[ignored]

    def arguments(self, key: str) -> tuple[Data, Data]:
        """The lists, less any ignored item, or copies of the two matrices."""
        if self.problem.metrics[key].needs != "ranking":
            return self._grade_rows.grades.copy(), self._grade_rows.scores.copy()
        seen, ignored = self.observations, self.problem.options.ignore_label
        if self._has_telling_ties:
            raise _unshared_ties(key, "" if self._has_scores else " to from_table")
        given = seen.true.given, self._ranked if self._has_scores else seen.predicted.given
        true, predicted = (
            own if ignored is None else without_item(own, ignored, side.name)
            for own, side in zip(given, (seen.true, seen.predicted))
        )
        return true, predicted

    @cached_property
    def _lists(self) -> tuple[Data, Data]:
        actual, predicted = self.observations.true.given, self.observations.predicted.given
        if is_keyed(actual) or is_keyed(predicted):
            return align_by_key(actual, predicted, None, as_held=True)[:2]
        return actual, predicted

    @property
    def _has_scores(self) -> bool:
        return has_scored_items(self.observations.predicted.given)

    @cached_property
    def _ranked(self) -> Data:
        """Dicts of item to score as whole ranked lists, keyed as the truth is."""
        true, rows = self.observations.true.given, as_rows(self._lists[1], NAMES[1])
        lists = rank_scored(rows, NAMES[1], DEEPEST, self.problem.options.ties).collections()
        return dict(zip(true, lists)) if is_keyed(true) else lists

    @cached_property
    def _has_telling_ties(self) -> bool:
        """Whether items of different grades share their places."""
        given = self.observations.predicted.given
        if self.observations.predicted.container in ("array", "sparse"):
            return False
        given = self._ranked if self._has_scores else given
        if TiedList not in map(type, given.values() if is_keyed(given) else given):
            return False
        ignored = self.problem.options.ignore_label
        return list_rows(
            *self._lists, DEEPEST, NAMES, ignored, has_doubts=False
        ).hits.are_unsettled()

    @cached_property
    def _by_ignored(self) -> dict[Label | None, QueryRows]:
        return {}

    def _query_rows(self, ignored: Label | None) -> QueryRows:
        """One matching pass, as deep as the deepest metric looks."""
        metrics = self.problem.metrics.values()
        depth = depth_of(m for m in metrics if m._plan and m.needs == "ranking")
        assert depth is not None
        if has_class_scores(*self._lists, NAMES):
            rows = class_score_rows(np.asarray(self._lists[0]), self._lists[1], None, NAMES)
        else:
            has_doubts = not self.problem.options.has_first_rules
            ties = self.problem.options.ties
            rows = list_rows(*self._lists, depth, NAMES, ignored, ties, has_doubts=has_doubts)
        return rows.reweighted(self.observations.weights)

    @cached_property
    def _grade_rows(self) -> GradeRows:
        seen = self.observations
        return matrix_rows(seen.true.given, seen.predicted.given, NAMES).reweighted(seen.weights)


class LongRanking(Task):
    """A grade and a score for each query and item."""

    def rows(self, key: str) -> CheckedRows:
        is_graded = self.problem.metrics[key]._record.reads == "grades"
        return self._table.rows(self.observations.weights, counts_negative=is_graded)

    def arguments(self, key: str) -> tuple[Data, Data]:
        """Each query's grades by item and its ranked items, which are positions in the table."""
        seen, codes, ranked = self.observations, self._queries.codes, self._table.ranked
        grades, scores = seen.true.numbers, seen.predicted.numbers
        is_unsettled = ~tie_starts(codes[ranked], scores[ranked]) & starts_run(grades[ranked])
        if self.problem.options.ties == "average" and is_unsettled.any():
            raise _unshared_ties(key)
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
