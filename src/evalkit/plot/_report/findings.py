"""All that a report says, computed as the verbs that say it elsewhere compute it."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.messages import say
from ..._base.typing import Array, Data, Label
from ..._base.warnings import held_back
from ..._core.parts.bundles import as_one_group
from ..._core.parts.summaries import terms_of
from ..._engine.classification import OneLabel
from ..._engine.computing import compute, demands_for, warn_of_doubts
from ..._engine.jobs import Job
from ..._engine.tasks import Task
from ..._inference.design import Design
from ..._inputs.class_names import named
from ..._inputs.labels import as_labels
from ..._inputs.tables import length_of
from ..._reading.demands import Demands, demands_of
from ..._reading.model_outputs import method_for
from ..._reading.problem import Problem
from ..._registry import Metric, require_direction
from ..._registry.direction import has_best, standing
from ..._registry.one_class import of_one_class
from ..._results.comparison import Comparison
from ..._results.group_table import format_key
from ..._results.leaderboard import Leaderboard
from ..._results.report import Report
from ..._verbs.compare import comparison_of
from ..._verbs.cross_validation.learners import are_learners
from ..._verbs.evaluate import report_of
from ..._verbs.leaderboard import leaderboard_of
from ..._verbs.predictions import Predicted, Predictions
from ..._verbs.slices.find_slices import slices_of
from ..._verbs.slices.losses import default_loss
from ..._verbs.slices.probabilities import Probabilities, Residuals
from ..._verbs.slices.slices_result import Slices
from .._choice import Picture, pictures_of
from .risks import Risks, find_risks

_MOST_LOSS = 1e3  # an infinite logit can have an infinite one
_NEARLY_NEVER = 1e-9

MOST_IN_FULL, _FEWEST_RANKED = 10, 3  # models
MODEL, GUESS = "the model", "always guessing"


class Flaws(NamedTuple):
    """What ranks would hide: far too many or too few events, or a constant's clearly lower loss."""

    bias: str
    key: str
    loss: float
    constant_loss: float | None


def _flaws_of_loss(job: Job, design: Design) -> Flaws:
    assert job.plan is not None
    assert job.rows is not None
    given, seen = Probabilities(job), job.task.observations
    bundle, constant = as_one_group(seen.n_rows, seen.weights), given.losses_of_a_constant()
    rows, weights = bundle.index[0], seen.weights.of_rows(seen.n_rows)
    constant_loss = float(np.average(constant, weights=weights))
    is_worse = False
    # A constant that is never wrong says that the rows have one class, and nothing of the model.
    if 0 < constant_loss < job.value:
        (terms,) = terms_of(job.plan, job.rows, bundle)
        # Fitted to these very rows, the constant gains half a nat for each of its free shares.
        n_free = 1 if given.are_labels or given.is_binary else len(given.classes) - 1
        allowance = n_free / 2 * (weights**2).sum() / weights.sum() ** 2
        excess = np.zeros(seen.n_rows)
        excess[rows] = np.minimum(terms.ravel(), _MOST_LOSS) - constant[rows] - allowance
        test = Residuals(weights * excess, np.zeros(seen.n_rows))
        is_worse = test.p_value(1, design, weights > 0) < 1 - design.level
    bias = given.overall_bias(design)
    return Flaws(bias, job.key, job.value, constant_loss if is_worse else None)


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
    shown = named(classes, problem.options.class_names)
    commonest = {f"the class {format_key(shown[at])}": at for at in np.argsort(-shares)[:2]}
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


class Findings(NamedTuple):
    """The results that the page shows.

    `comparison` is between the models, or of the only one against the constant prediction that
    `guess` names; with `n_folds` it goes fold by fold. `leader` is the best model by the first
    metric that has a best. `flaws` has the models that give probabilities. `n_repeats` is 0 unless
    they were made out of fold. `board` has all the models, and the rest the baseline and the best.
    """

    metrics: dict[str, Metric]
    reports: dict[Hashable, Report]
    comparison: Comparison | None
    board: Leaderboard | None
    slices: dict[Hashable, Slices]
    flaws: dict[Hashable, Flaws]
    risks: dict[Hashable, Risks]
    pictures: list[Picture]
    leader: Hashable
    guess: str
    n_folds: int
    n_repeats: int


