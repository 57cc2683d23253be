"""How closely the predictions follow the truth, in value or in rank."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._base.typing import Array, Data, Numbers, Score
from .._core.arithmetic import per_entry, ratio
from .._core.finish import SIGNED_UNIT, InBatches, TypedPlan
from .._core.parts.value_parts import AnyValueRows
from .._core.ranks import as_ranks
from .._core.sums import (
    CoMoments,
    Largest,
    RowTerm,
    about_mean,
    co_moments,
    co_moments_of,
    moments_of,
)
from .._core.value_rows import ValueRows, scaled_near_one, value_rows
from .._inputs.weights import Weights
from .._registry import register
from ._baselines import require_squarable, truth_of
from ._outputs import EmptyOutputs, Multioutput, OutputWeights, plan_of_defined, run_alone

# Sums of squares within this factor of one have lost nothing, and their ratio fits in float64.
_SAFE_SQUARES = 1e150

_Plan = TypedPlan[AnyValueRows, CoMoments]


def _correlation(found: CoMoments) -> Numbers:
    # In this form equal columns give exactly 1, and no product of squares can overflow.
    spreads = ratio(found.x_squares**0.5, found.y_squares**0.5)
    return ratio(found.products, found.x_squares) * spreads


def _plan(title: str, reduce: Callable[[AnyValueRows], CoMoments], outputs: OutputWeights) -> _Plan:
    warning = " is undefined for a constant y_true or y_pred; it is NaN."
    lack = EmptyOutputs(f"{title} correlation", "a constant y_true", warning)
    return plan_of_defined(
        reduce, _correlation, SIGNED_UNIT, outputs, lack, has_truth=lambda own: own.x_squares > 0
    )


def _slopes(x: Array, y: Array, found: CoMoments) -> tuple[Array, Array, Array]:
    """The correlation's slopes in each row's weight, x and y; the last two per unit of weight."""
    x_spread, y_spread = per_entry(found.x_squares**0.5), per_entry(found.y_squares**0.5)
    x, y = about_mean(x, found.x()) / x_spread, about_mean(y, found.y()) / y_spread
    r = per_entry(_correlation(found))
    return x * y - r * (x * x + y * y) / 2, (y - r * x) / x_spread, (x - r * y) / y_spread


def _in_range(rows: AnyValueRows) -> tuple[AnyValueRows, CoMoments]:
    """The rows, rescaled if their squares need it, and their moments."""
    found = rows.co_moments()
    squares = np.array([found.x_squares, found.y_squares])
    if squares.min() > 1 / _SAFE_SQUARES and squares.max() < _SAFE_SQUARES:
        return rows, found
    rows = rows.each_near_one()
    return rows, rows.co_moments()


def _of_batch(rows: AnyValueRows) -> tuple[CoMoments, Largest, Largest]:
    """The moments, and each side's largest magnitude, which tells whether they stayed in range."""
    of_true = Largest(rows.largest(lambda true, _: abs(true)))
    of_predicted = Largest(rows.largest(lambda _, predicted: abs(predicted)))
    return rows.co_moments(), of_true, of_predicted


def _of_all_batches(pieces: tuple[CoMoments, Largest, Largest], n_rows: Numbers) -> CoMoments:
    moments, of_true, of_predicted = pieces
    require_squarable(of_true.value)
    require_squarable(of_predicted.value)
    return moments


def _pearson_plan(multioutput: Multioutput) -> _Plan:
    outputs = OutputWeights(multioutput)

    def influence(given: AnyValueRows) -> RowTerm:
        rows, found = _in_range(given)
        x, y = rows.term(truth_of), rows.term(_prediction_of)
        return lambda block: outputs.combine_slopes(_slopes(x(block), y(block), found)[0])

    plan = _plan("Pearson's", lambda rows: _in_range(rows)[1], outputs)
    return plan._replace(
        in_batches=InBatches(_of_batch, _of_all_batches), influence=influence, rescale=_standardised
    )


