"""The log odds that a row is a test row, as a sum of terms over bins.

Each term in turn takes a Newton step, shrunk by how much of it noise would explain. So a column
that tells nothing stays at zero, however many there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inputs.coded_tables import MISSING
from .columns import ComparedColumn, shapes
from .pairs import LinkedPair, joint_codes

# The squared z that a step needs: of a trend, of another smooth shape, and of a single bin.
_PRICE_OF_TREND, _PRICE_OF_SHAPE, _PRICE_OF_BIN = 4.0, 8.0, 12.0
# What has once reached the first of these is real, and is then fitted down to the second.
_BEYOND_DOUBT, _SETTLED = 20.0, 0.02
_ROUNDS, _SWEEPS, _LONGEST_STEP = 4, 5, 2.0
_PRIOR_ROWS, _MANY_TERMS = 0.5, 20
# Of the squared z of pure noise: the median, and 1.5 standard errors of its estimate from one.
_MEDIAN_SQUARE, _DOUBT_OF_A_MEDIAN = 0.455, 3.5


class OddsTerm(NamedTuple):
    """One column or two. The `basis` has lines of scores for its bins, of which the first is 1."""

    columns: tuple[int, ...]
    n_last: int  # the bins of the last column
    basis: Array
    inflation: float

    def cells(self, codes: Sequence[Array]) -> Array:
        """Each row's bin."""
        first, *others = (codes[at] for at in self.columns)
        return joint_codes(first, others[0], self.n_last) if others else first


def terms_of_odds(
    columns: Sequence[ComparedColumn], inflations: Sequence[float], links: Sequence[LinkedPair]
) -> list[OddsTerm]:
    """One for each column, and one for each pair that goes together differently."""
    terms = []
    for at, (column, inflation) in enumerate(zip(columns, inflations)):
        bins = np.arange(column.binned.n_bins)
        smooth = shapes(column.binned, column.counts.sum(0), 4)
        basis = np.vstack([bins >= 0, smooth[:1], bins == MISSING, smooth[1:]])
        terms.append(OddsTerm((at,), len(bins), basis, inflation))
    for first, second, (one, other), _ in links:
        products = (one[:, None, :, None] * other[None, :, None]).reshape(len(one) * len(other), -1)
        # With each column's own traits, a step can change the link and leave their spreads alone.
        alone = one.repeat(other.shape[1], 1), np.tile(other, one.shape[1])
        basis = np.vstack([np.ones(products.shape[1]), products, *alone])
        inflation = min(inflations[first], inflations[second])
        terms.append(OddsTerm((first, second), other.shape[1], basis, inflation))
    return terms


class _TermFit:
    """One term's values, and the price that each of its shapes and bins must still pay."""

    def __init__(self, term: OddsTerm, cells: Array) -> None:
        self._term, self.cells, self.values = term, cells, np.zeros(term.basis.shape[1])
        self._of_shapes = np.full(len(term.basis), _PRICE_OF_SHAPE)
        self._of_shapes[:2] = np.inf, _PRICE_OF_TREND
        self._of_bins = np.full(len(self.values), _PRICE_OF_BIN)

    def trend(self, variances: Array) -> Array:
        """The first shape, scaled so that its products with the errors add up to its z."""
        shape, cells = self._term.basis[1], self.cells.astype(np.intp)
        curves = np.bincount(cells, variances, len(shape))
        shape = shape - shape @ curves / max(curves.sum(), _PRIOR_ROWS)
        scaled: Array = shape / np.sqrt((shape**2 @ curves + _PRIOR_ROWS) * self._term.inflation)
        return scaled

    def turn(self, errors: Array) -> float:
        """Less for a column that tells more by its shapes or its bins, and most for a pair."""
        if len(self._term.columns) > 1:
            return np.inf
        sums, sizes = np.bincount(self.cells, errors), np.bincount(self.cells)
        of_shapes = ((self._term.basis[:, : len(sums)] @ sums) ** 2).sum() / len(errors)
        of_bins = (sums**2 / sizes.clip(1)).sum() - np.count_nonzero(sizes) * errors.var()
        return -float(max(of_shapes, of_bins))

    def take(self, errors: Array, variances: Array) -> Array | None:
        """Add a step to the values and return it, unless noise explains all."""
        basis, cells = self._term.basis, self.cells.astype(np.intp)
        slopes, curves = (
            np.bincount(cells, own, len(self.values)) / self._term.inflation
            for own in (errors, variances)
        )
        factor = np.linalg.cholesky((basis * curves) @ basis.T + _PRIOR_ROWS * np.eye(len(basis)))
        inverse = np.linalg.inv(factor)
        z = inverse @ (basis @ slopes)
        level = slopes.sum() / (curves.sum() + _PRIOR_ROWS)
        step = _shrunk(z, self._of_shapes) @ inverse @ basis
        slopes -= curves * (step + level)
        roots = np.sqrt(curves + _PRIOR_ROWS)
        of_bins = _shrunk(slopes / roots, self._of_bins) / roots
        slopes -= curves * of_bins
        step += of_bins
        # Many bins may each be a little off, which their spread together shows.
        expected = curves / roots**2
        excess = ((slopes / roots) ** 2).sum() - expected.sum()
        if excess > 4 * np.sqrt(expected @ expected) + _PRICE_OF_TREND:
            spread = excess / (curves @ expected + _PRIOR_ROWS)
            step += slopes * spread / (1 + curves * spread)
        if not step.any():
            return None
        step = (step + level).clip(-_LONGEST_STEP, _LONGEST_STEP)
        self.values += step
        of_rows: Array = step.take(cells)
        return of_rows


