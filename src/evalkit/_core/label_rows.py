"""Rows of true and predicted labels, one label per row or several."""

import copy
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from .._base.caching import cached_property
from .._base.messages import Advice, say
from .._base.typing import Array, Label, Numbers
from .._inputs.indicators import DenseIndicators, Indicators
from .._inputs.labels import Coded, unify
from .._inputs.pairing import NAMES
from .._inputs.weights import Weights
from .arithmetic import total
from .counts import (
    PREDICTED_IN_CELLS,
    TRUE_IN_CELLS,
    ClassCounts,
    Layout,
    Outcomes,
    PairCounts,
    count_marks,
    count_pairs,
    count_two_classes,
    locate,
    tallied,
    two_class_counts,
)
from .sums import Sums, sum_values

# Of a true and a predicted mark: a hit, a false alarm and a miss.
_KINDS_OF_CELLS = np.logical_and, np.less, np.greater


class CountedRows:
    """One label per row, known through its counts."""

    __slots__ = ()

    def class_counts(self) -> ClassCounts:
        """Each class against the rest."""
        raise NotImplementedError

    def pair_counts(self) -> PairCounts:
        """The cells of the confusion matrix."""
        raise NotImplementedError

    def matches(self, *, right: bool) -> Sums:
        """The weight of the rows that are predicted right, or of the others."""
        counts = self.class_counts()
        hit, missed = total(counts.outcomes.tp), total(counts.outcomes.fn)
        return Sums(hit + missed, hit if right else missed, counts.unit)

    def record_outcomes(self, labels: list[Label] | None) -> NoReturn:
        """Refuse: a row with one label has no precision or recall of its own."""
        refuse_single_label()


class LabelRows(CountedRows):
    """Truth and prediction coded over one set of classes. Predicting `ignored` is a miss."""

    __slots__ = (
        "_by_class",
        "_pairs",
        "classes",
        "no_class",
        "predicted",
        "true",
        "truth",
        "weights",
    )

    def __init__(
        self,
        truth: Coded,
        prediction: Coded,
        weights: Weights,
        names: tuple[str, str] = NAMES,
        ignored: Label | None = None,
    ) -> None:
        self.classes, self.true, self.predicted = unify(truth, prediction, names)
        self.truth, self.weights = truth, weights
        self.no_class: int | None = None
        if ignored is not None and ignored in prediction.classes:
            self.no_class = self.classes.index(ignored)
        self._by_class: ClassCounts | None = None
        self._pairs: PairCounts | None = None

    def class_counts(self) -> ClassCounts:
        if self._by_class is None:
            if len(self.classes) == 2 and self.no_class is None:
                second = count_two_classes(self.true, self.predicted, self.weights)
                self._by_class = two_class_counts(self.classes, second, self.weights.unit)
            else:
                self._by_class = self.pair_counts().by_class()
        return self._by_class

    def pair_counts(self) -> PairCounts:
        if self._pairs is None:
            pairs = count_pairs(self.classes, self.true, self.predicted, self.weights)
            self._pairs = pairs if self.no_class is None else pairs._replace(no_class=self.no_class)
        return self._pairs

    def with_codes(self, true: Array, predicted: Array, weights: Weights) -> "LabelRows":
        """Other rows of the same classes."""
        rows = copy.copy(self)
        rows.true, rows.predicted, rows.weights = true, predicted, weights
        rows._by_class = rows._pairs = None
        return rows

    def are_right(self) -> Array:
        is_right: Array = self.true == self.predicted
        return is_right

    def require_any_of(self, labels: list[Label] | None, name: str = "y_true") -> None:
        """Refuse `labels` that would leave no row to count."""
        if labels is not None and max(locate(labels, self.truth.classes, "single")) < 0:
            raise ValueError(f"None of labels occurs in {name}; list the classes that it holds.")


class TabledRows(CountedRows):
    """Confusion matrices that were drawn, and have no rows behind them."""

    __slots__ = ("_by_class", "_pairs")

    def __init__(self, pairs: PairCounts) -> None:
        self._pairs, self._by_class = pairs, pairs.by_class()

    def class_counts(self) -> ClassCounts:
        return self._by_class

    def pair_counts(self) -> PairCounts:
        return self._pairs


class ThresholdRows(CountedRows):
    """Two classes as predicted at many thresholds: counts with one leading axis."""

    __slots__ = ("_classes", "_second", "_unit")

    def __init__(self, classes: list[Label], second: Outcomes, unit: float) -> None:
        self._classes, self._second, self._unit = classes, second, unit

    def class_counts(self) -> ClassCounts:
        return two_class_counts(self._classes, self._second, self._unit)

    def pair_counts(self) -> PairCounts:
        cells = np.array(self._second).T
        return PairCounts(self._classes, TRUE_IN_CELLS, PREDICTED_IN_CELLS, cells, self._unit)


