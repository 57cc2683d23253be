"""Each objective's loss, gradient and Hessian."""

import numpy as np

from .._base.typing import Array, Data
from .._core.quantiles import Sample
from .._inputs.boosters import is_dataset, read_dataset, unflattened
from .._inputs.errors import reject
from .._inputs.numbers import as_numbers, checked_range
from .._inputs.options import as_real
from .._inputs.pairing import NAMES
from .._inputs.weights import Weights, pair_rows

# A fitted width is at least this share of the mean absolute residual.
_LEAST_WIDTH = 0.1
# Below this fitted width, the derivatives are scaled up so that XGBoost still splits.
_NARROWEST_FOR_XGBOOST = 0.01


class _Objective:
    """Takes the arguments of all four interfaces, and applies the weights."""

    def __call__(
        self, y_true: Data, y_pred: Data, sample_weight: Data = None
    ) -> tuple[Array, Array]:
        """Each row's gradient and Hessian. The native interfaces pass (predictions, data set)."""
        if is_dataset(y_pred):
            y_pred, dataset = y_true, y_pred
            y_true, sample_weight = read_dataset(dataset)
        true, predicted, weights = self._check(y_true, y_pred, sample_weight)
        gradient, hessian = self._derivatives(true, predicted, weights)
        return _weighted(gradient, weights), _weighted(hessian, weights)

    def loss(self, y_true: Data, y_pred: Data, sample_weight: Data = None) -> Array:
        """Each row's loss, times its weight."""
        true, predicted, weights = self._check(y_true, y_pred, sample_weight)
        return _weighted(self._loss(true, predicted, weights), weights)

    def _check(self, y_true: Data, y_pred: Data, weight: Data) -> tuple[Array, Array, Weights]:
        true, predicted = as_numbers(y_true, "y_true"), as_numbers(y_pred, "y_pred")
        true = unflattened(true, predicted)
        lengths = len(true), len(predicted)
        weights = pair_rows(NAMES, (y_true, y_pred), lengths, weight)
        if true.shape != predicted.shape:
            raise ValueError(
                f"y_true has shape {true.shape} but y_pred has shape {predicted.shape}; "
                f"{self!r} takes one prediction for each target, so it suits no multiclass model."
            )
        checked_range(true, "y_true")
        checked_range(predicted, "y_pred")
        return true.astype(np.float64), predicted, weights

    def _derivatives(self, true: Array, predicted: Array, weights: Weights) -> tuple[Array, Array]:
        raise NotImplementedError

    def _loss(self, true: Array, predicted: Array, weights: Weights) -> Array:
        raise NotImplementedError

    def _arguments(self) -> dict[str, float | None]:
        return {}

    def __repr__(self) -> str:
        given = (f"{key}={value!r}" for key, value in self._arguments().items() if value)
        return f"{type(self).__name__}({', '.join(given)})"

    def __reduce__(self) -> tuple[type["_Objective"], tuple[float | None, ...]]:
        return type(self), tuple(self._arguments().values())


def _weighted(values: Array, weights: Weights) -> Array:
    return values if weights.values is None else (values.T * weights.as_given()).T


class _Robust(_Objective):
    """Quadratic in residuals well below a width, and linear in those well above it."""

    def _fixed_width(self) -> float | None:
        """The width that the caller gave, under whichever name. None asks to fit it each round."""
        (width,) = self._arguments().values()
        return width

    def _derivatives(self, true: Array, predicted: Array, weights: Weights) -> tuple[Array, Array]:
        residual = predicted - true
        width = self._width(residual, weights)
        hessian = self._damping(abs(residual) / width)
        if predicted.dtype == np.float32 and self._fixed_width() is None:
            # XGBoost, which predicts in float32, makes no split that gains under 1e-6. A common
            # factor lifts the gains on a tiny target, and leaves each step as it is.
            hessian *= np.clip(_NARROWEST_FOR_XGBOOST / width, 1, 1e12) ** 2
        return hessian * residual, hessian

    def _loss(self, true: Array, predicted: Array, weights: Weights) -> Array:
        residual = predicted - true
        width = self._width(residual, weights)
        losses: Array = width**2 * self._unit_loss(abs(residual) / width)
        return losses

    def _width(self, residual: Array, weights: Weights) -> Array:
        fixed = self._fixed_width()
        if fixed is not None:
            return np.array(fixed)
        sizes = np.atleast_2d(abs(residual).T)
        # Where most rows are fitted exactly, as with many zeros, the median would stall the rest.
        floor = _LEAST_WIDTH * np.average(sizes, -1, weights.values)
        width = np.maximum(Sample(sizes, weights).quantile(0.5), floor)
        return np.where(width > 0, width, 1.0)

    def _damping(self, size: Array) -> Array:
        """The gradient over a residual of `size` widths, which serves as the Hessian."""
        raise NotImplementedError

    def _unit_loss(self, size: Array) -> Array:
        """The loss of a residual of `size`, at a width of 1."""
        raise NotImplementedError


def _as_width(name: str, value: float | None) -> float | None:
    return None if value is None else as_real(name, value, 0, 1e150, above=True)


