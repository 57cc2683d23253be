"""Draw bootstrap resamples of each group in a bundle, as counts of its rows."""

from collections.abc import Sequence

import numpy as np

from ..._inputs.labels import Coded, starts_run
from ..._typing import Array
from ..arithmetic import line_dots, line_totals, sum_by
from ..label_rows import LabelRows
from .bundles import Bundle, Draw, order_within_lines
from .label_parts import find_cells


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
        weights = self._unit_weights()
        n_units: Array = line_totals(weights) ** 2 / line_dots(weights, weights)
        return n_units

    def _unit_weights(self) -> Array:
        weights: Array = self.bundle.observed().weights[0]
        return weights

    def _counts(self, rng: "np.random.Generator", n_resamples: int) -> Array:
        return _times_drawn(rng, n_resamples, self.bundle.counts)


class CellSampler(Sampler):
    """Draws unweighted rows of labels cell by cell, which is equal in distribution."""

    def n_units(self) -> Array:
        """The number of rows in each group."""
        return line_totals(self.bundle.counts)

    def _counts(self, rng: "np.random.Generator", n_resamples: int) -> Array:
        sizes = self.n_units().astype(np.int64)
        shares = self.bundle.counts / sizes[:, None]
        return rng.multinomial(sizes, shares, (n_resamples, len(sizes))).astype(np.float64)


class ClusterSampler(Sampler):
    """Draws each group's clusters with replacement, and takes their rows whole."""

    def __init__(self, bundle: Bundle, key: tuple[int, ...], clusters: Coded) -> None:
        super().__init__(bundle, key)
        self._codes, self._n_clusters = clusters.codes[bundle.index], len(clusters.classes)
        order = order_within_lines(self._codes)
        ranked = starts_run(self._codes.take(order)).cumsum(-1) - 1
        self._number = np.empty(order.shape, np.intp)  # of each row's cluster, within its group
        self._number.put(order, ranked)
        self._is_cluster = (np.arange(ranked.max() + 1) <= ranked[:, -1:]).astype(np.float64)

    def _unit_weights(self) -> Array:
        return sum_by(self._number, super()._unit_weights(), self._is_cluster.shape[-1])

    def _counts(self, rng: "np.random.Generator", n_resamples: int) -> Array:
        times = _times_drawn(rng, n_resamples, self._is_cluster)
        n_groups, most = self._is_cluster.shape
        positions = self._number + np.arange(0, n_groups * most, most)[:, None]
        return times.reshape(n_resamples, -1).take(positions, 1) * self.bundle.counts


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


def _times_drawn(rng: "np.random.Generator", n_resamples: int, is_unit: Array) -> Array:
    """How often each unit is drawn, where each line has ones for its units and then zeros."""
    shape = (n_resamples, *is_unit.shape)
    picks = rng.random(shape)
    picks *= line_totals(is_unit)[:, None]
    return sum_by(picks.astype(np.intp), np.broadcast_to(is_unit, shape), shape[-1])
