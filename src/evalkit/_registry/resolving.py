"""From a verb's argument `metrics` to metrics that are ready to compute, by their keys."""

import functools
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from .._base.messages import Advice, say
from .._inputs.errors import ONLY_FOR_GRADES, ONLY_FOR_SOME_VERBS
from .direction import has_best
from .metrics import Metric, MetricLike, metric
from .records import HISTORY, require_options

Metrics: TypeAlias = MetricLike | Iterable[MetricLike] | Mapping[str, MetricLike]


def resolve(
    metrics: Metrics, *, has_history: bool = False, takes_composite: bool = False
) -> dict[str, Metric]:
    """The metrics by their keys: a name as typed, or else the metric's own.

    With `has_history`, the caller supplies `y_train` to a metric that lacks it.
    """
    listed: Iterable[MetricLike]
    if isinstance(metrics, Mapping):
        listed = [metric(which, name=name) for name, which in metrics.items()]
    elif isinstance(metrics, str) or not isinstance(metrics, Iterable):
        listed = [metrics]
    else:
        listed = metrics
    resolved: dict[str, Metric] = {}
    for which in listed:
        key, found = keyed(which, has_history=has_history, takes_composite=takes_composite)
        if key in resolved:
            renaming = Advice(", or rename it with metric(..., name=)")
            raise ValueError(say("{metrics!s} holds {!r} twice; drop one{}.", key, renaming))
        resolved[key] = found
    if not resolved:
        raise ValueError("metrics is empty; name at least one.")
    return resolved


def keyed(
    which: MetricLike, *, has_history: bool = False, takes_composite: bool = False
) -> tuple[str, Metric]:
    """One metric that is ready to compute, with its key."""
    if isinstance(which, str):
        key, found = str(which), _ready_by_name(which, has_history)
    else:
        found = _ready(which if isinstance(which, Metric) else metric(which), has_history)
        key = found.name
    if not takes_composite and found._record.is_composite:
        remedy = ""
        if found._record.reads == "masks":
            remedy = " With one label a row, IoU is 'jaccard' and Dice is 'f1'."
        rows = "sequences" if found._record.reads == "entities" else "images"
        raise ValueError(say("{} scores whole {}, {}.{}", key, rows, ONLY_FOR_SOME_VERBS, remedy))
    if not takes_composite:
        refuse_grades(key, found)
    return key, found


def refuse_grades(key: str, found: Metric) -> None:
    """Refuse a metric of graded rows, for a verb that needs a truth and predictions."""
    if found.needs == "grade":
        raise ValueError(say("{} is for {}.", key, ONLY_FOR_GRADES))


@functools.lru_cache(maxsize=256)
def _ready_by_name(name: str, has_history: bool) -> Metric:
    return _ready(metric(name), has_history)


def _ready(found: Metric, has_history: bool) -> Metric:
    """The metric, once it is known to lack no required option."""
    require_options(found._record, found._options | ({HISTORY: None} if has_history else {}))
    return found


def require_direction(found: Metric, purpose: str) -> None:
    """Refuse to rank models by a metric that has no best."""
    if not has_best(found):
        raise ValueError(
            f"{found.name} has neither a direction nor a target, so there is nothing to {purpose}; "
            "choose another metric."
        )
