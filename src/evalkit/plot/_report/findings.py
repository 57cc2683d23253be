"""All that a report says, computed by the verbs that say it elsewhere."""

from collections.abc import Callable, Hashable
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._base.messages import say
from ..._base.typing import Array, Data, Label
from ..._base.warnings import held_back
from ..._engine.classification import OneLabel
from ..._engine.computing import compute, demands_for, read
from ..._engine.tasks import Task
from ..._inference.classes import of_one_class
from ..._inference.comparing import naming_model
from ..._inference.design import as_design, with_dependence
from ..._inputs.labels import as_labels
from ..._reading.options import as_options
from ..._reading.problem import Problem
from ..._registry import Metric, Metrics
from ..._registry.direction import has_best, standing
from ..._results.comparison import Comparison
from ..._results.group_table import format_key
from ..._results.report import Report
from ..._verbs.compare import compare
from ..._verbs.evaluate import evaluate
from ..._verbs.slices.find_slices import find_slices
from ..._verbs.slices.losses import default_loss
from ..._verbs.slices.slices_result import Slices
from .probabilities import Flaws, flaws_of

_NEARLY_NEVER = 1e-9
_Each = TypeVar("_Each")

MODEL, GUESS = "the model", "always guessing"
# Keyword arguments, as the verbs take them.
Keywords = dict[str, Any]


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


class Request(NamedTuple):
    """What was asked for. `reading` has the options of the data, and `sampling` of intervals."""

    y_true: Data
    models: dict[Hashable, Data]
    metrics: Metrics | None
    features: Data
    by: Data
    query: Data
    thresholds: dict[Hashable, float | None]
    reading: Keywords
    sampling: Keywords


class Findings(NamedTuple):
    """The results that the page shows.

    `comparison` is between the models, or of the only one against the constant prediction that
    `guess` names. `leader` is the best model by the first metric that has a best. `flaws` has
    the models that give probabilities.
    """

    problems: dict[Hashable, Problem]
    metrics: dict[str, Metric]
    reports: dict[Hashable, Report]
    comparison: Comparison | None
    slices: dict[Hashable, Slices]
    flaws: dict[Hashable, Flaws]
    leader: Hashable
    guess: str = ""
    has_curves: bool = True


def find(request: Request) -> Findings:
    """Evaluate each model, compare them, and look for their weak slices."""
    y_true, models, _, features, by, query, thresholds, reading, sampling = request
    tasks = _each_model(request, lambda name: _read(request, name))
    problems = {name: task.problem for name, task in tasks.items()}
    metrics = _shared_metrics(list(problems.values()))
    per_class = any(map(of_one_class, metrics.values()))
    shared = {**reading, **sampling}
    reports = _each_model(
        request,
        lambda name: evaluate(
            y_true,
            models[name],
            metrics,
            threshold=thresholds[name],
            by=by,
            query=query,
            per_class=per_class,
            **shared,
        ),
    )
    deciding = {key: metric for key, metric in metrics.items() if has_best(metric)}
    comparison, leader, guess = None, next(iter(models)), ""
    if deciding:
        key, first = next(iter(deciding.items()))
        leader = max(models, key=lambda name: standing(first, float(reports[name][key])))
        if len(models) > 1:
            given = {name: own for name, own in thresholds.items() if own is not None}
            comparison = compare(y_true, models, deciding, threshold=given, query=query, **shared)
        else:
            guess, comparison = _against_guessing(request, tasks[leader], key, first) or ("", None)
    slices = {}
    if features is not None:
        del shared["ties"]
        # Models are judged alike: by their row loss only if it is the same for all.
        is_by_loss = request.metrics is None and len({*map(default_loss, problems.values())}) == 1
        defined = (m for k, m in deciding.items() if all(r[k] == r[k] for r in reports.values()))
        metric = None if is_by_loss else next(defined, None)
        slices = _each_model(
            request,
            lambda name: find_slices(
                y_true, models[name], features, metric, threshold=thresholds[name], **shared
            ),
        )
    return Findings(
        problems,
        metrics,
        reports,
        comparison,
        slices,
        {name: own for name in models if (own := _flaws(request, name, problems[name]))},
        leader,
        guess,
        all(map(ranks_rows, tasks.values())),
    )


def ranks_rows(task: Task) -> bool:
    """Whether curves can be drawn. How one column of many ranks the rows depends on their kind."""
    problem = task.problem
    if problem.task != "multiclass" or problem.prediction != "score" or problem.options.input:
        return True
    return task.observations.predicted.scores.row_sums != "free"


def _each_model(request: Request, work: Callable[[Hashable], _Each]) -> dict[Hashable, _Each]:
    found = {}
    for name in request.models:
        with naming_model(name) if len(request.models) > 1 else nullcontext():
            found[name] = work(name)
    return found


def _flaws(request: Request, name: Hashable, problem: Problem) -> Flaws | None:
    """None unless the model gives probabilities, whether or not a metric reads them as such."""
    if problem.task in ("regression", "ranking") or problem.prediction not in ("proba", "logit"):
        return None
    loss = "binary_cross_entropy" if problem.task == "multilabel" else "log_loss"
    reading, sampling = request.reading | {"task": problem.task}, request.sampling
    try:
        with held_back():
            asked = request._replace(metrics=loss, thresholds={name: None}, reading=reading)
            (job,) = compute(_read(asked, name))
    except ValueError:  # such as scores that suit the metrics, but do not sum to 1
        return None
    design = as_design(sampling["ci"], "auto", 2, 0)
    return flaws_of(job, with_dependence(design, job.task, sampling["clusters"], sampling["time"]))


def _read(request: Request, name: Hashable) -> Task:
    options = as_options(threshold=request.thresholds[name], **request.reading)
    weights, demands = request.sampling["sample_weight"], demands_for(request.metrics)
    return read(
        request.y_true, request.models[name], weights, options, demands, query=request.query
    )


def _shared_metrics(problems: list[Problem]) -> dict[str, Metric]:
    """Of the default metrics, those that every model's kind of prediction allows."""
    first, *others = (problem.metrics for problem in problems)
    shared = {key: metric for key, metric in first.items() if all(key in own for own in others)}
    if not shared:
        raise ValueError(
            say(
                "The models' predictions are of kinds that share no default metric; name the "
                "metrics, and for scores that are no probabilities pass {threshold}."
            )
        )
    return shared


def _against_guessing(
    request: Request, task: Task, key: str, metric: Metric
) -> tuple[str, Comparison] | None:
    """The best of some guesses, by its name. None where no one prediction for all has a value."""
    if metric._plan is None or metric.target is not None:
        return None
    (predicted,), (threshold,) = request.models.values(), request.thresholds.values()
    n_given = task.observations.n_rows + task.observations.n_ignored
    options = {**request.reading, **request.sampling, "task": task.problem.task}
    if task.problem.width and task.problem.has_one_label and not task.observations.one_hot_classes:
        options["labels"] = task.problem.scores.columns  # the model's may have them by name
    tried = []
    for name, guess in guesses(task, metric).items():
        models = {GUESS: np.broadcast_to(guess, (n_given, *guess.shape)), MODEL: predicted}
        # The model has been evaluated, so what is refused here is only our own constant.
        with suppress(ValueError), held_back():
            found = compare(request.y_true, models, {key: metric}, threshold=threshold, **options)
            if np.isfinite(found[MODEL].difference):
                tried.append((name, found))
    return max(tried, key=lambda own: standing(metric, own[1].scores[GUESS]), default=None)
