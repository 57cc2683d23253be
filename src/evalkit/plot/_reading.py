"""Read a plot's data as `evaluate` would."""

from collections.abc import Hashable

from .._base.typing import Data
from .._base.warnings import warning_once
from .._engine.computing import compute, demands_for, read
from .._engine.jobs import Job
from .._inputs.errors import prefixed
from .._reading.options import Options
from .._registry import MetricLike


def scored(
    metric: MetricLike,
    y_true: Data,
    models: dict[Hashable, Data],
    sample_weight: Data,
    options: Options,
) -> dict[Hashable, Job]:
    """One metric on each model's predictions, with the checked rows behind it."""
    jobs, demands = {}, demands_for(metric)
    with warning_once():
        for model, y_pred in models.items():
            try:
                (jobs[model],) = compute(read(y_true, y_pred, sample_weight, options, demands))
            except ValueError as error:
                if model == "":
                    raise
                raise prefixed(f"With {model!r} as y_pred: ", error) from error
    return jobs
