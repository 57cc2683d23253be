"""Score a booster's rounds on some watched rows, and tell which is the best."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Label
from ..._base.warnings import held_back
from ..._inputs.containers import is_sparse
from ..._inputs.labels import as_labels, encode, positions
from ..._reading.arguments import Argument
from ..._reading.estimators import PREDICTIONS, PROBABILITIES
from ..._reading.facts import ArgumentFacts
from ..._reading.model_outputs import both_columns
from ..._reading.tasks import DEFAULT_DEPTH, default_metrics
from ..._registry import Metric, keyed, require_direction
from ..._registry.direction import merit
from .outputs import FoldOutputs, read_outputs
from .scoring import TestedRows
from .target import Target

_LEAST_PROBABILITY = 1e-300
# Values of a metric this close differ only by the order in which they were summed.
_TIED = 1e-12


class Stopping(NamedTuple):
    """What to stop on. `watched` has the truth of the `rows`, and the fit will know `classes`.

    `untransformed` turns the booster's predictions into those of a transformed target around it.
    """

    key: str
    metric: Metric
    patience: int
    rows: Array
    watched: TestedRows
    classes: list[Label]
    untransformed: Callable[[Array], Array] = np.asarray
    is_ranker: bool = False

    def score(self, predicted: Array) -> tuple[float, float]:
        """The metric of one round's predictions, and its merit."""
        target = self.watched.target
        method = PROBABILITIES if target.model_kind == "classifier" else PREDICTIONS
        outputs = FoldOutputs({method: predicted}, self.classes or None)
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
        true = Argument(y.toarray() if is_sparse(y) else y, "y")
        kind, predicted = self.watched.target.model_kind, predicted.astype(np.float64)
        if kind == "classifier" and not true.width:
            codes = np.array(positions(true.coded.classes, self.classes))[true.coded.codes]
            losses = _log_losses(codes, predicted)
        elif kind == "classifier":
            losses = _log_losses(true.numbers.ravel().astype(np.intp), predicted.ravel())
        elif (self.is_ranker or kind != "regressor") and queries is not None:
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
        shown = ArgumentFacts("y", longest_list=DEFAULT_DEPTH)
        has_scores = target.model_kind == "classifier"
        names = default_metrics(
            target.task, shown, scores=has_scores, probabilities=False, labels=True
        )
        key, metric = keyed(names[0])
    require_direction(metric, "stop on")
    return key, metric


class Rounds:
    """The best round so far, counted from 1, with the metric's value there."""

    def __init__(self, stopping: Stopping) -> None:
        self._stopping, self.name, self._merit = stopping, stopping.key, -math.inf
        self.classes = stopping.classes
        self.n_run, self.best, self.value = 0, 0, math.nan
        self._predicted: Array = np.empty(0)  # in the best round

    def add(self, predicted: Array) -> float:
        """Score one more round."""
        predicted = self._stopping.untransformed(predicted)
        value, merit = self._stopping.score(predicted)
        self.n_run += 1
        if self.best and math.isclose(merit, self._merit, rel_tol=_TIED):
            is_better = self._stopping.loss(predicted) < self._stopping.loss(self._predicted)
        else:
            is_better = merit > self._merit
        if is_better:
            self.best, self.value, self._merit = self.n_run, value, merit
            self._predicted = predicted.copy()  # LightGBM fills the same buffer again
        return value

    @property
    def is_over(self) -> bool:
        """Whether the patience has run out. It starts with the first round that has a value."""
        return self.best > 0 and self.n_run - self.best >= self._stopping.patience

    @property
    def is_capped(self) -> bool:
        """Whether the rounds ran out while more of them might have improved the metric."""
        is_perfect = math.isclose(self._merit, self._stopping.perfect, rel_tol=_TIED)
        return not (self.is_over or is_perfect)

    def require_best(self) -> None:
        """Refuse to stop where the metric gave nothing to go by."""
        if not self.best:
            raise ValueError(
                f"{self.name} is undefined in every round on the rows that early stopping "
                "watches, as when they hold one class; put another metric first."
            )
