"""From the folds' predictions to their scores, and to what a reader should know of those."""

import numpy as np

from .._core.scores import Scores
from .._engine.jobs import Job
from .._inference.cautions import failures
from .._inference.reporting import Census, Measured, build_report, entry_of
from .._inputs.labels import Coded, distinct
from .._models import PREDICTIONS
from .._results.estimate import Estimate
from .._results.report import Report
from .._typing import Array, Data
from .._warnings import UndefinedMetricWarning, warn, warning_once
from .averaging import mean_of_repeats
from .misleading import misleading_means
from .outputs import best_method
from .predictions import Predictions, Run
from .provenance import provenance_of
from .target import Target
from .validation_result import CrossValidation


def summarise(
    run: Run, predictions: Predictions, n_repeats: int, kind_of_folds: str
) -> CrossValidation:
    """Score the folds, and all their rows together."""
    target, folds, outputs = run.target, run.folds, predictions.outputs
    rows, fold_ids = folds.pool([np.full(len(test), n) for n, test in enumerate(folds.tests())])
    tested = np.bincount(rows, minlength=folds.n_rows) > 0
    has_repeats = len(rows) > np.count_nonzero(tested)
    with warning_once():
        every_test = run.tested(rows, outputs, fold_ids if has_repeats else None)
        metrics = run.metrics_on(rows, fold_ids) or every_test.default_metrics()
        jobs, by_fold = every_test.jobs(metrics), Coded(list(range(len(folds))), fold_ids)
        scored = {key: every_test.by_fold(job, by_fold) for key, job in jobs.items()}
        if n_repeats > 1:
            outputs = {m: mean_of_repeats(own, n_repeats, m, target) for m, own in outputs.items()}
            rows = rows[::n_repeats]
            averaged = run.tested(rows, outputs)._replace(are_averaged=True)
            jobs = averaged.jobs(run.metrics_on(rows, fold_ids[::n_repeats]) or metrics)

    if said := [*misleading_means(scored), *failures(found.job for found in scored.values())]:
        is_undefined = any(found.n_undefined for found in scored.values())
        warn(" ".join(said), UndefinedMetricWarning if is_undefined else UserWarning)
    if predictions.n_capped:
        said.append(
            f"In {predictions.n_capped:,} of {len(folds):,} folds the rounds ran out before early "
            "stopping ended them; raise n_estimators, or the learning rate."
        )
        warn(said[-1])
    remarks = predictions.remarks
    if n_untested := folds.n_rows - np.count_nonzero(tested):
        remarks = [*remarks, f"Never tested, so in no score: {n_untested:,} of the rows"]
    if partial := [f"{key} in {own.n_partial:,}" for key, own in scored.items() if own.n_partial]:
        remarks = [
            *remarks,
            f"Folds whose average leaves out undefined parts: {', '.join(partial)}",
        ]
    if n_repeats > 1:
        remarks = [*remarks, "Pooled: each row's mean over the repeats"]
    queries = run.training.queries
    labels, of_new_rows = predictions.outputs.get(PREDICTIONS), predictions.of_new_rows
    if labels is not None and n_repeats > 1:
        labels = labels[::n_repeats].copy()  # the first repeat's
    return CrossValidation(
        tested,
        target.classes,
        _pooled_report(list(jobs.values()), run, tested, remarks),
        {key: found.values for key, found in scored.items()},
        fold_ids,
        _as_scores(outputs[best_method(outputs)], target),
        labels,
        kind_of_folds,
        said,
        provenance_of(run.training.y, target.options.input, metrics),
        None if of_new_rows is None else _as_scores(of_new_rows, target),
        predictions.models if run.training.keeps_models else None,
        predictions.best_rounds or None,
        n_repeats,
        queries,
        None if queries is None else [len(distinct(queries[test])) for test in folds.tests()],
        run.training.weights is not None,
    )


def _as_scores(scores: Data, target: Target) -> Data:
    """One column, where there is a positive class."""
    if target.classes is None or target.positive is None or scores.ndim == 1:
        return scores
    positive = target.classes.index(target.positive)
    if target.options.input == "logit":  # one column of logits is the log odds
        return np.subtract(scores[:, positive], scores[:, 1 - positive])
    return Scores(scores, "the scores", "score").of_one_class(positive).values.copy()


def _pooled_report(jobs: list[Job], run: Run, tested: Array, remarks: list[str]) -> Report:
    """Its heading counts a row once, however often it was tested."""
    target, queries = run.target, run.training.queries
    measured = {
        job.key: Measured(entry_of(job, Estimate(job.value)), remark=job.remark) for job in jobs
    }
    # Metrics of values read any task as regression, so another reading says more.
    problems = sorted((job.task.problem for job in jobs), key=lambda p: p.task == "regression")
    n_positive = 0
    if target.positive in target.seen:
        n_positive = int(np.sum(target.strata[tested] == target.seen.index(target.positive)))
    n_rows = int(np.count_nonzero(tested)) if queries is None else len(distinct(queries[tested]))
    census = Census(n_rows, 0, n_positive, run.training.weights is not None)
    return build_report(problems, census, measured, remarks=remarks)