def _shrunk(z: Array, prices: Array) -> Array:
    """Breiman's garrote. It lowers the price of what is beyond doubt."""
    squares = np.maximum(z * z, _SETTLED)
    prices[squares > np.maximum(prices, _BEYOND_DOUBT)] = _SETTLED
    shrunk: Array = z * np.maximum(1 - prices / squares, 0)
    return shrunk


class Odds:
    """A fit to rows whose bins are in `codes`, of which the first `n_train` are train's."""

    def __init__(self, terms: Sequence[OddsTerm], codes: Sequence[Array], n_train: int) -> None:
        is_test = np.arange(len(codes[0])) >= n_train
        logits = np.full(len(is_test), np.log(is_test.sum() / n_train))
        every = [_TermFit(term, term.cells(codes)) for term in terms]
        errors, variances = _residuals(logits, is_test)
        # Of columns that tell the same, the one that tells it best should take the first step.
        in_turn = sorted(every, key=lambda own: own.turn(errors))
        logits += _follow_faint_trends(every, errors, variances)
        for _ in range(_ROUNDS):
            if not (active := _sweep(in_turn, logits, is_test)):
                break
            for _ in range(_SWEEPS):  # over the terms that still move
                active = active and _sweep(active, logits, is_test)
        self._fitted = [(t, own.values) for t, own in zip(terms, every) if own.values.any()]

    def of_rows(self, codes: Sequence[Array]) -> Array:
        """The log odds, less a constant."""
        logits = np.zeros(len(codes[0]))
        for term, values in self._fitted:
            logits += values.take(term.cells(codes))
        return logits


def _sweep(terms: list[_TermFit], logits: Array, is_test: Array) -> list[_TermFit]:
    """Let each term take a step, which changes the `logits`. Return those that did."""
    residuals, moved = _residuals(logits, is_test), []
    for steps in terms:
        if (step := steps.take(*residuals)) is not None:
            logits += step
            residuals = _residuals(logits, is_test)
            moved.append(steps)
    return moved


def _follow_faint_trends(terms: list[_TermFit], errors: Array, variances: Array) -> Array:
    """One step along all the trends, if even the middling one is more than noise, by rows."""
    joint = np.zeros(len(errors))
    if len(terms) < _MANY_TERMS:
        return joint
    trends = [own.trend(variances) for own in terms]
    z = np.array([errors @ trend.take(own.cells) for own, trend in zip(terms, trends)])
    spread = np.median(z * z) / _MEDIAN_SQUARE
    if spread < 1 + _DOUBT_OF_A_MEDIAN / np.sqrt(len(z)):
        return joint
    for own, trend, weight in zip(terms, trends, z):
        joint += (weight * trend).take(own.cells)
    length = min((1 - 1 / spread) * (z @ z) / (joint**2 @ variances), _LONGEST_STEP / joint.std())
    for own, trend, weight in zip(terms, trends, z):
        own.values += length * weight * trend
    step: Array = length * joint
    return step


def _residuals(logits: Array, is_test: Array) -> tuple[Array, Array]:
    chance = 0.5 + 0.5 * np.tanh(logits / 2)
    return is_test - chance, chance * (1 - chance)
