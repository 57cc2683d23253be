"""Results as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from .._results.estimate import fields_of
from .._results.export import to_json
from .._results.report import Report


def print_json(value: Any) -> None:
    """Print strict JSON, in which NaN is null and an infinity is text."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else to_json(value)


def metrics_of(report: Report) -> dict[str, Any]:
    """Each metric's value, interval and direction."""
    return {
        key: {name: value for name, value in fields_of(estimate).items() if name != "bracket"}
        | {"greater_is_better": greater_is_better}
        for key, (estimate, greater_is_better, _) in report._entries.items()
    }


def describe(report: Report) -> dict[str, Any]:
    """The metrics, how the data was read, and any groups."""
    facts = ("task", "n_rows", "n_ignored", "pos_label", "threshold", "ci")
    described = {"metrics": metrics_of(report), **{name: getattr(report, name) for name in facts}}
    if report.groups is not None and report.mean is not None:
        described["mean"] = metrics_of(report.mean)
        described["groups"] = [
            {"group": key, "n_rows": group.n_rows, "metrics": metrics_of(group)}
            for key, group in report.groups.items()
        ]
    return described
