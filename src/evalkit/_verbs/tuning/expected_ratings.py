"""From a probability for each rating to the one number that `tune_cuts` cuts."""

from typing import NamedTuple

import numpy as np

from ..._base.plain import Reader
from ..._base.typing import Array, Data, Label
from ..._core.scores import Scores
from ..._engine.classification import Classification
from ..._inputs.errors import listing
from ..._inputs.labels import positions
from ..._inputs.numbers import is_real
from ...multiclass._kappa import rating_places
from ..predictions import Predictions
from .class_columns import Columns, ScoreKind, columns_as_named, read_columns


class Expectation(NamedTuple):
    """The rating of each column of probabilities, and the number that it counts as."""

    columns: Columns
    values: Array

    def of(self, scores: Scores) -> Array:
        """Each row's expected rating. It is summed in one order, however the matrix is laid out."""
        scores.require_probabilities()
        expected = np.zeros(len(scores.values))
        for at in self.values.argsort():
            expected += np.multiply(scores.values[:, at], self.values[at], dtype=np.float64)
        return expected

    def describe(self) -> str:
        """A line for the printed result."""
        classes, values = self.columns.classes, self.values.tolist()
        if classes == values:
            return "The cuts are of each row's expected rating"
        ends = (f"{classes[values.index(end)]!r} is {end:g}" for end in (min(values), max(values)))
        return f"The cuts are of each row's expected rating, where {' and '.join(ends)}"

    def of_new(self, y_pred: Data, kind: ScoreKind, declared: ScoreKind | None) -> Array:
        """The same for new rows, which hold the fit's `kind` unless another is `declared`."""
        scores = self.columns.check(y_pred, "y_pred", kind, declared)
        if scores.values.ndim == 1:
            raise ValueError("y_pred has one column, but the fit is for 2 classes; pass both.")
        return self.of(scores)


def expectation_of(task: Classification, scale: list[Label], given: Predictions) -> Expectation:
    """Ratings count as their own numbers if the metric spaces them so, and else by position."""
    classes = task.problem.scores.columns or []
    places = rating_places(scale, task.problem.scale is not None)
    if -1 in (at := positions(classes, scale)):
        raise ValueError(
            f"y_pred has a column for {classes[at.index(-1)]!r}, which is not on the scale of "
            f"ratings ({listing(scale)}); drop it, and divide each row by its sum."
        )
    if all(map(is_real, scale)):
        numbers = np.array(scale, np.float64)
        step = np.diff(numbers) / np.diff(places)
        places = numbers if step[0] > 0 and np.allclose(step, step[0]) else places
    return Expectation(columns_as_named(task, classes).fitted_on(given), places[at])


def read_expectation(stored: Reader) -> Expectation | None:
    if not stored.holds("expectation"):
        return None
    own = stored.nested("expectation")
    columns, largest = read_columns(own), float(np.finfo(np.float64).max)
    return Expectation(columns, own.array("values", (len(columns.classes),), (-largest, largest)))
