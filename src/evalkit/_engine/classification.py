"""The three classification tasks, and how each turns scores into labels."""

from typing import Any

import numpy as np

from .._caching import cached_property
from .._core.arithmetic import at_least
from .._core.label_arguments import combine, label_list_rows
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.score_arguments import arrange
from .._core.score_rows import AnyScoreRows, BinaryRows, ClassRows, Scores
from .._inputs.classes import (
    as_label_list,
    check_covered,
    check_pos_label,
    mark_class,
    positive_class,
    standard_pair,
    warn_if_columns_disagree,
)
from .._inputs.containers import is_sparse
from .._inputs.errors import listing
from .._inputs.indicators import as_indicators, non_indicators
from .._inputs.labels import Coded, check_comparable, encode, in_sorted_order
from .._inputs.ratings import as_ratings, rating_scale
from .._registry import Record, options_of
from .._typing import Array, Data, Label
from .observations import Request
from .tasks import Task

ONE_VS_REST = {"multi_class": "ovr", "average": "macro"}
HIGHEST_NOTE = "Predicted class: the one with the highest score"


def averaged_options(record: Record, labels: list[Label] | None) -> dict[str, Any]:
    """The options for a metric on data that has no one positive class."""
    known = options_of(record)
    supplied: dict[str, Any] = {"average": "macro"} if known.get("average") == "binary" else {}
    if record.needs == "label" and "labels" in known and labels is not None:
        supplied["labels"] = labels
    return supplied


def check_thresholdable(scores: Scores) -> None:
    """Refuse scores to which the default threshold does not apply."""
    if not scores.are_probabilities():
        raise ValueError(
            f"y_pred holds scores from {scores.low:.4g} to {scores.high:.4g}, which are not "
            "probabilities, so a metric of labels needs threshold= (0 for decision values)."
        )


def threshold_note(threshold: float) -> str:
    """A line for a report."""
    return f"Threshold: positive where score >= {threshold}"


class Classification(Task):
    """What the three share. `has_scores` tells whether `y_pred` holds scores or labels."""

    has_scores: bool

    def options(self, record: Record, given: dict[str, Any]) -> dict[str, Any]:
        """Macro averages for what would otherwise need one positive class, and `labels`."""
        supplied = averaged_options(record, self.request.labels)
        if self.name == "binary":
            supplied.pop("average", None)
        if record.name == "qwk" and "labels" not in supplied | given:
            supplied["labels"] = rating_scale(self.request.true.given, self.request.predicted.given)
        return supplied

    def rows(self, record: Record) -> Any:
        """The shared rows that a built-in metric reads."""
        if record.needs == "label":
            return self.label_rows
        if record.needs not in ("score", "proba") or record.graded:
            return super().rows(record)
        if not self.has_scores:
            raise ValueError(
                f"{record.name} needs scores or probabilities, which y_pred does not hold for this "
                f"{self.name} data; pass the output of predict_proba, with one column per class."
            )
        return self.score_rows

    def arguments(self, record: Record) -> tuple[Data, Data]:
        """The caller's own labels; with one column of scores, 1 for positive and 0 for negative."""
        rows, true = self.rows(record), self.request.true
        if isinstance(rows, LabelRows):
            own, dtype = np.array(rows.classes), true.array.dtype
            own = own.astype(dtype) if dtype.kind in "iuf" and own.dtype.kind == "b" else own
            return own[rows.true], own[rows.predicted]
        if isinstance(rows, MultilabelRows):
            if self.has_scores:
                return true.array.copy(), self.reach_threshold(self.request.predicted.scores)
            return true.given, self.request.predicted.given
        if record.needs == "value":
            return super().arguments(record)
        if record.needs == "proba":
            rows.scores.require_probabilities()
        if self.name == "binary":
            return rows.ranked().is_positive.astype(np.int64), rows.ranked().scores.values.copy()
        return true.array.copy(), rows.scores.values.copy()

    @cached_property
    def score_rows(self) -> AnyScoreRows:
        """The scores, arranged by class."""
        return self._arrange(None, self.request.labels)

    def own_score_rows(self, record: Record, given: dict[str, Any]) -> AnyScoreRows:
        """The scores, arranged by the metric's own options and otherwise by the task's."""
        labels = given.get("labels")
        listed = self.request.labels if labels is None else as_label_list(labels)
        return self._arrange(given.get("pos_label"), listed)

    def _arrange(self, pos_label: Label, labels: list[Label] | None) -> AnyScoreRows:
        if pos_label is None:
            self.settle_positive_class()
            pos_label = self.pos_label
        request = self.request
        truth, scores = request.true.targets, request.predicted.scores
        rows = arrange(truth, scores, request.weights, pos_label, labels)
        if labels is None and isinstance(rows, ClassRows):
            warn_if_columns_disagree(request.predicted.given, rows.classes, "y_pred")
        return rows

    def true_classes(self) -> Coded | None:
        """Each row's true class, unless there are several or they are half-step ratings."""
        true = self.request.true
        if self.name == "multilabel" or true.is_continuous:
            return None
        return true.coded

    @cached_property
    def label_rows(self) -> LabelRows | MultilabelRows:
        """True and predicted labels."""
        return self.pair_labels(self.request.true.targets, self.predicted_labels())

    def pair_labels(self, truth: Any, prediction: Any) -> LabelRows | MultilabelRows:
        """Pair them, refusing any label outside `labels`."""
        for column, name in ((truth, "y_true"), (prediction, "y_pred")):
            if self.request.labels is not None and isinstance(column, Coded):
                check_covered(column, self.request.labels, name)
        return combine(truth, prediction, self.request.weights)

    def predicted_labels(self) -> Any:
        """`y_pred` as labels or indicators."""
        raise NotImplementedError

    def settle_positive_class(self) -> None:
        """Fix the positive class, where the task has one."""

    def can_threshold(self) -> bool:
        """Whether there is a threshold, given or implied by scores within [0, 1]."""
        request = self.request
        return request.threshold is not None or request.predicted.scores.are_probabilities()

    def reach_threshold(self, scores: Scores) -> Array:
        """Mark the scores at or above the threshold."""
        if self.request.threshold is None:
            check_thresholdable(self.request.predicted.scores)
        if self.threshold is None:
            self.threshold = self.request.threshold_in_force
            self.notes.append(threshold_note(self.threshold))
        return at_least(scores.values, self.threshold)


