"""Learners that were cross-validated on the same folds, as they are set against each other."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._base.messages import say
from ..._base.typing import Array, Data
from ..._engine.jobs import Job
from ..._inference.comparing import TestedModels, decide
from ..._inference.design import Design
from ..._inference.paired import Test, corrected_t, of_distance
from ..._inference.reporting import WEIGHTED
from ..._inputs.labels import Coded
from ..._reading.demands import Demands, demands_of
from ..._registry import Metric
from ..._results.comparison import Comparison
from ..._results.difference import GroupKeys
from ..._results.formatting import count_of, format_title, units_of
from ..predictions import Predictions
from .run import Run, first_identity, identity
from .scoring import FoldValues, fold_values
from .validation_result import CrossValidation, mean_and_spread


class FoldScores(NamedTuple):
    """Each learner's values in the folds of some rows, and their mean."""

    values: dict[Hashable, Array]
    means: dict[Hashable, float]
    n_rows: int


class ScoredFolds(NamedTuple):
    """Those of one metric, on all the rows and in any groups."""

    pooled: FoldScores
    groups: list[FoldScores] | None
    note: str


class Learners(NamedTuple):
    """The runs, their values of each metric, and the lines of a heading."""

    runs: dict[Hashable, Run]
    scored: dict[str, ScoredFolds]
    groups: GroupKeys | None
    notes: list[str]


def are_learners(predictions: Predictions, design: Design, clusters: Data, time: Data) -> bool:
    """Whether the folds take the place of the options that say how the rows were sampled."""
    if predictions.run is None or len(predictions.run.sizes) < 2:  # a hold-out is a test set
        return False
    given = {"clusters": clusters is not None, "time": time is not None}
    given["ci_method"] = design.ci_method != "auto"
    option = next(filter(given.get, given), None)
    if not predictions.are_runs:
        return option is None
    if option is not None:
        remedy = "give cross_validate groups= or time=, so that its folds keep such rows together"
        raise ValueError(
            f"{option} has no meaning for results of cross_validate, which are compared fold by "
            f"fold; {'leave it out' if option == 'ci_method' else remedy}."
        )
    return True


def compare_learners(
    predictions: Predictions, demands: Demands, by: Data, margins: dict[str, float], level: float
) -> Comparison:
    """Compare them fold by fold, each under its own options."""
    learners, compared = score_learners(predictions, demands, by), {}
    for key, metric in demands.metrics.items():
        pooled, groups, note = learners.scored[key]
        test = partial(_run_fold_tests, learners.runs, metric.target, level)
        in_groups = None if groups is None else list(map(test, groups))
        compared[key] = decide(metric, test(pooled), in_groups, level, margins[key], note)
    return Comparison(compared, level, learners.notes, learners.groups)


def score_learners(predictions: Predictions, demands: Demands, by: Data) -> Learners:
    """Each one's values in the folds, which must be the same for all."""
    runs = {name: own.run for name, own in predictions.models.items() if own.run is not None}
    _check_same_folds(predictions, runs)
    first, scored, groups = next(iter(runs.values())), {}, None
    task, n_rows, n_folds = first.target.task, first.n_tested, len(first.sizes)
    notes: list[str] = [] if predictions.weights is None else [WEIGHTED]
    notes.append("Values are means over the folds")
    for key, metric in demands.metrics.items():
        values, note = _stored_values(predictions, key, metric)
        in_groups = None
        if not values or by is not None:
            scorers = {name: _scorer(predictions, name, key, metric) for name in runs}
            job = next(iter(scorers.values()))[0]
            note, seen = job.note, job.task.observations
            if not predictions.are_runs:
                task, n_rows = job.task.problem.task, seen.n_rows
            values = values or {name: score(None).values for name, (_, score) in scorers.items()}
        if by is not None:
            names, keys = job.task.groups(by, "by")
            groups = GroupKeys(names, keys.classes, units_of(task))
            tables = {
                n: score(keys).values.reshape(len(keys.classes), -1)
                for n, (_, score) in scorers.items()
            }
            sizes = np.bincount(keys.codes) * n_rows // seen.n_rows  # a row counts once
            in_groups = [
                _with_means({name: own[at] for name, own in tables.items()}, size)
                for at, size in enumerate(sizes.tolist())
            ]
        pooled = _with_means(values, n_rows)
        for name, n_lacking in _lacking_folds(values).items():
            pooled.means[name] = math.nan
            notes.append(
                f"Undefined in {count_of(n_lacking, 'fold')} where another model has a value, and "
                f"so the worst: {key} of {name!r}"
            )
        scored[key] = ScoredFolds(pooled, in_groups, note)
    title = f"{format_title(task, n_rows)}, {n_folds:,} {first.kind_of_folds}"
    return Learners(runs, scored, groups, [title, *notes])


