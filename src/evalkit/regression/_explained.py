"""The share of a loss that a model removes, against the best constant prediction."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import Array, Data, Numbers, Score
from .._base.warnings import warn_undefined
from .._core.arithmetic import per_entry, ratio
from .._core.finish import AT_MOST_ONE, TypedPlan, fill_undefined, left_out, some_of
from .._core.parts.value_parts import AnyValueRows
from .._core.sums import RowTerm, about_mean
from .._core.value_rows import value_rows
from .._inputs.errors import ArgumentError
from .._registry import register
from ._absolute import pinball
from ._baselines import (
    LossAndBaseline,
    LossesInBatches,
    best_constant,
    deviance_in_batches,
    truth_of,
    variance_in_batches,
)
from ._deviance import check_tweedie_domain, tweedie
from ._outputs import WAYS, Multioutput, OutputWeights, VarianceMultioutput
from ._squared import squared_error

ForceFinite: TypeAlias = bool | Literal["auto"]

_VARIANCE_WAYS = (*WAYS, "variance_weighted")

# A sum of squares beyond these may have overflowed, or lost digits to underflow.
_GREATEST_SQUARES, _LEAST_SQUARES = 1e300, 1e-200
_CONSTANT_TRUTH = say(
    "y_true is constant, so there is no variation to explain, and the score is NaN.{}",
    Advice(" force_finite=True gives scikit-learn's 0 or 1 instead."),
)


def _explained_plan(
    reduce: Callable[[AnyValueRows], LossAndBaseline],
    in_batches: LossesInBatches | Literal["rows"],
    outputs: OutputWeights,
    force_finite: ForceFinite,
    fewest_rows: int = 2,
) -> TypedPlan[AnyValueRows, LossAndBaseline]:
    is_auto = isinstance(force_finite, str) and force_finite == "auto"
    if not (is_auto or isinstance(force_finite, (bool, np.bool_))):
        raise ArgumentError(f"force_finite must be True, False or 'auto', not {force_finite!r}.")

    def finish(losses: LossAndBaseline) -> Numbers:
        model, constant, n_rows = losses
        is_too_short = n_rows < fewest_rows
        if is_too_short is True:  # of all the rows; for groups it is an array
            warn_undefined("One row has no variation to explain, so the score is NaN.")
            return math.nan
        with np.errstate(all="ignore"):
            values = 1 - np.divide(model, constant)
        has_constant = not np.all(constant)
        if force_finite and has_constant:
            values = np.where(constant == 0, math.nan if is_auto else model == 0, values)
        if isinstance(is_too_short, np.ndarray):
            values = np.where(is_too_short, math.nan, values)
        if not (is_auto and has_constant):
            return outputs.combine(values, constant)
        combined = outputs.combine(values, constant, is_counted=np.not_equal(constant, 0))
        return fill_undefined(combined, math.nan, lambda: _CONSTANT_TRUTH)

    return TypedPlan(
        reduce,
        finish,
        AT_MOST_ONE,
        in_batches=in_batches,
        remark=_remark if is_auto else None,
        is_partial=_has_constant_output if is_auto else None,
    )


def _has_constant_output(losses: LossAndBaseline) -> Numbers:
    return np.asarray((np.atleast_1d(losses.constant) == 0).any(0))


def _remark(losses: LossAndBaseline) -> str:
    if np.size(losses.constant) == 1:
        return ""
    is_constant = np.ravel(losses.constant) == 0
    which = some_of(range(len(is_constant)), is_constant, "outputs")
    return left_out("The share explained", which, "a constant truth")


def _against_variance(
    model_loss: Callable[[AnyValueRows], Numbers],
) -> Callable[[AnyValueRows], LossAndBaseline]:
    def reduce(rows: AnyValueRows) -> LossAndBaseline:
        model, constant = model_loss(rows), rows.moments(truth_of).squares
        greatest = np.max(np.array([model, constant]))
        if not (greatest < _GREATEST_SQUARES and np.min(constant) > _LEAST_SQUARES):
            # A constant target, bad input, or squares that left the range of float64.
            scaled = rows.near_one()
            model, constant = model_loss(scaled), scaled.moments(truth_of).squares
        return LossAndBaseline(model, constant, rows.n_rows)

    return reduce


_squared_losses = _against_variance(lambda rows: rows.unchecked_sums(squared_error).total)


def _variance_influence(
    outputs: OutputWeights, rows: AnyValueRows, *, is_centred: bool
) -> RowTerm | None:
    """The score's slope in each row's weight.

    A row adds to the model's squares and to the truth's. It also moves the means, but a sum of
    squares is least about its mean, so that adds nothing to the slope.
    """
    if outputs.way == "variance_weighted":
        return None
    truth = rows.moments(truth_of)
    errors = rows.moments(np.subtract) if is_centred else None
    model = rows.unchecked_sums(squared_error).total if errors is None else errors.squares
    true_at, error_at = rows.term(truth_of), rows.term(np.subtract)

    def slopes(block: slice) -> Array:
        error = error_at(block) if errors is None else about_mean(error_at(block), errors)
        found = about_mean(true_at(block), truth) ** 2
        found *= per_entry(ratio(model, truth.squares))
        found -= error * error
        found /= per_entry(truth.squares)
        return outputs.combine_slopes(found)

    return slopes


def _r2_plan(
    multioutput: VarianceMultioutput | None, force_finite: ForceFinite
) -> TypedPlan[AnyValueRows, LossAndBaseline]:
    outputs = OutputWeights(multioutput, (*_VARIANCE_WAYS, None))
    in_batches = variance_in_batches(is_centred=False)
    plan = _explained_plan(_squared_losses, in_batches, outputs, force_finite)
    return plan._replace(
        influence=partial(_variance_influence, outputs, is_centred=False), blend_loss="squared"
    )


@register("r2", _r2_plan, needs="value", greater_is_better=True)
def r2_score(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: VarianceMultioutput | None = "uniform_average",
    force_finite: ForceFinite = True,
) -> Score:
    """R²: the share of squared error removed, against always predicting the mean.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    multioutput : {"uniform_average", "raw_values", "variance_weighted"} or array-like
        How to combine the outputs. "uniform_average", the default, takes the mean of their values,
        and "raw_values" gives an array with the value of each. "variance_weighted" weights each by
        the variance of its true values. An array has a weight for each of two or more outputs, and
        gives their weighted mean. None means "uniform_average".
    force_finite : bool or "auto", default True
        What to give when all true values are equal. If True, 1 for a perfect prediction and 0 for
        any other. If False, NaN and minus infinity. "auto", which the verbs take, gives NaN with a
        warning, and leaves such an output out of the mean of several.

    Returns
    -------
    float or ndarray
        At most 1, higher is better. 0 is as good as the mean, and a worse model is negative. A
        single row gives one NaN, with a warning. With ``multioutput="raw_values"``, an array with a
        value for each output.

    See Also
    --------
    explained_variance_score : Forgives a constant bias.
    d2_absolute_error_score : The same share, of absolute error.
    pearson_correlation : Forgives both a bias and a wrong scale.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.r2_score([1, 3, 5], [2, 3, 4])
    0.75
    """
    return _r2_plan(multioutput, force_finite).run(value_rows(y_true, y_pred, sample_weight))


def _explained_variance_plan(
    multioutput: VarianceMultioutput, force_finite: ForceFinite
) -> TypedPlan[AnyValueRows, LossAndBaseline]:
    reduce = _against_variance(lambda rows: rows.moments(np.subtract).squares)
    outputs = OutputWeights(multioutput, _VARIANCE_WAYS)
    in_batches = variance_in_batches(is_centred=True)
    plan = _explained_plan(reduce, in_batches, outputs, force_finite, fewest_rows=1)
    return plan._replace(influence=partial(_variance_influence, outputs, is_centred=True))


@register("explained_variance", _explained_variance_plan, needs="value", greater_is_better=True)
def explained_variance_score(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: VarianceMultioutput = "uniform_average",
    force_finite: ForceFinite = True,
) -> Score:
    """1 - var(y_true - y_pred) / var(y_true): R² that forgives a constant bias.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    multioutput : {"uniform_average", "raw_values", "variance_weighted"} or array-like
        How to combine the outputs. "uniform_average", the default, takes the mean of their values,
        and "raw_values" gives an array with the value of each. "variance_weighted" weights each by
        the variance of its true values. An array has a weight for each of two or more outputs, and
        gives their weighted mean.
    force_finite : bool or "auto", default True
        What to give when all true values are equal. If True, 1 where all the errors are equal too,
        and 0 otherwise. If False, NaN and minus infinity. "auto", which the verbs take, gives NaN
        with a warning, and leaves such an output out of the mean of several.

    Returns
    -------
    float or ndarray
        At most 1, higher is better. With ``multioutput="raw_values"``, an array with a value for
        each output.

    See Also
    --------
    r2_score : Also charges for a constant bias.
    mean_error : The bias that this score leaves out.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.explained_variance_score([1, 3, 5], [11, 13, 15])
    1.0
    """
    plan = _explained_variance_plan(multioutput, force_finite)
    return plan.run(value_rows(y_true, y_pred, sample_weight))


def _d2_tweedie_plan(
    power: float, force_finite: ForceFinite
) -> TypedPlan[AnyValueRows, LossAndBaseline]:
    loss = tweedie(power)

    def reduce(rows: AnyValueRows) -> LossAndBaseline:
        check_tweedie_domain(rows, power)
        if power == 0:
            return _squared_losses(rows)
        model, truth = rows.sums(loss).total, rows.moments(truth_of)
        if not np.any(truth.squares):
            return LossAndBaseline(model, truth.squares, rows.n_rows)
        best = best_constant(truth, power)
        constant = rows.predicting(best).sums(loss).total
        return LossAndBaseline(model, np.where(truth.squares == 0, 0.0, constant), rows.n_rows)

    outputs = OutputWeights("uniform_average")
    return _explained_plan(reduce, deviance_in_batches(power), outputs, force_finite)


@register("d2_tweedie", _d2_tweedie_plan, needs="value", greater_is_better=True)
def d2_tweedie_score(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    power: float = 0,
    force_finite: ForceFinite = True,
) -> float:
    """The share of Tweedie deviance removed, against always predicting the mean.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true values, which must be finite. They must not be negative if `power` is 1 or more,
        and must be positive if it is 2 or more. With a negative power, their mean must be positive.
    y_pred : array-like of shape (n_rows,)
        The predicted means, which must be finite, and positive unless `power` is 0.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    power : float, default 0
        The variance of the truth is taken to grow as its mean to this power. 0 gives squared error,
        1 the Poisson deviance, 2 the gamma and 3 the inverse Gaussian. Between 1 and 2 suits
        amounts that are often zero. A power may be negative, but not between 0 and 1.
    force_finite : bool or "auto", default True
        What to give when all true values are equal. If True, 1 for a prediction with no loss and 0
        otherwise. If False, NaN and minus infinity. "auto", which the verbs take, gives NaN with a
        warning.

    Returns
    -------
    float
        At most 1, higher is better, and 0 is as good as the mean. A single row gives NaN, with a
        warning.

    See Also
    --------
    mean_tweedie_deviance : The deviance itself.
    r2_score : The same as a power of 0, and takes several outputs.

    References
    ----------
    Hastie, Tibshirani and Wainwright (2015). Statistical Learning with Sparsity: The Lasso and
    Generalizations. CRC Press.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.d2_tweedie_score([0, 2, 7], [1, 2, 5], power=1), 4)
    0.7353
    """
    return _d2_tweedie_plan(power, force_finite).run(value_rows(y_true, y_pred, sample_weight))


def _d2_pinball_plan(
    multioutput: Multioutput, force_finite: ForceFinite, alpha: float = 0.5
) -> TypedPlan[AnyValueRows, LossAndBaseline]:
    loss = pinball(alpha)

    def reduce(rows: AnyValueRows) -> LossAndBaseline:
        best = rows.sample(truth_of).quantile(alpha)
        return LossAndBaseline(
            rows.sums(loss).total, rows.predicting(best).sums(loss).total, rows.n_rows
        )

    return _explained_plan(reduce, "rows", OutputWeights(multioutput), force_finite)


@register("d2_pinball", _d2_pinball_plan, needs="value", greater_is_better=True)
def d2_pinball_score(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    alpha: float = 0.5,
    multioutput: Multioutput = "uniform_average",
    force_finite: ForceFinite = True,
) -> Score:
    """The share of pinball loss removed, against always predicting the `alpha` quantile.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true values, which must be finite. A matrix has a column for each output.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The predicted values, which must be finite, in the shape of `y_true`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    alpha : float, default 0.5
        The level of the quantile that `y_pred` aims at, from 0 to 1. 0.5 is the median, and 0.9 a
        value that the truth should exceed in one row of ten.
    multioutput : {"uniform_average", "raw_values"} or array-like, default "uniform_average"
        How to combine the outputs. "uniform_average" takes the mean of their values, and
        "raw_values" gives an array with the value of each. An array has a weight for each of two or
        more outputs, and gives their weighted mean.
    force_finite : bool or "auto", default True
        What to give when all true values are equal. If True, 1 for a prediction with no loss and 0
        otherwise. If False, NaN and minus infinity. "auto", which the verbs take, gives NaN with a
        warning, and leaves such an output out of the mean of several.

    Returns
    -------
    float or ndarray
        At most 1, higher is better, and 0 is as good as the best constant. A single row gives one
        NaN, with a warning. With ``multioutput="raw_values"``, an array with a value for each
        output.

    See Also
    --------
    mean_pinball_loss : The loss itself.
    d2_absolute_error_score : The same at the median.

    References
    ----------
    Koenker and Machado (1999). Goodness of fit and related inference processes for quantile
    regression. Journal of the American Statistical Association.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.d2_pinball_score([1, 3, 5], [2, 4, 5], alpha=0.75)
    0.6666666666666667
    """
    plan = _d2_pinball_plan(multioutput, force_finite, alpha)
    return plan.run(value_rows(y_true, y_pred, sample_weight))


@register("d2_absolute_error", _d2_pinball_plan, needs="value", greater_is_better=True)
def d2_absolute_error_score(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Multioutput = "uniform_average",
    force_finite: ForceFinite = True,
) -> Score:
    """The share of absolute error removed, against always predicting the median.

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
    force_finite : bool or "auto", default True
        What to give when all true values are equal. If True, 1 for a prediction with no loss and 0
        otherwise. If False, NaN and minus infinity. "auto", which the verbs take, gives NaN with a
        warning, and leaves such an output out of the mean of several.

    Returns
    -------
    float or ndarray
        At most 1, higher is better, and 0 is as good as the median. A single row gives one NaN,
        with a warning. With ``multioutput="raw_values"``, an array with a value for each output.

    See Also
    --------
    mean_absolute_error : The error itself.
    d2_pinball_score : The same for any quantile.
    r2_score : The same share, of squared error.

    References
    ----------
    Koenker and Machado (1999). Goodness of fit and related inference processes for quantile
    regression. Journal of the American Statistical Association.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.d2_absolute_error_score([1, 3, 5], [2, 3, 5])
    0.75
    """
    plan = _d2_pinball_plan(multioutput, force_finite)
    return plan.run(value_rows(y_true, y_pred, sample_weight))