class MultilabelRows:
    """Several labels per row."""

    def __init__(
        self,
        classes: Sequence[Label],
        true: Indicators,
        predicted: Indicators,
        weights: Weights,
        layout: Layout = "columns",
    ) -> None:
        if true.n_columns != predicted.n_columns:
            raise ValueError(
                f"y_true has {true.n_columns:,} columns but y_pred has {predicted.n_columns:,}; "
                "give both one column per label."
            )
        self.classes, self.weights, self.layout = classes, weights, layout
        self.n_rows, self._sides = true.n_rows, (true, predicted)
        self._marks = [side.marks for side in self._sides if isinstance(side, DenseIndicators)]
        self._by_class: ClassCounts | None = None

    @cached_property
    def cells(self) -> list[tuple[Array, Array]]:
        """The rows and the columns of the hits, of the false alarms and of the misses."""
        width = self._sides[0].n_columns
        if len(self._marks) == 2:
            found = [np.flatnonzero(kind(*self._marks)) for kind in _KINDS_OF_CELLS]
        else:
            true, predicted = (side.cells for side in self._sides)
            is_found = np.isin(true, predicted, assume_unique=True)
            is_right = np.isin(predicted, true, assume_unique=True)
            found = [true[is_found], predicted[~is_right], true[~is_found]]
        return [(rows := cells // width, cells - rows * width) for cells in found]

    def reweighted(self, weights: Weights) -> "MultilabelRows":
        rows = copy.copy(self)
        rows.weights, rows._by_class, rows.cells = weights, None, self.cells
        return rows

    def class_counts(self) -> ClassCounts:
        """Each label against its absence."""
        if self._by_class is None:
            whole: Numbers = self.n_rows
            if (weight := self.weights.values) is None:
                tp, fp, fn = self._tally(None)
                outcomes = Outcomes(tp, fp, fn, whole - tp - fp - fn)
            else:
                whole, outcomes = total(weight), tallied(weight, self._tally)
            unit = self.weights.unit
            self._by_class = ClassCounts(self.classes, outcomes, whole, unit, self.layout)
        return self._by_class

    def _tally(self, weight: Array | None) -> list[Array]:
        if weight is None and len(self._marks) == 2:
            return count_marks(*self._marks)
        dtype = np.int64 if weight is None else np.float64
        return [
            np.bincount(
                columns, None if weight is None else weight[rows], len(self.classes)
            ).astype(dtype)
            for rows, columns in self.cells
        ]

    def record_outcomes(self, labels: list[Label] | None) -> Outcomes[Array]:
        """Each row's own unweighted counts, over `labels` or all of them."""
        if labels is None:
            width = len(self.classes)
            tp, fp, fn = (np.bincount(rows, minlength=self.n_rows) for rows, _ in self.cells)
        else:
            width, at = len(labels), np.array(locate(labels, self.classes, self.layout))
            times_listed = np.bincount(at[at >= 0], minlength=len(self.classes))
            tp, fp, fn = (
                np.bincount(rows, times_listed[columns], self.n_rows).astype(np.int64)
                for rows, columns in self.cells
            )
        return Outcomes(tp, fp, fn, width - tp - fp - fn)

    def matches(self, *, right: bool) -> Sums:
        """The weight of the rows with every label right, or of the others."""
        return sum_values(self.are_right() == right, self.weights)

    def are_right(self) -> Array:
        """Mark the rows with every label right."""
        _, fp, fn, _ = self.record_outcomes(None)
        is_right: Array = fp + fn == 0
        return is_right

    def pair_counts(self) -> NoReturn:
        """Refuse: there is no one pair of labels in a row."""
        refuse_multilabel()


AnyLabelRows = CountedRows | MultilabelRows


def refuse_single_label() -> NoReturn:
    """Raise for a metric that needs several labels per row."""
    raise ValueError(
        "Scores per record (mean_f1, average='samples', samplewise=True) need multilabel "
        "input, but y_true has one label per row; use average='macro' or 'micro', or pass "
        "indicator matrices."
    )


def refuse_multilabel() -> NoReturn:
    """Raise for a metric that needs one label per row."""
    raise ValueError(
        say(
            "y_true has several labels per row, and this metric needs one. For one-hot rows "
            "{}{task:multiclass}; for multilabel data use {}.",
            Advice("pass y_true.argmax(axis=1), or to evaluate ", "pass "),
            Advice("f1_score or multilabel_confusion_matrix", "a metric such as f1"),
        )
    )


def single_label_counts(rows: AnyLabelRows) -> ClassCounts:
    """The class counts of rows that must have one label each."""
    if isinstance(rows, MultilabelRows):
        refuse_multilabel()
    return rows.class_counts()
