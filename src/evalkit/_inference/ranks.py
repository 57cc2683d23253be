"""Rank many models at once: which differences hold together, and what the winner owes to luck."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.typing import Array
from .._core.intervals import ROUNDING, Intervals, critical_value, unanimous_p_value, unknown
from .._registry import Metric
from .._registry.direction import merit
from .._results.difference import Difference
from .._results.leaderboard import Ranked, Standing
from .comparing import as_difference
from .covariance import Covariance, summed_variances
from .design import Design
from .paired import Test, minus, of_distance

# More models get fewer draws of their errors, since the greatest of many differences varies less.
_FEWEST_DRAWS, _MOST_DRAWS, _DRAWN_DIFFERENCES = 1000, 10_000, 2_000_000
# The winner is picked again under this much of the errors. Less is noisier, and more picks worse.
_JITTER = 0.7
_RIVALS_WITHIN = 4  # of the winner's standard errors


class _Pairs(NamedTuple):
    """Each model's value minus every other's, or plus it, with the standard errors and p-values."""

    estimates: Array
    stderrs: Array
    p_values: Array


class _Family(NamedTuple):
    """All the tests as one: their number, and in rising order the least p-value of each draw."""

    n_tests: int
    least: Array

    def adjusted(self, p_values: Array) -> Array:
        """The chance of so small a p-value in any of the tests. Šidák's bound holds it in."""
        drawn = (self.least.searchsorted(p_values, "right") + 1) / (len(self.least) + 1)
        bound = -np.expm1(self.n_tests * np.log1p(-p_values))
        return np.where(p_values < 1, np.maximum(np.minimum(drawn, bound), p_values), 1.0)

    def level_of_each(self, level: float) -> float:
        """The level at which intervals exclude 0 just where the adjusted p-value rejects it."""
        n_below = math.ceil((1 - level) * (len(self.least) + 1)) - 1
        drawn = self.least.item(n_below - 1) if n_below > 0 else 0.0
        return max(min(1 - drawn, math.pow(level, 1 / self.n_tests)), level)


def ranked(
    metric: Metric,
    scores: Mapping[Hashable, float],
    covariance: Covariance,
    design: Design,
    margin: float,
    n_rows: int,
) -> Ranked:
    """The models in order. Those without a value come last, after any that are infinitely bad."""
    values = np.array([*scores.values()], np.float64)
    merits = merit(metric, values)
    is_known = np.isfinite(values) & np.isfinite(covariance.matrix.diagonal())
    is_known &= covariance.degrees > 0
    matrix = np.where(np.outer(is_known, is_known), covariance.matrix, 0.0)
    matrix, degrees = _moderated(matrix, is_known, covariance.degrees)
    errors = _draw_errors(matrix, design)
    signs = (-1,) if metric.target is None else (-1, 1)
    pairs = [_pairs(values, metric, sign, matrix, covariance, degrees, is_known) for sign in signs]
    family = _family(errors, matrix, is_known, signs)
    p_adjusted = family.adjusted(np.max([own.p_values for own in pairs], 0))

    is_nan, is_lost = np.isnan(merits), ~(merits > -math.inf)
    is_above = (minus(merits[:, None], merits) > 0) | np.outer(~is_nan, is_nan)
    beats = is_above & ((p_adjusted < 1 - design.level) | is_lost)
    ranks = 1 + is_above.sum(0)
    best, worst = 1 + beats.sum(0), len(values) - beats.sum(1)
    first, *_ = order = ranks.argsort(kind="stable").tolist()
    reach = float(critical_value(family.level_of_each(design.level), degrees))

    def behind(at: int) -> Difference:
        gap, *sums = (_test(own, at, first, reach, covariance) for own in pairs)
        test = of_distance(gap, sums[0]) if sums else gap
        if at == first and not is_nan[at]:
            test = Test(0.0, Intervals(0.0, 0.0, 0.0, 0.0, 0, 0), 1.0, covariance.method)
        found = as_difference(metric, test, p_adjusted.item(at, first), design.level, margin)
        return replace(found, verdict="worse") if beats[first, at] else found

    names = [*scores]
    standings = {
        names[at]: Standing(
            values.item(at), ranks.item(at), best.item(at), worst.item(at), behind(at)
        )
        for at in order
    }
    expected = math.nan
    if is_known[first]:
        # A model that is far behind and far less sure, as after one wild prediction, lent the
        # winner no luck. Its own would swamp the mean, however seldom it were picked.
        far = _RIVALS_WITHIN * math.sqrt(matrix[first, first] + covariance.unseen[first])
        is_wild = np.minimum(minus(merits[first], merits), np.sqrt(matrix.diagonal())) > far
        is_rival = is_known & ~is_wild
        luck = errors[is_rival] * math.sqrt(covariance.of_rows)
        expected = _without_luck(metric, values[is_rival], luck, values.item(first))
    return Ranked(standings, expected, n_rows)


def _spreads(matrix: Array, sign: int) -> Array:
    """The variance of each pair's difference, or sum. Rounding never takes it for none at all."""
    both = summed_variances(matrix)
    return np.asarray(np.maximum(both + 2 * sign * matrix, ROUNDING * both))


