"""Where the relevant items stand in each query's ranking, and what ties leave to chance.

Tied items share their places: every order among them is equally likely, and a metric is its mean
over those orders. The closed forms are McSherry and Najork's (2008).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Numbers
from .._inputs.labels import starts_run
from .._inputs.ragged import as_matrices, places


class Hits(NamedTuple):
    """Relevant items, by query and then rank, which counts from zero.

    An item shares the `n_tied` places from its rank on. None stands for ones, as for `grade`.
    """

    query: Array
    rank: Array
    grade: Array | None = None
    n_tied: Array | None = None

    def take(self, kept: Array) -> "Hits":
        """The hits that a mask or some positions pick."""
        grade, n_tied = (None if column is None else column[kept] for column in self[2:])
        return Hits(self.query[kept], self.rank[kept], grade, n_tied)

    def within(self, k: int) -> "Hits":
        """The hits that may be among the first k."""
        kept = self.rank < k
        return self if kept.all() else self.take(kept)

    def chance_within(self, k: int) -> Array | None:
        """The chance of being among the first k, for those that may be. None stands for ones."""
        return None if self.n_tied is None else np.minimum(k - self.rank, self.n_tied) / self.n_tied

    def expected(self, of_rank: Callable[[Array], Array], k: int) -> Array:
        """The mean of a function of each item's rank, which is 0 beyond the first k."""
        values = of_rank(self.rank)
        if self.n_tied is not None and len(tied := np.flatnonzero(self.n_tied > 1)):
            first, size = self.rank[tied], self.n_tied[tied]
            end = np.minimum(first + size, k)
            before = np.append(0, of_rank(np.arange(end.max())).cumsum())
            values[tied] = (before[end] - before[first]) / size
        return values

    def precisions(self, k: int) -> Array:
        """The mean precision at each item's rank, which is 0 beyond the first k."""
        n_before = places(np.bincount(self.query))
        if self.n_tied is None:
            precision: Array = (n_before + 1) / (self.rank + 1)
            return precision
        starts, n_hits = self._ties()
        # At j places into its tie, an item has this share of j other hits of the tie before it.
        density = (n_hits - 1).repeat(n_hits) / np.maximum(self.n_tied - 1, 1)
        at_first_place = n_before[starts].repeat(n_hits) + 1
        reciprocal = self.expected(lambda rank: 1 / (rank + 1), k)
        constant = at_first_place - density * (self.rank + 1)
        expected: Array = constant * reciprocal + density * self.chance_within(k)
        return expected

    def first_hits(self, k: int) -> tuple[Array, Array, Numbers]:
        """Each query and rank below k that the first hit may have, with the chance of it."""
        if self.n_tied is None:
            is_first = starts_run(self.query)
            return self.query[is_first], self.rank[is_first], 1.0
        starts, n_hits = self._ties()
        is_first = starts_run(self.query[starts])
        first, n_hits = starts[is_first], n_hits[is_first]
        rank, n_tied = self.rank[first], self.n_tied[first]
        n_places = np.minimum(n_tied - n_hits + 1, k - rank)
        step = places(n_places)
        at_this_place = n_hits.repeat(n_places) / (n_tied.repeat(n_places) - step)
        chance = at_this_place * _products_before(1 - at_this_place, n_places)
        return self.query[first].repeat(n_places), rank.repeat(n_places) + step, chance

    def are_unsettled(self) -> bool:
        """Whether some tie holds items of different grades, so that its order could matter."""
        if self.n_tied is None or not len(self.rank):
            return False
        starts, n_hits = self._ties()
        if self.grade is not None and (self.grade != self.grade[starts].repeat(n_hits)).any():
            return True
        return bool((n_hits < self.n_tied[starts]).any())

    def _ties(self) -> tuple[Array, Array]:
        """Where each tie's hits begin, and how many they are."""
        starts = np.flatnonzero(starts_run(self.query) | starts_run(self.rank))
        return starts, np.diff(starts, append=len(self.rank))


def _products_before(factors: Array, lengths: Array) -> Array:
    """For runs laid end to end, the product of the factors that precede each in its run."""
    products = np.ones(len(factors))
    for starts, sizes in as_matrices(lengths):
        steps = np.arange(sizes.max() - 1)
        at, is_inside = starts + steps, steps < sizes - 1
        products[at[is_inside] + 1] = factors.take(at, mode="clip").cumprod(axis=1)[is_inside]
    return products
