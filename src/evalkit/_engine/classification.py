"""The rows that each kind of metric reads, for the tasks with classes."""

from typing import Literal

import numpy as np

from .._base.caching import cached_property
from .._base.typing import Array, Data, Label
from .._core.arithmetic import at_least
from .._core.label_arguments import combine
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.parts.summaries import CheckedRows
from .._core.query_rows import QueryRows, class_queries
from .._core.score_arguments import one_class_rows, refuse_pos_label
from .._core.score_rows import AnyScoreRows, BinaryRows, ClassRows, IndicatorRows
from .._core.scores import Kind, LinkedScores, Scores, below_highest
from .._inputs.categories import encode_column
from .._inputs.classes import check_covered, codes_among, mark_class
from .._inputs.column_names import title_of
from .._inputs.indicators import Indicators, as_indicators, from_label_lists, refuse_padded_lists
from .._inputs.labels import Coded, encode, from_choices, positions, renumbered
from .._inputs.ratings import nearest_ratings
from .._reading.observations import Observations
from .._reading.options import Options
from .._reading.problem import Problem, ScoreClasses
from .._reading.score_classes import has_own_option
from .._registry import Metric
from .tasks import Task

# Logits are read as probabilities, or as margins, which keep apart what those round to 0 or 1.
View = Literal["as given", "probabilities", "margins"]


class Classification(Task):
    """What data with one label per row and with several have in common."""

    def __init__(self, problem: Problem, observations: Observations) -> None:
        super().__init__(problem, observations)
        self._scores: dict[View, Scores] = {}
        self._score_rows: dict[tuple[View, str | None], AnyScoreRows] = {}

    def rows(self, key: str) -> CheckedRows:
        metric = self.problem.metrics[key]
        if metric.needs == "label":
            return self.label_rows
        if metric.needs == "value":
            return self.value_rows
        return self.score_rows(key, self._view_for(metric))

    def score_rows(self, key: str | None, view: View = "probabilities") -> AnyScoreRows:
        """The scores by class, as the task or the metric with this key assigns them."""
        view = view if self.problem.prediction == "logit" else "as given"
        own = key if key in self.problem.own_scores else None
        if (view, own) not in self._score_rows:
            self._score_rows[view, own] = self._arranged(
                self.scores(view), self.problem.scores_of(own)
            )
        return self._score_rows[view, own]

    def scores(self, view: View = "probabilities") -> Scores:
        """The predictions as scores. Only logits differ from one view to another."""
        problem, predicted = self.problem, self.observations.predicted
        view = view if problem.prediction == "logit" else "as given"
        if view in self._scores:
            return self._scores[view]
        values, name = predicted.numbers, predicted.name
        is_softmax = problem.has_one_label and values.ndim == 2
        if view == "probabilities":
            scores: Scores = LinkedScores(values, name, is_softmax=is_softmax)
        elif view == "margins" and is_softmax and problem.width == 2:
            shifted = below_highest(values, name)
            scores = Scores(shifted - shifted[:, ::-1], name, "score")
        elif view == "margins":
            scores = predicted.scores.as_kind("score")
        else:
            scores = predicted.scores.as_kind(self._kind_of_scores())
        self._scores[view] = scores
        return scores

    def _kind_of_scores(self) -> Kind | None:
        problem, declared = self.problem, self.problem.options.input
        if problem.options.has_first_rules and problem.width:
            return "unchecked"
        if declared == "score" or declared == "proba":
            return declared
        # Two columns that show no scale are refused by their facts, once enough rows have come.
        return "score" if problem.prediction == "score" and problem.width == 2 else None

    def _view_for(self, metric: Metric) -> View:
        if metric.needs == "proba":
            return "probabilities"
        # Among many classes, two rows rank by their probabilities and not by one column's logits.
        is_one_of_many = self.problem.has_one_label and self.problem.width > 2
        return "probabilities" if metric._record.compares_rows and is_one_of_many else "margins"

    def _arranged(self, scores: Scores, classes: ScoreClasses) -> AnyScoreRows:
        raise NotImplementedError

    @cached_property
    def label_rows(self) -> LabelRows | MultilabelRows:
        """True and predicted labels."""
        raise NotImplementedError

    def predicted_numbers(self) -> Array:
        """What a metric of values reads, with logits as probabilities."""
        is_logit = self.problem.prediction == "logit"
        return self.scores().values if is_logit else self.observations.predicted.numbers

    def _checked_scores(self, key: str) -> AnyScoreRows:
        metric = self.problem.metrics[key]
        rows = self.score_rows(key, self._view_for(metric))
        if metric.needs == "proba":
            rows.scores.require_unit_range()
        return rows


