"""The cut points with the highest quadratic weighted kappa.

Measure the ratings from their mean, with variance v, and let p be the predicted rating. Then

    kappa = 2 sum(w y p) / sum(w (v + p^2)).

Dinkelbach's iteration maximises such a ratio exactly, in a few steps: given the best kappa k so
far, it maximises the numerator minus k times the denominator. That is a least-squares fit of p to
y / k, with p rising with the prediction and confined to the scale. Its solution is the isotonic
regression of y, divided by k and rounded to the scale, so one regression serves every step.
"""

import numpy as np

from ..._base.typing import Array
from ..._core.arithmetic import dot, total
from .boundaries import Placing
from .isotonic import fit_isotonic


def best_cuts(true: Array, values: Array, weight: Array, places: Array, boundary: Placing) -> Array:
    """Ascending cuts between `places`, for rows whose ratings lie at `places[true]`."""
    places = places - places[true[weight.argmax()]]  # a lone rating then has a mean of exactly 0
    places = places - dot(weight, places[true]) / total(weight)
    rating = places[true]
    spread = dot(weight, rating**2)
    distinct, starts, means, weights = fit_isotonic(values, rating, weight)
    midpoints = (places[1:] + places[:-1]) / 2

    best, chosen = 0.0, np.full(len(means), abs(places).argmin())  # a constant scores 0
    while len(means) > 1:
        levels = (best * midpoints).searchsorted(means)
        predicted = places[levels]
        kappa = float(2 * dot(weights * means, predicted) / (spread + dot(weights, predicted**2)))
        if not kappa > best:
            break
        best, chosen = kappa, levels
    n_below = starts[chosen.searchsorted(np.arange(1, len(places)))]
    return np.array([boundary(distinct[::-1], len(distinct) - n) for n in n_below.tolist()], float)
