"""What --slices and --html add to a command."""

from typing import Any

from .._base.typing import Array
from .._base.warnings import held_back
from .._registry import Metric
from .._registry.direction import has_best
from .._verbs.slices.find_slices import find_slices
from .._verbs.slices.slices_result import EXPORTED, Slices
from ..plot._report.write_report import write_report
from .call import Call
from .cells import Values
from .inputs import Inputs
from .key_cells import read_feature
from .options import TableOptions
from .output import Document

_LEVEL = 0.95  # without --ci


def read_features(inputs: Inputs) -> dict[str, Array] | None:
    """The columns of --slices by name, of which a repeated one gets its place in the file."""
    if inputs.features and inputs.query:
        raise ValueError("Slices are of rows and not of queries; name a query's features in --by.")
    names, features = [column.name for column in inputs.features], {}
    for name, column in zip(names, inputs.features):
        key = name if names.count(name) == 1 else f"{name} (column {column.number + 1})"
        features[key] = read_feature(column)
    return features or None


def slices_of_model(
    call: Call,
    model: int,
    features: dict[str, Array],
    metrics: dict[str, Metric] | None,
    ci: float | None,
) -> Slices:
    """One model's weak slices, by the first metric that has a best, or else by each row's loss."""
    metric = next(filter(has_best, (metrics or {}).values()), None)
    keywords: dict[str, Any] = {
        k: v for k, v in call.keywords.items() if k not in ("by", "query", "ties")
    }
    predicted, threshold = call.predicted[model], call.thresholds[model]
    return find_slices(
        call.true, predicted, features, metric, threshold=threshold, ci=ci or _LEVEL, **keywords
    )


def describe_slices(found: Slices) -> dict[str, Document]:
    """The weak slices as --json prints them."""
    names = ("rule", "columns", *EXPORTED[1:])
    listed: list[Document] = [{name: getattr(own, name) for name in names} for own in found.slices]
    return {"metric": found.metric, "found": listed, "skipped": [*map(str, found.skipped)]}


def write_html(
    path: str,
    options: TableOptions,
    call: Call,
    models: dict[str, Values],
    features: dict[str, Array] | None,
    metrics: dict[str, Metric] | None,
) -> None:
    """Write the report. Its warnings are in it."""
    with held_back():
        write_report(
            path,
            call.true,
            models,
            metrics,
            features=features,
            threshold=call.thresholds_by_name(models),
            ci=options.ci or _LEVEL,
            **call.keywords,
        )
