"""What CatBoost's raw scores mean while it trains, which it does not tell a metric."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from .._base.typing import Array, Data, Label
from .._inputs.labels import positions

LossLink = Literal["sigmoid", "softmax", "exp"]

_LINKS: dict[str, LossLink] = {
    "Logloss": "sigmoid",
    "CrossEntropy": "sigmoid",
    "Focal": "sigmoid",
    "MultiLogloss": "sigmoid",
    "MultiCrossEntropy": "sigmoid",
    "MultiClassOneVsAll": "sigmoid",
    "MultiClass": "softmax",
    "Poisson": "exp",
    "Tweedie": "exp",
}


def loss_name(parameters: Mapping[str, Data]) -> str | None:
    """The name of the loss without its options, or None for the default or a custom one."""
    return _loss_of(parameters).partition(":")[0] or None


def quantiles_of(parameters: Mapping[str, Data]) -> list[float]:
    """The quantile in each column under the loss MultiQuantile, and none under any other."""
    found = re.match(r"MultiQuantile:.*\balpha=([^;]+)", _loss_of(parameters))
    return [float(level) for level in found[1].split(",")] if found else []


def _loss_of(parameters: Mapping[str, Data]) -> str:
    loss = parameters.get("objective", parameters.get("loss_function"))
    return loss if isinstance(loss, str) else ""


def link_of(
    loss: str | None, *, is_classifier: bool, has_column_per_class: bool
) -> LossLink | None:
    """What `predict_proba` or `predict` applies to the raw scores."""
    if loss is None and is_classifier:
        return "softmax" if has_column_per_class else "sigmoid"
    return _LINKS.get(loss or "")


def from_columns(columns: Data) -> Array:
    """A copy of what CatBoost hands over column by column, with one column as a vector."""
    rows = np.array(columns, np.float64).T
    return rows[:, 0] if rows.ndim == 2 and rows.shape[1] == 1 else rows


def numbers_of(classes: Sequence[Label], parameters: Mapping[str, Data]) -> Array:
    """CatBoost's number for each of the sorted classes of the training rows."""
    return np.array(positions(classes, _in_training_order(classes, parameters)))


def of_sorted_classes(raw: Array, numbers: Array) -> Array:
    """The scores of the sorted classes, or of the second, from those of CatBoost's numbers."""
    if raw.ndim == 2:
        return raw[:, numbers]
    return -raw if numbers[0] else raw


def _in_training_order(classes: Sequence[Label], parameters: Mapping[str, Data]) -> list[Label]:
    weights = parameters.get("class_weights")
    names = parameters.get("class_names", weights if isinstance(weights, Mapping) else None)
    if names is not None:
        place = {name: at for at, own in enumerate(names) for name in (own, str(own))}
        return sorted(classes, key=lambda own: place.get(own, place.get(str(own), len(names))))
    if isinstance(classes[0], str):
        with suppress(ValueError):  # it orders text that spells numbers by those
            return sorted(classes, key=lambda own: float(str(own)))
    return list(classes)
