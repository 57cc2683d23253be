"""Summaries of per-row terms: weighted sums and centred moments."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .._blocks import map_blocks
from .._inputs.weights import Weights
from .._typing import Array, Numbers
from .arithmetic import dot, per_entry, pick, ratio, total

# Gives the terms of a block of rows, with the rows on the last axis.
Term = Callable[[slice], Array]


class Sums(NamedTuple):
    """The rows' total weight and the weighted sum of their terms, in multiples of `unit`."""

    weight: Numbers
    total: Numbers
    unit: Numbers = 1.0

    def merge(self, other: "Sums") -> "Sums":
        """The summary of both sets of rows."""
        return Sums(self.weight + other.weight, self.total + other.total, self.unit)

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

    def mean(self) -> Numbers:
        """The weighted mean."""
        return self.origin + self.offset


class Largest(NamedTuple):
    """The greatest of some terms that are not negative."""

    value: Numbers

    def merge(self, other: "Largest") -> "Largest":
        """The summary of both sets of rows."""
        return Largest(np.maximum(self.value, other.value))


def sum_terms(term: Term, n_rows: int, weights: Weights, width: int = 1) -> Sums:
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


def moments(term: Term, n_rows: int, weights: Weights, width: int = 1) -> Moments:
    """The centred moments of a term."""

    def of_block(block: slice) -> Moments:
        return moments_of(term(block), None if weights.values is None else weights.values[block])

    return reduce(Moments.merge, map_blocks(of_block, n_rows, width))


def moments_of(values: Array, weight: Array | None) -> Moments:
    """The centred moments of values that are already computed."""
    weighted_total: Callable[[Array], Numbers]
    if weight is None:
        weighted_total, origin, size = total, values.take(0, -1), values.shape[-1]
    else:
        weighted_total, origin = partial(dot, weight), pick(values, weight.argmax(-1))
        size = total(weight)
    centred = values - per_entry(origin)
    offset = weighted_total(centred) / (size + (size == 0))
    centred -= per_entry(offset)
    return Moments(size, origin, offset, weighted_total(np.square(centred, out=centred)))
