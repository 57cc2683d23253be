"""The record of every metric, and how a name, a function or a `Metric` resolves to one."""

from .._base.pickling import keep_former_names
from .first_defaults import with_first_defaults
from .metrics import Metric, MetricLike, as_bounds, find, list_metrics, metric, stored_name
from .records import (
    HISTORY,
    OF_COMPOSITE_DATA,
    RECORDS,
    SERIES,
    Choice,
    Function,
    Record,
    accepts,
    check_options,
    options_of,
    options_of_function,
    register,
    require_options,
    unlike_function,
    without_data,
)
from .resolving import Metrics, keyed, require_direction, resolve

__all__ = [
    "HISTORY",
    "OF_COMPOSITE_DATA",
    "RECORDS",
    "SERIES",
    "Choice",
    "Function",
    "Metric",
    "MetricLike",
    "Metrics",
    "Record",
    "accepts",
    "as_bounds",
    "check_options",
    "find",
    "keyed",
    "list_metrics",
    "metric",
    "options_of",
    "options_of_function",
    "register",
    "require_direction",
    "require_options",
    "resolve",
    "stored_name",
    "unlike_function",
    "with_first_defaults",
    "without_data",
]

# Pickles name a function by its module.
metric.__module__ = list_metrics.__module__ = "evalkit"
keep_former_names(globals())