def _standardised(columns: Array) -> Array:
    values = scaled_near_one(columns.T.astype(np.float64))
    found = moments_of(values, None)
    spread = np.where(found.squares, found.squares, 1) ** 0.5
    return (about_mean(values, found) / per_entry(spread)).T


def _prediction_of(true: Array, predicted: Array) -> Array:
    return predicted


@register("pearson", _pearson_plan, needs="value", greater_is_better=True)
def pearson_correlation(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """Pearson's correlation: how nearly the truth is a rising straight line of the prediction.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        How to combine the outputs. "uniform_average" takes the mean of their values, and
        "raw_values" gives an array with the value of each. An array has a weight for each of two or
        more outputs, and gives their weighted mean.

    Returns
    -------
    float or ndarray
        From -1 to 1, higher is better; NaN with a warning if either side is constant. The mean over
        several outputs leaves such a one out. With ``multioutput="raw_values"``, an array with a
        value for each output.

    See Also
    --------
    spearman_correlation : The correlation of the ranks, which any rising curve satisfies.
    r2_score : Also charges for a bias or a wrong scale.

    References
    ----------
    Pearson (1895). Note on regression and inheritance in the case of two parents. Proceedings of
    the Royal Society of London.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.pearson_correlation([1, 2, 3], [10, 30, 20]), 4)
    0.5
    """
    return run_alone(_pearson_plan(multioutput), value_rows(y_true, y_pred, sample_weight))


def _moments_of_ranks(x: Array, y: Array, weights: Array | None) -> CoMoments:
    if x.ndim > 1:
        return co_moments_of(x, y, weights)
    return co_moments(x.__getitem__, y.__getitem__, len(x), Weights(weights))


def _of_ranks(rows: AnyValueRows) -> CoMoments:
    if isinstance(rows, ValueRows):
        rows.check_finite()
    ranked = rows.ranked()
    x, y = ranked.midranks()
    return _moments_of_ranks(x, y, ranked.weights)


def _rank_influence(outputs: OutputWeights, rows: AnyValueRows) -> RowTerm:
    """A row's weight also moves every other row's ranks: up for those above it, and down below."""
    ranked = rows.ranked()
    x, y = ranked.midranks()
    weights = 1.0 if ranked.weights is None else ranked.weights
    direct, in_x, in_y = _slopes(x, y, _moments_of_ranks(x, y, ranked.weights))
    through_x = ranked.true_ties.midranks(in_x * weights)
    through_y = ranked.predicted_ties.midranks(in_y * weights)
    slopes = outputs.combine_slopes(direct - (through_x + through_y))
    return lambda block: slopes[..., block]


def _spearman_plan(multioutput: Multioutput) -> _Plan:
    outputs = OutputWeights(multioutput)
    plan = _plan("Spearman's", _of_ranks, outputs)
    return plan._replace(
        in_batches="rows", influence=partial(_rank_influence, outputs), rescale=as_ranks
    )


@register("spearman", _spearman_plan, needs="value", greater_is_better=True)
def spearman_correlation(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
) -> Score:
    """Spearman's correlation: that of the ranks, in which tied values share their places.

    A row with a weight of 2 takes two places, as if it were repeated.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        How to combine the outputs. "uniform_average" takes the mean of their values, and
        "raw_values" gives an array with the value of each. An array has a weight for each of two or
        more outputs, and gives their weighted mean.

    Returns
    -------
    float or ndarray
        From -1 to 1, higher is better; NaN with a warning if either side is constant. The mean over
        several outputs leaves such a one out. With ``multioutput="raw_values"``, an array with a
        value for each output.

    See Also
    --------
    pearson_correlation : The correlation of the values, which asks for a straight line.

    References
    ----------
    Spearman (1904). The proof and measurement of association between two things. American Journal
    of Psychology.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.spearman_correlation([1, 2, 3], [10, 20, 900])
    1.0
    """
    return run_alone(_spearman_plan(multioutput), value_rows(y_true, y_pred, sample_weight))
