"""Rows of true classes and predicted scores: one column of scores, or one per class or label."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Label, Numbers
from .._inputs.errors import reject
from .._inputs.indicators import Indicators, OneHot
from .._inputs.numbers import checked_range
from .._inputs.weights import Weights
from .arithmetic import pick, sum_after, sum_before
from .scores import LinkedScores, Scores
from .sorted_counts import SortedCounts, Stretch
from .sorting import CELLS_PER_POSITIVE, count_around_positives, sort_counts, sort_rows
from .sums import RowTerm, Sums, sum_terms


class Forecasts(NamedTuple):
    """For each row a probability, whether its event happened, and a weight."""

    probability: Array
    happened: Array
    weight: Array


class ScoredRows:
    """What all the forms of rows with scores share."""

    __slots__ = ("scores", "weights")
    scores: Scores
    weights: Weights

    def sum(self, term: RowTerm) -> Sums:
        values = self.scores.values
        return sum_terms(term, len(values), self.weights, values.size // len(values))


class BinaryRows(ScoredRows):
    """One score per row, which grows with the positive class."""

    __slots__ = ("_sorted", "is_positive")

    def __init__(self, is_positive: Array, scores: Scores, weights: Weights) -> None:
        self.is_positive, self.scores, self.weights = is_positive, scores, weights
        self._sorted: SortedCounts | None = None

    def reweighted(self, weights: Weights) -> "BinaryRows":
        return BinaryRows(self.is_positive, self.scores, weights)

    def ranked(self) -> "BinaryRows":
        """The form that rank metrics read."""
        return self

    def class_weights(self) -> Sums:
        """For each class, the weight of the rows in it and of the rows outside it."""
        return _class_weights(self.is_positive, 2, self.weights)

    def forecasts(self) -> Forecasts:
        """The positive class's probabilities."""
        self.scores.require_probabilities()
        probability = self.scores.floats(slice(None))
        return Forecasts(probability, self.is_positive, self.weights.of_rows(len(probability)))

    def marks(self, block: slice) -> Array:
        """Whether each row of a block is positive."""
        return self.is_positive[block]

    def log_odds(self) -> Forecasts:
        """The same as `forecasts`, with the logit of each probability."""
        if not isinstance(self.scores, LinkedScores):
            return _as_log_odds(self.forecasts())
        return self.forecasts()._replace(probability=self.scores.logits)

    def sorted_counts(self) -> SortedCounts:
        """The ranking of the rows, which is sorted once for all the metrics."""
        if self._sorted is None:
            self._sorted = sort_counts(self.scores.values, self.is_positive, self.weights)
        return self._sorted


class IndicatorRows(ScoredRows):
    """One column of scores for each column of an indicator matrix."""

    __slots__ = ("_sorted", "classes", "truth")

    def __init__(
        self, truth: Indicators | OneHot, scores: Scores, weights: Weights, classes: Sequence[Label]
    ) -> None:
        shape = truth.n_rows, truth.n_columns
        if scores.values.shape != shape:
            raise ValueError(
                f"y_true has shape {shape} but {scores.name} has shape {scores.values.shape}; "
                "give one column of scores per label."
            )
        self.truth, self.scores, self.weights, self.classes = truth, scores, weights, classes
        self._sorted: list[SortedCounts] | None = None

    def reweighted(self, weights: Weights) -> "IndicatorRows":
        return IndicatorRows(self.truth, self.scores, weights, self.classes)

    def ranked(self) -> "IndicatorRows":
        return self

    def marks(self, block: slice) -> Array:
        """The truth of a block of rows, as a boolean matrix."""
        return self.truth.dense(block)

    def class_weights(self) -> Sums:
        """For each label, the weight of the rows with it and of the rows without it."""
        return self.sum(lambda block: np.stack([marks := self.marks(block).T, ~marks]))

    def column_counts(self) -> list[SortedCounts]:
        """Each label's ranking of the rows, in which neighbouring negatives may be one step."""
        if self._sorted is not None:
            return self._sorted
        truth, scores = self.truth, self.scores.values
        n_positives = len(truth.cells) if isinstance(truth, Indicators) else truth.n_rows
        if n_positives * CELLS_PER_POSITIVE <= scores.size:
            self._sorted = count_around_positives(scores, truth.members(), self.weights)
        else:
            self._sorted = [
                sort_counts(np.ascontiguousarray(column), is_positive, self.weights)
                for column, is_positive in zip(scores.T, truth.columns())
            ]
        return self._sorted

    def pooled_counts(self) -> SortedCounts:
        """One ranking of all the cells."""
        weights = self.weights
        if weights.values is not None:
            weights = weights._replace(values=weights.values.repeat(self.truth.n_columns))
        is_positive = self.marks(slice(None)).ravel().view(np.uint8)
        return sort_counts(self.scores.values.ravel(), is_positive, weights)

    def sum_over_rankings(self, formula: Callable[[SortedCounts], Numbers]) -> Sums:
        """Sum a formula of each row's own ranking of the labels."""

        def term(block: slice) -> Array:
            scores = self.scores.values[block]
            positive, sizes = sort_rows(scores, self.marks(block))
            counts = SortedCounts([Stretch(np.empty(0), positive, sizes - positive)])
            return np.asarray(formula(counts))

        return self.sum(term)


