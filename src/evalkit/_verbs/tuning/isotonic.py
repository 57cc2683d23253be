"""Isotonic regression on unsorted rows with ties."""

from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inputs.labels import starts_run


class IsotonicSteps(NamedTuple):
    """Step i covers `distinct[starts[i] : starts[i + 1]]`, and has a mean target and a weight."""

    distinct: Array
    starts: Array
    means: Array
    weights: Array


def fit_isotonic(values: Array, targets: Array, weight: Array) -> IsotonicSteps:
    """The rising function of `values` that is nearest `targets`. Weightless rows are left out."""
    kept = weight.nonzero()[0]
    order = kept[values[kept].argsort()]
    values, weight = values[order], weight[order]
    ties = starts_run(values).nonzero()[0]
    weights, sums = (np.add.reduceat(terms, ties) for terms in (weight, weight * targets[order]))
    return isotonic_steps(values[ties], sums, weights)


def isotonic_steps(distinct: Array, sums: Array, weights: Array) -> IsotonicSteps:
    """The same from rising values, with the sum of the targets and the weight at each."""
    from scipy.optimize import isotonic_regression

    found = isotonic_regression(sums / weights, weights=weights)
    return IsotonicSteps(distinct, found.blocks, found.x[found.blocks[:-1]], found.weights)
