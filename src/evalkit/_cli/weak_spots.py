"""What --slices and --html add to a command."""

from collections.abc import Hashable
from pathlib import Path

from .._base.typing import Array
from .._base.warnings import held_back
from .._reading.demands import Demands, demands_of
from .._registry.direction import has_best
from .._verbs.slices.find_slices import slices_of
from .._verbs.slices.slices_result import EXPORTED, Slices
from ..plot._report.write_report import write_page
from .call import Call
from .inputs import Inputs
from .key_cells import read_feature
from .output import Document


def read_features(inputs: Inputs) -> dict[str, Array] | None:
    """The columns of --slices by name, of which a repeated one gets its place in the file."""
    names, features = [column.name for column in inputs.features], {}
    for name, column in zip(names, inputs.features):
        key = name if names.count(name) == 1 else f"{name} (column {column.number + 1})"
        features[key] = read_feature(column)
    return features or None


def slices_of_model(
    call: Call, name: Hashable, features: dict[str, Array], demands: Demands
) -> Slices:
    """One model's weak slices, by the first metric that has a best, or else by each row's loss."""
    first = next((demands_of({k: m}) for k, m in demands.metrics.items() if has_best(m)), None)
    return slices_of(
        call.predictions, name, features, first, call.design(), call.clusters, call.time
    )


def describe_slices(found: Slices) -> dict[str, Document]:
    """The weak slices as --json prints them."""
    names = ("rule", "columns", *EXPORTED[1:])
    listed: list[Document] = [{name: getattr(own, name) for name in names} for own in found.slices]
    return {"metric": found.metric, "found": listed, "skipped": [*map(str, found.skipped)]}


def write_html(path: str, call: Call, features: dict[str, Array] | None, demands: Demands) -> None:
    """Write the report. Its warnings are in it."""
    predictions, by, clusters, time, *_ = call
    with held_back():
        write_page(Path(path), predictions, demands, call.design(), features, by, clusters, time)
