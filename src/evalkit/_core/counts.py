"""Summaries of predicted labels: counts per (truth, prediction) pair and per class."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .._base.blocks import map_blocks
from .._base.messages import say
from .._base.typing import Array, Label, Numbers
from .._inputs.containers import EXACT_INTEGERS
from .._inputs.labels import check_comparable, positions
from .._inputs.weights import Weights
from .arithmetic import per_entry, sum_by, total, weight_outside

if TYPE_CHECKING:
    import typing_extensions

    # The default lets a bare `Outcomes` hold either. Python 3.11 has no defaults at run time.
    Count = typing_extensions.TypeVar("Count", bound=Numbers, covariant=True, default=Numbers)
else:
    Count = TypeVar("Count")

# What sums to 1 in a confusion matrix: each row, each column, the whole, or nothing.
Normalize: TypeAlias = Literal["true", "pred", "all", None]

NORMALIZED_AXIS = {"true": 1, "pred": 0, "all": None}

# The true and the predicted mark of each outcome, in the order tp, fp, fn, tn.
TRUE_IN_CELLS, PREDICTED_IN_CELLS = np.array([[1, 0, 1, 0], [1, 1, 0, 0]], np.intp)
# Up to here a full table of pairs is small enough to fill block by block.
MOST_TABULATED_CLASSES = 128

# One label per row, columns of an indicator matrix, or labels named in per-record lists.
Layout = Literal["single", "columns", "lists"]


class Outcomes(NamedTuple, Generic[Count]):
    """The weight of true and false positives and negatives. Every count formula reads these."""

    tp: Count
    fp: Count
    fn: Count
    tn: Count

    def pooled(self) -> "Outcomes":
        """Summed over the classes."""
        return Outcomes(*map(total, self))

    def mirrored(self) -> "Outcomes":
        """The outcomes of the other of two classes."""
        return Outcomes(*self[::-1])

    def support(self) -> Numbers:
        """The weight of the rows that truly belong to the class."""
        tp: Numbers = self.tp
        fn: Numbers = self.fn
        return tp + fn


class ClassCounts(NamedTuple):
    """Each class against the rest, with classes on the last axis, in multiples of `unit`.

    `unassigned` weighs the rows that are predicted as no class: misses, but no false positives.
    """

    classes: Sequence[Label]
    outcomes: Outcomes[Array]
    weight: Numbers
    unit: Numbers = 1.0
    layout: Layout = "single"
    unassigned: Array | None = None

    def of_class(self, label: Label | None) -> Outcomes:
        """The outcomes of one class, which need not occur."""
        if label not in self.classes:
            nothing = self.weight * 0
            return Outcomes(nothing, nothing, nothing, self.weight)
        at = self.classes.index(label)
        tp, fp, fn, tn = self.outcomes
        if tp.ndim == 1:
            return Outcomes(tp.item(at), fp.item(at), fn.item(at), tn.item(at))
        return Outcomes(tp[..., at], fp[..., at], fn[..., at], tn[..., at])

    def select(self, labels: list[Label] | None) -> "ClassCounts":
        """The counts of `labels`, in that order."""
        if labels is None:
            return self
        at = locate(labels, self.classes, self.layout)
        # Position -1 picks the added last entry: a class that never occurs.
        outcomes = (
            np.concatenate([counts, per_entry(absent)], -1)[..., at]
            for counts, absent in zip(self.outcomes, self.of_class(None))
        )
        return self._replace(classes=labels, outcomes=Outcomes(*outcomes))

    def merge(self, other: "ClassCounts") -> "ClassCounts":
        """The summary of both sets of rows, which have the same classes and unit."""
        outcomes = Outcomes(*map(np.add, self.outcomes, other.outcomes))
        return self._replace(outcomes=outcomes, weight=self.weight + other.weight)

    def scaled(self, unit: Numbers) -> "ClassCounts":
        """In the caller's weights, if these are multiples of `unit`."""
        outcomes = Outcomes(*(counts * per_entry(unit) for counts in self.outcomes))
        return ClassCounts(self.classes, outcomes, self.weight * unit, 1.0, self.layout)


class PairCounts(NamedTuple):
    """The weight in each occupied cell of the confusion matrix. A cell may be listed twice.

    `no_class` is the code of the ignored label, if it is predicted. No row truly has it.
    """

    classes: list[Label]
    true: Array
    predicted: Array
    weight: Array
    unit: Numbers = 1.0
    no_class: int | None = None

    def select(self, labels: list[Label] | None) -> "PairCounts":
        """Coded in the order of `labels`; a cell with any other class loses its weight."""
        if labels is None:
            return self
        check_comparable(self.classes, labels, ("y_true", "labels"))
        no_class = None
        if self.no_class is not None:
            ignored = self.classes[self.no_class]
            labels = labels if ignored in labels else [*labels, ignored]
            no_class = labels.index(ignored)
        code = np.array(positions(self.classes, labels))
        true, predicted = code[self.true], code[self.predicted]
        kept = (true >= 0) & (predicted >= 0)
        return PairCounts(
            labels, true * kept, predicted * kept, self.weight * kept, self.unit, no_class
        )

    def matrix(self, normalize: Normalize, *, weights_are_whole: bool = False) -> Array:
        """The confusion matrix: shares of what `normalize` names, or else the caller's weights."""
        size, weight = len(self.classes), self.weight if normalize else self.weight * self.unit
        is_whole = not normalize and weights_are_whole and weight.sum() <= EXACT_INTEGERS
        matrix: Array = np.zeros((size, size), np.int64 if is_whole else np.float64)
        np.add.at(matrix.ravel(), self.true * size + self.predicted, weight.astype(matrix.dtype))
        if normalize:
            sums = matrix.sum(NORMALIZED_AXIS[normalize], keepdims=True)
            matrix /= np.where(sums == 0, 1, sums)
        return matrix

    def margins(self) -> tuple[Array, Array]:
        """The weight of each class in the truth and in the predictions."""
        size = len(self.classes)
        return sum_by(self.true, self.weight, size), sum_by(self.predicted, self.weight, size)

    def by_class(self) -> ClassCounts:
        """Each class against the rest."""

        def tally(weight: Array) -> tuple[Array, Array, Array]:
            size = len(self.classes)
            wrong = weight * (self.true != self.predicted)
            tp = sum_by(self.true, weight - wrong, size)
            return tp, sum_by(self.predicted, wrong, size), sum_by(self.true, wrong, size)

        outcomes = tallied(self.weight, tally)
        counts = ClassCounts(self.classes, outcomes, total(self.weight), self.unit)
        if self.no_class is None:
            return counts
        classes = [label for code, label in enumerate(self.classes) if code != self.no_class]
        return counts.select(classes)._replace(unassigned=outcomes.fp[..., self.no_class])


