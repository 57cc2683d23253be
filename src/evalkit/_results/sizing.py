"""How many rows would narrow an interval or settle a difference, judging by a pilot."""

import bisect
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.intervals import critical_value, symmetric
from .difference import Clustering, Difference

_MOST_UNITS = 10**15


class Pilot(NamedTuple):
    """The rows that were scored, and the standard error that they gave."""

    n_rows: int
    stderr: float
    clustering: Clustering | None

    def rows_for_width(self, width: float, level: float, seen: float) -> int:
        """The fewest rows whose interval is that narrow. The pilot's had the width `seen`.

        Where that allowed for skew beyond Student's, the allowance falls as the root of the units.
        """
        n_units = self.clustering.n_clusters if self.clustering else self.n_rows
        plain = symmetric(0.0, 1.0, n_units, level)
        times = seen / self.stderr / (plain.high - plain.low)
        excess = float(np.fmax(times - 1, 0)) if seen < math.inf else 0

        def is_enough(n_rows: float, degrees: float) -> bool:
            widened = 1 + excess * math.sqrt(min(n_units / (degrees + 1), 1))
            return bool(2 * critical_value(level, degrees) * self._at(n_rows) * widened <= width)

        return within_reach(self._fewest(is_enough), "width")

    def rows_for_test(
        self, seen: Difference, size: float, alpha: float, power: float
    ) -> int | None:
        """The fewest rows on which a true difference of this size is found that often, if any."""

        def is_enough(n_rows: float, degrees: float) -> bool:
            null = true = self._at(n_rows)
            allowed = size
            if seen.method == "mcnemar":  # it goes by the rows that differ, and counts whole ones
                share = max(self.n_rows * seen.stderr**2 + seen.difference**2, size)
                null, true = math.sqrt(share / n_rows), math.sqrt((share - size**2) / n_rows)
                allowed -= 1 / n_rows
            needed = critical_value(1 - alpha, degrees) * null
            return bool(needed + critical_value(2 * power - 1, degrees) * true <= allowed)

        return self._fewest(is_enough)

    def _at(self, n_rows: float) -> float:
        """The standard error on so many rows.

        That of few clusters is unsure, and a plan loses more where it is too small than it gains
        where it is too large. So the variance is its posterior mean.
        """
        n_units = math.inf if self.clustering is None else max(self.clustering.n_clusters, 4)
        return self.stderr * math.sqrt(self.n_rows / n_rows / (1 - 3 / n_units))

    def _fewest(self, is_enough: Callable[[float, float], object]) -> int | None:
        n_clusters, are_blocks = self.clustering or (self.n_rows, False)
        size = 1 if are_blocks else self.n_rows / n_clusters

        def passes(n_units: int) -> bool:
            degrees = (min(n_clusters, n_units) if are_blocks else n_units) - 1
            return bool(is_enough(n_units * size, degrees))

        n_units = bisect.bisect_left(range(_MOST_UNITS), True, lo=2, key=passes)
        return math.ceil(round(n_units * size, 6)) if n_units < _MOST_UNITS else None


def within_reach(count: int | None, option: str) -> int:
    """Refuse a plan for which the search found no count."""
    if count is None:
        raise ValueError(
            f"So small a {option} needs over {_MOST_UNITS:.0e} rows; pass a larger {option}, in "
            "the metric's own units."
        )
    return count


def about(count: int) -> str:
    """A count that was estimated, raised to two significant digits."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return f"{-(-count // step) * step:,}"
