"""The best weights on all the rows or on some, by the quickest way that the metric allows."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from ..._base import blocks
from ..._base.typing import Array
from ..._base.warnings import held_back, muted
from ..._core.arithmetic import total
from ..._core.score_rows import BinaryRows, ClassRows
from ..._core.value_rows import ValueRows
from ..._engine.jobs import Job
from ..._registry.direction import standing
from .mixture import Mixture, Scorer, Stacked

# Newton's steps need only a rough curvature, and at first only a rough slope.
_ROWS_IN_A_SAMPLE = 30_000
_MOST_NEWTON_STEPS = 50
_LAST_GAIN = 1e-10
_LEAST_LIKELIHOOD = np.finfo(np.float64).eps

# Gives the best weights on the rows that have weight.
Solver = Callable[[Array], Array]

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
_MANY_ROWS = 10_000
_ROUNDING = 1e-13  # relative to a mean


def convex_solver(job: Job, stacked: Stacked) -> Solver | None:
    """A solver for the metric of this job, or None if its weights must be searched for."""
    if isinstance(stacked, list) or job.plan is None or job.task.problem.prediction == "logit":
        return None
    rows, plan = job.rows, job.plan
    if plan.blend_loss == "log" and isinstance(rows, BinaryRows):
        likelihoods = abs(stacked - (1.0 - rows.is_positive))
    elif plan.blend_loss == "log" and isinstance(rows, ClassRows):
        likelihoods = stacked[:, np.arange(len(rows.codes)), rows.codes]
    elif plan.blend_loss == "squared" and isinstance(rows, (BinaryRows, ClassRows)):
        return lambda weight: _least_squares(stacked, rows.marks(slice(None)), weight)
    elif plan.blend_loss == "squared" and isinstance(rows, ValueRows) and rows.n_outputs == 1:
        return lambda weight: _least_squares(stacked, rows.true, weight)
    else:
        return None
    likelihoods = np.maximum(likelihoods, _LEAST_LIKELIHOOD, order="C")
    return lambda weight: _most_likely(likelihoods, weight)


def _lowest_point(slopes: Array, curvature: Array, start: Array) -> Array:
    """The weights at the minimum of the quadratic that has these derivatives at `start`."""
    # The weights keep their sum, so what all the models share has no effect. It is most of the
    # curvature, and is taken out so that it does not set the scale.
    centring = np.eye(len(start)) - 1 / len(start)
    slopes, curvature = centring @ slopes, centring @ curvature @ centring
    scale = float(np.median(np.diag(curvature)))
    if not (np.isfinite(curvature).all() and scale > 0):
        return start

    def loss(weights: Array) -> float:
        return float((slopes + curvature @ (weights - start) / 2) @ (weights - start) / scale)

    return minimise(loss, lambda w: (slopes + curvature @ (w - start)) / scale, start, 1e-14)


def _products(lines: Array) -> Array:
    """The dot product of each line with each. BLAS's rounding would depend on the threads."""
    products: Array = np.einsum("ik,jk->ij", lines, lines)
    return products


