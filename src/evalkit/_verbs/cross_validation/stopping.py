"""The metric that early stopping watches, on rows that the booster is not fitted to."""

from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Label
from ..._base.warnings import held_back
from ..._inputs.containers import is_sparse
from ..._inputs.labels import as_labels, encode, positions
from ..._reading.arguments import Argument
from ..._reading.estimators import PREDICTIONS, PROBABILITIES
from ..._reading.facts import Shown
from ..._reading.model_outputs import both_columns
from ..._reading.tasks import DEFAULT_DEPTH, default_metrics
from ..._registry import Metric, keyed, require_direction
from ..._registry.direction import merit
from .outputs import Outputs, read_outputs
from .scoring import Tested
from .target import Target

_LEAST_PROBABILITY = 1e-300


class Stopping(NamedTuple):
    """`watched` has the truth of the `rows`, and `classes` are those that the fit will know."""

    key: str
    metric: Metric
    patience: int
    rows: Array
    watched: Tested
    classes: list[Label]

    def score(self, predicted: Array) -> tuple[float, float]:
        """The metric of one round's predictions, and its merit."""
        target = self.watched.target
        method = PROBABILITIES if target.model_kind == "classifier" else PREDICTIONS
        outputs = Outputs({method: predicted}, self.classes or None)
        with held_back():  # the first rounds often leave a metric undefined
            by_method = read_outputs(outputs, target, self.classes, len(self.rows))
            if method == PROBABILITIES and self.metric.needs == "value":
                by_method[PREDICTIONS] = _likeliest(by_method[method], target)
            job = self.watched._replace(outputs=by_method).jobs({self.key: self.metric})[self.key]
        return job.value, merit(self.metric, job.value)

    @property
    def perfect(self) -> float:
        """The merit that no round can pass."""
        if self.metric.target is not None:
            return 0.0
        return max(merit(self.metric, bound) for bound in self.metric.bounds)

    def loss(self, predicted: Array) -> float:
        """What decides between rounds that the metric ties, as it moves with every prediction."""
        y, weights, queries = self.watched.y, self.watched.weights, self.watched.queries
        true, kind = (
            Argument(y.toarray() if is_sparse(y) else y, "y"),
            self.watched.target.model_kind,
        )
        predicted = predicted.astype(np.float64)
        if kind == "classifier" and not true.width:
            codes = np.array(positions(true.coded.classes, self.classes))[true.coded.codes]
            losses = _log_losses(codes, predicted)
        elif kind == "classifier":
            losses = _log_losses(true.numbers.ravel().astype(np.intp), predicted.ravel())
        elif kind != "regressor" and queries is not None:
            losses = _listwise_losses(true.numbers, predicted, encode(queries, "query").codes)
        else:
            n_rows = len(predicted)
            losses = (predicted.reshape(n_rows, -1) - true.numbers.reshape(n_rows, -1)) ** 2
        return float(np.average(losses.reshape(len(self.rows), -1).mean(axis=1), weights=weights))


def _log_losses(codes: Array, probabilities: Array) -> Array:
    """A class that the fit lacks has the code -1, and the same loss in every round."""
    if probabilities.ndim == 1:
        probabilities = both_columns(probabilities, are_probabilities=True)
    own = probabilities[np.arange(len(codes)), codes] / probabilities.sum(axis=1)
    return np.where(codes < 0, 0, -np.log(np.maximum(own, _LEAST_PROBABILITY)))


def _listwise_losses(grades: Array, scores: Array, queries: Array) -> Array:
    """Each row's grade, times the log loss of its share of the softmax over its query."""
    totals = np.full(int(queries.max()) + 1, -np.inf)
    np.logaddexp.at(totals, queries, scores)
    losses: Array = grades * (totals[queries] - scores)
    return losses


def _likeliest(probabilities: Array, target: Target) -> Array:
    """What a classifier's `predict` would give."""
    if target.classes is None or target.is_one_hot:
        return probabilities > 0.5
    return as_labels(target.classes, probabilities.argmax(axis=1))


def watched_metric(metrics: dict[str, Metric], target: Target) -> tuple[str, Metric]:
    """The first metric, or else the first of the default ones."""
    if metrics:
        key, metric = next(iter(metrics.items()))
    else:
        shown = Shown("y", longest_list=DEFAULT_DEPTH)
        has_scores = target.model_kind == "classifier"
        names = default_metrics(
            target.task, shown, scores=has_scores, probabilities=False, labels=True
        )
        key, metric = keyed(names[0])
    require_direction(metric, "stop on")
    return key, metric
