"""A metric as CatBoost wants it: an object whose class has the metric's name.

CatBoost hands over raw scores, the positions of the classes, and weights that include those of the
classes. Only its running fit knows the loss and the labels, and so what these mean.
"""

import functools
import sys
from typing import Any, NamedTuple, Self

import numpy as np

from .._base.typing import Array, Data, MetricOptions
from .._inputs.labels import as_labels, encode
from .._reading.catboost_outputs import (
    from_columns,
    link_of,
    loss_name,
    numbers_of,
    of_sorted_classes,
    quantiles_of,
)
from .._registry import MetricLike
from ._callers import variables_of
from ._rounds import Link, RoundMetric, Threshold

# What checks a metric or trains with it, the inner before the outer.
_CALLERS = (
    "CatBoost._prepare_train_params",
    "_CatBoostBase._train",
    "CatBoost._tune_hyperparams",
    "CatBoost.select_features",
    "cv",
)
_OF_MEANING = {"loss_function", "objective", "class_names", "target_border"}
_OF_WEIGHTS = {"class_weights", "auto_class_weights", "scale_pos_weight"}
_OF_CLASSES = ("sigmoid", "softmax")
# CatBoost fails on an infinite value, and its cv squares them.
_LARGEST = 1e100


class _Fit(NamedTuple):
    """What a running fit knows. The classes are sorted, and have CatBoost's `numbers`."""

    parameters: MetricOptions
    is_classifier: bool
    has_many_targets: bool = False
    classes: Array | None = None
    numbers: Array | None = None
    class_weights: Array | None = None
    # Automatic class weights show only in the training rows, of which these are the own weights.
    class_totals: Array | None = None
    # In cv and searches, which train on parts, they never show.
    hides_class_weights: bool = False
    has_weights: bool = True


def _running_fit(known: _Fit | None) -> _Fit | None:
    """The fit that is calling, which may be the one that is `known` already."""
    callers = (variables_of(name, module="catboost.core") for name in _CALLERS)
    if (caller := next(filter(None, callers), None)) is None:
        return None
    parameters = caller["params"]
    if known is not None and known.parameters is parameters:
        return known
    pool = (caller.get("train_params") or caller).get("train_pool", caller.get("pool"))
    if pool is None:  # the parameters are still being copied
        return None
    searched = {name for grid in caller.get("param_grid", ()) for name in grid}
    if varied := searched & (_OF_MEANING | _OF_WEIGHTS):
        raise ValueError(
            f"CatBoost does not tell a metric which {min(varied)} it is trying; search with "
            "scikit-learn's GridSearchCV and evalkit.integrations.sklearn.scorer."
        )
    loss, labels = loss_name(parameters), np.asarray(pool.get_label())
    is_classifier = getattr(caller.get("self"), "_estimator_type", None) == "classifier"
    is_classifier |= link_of(loss, is_classifier=False, has_column_per_class=False) in _OF_CLASSES
    fit = _Fit(parameters, is_classifier, labels.size > len(labels))
    if not is_classifier or fit.has_many_targets or loss == "CrossEntropy":
        return fit
    if (border := parameters.get("target_border")) is not None:
        labels = (labels.astype(np.float64) > border).astype(np.intp)
    classes, codes = encode(labels.ravel(), "y", fractions=True)
    numbers = numbers_of(classes, parameters)
    fit = fit._replace(classes=as_labels(classes, np.arange(len(classes))), numbers=numbers)
    if (given := parameters.get("class_weights")) is not None:
        return fit._replace(class_weights=np.take(given, numbers))
    if parameters.get("auto_class_weights") in (None, "None"):
        return fit
    weights = np.asarray(pool.get_weight(), np.float64)
    if "test_pool" in caller:
        return fit._replace(class_totals=np.bincount(codes, weights))
    return fit._replace(has_weights=bool((weights != 1).any()), hides_class_weights=True)


class _OfPositions(RoundMetric):
    """A metric under one fit's link, and of that fit's classes if it has any."""

    classes: Array | None = None

    def _value(self, y_true: Data, y_pred: Data, weights: Data) -> float:
        if self.classes is None:
            return super()._value(y_true, y_pred, weights)
        return self._of_positions(y_true, y_pred, weights, self.classes)


@functools.cache
def _class_named(name: str, has_many_targets: bool) -> type:
    bases = (sys.modules["catboost"].MultiTargetCustomMetric,) if has_many_targets else ()
    return type(name, bases, {})


