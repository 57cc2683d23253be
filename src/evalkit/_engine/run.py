"""Compute the metrics of one evaluation."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._registry import Metric, build_plan, metric, plan_options_of, require_options
from .tasks import Task

_AVERAGE_NOTES = {"ovr": "one-vs-rest", "macro": "macro average"}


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


def compute(task: Task, chosen: Metric) -> tuple[float, str]:
    """The metric's value, and a note of any average that the task chose for it."""
    record, given, request = chosen._record, chosen._options, task.request
    if record.plan is None:
        weights = request.sample_weight
        if record.needs != "ranking" and (values := request.weights.values) is not None:
            weights = values * request.weights.unit
        return chosen(*task.arguments(record), sample_weight=weights), ""
    supplied = {k: v for k, v in task.options(record, given).items() if k not in given}
    notes = (_AVERAGE_NOTES.get(supplied.get(key, "")) for key in ("multi_class", "average"))
    note = ", ".join(filter(None, notes))
    if given.keys() <= plan_options_of(record):
        return build_plan(record, supplied | given).run(task.rows(record)), note
    # Its own pos_label or labels read the scores another way, so it cannot share the rows.
    own = metric(chosen, **supplied)
    return own(
        request.true.given, request.predicted.given, sample_weight=request.sample_weight
    ), note
