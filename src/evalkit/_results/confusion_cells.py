"""A report's confusion matrix, kept as the cells that are not empty."""

from typing import NamedTuple, TypedDict

import numpy as np

from .._base.typing import Array
from ..confusion._matrices import MOST_CLASSES


class CellsState(TypedDict):
    """`ConfusionCells` as built-in containers."""

    shape: tuple[int, ...]
    cells: list[int]
    weights: list[float]


class ConfusionCells(NamedTuple):
    """A matrix by its occupied cells.

    `cells` are flat positions in a matrix of this shape. Unweighted counts are whole.
    """

    shape: tuple[int, ...]
    cells: Array
    weights: Array

    def dense(self) -> Array:
        """The matrix."""
        if self.shape[-1] > MOST_CLASSES:
            raise ValueError(
                f"There are {self.shape[-1]:,} classes, and a confusion matrix takes at most "
                f"{MOST_CLASSES:,}; read the report's classes instead."
            )
        matrix = np.zeros(self.shape, self.weights.dtype)
        np.add.at(matrix.reshape(-1), self.cells, self.weights)
        return matrix

    def to_plain(self) -> CellsState:
        """For a pickle."""
        return {"shape": self.shape, "cells": self.cells.tolist(), "weights": self.weights.tolist()}

    @classmethod
    def from_plain(cls, state: CellsState) -> "ConfusionCells":
        """The reverse of `to_plain`."""
        return cls(state["shape"], np.array(state["cells"], np.intp), np.array(state["weights"]))
