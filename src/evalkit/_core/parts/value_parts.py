"""Parts of rows of numbers. Their summaries have the outputs first, even if there is only one."""

import math
from collections.abc import Callable, Hashable

import numpy as np

from ..._base.typing import Array, Numbers
from ..._inputs.labels import Coded
from ..arithmetic import ratio, sum_by
from ..quantiles import SortedSample
from ..ranks import RankedValues, ties_of
from ..sums import (
    CoMoments,
    KeyedSums,
    Moments,
    RowTerm,
    Sums,
    about_mean,
    co_moments_of,
    moments_of,
)
from ..value_rows import Loss, ValueRows, scaled_near_one
from .bundles import Draw, Memo, order_within_lines

_MOST_CANCELLED = 0.99  # of a sum of squares, which costs two digits


class _Numbers(Memo):
    """Truth and prediction as outputs by resamples (or one for all) by groups by rows."""

    def __init__(self, true: Array, predicted: Array) -> None:
        super().__init__()
        self.true, self.predicted = np.broadcast_arrays(true, predicted)

    def terms(self, loss: Loss) -> Array:
        return self.once(loss, lambda: loss(self.true, self.predicted))

    def near_one(self) -> "_Numbers":
        largest = np.maximum(abs(self.true), abs(self.predicted)).max((0, -1), keepdims=True)
        exponent = -np.frexp(largest)[1]
        return _Numbers(np.ldexp(self.true, exponent), np.ldexp(self.predicted, exponent))


class ValueParts:
    """The methods of `ValueRows`, on rows that have passed its checks."""

    def __init__(self, numbers: _Numbers, draw: Draw) -> None:
        self._numbers, self._draw = numbers, draw
        self.true, self.predicted = numbers.true, numbers.predicted
        self.n_rows = draw.bundle.whole.n_rows[draw.bundle.groups]

    def sums(self, loss: Loss, check_domain: Callable[[ValueRows], None] | None = None) -> Sums:
        draw = self._draw
        return Sums(draw.weight, draw.total(self._numbers.terms(loss)), draw.bundle.unit)

    unchecked_sums = unbounded_sums = sums

    def sums_by(self, loss: Loss, keys: Coded) -> KeyedSums:
        """Sum the loss of one output for each key that a group has."""
        draw, bundle = self._draw, self._draw.bundle

        def lay_out() -> tuple[Array, Array, Array]:
            number, is_used = bundle.numbered(keys)
            key: Array = np.zeros(is_used.shape, np.intp)
            np.put_along_axis(key, number, keys.codes[bundle.index], -1)
            return number, key, sum_by(number, bundle.counts, key.shape[-1])

        number, key, n_rows = bundle.once((id(keys), "keys"), lay_out)
        terms = np.where(draw.weights > 0, self._numbers.terms(loss)[0] * draw.weights, 0.0)
        weight, summed, n_taken = (
            sum_by(number, values, key.shape[-1]) for values in (draw.weights, terms, draw.counts)
        )
        return KeyedSums(key, Sums(weight, summed), ratio(n_taken, n_rows), n_rows)

    def ranked(self) -> RankedValues:
        """Each group sorted."""
        ties = self._numbers.once("ties", lambda: ties_of(self.true, self.predicted))
        return RankedValues(self.true, ties[0], ties[1], self._draw.weights)

    def term(self, loss: Loss) -> RowTerm:
        return lambda block: self._numbers.terms(loss)[..., block]

    def moments(self, quantity: Loss) -> Moments:
        values = self._numbers.terms(quantity)
        found = self._from_sums(quantity, values)
        return moments_of(values, self._draw.weights) if found is None else found[0]

    def co_moments(self) -> CoMoments:
        draw = self._draw
        x, y = self._from_sums("true", self.true), self._from_sums("predicted", self.predicted)
        if x is None or y is None:
            return co_moments_of(self.true, self.predicted, draw.weights)
        products = self._numbers.once("products", lambda: x[1] * y[1])
        return CoMoments.of(x[0], y[0], draw.total(products) - x[2] * y[2] / draw.weight)

    def _from_sums(self, key: Hashable, values: Array) -> tuple[Moments, Array, Array] | None:
        """Resamples' moments from two sums, the values about their group's mean, and their sums.

        None for a single draw, which gains nothing, and where a resample lies so far from its
        group's mean that the sums would cancel.
        """
        draw = self._draw
        if len(draw.weights) == 1:
            return None

        def centre() -> tuple[Moments, Array, Array]:
            seen = moments_of(values, draw.bundle.row_weights[None])
            centred = about_mean(values, seen)
            return seen, centred, centred * centred

        seen, centred, squared = self._numbers.once((key, "centred"), centre)
        summed, squares = draw.total(centred), draw.total(squared)
        shift = summed / draw.weight
        if not (shift * summed < _MOST_CANCELLED * squares).all():
            return None
        origin = np.broadcast_to(seen.origin, shift.shape)
        found = Moments(draw.weight, origin, seen.offset + shift, squares - shift * summed)
        return found, centred, summed

    def sample(self, loss: Loss) -> SortedSample:

        def sort() -> tuple[Array, Array]:
            terms = self._numbers.terms(loss)
            return np.sort(terms), order_within_lines(terms[:, 0])

        ordered, order = self._numbers.once((loss, "sorted"), sort)
        return SortedSample(ordered, self._draw.weights_at(order).swapaxes(0, 1), order.shape[-1])

    def largest(self, loss: Loss) -> Numbers:
        terms = np.where(self._draw.weights > 0, self._numbers.terms(loss), -math.inf)
        largest: Array = terms.max(-1)
        return largest

    def predicting(self, constant: Array) -> "ValueParts":
        """The same truth against one prediction per output and part."""
        return ValueParts(_Numbers(self.true, constant[..., None]), self._draw)

    def near_one(self) -> "ValueParts":
        """Each group scaled by a power of two, so that squares stay within float64."""
        return ValueParts(self._numbers.once("near one", self._numbers.near_one), self._draw)

    def each_near_one(self) -> "ValueParts":
        """Each group's truth and prediction scaled by a power of two of its own."""
        scaled = self._numbers.once(
            "each near one", lambda: _Numbers(*map(scaled_near_one, (self.true, self.predicted)))
        )
        return ValueParts(scaled, self._draw)

    def require_one_output(self, metric: str) -> None:
        """Skip the check: the full data passed it before it was split."""


# What a regression metric reduces: it may use only the methods that both have.
AnyValueRows = ValueRows | ValueParts


def value_parts(rows: ValueRows, draw: Draw) -> ValueParts:

    def gather(values: Array) -> Array:
        by_output = np.moveaxis(draw.bundle.gather(values.reshape(len(values), -1)), -1, 0)
        return np.ascontiguousarray(by_output, np.float64)[:, None]

    numbers = draw.bundle.once(rows, lambda: _Numbers(gather(rows.true), gather(rows.predicted)))
    return ValueParts(numbers, draw)