class OneLabel(Classification):
    """Binary and multiclass data."""

    def rows(self, key: str) -> CheckedRows:
        problem, plan = self.problem, self.problem.metrics[key]._plan
        ignores = problem.task == "binary" and problem.options.ignore_label is not None
        if ignores and plan and plan.rate and plan.rate.counts_true_negatives:
            return self._rows_without_no_class
        if problem.metrics[key].needs == "ranking":
            return self._query_rows
        return super().rows(key)

    @cached_property
    def _query_rows(self) -> QueryRows:
        rows = self.score_rows(None, "margins")
        assert isinstance(rows, ClassRows)
        return class_queries(rows)

    def arguments(self, key: str) -> tuple[Data, Data]:
        """The caller's own labels; with binary scores, 1 for positive and 0 for negative."""
        needs, true = self.problem.metrics[key].needs, self.observations.true
        if needs == "value":
            return super().arguments(key)
        if needs == "label":
            rows = self.label_rows
            own, dtype = np.array(rows.classes), true.array.dtype
            own = own.astype(dtype) if dtype.kind in "iuf" and own.dtype.kind == "b" else own
            return own[rows.true], own[rows.predicted]
        scored = self._checked_scores(key)
        if self.problem.task == "multiclass":
            return true.array.copy(), self._in_expected_order(scored).copy()
        ranked = scored.ranked()
        assert isinstance(ranked, BinaryRows)
        return ranked.is_positive.astype(np.int64), ranked.scores.values.copy()

    def _in_expected_order(self, rows: AnyScoreRows) -> Array:
        """A function gets no names, so its columns are as they would be read without any."""
        expected = self.expected_columns()
        if not isinstance(rows, ClassRows) or expected in (None, rows.classes):
            return rows.scores.values
        return rows.scores.values[:, positions(expected or [], rows.classes)]

    def expected_columns(self) -> list[Label] | None:
        """The classes of the columns, in the order that a matrix without names would have."""
        columns, options = self.problem.scores.columns, self.problem.options
        if columns is None or options.has_first_rules:
            return columns
        listed = options.source.classes or options.labels or self.observations.one_hot_classes
        scored = set(columns)
        return [label for label in listed if label in scored] if listed else sorted(columns)

    def true_classes(self) -> Coded:
        return self.observations.true.coded

    def _arranged(self, scores: Scores, classes: ScoreClasses) -> AnyScoreRows:
        true, weights = self.observations.true, self.observations.weights
        columns, positive = classes.columns, classes.positive
        if not self.problem.width:
            assert positive is not None
            scores = _reversed(scores) if classes.is_reversed else scores
            names = self.problem.options.class_names
            return one_class_rows(true.coded, scores, weights, positive, self.title, names)
        assert columns is not None
        ignored = self.problem.options.ignore_label
        return ClassRows(
            columns,
            _column_codes(true.coded, columns, true.name),
            scores,
            weights,
            columns.index(positive) if positive is not None and len(columns) == 2 else 0,
            columns.index(ignored) if ignored is not None and ignored in columns else None,
        )

    @property
    def title(self) -> str | None:
        """The name of a single column of scores, where it may speak of a class."""
        given, options = self.observations.given, self.problem.options
        is_known = options.has_first_rules or options.source.scores_greater_class
        return None if is_known or not given else title_of(given[1][1])

    def choose(self) -> Array:
        """For each row, the position among `Problem.choices` that the rule gives its scores."""
        problem = self.problem
        if problem.rule == "highest":
            scores = self.scores("margins")
            choices: Array = scores.values.argmax(axis=1)
            return choices
        if problem.threshold is None:  # the greater of two scores
            columns, positive, _ = problem.scores
            assert columns is not None
            assert positive is not None
            values, at = self.scores("margins").values, columns.index(positive)
            if problem.options.threshold is None:  # the first of equals, as among more classes
                is_positive: Array = values.argmax(axis=1) == at
            else:
                is_positive = values[:, at] >= values[:, 1 - at]
            return is_positive.view(np.uint8)
        is_arranged = problem.width or self.title is not None
        scores = self.score_rows(None).ranked().scores if is_arranged else self.scores()
        return at_least(scores.values, problem.threshold).view(np.uint8)

    def predicted_labels(self) -> Coded:
        """The predictions as labels, by the rule."""
        problem, predicted = self.problem, self.observations.predicted
        if problem.rule in ("threshold", "highest"):
            return from_choices(self.choose(), problem.choices())
        if problem.rule == "nearest":
            assert problem.classes is not None
            ratings = nearest_ratings(predicted.numbers, problem.classes, problem.scale is not None)
            return encode(ratings, predicted.name, fractions=True)
        if problem.demands.ratings and predicted.has_fractions:
            return encode_column(predicted.column, predicted.name, fractions=True)
        return predicted.coded

    @cached_property
    def label_rows(self) -> LabelRows:
        seen, options = self.observations, self.problem.options
        predicted, ignored = self.predicted_labels(), options.ignore_label
        if options.labels is not None:
            check_predicted(predicted, options, seen.predicted.name)
        if self.problem.rule == "threshold" or self.problem.threshold is not None:
            ignored = None  # both sides of a threshold are classes
        names = seen.true.name, seen.predicted.name
        return LabelRows(seen.true.coded, predicted, seen.weights, names, ignored)

    @cached_property
    def _rows_without_no_class(self) -> LabelRows:
        """Predicting the ignored label is a miss, so it must not count as a true negative."""
        rows = self.label_rows
        if rows.no_class is None or len(pair := self.problem.classes or []) < 2:
            return rows
        is_second = mark_class(rows.truth, pair[1]) != 0
        predicted = mark_class(Coded(rows.classes, rows.predicted), pair[1]) != 0
        choices = np.where(rows.predicted == rows.no_class, ~is_second, predicted)
        return LabelRows(rows.truth, from_choices(choices, pair), rows.weights)


