"""How unevenly the rows or clusters of each group add to a sum that is zero."""

from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..arithmetic import line_dots, line_totals


class Spread(NamedTuple):
    """Sums of the powers of the units' shares and of their absolute sizes, and the extremes."""

    squares: Array
    cubes: Array
    fourths: Array
    sizes: Array
    largest_size: Array
    greatest: Array

    def merge(self, other: "Spread") -> "Spread":
        """The spread of both sets of units."""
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