def _from_choices(choices: Array, classes: list[Label]) -> Coded:
    """Labels from positions in `classes`, coded over those that occur."""
    used, codes = encode(choices, "y_pred")
    return in_sorted_order(Coded([classes[position] for position in used], codes))


class Binary(Classification):
    """Two classes, one of them positive."""

    name = "binary"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        true, predicted = request.true, request.predicted
        self.classes = sorted(request.labels or true.classes)
        self.has_scores = self._holds_scores()
        if not self.has_scores:
            check_comparable(self.classes, predicted.classes, ("y_true", "y_pred"))
            self.classes = sorted(dict.fromkeys(self.classes + predicted.classes))
        if len(self.classes) > 2 or predicted.array.shape[1:] > (2,):
            raise ValueError(
                f"Binary data has two classes, but the labels seen are {listing(self.classes)} and "
                f"y_pred has shape {predicted.array.shape}; pass labels or one column per class, "
                "with task='multiclass'."
            )
        if request.pos_label is not None or standard_pair(self.classes):
            self.settle_positive_class()

    def _holds_scores(self) -> bool:
        request, predicted = self.request, self.request.predicted
        if request.threshold is not None or predicted.array.ndim == 2 or predicted.is_continuous:
            return True
        if not predicted.is_numeric:
            return False
        if not request.true.is_numeric:
            return len(predicted.classes) > 2  # two codes could stand for either class
        return len({*(standard_pair(self.classes) or self.classes), *predicted.classes}) > 2

    def settle_positive_class(self) -> None:
        """Fix the positive class, or ask for it."""
        if self.pos_label is not None:
            return
        self.pos_label = positive_class(self.classes, self.request.pos_label, "never")
        check_comparable(self.classes, [self.pos_label], ("y_true", "pos_label"))
        check_pos_label(self.pos_label, standard_pair(self.classes) or self.classes)
        count = self.request.count(mark_class(self.request.true.coded, self.pos_label))
        share = f"{count:,} {'row' if count == 1 else 'rows'}, {count / self.request.count():.1%}"
        self.notes.append(f"Positive class: {self.pos_label!r} ({share})")

    def default_metrics(self) -> list[str]:
        """What the predictions allow: metrics of ranks, of probabilities and of labels."""
        of_labels = ["accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc"]
        if not self.has_scores:
            return of_labels
        names = ["auc", "average_precision"]
        if self.request.predicted.scores.are_probabilities():
            names += ["log_loss", "brier"]
        if not self.can_threshold():
            self.notes.append("Scores are outside [0, 1]: pass threshold= for metrics of labels")
            return names
        return names + of_labels

    def options(self, record: Record, given: dict[str, Any]) -> dict[str, Any]:
        """The positive class, for a metric that scores it alone."""
        supplied = super().options(record, given)
        average = given.get("average", options_of(record).get("average"))
        if average == "binary" and "pos_label" not in given:
            self.settle_positive_class()
            supplied["pos_label"] = self.pos_label
        return supplied

    def rows(self, record: Record) -> Any:
        """As for any classification, except that predictions of 0 and 1 also serve as scores."""
        if record.needs in ("score", "proba") and self.classes[-1] == self.pos_label == 1:
            return self.score_rows
        return super().rows(record)

    def predicted_labels(self) -> Any:
        """`y_pred` itself, or the side of the threshold that each score falls on."""
        if not self.has_scores:
            return self.request.predicted.targets
        rows = self.score_rows.ranked()
        assert isinstance(rows, BinaryRows)
        others = [c for c in standard_pair(self.classes) or self.classes if c != self.pos_label]
        # If every row is positive, nothing names the other class.
        unnamed = f"not {self.pos_label}" if isinstance(self.pos_label, str) else 0
        return _from_choices(
            self.reach_threshold(rows.scores), [[*others, unnamed][0], self.pos_label]
        )


