"""The verb that computes many metrics at once."""

from typing import Any

import numpy as np

from ._engine.jobs import Job
from ._engine.run import resolve, run
from ._inference.cautions import thin_data, undefined_groups, warn_once, weak_intervals
from ._inference.design import Design, as_design
from ._inference.grouped import estimate_groups
from ._inference.pooled import estimate_pooled
from ._inputs.groups import as_groups
from ._inputs.labels import Coded
from ._results.groups import GroupTable
from ._results.report import Entry, Report
from ._results.tables import units_of
from ._typing import Data, Label


def evaluate(
    y_true: Data,
    y_pred: Data,
    metrics: Any = None,
    *,
    task: str | None = None,
    threshold: float | None = None,
    pos_label: Label = None,
    labels: Data = None,
    sample_weight: Data = None,
    by: Data = None,
    ci: float | None = None,
    ci_method: str = "auto",
    clusters: Data = None,
    n_resamples: int = 1000,
    seed: int = 0,
) -> Report:
    """Compute many metrics from one check, one encoding and one sort of the data.

    Parameters
    ----------
    y_true : array-like
        Labels, numbers, an indicator matrix, or each row's collection of labels or relevant items.
    y_pred : array-like
        Labels, scores, probabilities (one column, or one per class), numbers or ranked lists.
    metrics : metric, list of metrics or dict of key to metric, optional
        Each is a name, one of evalkit's functions, or the result of `metric`. By default, a set
        that suits the task. On multiclass data "auc" is one-vs-rest, and rates such as "f1" are
        macro averages.
    task : {"binary", "multiclass", "multilabel", "regression", "ranking"}, optional
        Needed only where the metrics and the data leave it open; the error then says so.
    threshold : float, optional
        A score at or above it predicts the positive class. By default 0.5, if all scores are
        within [0, 1].
    pos_label : label, optional
        The positive class of binary data. Not needed for 0/1, -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the columns of `y_pred` or of the rating scale.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    by : array-like, or data frame, dict or list of columns, optional
        Each row's group. The labels, the positive class and the rating scale still come from all
        the rows.
    ci : float, optional
        The level of the intervals, such as 0.95. They cover the sampling of the test rows, not
        retraining.
    ci_method : {"auto", "bootstrap"}, default "auto"
        Without weights or clusters, "auto" takes Wilson's interval for proportions and DeLong's for
        binary AUC. Everything else takes the bootstrap.
    clusters : array-like, optional
        Each row's user, patient or site, where rows are not independent. They are resampled whole.
    n_resamples : int, default 1000
        The number of bootstrap resamples, up to a million.
    seed : int, default 0
        The same seed gives the same intervals.

    Returns
    -------
    Report
        A mapping from each metric's key to its value, which prints as a table. Its `task`,
        `n_rows`, `pos_label` and `threshold` tell how the data was read. With `ci`, each value has
        `low`, `high`, `stderr`, `method` and `n_undefined`. With `by`, `groups` has each group's
        report and `mean` the mean over groups. `to_dict`, `to_pandas` and `to_polars` export it.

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
    >>> accuracy = ek.evaluate([0, 1] * 50, [0, 1] * 40 + [1, 0] * 10, ci=0.95)["accuracy"]
    >>> accuracy, round(accuracy.low, 3), round(accuracy.high, 3), accuracy.method
    (0.8, 0.711, 0.867, 'wilson')
    """
    design = None if ci is None else as_design(ci, ci_method, n_resamples, seed)
    if design is None and (clusters is not None or ci_method != "auto"):
        option = "ci_method" if clusters is None else "clusters"
        raise ValueError(f"{option} shapes only the intervals; add ci=0.95, or leave it out.")
    chosen = {} if metrics is None else resolve(metrics)
    reading, jobs = run(y_true, y_pred, chosen, task, threshold, pos_label, labels, sample_weight)
    n_rows, notes = reading.request.true.n_rows, reading.notes
    grouping = None if by is None else as_groups(by, "by", y_true, n_rows)
    design = design and design.with_clusters(clusters, reading.request)

    pooled = estimate_pooled(jobs, design)
    cautions: list[str] = []
    if design is not None:
        cautions += thin_data(jobs, design)
        cautions += weak_intervals({job.key: found for job, found in pooled.items()}, design)
        if any(design.method(job) == "bootstrap" for job in jobs):
            notes.append(design.describe(units_of(reading.name)))
    table, undefined = None, list[str]()
    if grouping is not None:
        table, undefined, of_groups = _tabulate_groups(jobs, *grouping, design)
        cautions += of_groups
    warn_once(undefined, cautions)

    entries = {}
    for job, found in pooled.items():
        caveat = job.plan.caveat if job.plan and design else ""
        entries[job.key] = Entry(found.at(0), job.metric.greater_is_better, job.note or caveat)
    context = reading.name, n_rows, reading.pos_label, reading.threshold, notes
    return Report(entries, *context, design and design.level, table)


def _tabulate_groups(
    jobs: list[Job], names: list[str], groups: Coded, design: Design | None
) -> tuple[GroupTable, list[str], list[str]]:
    """The groups' results, what is undefined among them, and any cautions on their intervals."""
    results = estimate_groups(jobs, groups, design)
    estimates = {job.key: result.estimates() for job, result in results.items()}
    means = {job.key: result.mean() for job, result in results.items()}
    sizes = np.bincount(groups.codes, minlength=len(groups.classes))
    undefined = list(undefined_groups(list(results.values()), groups.classes))
    cautions = []
    if design is not None:
        cautions = [*thin_data(jobs, design, groups), *weak_intervals(estimates, design, True)]
    return GroupTable(names, groups.classes, sizes, estimates, means), undefined, cautions
