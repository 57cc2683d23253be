"""Results as JSON."""

import json
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from .._base.typing import Label
from .._results.export import JsonCell, to_json
from .._results.report import Report
from .._verbs.slices.slices_result import EXPORTED, Slices

# What a command prints, and the same once every cell is one that JSON can hold.
Document: TypeAlias = "Label | list[Document] | dict[str, Document] | None"
_Json: TypeAlias = "JsonCell | Sequence[_Json] | dict[str, _Json]"


def print_json(value: Document) -> None:
    """Print strict JSON, in which NaN is null and an infinity is text."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False))


def _plain(value: Document) -> _Json:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return to_json(value)


def metrics_of(report: Report) -> dict[str, Document]:
    """Each metric's value, interval and direction."""
    return {
        key: {
            "value": float(estimate),
            "low": estimate.low,
            "high": estimate.high,
            "stderr": estimate.stderr,
            "n_undefined": estimate.n_undefined,
            "method": estimate.method,
            "greater_is_better": greater_is_better,
            "target": target,
        }
        for key, (estimate, greater_is_better, _, target, _) in report._entries.items()
    }


def describe(report: Report, names: Mapping[Label, str] | None = None) -> dict[str, Document]:
    """The metrics, how the data was read, and any groups and classes, which may have `names`."""
    described: dict[str, Document] = {
        "metrics": metrics_of(report),
        "task": report.task,
        "n_rows": report.n_rows,
        "n_ignored": report.n_ignored,
        "pos_label": report.pos_label,
        "threshold": report.threshold,
        "ci": report.ci,
    }
    if report.groups is not None and report.mean is not None:
        described["mean"] = metrics_of(report.mean)
        described["groups"] = [
            {"group": key, "n_rows": group.n_rows, "metrics": metrics_of(group)}
            for key, group in report.groups.items()
        ]
    if report.classes is not None:
        classes: list[Document] = []
        for label, own in report.classes.items():
            entry: dict[str, Document] = {"class": label, "n_rows": own.n_rows}
            if names:
                entry["name"] = names.get(label)
            classes.append(entry | {"metrics": metrics_of(own)})
        described["classes"] = classes
    return described


def describe_slices(found: Slices) -> dict[str, Document]:
    """The weak slices as --json prints them."""
    names = ("rule", "columns", *EXPORTED[1:])
    listed: list[Document] = [{name: getattr(own, name) for name in names} for own in found.slices]
    return {"metric": found.metric, "found": listed, "skipped": [*map(str, found.skipped)]}
