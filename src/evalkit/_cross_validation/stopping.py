"""The metric that early stopping watches, on rows that the booster is not fitted to."""

from typing import NamedTuple

from .._direction import merit
from .._inputs.labels import as_labels
from .._models import PREDICTIONS, PROBABILITIES
from .._problem.facts import Shown
from .._problem.tasks import DEFAULT_DEPTH, default_metrics
from .._registry import Metric, keyed, require_direction
from .._typing import Array, Label
from .._warnings import held_back
from .outputs import Outputs, read_outputs
from .scoring import Tested
from .target import Target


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