def _with_means(values: dict[Hashable, Array], n_rows: int) -> FoldScores:
    return FoldScores(values, {n: mean_and_spread(own)[0] for n, own in values.items()}, n_rows)


def _scorer(
    predictions: Predictions, name: Hashable, key: str, metric: Metric
) -> tuple[Job, Callable[[Coded | None], FoldValues]]:
    """A learner's job on all its tests, and what gives the folds' values within any groups."""
    if (run := predictions.scored_run(name)) is not None:
        with predictions.naming(name):
            tests = run.on_tests()
            job = tests.jobs(run.metrics_on({key: metric}))[key]
        return job, partial(tests.by_fold, job, run.coded_folds)
    run = predictions.models[name].run
    assert run is not None
    (job,) = predictions.jobs(name, demands_of({key: metric}))
    numbers = run.coded_folds.classes[: len(run.sizes) // run.n_repeats]
    folds = Coded(numbers, run.fold_ids[:: run.n_repeats])
    return job, partial(fold_values, job, folds)


def _lacking_folds(values: Mapping[Hashable, Array]) -> dict[Hashable, int]:
    """How many folds each learner itself left undefined. A mean of the rest would flatter it."""
    has_value = ~np.isnan(list(values.values())).all(axis=0)
    counts = {name: int(np.isnan(own[has_value]).sum()) for name, own in values.items()}
    return {name: count for name, count in counts.items() if count}


def _check_same_folds(predictions: Predictions, runs: dict[Hashable, Run]) -> None:
    (first_name, first), *others = runs.items()
    for name, run in others:
        has_same_rows = np.array_equal(first.tested, run.tested)
        if not (has_same_rows and np.array_equal(first.fold_ids, run.fold_ids)):
            text = (
                "{} and {} are of different folds, so their scores cannot be paired; "
                "cross-validate both with the same folds and seed, or give one the other's "
                "fold_ids as folds."
            )
            raise ValueError(say(text, *map(predictions.label, (first_name, name))))


def _key_in(learner: CrossValidation, key: str, metric: Metric) -> str | None:
    """The key under which the learner was scored on this metric, if it was."""
    if learner._keys is None:
        return key if key in learner._values else None
    return learner._keys.get(identity(metric), learner._keys.get(first_identity(metric)))


def _stored_values(
    predictions: Predictions, key: str, metric: Metric
) -> tuple[dict[Hashable, Array], str]:
    """Each learner's value in each fold and their note, if all were scored as asked, and alike."""
    found, ways, note = {}, set(), ""
    for name, (_, options, _, run, result) in predictions.models.items():
        if run is None or result is None or (own := _key_in(result, key, metric)) is None:
            return {}, ""
        if options.chosen() or predictions.scored_run(name) is None:
            return {}, ""
        if run.weights is not result._run.weights or run.queries is not result._run.queries:
            return {}, ""
        found[name], note = result._values[own], result._pooled._entries[own].note
        ways.add((run.is_weighted, not result._keys or identity(metric) in result._keys))
    return (found, note) if len(ways) == 1 else ({}, "")


def _run_fold_tests(
    learners: Mapping[Hashable, Run],
    target: float | None,
    level: float,
    scores: FoldScores,
) -> TestedModels:
    """Test each learner's values in the folds against the first one's."""
    (first, baseline), *others = scores.values.items()

    def test(name: Hashable, own: Array) -> Test:
        overlap = tested_per_trained(learners[first], learners[name])
        gap = corrected_t(own, baseline, overlap, level)
        if target is None:
            return gap
        return of_distance(gap, corrected_t(own, 2 * target - baseline, overlap, level))

    return TestedModels(scores.means, [test(name, own) for name, own in others], scores.n_rows)


def tested_per_trained(*learners: Run) -> float:
    """The mean of each fold's own ratio. Where the learners' differ, the more cautious counts."""
    known = [np.divide(own.sizes, own.n_trained).mean() for own in learners if own.n_trained]
    if known:
        return float(max(known))
    # Release 0.1 stored no training sizes. In k folds, the other tested rows are trained on.
    size = float(np.mean(learners[0].sizes))
    return size / max(learners[0].n_tested - size, 1)
