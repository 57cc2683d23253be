"""Give each metric the prediction that it needs, on all the tested rows and in each fold."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from .._engine.classification import Classification
from .._engine.jobs import Job
from .._engine.observations import Request
from .._engine.regressed import round_to_ratings
from .._engine.run import bind, read, resolve
from .._engine.tasks import Task
from .._inference.grouped import estimate_groups
from .._inputs.labels import Coded
from .._registry import Metric
from .._tuning.fitted import as_labels
from .._typing import Array, Data
from .._warnings import held_back
from .target import Target

_ROUNDED = "rounded"


class FoldValues(NamedTuple):
    """A metric's job on the pooled rows, its value in each fold, and the folds that gave none."""

    job: Job
    values: Array
    n_undefined: int


def method_for(metric: Metric, methods: Collection[str], has_threshold: bool = False) -> str:
    """The model's method that a metric reads, out of those that it has."""
    order = ["predict_proba", "decision_function", "predict"]
    if metric._record.name == "hinge_loss":
        order = ["decision_function", "predict"]
    elif metric.needs == "proba":
        order = ["predict_proba", *["predict"] * ("decision_function" not in methods)]
    elif metric.needs != "score" and not (metric.needs == "label" and has_threshold):
        order = ["predict", *order[:2] * (metric.needs == "label")]
    for method in order:
        if method in methods:
            return method
    raise ValueError(
        f"{metric.name} needs the model's {order[0]}, and it has only {' and '.join(methods)}; "
        "choose another metric, or a model that has it."
    )


class Scorer:
    """The tested rows, as often as they were tested. `options` holds the caller's own."""

    def __init__(
        self, y: Data, weights: Data, outputs: dict[str, Array], target: Target, options: Request
    ) -> None:
        self._y, self._weights, self._outputs = y, weights, dict(outputs)
        self._target, self._options = target, options
        self._readings: dict[tuple[str, str | None], Task] = {}

    def default_metrics(self) -> dict[str, Metric]:
        """What the model's outputs allow: metrics of scores first, then of labels or values."""
        names: list[str] = []
        if self._target.classes is not None or self._target.task == "multilabel":
            for method in ("predict_proba", "decision_function"):
                if method in self._outputs and not names:
                    found = resolve(self._reading(method).default_metrics())
                    needs = ("score", "proba") if method == "predict_proba" else ("score",)
                    names = [key for key, metric in found.items() if metric.needs in needs]
        of_labels = "predict" if "predict" in self._outputs else next(iter(self._outputs))
        return resolve([*dict.fromkeys(names + self._reading(of_labels).default_metrics())])

    def score(self, key: str, metric: Metric, folds: Coded) -> FoldValues:
        """One metric, pooled and by fold."""
        method = method_for(metric, self._outputs, self._options.threshold is not None)
        if metric.needs == "value":
            reading = self._reading(method, "regression")
        else:
            reading = self._reading(self._as_labels(method, metric))
        in_folds = (job := bind(reading, {key: metric})[0])
        if self._ranks_by_decisions(metric):
            with held_back():
                in_folds = bind(self._reading("decision_function"), {key: metric})[0]
        values = estimate_groups([in_folds], folds, None)[in_folds].values
        if n_undefined := int(np.isnan(values).sum()):
            values = estimate_groups([in_folds], folds, None, strict=False)[in_folds].values
        return FoldValues(job, values, n_undefined)

    def _ranks_by_decisions(self, metric: Metric) -> bool:
        """Within a fold, decision values keep apart what probabilities round to 0 or 1.

        Across folds only probabilities share a scale, so the pooled value keeps to them.
        """
        has_both = {"predict_proba", "decision_function"} <= self._outputs.keys()
        return has_both and metric.needs == "score" and self._target.task != "multiclass"

    def _as_labels(self, method: str, metric: Metric) -> str:
        """The name of the output to read: for a metric of labels, perhaps one that is derived."""
        output, classes = self._outputs[method], self._target.classes
        if metric.needs != "label" or classes is None or self._options.threshold is not None:
            return method
        if output.ndim == 2 and len(classes) > 2:
            self._outputs["highest"] = as_labels(classes, output.argmax(axis=1))
            return "highest"
        if not self._target.is_certain:
            return method
        ratings = round_to_ratings(self._y, output, metric, self._options.labels)
        if ratings is None:
            return method
        self._outputs[name := f"{_ROUNDED} for {metric.name}"] = ratings
        return name

    def _reading(self, method: str, task: str | None = None) -> Task:
        if (method, task) not in self._readings:
            self._readings[method, task] = self._read(method, task)
        return self._readings[method, task]

    def _read(self, method: str, task: str | None) -> Task:
        target, options, output = self._target, self._options, self._outputs[method]
        if task is not None:
            return read(Request(self._y, output, self._weights, None, None, None), {}, task)
        is_decision, threshold = method == "decision_function", options.threshold
        if method == "predict" and len(self._outputs) > 1:
            threshold = None
        elif is_decision and threshold is None and target.task != "multiclass":
            threshold = 0
        labels = target.classes if output.ndim == 2 and target.classes else options.labels
        request = Request(self._y, output, self._weights, threshold, target.positive, labels)
        reading = read(request, {}, target.task if target.is_certain else None)
        if is_decision and isinstance(reading, Classification):
            request.predicted.scores.waive_row_sums()
        if method.startswith(_ROUNDED):
            reading.notes.append("Predicted rating: the one nearest to the model's output")
        return reading
