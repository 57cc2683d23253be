"""The verb that computes many metrics at once."""

from typing import Any

import numpy as np

from ._engine.classification import Binary, Multiclass, Multilabel
from ._engine.data import Request
from ._engine.guess import guess_task
from ._engine.run import compute, resolve
from ._engine.tasks import Ranking, Regression
from ._inputs.classes import as_label_list
from ._inputs.options import as_real, check_choice
from ._results.report import Entry, Report
from ._typing import Data, Label

_TASKS = {task.name: task for task in (Binary, Multiclass, Multilabel, Regression, Ranking)}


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

    Returns
    -------
    Report
        A mapping from each metric's key to its value, which prints as a table. Its `task`,
        `n_rows`, `pos_label` and `threshold` tell how the data was read.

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
    """
    check_choice("task", task, (*_TASKS, None))
    if threshold is not None:
        is_whole = isinstance(threshold, (int, np.integer))
        threshold = int(threshold) if is_whole else as_real("threshold", threshold)
    if isinstance(pos_label, np.generic):
        pos_label = pos_label.item()
    listed = None if labels is None else as_label_list(labels, fractions=True)
    request = Request(y_true, y_pred, sample_weight, threshold, pos_label, listed)

    chosen = {} if metrics is None else resolve(metrics)
    reading = _TASKS[task or guess_task(request, [m._record for m in chosen.values()])](request)
    chosen = chosen or resolve(reading.default_metrics())
    reading.prepare([(m._record, m._options) for m in chosen.values()])

    entries = {}
    for key, metric in chosen.items():
        value, note = compute(reading, metric)
        entries[key] = Entry(value, metric.greater_is_better, note)
    notes = reading.notes + ([] if sample_weight is None else ["Weighted by sample_weight"])
    return Report(
        entries, reading.name, request.true.n_rows, reading.pos_label, reading.threshold, notes
    )
