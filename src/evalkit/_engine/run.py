"""Read the data of one evaluation, and bind each metric to it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._inputs.classes import as_label_list
from .._inputs.lazy import computed
from .._inputs.options import as_real, check_choice
from .._registry import Metric, metric, require_options
from .._typing import Data, Label
from .classification import Binary, Multiclass, Multilabel
from .guess import guess_task
from .jobs import BuiltInJob, Job, OwnJob
from .observations import Request
from .tasks import Ranking, Regression, Task

WEIGHTED_NOTE = "Weighted by sample_weight"
TASKS = {task.name: task for task in (Binary, Multiclass, Multilabel, Regression, Ranking)}


def resolve(metrics: Any) -> dict[str, Metric]:
    """The metrics by their keys: a name as typed, or else the metric's own."""
    if isinstance(metrics, Mapping):
        metrics = [metric(which, name=name) for name, which in metrics.items()]
    elif isinstance(metrics, str) or not isinstance(metrics, Iterable):
        metrics = [metrics]
    resolved: dict[str, Metric] = {}
    for which in metrics:
        found = which if isinstance(which, Metric) else metric(which)
        require_options(found._record, found._options)
        key = str(which) if isinstance(which, str) else found.name
        if key in resolved:
            raise ValueError(
                f"metrics holds {key!r} twice; drop one, or rename it with metric(..., name=)."
            )
        resolved[key] = found
    if not resolved:
        raise ValueError("metrics is empty; name at least one, or pass None for the default set.")
    return resolved


def check_reading(
    task: str | None, threshold: Any, pos_label: Label, labels: Data
) -> tuple[float | None, Label, list[Label] | None]:
    """Check the options that say how to read the data, and return the last three as plain ones."""
    check_choice("task", task, (*TASKS, None))
    if threshold is not None:
        is_whole = isinstance(threshold, (int, np.integer))
        threshold = int(threshold) if is_whole else as_real("threshold", threshold)
    if isinstance(pos_label, np.generic):
        pos_label = pos_label.item()
    return threshold, pos_label, None if labels is None else as_label_list(labels, fractions=True)


def read(request: Request, chosen: dict[str, Metric], task: str | None) -> Task:
    """The task that is named, or else the one that the metrics and the data imply."""
    return TASKS[task or guess_task(request, [m._record for m in chosen.values()])](request)


def bind(reading: Task, chosen: dict[str, Metric]) -> list[Job]:
    """The chosen metrics, or else the task's own, computed on the data."""
    chosen = chosen or resolve(reading.default_metrics())
    reading.prepare([(m._record, m._options) for m in chosen.values()])
    jobs: list[Job] = [
        (BuiltInJob if m._record.plan else OwnJob)(key, m, reading) for key, m in chosen.items()
    ]
    if reading.request.sample_weight is not None:
        reading.notes.append(WEIGHTED_NOTE)
    return jobs


def run(
    y_true: Data,
    y_pred: Data,
    chosen: dict[str, Metric],
    task: str | None,
    threshold: float | None,
    pos_label: Label,
    labels: Data,
    sample_weight: Data,
) -> tuple[Task, list[Job]]:
    """How the data is read, and the metrics computed on it."""
    options = check_reading(task, threshold, pos_label, labels)
    y_true, y_pred, sample_weight = computed(y_true, y_pred, sample_weight)
    reading = read(Request(y_true, y_pred, sample_weight, *options), chosen, task)
    return reading, bind(reading, chosen)