class Fair(_Robust):
    """A smooth stand-in for absolute error: c² (abs(r) / c − log(1 + abs(r) / c)) of a residual r.

    Pass an instance as the ``objective`` of LightGBM or XGBoost, or as ``obj=`` of
    ``xgboost.train``. Called with ``(y_true, y_pred, sample_weight=None)``, or with
    ``(predictions, data set)``, it returns each row's gradient and Hessian, times the row's weight.
    Its ``loss`` method returns each row's weighted loss.

    The Hessian is the gradient over the residual, as in reweighted least squares. The true one
    vanishes on large residuals, where a booster's step would then overshoot.

    Parameters
    ----------
    c : float, optional
        Where the loss turns from quadratic to linear: a positive number in the target's units. By
        default it is each round's median absolute residual, and at least a tenth of the mean one,
        so no scaling or initial score is needed.

    See Also
    --------
    evalkit.objectives.PseudoHuber : Turns linear sooner as the residual grows.
    evalkit.mean_absolute_error : The metric that this stands in for.

    References
    ----------
    Fair (1974). On the robust estimation of econometric models. Annals of Economic and Social
    Measurement.

    Examples
    --------
    >>> import evalkit as ek
    >>> gradient, hessian = ek.objectives.Fair(c=1)([0, 0], [1, -3])
    >>> gradient, hessian
    (array([ 0.5 , -0.75]), array([0.5 , 0.25]))
    """

    def __init__(self, c: float | None = None) -> None:
        self.c = _as_width("c", c)

    def _arguments(self) -> dict[str, float | None]:
        return {"c": self.c}

    def _damping(self, size: Array) -> Array:
        damping: Array = 1 / (1 + size)
        return damping

    def _unit_loss(self, size: Array) -> Array:
        losses: Array = size - np.log1p(size)
        return losses


class PseudoHuber(_Robust):
    """A smooth Huber loss: delta² (sqrt(1 + (r / delta)²) − 1) of each residual r.

    Pass an instance as the ``objective`` of LightGBM or XGBoost, or as ``obj=`` of
    ``xgboost.train``. Called with ``(y_true, y_pred, sample_weight=None)``, or with
    ``(predictions, data set)``, it returns each row's gradient and Hessian, times the row's weight.
    Its ``loss`` method returns each row's weighted loss.

    The Hessian is the gradient over the residual, as in reweighted least squares. The true one
    vanishes on large residuals, where a booster's step would then overshoot.

    Parameters
    ----------
    delta : float, optional
        Where the loss turns from quadratic to linear: a positive number in the target's units. By
        default it is each round's median absolute residual, and at least a tenth of the mean one,
        so no scaling or initial score is needed.

    See Also
    --------
    evalkit.objectives.Fair : Turns linear more slowly as the residual grows.
    evalkit.huber_loss : The metric that this smooths.

    References
    ----------
    Huber (1964). Robust estimation of a location parameter. Annals of Mathematical Statistics.

    Charbonnier, Blanc-Féraud, Aubert and Barlaud (1997). Deterministic edge-preserving
    regularization in computed imaging. IEEE Transactions on Image Processing.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.objectives.PseudoHuber(delta=3).loss([0], [4]).round(6)
    array([6.])
    """

    def __init__(self, delta: float | None = None) -> None:
        self.delta = _as_width("delta", delta)

    def _arguments(self) -> dict[str, float | None]:
        return {"delta": self.delta}

    def _damping(self, size: Array) -> Array:
        damping: Array = 1 / np.hypot(1, size)
        return damping

    def _unit_loss(self, size: Array) -> Array:
        losses: Array = size * (size / (np.hypot(1, size) + 1))
        return losses


class Logistic(_Objective):
    """Log loss of the sigmoid of a margin, for labels of 0 and 1 or shares between them.

    Pass an instance as the ``objective`` of LightGBM or XGBoost, or as ``obj=`` of
    ``xgboost.train``. Called with ``(y_true, y_pred, sample_weight=None)``, or with
    ``(predictions, data set)``, it returns each row's gradient and Hessian, times the row's weight.
    Its ``loss`` method returns each row's weighted loss.

    The booster then predicts margins, so make its metrics with ``link="sigmoid"``.

    See Also
    --------
    evalkit.log_loss : The mean of this loss, from probabilities.
    evalkit.integrations.lightgbm.metric : Makes a metric for LightGBM that can read margins.
    evalkit.integrations.xgboost.metric : Makes one for XGBoost.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.objectives.Logistic()([1, 0], [0.0, 0.0], sample_weight=[1, 2])
    (array([-0.5,  1. ]), array([0.25, 0.5 ]))
    """

    def _check(self, y_true: Data, y_pred: Data, weight: Data) -> tuple[Array, Array, Weights]:
        true, predicted, weights = super()._check(y_true, y_pred, weight)
        if (is_outside := (true < 0) | (true > 1)).any():
            remedy = "Logistic takes labels of 0 and 1, so recode them"
            reject("y_true", true, is_outside, "a value outside [0, 1]", remedy)
        return true, predicted, weights

    def _derivatives(self, true: Array, predicted: Array, weights: Weights) -> tuple[Array, Array]:
        from scipy.special import expit

        margin = predicted.astype(np.float64)
        positive, negative = expit(margin), expit(-margin)
        return (1 - true) * positive - true * negative, np.maximum(positive * negative, 1e-16)

    def _loss(self, true: Array, predicted: Array, weights: Weights) -> Array:
        margin = predicted.astype(np.float64)
        losses: Array = true * np.logaddexp(0, -margin) + (1 - true) * np.logaddexp(0, margin)
        return losses
