"""From the folds' predictions to their scores, and to what a reader should know of those."""

import math
from collections.abc import Iterator

import numpy as np

from ..._base.typing import Array, Data
from ..._base.warnings import UndefinedMetricWarning, warn, warning_once
from ..._core.scores import Scores
from ..._engine.jobs import Job
from ..._inference.cautions import failures
from ..._inference.reporting import Measured, RowCounts, build_report, entry_of
from ..._inputs.labels import Coded, distinct
from ..._reading.estimators import PREDICTIONS
from ..._registry import Metric
from ..._results.estimate import Estimate
from ..._results.formatting import format_number
from ..._results.report import Report
from .outputs import best_method, mean_of_repeats
from .provenance import provenance_of
from .scoring import FoldValues
from .target import Target
from .training import Fitter, FoldPredictions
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


def summarise(
    run: Fitter, predictions: FoldPredictions, n_repeats: int, kind_of_folds: str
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
        pooled = [jobs]
        if n_repeats > 1:
            pooled = [
                _jobs_of_repeat(run, rows, outputs, fold_ids, metrics, slice(at, None, n_repeats))
                for at in range(n_repeats)
            ]
    measured = {key: _mean_over_repeats([own[key] for own in pooled]) for key in jobs}
    values = {key: float(found.entry.estimate) for key, found in measured.items()}

    if said := [*misleading_means(scored, values), *failures(own.job for own in scored.values())]:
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
    method = best_method(outputs)
    oof = outputs[method]
    if n_repeats > 1:
        oof = mean_of_repeats(oof, n_repeats, method, target)
        remarks = [
            *remarks,
            f"Pooled: the mean of the {n_repeats:,} repeats' own. oof averages their predictions, "
            "and so may score better",
        ]
    queries = run.training.queries
    labels, of_new_rows = predictions.outputs.get(PREDICTIONS), predictions.of_new_rows
    if labels is not None and n_repeats > 1:
        labels = labels[::n_repeats].copy()  # the first repeat's
    return CrossValidation(
        tested,
        target.classes,
        _pooled_report(list(pooled[0].values()), measured, run, tested, remarks),
        {key: found.values for key, found in scored.items()},
        fold_ids,
        _as_scores(oof, target),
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
        folds.training_sizes(queries),
    )


def _jobs_of_repeat(
    run: Fitter,
    rows: Array,
    outputs: dict[str, Data],
    fold_ids: Array,
    metrics: dict[str, Metric],
    repeat: slice,
) -> dict[str, Job]:
    """The metrics on one repeat's predictions, which are each of a single model."""
    tested = run.tested(rows[repeat], {method: own[repeat] for method, own in outputs.items()})
    return tested.jobs(run.metrics_on(rows[repeat], fold_ids[repeat]) or metrics)


def _mean_over_repeats(jobs: list[Job]) -> Measured:
    first, estimate = jobs[0], Estimate(jobs[0].value)
    if len(jobs) > 1:
        values = np.array([job.value for job in jobs])
        estimate = Estimate(mean_and_spread(values)[0], n_undefined=int(np.isnan(values).sum()))
    return Measured(entry_of(first, estimate), remark=first.remark)


def _as_scores(scores: Data, target: Target) -> Data:
    """One column, where there is a positive class."""
    if target.classes is None or target.positive is None or scores.ndim == 1:
        return scores
    positive = target.classes.index(target.positive)
    if target.options.input == "logit":  # one column of logits is the log odds
        return np.subtract(scores[:, positive], scores[:, 1 - positive])
    return Scores(scores, "the scores", "score").of_one_class(positive).values.copy()


def _pooled_report(
    jobs: list[Job], measured: dict[str, Measured], run: Fitter, tested: Array, remarks: list[str]
) -> Report:
    """Its heading counts a row once, however often it was tested."""
    target, queries = run.target, run.training.queries
    # Metrics of values read any task as regression, so another reading says more.
    problems = sorted((job.task.problem for job in jobs), key=lambda p: p.task == "regression")
    n_positive = 0
    positive = next((p.pos_label for p in problems if p.pos_label is not None), None)
    if positive in target.seen:
        n_positive = int(np.sum(target.strata[tested] == target.seen.index(positive)))
    n_rows = int(np.count_nonzero(tested)) if queries is None else len(distinct(queries[tested]))
    row_counts = RowCounts(n_rows, 0, n_positive, run.training.weights is not None)
    return build_report(problems, row_counts, measured, remarks=remarks)
