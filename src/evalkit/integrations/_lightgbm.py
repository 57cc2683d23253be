"""A metric as LightGBM wants it: with its name and its direction."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.typing import Array, Data
from .._inputs.errors import listing
from .._registry import MetricLike
from ._callers import variables_of
from ._rounds import Api, Link, RoundMetric, Threshold


class _LightGBMMetric(RoundMetric):
    _kind = "LightGBM metric"

    def _value(self, y_true: Data, y_pred: Data, weights: Data) -> float:
        # LGBMClassifier hands a metric no labels, so only its running fit has them.
        fit = variables_of("LGBMModel.fit") if self._api == "sklearn" else None
        known = None if fit is None else getattr(fit["self"], "_classes", None)
        if fit is None or known is None or self.rules.has_first_rules:
            return super()._value(y_true, y_pred, weights)
        if fit.get("eval_y") is not None:  # LightGBM 4.7 recodes eval_set, and leaves this alone
            y_true = _as_positions(y_true, known)
        return self._of_positions(y_true, y_pred, weights, known)

    def _answer(self, value: float) -> tuple[str, float, bool]:
        return self._name, value, bool(self._metric.greater_is_better)


def _as_positions(eval_y: Array, classes: Array) -> Array:
    """Each row's position among the classes, from its label in single precision.

    What cannot be labels may be positions already, which LightGBM's own metrics need.
    """
    try:
        rounded = classes.astype(np.float32)
    except (TypeError, ValueError):  # words, which LightGBM does not take as eval_y
        rounded = np.empty(0, np.float32)
    is_label = np.isin(eval_y, rounded)
    if is_label.all() and len(np.unique(rounded)) == len(rounded):
        order = rounded.argsort()
        return order[rounded[order].searchsorted(eval_y)]
    if np.isin(eval_y, range(len(classes))).all():
        return eval_y
    if is_label.all():
        raise ValueError(
            "LightGBM rounds eval_y to single precision, in which some of its labels are equal; "
            "pass their positions, np.searchsorted(np.unique(y), eval_y)."
        )
    raise ValueError(
        f"eval_y holds {listing(np.unique(eval_y[~is_label]).tolist())}, and the model is trained "
        f"on {listing(classes.tolist())}; leave out the rows of other classes."
    )


def metric(
    metric: MetricLike,
    *,
    api: Api = "native",
    link: Link | None = None,
    threshold: Threshold | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """Make a metric for LightGBM to report and to stop early on.

    Set ``metric="None"`` in LightGBM's parameters, or it also stops on its own default metric. A
    round in which the metric is undefined gets its worst value. Under ``LGBMClassifier``, the
    metric's `pos_label` and `labels` are your labels, and so is ``eval_y``.

    Parameters
    ----------
    metric : str, function or Metric
        One metric: a name, one of evalkit's functions, or the result of `evalkit.metric`. A ranking
        metric, such as "ndcg@10", reads the data set's query groups, and tied scores share their
        places. A metric with a target, such as "bias", reports its distance from that, as
        ``<name>_off_target``.
    api : {"native", "sklearn"}, default "native"
        The interface that will call it. "native" is for ``feval=`` of ``train`` and ``cv``.
        "sklearn" is for ``eval_metric=`` of ``fit``.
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

    Returns
    -------
    callable
        What LightGBM calls after each round. It returns the name, the value and whether higher is
        better. It applies the data set's weights, and it pickles.

    See Also
    --------
    evalkit.integrations.xgboost.metric : The same for XGBoost.
    evalkit.integrations.sklearn.scorer : Scores a fitted model, as in a search over parameters.
    evalkit.metric : Fixes a metric's options first.

    Examples
    --------
    >>> import evalkit as ek
    >>> best_f1 = ek.integrations.lightgbm.metric("f1", api="sklearn", threshold="best")
    >>> best_f1([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4])
    ('best_f1', 1.0, True)
    """
    return _LightGBMMetric(metric, api, link, threshold, name)
