"""Boundaries that are searched and applied as logits, and reported as probabilities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._base.plain import Reader
from ..._base.typing import Array, Numbers

_LARGEST = np.finfo(np.float64).max


class Logits(NamedTuple):
    """A fit's boundaries, and its folds'. They `are_shown` if no probabilities split rows alike."""

    chosen: Array
    by_fold: Array | None
    are_shown: bool


def finite(logits: Array) -> Array:
    """Infinite logits are probabilities of 0 and 1, which an infinite boundary lies beyond."""
    return np.clip(logits, -_LARGEST, _LARGEST)


def as_probabilities(boundaries: Numbers) -> Array:
    """The sigmoid. An infinite boundary means never or always on either scale, and so stays."""
    from scipy.special import expit

    return np.where(np.isinf(boundaries), boundaries, expit(boundaries))


def are_lost_in_rounding(
    logits: Array, boundaries: Numbers, split: Callable[[Array, Numbers], Array]
) -> bool:
    """Whether some row falls on another side of the boundaries once both are probabilities."""
    rounded = as_probabilities(boundaries)[()]
    return bool((split(logits, boundaries) != split(as_probabilities(logits), rounded)).any())


def read_logits(stored: Reader, chosen: Array, by_fold: Array | None) -> Logits | None:
    """The logits of these stored boundaries. Release 0.1 had none, and split the probabilities."""
    if not stored.holds("logits"):
        return None
    own = stored.nested("logits")
    return Logits(
        own.array("chosen", chosen.shape),
        None if by_fold is None else own.array("by_fold", by_fold.shape),
        own.flag("are_shown"),
    )