def _least_squares(stacked: Array, truth: Array, weight: Array) -> Array:
    n_models = len(stacked)

    def products(block: slice) -> Array:
        root = np.sqrt(weight[block]).reshape(-1, *[1] * (truth.ndim - 1))
        return _products(((stacked[:, block] - truth[block]) * root).reshape(n_models, -1))

    with np.errstate(all="ignore"):
        gram = np.sum(blocks.map_blocks(products, len(truth), stacked.size // len(truth)), 0)
        start: Array = np.eye(n_models)[np.diag(gram).argmin()]
        return _lowest_point(gram @ start, gram, start)


def _most_likely(likelihoods: Array, weight: Array) -> Array:
    """Newton's method, on a sample of the rows and from there on all of them."""
    rows = np.flatnonzero(weight)
    if is_sampled := len(rows) > _ROWS_IN_A_SAMPLE:
        rows = np.sort(rows[np.random.default_rng(0).integers(len(rows), size=_ROWS_IN_A_SAMPLE)])
    sample = likelihoods.take(rows, 1), weight[rows] / weight[rows].sum()
    weights = _newton(sample, sample, np.full(len(likelihoods), 1 / len(likelihoods)))
    return _newton((likelihoods, weight / weight.sum()), sample, weights) if is_sampled else weights


def _log_loss(likelihoods: Array, share: Array, weights: Array) -> tuple[float, Array]:
    """The loss of a blend, and its slope in each model's weight."""

    def of_block(block: slice) -> Array:
        own = likelihoods[:, block]
        mixed = np.einsum("i,ik->k", weights, own)
        slopes = np.einsum("ik,k->i", own, share[block] / mixed)
        return np.append(np.einsum("k,k->", np.log(mixed), share[block]), slopes)

    found = -np.sum(blocks.map_blocks(of_block, len(share), len(weights)), 0)
    return float(found[0]), found[1:]


def _newton(rows: tuple[Array, Array], sample: tuple[Array, Array], weights: Array) -> Array:
    """Minimise the log loss on `rows`, with the curvature from `sample`.

    Both hold each model's likelihood of each row, and each row's share of the weight. A step is
    halved until it helps, and the search ends once no step promises a gain.
    """
    loss, slopes = _log_loss(*rows, weights)
    for _ in range(_MOST_NEWTON_STEPS):
        ratios = sample[0] * (np.sqrt(sample[1]) / np.einsum("i,ik->k", weights, sample[0]))
        step = _lowest_point(slopes, _products(ratios), weights) - weights
        while -(slopes @ step) > _LAST_GAIN * loss:
            tried = _log_loss(*rows, weights + step)
            if tried[0] < loss:
                break
            step /= 2
        else:
            break
        weights, (loss, slopes) = weights + step, tried
    return on_simplex(weights)


def on_simplex(weights: Array) -> Array:
    """Weights that sum to 1, with 0 for those that an optimiser left negative or tiny."""
    kept = np.where(weights > _NO_WEIGHT, weights, 0.0)
    shares: Array = kept / total(kept)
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


class SimplexSearch:
    """A search that remembers every point that it has tried, and so ends at the best of them."""

    def __init__(self, merits: Scorer, n_models: int) -> None:
        self._merits, self._n_models = merits, n_models
        self._tried: dict[bytes, float] = {}

    def at(self, weights: Array) -> float:
        if (merit := self._tried.get(point := weights.tobytes())) is None:
            merit = self._tried[point] = self._merits([weights])[0]
        return merit

    def try_all(self, points: list[Array]) -> Array:
        """The merits of many points, which may be quicker together."""
        distinct = {weights.tobytes(): weights for weights in points}
        self._tried.update(zip(distinct, self._merits(list(distinct.values()))))
        return np.array(list(map(self.at, points)))

    def best(self, count: int = 1) -> list[Array]:
        """The best points so far. Of equal ones the earliest come first."""
        ranked = sorted(self._tried, key=lambda point: -self._tried[point])
        return [np.frombuffer(point).copy() for point in ranked[:count]]

    def run(self, n_numbers: int, *, is_smooth: bool) -> Array:
        """Try a grid, follow the slope from its best point, and then try moves between models."""
        n_points = 0 if is_smooth else min(_MOST_POINTS, _NUMBERS_IN_A_GRID // n_numbers)
        grid, spacing = _grid(self._n_models, n_points)
        merits = self.try_all(grid)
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
        top = self.at(weights)
        while move >= _FINEST_MOVE and len(self._tried) < most_tried:
            before, heaviest = weights, np.argsort(-weights, kind="stable")[:2].tolist()
            for giver, taker in itertools.permutations(range(self._n_models), 2):
                if (giver in heaviest or taker in heaviest) and weights[giver]:
                    moved, amount = weights.copy(), min(move, weights[giver])
                    moved[giver] -= amount
                    moved[taker] += amount
                    moved = on_simplex(moved.round(12))
                    if (merit := self.at(moved)) > top:
                        weights, top = moved, merit
            if weights is before:
                move /= 2


def _grid(n_models: int, n_points: int) -> tuple[list[Array], float]:
    """Each model alone, their plain mean, and the finest even grid that has no more points."""
    n_steps = 1
    while math.comb(n_steps + n_models, n_models - 1) <= n_points:
        n_steps += 1
    # Each way to put bars among the steps shares them out. The first model gets most at first.
    n_places = n_steps + n_models - 1
    bars = np.array(list(itertools.combinations(range(n_places), n_models - 1)))[::-1]
    even = (np.diff(bars, prepend=-1, append=n_places) - 1) / n_steps
    return [*np.eye(n_models), np.full(n_models, 1 / n_models), *even], 1 / n_steps


class WeightFinder:
    """Solves for the weights or searches for them. `job`, of any one blend, tells which."""

    def __init__(self, mixture: Mixture, job: Job) -> None:
        self._mixture, self._solver = mixture, convex_solver(job, mixture.stacked)
        seen = mixture.task.observations
        # The kinks of a built-in loss are too small to stop a climb, unless the rows are few.
        is_loss = job.statistic == "mean loss" and job.metric._row_mean is None
        self._is_smooth = is_loss and seen.n_rows >= _MANY_ROWS
        self._weight = seen.weights.of_rows(seen.n_rows)
        self._spreads = None
        if seen.queries is not None:
            self._spreads = np.array([_spread(own, seen.queries.codes) for own in mixture.stacked])

    def on_all_rows(self, alone: list[float]) -> Array:
        """The best weights. `alone` has each model's own value."""
        mixture = self._mixture
        weights = self._solver(self._weight) if self._solver else self._search(mixture)
        merits = standing(mixture.metric, np.array(alone))
        with held_back():
            reached = standing(mixture.metric, mixture.job(weights).value)
        if reached == merits.max() == -np.inf:
            raise ValueError(
                f"{mixture.key} has no finite value for any blend of these predictions, as when "
                "y_true has one class; evaluate one model to see why."
            )
        return weights if reached > merits.max() else np.eye(len(alone))[merits.argmax()]

    def on_some_rows(self, rows: Array) -> Array:
        if self._solver is None:
            return self._search(self._mixture.take(rows))
        return self._solver(self._weight * np.bincount(rows, minlength=len(self._weight)))

    def _search(self, mixture: Mixture) -> Array:
        def merits(points: list[Array]) -> list[float]:
            values = scorer(list(map(self._unscaled, points)))
            return [standing(mixture.metric, value) for value in values]

        with held_back(), mixture.task.observations.numbering_rows():
            scorer, search = mixture.scorer(), SimplexSearch(merits, len(mixture.stacked))
            return self._unscaled(search.run(mixture.size, is_smooth=self._is_smooth))

    def _unscaled(self, shares: Array) -> Array:
        """The weights at a point of the search, which sees all rankers' scores on one scale.

        Only the order of a blend counts, so every mean of rescaled scores is one of the raw scores.
        """
        if self._spreads is None:
            return shares
        scaled = shares / self._spreads
        weights: Array = scaled / total(scaled)
        return weights


def _spread(scores: Array, queries: Array) -> float:
    """How far scores lie from their query's mean, which has no part in the order; 1 for none."""
    means = np.bincount(queries, scores) / np.bincount(queries)
    spread = float(np.abs(scores - means[queries]).mean())
    return spread if spread > _ROUNDING * np.abs(means).max() else 1.0