class Multiclass(Classification):
    """One of several classes per row."""

    name = "multiclass"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.has_scores = request.predicted.array.ndim == 2
        request.true.require_vector()

    @staticmethod
    def check_options(request: Request) -> None:
        """Refuse the options that this task would ignore. It reads no data."""
        request.refuse("multiclass data", "threshold", "pos_label")

    def default_metrics(self) -> list[str]:
        """Metrics of labels, and of scores if there are any."""
        names = ["accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc"]
        if not self.has_scores:
            return names
        are_probabilities = self.request.predicted.scores.are_probabilities()
        return ["auc", *(["log_loss", "brier"] if are_probabilities else []), *names]

    def options(self, record: Record, given: dict[str, Any]) -> dict[str, Any]:
        """As for any classification, with one-vs-rest AUC."""
        supplied = super().options(record, given)
        if "multi_class" in options_of(record):
            supplied |= ONE_VS_REST
        return supplied

    def rows(self, record: Record) -> Any:
        """As for any classification, except that QWK also takes half-step ratings."""
        request = self.request
        if record.name == "qwk" and not self.has_scores and request.true.is_continuous:
            ratings = as_ratings(request.true.array, request.predicted.array, bool(request.labels))
            return self.pair_labels(*ratings)
        return super().rows(record)

    def predicted_labels(self) -> Any:
        """`y_pred` itself, or the class with the highest score."""
        if not self.has_scores:
            return self.request.predicted.targets
        rows = self.score_rows
        assert isinstance(rows, ClassRows)
        self.notes.append(HIGHEST_NOTE)
        return _from_choices(rows.scores.values.argmax(axis=1), rows.classes)


class Multilabel(Classification):
    """Any number of labels per row."""

    name = "multilabel"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        predicted = request.predicted
        self.has_scores = not (request.has_label_lists or is_sparse(predicted.given)) and (
            request.threshold is not None or non_indicators(predicted.numbers) is not None
        )
        if not self.has_scores:
            request.refuse("predicted labels", "threshold")
        if not request.has_label_lists and request.true.array.ndim != 2:
            raise ValueError(
                "y_true has one label per row; multilabel data is a 0/1 matrix, or a list or set "
                "of labels per row."
            )

    @staticmethod
    def check_options(request: Request) -> None:
        """Refuse the options that this task would ignore. It reads no data."""
        request.refuse("multilabel data", "pos_label")

    def default_metrics(self) -> list[str]:
        """Metrics of labels, and of scores if there are any."""
        of_labels = ["micro_f1", "macro_f1", "mean_f1", "accuracy", "hamming_loss"]
        if not self.has_scores:
            return of_labels
        return ["auc", "average_precision", *(of_labels if self.can_threshold() else [])]

    @cached_property
    def label_rows(self) -> LabelRows | MultilabelRows:
        """True and predicted labels."""
        request = self.request
        if request.has_label_lists:
            rows = label_list_rows(request.true.given, request.predicted.given, None)
            return rows.reweighted(request.weights)
        return super().label_rows

    def predicted_labels(self) -> Any:
        """`y_pred` itself, or the labels whose scores reach the threshold."""
        if not self.has_scores:
            return self.request.predicted.targets
        return as_indicators(self.reach_threshold(self.request.predicted.scores), "y_pred")
