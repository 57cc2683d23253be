"""LightGBM's Dataset and XGBoost's DMatrix, as their native interfaces hand them over."""

from typing import Protocol, TypeGuard

from .._typing import Array, Data


class Dataset(Protocol):
    """What the two have in common."""

    def get_label(self) -> Array:
        """The truth."""

    def get_weight(self) -> Array | None:
        """The weight of each row."""


def is_dataset(data: Data) -> TypeGuard[Dataset]:
    """Whether `data` is one of the two."""
    return hasattr(data, "get_label") and hasattr(data, "get_weight")


def read_dataset(data: Dataset) -> tuple[Array, Array | None]:
    """The labels and the weights. Absent weights are None in one and empty in the other."""
    weights = data.get_weight()
    return data.get_label(), weights if weights is not None and len(weights) else None


def unflattened(true: Array, predicted: Array) -> Array:
    """The truth in the predictions' shape, where XGBoost has flattened several targets."""
    is_flattened = true.ndim == 1 < predicted.ndim and true.size == predicted.size
    return true.reshape(predicted.shape) if is_flattened else true