def _moderated(matrix: Array, is_known: Array, degrees: float) -> tuple[Array, float]:
    """Let the pairs share their variances as far as these look alike (Smyth 2004).

    A few folds or clusters say little of one pair's. The degrees of freedom grow from one pair's
    towards those of Tukey's test, which takes all to be equal.
    """
    from scipy.special import digamma, polygamma

    both, are_known = summed_variances(matrix), np.outer(is_known, is_known)
    are_copies = (both - 2 * matrix <= ROUNDING * both) & are_known
    distinct = np.flatnonzero(is_known & ~np.tril(are_copies, -1).any(1))
    if (n_models := len(distinct)) < 3:
        return matrix, degrees
    spreads = (both - 2 * matrix)[np.ix_(distinct, distinct)][np.triu_indices(n_models, 1)]

    def bias_of_log(n: float) -> float:
        return float(digamma(n / 2)) - math.log(n / 2)

    logs = np.log(spreads) - bias_of_log(degrees)
    excess = float(logs.var(ddof=1) - polygamma(1, degrees / 2))
    # 1 / x + 1 / 2 nearly inverts the trigamma function where it matters, and the root elsewhere.
    shared = 2 * min(1 / excess + 0.5, 1 / excess + excess**-0.5) if excess > 0 else math.inf
    if shared < 1:  # some dwarf the others, and even a small share of theirs would hide the rest
        return matrix, degrees
    shared = min(shared, (n_models - 2) * degrees)
    usual = math.exp(logs.mean() + bias_of_log(shared)) / 2
    common = max(np.median(matrix.diagonal()[distinct]) - usual, 0.0)
    alike = are_known * common + are_copies * usual
    return (matrix * degrees + alike * shared) / (degrees + shared), degrees + shared


def _draw_errors(matrix: Array, design: Design) -> Array:
    """Normal errors with these covariances, as models by draws."""
    n_models, scales = len(matrix), np.sqrt(matrix.diagonal())
    n_draws = min(max(2 * _DRAWN_DIFFERENCES // n_models**2, _FEWEST_DRAWS), _MOST_DRAWS)
    divisors = np.where(scales > 0, scales, 1.0)  # one model may dwarf the others
    sizes, axes = np.linalg.eigh(matrix / divisors / divisors[:, None])
    root = (axes * np.sqrt(np.maximum(sizes, 0))) @ axes.T  # the one that no rotation changes
    rng = np.random.default_rng([design.stream, design.seed, 2])
    return np.asarray((scales[:, None] * root) @ rng.standard_normal((n_models, n_draws)))


def _family(errors: Array, matrix: Array, is_known: Array, signs: tuple[int, ...]) -> _Family:
    from scipy.special import ndtr

    errors, matrix = errors[is_known], matrix[np.ix_(is_known, is_known)]
    n_models, n_draws = errors.shape
    greatest, step = np.zeros(n_draws), max(1, blocks.SIZE // n_draws)
    for sign in signs:
        stderrs, join = np.sqrt(_spreads(matrix, sign)), np.add if sign > 0 else np.subtract
        scales = np.where(stderrs > 0, 1 / stderrs, 0.0)
        for at in range(1, n_models):
            for some in blocks.slices(at, step):
                sizes = join(errors[some], errors[at])
                sizes *= scales[some, at, None]
                np.maximum(greatest, np.abs(sizes, out=sizes).max(0), out=greatest)
    n_tests = max(len(signs) * n_models * (n_models - 1) // 2, 1)
    # Of two models, either test must reject, so the second adds no false alarm.
    return _Family(1 if n_models == 2 else n_tests, np.sort(2 * ndtr(-greatest)))


def _pairs(
    values: Array,
    metric: Metric,
    sign: int,
    matrix: Array,
    covariance: Covariance,
    degrees: float,
    is_known: Array,
) -> _Pairs:
    from scipy.special import stdtr

    others = values if sign < 0 else 2 * (metric.target or 0.0) - values
    estimates, spreads = minus(values[:, None], others), _spreads(matrix, sign)
    both = summed_variances(matrix)
    is_unanimous = spreads <= ROUNDING * np.maximum(both, ROUNDING * estimates**2)
    spreads[is_unanimous & (estimates == 0)] = 0  # copies
    stderrs = np.sqrt(spreads + np.add.outer(covariance.unseen, covariance.unseen))
    stderrs[~np.outer(is_known, is_known)] = math.nan
    sizes = np.maximum(abs(estimates) - covariance.step, 0)
    p_values = np.nan_to_num(2 * stdtr(max(degrees, 1), -sizes / stderrs), nan=1.0)
    floor = unanimous_p_value(covariance.degrees + 1)
    return _Pairs(estimates, stderrs, np.maximum(p_values, is_unanimous * floor))


def _test(pairs: _Pairs, at: int, first: int, reach: float, covariance: Covariance) -> Test:
    estimate, stderr, p_value = (own.item(at, first) for own in pairs)
    n_undefined = max(covariance.n_undefined.item(at), covariance.n_undefined.item(first))
    intervals, reach = unknown(0, n_undefined), reach * stderr + covariance.step
    if not math.isnan(stderr):
        intervals = Intervals(estimate - reach, estimate + reach, stderr, stderr**2, 0, n_undefined)
    return Test(estimate, intervals, p_value, covariance.method)


def _without_luck(metric: Metric, values: Array, errors: Array, winner: float) -> float:
    """Pick the winner under some more error, and score it under the opposite one.

    The two are then independent, as a resample and the rows that it left out are (Tsamardinos et
    al. 2018), so the score owes nothing to the pick.
    """
    errors = np.concatenate([errors, -errors], 1)
    jittered = values[:, None] + _JITTER * errors
    picks, draws = merit(metric, jittered).argmax(0), np.arange(errors.shape[1])
    scores = values[picks] - errors[picks, draws] / _JITTER
    if (target := metric.target) is not None:  # the mean distance, on the winner's side
        distances = np.sign(jittered[picks, draws] - target) * (scores - target)
        furthest = abs(values - target).max()
        distance = float(np.clip(distances.mean(), abs(winner - target), furthest))
        return target + math.copysign(distance, winner - target)
    if (values[picks] == winner).all() and (picks == picks[0]).all():
        return winner
    return float(np.clip(scores.mean(), values.min(), values.max()))
