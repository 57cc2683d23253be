"""Lay groups of about equal size side by side, so that one array operation serves them all."""

import copy
import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._base import blocks
from ..._base.caching import cached_property
from ..._base.typing import Array, Numbers
from ..._inputs.labels import Coded, starts_run
from ..._inputs.weights import Weights
from ..arithmetic import line_dots, line_totals

Made = TypeVar("Made")

# A row may be this wide before a bundle holds fewer rows on that account.
_FREE_WIDTH = 16


class Memo:
    """Keeps what several metrics or resamples would otherwise each work out."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """`make()`, computed the first time that `key` is asked for."""
        if key not in self._made:
            self._made[key] = make()
        made: Made = self._made[key]
        return made


class Width(NamedTuple):
    """How many numbers a metric keeps for each row, and for each part whatever its size."""

    row: int = 1
    summary: int = 1

    def of_many(self, n_cases: float) -> "Width":
        """The width of rows that each hold so many cases of this width."""
        return Width(math.ceil(n_cases * max(self.row, _FREE_WIDTH)), self.summary)

    def cost(self, n_rows: int) -> int:
        """The room that one part takes in a block."""
        return max(n_rows, n_rows * self.row // _FREE_WIDTH, self.summary)


class Partition(Memo):
    """The rows of each group, or all rows as one group. Rows of zero weight are left out."""

    def __init__(self, n_rows: int, weights: Weights, groups: Coded | None = None) -> None:
        super().__init__()
        self.weights = weights
        self._order = np.arange(n_rows)
        if weights.values is not None and weights.has_zero:
            self._order = weights.values.nonzero()[0]
        if groups is None:
            self.n_rows, self._sizes = np.array([n_rows]), np.array([len(self._order)])
        else:
            n_groups = len(groups.classes)
            codes = groups.codes.astype(np.min_scalar_type(n_groups))
            self.n_rows = self._sizes = np.bincount(codes, minlength=n_groups)
            if weights.has_zero:
                codes = codes[self._order]
                self._sizes = np.bincount(codes, minlength=n_groups)
            self._order = self._order.take(codes.argsort(kind="stable"))
        self._starts = self._sizes.cumsum() - self._sizes

    def split(self, width: Width, n_resamples: int) -> list[Array]:
        """The groups of each bundle: alike in size, and few enough to fit a block."""
        by_size = self._sizes.argsort(kind="stable")
        sizes = self._sizes[by_size]
        bundles, start = [], sizes.searchsorted(1)
        while start < len(sizes):
            longest = int(sizes[start]) * 5 // 4
            room = min(blocks.SIZE // width.cost(longest), 8 * blocks.SIZE // n_resamples)
            stop = min(sizes.searchsorted(longest, side="right"), start + max(1, room))
            bundles.append(by_size[start:stop])
            start = stop
        return bundles

    def bundle(self, groups: Array) -> "Bundle":
        """Some groups, each padded with its own first row."""
        if len(self._sizes) == 1:
            index, counts = self._order[None], np.broadcast_to(1.0, (1, len(self._order)))
        else:
            sizes = self._sizes[groups, None]
            places = np.arange(sizes.max())
            is_row = places < sizes
            index = self._order.take(self._starts[groups, None] + places * is_row)
            counts = is_row.astype(np.float64)
        if self.weights.are_counts and self.weights.values is not None:
            counts = counts * self.weights.values.take(index)
        return Bundle(self, groups, index, counts)


class Bundle(Memo):
    """Some groups of a partition, side by side.

    `index` has the row numbers of one group in each line, and `counts` how often each occurs.
    """

    def __init__(self, whole: Partition, groups: Array, index: Array, counts: Array) -> None:
        super().__init__()
        self.whole, self.groups, self.index, self.counts = whole, groups, index, counts
        self.weights: Array | None = None
        self.unit: Numbers = 1.0
        if whole.weights.values is not None and not whole.weights.are_counts:
            # Each group has its own scale, which may be far from the heaviest group's.
            weights = whole.weights.values.take(index)
            exponent = np.frexp(weights.max(-1))[1] - 1
            self.weights = np.ldexp(weights, -exponent[:, None])
            self.unit = np.ldexp(whole.weights.unit, exponent)

    def afresh(self) -> "Bundle":
        """The same, but what is worked out on it from now on is not kept here."""
        other = copy.copy(self)
        other._made = dict(self._made)
        return other

    def observed(self) -> "Draw":
        """The groups as they are."""
        return Draw(self, self.counts[None], self.sizes()[None] if self.weights is None else None)

    @property
    def is_every_row(self) -> bool:
        """Whether its one group is all the rows, in their order."""
        return len(self.whole.n_rows) == 1 and self.index.size == self.whole.n_rows.item()

    def gather(self, values: Array, axis: int = 0) -> Array:
        """With the axis of rows laid out as `index` is. For all the rows, that takes no copy."""
        if self.is_every_row:
            return np.expand_dims(values, axis if axis >= 0 else axis - 1)
        return values.take(self.index, axis)

    @cached_property
    def row_weights(self) -> Array:
        """The weight that each row has as the groups are. Padding has none."""
        return self.counts if self.weights is None else self.counts * self.weights

    @cached_property
    def is_plain(self) -> bool:
        """Whether every row has the weight 1, and no group is padded."""
        return self.whole.weights.values is None and bool(
            self.sizes().min() == self.index.shape[-1]
        )

    def numbered(self, keys: Coded) -> tuple[Array, Array]:
        """Each row's key as its number among those of its group, and a mask of the numbers used."""
        codes = keys.codes[self.index]
        order = order_within_lines(codes)
        ranked = starts_run(codes.take(order)).cumsum(-1) - 1
        number = np.empty(order.shape, np.intp)
        number.put(order, ranked)
        return number, np.arange(ranked.max() + 1) <= ranked[:, -1:]

    def sizes(self) -> Array:
        """The number of rows in each group."""
        return self.once("sizes", lambda: line_totals(self.counts))


class Draw(Memo):
    """How often each row of a bundle is taken, as resamples by groups by rows."""

    def __init__(self, bundle: Bundle, counts: Array, weight: Array | None = None) -> None:
        super().__init__()
        self.bundle, self.counts = bundle, counts
        self.weights = counts if bundle.weights is None else counts * bundle.weights
        self.weight = line_totals(self.weights) if weight is None else weight

    def total(self, terms: Array) -> Array:
        """The weighted sum of terms that end in the axes of `weights`, or broadcast to them."""
        sums = line_dots(terms, self.weights)
        if np.isnan(sums).any():  # perhaps an infinite term in a row that was not taken
            sums = line_totals(np.where(self.weights > 0, terms * self.weights, 0.0))
        return sums

    def weights_at(self, positions: Array) -> Array:
        """Each resample's weights at positions in the flattened bundle."""
        return self.weights.reshape(len(self.weights), -1).take(positions, 1)


def as_one_group(n_rows: int, weights: Weights) -> Bundle:
    """All the rows that have weight, as the only group."""
    return Partition(n_rows, weights).bundle(np.array([0]))


def order_within_lines(values: Array, *, is_falling: bool = False) -> Array:
    """The flat positions that sort each line of a bundle, by default the lowest first."""
    n_lines, length = values.shape[-2:]
    order = values.argsort(-1)[..., :: -1 if is_falling else 1]
    return order + np.arange(0, n_lines * length, length)[:, None]
