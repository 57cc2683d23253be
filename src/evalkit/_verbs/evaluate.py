"""The verb that computes many metrics at once."""

from collections.abc import Hashable
from typing import Unpack

import numpy as np

from .._base.messages import say
from .._base.typing import CiMethod, Data
from .._base.warnings import warning_once
from .._engine.computing import demands_for
from .._engine.jobs import MeanOfJobs
from .._engine.tasks import Task
from .._inference.classes import by_class
from .._inference.design import Design, check_sampling, optional_design
from .._inference.reporting import build_report, groups_of, measure, row_counts_of
from .._inputs.lazy import computed, has_lazy
from .._inputs.options import check_flag
from .._inputs.own_arrays import origin_of
from .._reading.composite import settle_composite
from .._reading.demands import Demands
from .._reading.options import Declared, as_options
from .._registry import Metrics
from .._results.report import Report
from .cross_validation.validation_result import CrossValidation
from .keywords import taking_options
from .predictions import ALONE, Predictions, as_predictions


@taking_options()
def evaluate(
    y_true: Data,
    y_pred: Data,
    metrics: Metrics | None = None,
    *,
    query: Data = None,
    sample_weight: Data = None,
    by: Data = None,
    per_class: bool = False,
    ci: float | None = None,
    ci_method: CiMethod = "auto",
    clusters: Data = None,
    time: Data = None,
    n_resamples: int = 1000,
    seed: int = 0,
    bins: Data = None,
    **options: Unpack[Declared],
) -> Report:
    """Compute many metrics from one check, one encoding and one sort of the data.

    Dask arrays and dataframe columns are read once, block by block, on the current scheduler.

    Parameters
    ----------
    y_true : array-like or None
        Labels, numbers, an indicator matrix, or each row's collection of labels or relevant items.
        Or a mask, a sequence of labels or a dict of boxes for each row. None for graded rows.
    y_pred : array-like or CrossValidation
        Labels, scores, probabilities (one column, or one per class), numbers or ranked lists.
        Or for each row such labels or scores of all its elements, or a dict of detected boxes.
        Or for "mean" and "pass@K" each question's grade, or the grades of its samples.
        Or a result of `cross_validate`, beside the whole truth and whole side columns. It brings
        its options, metrics, weights and queries, and for intervals its groups or times.
    metrics : metric, list of metrics or dict of key to metric, optional
        Each is a name from `list_metrics`, a function of evalkit's or scikit-learn's, or the result
        of `metric` or `row_metric`. By default, a set that suits the task. On multiclass data "auc"
        is one-vs-rest, and rates such as "f1" are macro averages.
    query : array-like, or data frame, dict or list of columns, optional
        Each row's query, for a table with a row per query and item, in any order. `y_true` is then
        the item's grade, and `y_pred` its score, or -inf if it was not retrieved. Weights, groups
        and clusters must be constant within a query. Of graded rows, it is each sample's question.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    by : array-like, or data frame, dict or list of columns, optional
        Each row's group, to score each group by itself too. The labels, the positive class and the
        rating scale still come from all the rows.
    per_class : bool, default False
        Also score each class against the rest, by the metrics that are averages over the classes,
        such as "precision", "recall", "f1" and "auc".
    ci : float, optional
        The level of the intervals, such as 0.95; by default there are none. They cover the sampling
        of the test rows, not retraining.
    ci_method : {"auto", "bootstrap", "delong"}, default "auto"
        "auto" chooses for each metric, and each value names its `method`. "bootstrap" always
        resamples. "delong" gives binary AUC the normal interval of R's pROC, however few the rows,
        and takes no weights, clusters or time.
    clusters : array-like, optional
        Each row's user, patient or site, where rows are not independent. Each cluster is resampled
        whole. It needs `ci`. Of several columns the coarsest counts, and the rest must nest in it.
    time : array-like, optional
        Each row's date or step, where rows depend on their neighbours. The rows are cut into ten
        blocks of time, which then count as clusters. It needs `ci`, and excludes `clusters`.
    n_resamples : int, default 1000
        The number of bootstrap resamples, up to a million.
    seed : int, default 0
        Seeds the resamples. The same seed gives the same intervals.
    bins : int or array-like, optional
        Computes AUC in fixed memory, as very long Dask input may need: from this many bins of
        [0, 1] and as many on either side, or from bins with these edges. The value's `bracket` is
        the range that holds the exact AUC. It excludes `ci`, `per_class` and your own metrics.
    **options
        What the data means, such as `task`, `input`, `threshold`, `pos_label` and `labels`.
        ``help()`` lists each.

    Returns
    -------
    Report
        A mapping from each metric's key to its value, which prints as a table. Its `task`,
        `n_rows`, `n_ignored`, `pos_label` and `threshold` tell how the data was read. With `ci`,
        each value has `low`, `high`, `stderr`, `method` and `n_undefined`. With `by`, `groups` has
        each group's report, `mean` the mean over groups and `gaps()` their differences. With
        `per_class`, `classes` has each class's report. `confusion_matrix` counts any predicted
        labels. `to_dict`, `to_pandas`, `to_polars` and `to_floats` export it.

    Raises
    ------
    AmbiguousInputError
        If the data can be read in several ways that give different numbers. It names the option
        that settles it.

    See Also
    --------
    compare : Tests whether one model is better than another on the same rows.
    Accumulator : Gives the same report from data that comes in batches.
    find_slices : Looks for the rows on which the model does worse.
    write_report : Puts the numbers and their plots in one HTML file.

    References
    ----------
    Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference.
    Journal of the American Statistical Association, 22(158), 209-212.

    DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under two or
    more correlated receiver operating characteristic curves: a nonparametric approach. Biometrics,
    44(3), 837-845.

    Efron, B. (1987). Better bootstrap confidence intervals. Journal of the American Statistical
    Association, 82(397), 171-185.

    Examples
    --------
    >>> import evalkit as ek
    >>> report = ek.evaluate([0, 0, 1, 1], [0.1, 0.6, 0.6, 0.9], ["auc", "f1"])
    >>> report["auc"]
    0.875
    >>> report
    Binary classification, 4 rows
    Positive class: 1 (2 rows, 50.0%)
    Threshold: positive where score >= 0.5
    <BLANKLINE>
    metric   value  better
    auc     0.8750  higher
    f1      0.8000  higher

    With `ci`, each value carries its interval:

    >>> accuracy = ek.evaluate([0, 1] * 50, [0, 1] * 40 + [1, 0] * 10, ci=0.95)["accuracy"]
    >>> accuracy, round(accuracy.low, 3), round(accuracy.high, 3), accuracy.method
    (0.8, 0.711, 0.867, 'wilson')

    With `query`, the rows are the scored items of each user:

    >>> user = ["ann", "bo", "ann", "bo"]
    >>> ek.evaluate([1, 1, 0, 0], [0.9, 0.2, 0.5, 0.7], "mrr@10", query=user)["mrr@10"]
    0.75
    """
    check_flag("per_class", per_class)
    design = optional_design(ci, ci_method, n_resamples, seed)
    check_sampling(design, sample_weight, clusters, time)
    if time is not None:  # its blocks need all the rows at once
        arguments = computed(y_true, y_pred, sample_weight, by, time, query)
        y_true, y_pred, sample_weight, by, time, query = arguments
    is_run = isinstance(y_pred, CrossValidation)
    demands = demands_for(metrics, has_history=is_run, takes_composite=True)
    if is_run and bins is not None:
        raise ValueError("A run is all in memory, so bins would save nothing; leave it out.")
    is_lazy = has_lazy(y_true, y_pred, sample_weight, by, clusters, query)
    if is_lazy and bins is None and (is_run or origin_of(y_pred)):  # blocks would be plain arrays
        arguments = computed(y_true, sample_weight, by, clusters, query)
        y_true, sample_weight, by, clusters, query = arguments
    elif is_lazy or bins is not None:
        from .streaming.batch import Arguments
        from .streaming.graph import evaluate_in_blocks
        from .streaming.settings import Settings

        declared = as_options(**options, takes_composite=True)
        settings = Settings(*settle_composite(declared, demands, y_true), design, bins, per_class)
        given = Arguments(y_true, y_pred, sample_weight, by, clusters, query)
        return evaluate_in_blocks(settings, given)
    predictions = as_predictions(
        y_true, y_pred, options, sample_weight=sample_weight, query=query, takes_composite=True
    )
    return report_of(predictions, ALONE, demands, design, by, clusters, time, per_class=per_class)


