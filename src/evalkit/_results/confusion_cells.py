"""A report's confusion matrix, kept as the cells that are not empty."""

from typing import Any, NamedTuple

import numpy as np

from .._base.typing import Array
from ..confusion._matrices import MOST_CLASSES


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

    def to_plain(self) -> dict[str, Any]:
        """For a pickle."""
        return {"shape": self.shape, "cells": self.cells.tolist(), "weights": self.weights.tolist()}

    @classmethod
    def from_plain(cls, state: dict[str, Any]) -> "ConfusionCells":
        """The reverse of `to_plain`."""
        return cls(state["shape"], np.array(state["cells"], np.intp), np.array(state["weights"]))
