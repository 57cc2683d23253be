"""How well probabilities match the frequency of what they predict."""

from functools import partial
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import Array, Data, Label, LabelList, Numbers
from .._core.arithmetic import ignoring_underflow, per_entry, ratio, sum_before, sum_by, total
from .._core.finish import UNIT, AbsoluteGaps, InBatches, TypedPlan
from .._core.score_arguments import score_rows
from .._core.score_rows import AnyScoreRows, Forecasts, IndicatorRows
from .._core.sums import Sums
from .._inputs.labels import starts_run
from .._inputs.options import as_count, check_choice
from .._registry import register

Strategy: TypeAlias = Literal["uniform", "quantile"]

_STRATEGIES = get_args(Strategy)
_MOST_BINS = 10_000
# A fraction of a bin, so that rounding in the weights cannot push a row on an edge into the next.
_ROUNDING = 1e-9
_probability_rows = partial(score_rows, name="y_prob", guess="never")


class _BinSums(NamedTuple):
    """Each bin's weight, and its weighted sums of probabilities and of outcomes."""

    weight: Array
    predicted: Array
    observed: Array


def _bin(n_bins: int, strategy: Strategy, rows: AnyScoreRows) -> _BinSums:
    if isinstance(rows, IndicatorRows):
        raise ValueError(
            say(
                "y_true is a matrix, and calibration needs one label per row; pass one label's "
                "column{}.",
                Advice(", or y_true.argmax(axis=1) for one-hot rows"),
            )
        )
    bins, (probability, happened, weight) = binned_forecasts(n_bins, strategy, rows.forecasts())
    return _BinSums(*(sum_by(bins, weight * term, n_bins) for term in (1, probability, happened)))


def binned_forecasts(n_bins: int, strategy: Strategy, given: Forecasts) -> tuple[Array, Forecasts]:
    """Each forecast's bin, and the forecasts in the same order."""
    if strategy == "uniform":
        return np.linspace(0, 1, n_bins + 1)[1:-1].searchsorted(given.probability), given
    order = given.probability.argsort(-1)
    ascending = Forecasts(
        *(np.take_along_axis(column, np.broadcast_to(order, column.shape), -1) for column in given)
    )
    return _quantile_bins(ascending.probability, ascending.weight, n_bins), ascending


def _quantile_bins(ascending: Array, weight: Array, n_bins: int) -> Array:
    """Bins between interpolated quantiles, with the lightest row counting as one observation."""
    # The weight of all lower probabilities, which is the same throughout a run of ties.
    below = np.maximum.accumulate(sum_before(weight) * starts_run(ascending), -1)
    span = total(weight) - weight.min(-1, where=weight > 0, initial=np.inf)
    place = below * n_bins / per_entry(np.where(span > 0, span, np.inf))
    bins: Array = np.clip(np.ceil(place - _ROUNDING) - 1, 0, n_bins - 1).astype(np.intp)
    return bins


def _mean_gap(bins: _BinSums) -> Numbers:
    return ratio(total(abs(bins.observed - bins.predicted)), total(bins.weight))


def _noise_of_gaps(bins: _BinSums) -> Array:
    """The standard deviation that chance gives each bin's term, times the root of the row count."""
    variance = np.nan_to_num(ratio(bins.predicted * (bins.weight - bins.predicted), bins.weight))
    spread: Array = np.sqrt(ratio(np.maximum(variance, 0), per_entry(total(bins.weight))))
    return spread


def _rebuild_bins(pieces: tuple[Sums], n_rows: Numbers) -> _BinSums:
    return _BinSums(*np.moveaxis(np.asarray(pieces[0].total), 1, -1))


def _ece_plan(n_bins: int, strategy: Strategy) -> TypedPlan[AnyScoreRows, _BinSums]:
    check_choice("strategy", strategy, _STRATEGIES)
    if as_count("n_bins", n_bins) > _MOST_BINS:
        raise ValueError(f"n_bins is {n_bins:,}, over the limit of {_MOST_BINS:,}; 10 is usual.")
    reduce = partial(_bin, int(n_bins), strategy)

    def take_apart(rows: AnyScoreRows) -> tuple[Sums]:
        bins = reduce(rows)
        return (Sums(total(bins.weight), np.moveaxis(np.array(bins), -1, 1)),)

    in_batches = InBatches(take_apart, _rebuild_bins)
    return TypedPlan(
        reduce,
        _mean_gap,
        UNIT,
        statistic=AbsoluteGaps(_noise_of_gaps),
        in_batches=in_batches if strategy == "uniform" else "rows",
        is_symmetric=True,
    )


