"""How far estimates lie from a reference, from their own limits."""

import math
from typing import NamedTuple

import numpy as np

from .._base.typing import Array
from .._core.intervals import critical_value, unanimous_p_value, wilson_limits
from .estimate import Estimates

_HIGHEST_Z, _HALVINGS = 40.0, 50


class Side(NamedTuple):
    """Values with how far their limits lie below and above, and each one's independent units."""

    value: Array
    below: Array
    above: Array
    n_units: Array
    is_wilson: Array

    @classmethod
    def of(cls, found: Estimates, n_units: Array, at: Array) -> "Side":
        """Some of the estimates, which have intervals."""
        assert found.low is not None
        assert found.high is not None
        value = found.value[at]
        is_wilson = np.broadcast_to(np.equal(np.array(found.method), "wilson"), found.value.shape)
        with np.errstate(invalid="ignore"):
            below, above = value - found.low[at], found.high[at] - value
        return cls(value, below, above, n_units[at], is_wilson[at])

    def scaled(self, factor: Array) -> "Side":
        """With limits that reach so many times as far."""
        return self._replace(below=self.below * factor, above=self.above * factor)

    def negated(self, about: float = 0.0) -> "Side":
        """Their mirror images."""
        return Side(2 * about - self.value, self.above, self.below, self.n_units, self.is_wilson)


def limits_of_difference(own: Side, reference: Side) -> tuple[Array, Array]:
    """By the method of variance estimates recovery, or MOVER (Zou and Donner 2008).

    It combines the two sides' own limits, so it keeps a width where one shows no variance.
    """
    difference = own.value - reference.value
    low = difference - np.hypot(own.below, reference.above)
    return low, difference + np.hypot(own.above, reference.below)


def pairing_factor(moves: Array, theirs: Array, floor: Array, reach: Array) -> Array:
    """How far a gap's limits lie, over the `reach` that they have for independent sides.

    It is the spread of the sides' difference under the same resamples, over that under separate
    ones, but takes the limits no closer than `floor`.
    """
    together, apart = ((moves - theirs) ** 2).sum(-1), (moves**2 + theirs**2).sum(-1)
    factor = np.fmax(np.sqrt(together / apart), np.minimum(floor / reach, 1))
    return np.where((apart > 0) & np.isfinite(factor) & np.isfinite(reach), factor, 1.0)


def limits_of_ratio(own: Side, reference: Side, factor: Array | float = 1.0) -> tuple[Array, Array]:
    """By MOVER on the logarithms. Zero has no logarithm, so there the outer limits serve."""
    top, bottom = (
        np.log([s.value - s.below, s.value, s.value + s.above]) for s in (own, reference)
    )
    low = top[1] - bottom[1] - factor * np.hypot(top[1] - top[0], bottom[2] - bottom[1])
    high = top[1] - bottom[1] + factor * np.hypot(top[2] - top[1], bottom[1] - bottom[0])
    low = np.where(np.isnan(low), top[0] - bottom[2], low)
    return np.exp(low), np.exp(np.where(np.isnan(high), top[2] - bottom[0], high))


def p_values(own: Side, reference: Side, level: float) -> Array:
    """One minus the level at which the interval of the difference would just reach zero."""
    from scipy.special import ndtr, stdtr

    difference = own.value - reference.value
    is_above, size = difference > 0, abs(difference)
    reaches = (
        np.where(is_above, own.below, own.above),
        np.where(is_above, reference.above, reference.below),
    )
    degrees = np.maximum(np.minimum(own.n_units, reference.n_units) - 1, 1)
    found: Array = 2 * stdtr(degrees, -critical_value(level, degrees) * size / np.hypot(*reaches))
    found = np.where(np.hypot(*reaches) == 0, unanimous_p_value(degrees + 1), found)
    if (are_shares := own.is_wilson & reference.is_wilson).any():
        found = np.where(are_shares, 2 * ndtr(-_wilson_z(own, reference, level)), found)
    found = np.where((size == 0) | np.isnan(found), 1.0, found)
    return np.where(np.isnan(difference), math.nan, found)


def _wilson_z(own: Side, reference: Side, level: float) -> Array:
    """Wilson's limits do not move in proportion to z, so the z at which they meet is searched."""
    shares = abs(own.value), abs(reference.value)  # a negated share is tested as the plain one
    trials = [_trials(side, level) for side in (own, reference)]
    towards = np.sign(shares[1] - shares[0])
    low, high = np.zeros(len(towards)), np.full(len(towards), _HIGHEST_Z)
    for _ in range(_HALVINGS):
        z = (low + high) / 2
        reaches = (
            _wilson_reach(share, n, z * sign)
            for share, n, sign in zip(shares, trials, (towards, -towards))
        )
        is_short = np.hypot(*reaches) < abs(shares[1] - shares[0])
        low, high = np.where(is_short, z, low), np.where(is_short, high, z)
    return low


def _trials(side: Side, level: float) -> Array:
    """The trials behind Wilson's limits: a limit L of p solves (p - L)² = z² L (1 - L) / trials."""
    is_lower = side.below > side.above
    reach = np.where(is_lower, -side.below, side.above)
    limit = abs(side.value + reach)
    trials: Array = critical_value(level) ** 2 * limit * (1 - limit) / reach**2
    return trials


def _wilson_reach(share: Array, trials: Array, z: Array) -> Array:
    """How far Wilson's limit lies from the share: the upper one for z > 0, or else the lower."""
    low, high = wilson_limits(share, trials, abs(z))
    return np.where(z > 0, high - share, share - low)
