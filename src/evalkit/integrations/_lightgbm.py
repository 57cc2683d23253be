"""A metric as LightGBM wants it: with its name and its direction."""

import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from .._engine.run import compute, read
from .._inputs.classes import check_pos_label
from .._registry import MetricLike
from .._registry import metric as with_options
from .._typing import Data, Label
from ._rounds import PICKLE_FORMAT, Answer, Api, Link, Remade, RoundMetric, Threshold, restore


class _LightGBMMetric(RoundMetric):
    def _value(self, y_true: Data, y_pred: Data, weights: Data) -> float:
        positive = self._metric._options.get("pos_label")
        is_label = self._api == "sklearn" and not self.rules.has_first_rules
        has_ratings = self._metric._is_ordinal and np.ndim(y_pred) == 2 and self._threshold is None
        if (
            not (is_label and (has_ratings or positive is not None))
            or (coded := _as_positions(y_true)) is None
        ):
            return super()._value(y_true, y_pred, weights)
        classes, positions = coded
        if has_ratings:  # whose order and distances the positions have lost
            ratings = np.array(classes)[np.array([positions, y_pred.argmax(axis=1)], np.intp)]
            (job,) = compute(read(ratings[0], ratings[1], weights, self.rules, self._demands))
            return job.value
        assert positive is not None
        check_pos_label(positive, classes)
        of_codes = with_options(self._metric, pos_label=classes.index(positive))
        recoded = RoundMetric(of_codes, self._api, self._link, self._threshold, self._name)
        return recoded._value(positions, y_pred, weights)

    def _answer(self, value: float) -> tuple[str, float, bool]:
        return self._name, value, bool(self._metric.greater_is_better)

    def __reduce__(self) -> Remade[Callable[..., Answer]]:
        return restore, (PICKLE_FORMAT, metric, self._state())


def _as_positions(y_true: Data) -> tuple[list[Label], Data] | None:
    """The classes of the classifier that is calling, if one is, and each row's position in them.

    It hands a metric only the positions, so its `fit` on the call stack is all that has the labels.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_qualname == "LGBMClassifier.fit":
            classes = frame.f_locals["self"]._classes
            # LightGBM 4.7 recodes eval_set, and leaves eval_y alone.
            are_labels = frame.f_locals["eval_set"] is None and np.isin(y_true, classes).all()
            return classes.tolist(), classes.searchsorted(y_true) if are_labels else y_true
    return None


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
    round in which the metric is undefined gets its worst value.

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
