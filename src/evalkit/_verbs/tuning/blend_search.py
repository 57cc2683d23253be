"""The weights, not negative and summing to 1, at which a function of them is highest."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from ..._base.typing import Array
from ..._base.warnings import muted

Merit = Callable[[Array], float]

# The first grid has this many points, or fewer where a point takes a pass over many numbers.
_MOST_POINTS, _NUMBERS_IN_A_GRID = 1_400, 5_000_000
# The moves of weight between models are limited in those two ways too.
_MOST_MOVES, _NUMBERS_IN_MOVES = 3_000, 50_000_000
# They start from the best point, and after a full grid from this many of the next best.
_MORE_STARTS = 5
_WIDEST_MOVE, _FINEST_MOVE = 0.1, 1e-3
# The weight over which a slope is taken, and the gain at which a climb ends. For a metric that
# moves in steps, a slope must span many of them.
_SMOOTH, _ROUGH = (1e-6, 1e-8), (0.01, 1e-4)
_MOST_STEPS = 200
_NO_WEIGHT = 1e-9  # a weight up to this is rounding, and becomes 0
_WORST_LOSS = 1e6  # stands in for an infinite loss, which the optimiser cannot take


def on_simplex(weights: Array) -> Array:
    """Weights that sum to 1, with 0 for those that an optimiser left negative or tiny."""
    kept = np.where(weights > _NO_WEIGHT, weights, 0.0)
    shares: Array = kept / kept.sum()
    return shares


def minimise(
    loss: Callable[[Array], float], slopes: Callable[[Array], Array], start: Array, last_gain: float
) -> Array:
    """A local minimum of a loss whose changes are of the order of 1."""
    from scipy.optimize import minimize

    with muted():  # SLSQP warns when it clips a step to the bounds
        found = minimize(
            loss,
            start,
            jac=slopes,
            method="SLSQP",
            bounds=[(0, 1)] * len(start),
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
            options={"ftol": last_gain, "maxiter": _MOST_STEPS},
        )
    return on_simplex(found.x) if np.isfinite(found.x).all() and found.x.max() > 0 else start


class Search:
    """A search that remembers every point that it has tried, and so ends at the best of them."""

    def __init__(self, merit: Merit, n_models: int) -> None:
        self._merit, self._n_models = merit, n_models
        self._tried: dict[tuple[float, ...], float] = {}

    def at(self, weights: Array) -> float:
        """The merit of some weights."""
        if (point := tuple(weights.tolist())) not in self._tried:
            self._tried[point] = self._merit(weights)
        return self._tried[point]

    def best(self, count: int = 1) -> list[Array]:
        """The best points so far. Of equal ones the earliest come first."""
        ranked = sorted(self._tried, key=lambda point: -self._tried[point])
        return list(map(np.array, ranked[:count]))

    def run(self, n_numbers: int, *, is_smooth: bool) -> Array:
        """Try a grid, follow the slope from its best point, and then try moves between models."""
        n_points = 0 if is_smooth else min(_MOST_POINTS, _NUMBERS_IN_A_GRID // n_numbers)
        grid, spacing = _grid(self._n_models, n_points)
        merits = np.array([self.at(point) for point in grid])
        if not len(finite := merits[np.isfinite(merits)]):
            return self.best()[0]
        self._climb(float(np.ptp(finite)) or 1.0, is_smooth=is_smooth)
        if is_smooth:
            return self.best()[0]
        most_tried = len(self._tried) + min(_MOST_MOVES, _NUMBERS_IN_MOVES // n_numbers)
        for start in self.best(1 + _MORE_STARTS * n_points // _MOST_POINTS):
            self._polish(start, min(spacing, _WIDEST_MOVE), most_tried)
        return self.best()[0]

    def _climb(self, scale: float, *, is_smooth: bool) -> None:
        """Follow the slope from the best point. `scale` is how much the merit varies."""
        start = self.best()[0]
        step, last_gain = _SMOOTH if is_smooth else _ROUGH
        top = self.at(start)

        def feasible(given: Array) -> Array:
            return on_simplex(given) if given.max() > _NO_WEIGHT else start

        def loss(given: Array) -> float:
            return min((top - self.at(feasible(given))) / scale, _WORST_LOSS)

        def slope(weights: Array, model: int) -> float:
            move = step * (np.eye(self._n_models)[model] - weights)
            # Looking only ahead would miss a rough metric's peak by half a step.
            if is_smooth or weights[model] <= step:
                return (self.at(weights) - self.at(weights + move)) / step
            return (self.at(weights - move) - self.at(weights + move)) / (2 * step)

        def slopes(given: Array) -> Array:
            found = np.array([slope(feasible(given), model) for model in range(self._n_models)])
            return np.where(np.isfinite(found), found / scale, 0.0)

        self.at(minimise(loss, slopes, start, last_gain))

    def _polish(self, weights: Array, move: float, most_tried: int) -> None:
        """Shift weight between each model and the heaviest ones, in ever smaller amounts."""
        while move >= _FINEST_MOVE and len(self._tried) < most_tried:
            before, heaviest = weights, np.argsort(-weights, kind="stable")[:2].tolist()
            for giver, taker in itertools.permutations(range(self._n_models), 2):
                if (giver in heaviest or taker in heaviest) and weights[giver]:
                    moved = weights.copy()
                    moved[[giver, taker]] += np.array([-1, 1]) * min(move, weights[giver])
                    moved = on_simplex(moved.round(12))
                    weights = moved if self.at(moved) > self.at(weights) else weights
            if weights is before:
                move /= 2


def _grid(n_models: int, n_points: int) -> tuple[list[Array], float]:
    """Each model alone, their plain mean, and the finest even grid that has no more points."""
    n_steps = 1
    while math.comb(n_steps + n_models, n_models - 1) <= n_points:
        n_steps += 1
    choices = itertools.combinations_with_replacement(range(n_models), n_steps)
    even = [np.bincount(chosen, minlength=n_models) / n_steps for chosen in choices]
    return [*np.eye(n_models), np.full(n_models, 1 / n_models), *even], 1 / n_steps
