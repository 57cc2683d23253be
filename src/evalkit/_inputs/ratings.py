"""Ordinal ratings: their scale, and telling half steps from a regressor's raw output."""

import numpy as np

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Array, Data, Label
from .categories import as_label_column, encode_column
from .containers import ordered_categories
from .errors import listing, reject
from .labels import Coded, decode
from .numbers import is_real


def rating_scale(y_true: Data, y_pred: Data) -> list[Label] | None:
    """The levels of whichever argument is an ordered categorical."""
    if type(y_true) is np.ndarray and type(y_pred) is np.ndarray:
        return None
    true, predicted = ordered_categories(y_true), ordered_categories(y_pred)
    if true and predicted and [level for level in true if level in predicted] != predicted:
        raise AmbiguousInputError(
            say(
                "y_true is ordered as {} but y_pred as {}; give both the same categories, or pass "
                "the scale as {labels}.",
                listing(true),
                listing(predicted),
            )
        )
    return true or predicted


def as_ratings(y_true: Data, y_pred: Data, has_scale: bool) -> tuple[Coded, Coded]:
    """Code both columns. Fractions need a declared scale, or must be halves like the truth's."""
    truth = as_true_ratings(y_true, has_scale)
    prediction = encode_column(as_label_column(y_pred, "y_pred"), "y_pred", fractions=True)
    if not has_scale:
        _require_step(prediction, 0.5 if any(_off_step(truth, 1)) else 1, "y_pred")
    return truth, prediction


def as_true_ratings(y_true: Data, has_scale: bool, name: str = "y_true") -> Coded:
    """Code the truth, which without a declared scale has whole numbers or halves."""
    truth = encode_column(as_label_column(y_true, name), name, fractions=True)
    if not has_scale:
        _require_step(truth, 0.5, name)
    return truth


def _require_step(column: Coded, step: float, name: str) -> None:
    if any(is_off := _off_step(column, step)):
        remedy = say("round it to the rating scale, or list the scale in {labels}")
        reject(name, decode(column), np.take(is_off, column.codes), "a fractional rating", remedy)


def _off_step(column: Coded, step: float) -> list[bool]:
    return [type(r) is not int and is_real(r) and float(r) % step != 0 for r in column.classes]


def nearest_ratings(values: Array, ratings: list[Label], is_whole_scale: bool) -> Array:
    """Round a regressor's output to the sorted ratings; midway goes to the higher one.

    Unless they are the whole scale, it also has the evenly spaced ratings between them.
    """
    scale = np.array(ratings)
    halves = np.diff(2.0 * scale)
    if not is_whole_scale and len(halves) and not (halves % 1).any():
        step = np.gcd.reduce(halves.astype(np.int64)) / 2
        steps = np.floor((values.clip(scale[0], scale[-1]) - float(scale[0])) / step + 0.5)
        nearest: Array = (scale[0] + steps * step).astype(scale.dtype)
    else:
        nearest = scale[(scale[:-1] / 2 + scale[1:] / 2).searchsorted(values, side="right")]
    return nearest
