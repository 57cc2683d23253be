"""The order of named quantiles, for front ends that go on with bare arrays."""

from collections.abc import Iterable

from .._base.typing import Data
from .._core.column_order import names_of
from .._core.finish import ColumnNames
from .._inputs.containers import as_array
from .._registry import Metric


def order_of_quantiles(metrics: Iterable[Metric], names: list[str] | None) -> list[int] | None:
    """The order in which the first metric of quantiles or intervals reads these columns."""
    for metric in metrics:
        if metric._record.reads_quantiles and metric._plan and metric._plan.column_order:
            return metric._plan.column_order(ColumnNames(None, names))
    return None


def in_order_of_quantiles(metrics: Iterable[Metric], predicted: Data) -> Data:
    """A table of named quantiles as an array in that order, and anything else as it is."""
    order = order_of_quantiles(metrics, names_of(None, predicted).predicted)
    return predicted if order is None else as_array(predicted, "y_pred")[:, order]
