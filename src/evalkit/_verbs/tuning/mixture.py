"""Several models' predictions for the same rows, and a metric of any weighted mean of them."""

from dataclasses import replace

import numpy as np

from ..._base import blocks
from ..._base.typing import Array
from ..._base.warnings import held_back
from ..._engine.computing import compute, task_of
from ..._engine.jobs import Job
from ..._engine.row_options import on_rows
from ..._engine.tasks import Task
from ..._inputs.labels import Coded
from ..._reading.arguments import Argument, CodedArgument
from ..._reading.observations import Observations
from ..._registry.direction import standing


def weighted_mean(stacked: Array, weights: Array, *, are_probabilities: bool) -> Array:
    """The mean over the first axis, which has the models. No probability rounds to above 1."""
    used, mixed = np.flatnonzero(weights).tolist(), np.empty(stacked.shape[1:])

    def fill(block: slice) -> None:
        part = np.multiply(stacked[used[0], block], weights[used[0]], out=mixed[block])
        for model in used[1:]:
            part += weights[model] * stacked[model, block]
        if are_probabilities:
            np.minimum(part, 1, out=part)

    blocks.map_blocks(fill, len(mixed), 4 * mixed.size // len(mixed))
    return mixed


class Mixture:
    """`task` has the truth, and the reading that holds for every weighted mean of `stacked`."""

    def __init__(self, task: Task, stacked: Array) -> None:
        self.task, self.stacked = task, stacked
        ((self.key, self.metric),) = task.problem.metrics.items()

    @property
    def n_models(self) -> int:
        """The number of models."""
        return len(self.stacked)

    def take(self, rows: Array) -> "Mixture":
        """Some of the rows."""
        return Mixture(on_some_rows(self.task, rows), self.stacked.take(rows, 1))

    def mix(self, weights: Array, rows: Array | None = None) -> Array:
        """The weighted mean, of all the rows or of some."""
        stacked = self.stacked if rows is None else self.stacked.take(rows, 1)
        are_probabilities = self.task.problem.prediction == "proba"
        return weighted_mean(stacked, weights, are_probabilities=are_probabilities)

    def job(self, weights: Array) -> Job:
        """The metric of a weighted mean."""
        return job_of(self.task, self.mix(weights))

    def merit(self, weights: Array) -> float:
        """The metric of a weighted mean, turned so that higher is better; -inf if undefined."""
        with held_back():
            return standing(self.metric, self.job(weights).value)


def job_of(task: Task, predicted: Array) -> Job:
    """A task's one metric, of other predictions."""
    seen = replace(task.observations, predicted=Argument(predicted, "the blend"))
    return compute(task_of(task.problem, seen))[0]


def on_some_rows(task: Task, rows: Array) -> Task:
    """A task whose truth, weights and per-row options are cut to some of its rows."""
    problem, seen = task.problem, task.observations
    callers = rows if seen.kept is None else seen.kept[rows]
    metrics = {
        key: on_rows(metric, seen.n_rows + seen.n_ignored, callers, seen.given)
        for key, metric in problem.metrics.items()
    }
    true: Argument
    if problem.has_one_label:
        classes, codes = seen.true.coded
        true = CodedArgument(Coded(classes, codes[rows]), seen.true.name)
    else:
        true = seen.true.take(rows)
    some = Observations(true, true, seen.weights.take(rows), len(rows))
    return task_of(replace(problem, demands=problem.demands._replace(metrics=metrics)), some)
