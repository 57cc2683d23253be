"""LightGBM's Dataset and XGBoost's DMatrix, as their native interfaces hand them over."""

from typing import Protocol, TypeGuard

import numpy as np

from .._base.typing import Array, Data


class Dataset(Protocol):
    """What a Dataset and a DMatrix have in common."""

    def get_label(self) -> Array:
        """The truth."""

    def get_weight(self) -> Array | None:
        """The weight of each row, or of each query."""


def is_dataset(data: Data) -> TypeGuard[Dataset]:
    return hasattr(data, "get_label") and hasattr(data, "get_weight")


def read_dataset(data: Dataset) -> tuple[Array, Array | None]:
    """The labels, and the weight of each row. XGBoost has one for each query, if it has queries."""
    labels, weights = data.get_label(), data.get_weight()
    if weights is None or not len(weights):
        return labels, None
    sizes = query_sizes(data)
    if sizes is not None and len(sizes) == len(weights) != len(labels):
        weights = weights.repeat(sizes)
    return labels, weights


def query_sizes(data: Dataset) -> Array | None:
    """The number of rows in each query. Without queries, LightGBM has None and XGBoost []."""
    sizes = data.get_group() if hasattr(data, "get_group") else None
    return None if sizes is None or not len(sizes) else np.asarray(sizes, np.intp)


def unflattened(true: Array, predicted: Array) -> Array:
    """The truth in the predictions' shape, where XGBoost has flattened several targets."""
    is_flattened = true.ndim == 1 < predicted.ndim and true.size == predicted.size
    return true.reshape(predicted.shape) if is_flattened else true
