"""A logistic model over several models' log probabilities, shrunk towards their plain average.

A class's logit is the log of its average probability, plus a weighted sum of that log, each
model's log and a constant. Each weight is a term that all classes share plus the class's own, and
the penalty pulls both terms to zero.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._base.typing import Array
from ..._core.arithmetic import dot, total
from .probabilities import Truth, kept_inside

PENALTIES = (1000.0, 100.0, 10.0, 1.0)
_OWN_PENALTY = 10.0  # a class's own weights have fewer rows to go on than the shared ones
_SMALLEST = 1e-6  # one model's 0 or 1 must not outvote all the others


def as_features(models: Sequence[Array]) -> Array:
    """An array of shape (n_classes, n_features, n_rows).

    The features are the log of the models' average, the log of each model, and a constant 1.
    """
    columns = [np.stack([1 - p, p]) if p.ndim == 1 else p.T for p in models]
    features = np.ones((len(columns[0]), len(columns) + 2, len(models[0])))
    for at, probabilities in enumerate([sum(columns) / len(columns), *columns]):
        logs = np.log(np.maximum(probabilities, _SMALLEST))
        features[:, at] = logs - logs.mean(0)
    return features


def _log_probabilities(coefficients: Array, features: Array) -> Array:
    # einsum, unlike BLAS, rounds the same at any thread count.
    logits: Array = np.einsum("kf,kfn->kn", coefficients, features)
    logits -= logits.max(0)
    logits -= np.log(np.exp(logits).sum(0))
    return logits


def predict(coefficients: Array, features: Array) -> Array:
    """The positive class's probabilities, or every class's."""
    probabilities = np.exp(_log_probabilities(coefficients, features))
    return kept_inside(probabilities[1] if len(probabilities) == 2 else probabilities.T)


def fit(features: Array, truth: Truth, penalties: Sequence[float]) -> Iterator[Array]:
    """The coefficients, of shape (n_classes, n_features), under each penalty in turn."""
    from scipy.optimize import minimize

    n_classes, n_features, _ = features.shape
    size, share = truth.effective_size(), truth.weight / total(truth.weight)
    marks = truth.codes == np.arange(n_classes)[:, None]
    average = np.eye(n_features)[0]
    strength = np.ones((n_classes + 1, n_features))  # the shared weights, then each class's own
    strength[1:, :-1] = _OWN_PENALTY
    curvature = _curvature(features, share, np.broadcast_to(average, features.shape[:2]))

    def loss(point: Array, ridge: Array, whiten: Array) -> tuple[float, Array]:
        weights = np.einsum("bfg,bg->bf", whiten, point.reshape(ridge.shape))
        logs = _log_probabilities(average + weights[0] + weights[1:], features)
        own = np.einsum("kn,kfn->kf", (np.exp(logs) - marks) * share, features)
        gradient = np.vstack([own.sum(0), own]) + ridge * weights
        value = (ridge * weights**2).sum() / 2 - np.sum(dot(logs * marks, share))
        return value, np.einsum("bfg,bf->bg", whiten, gradient).ravel()

    weights = np.zeros(strength.shape)
    for penalty in penalties:
        # The models agree closely, so the loss is a narrow valley unless its axes are rescaled.
        ridge = strength * penalty / size
        root = np.linalg.cholesky(curvature + ridge[:, None] * np.eye(n_features)).swapaxes(1, 2)
        whiten, start = np.linalg.inv(root), np.einsum("bfg,bg->bf", root, weights).ravel()
        tolerances = {"gtol": 1e-6, "ftol": 1e-12}
        found = minimize(
            loss, start, args=(ridge, whiten), method="L-BFGS-B", jac=True, options=tolerances
        )
        weights = np.einsum("bfg,bg->bf", whiten, found.x.reshape(ridge.shape))
        yield average + weights[0] + weights[1:]


def _curvature(features: Array, share: Array, coefficients: Array) -> Array:
    """The blocks of the loss's Hessian for the shared weights and for each class's own."""
    probabilities = np.exp(_log_probabilities(coefficients, features))
    expected = np.einsum("kn,kfn->fn", probabilities, features)
    shared, own = 0.0, []
    for p, columns in zip(probabilities, features):
        centred = columns - expected
        shared += np.einsum("fn,gn->fg", centred * (share * p), centred)
        own.append(np.einsum("fn,gn->fg", columns * (share * p * (1 - p)), columns))
    return np.array([shared, *own])
