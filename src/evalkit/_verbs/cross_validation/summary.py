"""From the folds' predictions to their scores, and to what a reader should know of those."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._base.typing import Data
from ..._base.warnings import UndefinedMetricWarning, warn, warning_once
from ..._core.scores import Scores
from ..._engine.jobs import Job, MeanOfJobs
from ..._inference.cautions import failures
from ..._inference.reporting import Measured, RowCounts, build_report, entry_of
from ..._reading.estimators import PREDICTIONS
from ..._results.estimate import Estimate
from ..._results.formatting import format_number
from ..._results.report import Report
from .outputs import best_method, mean_of_repeats
from .run import Run, identity
from .scoring import FoldValues
from .target import Target
from .training import FoldPredictions
from .validation_result import CrossValidation, mean_and_spread

# A mean this far from the pooled value, as a share of either, tells another story.
_TELLING_GAP = 0.05


def misleading_means(scored: dict[str, FoldValues], pooled: dict[str, float]) -> Iterator[str]:
    """Which metrics some folds lack, and which have a mean far from their pooled value."""
    misleading, of_ranks = list[str](), list[str]()
    for key, (job, values, n_undefined, _) in scored.items():
        mean, spread = mean_and_spread(values)
        text = f"{key} averages {format_number(mean)} but is {format_number(pooled[key])} pooled"
        noise = spread / math.sqrt(len(values))
        is_the_same = format_number(mean) == format_number(pooled[key])
        if n_undefined:
            fate = "left out" if np.isnan(values).any() else "given a stand-in"
            where = f"undefined, and {fate}, in {n_undefined:,} of {len(values):,} folds"
            if not is_the_same:
                misleading.append(f"{text} ({where})")
            elif UndefinedMetricWarning not in job.warnings.values():  # or it has been said
                yield f"{key} is {where}."
        elif not is_the_same and abs(mean - pooled[key]) > max(
            noise, _TELLING_GAP * max(abs(mean), abs(pooled[key]))
        ):
            (of_ranks if job.metric.needs == "score" else misleading).append(text)
    if misleading:
        yield (
            "The mean over folds misleads, as they are small or unlike each other: "
            f"{'; '.join(misleading)}. Use the pooled value."
        )
    if of_ranks:
        yield (
            f"The folds disagree with the pooled ranking: {'; '.join(of_ranks)}. Pooling ranks "
            "the scores of different fits together, so prefer the mean unless the folds are small."
        )


def summarise(run: Run, predictions: FoldPredictions, *, keeps_models: bool) -> CrossValidation:
    """Score the folds, and all their rows together."""
    target, outputs = predictions.target, predictions.outputs
    folds, n_repeats = run.folds, run.n_repeats
    method = best_method(outputs)
    oof = outputs[method]
    if n_repeats > 1:
        oof = mean_of_repeats(oof, n_repeats, method, target)
    run = replace(run, target=target, outputs=outputs, method=method, oof=_as_scores(oof, target))
    with warning_once():
        every_test = run.on_tests()
        metrics = run.metrics or every_test.default_metrics()
        jobs = every_test.jobs(run.metrics_on(metrics))
        scored = {key: every_test.by_fold(job, run.coded_folds) for key, job in jobs.items()}
        pooled = list(jobs.values()) if n_repeats == 1 else run.pooled_jobs(metrics)
    values = {job.key: job.value for job in pooled}

    if said := [*misleading_means(scored, values), *failures(own.job for own in scored.values())]:
        is_undefined = any(found.n_undefined for found in scored.values())
        warn(" ".join(said), UndefinedMetricWarning if is_undefined else UserWarning)
    if predictions.n_capped:
        said.append(
            f"In {predictions.n_capped:,} of {len(folds):,} folds the rounds ran out before early "
            "stopping ended them; raise n_estimators, or the learning rate."
        )
        warn(said[-1])
    remarks = list(predictions.remarks)
    if n_untested := folds.n_rows - np.count_nonzero(run.tested):
        remarks.append(f"Never tested, so in no score: {n_untested:,} of the rows")
    if partial := [f"{key} in {own.n_partial:,}" for key, own in scored.items() if own.n_partial]:
        remarks.append(f"Folds whose average leaves out undefined parts: {', '.join(partial)}")
    if n_repeats > 1:
        remarks.append(
            f"Pooled: the mean of the {n_repeats:,} repeats' own. oof averages their predictions, "
            "and so may score better"
        )
    labels, of_new_rows = outputs.get(PREDICTIONS), predictions.of_new_rows
    if labels is not None and n_repeats > 1:
        labels = labels[::n_repeats].copy()  # the first repeat's
    # A row's stratum served only the fits, and the result must not keep X alive.
    kept = replace(run, target=target._replace(strata=np.empty(0)), metrics=metrics, beside=())
    return CrossValidation(
        kept,
        _pooled_report(pooled, run, remarks),
        {key: found.values for key, found in scored.items()},
        {identity(metric): key for key, metric in metrics.items()},
        said,
        labels,
        None if of_new_rows is None else _as_scores(of_new_rows, target),
        predictions.models if keeps_models else None,
        predictions.best_rounds or None,
    )


def _as_scores(scores: Data, target: Target) -> Data:
    """One column, where there is a positive class."""
    if target.classes is None or target.positive is None or scores.ndim == 1:
        return scores
    positive = target.classes.index(target.positive)
    if target.options.input == "logit":  # one column of logits is the log odds
        return np.subtract(scores[:, positive], scores[:, 1 - positive])
    return Scores(scores, "the scores", "score").of_one_class(positive).values.copy()


def _pooled_report(jobs: list[Job], run: Run, remarks: list[str]) -> Report:
    """Its heading counts a row once, however often it was tested."""
    target, tested, measured = run.target, run.tested, {}
    for job in jobs:
        n_undefined = int(np.isnan(job.values).sum()) if isinstance(job, MeanOfJobs) else 0
        estimate = Estimate(job.value, n_undefined=n_undefined)
        measured[job.key] = Measured(entry_of(job, estimate), remark=job.remark)
    # Metrics of values read any task as regression, so another reading says more.
    problems = sorted((job.task.problem for job in jobs), key=lambda p: p.task == "regression")
    n_positive = 0
    positive = next((p.pos_label for p in problems if p.pos_label is not None), None)
    if positive in target.seen:
        n_positive = int(np.sum(target.strata[tested] == target.seen.index(positive)))
    row_counts = RowCounts(run.n_tested, 0, n_positive, run.is_weighted)
    return build_report(problems, row_counts, measured, remarks=remarks)
