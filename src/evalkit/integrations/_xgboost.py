"""A metric as XGBoost wants it: under a name from which it reads the right direction."""

import math
import re
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from .._messages import AmbiguousInputError, say
from .._registry import MetricLike
from .._typing import Data
from .._warnings import held_back, warn
from ._rounds import PICKLE_FORMAT, Answer, Api, Link, Remade, RoundMetric, Threshold, restore

# XGBoost maximises a metric whose name starts with one of these, except for "mape".
_MAXIMISED = ("auc", "pre", "map", "ndcg")
# XGBoost keeps six decimals, so below this fewer than three digits are left to stop on.
_SMALLEST_TOLD_APART = 1e-4
# A loss this many times below that of predicting the mean has no gain left that matters.
_AS_GOOD_AS_PERFECT = 100
_CANNOT_SKIP = say(
    "XGBRanker scores each query by itself and cannot skip one with nothing relevant; give the "
    "metric {empty:zero} or {empty:one}, or use train with {api:native}."
)


class _XGBoostMetric(RoundMetric):
    def __init__(
        self,
        which: MetricLike,
        api: Api,
        link: Link | None,
        threshold: Threshold | None,
        name: str | None,
    ) -> None:
        super().__init__(which, api, link, threshold, name)
        name = re.sub(r"[\s:]+", "_", self._name.replace(", ", ","))
        is_maximised = name.startswith(_MAXIMISED) and name != "mape"
        self._is_negated = self._metric.greater_is_better and not is_maximised
        if self._is_negated:
            name = _negated(name)
        elif is_maximised and not self._metric.greater_is_better:
            name = f"loss_{name}"
        self.__name__ = name
        if api == "sklearn" and self._metric._options.get("empty") == "skip":
            raise ValueError(_CANNOT_SKIP)

    def _of_queries(self, grades: Data, scores: Data, weights: Data, sizes: Data) -> float:
        if self._api == "sklearn" and sizes is None and not _is_called_for_all_rows():
            with held_back():  # XGBRanker calls once for each query, and an empty one is refused
                value = super()._of_queries(grades, scores, weights, [len(grades)])
            if math.isnan(value) and not self.rules.has_first_rules:
                raise AmbiguousInputError(_CANNOT_SKIP)
            return value
        return super()._of_queries(grades, scores, weights, sizes)

    def _value(self, y_true: Data, y_pred: Data, weights: Data) -> float:
        value = super()._value(y_true, y_pred, weights)
        if 0 < abs(value) < _SMALLEST_TOLD_APART and self._is_a_loss_of_values():
            of_mean = super()._value(y_true, np.full(np.shape(y_pred), np.mean(y_true)), weights)
            if abs(of_mean) < _AS_GOOD_AS_PERFECT * _SMALLEST_TOLD_APART:
                self._refuse_rounding()
        return value

    def _is_a_loss_of_values(self) -> bool:
        is_from_zero = sorted(map(abs, self._metric.bounds)) == [0, math.inf]
        return self._metric.needs == "value" and is_from_zero and self._metric.target is None

    def _refuse_rounding(self) -> None:
        message = (
            f"{self._name} is below {_SMALLEST_TOLD_APART}, and XGBoost rounds it to six decimals, "
            "so early stopping would come too soon; scale the target up, or stop with "
            "cross_validate(..., early_stopping=), which does not round."
        )
        if not self.rules.has_first_rules:
            raise ValueError(message)
        warn(message)

    def _answer(self, value: float) -> float | tuple[str, float]:
        value = -value if self._is_negated else value
        return (self.__name__, value) if self._api == "native" else value

    def __reduce__(self) -> Remade[Callable[..., Answer]]:
        return restore, (PICKLE_FORMAT, metric, self._state())


def _is_called_for_all_rows() -> bool:
    """Whether XGBoost's classifier or regressor is calling, and not its ranker.

    All three pass the same arguments, so only the wrapper on the call stack tells them apart.
    """
    callers = (frame.f_code.co_qualname for frame, _ in traceback.walk_stack(None))
    return any(caller.startswith("_metric_decorator.") for caller in callers)


def _negated(name: str) -> str:
    """Add "neg_", or drop it if the name has it and XGBoost would minimise what is left."""
    plain = name.removeprefix("neg_")
    return f"neg_{name}" if plain == name or plain.startswith(_MAXIMISED) else plain


def metric(
    metric: MetricLike,
    *,
    api: Api = "native",
    link: Link | None = None,
    threshold: Threshold | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """Make a metric for XGBoost to report and to stop early on.

    XGBoost reads the direction from the name, so leave its ``maximize`` unset. A metric that it
    would wrongly minimise is negated and named ``neg_<name>``, and one that it would wrongly
    maximise is named ``loss_<name>``. A round in which the metric is undefined gets its worst
    value. XGBoost keeps six decimals, so a loss that the target's scale makes tiny is refused.

    Parameters
    ----------
    metric : str, function or Metric
        One metric: a name, one of evalkit's functions, or the result of `evalkit.metric`. A ranking
        metric, such as "ndcg@10", reads the data set's query groups, and tied scores share their
        places. A metric with a target, such as "bias", reports its distance from that, as
        ``<name>_off_target``.
    api : {"native", "sklearn"}, default "native"
        The interface that will call it. "native" is for ``custom_metric=`` of ``train`` and ``cv``.
        "sklearn" is for ``eval_metric=`` of an estimator. ``XGBRanker`` then averages a ranking
        metric over the queries itself, weighing each by its number of rows. It cannot skip one,
        so a query with nothing relevant is refused unless the metric has ``empty=``.
    link : {"sigmoid", "softmax"}, optional
        Turns margins into probabilities: "sigmoid" each by itself, and "softmax" across a column
        for each class. A classifier hands over margins if its objective is a custom one, and not if
        it is built in. By default the predictions are scored as they come.
    threshold : float or "best", optional
        Only for a metric of labels: a prediction at or above it is positive. By default it is 0.5
        for two classes, and a regressor's output is rounded to the nearest rating. "best" tunes the
        threshold, or for QWK the cuts, each round.
    name : str, optional
        The name in the logs. By default the metric's own, after ``best_`` if `threshold` is "best".
        Spaces and colons become underscores, and it gets a prefix where XGBoost would misread its
        direction.

    Returns
    -------
    callable
        What XGBoost calls after each round. It returns the name and the value, or with
        ``api="sklearn"`` the value alone. It applies the data set's weights, and it pickles.

    See Also
    --------
    evalkit.integrations.lightgbm.metric : The same for LightGBM.
    evalkit.integrations.sklearn.scorer : Scores a fitted model, as in a search over parameters.
    evalkit.metric : Fixes a metric's options first.

    Examples
    --------
    >>> import evalkit as ek
    >>> f1 = ek.integrations.xgboost.metric("f1", api="sklearn")
    >>> f1.__name__, f1([0, 1, 1, 1], [0.1, 0.2, 0.3, 0.9])
    ('neg_f1', -0.5)
    """
    return _XGBoostMetric(metric, api, link, threshold, name)