def find(
    predictions: Predictions,
    asked: Demands,
    design: Design,
    features: Data,
    by: Data,
    clusters: Data,
    time: Data,
) -> Findings:
    """Evaluate each model, compare them, and look for their weak slices."""
    demands = asked if asked.metrics else demands_of(_metrics_of_runs(predictions))
    tasks = {
        name: predictions.task(name, _for_values(predictions, name, demands))
        for name in predictions.models
    }
    for task in tasks.values():  # the shell has read them before, and the page must say it too
        warn_of_doubts(task.problem)
    if not demands.metrics:
        demands = demands_of(_shared([task.problem.metrics for task in tasks.values()]))
    metrics, run = demands.metrics, predictions.run
    deciding, board = {key: metric for key, metric in metrics.items() if has_best(metric)}, None
    if len(tasks) > MOST_IN_FULL:
        require_direction(next(iter((deciding or metrics).values())), "rank")
    if deciding and len(tasks) >= _FEWEST_RANKED:
        ranking = demands_of(dict([next(iter(deciding.items()))]))
        board = leaderboard_of(predictions, ranking, design, None, clusters, time)
    if board is not None and len(tasks) > MOST_IN_FULL:
        kept = [*dict.fromkeys([next(iter(tasks)), *board])][:MOST_IN_FULL]
        tasks = {name: tasks[name] for name in kept}
        predictions = predictions._replace(
            models={name: predictions.models[name] for name in tasks}
        )
    n_repeats = 0 if run is None else run.n_repeats
    per_class = any(map(of_one_class, metrics.values()))
    per_class &= n_repeats < 2 or not predictions.are_runs  # a mean over repeats has no classes
    reports = {
        name: report_of(predictions, name, demands, design, by, clusters, time, per_class=per_class)
        for name in tasks
    }
    comparison, leader, guess, n_folds = None, next(iter(tasks)), "", 0
    if deciding:
        key, first = next(iter(deciding.items()))
        leader = max(tasks, key=lambda name: standing(first, float(reports[name][key])))
        leader = leader if board is None else next(iter(board))  # of runs, it goes by the folds
        if len(tasks) > 1:
            tested = demands_of(deciding)
            comparison = comparison_of(predictions, tested, design, None, clusters, time)
        else:
            guess, comparison = _against_guessing(predictions, key, first, design, clusters, time)
    if run and comparison is not None and are_learners(predictions, design, clusters, time):
        n_folds = len(run.sizes) // (1 if predictions.are_runs else n_repeats)
    slices = {}
    if features is not None:
        defined = (k for k in deciding if all(own[k] == own[k] for own in reports.values()))
        by_metric = next((demands_of({k: metrics[k]}) for k in defined), None)
        # Models are judged alike: by their row loss only if it is the same for all.
        is_ranker = predictions.are_runs and predictions.query is not None  # which has its own
        if not (asked.metrics or is_ranker):
            loss, *others = {default_loss(own.problem) for own in tasks.values()}
            by_metric = by_metric if others else demands_for(loss, takes_composite=True)
        slices = {
            name: slices_of(predictions, name, features, by_metric, design, clusters, time)
            for name in tasks
        }
    risks = find_risks(predictions, tasks, design, clusters, time)
    design = predictions.design(design, tasks[leader], clusters, time)
    flaws = {name: own for name in tasks if (own := _flaws(predictions, name, tasks[name], design))}
    with held_back():  # the reports have said it
        pictures = list(pictures_of(predictions, tasks, design, leader))
    return Findings(
        metrics,
        reports,
        comparison,
        board,
        slices,
        flaws,
        risks,
        pictures,
        leader,
        guess,
        n_folds,
        n_repeats,
    )


