"""The loss of the best constant prediction, and how batches that each have their own merge it."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from .._base.typing import Array, Numbers
from .._core.finish import InBatches
from .._core.parts.value_parts import AnyValueRows
from .._core.sums import Largest, Moments, Sums
from ._deviance import check_tweedie_domain, tweedie
from ._squared import squared_error

# Squares of values within this factor of one, and their sums, fit in float64.
_SQUARABLE = 1e140


class LossAndBaseline(NamedTuple):
    """Per output, the model's loss and the best constant's."""

    model: Numbers
    constant: Numbers
    n_rows: Numbers


# The errors, the truth, and the largest magnitude in either argument.
_Variances: TypeAlias = tuple[Sums | Moments, Moments, Largest]

# The model's deviance, the truth, and the truth's deviance from its own mean.
_Deviances: TypeAlias = tuple[Sums, Moments, Sums]

LossesInBatches: TypeAlias = (
    InBatches[AnyValueRows, LossAndBaseline, _Variances]
    | InBatches[AnyValueRows, LossAndBaseline, _Deviances]
)


def truth_of(true: Array, predicted: Array) -> Array:
    """The truth, as a quantity of each row."""
    return true


def best_constant(truth: Moments, power: float) -> Array:
    """The mean, where a Tweedie model can predict it."""
    best = np.where(truth.mean() > 0, truth.mean(), math.nan)
    if not best.ndim and np.isnan(best):
        raise ValueError(
            f"y_true has a mean of {truth.mean():g}, which a Tweedie model with power="
            f"{power:g} cannot predict, so there is no baseline; use power=0."
        )
    return best


def _magnitude(true: Array, predicted: Array) -> Array:
    larger: Array = np.maximum(abs(true), abs(predicted))
    return larger


def require_squarable(largest: Numbers) -> None:
    """Refuse batches whose largest magnitude has no square in float64."""
    is_too_small = (largest > 0) & (largest < 1 / _SQUARABLE)
    if np.any((largest > _SQUARABLE) | is_too_small):
        raise ValueError(
            "The squares of y_true and y_pred leave the range of float64, and batches share no "
            "scale to bring them back; rescale both."
        )


def variance_in_batches(
    *, is_centred: bool
) -> InBatches[AnyValueRows, LossAndBaseline, _Variances]:
    """Squared errors, about their own mean if `is_centred`, against the truth's variance."""

    def reduce(rows: AnyValueRows) -> _Variances:
        largest = Largest(rows.largest(_magnitude))
        errors = rows.moments(np.subtract) if is_centred else rows.unchecked_sums(squared_error)
        return errors, rows.moments(truth_of), largest

    def rebuild(pieces: _Variances, n_rows: Numbers) -> LossAndBaseline:
        errors, truth, (largest,) = pieces
        require_squarable(largest)
        model = errors.squares if isinstance(errors, Moments) else errors.total
        return LossAndBaseline(model, truth.squares, n_rows)

    return InBatches(reduce, rebuild)


def _squared_deviance_in_batches() -> InBatches[AnyValueRows, LossAndBaseline, _Variances]:
    squared = variance_in_batches(is_centred=False)

    def reduce(rows: AnyValueRows) -> _Variances:
        check_tweedie_domain(rows, 0)
        return squared.reduce(rows)

    return InBatches(reduce, squared.rebuild)


def deviance_in_batches(power: float) -> LossesInBatches:
    """Each batch keeps the truth's deviance from its own mean, or from 0 if that is negative.

    Moving the prediction changes a deviance linearly in the truth, so the mean of a batch is enough
    to move its deviance to the mean of two.
    """
    if power == 0:
        return _squared_deviance_in_batches()
    loss = tweedie(power)

    def reduce(rows: AnyValueRows) -> _Deviances:
        check_tweedie_domain(rows, power)
        model, truth = rows.sums(loss), rows.moments(truth_of)
        spread = rows.predicting(np.maximum(truth.mean(), 0)).unchecked_sums(loss)
        return model, truth, spread._replace(total=np.nan_to_num(spread.total))

    def moved(truth: Moments, spread: Sums, to: Numbers) -> Numbers:
        """A batch's deviance from `to`, given that from its own mean."""
        mean = np.atleast_1d(truth.mean())
        target = to + 0 * mean  # in the shape of the mean, and NaN where a group has no rows
        with np.errstate(all="ignore"):
            new = np.nan_to_num(loss(mean, np.maximum(target, 0)))
            old = np.nan_to_num(loss(mean, np.maximum(mean, 0)))
            return spread.total + np.reshape(truth.weight * (new - old), np.shape(spread.total))

    def merge(first: _Deviances, second: _Deviances) -> _Deviances:
        (model_1, truth_1, spread_1), (model_2, truth_2, spread_2) = first, second
        truth = truth_1.merge(truth_2)
        spread = moved(truth_1, spread_1, truth.mean()) + moved(truth_2, spread_2, truth.mean())
        return model_1.merge(model_2), truth, Sums(truth.weight, spread)

    def rebuild(pieces: _Deviances, n_rows: Numbers) -> LossAndBaseline:
        model, truth, spread = pieces
        if not np.any(truth.squares):
            return LossAndBaseline(model.total, truth.squares, n_rows)
        has_no_baseline = np.isnan(best_constant(truth, power))
        constant = np.where(has_no_baseline, math.nan, spread.total)
        return LossAndBaseline(model.total, np.where(truth.squares == 0, 0.0, constant), n_rows)

    return InBatches(reduce, rebuild, merge)
