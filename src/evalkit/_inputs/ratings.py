"""Ordinal ratings: their scale, and telling half steps from a regressor's raw output."""

import numpy as np

from .._typing import Array, Data, Label
from .containers import as_column, ordered_categories
from .errors import listing, reject
from .labels import Coded, decode, encode
from .numbers import is_real_type


def rating_scale(y_true: Data, y_pred: Data) -> list[Label] | None:
    """The levels of whichever argument is an ordered categorical."""
    true, predicted = ordered_categories(y_true), ordered_categories(y_pred)
    if true and predicted and [level for level in true if level in predicted] != predicted:
        raise ValueError(
            f"y_true is ordered as {listing(true)} but y_pred as {listing(predicted)}; "
            "give both the same categories, or pass the scale as labels=."
        )
    return true or predicted


def as_ratings(y_true: Data, y_pred: Data, has_scale: bool) -> tuple[Coded, Coded]:
    """Code both columns. Fractions need a declared scale, or must be halves like the truth's."""
    truth = encode(as_column(y_true, "y_true"), "y_true", fractions=True)
    prediction = encode(as_column(y_pred, "y_pred"), "y_pred", fractions=True)
    if not has_scale:
        step = 0.5 if _off_step(truth, 1).any() else 1
        for column, name in ((truth, "y_true"), (prediction, "y_pred")):
            if (is_off := _off_step(column, step)).any():
                remedy = "round it to the rating scale, or list the scale in labels="
                reject(name, decode(column), is_off[column.codes], "a fractional rating", remedy)
    return truth, prediction


def _off_step(column: Coded, step: float) -> Array:
    return np.array([is_real_type(type(r)) and float(r) % step != 0 for r in column.classes])


def nearest_ratings(values: Array, ratings: list[Label], is_whole_scale: bool) -> Array:
    """Round a regressor's output to the sorted ratings; midway goes to the higher one.

    Unless they are the whole scale, it also has the evenly spaced ratings between them.
    """
    scale = np.array(ratings)
    halves = np.diff(2.0 * scale)
    if not is_whole_scale and len(halves) and not (halves % 1).any():
        step = np.gcd.reduce(halves.astype(np.int64)) / 2
        steps = np.floor((values.clip(scale[0], scale[-1]) - float(scale[0])) / step + 0.5)
        return (scale[0] + steps * step).astype(scale.dtype)
    return scale[(scale[:-1] / 2 + scale[1:] / 2).searchsorted(values, side="right")]
