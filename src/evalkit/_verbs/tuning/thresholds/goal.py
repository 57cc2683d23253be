"""What a threshold is chosen for: a metric to optimise, and limits on others."""

import copy
import math
from collections.abc import Mapping
from typing import NamedTuple, NoReturn, Self, TypeAlias

import numpy as np

from ...._base.pickling import PickledError
from ...._base.typing import Array, Numbers
from ...._inputs.errors import ArgumentError
from ...._inputs.options import as_real
from ...._registry import Metric, MetricLike, keyed
from ...._registry.direction import merit

# A bound for each of some metrics.
Limits: TypeAlias = Mapping[MetricLike, float]

# Values this close, relative to their size, differ by rounding alone.
_ROUNDING = 1e-13
# What a bound allows for rounding, relative to its size and to 1. Too much only costs time.
_AMPLE_ROUNDING = 1e-9


class NoOptimumError(PickledError, ValueError):
    """The metric is undefined at every threshold."""

    _kind = "no optimum"


class Limit(NamedTuple):
    """A floor (`sign` 1) or a ceiling (`sign` -1) on the metric with that key."""

    key: str
    sign: int
    value: float

    def __str__(self) -> str:
        return f"{self.key} {'>=' if self.sign > 0 else '<='} {self.value:.10g}"


def _lowered(bound: Numbers) -> Numbers:
    with np.errstate(invalid="ignore", over="ignore"):
        lowered: Numbers = bound - _AMPLE_ROUNDING * (1 + np.abs(bound))
    return lowered


class Goal:
    """`metrics` has the one to optimise first, under `key`, and then those with limits."""

    def __init__(self, target: MetricLike, at_least: Limits | None, at_most: Limits | None) -> None:
        self.metrics: dict[str, Metric] = {}
        self.key = self.add(target)
        self._is_strict = True
        self.limits = self._limits("at_least", at_least, 1) + self._limits("at_most", at_most, -1)

    def relaxed(self) -> Self:
        """The same goal, which comes as near as it can to a limit that is out of reach."""
        goal = copy.copy(self)
        goal._is_strict = False
        return goal

    def add(self, which: MetricLike) -> str:
        """Have another metric computed, and return its key."""
        key, found = keyed(which)
        if found._record.takes_threshold:
            raise ValueError(
                f"The threshold of {key} says what a false alarm costs, so it is yours to set and "
                "not to tune; plot.decision_curve draws it at each, and cost() tunes for a price."
            )
        if found.needs != "label":
            raise ValueError(
                f"{key} does not read predicted labels, so no threshold changes it; choose a "
                "metric such as 'f1'. For log loss or Brier, use calibrate."
            )
        if self.metrics.setdefault(key, found)._record != found._record:
            raise ValueError(f"Two metrics are named {key!r}; rename one with metric(..., name=).")
        return key

    def _limits(self, name: str, given: Limits | None, sign: int) -> list[Limit]:
        if given is None:
            return []
        if not isinstance(given, Mapping):
            raise ArgumentError(
                f"{name} must be a dict such as {{'precision': 0.9}}, not {given!r}."
            )
        limits = []
        for which, value in given.items():
            key = self.add(which)
            bound = as_real(f"{name}[{key!r}]", value, *self.metrics[key].bounds)
            limits.append(Limit(key, sign, bound))
        return limits

    def choose(self, values: dict[str, Array], highest_score: float) -> int:
        """The best candidate. Candidate k predicts positive at the k highest distinct scores.

        Ties go to the one that is furthest within each limit in turn, and then to the first.
        """
        allowed = ~np.isnan(values[self.key])
        allowed[0] &= highest_score != math.inf  # no threshold is above infinity
        if not allowed.any():
            raise NoOptimumError(
                f"{self.key} is undefined at every threshold; y_true needs rows of both classes, "
                "and the scores must vary."
            )
        for number, (key, sign, bound) in enumerate(self.limits):
            reached = sign * values[key]
            meets = allowed & (reached >= sign * bound - self.slack(key, bound))
            if not meets.any():
                closest = np.fmax.reduce(reached[allowed])
                if self._is_strict:
                    self._refuse(number, sign * closest)
                if math.isnan(closest):
                    raise NoOptimumError(f"{key} is undefined at every threshold.")
                meets = allowed & (reached >= closest - self.slack(key, closest))
            allowed = meets
        tied = self._best(self.key, merit(self.metrics[self.key], values[self.key]), allowed)
        for limit in self.limits:
            tied = tied[self._best(limit.key, limit.sign * values[limit.key][tied], True)]
        return int(tied[0])

    def may_hold_best(self, corners: dict[str, Array], reached: dict[str, Array]) -> Array:
        """Mark the stretches of candidates, along the last axis, that cannot be ruled out.

        In each, a metric lies within its `corners`, which are along the first axis. `reached` has
        its values at some candidates, which the best must match.
        """
        target, own = self.metrics[self.key], corners[self.key]
        if target.target is None:
            highest = merit(target, own).max(0)
        else:
            highest = merit(target, np.clip(target.target, own.min(0), own.max(0)))
        gains = merit(target, reached[self.key])
        is_out = np.zeros(highest.shape, bool)
        for key, sign, value in self.limits:
            is_out |= (sign * corners[key]).max(0) < _lowered(sign * value)
            gains = np.where(sign * reached[key] >= sign * value, gains, np.nan)
        is_out |= highest < _lowered(np.fmax.reduce(gains, -1, keepdims=True))
        return ~is_out

    def slack(self, key: str, value: float) -> float:
        """How far from `value` rounding could put an equal one."""
        # A metric from -1 to 1 is a difference, so even near 0 its rounding is relative to 1.
        least_scale = 1.0 if self.metrics[key].bounds[0] == -1 else 0.0
        return _ROUNDING * max(abs(value), least_scale) if math.isfinite(value) else 0.0

    def _best(self, key: str, gains: Array, allowed: Array | bool) -> Array:
        best = gains.max(where=allowed, initial=-math.inf)
        return np.flatnonzero((gains >= best - self.slack(key, best)) & allowed)

    def _refuse(self, number: int, closest: float) -> NoReturn:
        limit = self.limits[number]
        others = "".join(f" with {earlier}" for earlier in self.limits[:number])
        raise ValueError(
            f"No threshold gives {limit}{others}; the closest {limit.key} is {closest:.6g}. "
            f"Relax {'at_least' if limit.sign > 0 else 'at_most'}, or improve the scores."
        )