def check_predicted(predicted: Coded, options: Options, name: str) -> None:
    """Refuse a predicted label that `labels` lacks. The ignored label need not be listed."""
    assert options.labels is not None
    assert options.known_classes is not None
    ignored = options.ignore_label
    if any(label not in options.known_classes and label != ignored for label in predicted.classes):
        allowed = options.labels if ignored is None else [*options.labels, ignored]
        check_covered(predicted, list(dict.fromkeys(allowed)), name)


def _column_codes(truth: Coded, columns: list[Label], name: str) -> Array:
    """Where class k is column k, as in a vocabulary, the columns need no index."""
    seen, width = truth.classes, len(columns)
    if len(seen) < width and all(
        type(k) is int and 0 <= k < width and columns[k] == k for k in seen
    ):
        return renumbered(truth.codes, np.array(seen), width)
    return codes_among(truth, columns, name)


def _reversed(scores: Scores) -> Scores:
    """The other class's scores. Probabilities turn about one half, and any others about zero."""
    if isinstance(scores, LinkedScores):
        return LinkedScores(-scores.logits, scores.name, is_softmax=False)
    values = scores.floats(slice(None))
    return Scores(1 - values if scores.are_probabilities() else -values, scores.name, scores.kind)


class Multilabel(Classification):
    """Any number of labels per row."""

    def rows(self, key: str) -> CheckedRows:
        metric = self.problem.metrics[key]
        if metric._record.reads_class_scores:
            refuse_pos_label(metric._options.get("pos_label"), "multilabel")
        return super().rows(key)

    def arguments(self, key: str) -> tuple[Data, Data]:
        """Labels as they were given, or the truth's matrix beside marks or scores."""
        needs, seen = self.problem.metrics[key].needs, self.observations
        if needs == "value":
            return super().arguments(key)
        if needs == "label" and self.problem.rule == "given":
            _ = self.label_rows  # for its checks
            return seen.true.given, seen.predicted.given
        true = (seen.true.given if seen.true.container == "sparse" else seen.true.array).copy()
        if needs == "label":
            return true, self._marks()
        return true, self._checked_scores(key).scores.values.copy()

    def _arranged(self, scores: Scores, classes: ScoreClasses) -> AnyScoreRows:
        truth = self.observations.true.targets
        assert isinstance(truth, Indicators)
        return IndicatorRows(truth, scores, self.observations.weights, range(truth.n_columns))

    def _marks(self) -> Array:
        assert self.problem.threshold is not None
        return at_least(self.scores().values, self.problem.threshold)

    @cached_property
    def label_rows(self) -> LabelRows | MultilabelRows:
        true, predicted = self.observations.true, self.observations.predicted
        weights = self.observations.weights
        if self.problem.has_lists:
            classes, *sides = from_label_lists(true.given, predicted.given)
            options, metrics = self.problem.options, self.problem.metrics.values()
            are_listed = options.labels or all(has_own_option(m, "labels") for m in metrics)
            if not (are_listed or options.has_first_rules):
                refuse_padded_lists(classes)
            return MultilabelRows(classes, sides[0], sides[1], weights, "lists")
        # A sparse batch holds labels even among batches of scores.
        if self.problem.rule == "given" or predicted.container == "sparse" or not predicted.width:
            return combine(true.targets, predicted.targets, weights)
        return combine(true.targets, as_indicators(self._marks(), predicted.name), weights)
