"""The independent units of each group in a bundle: how they differ, and resamples of them."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._base.blocks import map_blocks, slices
from ..._base.caching import cached_property
from ..._base.typing import Array
from ..._inputs.labels import Coded
from ..arithmetic import line_dots, line_totals, ratio, sum_by
from ..label_rows import LabelRows
from ..score_rows import BinaryRows
from ..sums import RowTerm
from .bundles import Bundle, Draw
from .label_parts import find_cells
from .score_parts import BinaryParts

_MOST_LEFT_OUT = 200
_FEWEST_BLOCKS = 10
# Steps are quicker to draw than rows from so many rows in all, and so many for each.
_FEWEST_FOR_STEPS, _ROWS_PER_STEP = 1000, 4
# Larger temporaries go back to the system when freed, and fetching them again doubles the time.
_PICKS_AT_ONCE = 1 << 14


class Spread(NamedTuple):
    """Sums of the powers of the units' shares and of their absolute sizes, and the extremes."""

    squares: Array
    cubes: Array
    fourths: Array
    sizes: Array
    largest_size: Array
    greatest: Array

    def merge(self, other: "Spread") -> "Spread":
        sums, extremes = map(np.add, self[:4], other[:4]), map(np.maximum, self[4:], other[4:])
        return Spread(*sums, *extremes)


def spread_of(shares: Array, times: Array | None = None) -> Spread:
    """From each unit's share, as groups by units. A share may stand for several units."""
    squares, sizes = shares * shares, abs(shares)
    counted = squares if times is None else squares * times
    return Spread(
        line_totals(counted),
        line_dots(counted, shares),
        line_dots(counted, squares),
        line_totals(sizes) if times is None else line_dots(sizes, times),
        sizes.max(-1),
        shares.max(-1),
    )


class Jackknife(NamedTuple):
    """`draw` gives a run of the samples that lack a block; each counts `times` in each group."""

    draw: Callable[[slice], Draw]
    times: Array


