"""McNemar's exact test of two shares of rows that are right, with Tango's interval."""

import math

import numpy as np

from .._base.typing import Array
from .._core.intervals import Intervals, critical_value
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.parts.bundles import Bundle
from .._engine.jobs import Job


def _are_right(job: Job, bundle: Bundle) -> Array:
    rows = job.rows
    assert isinstance(rows, (LabelRows, MultilabelRows))
    return bundle.gather(bundle.whole.once((rows, "right"), rows.are_right)).ravel()


def mcnemar(
    baseline: Job, job: Job, bundle: Bundle, level: float
) -> tuple[float, Intervals, float]:
    """The difference, its interval and its p-value."""
    from scipy.special import bdtr

    was_right, is_right = _are_right(baseline, bundle), _are_right(job, bundle)
    gains = int(np.count_nonzero(is_right & ~was_right))
    losses = int(np.count_nonzero(was_right & ~is_right))
    if not job.metric.greater_is_better:  # the error rate
        gains, losses = losses, gains
    n_rows, z = len(is_right), float(critical_value(level))
    difference = (gains - losses) / n_rows
    variance = ((gains + losses) / n_rows - difference**2) / n_rows
    low, high = _tango_low(gains, losses, n_rows, z), -_tango_low(losses, gains, n_rows, z)
    p_value = 1.0 if abs(gains - losses) < 2 else 2 * bdtr(min(gains, losses), gains + losses, 0.5)
    intervals = Intervals(low, high, math.sqrt(variance), variance, n_rows, 0)
    return difference, intervals, float(p_value)


def _tango_low(gains: int, losses: int, n_rows: int, z: float) -> float:
    """The lower limit of Tango's (1998) score interval for a difference of paired proportions."""
    from scipy.optimize import brentq

    def excess(delta: float) -> float:
        # `lost` is the likeliest share of losses if the true difference is delta.
        slope = (2 * n_rows - gains + losses) * delta - gains - losses
        root = math.sqrt(max(slope * slope + 8 * n_rows * losses * delta * (1 - delta), 0))
        lost = (root - slope) / (4 * n_rows)
        variance = n_rows * max(2 * lost + delta * (1 - delta), 0)
        return gains - losses - n_rows * delta - z * math.sqrt(variance)

    # At the observed difference itself the variance may vanish, and the excess with it.
    near = (gains - losses - 1e-4 * min(z * z, 1)) / n_rows
    if near <= -1 or excess(near) >= 0:
        return max(near, -1.0)
    return float(brentq(excess, -1, near, xtol=1e-15))
