"""Read a plot's data as `evaluate` would."""

from typing import Any

from .._engine.jobs import Job
from .._engine.run import resolve, run
from .._typing import Data, Label


def scored(
    metric: Any,
    model: str,
    y_true: Data,
    y_pred: Data,
    sample_weight: Data,
    pos_label: Label = None,
    labels: Data = None,
    threshold: float | None = None,
    task: str | None = None,
) -> Job:
    """One metric on one model's predictions, with the checked rows behind it."""
    try:
        options = threshold, pos_label, labels, sample_weight
        return run(y_true, y_pred, resolve(metric), task, *options)[1][0]
    except ValueError as error:
        if model == "":
            raise
        raise ValueError(f"With {model!r} as y_pred: {error}") from error
