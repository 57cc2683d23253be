"""A direct call of a metric of masks or boxes, which reads its rows as `evaluate` does."""

from typing import TYPE_CHECKING, Unpack

from .._base.typing import Data, MetricOptions, Score
from .._registry import RECORDS, Choice, Metric

if TYPE_CHECKING:
    from .._reading.options import Declared


def score_composite(
    name: str,
    own: MetricOptions,
    y_true: Data,
    y_pred: Data,
    sample_weight: Data,
    **declared: Unpack["Declared"],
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
    options = as_options(**declared)
    demands = demands_of({name: Metric(Choice(record, own), name)})
    (job,) = compute(read(y_true, y_pred, sample_weight, *settle_composite(options, demands)))
    return job.value