class _CatBoostMetric(RoundMetric):
    _kind = "CatBoost metric"
    no_jit = True  # or CatBoost tries to compile it with numba, and warns that it cannot

    def __init__(
        self, metric: MetricLike, link: Link | None, threshold: Threshold | None, name: str | None
    ) -> None:
        super().__init__(metric, "sklearn", link, threshold, name)
        self._fit: _Fit | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """CatBoost logs its name, and wants a base for several targets that it refuses for one."""
        fit = _running_fit(self._fit)
        return type(self) if fit is None else _class_named(self._name, fit.has_many_targets)

    def __deepcopy__(self, _: object) -> Self:
        """CatBoost copies its parameters, and scikit-learn's clone wants the same objects back."""
        return self

    def is_max_optimal(self) -> bool:
        """Whether higher is better."""
        return bool(self._metric.greater_is_better)

    def get_final_error(self, error: float, weight: float) -> float:
        """The value, which `evaluate` has finished already."""
        return error

    def evaluate(self, approxes: Data, target: Data, weight: Data) -> tuple[float, float]:
        """The metric of one data set's raw scores, and a weight that is not used."""
        true, raw = from_columns(target), from_columns(approxes)
        fit = self._fit = _running_fit(self._fit)
        fit = fit or _Fit({}, self._demands.of_classifier().classes and not self._demands.ratings)
        loss, is_wide = loss_name(fit.parameters), raw.ndim > true.ndim
        link = link_of(loss, is_classifier=fit.is_classifier, has_column_per_class=is_wide)
        if loss == "RMSEWithUncertainty":
            raw = raw[:, 0]
        if quantiles := quantiles_of(fit.parameters):
            self._check_reads(quantiles)
        if self._demands.rankings and raw.ndim == 1:
            raise ValueError(
                f"{self._key} is a mean over queries, which CatBoost does not hand to a metric; "
                "stop with evalkit.cross_validate(..., query=, early_stopping=), or on one of "
                "CatBoost's own, such as 'NDCG:top=10'."
            )
        if link == "exp":
            raw, link = raw if self._link else np.exp(raw), None
        if fit.numbers is not None:
            true = fit.numbers.argsort()[true.astype(np.intp)]
            raw = of_sorted_classes(raw, fit.numbers)
        if fit.class_totals is not None and fit.class_weights is None:  # the first call of a fit
            of_classes = np.bincount(true, weight) / fit.class_totals
            fit = self._fit = fit._replace(class_weights=of_classes)
        weights = _own_weights(true, weight, fit)
        own = _OfPositions(self._metric, "sklearn", self._link or link, self._threshold, self._name)
        own.classes = fit.classes
        value = self._reported(own._measure(true, raw, weights, None))
        return float(np.clip(value, -_LARGEST, _LARGEST)), 1.0

    def _check_reads(self, quantiles: list[float]) -> None:
        """Refuse a metric of one prediction a row, or of other quantiles than the model's."""
        own = np.ravel(self._metric._options.get("quantiles", quantiles))
        are_same = len(own) == len(quantiles) and np.allclose(own, quantiles)
        if self._metric._record.reads != "quantiles" or not are_same:
            raise ValueError(
                f"Under MultiQuantile the model predicts the quantiles {quantiles}, which "
                f"{self._key} does not score; use evalkit.metric('crps', quantiles={quantiles}), "
                "or train on one quantile with the loss Quantile."
            )

    def __call__(self, *_: Data, **__: Data) -> Any:
        raise TypeError(f"{self._name} was made for CatBoost; pass it as its eval_metric.")

    def __repr__(self) -> str:
        return f"<metric {self._name} for CatBoost>"

    def _arguments(self) -> MetricOptions:
        return {name: own for name, own in super()._arguments().items() if name != "api"}


def _own_weights(true: Array, weight: Data, fit: _Fit) -> Array | None:
    """The rows' weights without those of their classes, which are there to steer the training."""
    if weight is None or not fit.has_weights:
        return None
    if fit.hides_class_weights:
        raise ValueError(
            "In cv and in searches, CatBoost mixes auto_class_weights into the rows' own weights; "
            "pass class_weights instead."
        )
    if fit.class_weights is None:
        return np.array(weight, np.float64)
    if not fit.class_weights.all():
        raise ValueError(
            "A class has the weight 0, which CatBoost hands to a metric in place of its rows' own "
            "weights; give it a small one, or leave those rows out."
        )
    own: Array = np.asarray(weight, np.float64) / fit.class_weights[true]
    return own


def metric(
    metric: MetricLike,
    *,
    link: Link | None = None,
    threshold: Threshold | None = None,
    name: str | None = None,
) -> Any:
    """Make a metric for CatBoost to report and to stop early on.

    Pass it as ``eval_metric``, to an estimator or among the parameters of ``train`` and ``cv``. It
    scores what ``predict_proba`` or ``predict`` would give, and its `pos_label` and `labels` are
    your labels. A round in which it is undefined gets its worst value, or 1e100 in place of
    infinity. CatBoost calls a metric in Python only when it trains on the CPU.

    Parameters
    ----------
    metric : str, function or Metric
        One metric: a name, one of evalkit's functions, or the result of `evalkit.metric`. A metric
        with a target, such as "bias", reports its distance from that, as ``<name>_off_target``. A
        mean over queries is refused, since CatBoost does not hand them over; `cross_validate` can
        stop a ranker on one.
    link : {"sigmoid", "softmax"}, optional
        Turns raw scores into probabilities: "sigmoid" each by itself, and "softmax" across a column
        for each class. By default the link is that of the model's loss, so only a custom objective
        outside ``CatBoostClassifier`` needs one.
    threshold : float or "best", optional
        Only for a metric of labels: a prediction at or above it is positive. By default it is 0.5
        for two classes, and a regressor's output is rounded to the nearest rating. "best" tunes the
        threshold, or for QWK the cuts, each round.
    name : str, optional
        The name in the logs. By default the metric's own, after ``best_`` if `threshold` is "best".

    Returns
    -------
    object
        What CatBoost calls after each round. It applies the weights of the data set's rows, but not
        the model's class weights, and it pickles.

    See Also
    --------
    evalkit.integrations.lightgbm.metric : The same for LightGBM.
    evalkit.integrations.sklearn.scorer : Scores a fitted model, as in a search over parameters.
    evalkit.metric : Fixes a metric's options first.

    Examples
    --------
    >>> import evalkit as ek
    >>> f1 = ek.integrations.catboost.metric("f1")
    >>> f1.is_max_optimal(), f1.evaluate([[-2.0, -1.0, -0.5, 3.0]], [0, 1, 1, 1], None)
    (True, (0.5, 1.0))
    """
    return _CatBoostMetric(metric, link, threshold, name)
