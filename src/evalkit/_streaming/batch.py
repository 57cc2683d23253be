"""One batch of the caller's data: its form, its checks, and its rows in the forms that are kept."""

import copy
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from .._caching import cached_property
from .._core.arithmetic import at_least
from .._core.score_arguments import arrange
from .._core.score_rows import ClassRows, Scores
from .._engine.classification import Multilabel, check_thresholdable
from .._engine.guess import reads_as_table
from .._engine.jobs import rows_for
from .._engine.observations import Column
from .._engine.tasks import Ranking, Regression, Task
from .._inputs.classes import as_label_list, check_covered, warn_if_columns_disagree
from .._inputs.containers import is_sparse
from .._inputs.groups import as_groups
from .._inputs.indicators import Indicators, canonical_csr, holds_collections
from .._inputs.labels import Coded, encode, in_sorted_order
from .._inputs.numbers import checked_range
from .._inputs.queries import align_by_key, is_keyed
from .._inputs.ragged import as_rows, flatten
from .._inputs.ratings import rating_scale
from .._inputs.weights import UNWEIGHTED
from .._registry import Metric
from .._typing import Array, Data, Label
from .kept_rows import Table, owned
from .seen import Seen, by_highest
from .settings import Form, Settings

# Stand-ins for the scores on either side of 0.5, which an evaluation reads as it would those.
_SIDES = [0.25, 0.75]


