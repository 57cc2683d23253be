"""Summaries of per-row terms: weighted sums and centred moments."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._base.blocks import map_blocks
from .._base.typing import Array, Numbers
from .._inputs.weights import Weights
from .arithmetic import dot, per_entry, pick, ratio, total

# Gives the terms of a block of rows, with the rows on the last axis.
RowTerm = Callable[[slice], Array]


class Sums(NamedTuple):
    """The rows' total weight and the weighted sum of their terms, in multiples of `unit`."""

    weight: Numbers
    total: Numbers
    unit: Numbers = 1.0

    def merge(self, other: "Sums") -> "Sums":
        return Sums(self.weight + other.weight, self.total + other.total, self.unit)

    def scaled(self, unit: Numbers) -> "Sums":
        """In the caller's weights, if these are multiples of `unit`."""
        return Sums(self.weight * unit, self.total * unit)

    def mean(self) -> Numbers:
        """The weighted mean of the terms."""
        return ratio(self.total, self.weight)

    def mean_or_total(self, normalize: bool) -> Numbers:
        """The mean, or else the sum under the caller's own weights."""
        return self.mean() if normalize else self.total * self.unit


class Moments(NamedTuple):
    """The weight, the mean (`origin + offset`) and the sum of squares about the mean.

    `origin` is one of the values. Measuring from it keeps small differences between large values,
    and makes `squares` exactly zero when all values are equal.
    """

    weight: Numbers
    origin: Numbers
    offset: Numbers
    squares: Numbers

    def merge(self, other: "Moments") -> "Moments":
        """The summary of both sets of rows, by Chan's update."""
        weight = self.weight + other.weight
        share = other.weight / (weight + (weight == 0))
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        squares = self.squares + other.squares + gap * gap * (self.weight * share)
        both = Moments(weight, self.origin, self.offset + gap * share, squares)
        if np.ndim(weight) == 0:
            return both if self.weight and other.weight else self if self.weight else other
        cases = [other.weight == 0, self.weight == 0]
        return Moments(*(np.select(cases, sides, b) for *sides, b in zip(self, other, both)))

    def scaled(self, unit: Numbers) -> "Moments":
        return self._replace(weight=self.weight * unit, squares=self.squares * unit)

    def mean(self) -> Numbers:
        return self.origin + self.offset


class CoMoments(NamedTuple):
    """The `Moments` of two terms, x and y, and the sum of their products about the means.

    `products` is exactly zero when either term is constant.
    """

    weight: Numbers
    x_origin: Numbers
    x_offset: Numbers
    x_squares: Numbers
    y_origin: Numbers
    y_offset: Numbers
    y_squares: Numbers
    products: Numbers

    @classmethod
    def of(cls, x: Moments, y: Moments, products: Numbers) -> "CoMoments":
        """Join the moments of two terms of the same rows."""
        return cls(x.weight, x.origin, x.offset, x.squares, y.origin, y.offset, y.squares, products)

    def x(self) -> Moments:
        return Moments(self.weight, self.x_origin, self.x_offset, self.x_squares)

    def y(self) -> Moments:
        return Moments(self.weight, self.y_origin, self.y_offset, self.y_squares)

    def merge(self, other: "CoMoments") -> "CoMoments":
        """The summary of both sets of rows, by Chan's update."""
        weight = self.weight + other.weight
        share = ratio(other.weight, weight)
        x_gap = (other.x_origin - self.x_origin) + (other.x_offset - self.x_offset)
        y_gap = (other.y_origin - self.y_origin) + (other.y_offset - self.y_offset)
        both = self.products + other.products + x_gap * y_gap * (self.weight * share)
        # A side without weight has no mean, so the other side stands as it is.
        products = np.where(
            other.weight == 0, self.products, np.where(self.weight == 0, other.products, both)
        )
        x, y = self.x().merge(other.x()), self.y().merge(other.y())
        return CoMoments.of(x, y, products if products.ndim else float(products))

    def scaled(self, unit: Numbers) -> "CoMoments":
        return CoMoments.of(self.x().scaled(unit), self.y().scaled(unit), self.products * unit)


