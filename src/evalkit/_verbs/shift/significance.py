"""Whether a score's mean differs between the tables by more than chance."""

import numpy as np

from ..._base.typing import Array
from .units import Units

_LEAST_SKEW = 1e-3


def upper_tail(z: Array, skew: Array) -> Array:
    """Beyond `z` deviations, in a gamma distribution of that skew.

    The normal tail would be far too thin for a rare level, or for a small table beside a large one.
    """
    from scipy.special import gammaincc

    shape = 4 / np.maximum(skew, _LEAST_SKEW) ** 2
    tail: Array = gammaincc(shape, shape + np.maximum(z, 0) * np.sqrt(shape))
    return np.where(z > 0, tail, 1)


def of_bins(
    scores: Array, counts: Array, units: Units, covariance: Array | None
) -> tuple[Array, Array]:
    """For each line of scores for the bins, z of test less train, and the two-sided p-value."""
    shares = counts.sum(0) / counts.sum()
    centred = scores - (scores @ shares)[:, None]
    train, test = (counts / counts.sum(1, keepdims=True)) @ centred.T
    of_units = None
    if covariance is not None:  # one line's own estimate is too noisy to go below the mean
        least = mean_inflation(covariance, shares) * (centred**2 @ shares)
        of_units = np.maximum(((centred @ covariance) * centred).sum(1), least)
    return _of_difference(test - train, centred, shares, of_units, units)


def mean_inflation(covariance: Array, shares: Array) -> float:
    """The factor by which dependent rows raise the variance of a bin's share, on average."""
    return float(max(np.trace(covariance) / max(1 - shares @ shares, 1e-12), 1))


def of_rows(scores: Array, units: Units) -> tuple[float, float]:
    """The same for one score for each row."""
    centred = scores - scores.mean(dtype=np.float64)
    difference = centred[units.n_train :].mean() - centred[: units.n_train].mean()
    shares, of_units = np.full(len(scores), 1 / len(scores)), np.array([units.variance(centred)])
    z, p = _of_difference(np.array([difference]), centred[None], shares, of_units, units)
    return z.item(), p.item()


def _of_difference(
    differences: Array, centred: Array, shares: Array, of_units: Array | None, units: Units
) -> tuple[Array, Array]:
    squares = centred * centred
    is_varied = (variances := squares @ shares) > 1e-18
    variances = np.where(is_varied, variances, 1)
    inflation = np.ones(1) if of_units is None else of_units / variances
    n_train, n_test = units.effective_sizes(inflation)
    step, n_rows = 1 / n_train + 1 / n_test, units.sizes.sum()
    error = np.sqrt(variances * step * n_rows / (n_rows - 1))
    # The smaller table's mean is skewed by the scores that lie in the direction of the difference.
    lean = np.sign(differences) * (1 / n_test**2 - 1 / n_train**2)
    absolute, signed = (squares * abs(centred)) @ shares, (squares * centred) @ shares
    skew = (abs(lean) * absolute + lean * signed) / 2 / error**3
    half_a_row = step * absolute / variances / 2
    p = np.minimum(2 * upper_tail((abs(differences) - half_a_row) / error, skew), 1)
    return np.where(is_varied, differences / error, 0), np.where(is_varied, p, 1)


def of_cells(cells: Array, counts: Array, units: Units, covariance: Array | None) -> float:
    """Pearson's test on cells that each mark some bins, with Rao and Scott's terms for units."""
    from scipy.special import chdtrc

    shares = cells @ counts.sum(0) / counts.sum()
    freedom, inflation = len(cells) - shares.sum(), 1.0
    train, test = (counts / counts.sum(1, keepdims=True)) @ cells.T
    statistic = ((test - train) ** 2 / shares).sum() / freedom
    if covariance is not None:
        scaled = cells @ covariance @ cells.T / np.sqrt(np.outer(shares, shares))
        if (total := np.trace(scaled)) > freedom:
            inflation, freedom = total / freedom, total**2 / (scaled**2).sum()
    step = (1 / units.effective_sizes(np.array([inflation]))).sum()
    return float(chdtrc(freedom, freedom * statistic / step))
