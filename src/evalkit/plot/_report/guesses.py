"""Predictions that are the same for every row, which a model of any use must beat."""

import numpy as np

from ..._base.typing import Array, Label
from ..._engine.classification import OneLabel
from ..._engine.tasks import Task
from ..._inputs.labels import as_labels
from ..._reading.problem import Problem
from ..._registry import Metric
from ..._results.group_table import format_key

_NEARLY_NEVER = 1e-9


def guesses(task: Task, metric: Metric) -> dict[str, Array]:
    """The guesses worth trying by their names, each as one row of the model's predictions."""
    problem, seen = task.problem, task.observations
    if problem.task == "regression":
        true, weights = seen.true.numbers.astype(np.float64), seen.weights.of_rows(seen.n_rows)
        median = np.quantile(true, 0.5, 0, method="inverted_cdf", weights=weights)
        return {"the mean": np.asarray(np.average(true, 0, weights)), "the median": median}
    if not isinstance(task, OneLabel) or problem.scores.is_reversed:
        return {}
    classes, codes = task.true_classes()
    shares = np.bincount(codes, seen.weights.values, len(classes))
    commonest = {f"the class {format_key(classes[at])}": at for at in np.argsort(-shares)[:2]}
    if problem.prediction in ("label", "value"):
        return {n: np.asarray(as_labels(classes, np.array([at]))[0]) for n, at in commonest.items()}
    if problem.prediction == "score" and metric.needs != "score":
        return {}
    if not problem.width and problem.pos_label is None:
        return {}
    weighings = {"each class's share": shares}
    if metric.needs == "label":
        places = np.arange(len(classes))
        weighings = {n: np.where(places == at, 1, _NEARLY_NEVER) for n, at in commonest.items()}
    return {
        name: _as_scores(dict(zip(classes, own / own.sum())), problem)
        for name, own in weighings.items()
    }


def _as_scores(probabilities: dict[Label, float], problem: Problem) -> Array:
    wanted = problem.scores.columns if problem.width else [problem.pos_label]
    guess = np.array([probabilities.get(label, 0.0) for label in wanted or () if label is not None])
    if problem.prediction == "logit":
        with np.errstate(divide="ignore"):
            guess = np.log(guess if problem.width else guess / (1 - guess))
    return guess if problem.width else guess.reshape(())