class Batch:
    """`known` is the form of the batches before, which settles what this one leaves open."""

    def __init__(
        self,
        settings: Settings,
        known: Form | None,
        y_true: Data,
        y_pred: Data,
        sample_weight: Data,
        by: Data,
        clusters: Data,
    ) -> None:
        self.settings = settings
        request = settings.request(y_true, y_pred, sample_weight)
        n_rows, self._names = request.true.n_rows, None
        self.groups: Coded | None = None
        if by is not None:
            self._names, groups = as_groups(by, "by", y_true, n_rows)
            self.groups = in_sorted_order(groups)  # the one order that every store shares
        self.clusters = (
            None if clusters is None else as_groups(clusters, "clusters", y_true, n_rows)[1]
        )
        if is_keyed(y_true) or is_keyed(y_pred):
            request = settings.request(*align_by_key(y_true, y_pred, sample_weight))
        request.is_part = True
        self.request, self.n_rows, self.weights = request, n_rows, request.weights
        self.is_weightless = self.weights.has_zero and not self.weights.of_rows(n_rows).any()
        if self.is_weightless:  # checked like any other, and then left out of the sums
            request.sample_weight, request.weights = None, UNWEIGHTED
        self.form = self._read_form(known)
        self._score_rows: dict[Any, Any] = {}

    def _read_form(self, known: Form | None) -> Form:
        settings, request = self.settings, self.request
        true, predicted, task = request.true, request.predicted, settings.fixed_task
        if task == "ranking":
            truth = "queries"
        elif task == "regression":
            truth = "values"
        elif not settings.metrics:
            truth = "any"
        elif self._has_lists(known):
            truth = "lists"
        else:
            truth = "indicators" if true.array.ndim == 2 or task == "multilabel" else "labels"
        width = 0
        if truth not in ("queries", "lists") and not (
            truth == "any" and holds_collections(predicted.given)
        ):
            width = (*predicted.array.shape, 0)[1]
        scale = rating_scale(true.given, predicted.given) if settings.has_ratings else None
        is_weighted = settings.design is not None and self.weights.values is not None
        return Form(truth, width, self._names, self.clusters is not None, is_weighted, scale)

    def _has_lists(self, known: Form | None) -> bool:
        request = self.request
        if not holds_collections(request.true.given):
            return False
        if known is not None and known.truth == "lists":
            request.has_label_lists = True
        elif request.has_label_lists and self.settings.task != "multilabel":
            is_table = reads_as_table(request.true, request.predicted)
            request.has_label_lists = not (is_table and request.true.array.ndim == 1)
        return request.has_label_lists

    def may_be_lists(self) -> bool:
        """Whether rows that read as a column, or as [0, 1] and [1, 0], could be lists of labels."""
        if self.form[:2] not in (("labels", 0), ("indicators", 2)) or self.settings.has_scores:
            return False
        columns = self.request.true, self.request.predicted
        if not all(holds_collections(c.given) and not c.is_continuous for c in columns):
            return False
        if not self.form.width:
            return self.settings.task is None
        return all((c.numbers[:, 0] != c.numbers[:, 1]).all() for c in columns)

    @cached_property
    def truth(self) -> Coded:
        """One label a row."""
        true, labels = self.request.true, self.settings.labels
        has_halves = self.settings.has_ratings and not self.settings.has_scores
        truth = encode(true.array, "y_true", fractions=True) if has_halves else true.coded
        if labels is not None:
            check_covered(truth, labels, "y_true")
        return owned(truth)

    @cached_property
    def _labels(self) -> Coded | None:
        """The predictions, if they are or may yet turn out to be labels."""
        settings, predicted = self.settings, self.request.predicted
        if self.form.width or "label" not in settings.needs or settings.threshold is not None:
            return None
        if not predicted.is_continuous:
            labels = predicted.coded
        elif settings.has_ratings and self._are_ratings(predicted.numbers):
            labels = encode(predicted.array, "y_pred", fractions=True)
        else:
            return None
        if settings.labels is not None and (len(settings.labels) > 2 or not predicted.is_numeric):
            check_covered(labels, settings.labels, "y_pred")
        return labels

    def _are_ratings(self, values: Array) -> bool:
        labels = self.settings.labels or self.form.scale
        is_finite = np.isfinite(values).all()
        return bool(is_finite and (np.isin(values, labels) if labels else values % 0.5 == 0).all())

    def seen(self) -> Seen:
        """What this batch shows."""
        keys = [coded and coded.classes[0] for coded in (self.groups, self.clusters)]
        if self.form.truth == "lists":
            assert isinstance(self.reading, Multilabel)
            return Seen(self.form, list(self.reading.label_rows.classes[:1]), [], keys, False)
        if self.form.truth != "labels":
            return Seen(self.form, [], [], keys, False)
        labels = self._labels
        is_scored = not self.form.width and (labels is None or self.settings.has_scores)
        is_scored &= bool(self.settings.needs - {"value"})
        return Seen(
            self.form, self.truth.classes, labels.classes if labels else [], keys, is_scored
        )

    def decisions(self, columns: list[Label] | None) -> Coded:
        """All that metrics of labels need of each prediction: itself, its side, or its column."""
        if self._labels is not None:
            return self._labels
        if "label" not in self.settings.needs:
            return Coded(_SIDES[:1], np.zeros(self.n_rows, np.uint8))
        scores: Scores = self.request.predicted.scores
        if by_highest(self.form, self.settings):
            return encode(scores.values.argmax(axis=1), "y_pred")
        if self.form.width:
            scores = self._arranged(None, None, columns).ranked().scores
        if self.settings.threshold is None:
            check_thresholdable(self.request.predicted.scores)
            sides = _SIDES
        else:
            sides = [0, 1]
        marks = at_least(scores.values, self.request.threshold_in_force).view(np.uint8)
        if 0 < (n_above := np.count_nonzero(marks)) < len(marks):
            return Coded(sides, marks)
        return Coded([sides[bool(n_above)]], np.zeros_like(marks))

    @cached_property
    def reading(self) -> Task:
        """The engine's reading, for the tasks in which no batch can contradict another."""
        request, settings = self.request, self.settings
        if self.form.truth == "queries":
            ranking = Ranking(request)
            ranking.prepare([(m._record, m._options) for m in settings.metrics.values()])
            return ranking
        if self.form.truth in ("values", "labels"):
            return Regression(request) if self.form.truth == "values" else Task(request)
        multilabel = Multilabel(request)
        if settings.has_scores and self.form.truth != "lists":
            multilabel.has_scores = True
        return multilabel

    def rows(self, metric: Metric, columns: list[Label] | None) -> Any:
        """What a metric reduces. Without `columns`, a matrix is arranged anyhow, to be checked."""
        if self.form.truth != "labels" or metric.needs == "value":
            return rows_for(metric, self.reading)
        own = metric._options
        return self._arranged(own.get("pos_label"), own.get("labels"), columns)

    def _arranged(self, pos_label: Label, labels: Data, columns: list[Label] | None) -> Any:
        settings, predicted, weights = self.settings, self.request.predicted, self.request.weights
        key = pos_label, id(labels), columns is None
        if key in self._score_rows:
            return self._score_rows[key]
        listed = settings.labels if labels is None else as_label_list(labels)
        pos_label = settings.pos_label if pos_label is None else pos_label
        if not self.form.width:
            pos_label = 1 if pos_label is None else pos_label
        elif listed is None and (listed := columns) is not None:
            warn_if_columns_disagree(predicted.given, listed, "y_pred")
        if self.form.width and listed is None:
            anyhow = list(range(self.form.width))
            rows: Any = ClassRows(anyhow, self.truth.codes, predicted.scores, weights, 1)
        else:
            rows = arrange(self.truth, predicted.scores, weights, pos_label, listed)
        self._score_rows[key] = rows
        return rows

    def table(self) -> Table:
        """A copy of the rows."""
        request, form = self.request, self.form
        true: Any
        if form.truth == "labels":
            true, predicted = self.truth, _copied(request.predicted, False)
        elif form.truth == "indicators":
            true, predicted = map(_dense, (request.true, request.predicted))
        else:
            are_rows = form.truth != "values"
            true, predicted = (_copied(c, are_rows) for c in (request.true, request.predicted))
        groups, clusters = (coded and owned(coded) for coded in (self.groups, self.clusters))
        return Table(true, predicted, groups, clusters, self.weights.as_given())


def _dense(column: Column) -> Array:
    if column.name == "y_pred" and not is_sparse(column.given):
        return column.scores.values.copy()
    assert isinstance(column.targets, Indicators)
    return column.targets.dense(slice(None)).view(np.int8)


def _copied(column: Column, may_hold_rows: bool) -> Any:
    given = column.given
    if is_sparse(given):
        csr = canonical_csr(given, column.name)
        items, grades = (np.split(part, csr.indptr[1:-1]) for part in (csr.indices, csr.data))
        given = [dict(zip(i.tolist(), g.tolist())) for i, g in zip(items, grades)]
    if may_hold_rows and (
        holds_collections(given) or (column.array.ndim > 1 and not column.is_numeric)
    ):
        rows = as_rows(given, column.name)
        flat = flatten(rows, column.name)
        if len(flat.items):
            encode(flat.items, column.name, fractions=True, lengths=flat.lengths)
        return np.fromiter(map(_copied_row, rows), object, len(rows))
    if not column.is_numeric:
        return owned(column.coded)
    if column.name == "y_true":
        checked_range(column.numbers, column.name)
    return column.scores.values.copy()


def _copied_row(row: Any) -> Any:
    if isinstance(row, (Set, Mapping)):
        return copy.copy(row)
    return row.tolist() if hasattr(row, "tolist") else list(row)