def _flaws(predictions: Predictions, name: Hashable, task: Task, design: Design) -> Flaws | None:
    """None unless the rows have probabilities, whether or not a metric reads them as such."""
    problem = task.problem
    is_of_classes = problem.has_one_label or problem.task == "multilabel"
    if not is_of_classes or problem.prediction not in ("proba", "logit"):
        return None
    loss = demands_for("log_loss" if problem.has_one_label else "binary_cross_entropy")
    try:
        with held_back():
            (job,) = compute(predictions.task(name, loss), loss.metrics)
    except ValueError:  # such as scores that suit the metrics, but do not sum to 1
        return None
    return _flaws_of_loss(job, design)


def _metrics_of_runs(predictions: Predictions) -> dict[str, Metric]:
    """Those that every run was scored on, or else the default ones. Plain arrays bring none."""
    if not (runs := [run for name in predictions.models if (run := predictions.scored_run(name))]):
        return {}
    with suppress(ValueError):
        return _shared([run.metrics for run in runs])
    return _shared([run.on_tests().default_metrics() for run in runs])


def _shared(each: list[dict[str, Metric]]) -> dict[str, Metric]:
    if shared := {key: m for key, m in each[0].items() if all(key in own for own in each)}:
        return shared
    raise ValueError(
        say(
            "The models' predictions are of kinds that share no default metric; name the "
            "metrics, and for scores that are no probabilities pass {threshold}."
        )
    )


def _for_values(predictions: Predictions, name: Hashable, demands: Demands) -> Demands:
    """The demands that a run's `oof` can meet, since the other metrics read other outputs."""
    if (run := predictions.scored_run(name)) is None or len(run.outputs) < 2:
        return demands
    return demands_of(
        {
            key: metric
            for key, metric in demands.metrics.items()
            if metric.needs == "label" or method_for(metric, run.outputs) == run.method
        }
    )


def _against_guessing(
    predictions: Predictions, key: str, metric: Metric, design: Design, clusters: Data, time: Data
) -> tuple[str, Comparison | None]:
    """The best of some guesses, by its name. None where no one prediction for all has a value."""
    if metric._plan is None or metric.target is not None:
        return "", None
    ((name, model),), demands = predictions.models.items(), demands_of({key: metric})
    values, pairs = {}, {}
    # The model has been evaluated, so what is refused here is only our own constant.
    with held_back():
        task = predictions.jobs(name, demands)[0].task
        for words, guess in guesses(task, metric).items():
            with suppress(ValueError):
                constant = _as_model(predictions, name, guess, task, metric)
                pairs[words] = predictions._replace(models={GUESS: constant, MODEL: model})
                values[words] = standing(metric, pairs[words].jobs(GUESS, demands)[0].value)
        for words in sorted(values, key=values.__getitem__, reverse=True):
            with suppress(ValueError):
                found = comparison_of(pairs[words], demands, design, None, clusters, time)
                if np.isfinite(found[MODEL].difference):
                    return words, found
    return "", None


def _as_model(
    predictions: Predictions, name: Hashable, guess: Array, task: Task, metric: Metric
) -> Predicted:
    """One prediction for every row. Beside a learner it is one too, and has the same folds."""
    model, run = predictions.models[name], predictions.scored_run(name)
    n_rows = length_of(predictions.truth, "y_true") if run is None else len(run.rows)
    values = np.broadcast_to(guess, (n_rows, *guess.shape))
    if run is None:
        return predictions.with_models({GUESS: values}, task).models[GUESS]._replace(run=model.run)
    has_threshold = run.target.options.threshold is not None
    outputs = {method_for(metric, run.outputs, has_threshold=has_threshold): values}
    # Under a declared option it is scored anew, and does not get the values that the result has.
    options = replace(model.options, task=run.target.task)
    return model._replace(options=options, tasks=[], run=replace(run, outputs=outputs))
