"""Weighted midranks: each column is sorted once, and any weights only count again."""

from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.typing import Array
from .._inputs.labels import starts_run
from .arithmetic import sum_after, sum_before, sum_by
from .sorting import order_of


class TieCodes:
    """Which of its line's distinct values each entry has, counted from the lowest."""

    def __init__(self, values: Array) -> None:
        self._number: Array = np.empty(values.shape, np.intp)
        if values.size == values.shape[-1]:
            order, ascending = order_of(values.ravel())
            self._number.reshape(-1)[order] = _numbered(ascending)
        else:
            order = values.argsort(-1)
            numbers = _numbered(np.take_along_axis(values, order, -1))
            np.put_along_axis(self._number, order, numbers, -1)
        self._n_distinct = int(self._number.max()) + 1

    def midranks(self, weights: Array | None) -> Array:
        """Half of the weight below each entry less that above it, so that their mean is zero."""
        number: Array = self._number
        length = number.shape[-1]
        if weights is None:
            if number.size == length == self._n_distinct:
                centred: Array = number - (length - 1) / 2
                return centred
            weights = np.ones(1)
        number, weights = np.broadcast_arrays(number, weights)
        sizes = sum_by(number, weights, self._n_distinct)
        return np.take_along_axis((sum_before(sizes) - sum_after(sizes)) / 2, number, -1)


class RankedValues(NamedTuple):
    """The truth, and the ties in it and in the prediction. Rows lie along the last axis."""

    true: Array
    true_ties: TieCodes
    predicted_ties: TieCodes
    weights: Array | None

    def midranks(self) -> list[Array]:
        return blocks.map_items(lambda ties: ties.midranks(self.weights), self[1:3], self.true.size)


def as_ranks(columns: Array) -> Array:
    """The unweighted midranks of a vector, or within each column of a matrix."""
    return TieCodes(columns.T).midranks(None).T


def ties_of(true: Array, predicted: Array) -> list[TieCodes]:
    """Sort both columns, at once if they are long."""
    return blocks.map_items(TieCodes, [true, predicted], true.size)


def _numbered(ascending: Array) -> Array:
    is_first = starts_run(ascending)
    return np.arange(ascending.shape[-1]) if is_first.all() else is_first.cumsum(-1) - 1
