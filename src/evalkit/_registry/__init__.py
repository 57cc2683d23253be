"""The record of every metric, and how a name, a function or a `Metric` resolves to one."""

from .._base.pickling import keep_former_names
from .first_defaults import with_first_defaults
from .metrics import Metric, MetricLike, list_metrics, metric, stored_name
from .records import (
    HISTORY,
    RECORDS,
    SERIES,
    Choice,
    accepts,
    options_of,
    register,
    require_options,
    without_data,
)
from .resolving import Metrics, keyed, require_direction, resolve

__all__ = [
    "HISTORY",
    "RECORDS",
    "SERIES",
    "Choice",
    "Metric",
    "MetricLike",
    "Metrics",
    "accepts",
    "keyed",
    "list_metrics",
    "metric",
    "options_of",
    "register",
    "require_direction",
    "require_options",
    "resolve",
    "stored_name",
    "with_first_defaults",
    "without_data",
]

# Pickles name a function by its module.
metric.__module__ = list_metrics.__module__ = "evalkit"
keep_former_names(globals())
