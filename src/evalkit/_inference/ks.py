"""How much of a KS statistic may be chance, which resamples understate."""

import math

import numpy as np

from .._base.typing import Array, Numbers
from .._core.arithmetic import dot, per_entry, ratio, total
from .._core.intervals import gamma_limit

# The moments of Kolmogorov's distribution: of the widest gap between two samples of one source,
# over sqrt(1 / positives + 1 / negatives).
_MEAN = math.sqrt(math.pi / 2) * math.log(2)
_VARIANCE = math.pi**2 / 12 - _MEAN**2


def least_ks(
    value: Array,
    n_positive: Array,
    n_rows: Array,
    weights: Numbers,
    stderr: Numbers | None,
    level: float,
) -> Array:
    """The least true value that chance could raise to `value`, a weighted mean over classes.

    `n_positive` is groups by classes. `stderr` is for rows with weights or clusters, and scales
    the chance by how much more they vary than plain rows would.
    """
    scales = np.sqrt(ratio(1, n_positive) + ratio(1, per_entry(n_rows) - n_positive))
    shares = np.isfinite(scales) * weights
    scales = np.nan_to_num(scales * ratio(shares, per_entry(total(shares))))
    squares = dot(scales, scales)
    margin = gamma_limit(_MEAN * total(scales), _VARIANCE * squares, (1 - level) / 2, is_upper=True)
    if stderr is not None:
        margin *= np.fmax(ratio(2 * stderr, np.sqrt(squares * (1 - value**2))), 1)
    # Where the classes truly lie L apart, chance shrinks by sqrt(1 - L²). So L solves
    # value - L = margin * sqrt(1 - L²).
    least: Array = (value - margin * np.sqrt(1 + margin**2 - value**2)) / (1 + margin**2)
    return least
