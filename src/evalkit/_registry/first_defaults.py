"""The defaults of release 0.1 that have changed since, under which its stored metrics go on."""

import math

from .._base.typing import MetricOptions
from .metrics import Metric
from .records import Record, options_of

# For every metric that has the option, unless the second table says otherwise.
_OF_OPTIONS: MetricOptions = {"zero_division": "warn", "force_finite": True, "spacing": "rank"}
_OF_SCALED_ERRORS: MetricOptions = {"by_position": True, "weigh_series": False}
_OF_METRICS: dict[str, MetricOptions] = {
    "ndcg": {"empty": "zero"},
    "label_ranking_average_precision": {"empty": "one"},
    "label_ranking_loss": {"empty": "zero"},
    "mape": {"eps": math.ulp(1.0)},
    "mase": _OF_SCALED_ERRORS,
    "rmsse": _OF_SCALED_ERRORS,
    "mcc": {"zero_division": 0},
    "top_k_accuracy": {"ties": "last"},
}
_OF_RANKED_LISTS: MetricOptions = {"empty": "zero"}


def first_defaults(record: Record) -> MetricOptions:
    """The options that make a built-in metric give the values that it gave in release 0.1."""
    shared = _OF_OPTIONS | (_OF_RANKED_LISTS if record.needs == "ranking" else {})
    first = shared | _OF_METRICS.get(record.name, {})
    return {key: value for key, value in first.items() if key in options_of(record)}


def with_first_defaults(found: Metric) -> Metric:
    """A metric that release 0.1 stored, under its name and with that release's defaults."""
    if found._record.plan is None:
        return found
    options = first_defaults(found._record) | found._options
    migrated = Metric(found._choice._replace(options=options), found._given_name)
    return migrated if migrated.name == found.name else Metric(migrated._choice, found.name)
