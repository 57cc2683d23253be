"""What happened less what the probabilities expected, and whether chance explains that."""

from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inference.design import Design
from .losses import Losses

_FEWEST_CLUSTERS = 1.5  # effective ones
_LEAST_VARIANCE = 1e-100
_LEAST_SHARE = 0.85  # of the claimed variance; with less, no event where 3 were due would count


class Residuals(NamedTuple):
    """Each row's weighted residual, and its variance if the probabilities are right.

    That `is_exact` for one outcome a row without weights, and is otherwise only a least value.
    """

    values: Array
    variances: Array
    is_exact: bool = False

    @classmethod
    def weighted(cls, values: Array, variances: Array, weights: Array | None) -> "Residuals":
        """A weight may depend on the outcome, as where the negatives were sampled.

        So a variance grows not with its weight's square, but with the weight that residuals carry.
        """
        if weights is None:
            return cls(values, variances, is_exact=True)
        squares = weights * values**2
        carried = np.average(weights, weights=squares) if squares.any() else 1.0
        return cls(weights * values, carried * weights * variances)

    def as_losses(self, rows: Array, sign: int) -> Losses:
        """Some rows, for a search of residuals with this sign, or of either for 0."""
        values = self.values[rows]
        return Losses((sign or 1) * values, not sign, blended(values, self.variances[rows]))

    def z(self, is_inside: Array) -> float:
        """By how many standard deviations some independent rows miss what was expected."""
        values = self.values[is_inside]
        variance = blended(values, self.variances[is_inside]).sum()
        return float(values.sum() / np.sqrt(variance)) if variance else 0.0

    def p_value(
        self, sign: float, design: Design, inside: Array, rest: Array | None = None
    ) -> float:
        """Two-sided, for the marked rows against zero or the `rest`. 1 if they lean the other way.

        The claimed variance holds however few the events, and the observed one for weights,
        clusters and labels that go together. So the greater counts, unless the first is exact.
        """
        from scipy.special import stdtr

        factors, centred = np.zeros(len(self.values)), np.zeros(len(self.values))
        for marks, side in [(inside, 1)] if rest is None else [(inside, 1), (rest, -1)]:
            values, variances = self.values[marks], self.variances[marks]
            sizes = variances + _LEAST_VARIANCE * (values != 0)  # they may have claimed no doubt
            if sizes.sum() < _LEAST_VARIANCE:
                return 1.0
            factors[marks] = side / sizes.sum()
            centred[marks] = values - values.sum() * (sizes / sizes.sum())
        factors /= abs(factors).max()
        terms, claimed = factors * self.values, (factors**2 * self.variances).sum()
        seen, degrees = (terms**2).sum(), np.inf
        if self.is_exact and design.clusters is None:
            seen = blended(terms, factors**2 * self.variances).sum()
            claimed *= _LEAST_SHARE
        elif design.clusters is not None:
            codes = design.clusters.codes
            shares = np.bincount(codes[inside], blended(self.values, self.variances)[inside])
            n_units = 1 / ((shares / shares.sum()) ** 2).sum()  # after Kish
            if n_units < _FEWEST_CLUSTERS:
                return 1.0
            degrees = n_units - 1
            between = (np.bincount(codes, factors * centred) ** 2).sum() * n_units / degrees
            seen = max(seen, between)
            # A few clusters without an event show no spread, but the other rows know better.
            sizes = np.bincount(codes, factors * self.variances)
            claimed += self._shared_variance(codes, ~inside) * (sizes**2).sum()
        if (total := np.sign(sign) * terms.sum()) <= 0:
            return 1.0
        return float(2 * stdtr(min(degrees, 1e9), -total / np.sqrt(max(claimed, seen))))

    def _shared_variance(self, codes: Array, is_counted: Array) -> float:
        """The variance of the error that a cluster's log odds have in common, by its moments."""
        sums, sizes = (np.bincount(codes[is_counted], own[is_counted]) for own in self[:2])
        if (whole := (sizes**2).sum()) < _LEAST_VARIANCE:
            return 0.0
        centred = sums - sums.sum() * sizes / sizes.sum()
        return max(float(((centred**2).sum() - sizes.sum()) / whole), 0.0)


def blended(values: Array, variances: Array) -> Array:
    """The variances under which a squared z comes closest to the likelihood ratio's statistic.

    For a count that is a third observed and two thirds expected. No one row then makes a slice.
    """
    mixed: Array = (2 * variances + values**2) / 3
    return mixed
