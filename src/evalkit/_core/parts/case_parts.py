"""Turn the parts of composite rows into parts of the cases that they hold."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inputs.labels import Coded
from ..._inputs.ragged import owners, places
from ..._inputs.weights import UNWEIGHTED
from .bundles import Bundle, Draw, Partition, Width


class _CaseBundle(Bundle):
    """`positions` has the place of each case's row in the flattened bundle of the rows."""

    positions: Array

    @property
    def is_every_row(self) -> bool:
        """Never, though padding may give it as many entries."""
        return False


class Nesting(NamedTuple):
    """How many cases each row holds, and how many elements each case stands for."""

    lengths: Array
    counts: Array | None

    def draws(self, draw: Draw, width: Width) -> Iterator[tuple[Array, Draw]]:
        """The groups that have cases, some at a time that have about as many."""
        key = id(self.lengths), width
        for number, bundle in enumerate(
            draw.bundle.once(key, lambda: self._bundles(draw.bundle, width))
        ):
            yield bundle.groups, draw.once((key, number), partial(_of_cases, draw, bundle))

    def _bundles(self, of_rows: Bundle, width: Width) -> list[_CaseBundle]:
        rows = of_rows.index.ravel()
        lengths = self.lengths[rows] * (of_rows.counts.ravel() > 0)
        position = owners(lengths)
        starts = of_rows.whole.once(
            (id(self.lengths), "starts"), lambda: self.lengths.cumsum() - self.lengths
        )
        case = starts[rows][position] + places(lengths)
        n_groups, longest = of_rows.index.shape
        groups = Partition(len(case), UNWEIGHTED, Coded([*range(n_groups)], position // longest))
        # It keeps what is worked out once for all the cases.
        whole = of_rows.whole.once((id(self.lengths), "cases"), lambda: Partition(0, UNWEIGHTED))
        bundles = []
        for members in groups.split(width, 1):
            lines = groups.bundle(members)
            index = case[lines.index]
            counts = lines.counts if self.counts is None else lines.counts * self.counts[index]
            bundle = _CaseBundle(whole, members, index, counts)
            bundle.positions = position[lines.index]
            if of_rows.weights is not None:
                bundle.weights = of_rows.weights.take(bundle.positions)
                bundle.unit = np.take(of_rows.unit, members)
            bundles.append(bundle)
        return bundles


def _of_cases(draw: Draw, bundle: _CaseBundle) -> Draw:
    times = draw.counts.reshape(len(draw.counts), -1).take(bundle.positions, 1)
    return Draw(bundle, times * bundle.counts)
