"""Score a regressor with a metric of labels, where the caller hands over a model, not ratings."""

from .._inputs.labels import encode
from .._inputs.ratings import nearest_ratings
from .._registry import Metric
from .._typing import Array, Data, Label
from .observations import Column


def round_to_ratings(
    y_true: Data, y_pred: Data, metric: Metric, labels: list[Label] | None
) -> Array | None:
    """The nearest ratings, if a metric of labels meets fractions that no threshold would settle."""
    true, predicted = Column(y_true, "y_true"), Column(y_pred, "y_pred")
    if not (metric.needs == "label" and true.array.ndim == predicted.array.ndim == 1):
        return None
    if not (true.is_numeric and predicted.is_continuous):
        return None
    declared = metric._options.get("labels", labels)
    if declared is None:
        ratings = encode(true.array, "y_true", fractions=True).classes
    else:
        ratings = sorted(declared)
    if len(ratings) <= 2 and metric._record.name != "qwk":
        return None
    return nearest_ratings(predicted.numbers, ratings, declared is not None)
