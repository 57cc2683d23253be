"""The earlier formats of metrics, scorers and boosters' metrics. Format 1 is of release 0.1."""

from typing import Any

from .._base.typing import MetricOptions
from .._registry import HISTORY, metric, with_first_defaults


def migrate_metric(number: int, state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gets its release's defaults as options, under the name that it had."""
    which, options = state["which"], dict(state["options"])
    if (bounds := options.get("bounds")) and not bounds[0] < bounds[1]:
        options["bounds"] = None  # formats 1 and 2 may hold unchecked ones, which are no range
    if number == 1:
        # A history is read as soon as it is given, so it must wait for the defaults.
        history = {key: options.pop(key) for key in options.keys() & {HISTORY}}
        options = with_first_defaults(metric(which, **options))._to_stored()["options"] | history
    return {"which": which, "options": options}


def migrate_rules(number: int, state: MetricOptions) -> MetricOptions:
    """A scorer or a booster's metric of release 0.1 goes on by that release's rules."""
    return {"has_first_rules": True} | state
