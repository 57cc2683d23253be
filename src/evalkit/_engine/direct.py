"""A direct call of a metric of masks or boxes, which reads its rows as `evaluate` does."""

from .._base.typing import BoxFormat, Data, Label, MetricOptions, Score
from .._registry import RECORDS, Choice, Metric


def score_composite(
    name: str,
    own: MetricOptions,
    y_true: Data,
    y_pred: Data,
    sample_weight: Data,
    *,
    ignore_label: Label | None = None,
    threshold: float | None = None,
    class_axis: int | None = None,
    box_format: BoxFormat = "xyxy",
) -> Score:
    """The value of the registered metric with this name, under its `own` options."""
    # The metrics register on import, which stays quick without the engine.
    from .._reading.composite import settle_composite
    from .._reading.demands import demands_of
    from .._reading.options import as_options
    from .computing import compute, read

    record = RECORDS[name]
    # None leaves an option to the data, but as the average it asks for each class's value.
    own = {key: value for key, value in own.items() if key == "average" or value is not None}
    options = as_options(
        threshold=threshold, ignore_label=ignore_label, class_axis=class_axis, box_format=box_format
    )
    demands = demands_of({name: Metric(Choice(record, own), name)})
    (job,) = compute(read(y_true, y_pred, sample_weight, *settle_composite(options, demands)))
    return job.value
