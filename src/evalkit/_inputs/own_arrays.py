"""The arrays that a run hands out, which are known again if they come back unchanged.

They are plain numpy arrays, known by their identity, so nothing that is made from one is taken for
it.
"""

import weakref
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Data, Label


class Origin(NamedTuple):
    """The values that were handed out, the class of each column of scores, and their run."""

    values: Array
    classes: list[Label] | None
    run: object
    is_out_of_fold: bool


_ORIGINS: dict[int, Origin] = {}


def hand_out(origin: Origin) -> Array:
    """A copy for the caller, who may change it, or keep it longer than the run's result."""
    array = origin.values.copy()
    if type(array) is np.ndarray:
        _ORIGINS[id(array)] = origin
        weakref.finalize(array, _ORIGINS.pop, id(array))
    return array


def origin_of(data: Data) -> Origin | None:
    """Where an array came from, if it is one of ours and still has its values."""
    if (origin := _ORIGINS.get(id(data))) is None:
        return None
    return origin if np.array_equal(data, origin.values, data.dtype.kind == "f") else None


def is_bare(data: Data) -> bool:
    """Whether it is an array that says nothing of its columns."""
    return type(data) is np.ndarray and id(data) not in _ORIGINS


def own_names(data: Data, n_axes: int) -> list[str] | None:
    """The classes of our own scores, for the functions that read them in the names of columns."""
    if id(data) not in _ORIGINS or data.ndim != n_axes or (origin := origin_of(data)) is None:
        return None
    return None if origin.classes is None else list(map(str, origin.classes))
