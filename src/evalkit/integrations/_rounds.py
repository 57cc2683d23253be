"""A metric of a booster's predictions after each round, whichever library and interface asks."""

from typing import Any

import numpy as np

from .._engine.observations import Column, Request
from .._engine.regressed import round_to_ratings
from .._engine.run import bind, check_reading, read, resolve
from .._inputs.boosters import is_dataset, read_dataset, unflattened
from .._inputs.numbers import as_numbers
from .._inputs.options import check_choice, check_name
from .._registry import Metric
from .._storage.addresses import check_format
from .._tuning.cuts.tune_cuts import tune_cuts
from .._tuning.thresholds.tune_threshold import tune_threshold
from .._typing import Array, Data

PICKLE_FORMAT = 1


def one_metric(which: Any) -> tuple[str, Metric]:
    """A single metric with its key, of a kind that a training library can feed."""
    chosen = resolve(which)
    if len(chosen) > 1:
        raise ValueError(f"metric holds {len(chosen)} metrics; make one of these for each.")
    ((key, metric),) = chosen.items()
    if metric.needs == "ranking":
        raise ValueError(
            f"{key} reads a ranked list for each query, and a training library hands over one "
            "score for each row; use its own ranking metric, and this one after training."
        )
    return key, metric


class RoundMetric:
    """The options that both libraries share. A subclass gives the value the shape they want."""

    def __init__(self, which: Any, api: str, link: str | None, threshold: Any, name: Any) -> None:
        check_choice("api", api, ("native", "sklearn"))
        check_choice("link", link, ("sigmoid", "softmax", None))
        self._key, self._metric = one_metric(which)
        check_name(name)
        if isinstance(threshold, str):
            check_choice("threshold", threshold, ("best",))
        else:
            threshold = check_reading(None, threshold, None, None)[0]
        if threshold is not None and self._metric.needs != "label":
            raise ValueError(f"{self._key} reads no predicted labels; leave out threshold.")
        self._api, self._link, self._threshold = api, link, threshold
        self._name: str = name or ("best_" * (threshold == "best") + self._key)
        self.__name__ = self._name

    def __call__(self, first: Data, second: Data, sample_weight: Data = None) -> Any:
        """Takes (predictions, data set), or with api="sklearn" (y_true, y_pred, weights)."""
        if is_dataset(second) != (self._api == "native"):
            other = "sklearn" if self._api == "native" else "native"
            raise TypeError(
                f"{self._name} was made with api={self._api!r}, but is called as the other "
                f"interface calls; make it with api={other!r}."
            )
        if self._api == "native":
            second, (first, sample_weight) = first, read_dataset(second)
        return self._answer(self._value(first, second, sample_weight))

    def _answer(self, value: float) -> Any:
        raise NotImplementedError

    def _value(self, y_true: Data, y_pred: Data, weights: Data) -> float:
        metric, predicted = self._metric, self._linked(as_numbers(y_pred, "y_pred"))
        true = unflattened(Column(y_true, "y_true").array, predicted)
        if self._threshold == "best":
            return self._best(true, predicted, weights)
        task, labels = "binary", None
        if metric.needs == "value":
            task = "regression"
        elif true.ndim == 2:
            task = "ranking" if metric._record.graded else "multilabel"
        elif predicted.ndim == 2:
            task = "binary" if predicted.shape[1] == 2 else "multiclass"
            labels = list(range(predicted.shape[1]))
        elif self._threshold is None and metric.needs == "label":
            ratings = round_to_ratings(true, predicted, metric, None)
            predicted = predicted if ratings is None else ratings
            are_ratings = ratings is not None or metric._record.name == "qwk"
            if are_ratings or len(Column(true, "y_true").classes) > 2:
                task = "multiclass"
        elif metric.needs != "label" and metric._options.get("pos_label", 1) != 1:
            predicted, labels = np.column_stack([1 - predicted, predicted]), [0, 1]
        request = Request(true, predicted, weights, self._threshold, None, labels)
        if task != "regression":
            self._require_link(request, task)
        return bind(read(request, {}, task), {self._key: metric})[0].value

    def _linked(self, predicted: Array) -> Array:
        if self._link is None:
            return predicted
        from scipy.special import expit, softmax

        if self._link == "sigmoid":
            return expit(predicted, dtype=np.float64)
        if predicted.ndim == 1:
            raise ValueError("link='softmax' needs one margin per class; for two, use 'sigmoid'.")
        return softmax(predicted.astype(np.float64), axis=1)

    def _require_link(self, request: Request, task: str) -> None:
        """Margins are never guessed at, but those that cannot be probabilities are refused."""
        needs, predicted = self._metric.needs, request.predicted
        is_thresholded = needs == "label" and task != "multiclass" and self._threshold is None
        reads_probabilities = needs == "proba" or (is_thresholded and predicted.is_continuous)
        if reads_probabilities and not predicted.scores.are_probabilities():
            link = "softmax" if task == "multiclass" else "sigmoid"
            raise ValueError(
                f"{self._name} got predictions outside [0, 1]. Under a custom objective they "
                f"are margins; make the metric with link={link!r}."
            )

    def _best(self, true: Array, predicted: Array, weights: Data) -> float:
        metric = self._metric
        if metric._record.name == "qwk" and predicted.ndim == 1:
            scale = metric._options.get("labels")
            return tune_cuts(true, predicted, labels=scale, sample_weight=weights).score
        return tune_threshold(true, predicted, metric, sample_weight=weights).score

    def __repr__(self) -> str:
        return f"<metric {self.__name__} for api={self._api!r}>"

    def _state(self) -> dict[str, Any]:
        options = {"api": self._api, "link": self._link, "threshold": self._threshold}
        return {"metric": self._metric, **options, "name": self._name}


def restore(version: int, make: Any, state: dict[str, Any]) -> Any:
    """Open a pickle, which holds the function that makes the object and its arguments."""
    check_format(version, PICKLE_FORMAT, "metric")
    return make(**state)
