"""From many classes' scores and a threshold for each to one class a row."""

import numpy as np

from ...._base.typing import Array
from ...._core.scores import LinkedScores, Scores
from ..boundaries import finite
from ..class_columns import ScoreKind
from ..kinds import Scale


def are_divided(kind: ScoreKind | None, scale: Scale | None) -> bool:
    """Probabilities are divided by the thresholds. Any other scores have them subtracted."""
    return kind == "proba" or (kind is None and scale == "proba")


def compared(scores: Scores) -> Array:
    """What the thresholds are set against: logits as such, and anything else as it is."""
    return scores.logits if isinstance(scores, LinkedScores) else scores.values


def winning_columns(values: Array, thresholds: Array, divides: bool) -> Array:
    """Each row's column. A tie goes to the first, and equal thresholds change nothing."""
    if (thresholds == thresholds[0]).all():
        return np.asarray(values.argmax(axis=1))
    with np.errstate(over="ignore"):
        return np.asarray(
            (values / thresholds if divides else finite(values) - thresholds).argmax(1)
        )


def as_divisors(subtracted: Array) -> Array:
    """The thresholds of probabilities that stand for these of logits, along the last axis."""
    highest = subtracted.max(-1, keepdims=True, where=np.isfinite(subtracted), initial=-np.inf)
    shares = np.exp(subtracted - highest)
    return np.asarray(shares / shares.sum(-1, keepdims=True, where=np.isfinite(shares)))