def _n_blocks(n_units: int, n_resamples: int) -> int:
    """The jackknife adds at most a fifth to the bootstrap's work, and a tenth on long data."""
    most = min(max(n_resamples // 5, _FEWEST_BLOCKS), _MOST_LEFT_OUT)
    return n_units if n_units <= most else max(most // 2, _FEWEST_BLOCKS)


class Sampler:
    """Draws each group's rows with replacement. `key` seeds the draws."""

    def __init__(self, bundle: Bundle, key: tuple[int, ...]) -> None:
        self.bundle, self._key = bundle, key

    def draw(self, resamples: slice) -> Draw:
        """A run of resamples, the same whichever thread asks and in whatever order."""
        rng = np.random.default_rng([resamples.start, *self._key])
        return Draw(self.bundle, self._counts(rng, resamples.stop - resamples.start))

    def n_units(self) -> Array:
        """How many equally heavy units each group is worth (Kish's effective sample size)."""
        weights = self.unit_weights
        if weights is self.bundle.counts and self.bundle.is_plain:
            return self.bundle.sizes()
        n_units: Array = line_totals(weights) ** 2 / line_dots(weights, weights)
        return n_units

    def n_counted(self, is_counted: Array | None) -> Array:
        """`n_units`, of the marked rows alone."""
        if is_counted is None:
            return self.n_units()
        weights = self.by_unit(self.bundle.row_weights * self.bundle.gather(is_counted))
        n_units: Array = ratio(line_totals(weights) ** 2, line_dots(weights, weights))
        return np.where(np.isnan(n_units), 0.0, n_units)

    @cached_property
    def unit_weights(self) -> Array:
        """The weight of each unit: a row, or a cluster. Padding has none."""
        return self.by_unit(self.bundle.row_weights)

    def by_unit(self, values: Array) -> Array:
        """The sum within each unit of values for the bundle's rows."""
        return values

    def spread(self, term: RowTerm) -> Spread:
        """How the units differ in the weighted sum of a term that sums to zero in each group."""
        weights = self.bundle.row_weights

        def of_block(block: slice) -> Spread:
            own = weights[:, block]
            terms = term(block).reshape(own.shape)
            return spread_of(terms if self.bundle.is_plain else terms * own)

        return reduce(Spread.merge, map_blocks(of_block, weights.shape[-1], len(weights)))

    def of_rows(self, of_units: Array) -> Array:
        """Give each row its unit's value, for each of several draws. Padding gets 0."""
        values: Array = of_units * self.bundle.counts
        return values

    def jackknife(self, n_resamples: int) -> "Jackknife":
        """Leave out each unit in turn, or where they are many, each of some random blocks."""
        is_unit = self.unit_weights > 0
        n_units = line_totals(is_unit)
        n_blocks = _n_blocks(int(n_units.max()), n_resamples)
        order = np.where(is_unit, self._rng().random(is_unit.shape), 1).argsort(-1)
        block = np.empty(order.shape, np.intp)
        np.put_along_axis(block, order, np.arange(order.shape[-1]) % n_blocks, -1)
        numbers = np.arange(n_blocks)
        return Jackknife(
            lambda some: Draw(self.bundle, self.of_rows(block != numbers[some, None, None])),
            (numbers < n_units[:, None]).astype(np.float64),
        )

    def _rng(self) -> "np.random.Generator":
        return np.random.default_rng(np.random.SeedSequence(self._key, spawn_key=[0]))

    def _counts(self, rng: "np.random.Generator", n_resamples: int) -> Array:
        return _times_drawn(rng, n_resamples, self.bundle.counts)


class CellSampler(Sampler):
    """Draws unweighted rows of labels cell by cell, which is equal in distribution."""

    def n_units(self) -> Array:
        """The number of rows in each group."""
        return self.bundle.sizes()

    def jackknife(self, n_resamples: int) -> "Jackknife":
        """Leave out a row of each cell in turn, or where cells are many, random blocks of rows."""
        counts = self.bundle.counts
        n_cells = counts.shape[-1]
        if (n_blocks := _n_blocks(n_cells, n_resamples)) == n_cells:
            left_out, times = np.eye(n_cells)[:, None], counts
        else:
            dealt = self._rng().multinomial(counts.astype(np.int64), [1 / n_blocks] * n_blocks)
            left_out = dealt.transpose(2, 0, 1).astype(np.float64)
            times = np.ones((len(counts), n_blocks))
        return Jackknife(
            lambda some: Draw(self.bundle, np.maximum(counts - left_out[some], 0)), times
        )

    def _counts(self, rng: "np.random.Generator", n_resamples: int) -> Array:
        sizes = self.n_units().astype(np.int64)
        shares = self.bundle.counts / sizes[:, None]
        return rng.multinomial(sizes, shares, (n_resamples, len(sizes))).astype(np.float64)


class ClusterSampler(Sampler):
    """Draws each group's clusters with replacement, and takes their rows whole."""

    def __init__(self, bundle: Bundle, key: tuple[int, ...], clusters: Coded) -> None:
        super().__init__(bundle, key)
        self._codes, self._n_clusters = clusters.codes[bundle.index], len(clusters.classes)
        self._number, is_cluster = bundle.numbered(clusters)
        self._is_cluster = is_cluster.astype(np.float64)

    def by_unit(self, values: Array) -> Array:
        """The sum within each cluster."""
        return sum_by(self._number, values, self._is_cluster.shape[-1])

    def spread(self, term: RowTerm) -> Spread:
        """How the clusters differ in the weighted sum of a term."""
        weights = self.bundle.row_weights
        terms = term(slice(None)).reshape(weights.shape)
        return spread_of(self.by_unit(terms * weights))

    def of_rows(self, of_units: Array) -> Array:
        """Give each row its cluster's value."""
        n_groups, most = self._is_cluster.shape
        positions = self._number + np.arange(0, n_groups * most, most)[:, None]
        return super().of_rows(of_units.reshape(len(of_units), -1).take(positions, 1))

    def _counts(self, rng: "np.random.Generator", n_resamples: int) -> Array:
        return self.of_rows(_times_drawn(rng, n_resamples, self._is_cluster))


class SharedClusterSampler(ClusterSampler):
    """Draws from all the clusters, alike for every bundle: for clusters that span groups."""

    def draw(self, resamples: slice) -> Draw:
        """A run of resamples, each seeded by its own number."""
        everyone = np.ones((1, self._n_clusters))
        counts = [
            _times_drawn(np.random.default_rng([number, *self._key]), 1, everyone).take(self._codes)
            for number in range(resamples.start, resamples.stop)
        ]
        return Draw(self.bundle, np.array(counts) * self.bundle.counts)


def label_sampler(bundle: Bundle, key: tuple[int, ...], models: Sequence[LabelRows]) -> Sampler:
    """For unweighted labels: draw the cells, unless they outnumber a group's rows."""
    number, example = find_cells(models, bundle.index)
    if len(example) > number.shape[-1]:
        return (CellSampler if bundle.whole.weights.are_counts else Sampler)(bundle, key)
    counts = sum_by(number, bundle.counts, len(example))
    index = np.broadcast_to(example, counts.shape)
    return CellSampler(Bundle(bundle.whole, bundle.groups, index, counts), key)


def step_sampler(bundle: Bundle, key: tuple[int, ...], rows: BinaryRows) -> Sampler | None:
    """For an unweighted ranking: draw its steps, if rare positives or ties leave few of them."""
    if bundle.index.shape[-1] < _FEWEST_FOR_STEPS:
        return None
    number, n_cells = BinaryParts(rows, bundle.observed()).ranks().cells()
    if n_cells * _ROWS_PER_STEP > number.shape[-1]:
        return None
    index = bundle.index[:, :1].repeat(n_cells, 1)
    np.put_along_axis(index, number, bundle.index, -1)
    counts = sum_by(number, bundle.counts, n_cells)
    return CellSampler(Bundle(bundle.whole, bundle.groups, index, counts), key)


def _times_drawn(rng: "np.random.Generator", n_resamples: int, is_unit: Array) -> Array:
    """How often each unit is drawn, where each line has ones for its units and then zeros."""
    counts = np.empty((n_resamples, *is_unit.shape))
    runs = slices(n_resamples, max(1, _PICKS_AT_ONCE // is_unit.size))
    n_units, length = line_totals(is_unit), is_unit.shape[-1]
    reach = is_unit * n_units[:, None]  # so padding picks the first unit, which is taken back below
    starts = np.arange(0, counts[runs[0]].size, length).reshape(-1, len(is_unit), 1)
    for some in runs:
        own = counts[some]
        picks = np.multiply(rng.random(out=own), reach, out=own).astype(np.intp)
        picks += starts[: len(own)]
        own[:] = np.bincount(picks.ravel(), minlength=own.size).reshape(own.shape)
    counts[..., 0] -= length - n_units
    return counts
