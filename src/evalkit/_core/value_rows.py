"""Rows of true and predicted numbers, with one output or several."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from .._base.blocks import map_blocks
from .._base.typing import Array, Data, Numbers
from .._base.warnings import warn
from .._inputs.labels import Coded
from .._inputs.numbers import as_numbers, checked_range
from .._inputs.pairing import NAMES, paired
from .._inputs.weights import Weights, pair_rows
from .arithmetic import sum_by
from .finish import Summary
from .quantiles import Sample
from .ranks import RankedValues, ties_of
from .sums import CoMoments, KeyedSums, Moments, RowTerm, Sums, co_moments, moments, sum_terms

# A function of truth and prediction, both float64 with the rows on the last axis.
Loss = Callable[[Array, Array], Array]


class ValueRows:
    """Numbers in their own dtype, widened block by block.

    A finite sum proves that the input was finite, so the search for a bad row runs only after a
    sum that is not. Every loss must therefore carry NaN and infinity through. One that hides
    them, as `np.where(true == 0, 0, ...)` does, needs a call of `check_finite` first.
    """

    __slots__ = ("_ranked", "_sums", "n_outputs", "n_rows", "predicted", "true", "weights")

    def __init__(self, true: Array, predicted: Array, weights: Weights) -> None:
        if true.shape != predicted.shape:
            raise ValueError(
                f"y_true has shape {true.shape} but y_pred has shape {predicted.shape}; "
                "give both one column per output."
            )
        self.true, self.predicted, self.weights = true, predicted, weights
        self.n_rows, self.n_outputs = len(true), true.size // len(true)
        self._sums: dict[Loss, Sums] = {}
        self._ranked: RankedValues | None = None

    def reweighted(self, weights: Weights) -> "ValueRows":
        return ValueRows(self.true, self.predicted, weights)

    def sums(self, loss: Loss, check_domain: Callable[["ValueRows"], None] | None = None) -> Sums:
        """Sum a loss per output. `check_domain` explains one that is NaN on finite input."""
        if (sums := self._sums.get(loss)) is None:
            sums = self._sums[loss] = self._reduce(sum_terms, loss)
            if not is_finite(sums.total):
                if check_domain is not None:
                    check_domain(self)
                self.check_finite()
                sums = self._sums[loss] = self.weighing_rows()._reduce(sum_terms, loss)
                if not is_finite(sums.total):
                    warn("The errors overflow float64; rescale y_true and y_pred.", RuntimeWarning)
        return sums

    def unchecked_sums(self, loss: Loss) -> Sums:
        """Sum a loss per output, for a caller that looks at the result itself."""
        return self._sums.get(loss) or self._reduce(sum_terms, loss)

    def unbounded_sums(self, loss: Loss) -> Sums:
        """Sum a loss that may be infinite, for a caller that checks the rows itself."""
        sums = self.unchecked_sums(loss)
        return sums if is_finite(sums.total) else self.weighing_rows().unchecked_sums(loss)

    def sums_by(self, loss: Loss, keys: Coded) -> KeyedSums:
        """Sum the loss of one output for each key."""
        size, weight = len(keys.classes), self.weights.of_rows(self.n_rows)
        with np.errstate(all="ignore"):
            terms = self._apply(loss, slice(None))
            if not is_finite(terms.sum()):
                self.sums(loss)  # for its checks
                terms[weight == 0] = 0
            sums = Sums(sum_by(keys.codes, weight, size), sum_by(keys.codes, terms * weight, size))
        n_rows = sums.weight
        if self.weights.values is not None:
            n_rows = np.bincount(keys.codes[weight > 0], minlength=size)
        return KeyedSums(np.arange(size), sums, np.ones(size), n_rows)

    def ranked(self) -> RankedValues:
        """Sorted, for a caller that has checked the rows. Integers keep all their digits."""
        if self._ranked is None:
            ties = ties_of(self.true.T, self.predicted.T)
            self._ranked = RankedValues(_widen(self.true), ties[0], ties[1], self.weights.values)
        return self._ranked

    def term(self, loss: Loss) -> RowTerm:
        """A loss for each output and row, block by block."""
        return partial(self._apply, loss)

    def moments(self, quantity: Loss) -> Moments:
        """The centred moments of a quantity per output, unchecked."""
        return self._reduce(moments, quantity)

    def co_moments(self) -> CoMoments:
        """The centred moments of the truth (x) and the prediction (y) together, per output."""
        found = self._co_moments()
        if is_finite(found.x_squares + found.y_squares):
            return found
        self.check_finite()
        return self.weighing_rows()._co_moments()

    @np.errstate(all="ignore")
    def _co_moments(self) -> CoMoments:
        x, y = (lambda rows: _widen(self.true[rows])), (lambda rows: _widen(self.predicted[rows]))
        return co_moments(x, y, self.n_rows, self.weights, self.n_outputs)

    def sample(self, loss: Loss) -> Sample:
        """A loss for every row at once, to take quantiles of."""
        with np.errstate(all="ignore"):
            terms = np.atleast_2d(self._apply(loss, slice(None)))
            if not is_finite(terms.sum()):
                self.check_finite()
        return Sample(terms, self.weights)

    def largest(self, loss: Loss) -> Numbers:
        """The greatest loss of any row that has weight."""
        if (rows := self.weighing_rows()) is not self:
            self.check_finite()
        with np.errstate(all="ignore"):
            found = np.max(map_blocks(lambda block: rows._apply(loss, block).max(), len(rows.true)))
        if not is_finite(found):
            self.check_finite()
        return float(found)

    def predicting(self, constant: Numbers) -> "ValueRows":
        """The same truth against one prediction per output."""
        return ValueRows(self.true, np.broadcast_to(constant, self.true.shape), self.weights)

    def near_one(self) -> "ValueRows":
        """Checked and scaled by a power of two, so that squares stay within float64."""
        self.check_finite()
        rows = self.weighing_rows()
        exponent = -math.frexp(rows.check_finite())[1]
        true, predicted = (
            np.ldexp(v, exponent, dtype=np.float64) for v in (rows.true, rows.predicted)
        )
        return ValueRows(true, predicted, rows.weights)

    def each_near_one(self) -> "ValueRows":
        """Each column of checked rows scaled by a power of two of its own."""
        rows = self.weighing_rows()
        true, predicted = (scaled_near_one(_widen(v)).T for v in (rows.true, rows.predicted))
        return ValueRows(true, predicted, rows.weights)

    def check_finite(self) -> float:
        """Refuse NaN and infinity, and return the largest magnitude."""
        ends = *checked_range(self.true, "y_true"), *checked_range(self.predicted, "y_pred")
        return float(max(map(abs, ends)))

    def require_one_output(self, metric: str) -> None:
        if self.n_outputs > 1:
            raise ValueError(
                f"y_true has {self.n_outputs} outputs, and {metric} takes one; "
                "score each column by itself."
            )

    def weighing_rows(self) -> "ValueRows":
        """Without the rows of zero weight, whose overflow would turn a sum into NaN."""
        if self.weights.values is None or not self.weights.has_zero:
            return self
        kept = self.weights.values > 0
        weights = self.weights._replace(values=self.weights.values[kept], has_zero=False)
        return ValueRows(self.true[kept], self.predicted[kept], weights)

    def _apply(self, loss: Loss, block: slice) -> Array:
        return loss(_widen(self.true[block]), _widen(self.predicted[block]))

    def _reduce(self, how: Callable[[RowTerm, int, Weights, int], Summary], loss: Loss) -> Summary:
        with np.errstate(all="ignore"):
            return how(partial(self._apply, loss), len(self.true), self.weights, self.n_outputs)


def is_finite(values: Numbers) -> bool:
    return math.isfinite(values) if isinstance(values, float) else bool(np.isfinite(values).all())


def scaled_near_one(values: Array) -> Array:
    """Each line times the power of two that brings its largest magnitude just below one."""
    scaled: Array = np.ldexp(values, -np.frexp(abs(values).max(-1, keepdims=True))[1])
    return scaled


def _widen(values: Array) -> Array:
    if values.ndim == 1:
        return values.astype(np.float64, copy=False)
    return np.ascontiguousarray(values.T, np.float64)


def quantile_rows(true: Array, predicted: Array, weights: Weights) -> ValueRows:
    """One true number for each row, set beside each of the predicted columns."""
    if true.ndim > 1:
        raise ValueError(
            f"y_true has {true.shape[1]} columns, but intervals and quantiles are of one number a "
            "row; score each output by itself."
        )
    if predicted.ndim > 1:
        true = np.broadcast_to(true[:, None], predicted.shape)
    return ValueRows(true, predicted, weights)


def check_values(y_true: Data, y_pred: Data, sample_weight: Data) -> tuple[Array, Array, Weights]:
    """Check the three arguments of a regression metric."""
    y_true, y_pred, sample_weight = paired(y_true, y_pred, sample_weight)
    true, predicted = as_numbers(y_true, "y_true"), as_numbers(y_pred, "y_pred")
    lengths = len(true), len(predicted)
    return true, predicted, pair_rows(NAMES, (y_true, y_pred), lengths, sample_weight)


def value_rows(y_true: Data, y_pred: Data, sample_weight: Data) -> ValueRows:
    """The checked arguments as rows, with one predicted column for each true one."""
    return ValueRows(*check_values(y_true, y_pred, sample_weight))