class KeyedSums(NamedTuple):
    """`Sums` for each key, along the last axis. `key` is its code; padding has no weight.

    `times` is how often a resample has taken the key's rows, on average. `n_rows` is how many
    it has in the data. A row of zero weight is as good as absent.
    """

    key: Array
    sums: Sums
    times: Array
    n_rows: Numbers


class Largest(NamedTuple):
    """The greatest of some terms that are not negative."""

    value: Numbers

    def merge(self, other: "Largest") -> "Largest":
        return Largest(np.maximum(self.value, other.value))

    def scaled(self, unit: Numbers) -> "Largest":
        """The same, as no weight enters it."""
        return self


def sum_terms(term: RowTerm, n_rows: int, weights: Weights, width: int = 1) -> Sums:
    """Sum a term over rows that are `width` elements wide."""
    if weights.per_row:
        return Sums(1, np.concatenate(map_blocks(term, n_rows, width), -1))

    def of_block(block: slice) -> Sums:
        terms = term(block)
        if weights.values is None:
            return Sums(terms.shape[-1], total(terms))
        weight = weights.values[block]
        return Sums(total(weight), total(terms * weight), weights.unit)

    return reduce(Sums.merge, map_blocks(of_block, n_rows, width))


def sum_values(values: Array, weights: Weights) -> Sums:
    """Sum terms that are already computed."""
    return sum_terms(lambda block: values[..., block], values.shape[-1], weights)


def split_undefined(values: Numbers) -> Array:
    """Terms that may be NaN, as three: the value or 0, whether defined, whether undefined."""
    is_undefined = np.isnan(values)
    return np.stack([np.where(is_undefined, 0.0, values), ~is_undefined, is_undefined])


def moments(term: RowTerm, n_rows: int, weights: Weights, width: int = 1) -> Moments:
    """The centred moments of a term."""

    def of_block(block: slice) -> Moments:
        return moments_of(term(block), None if weights.values is None else weights.values[block])

    return reduce(Moments.merge, map_blocks(of_block, n_rows, width))


def moments_of(values: Array, weight: Array | None) -> Moments:
    """The centred moments of values that are already computed."""
    size, origin, offset, centred = _centre(values, weight)
    return Moments(size, origin, offset, weighted_total(np.square(centred, out=centred), weight))


def weighted_total(terms: Array, weight: Array | None) -> Numbers:
    return total(terms) if weight is None else dot(weight, terms)


def _centre(values: Array, weight: Array | None) -> tuple[Numbers, Numbers, Numbers, Array]:
    """The first three fields of `Moments`, and the values less their mean."""
    size: Numbers
    if weight is None:
        origin, size = values.take(0, -1), values.shape[-1]
    else:
        origin, size = pick(values, weight.argmax(-1)), total(weight)
    centred = values - per_entry(origin)
    offset = weighted_total(centred, weight) / (size + (size == 0))
    centred -= per_entry(offset)
    return size, origin, offset, centred


def co_moments(x: RowTerm, y: RowTerm, n_rows: int, weights: Weights, width: int = 1) -> CoMoments:
    """The centred moments of two terms, and of their product."""

    def of_block(block: slice) -> CoMoments:
        weight = None if weights.values is None else weights.values[block]
        return co_moments_of(x(block), y(block), weight)

    return reduce(CoMoments.merge, map_blocks(of_block, n_rows, width))


def co_moments_of(x: Array, y: Array, weight: Array | None) -> CoMoments:
    """The centred moments of two arrays that are already computed, and of their product."""
    size, x_origin, x_offset, x = _centre(x, weight)
    _, y_origin, y_offset, y = _centre(y, weight)
    weighted_x, weighted_y = (x, y) if weight is None else (x * weight, y * weight)
    of_x = Moments(size, x_origin, x_offset, dot(weighted_x, x))
    of_y = Moments(size, y_origin, y_offset, dot(weighted_y, y))
    return CoMoments.of(of_x, of_y, dot(weighted_x, y))


def about_mean(values: Array, found: Moments) -> Array:
    """The values less the mean of their moments."""
    # The origin goes first: adding the offset to it would round away small differences.
    centred: Array = values - per_entry(found.origin) - per_entry(found.offset)
    return centred