def report_of(
    predictions: Predictions,
    name: Hashable,
    demands: Demands,
    design: Design | None,
    by: Data = None,
    clusters: Data = None,
    time: Data = None,
    *,
    per_class: bool = False,
) -> Report:
    """One model's report."""
    run, remarks = predictions.run if predictions.are_runs else None, []
    if run is None:
        jobs = predictions.jobs(name, demands)
        tasks = [jobs[0].task]
    else:
        with warning_once():
            jobs = predictions.jobs(name, demands)
        # Each output has a reading. Metrics of values take any task for regression, and say least.
        tasks = sorted(dict.fromkeys(job.task for job in jobs), key=_tells_least)
        remarks = [f"Out of fold: {len(run.sizes):,} {run.kind_of_folds}"]
        if n_untested := run.folds.n_rows - np.count_nonzero(run.tested):
            remarks.append(f"Never tested, so in no score: {n_untested:,} of the rows")
    task, groups = tasks[0], None
    names, keys = ([], None) if by is None else task.groups(by, "by")
    design = design and predictions.design(design, task, clusters, time)
    if keys is not None:
        groups = groups_of(names, keys, task, design)
    measured = measure(jobs, keys, design)
    if per_class and isinstance(jobs[0], MeanOfJobs):
        raise ValueError(
            say("With repeats, a run has no one value {per_class!s}; pass its oof, their mean.")
        )
    classes = by_class(jobs, measured, design, per_class=per_class)
    problems = [own.problem for own in tasks]
    return build_report(problems, row_counts_of(task), measured, groups, design, remarks, classes)


def _tells_least(task: Task) -> tuple[bool, bool]:
    return task.problem.task == "regression", task.problem.pos_label is None