@register("ece", _ece_plan, needs="proba", greater_is_better=False)
def expected_calibration_error(
    y_true: Data,
    y_prob: Data,
    *,
    pos_label: Label | None = None,
    n_bins: int = 10,
    strategy: Strategy = "uniform",
    labels: LabelList | None = None,
    sample_weight: Data = None,
) -> float:
    """The gap between predicted probability and observed frequency, averaged over bins.

    Each bin counts by its weight. Noise alone makes a gap, so even true probabilities score above
    0, and more so with few rows or many bins.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings.
    y_prob : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's probability, or every class's in the order of `labels`. A value outside
        [0, 1] is refused. With more than two classes, each row's highest probability is set against
        whether that class is the true one.
    pos_label : label, optional
        The positive one of two classes. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default. Leave it out for more classes.
    n_bins : int, default 10
        The number of bins, from 1 to 10,000. A bin holds its upper edge, and the first holds 0 too.
    strategy : {"uniform", "quantile"}, default "uniform"
        Where the edges of the bins lie:

        - "uniform": at equal distances from 0 to 1.
        - "quantile": so that the bins hold about equal numbers of rows, or equal weight. Equal
          probabilities always share a bin.
    labels : array-like, optional
        The class of each column of `y_prob`, in order. By default, the classes of `y_true`, sorted,
        so it is needed when `y_true` lacks a class. For a single column it lists the two classes.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        From 0 to 1, lower is better.

    See Also
    --------
    calibration_curve : The frequency and the probability in each bin.
    calibration_slope : Needs no bins, and tells too extreme from too timid.
    calibrate : Fits a correction to the probabilities.

    References
    ----------
    Naeini, M. P., Cooper, G. F. and Hauskrecht, M. (2015). Obtaining well calibrated probabilities
    using Bayesian binning. Proceedings of the 29th AAAI Conference on Artificial Intelligence.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.expected_calibration_error([0, 1, 1, 1], [0.25, 0.25, 1.0, 1.0])
    0.125
    """
    plan = _ece_plan(n_bins, strategy)
    rows = _probability_rows(y_true, y_prob, sample_weight, pos_label=pos_label, labels=labels)
    return plan.run(rows)


@ignoring_underflow
def calibration_curve(
    y_true: Data,
    y_prob: Data,
    *,
    pos_label: Label | None = None,
    n_bins: int = 5,
    strategy: Strategy = "uniform",
    labels: LabelList | None = None,
    sample_weight: Data = None,
) -> tuple[Array, Array]:
    """The observed frequency and the mean predicted probability in each bin.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings.
    y_prob : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's probability, or every class's in the order of `labels`. A value outside
        [0, 1] is refused. With more than two classes, each row's highest probability is set against
        whether that class is the true one.
    pos_label : label, optional
        The positive one of two classes. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default. Leave it out for more classes.
    n_bins : int, default 5
        The number of bins, from 1 to 10,000. A bin holds its upper edge, and the first holds 0 too.
    strategy : {"uniform", "quantile"}, default "uniform"
        Where the edges of the bins lie:

        - "uniform": at equal distances from 0 to 1.
        - "quantile": so that the bins hold about equal numbers of rows, or equal weight. Equal
          probabilities always share a bin.
    labels : array-like, optional
        The class of each column of `y_prob`, in order. By default, the classes of `y_true`, sorted,
        so it is needed when `y_true` lacks a class. For a single column it lists the two classes.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    prob_true, prob_pred : ndarray
        The observed frequency and the mean probability in each bin, from the lowest bin to the
        highest. Empty bins are left out, so there may be fewer than `n_bins`.

    See Also
    --------
    expected_calibration_error : The mean gap between the two, as one number.
    plot.calibration : Draws the curve.
    calibrate : Fits a correction to the probabilities.

    References
    ----------
    Niculescu-Mizil, A. and Caruana, R. (2005). Predicting good probabilities with supervised
    learning. Proceedings of the 22nd International Conference on Machine Learning.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.calibration_curve([0, 1, 1, 1], [0.25, 0.25, 1.0, 1.0])
    (array([0.5, 1. ]), array([0.25, 1.  ]))
    """
    plan = _ece_plan(n_bins, strategy)
    rows = _probability_rows(y_true, y_prob, sample_weight, pos_label=pos_label, labels=labels)
    weight, predicted, observed = plan.reduce(rows)
    filled = weight > 0
    return observed[filled] / weight[filled], predicted[filled] / weight[filled]
