"""The best blend for a squared or a logarithmic loss, which are convex in the weights."""

from collections.abc import Callable

import numpy as np

from ..._base import blocks
from ..._base.typing import Array
from ..._core.score_rows import BinaryRows, ClassRows
from ..._core.value_rows import ValueRows
from ..._engine.jobs import Job
from .blend_search import minimise, on_simplex

# Newton's steps need only a rough curvature, and at first only a rough slope.
_ROWS_IN_A_SAMPLE = 30_000
_MOST_STEPS = 50
_LAST_GAIN = 1e-10
_LEAST_LIKELIHOOD = np.finfo(np.float64).eps

# Gives the best weights on the rows that have weight.
Solver = Callable[[Array], Array]


def convex_solver(job: Job, stacked: Array) -> Solver | None:
    """A solver for the metric of this job, or None if its weights must be searched for."""
    rows, plan = job.rows, job.plan
    if plan is None or job.task.problem.prediction == "logit":
        return None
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

    return minimise(
        loss, lambda weights: (slopes + curvature @ (weights - start)) / scale, start, 1e-14
    )


def _products(lines: Array) -> Array:
    """The dot product of each line with each. BLAS's rounding would depend on the threads."""
    products: Array = np.einsum("ik,jk->ij", lines, lines)
    return products


def _least_squares(stacked: Array, truth: Array, weight: Array) -> Array:
    n_models = len(stacked)

    def products(block: slice) -> Array:
        root = np.sqrt(weight[block]).reshape(-1, *[1] * (truth.ndim - 1))
        errors = ((stacked[:, block] - truth[block]) * root).reshape(n_models, -1)
        return _products(errors)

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
    for _ in range(_MOST_STEPS):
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