def tallied(weights: Array, tally: Callable[[Array], Sequence[Array]]) -> Outcomes[Array]:
    """Each class's outcomes, where `tally` sums any weights of the rows into tp, fp and fn."""
    tp, fp, fn = tally(weights)
    tn = weight_outside(weights, tp + fp + fn, lambda layer: np.sum(tally(layer), 0))
    return Outcomes(tp, fp, fn, tn)


def locate(labels: list[Label], classes: Sequence[Label], layout: Layout) -> list[int]:
    """Where each of `labels` stands among the classes, or -1 for one that does not occur."""
    at = positions(labels, classes)
    if layout == "columns" and -1 in at:
        raise ValueError(
            say(
                "{labels!s} holds {!r}, but for an indicator matrix it selects columns by number, "
                "from 0 to {}.",
                labels[at.index(-1)],
                len(classes) - 1,
            )
        )
    check_comparable(classes, labels, ("y_true", "labels"))
    return at


def two_class_counts(classes: list[Label], second: Outcomes, unit: float) -> ClassCounts:
    """Both classes' counts from those of the second, since the first's are their mirror image."""
    tp, fp, fn, tn = second
    # Each outcome is a view of two entries, for the first class and then the second.
    table = np.array([tn, tp, fn, fp, tn]).T
    outcomes = Outcomes(table[..., 0:2], table[..., 2:4], table[..., 3:1:-1], table[..., 1::3])
    return ClassCounts(classes, outcomes, tp + fp + fn + tn, unit)


def count_two_classes(true: Array, predicted: Array, weights: Weights) -> Outcomes:
    """The outcomes of class 1 in two columns of zeros and ones."""
    if weights.values is not None:
        tn, fp, fn, tp = _tabulate(true, predicted, 2, weights).tolist()
        return Outcomes(tp, fp, fn, tn)

    def of_block(block: slice) -> tuple[int, int, int]:
        t, p = true[block].astype(bool), predicted[block].astype(bool)
        return int(np.count_nonzero(t & p)), int(np.count_nonzero(t)), int(np.count_nonzero(p))

    tp, n_true, n_predicted = map(sum, zip(*map_blocks(of_block, len(true))))
    return Outcomes(tp, n_predicted - tp, n_true - tp, len(true) - n_true - n_predicted + tp)


def count_marks(true: Array, predicted: Array) -> list[Array]:
    """Each column's tp, fp and fn in two matrices of booleans."""
    tp, n_true, n_predicted = map(_column_sums, (true & predicted, true, predicted))
    return [tp, n_predicted - tp, n_true - tp]


def _column_sums(marks: Array) -> Array:
    """Bytes add many times faster than wider integers, and one holds the sum of 255 rows."""
    n_rows, width = marks.shape
    whole, ones = n_rows - n_rows % 255, marks.view(np.uint8)
    sums: Array = np.add.reduce(ones[whole:], 0, np.uint8).astype(np.int64)
    if whole:
        sums += ones[:whole].reshape(255, -1, width).sum(0, np.uint8).sum(0, np.int64)
    return sums


def count_pairs(
    classes: list[Label], true: Array, predicted: Array, weights: Weights
) -> PairCounts:
    """Count two columns of codes, in memory proportional to rows plus classes."""
    size = len(classes)
    if size > MOST_TABULATED_CLASSES:
        weight = np.ones(len(true), np.int64) if weights.values is None else weights.values
        true, predicted = (codes.astype(np.intp, copy=False) for codes in (true, predicted))
        return PairCounts(classes, true, predicted, weight, weights.unit)
    table = _tabulate(true, predicted, size, weights)
    cells = table.nonzero()[0]
    return PairCounts(classes, cells // size, cells % size, table[cells], weights.unit)


def _tabulate(true: Array, predicted: Array, size: int, weights: Weights) -> Array:
    def of_block(block: slice) -> Array:
        cells = true[block].astype(np.int16)
        cells *= size
        cells += predicted[block].astype(np.int16)
        weight = None if weights.values is None else weights.values[block]
        return np.bincount(cells, weight, size * size)

    tables = map_blocks(of_block, len(true))
    return sum(tables[1:], tables[0])
