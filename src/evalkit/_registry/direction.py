"""Which values of a metric are better."""

import math
from typing import Protocol, TypeVar

import numpy as np

from .._base.typing import Array

Values = TypeVar("Values", Array, float)


class Directed(Protocol):
    """A metric, or its line in a result."""

    @property
    def greater_is_better(self) -> bool | None:
        """The direction in which a model improves, if there is one."""

    @property
    def target(self) -> float | None:
        """The best value, of a metric that has no direction."""


def better_side(greater_is_better: bool | None, target: float | None) -> str:
    """The words that go before "is better"."""
    if target is not None:
        return f"near {target:g}"
    return {True: "higher", False: "lower", None: "neither"}[greater_is_better]


def has_best(found: Directed) -> bool:
    """Whether some of its values are better than others."""
    return found.greater_is_better is not None or found.target is not None


def merit(found: Directed, values: Values) -> Values:
    """Higher is better: the values, their negatives, or their negated distance from the target."""
    if found.target is not None:
        gap = values - found.target
        return 0.0 - (abs(gap) if isinstance(gap, float) else np.abs(gap))
    return values if found.greater_is_better else -values


def standing(found: Directed, values: Values) -> Values:
    """The `merit` by which models are put in order, in which an undefined value is the worst."""
    merits = merit(found, values)
    if isinstance(merits, np.ndarray):
        return np.where(np.isnan(merits), -math.inf, merits)
    return -math.inf if math.isnan(merits) else merits