class ClassRows(ScoredRows):
    """One column of scores per class; `codes` gives each row's true column.

    `no_class` is the ignored label's column, if it has one. It takes its share of the probability,
    but is no class to be ranked.
    """

    __slots__ = ("_ranked", "classes", "codes", "no_class", "positive", "truth")

    def __init__(
        self,
        classes: list[Label],
        codes: Array,
        scores: Scores,
        weights: Weights,
        positive: int,
        no_class: int | None = None,
    ) -> None:
        self.classes, self.codes, self.scores, self.weights = classes, codes, scores, weights
        self.truth = OneHot(codes, len(codes), len(classes))
        self.positive = positive  # of two columns, the positive class's
        self.no_class = no_class
        self._ranked: BinaryRows | IndicatorRows | None = None

    def reweighted(self, weights: Weights) -> "ClassRows":
        return ClassRows(
            self.classes, self.codes, self.scores, weights, self.positive, self.no_class
        )

    def ranked(self) -> BinaryRows | IndicatorRows:
        """The form that rank metrics read: one class's scores, or each against the rest."""
        if self._ranked is None:
            if len(self.classes) == 2:
                column = self.scores.of_one_class(self.positive)
                is_positive = np.equal(self.codes, self.positive).view(np.uint8)
                self._ranked = BinaryRows(is_positive, column, self.weights)
            elif self.no_class is None:
                self._ranked = IndicatorRows(self.truth, self.scores, self.weights, self.classes)
            else:
                self._ranked = self._without_column(self.no_class)
        return self._ranked

    def _without_column(self, column: int) -> IndicatorRows:
        classes = self.classes[:column] + self.classes[column + 1 :]
        truth = OneHot(self.codes - (self.codes > column), len(self.codes), len(classes))
        scores = Scores(np.delete(self.scores.values, column, axis=1), self.scores.name)
        return IndicatorRows(truth, scores, self.weights, classes)

    def marks(self, block: slice) -> Array:
        return self.truth.dense(block)

    def class_weights(self) -> Sums:
        return _class_weights(self.codes, len(self.classes), self.weights)

    def forecasts(self) -> Forecasts:
        """The positive one of two classes' probabilities, or else each row's highest."""
        self.scores.require_probabilities()
        values = self.scores.values
        named = np.full(len(values), self.positive) if len(self.classes) == 2 else values.argmax(1)
        probability = pick(values, named).astype(np.float64, copy=False)
        return Forecasts(probability, self.codes == named, self.weights.of_rows(len(values)))

    def log_odds(self) -> Forecasts:
        """The `forecasts` of two classes, with the logit of each probability."""
        if not isinstance(self.scores, LinkedScores):
            return _as_log_odds(self.forecasts())
        logits = self.scores.logits
        odds = logits[:, self.positive] - logits[:, 1 - self.positive]
        return self.forecasts()._replace(probability=odds)

    def true_scores(self, block: slice) -> Array:
        """The score that each row of a block gives its true class."""
        return self.scores.values[block].take(self.truth.cells(block))


AnyScoreRows = BinaryRows | ClassRows | IndicatorRows


class SoftRows(ScoredRows):
    """A true probability for each score."""

    __slots__ = ("truth",)

    def __init__(self, truth: Array, scores: Scores, weights: Weights) -> None:
        if truth.shape != scores.values.shape:
            raise ValueError(
                f"y_true has shape {truth.shape} but {scores.name} has shape "
                f"{scores.values.shape}; give one probability for each true one."
            )
        self.truth, self.scores, self.weights = truth, scores, weights

    def reweighted(self, weights: Weights) -> "SoftRows":
        return SoftRows(self.truth, self.scores, weights)

    def marks(self, block: slice) -> Array:
        return self.truth[block]


def soft_rows(truth: Array, scores: Scores, weights: Weights) -> SoftRows:
    """Check a truth of probabilities."""
    low, high = checked_range(truth, "y_true")
    if low < 0 or high > 1:
        remedy = "pass 0 and 1 or probabilities, and for more than two classes use log_loss"
        reject("y_true", truth, (truth < 0) | (truth > 1), "a value outside [0, 1]", remedy)
    return SoftRows(truth, scores, weights)


def require_two_classes(rows: AnyScoreRows, title: str) -> None:
    """Refuse scores of more than two classes, or of several labels."""
    if isinstance(rows, IndicatorRows) or (isinstance(rows, ClassRows) and len(rows.classes) > 2):
        raise ValueError(
            f"{title} is for two classes, and these scores are of {len(rows.classes):,} classes or "
            "labels; pass one column of scores, and as the truth whether each row has that class."
        )


def _as_log_odds(forecasts: Forecasts) -> Forecasts:
    from scipy.special import logit

    return forecasts._replace(probability=logit(forecasts.probability))


def _class_weights(codes: Array, size: int, weights: Weights) -> Sums:
    if weights.per_row:
        marks = codes == np.arange(size)[:, None]
        return Sums(1, np.stack([marks, ~marks]))
    inside = np.bincount(codes, weights.values, size)
    outside = sum_before(inside) + sum_after(inside)
    return Sums(inside.sum(), np.stack([inside, outside]), weights.unit)
