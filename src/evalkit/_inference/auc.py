"""Intervals for a binary AUC on independent rows."""

import numpy as np

from .._base.typing import Array, Numbers
from .._core.arithmetic import dot, per_entry, ratio
from .._core.finish import UNIT
from .._core.intervals import Intervals, critical_value, limits_within
from .._core.sorted_counts import SortedCounts, Steps

# The normal interval holds once about this many rows of the rarer class are on the wrong side,
# for one model and for the difference of two.
_FEWEST_MISPLACED, _FEWEST_MISPLACED_IN_PAIRS = 10, 5
# The score interval blends the data's variance with the usual one, which counts as this many rows.
_PRIOR_ROWS = 20
_HALVINGS = 50


def as_auc(value: Array, span: float) -> Array:
    """The area behind a metric that stretches it over this span and ends at 1, as Gini does."""
    return (value + (span - 1)) / span


def placement_variances(
    of_negatives: Numbers, of_positives: Numbers, n_positive: Numbers, n_negative: Numbers
) -> tuple[Numbers, Numbers]:
    """Each class's share of the variance of DeLong, DeLong and Clarke-Pearson (1988).

    It takes each class's sum of squared deviations in the number of rows outranking it.
    """
    pairs = n_positive * n_negative
    return (
        ratio(ratio(of_negatives, n_positive * (n_negative - 1)), pairs),
        ratio(ratio(of_positives, n_negative * (n_positive - 1)), pairs),
    )


def auc_intervals(
    auc: Array, counts: SortedCounts, level: float, *, is_always_normal: bool
) -> tuple[Intervals, Array]:
    """DeLong's normal interval where it holds, and a mark on the groups where it does not."""
    n_positive, n_negative = (np.ravel(n) * 1.0 for n in (counts.positive, counts.negative))
    shaped = auc.reshape(np.shape(counts.positive))

    def squares(steps: Steps) -> Array:
        # On average a negative is outranked by `auc` of the positives, a positive by the rest.
        of_negatives, of_positives = steps.outranked()
        of_negatives -= per_entry(shaped * counts.positive)
        of_positives -= per_entry((1 - shaped) * counts.negative)
        return np.array(
            [dot(steps.negative, of_negatives**2), dot(steps.positive, of_positives**2)]
        )

    of_negatives, of_positives = np.reshape(counts.add_up(squares), (2, -1))
    shares = placement_variances(of_negatives, of_positives, n_positive, n_negative)
    variance, n_rarer = shares[0] + shares[1], np.minimum(n_positive, n_negative)
    stderr = np.sqrt(variance)
    reach = critical_value(level) * stderr
    normal = Intervals(auc - reach, auc + reach, stderr, variance, n_rarer, 0)
    is_thin = is_thin_area(auc, n_rarer) & (not is_always_normal)
    if not is_thin.any():
        return normal, is_thin
    degrees = variance**2 / (shares[0] ** 2 / (n_negative - 1) + shares[1] ** 2 / (n_positive - 1))
    on_logit = limits_within(auc, critical_value(level, degrees) * stderr, UNIT)
    low, high = score_limits(auc, variance, n_positive, n_negative, level)
    low, high = np.fmin(low, on_logit[0]), np.fmax(high, on_logit[1])
    low, high = np.where(is_thin, [low, high], np.array([normal.low, normal.high]))
    return normal._replace(low=low, high=high), is_thin


def is_thin_area(auc: Array, n_rarer: Array) -> Array:
    """Mark the areas so near an end that the rows may lack the few errors that decide them."""
    return np.asarray(n_rarer * np.minimum(auc, 1 - auc) < _FEWEST_MISPLACED)


def score_limits(
    auc: Array, variance: Numbers, n_positive: Array, n_negative: Array, level: float
) -> Array:
    """Newcombe's (2006) score interval, with its variance scaled towards that of the data."""
    others = (n_positive + n_negative) / 2 - 1

    def usual_variance(area: Array) -> Array:
        shape = 1 + others * ((1 - area) / (2 - area) + area / (1 + area))
        usual: Array = area * (1 - area) * shape / (n_positive * n_negative)
        return usual

    shown = variance / usual_variance(auc)
    n_telling = (np.minimum(n_positive, n_negative) - 1) * 4 * auc * (1 - auc)
    scale = np.maximum(shown, (n_telling * shown + _PRIOR_ROWS) / (n_telling + _PRIOR_ROWS))
    allowed = critical_value(level) ** 2 * np.where(variance > 0, scale, 1)
    inside, outside = np.array([auc, auc]), np.array([0 * auc, 0 * auc + 1])
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        is_inside = (auc - middle) ** 2 <= allowed * usual_variance(middle)
        inside, outside = np.where(is_inside, [middle, outside], [inside, middle])
    return outside


def trust_in_pair(aucs: Array, sizes: tuple[int, int]) -> float:
    """The misplaced rows of the weaker model, over as many as DeLong's paired interval needs."""
    return float(min(sizes) * np.minimum(aucs, 1 - aucs).max() / _FEWEST_MISPLACED_IN_PAIRS)


def thin_paired_limits(
    aucs: Array, variances: Array, of_difference: float, sizes: tuple[int, int], level: float
) -> tuple[float, float]:
    """For two AUCs so near an end that the rows may lack the few errors that set them apart.

    The score limits of the two are combined (MOVER), with a correlation that is trusted as far as
    misplaced rows were seen.
    """
    trust = trust_in_pair(aucs, sizes)
    n_positive, n_negative = np.array([[sizes[0]], [sizes[1]]], np.float64)
    below, above = abs(score_limits(aucs, variances, n_positive, n_negative, level) - aucs)
    shared = (variances.sum() - of_difference) / 2
    correlation = trust * np.nan_to_num(ratio(shared, np.sqrt(variances.prod())))
    down, up = (
        np.sqrt(a * a + b * b - 2 * correlation * a * b)
        for a, b in ((above[0], below[1]), (below[0], above[1]))
    )
    return float(aucs[1] - aucs[0] - down), float(aucs[1] - aucs[0] + up)
