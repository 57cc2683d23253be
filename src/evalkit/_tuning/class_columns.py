"""Which class each column of scores speaks of, when fitting and again when predicting."""

from typing import NamedTuple

import numpy as np

from .._core.score_arguments import arrange
from .._core.score_rows import ClassRows, Scores
from .._inputs.classes import codes_among, positive_class, standard_pair, warn_if_columns_disagree
from .._inputs.labels import Coded
from .._inputs.numbers import as_numbers
from .._inputs.weights import UNWEIGHTED
from .._storage.plain import Reader
from .._typing import Array, Data, Label


class Columns(NamedTuple):
    """The classes in the order of a matrix's columns; of two, the position of the positive one."""

    classes: list[Label]
    positive: int

    @property
    def is_binary(self) -> bool:
        """Whether there are two classes."""
        return len(self.classes) == 2

    def negative_first(self) -> list[Label]:
        """Two classes, with the positive one second."""
        return self.classes if self.positive else self.classes[::-1]

    def check(self, data: Data, name: str, *, are_labels: bool = False) -> Scores:
        """Scores of these classes, or of these labels, of which even two need a column each."""
        scores = Scores(as_numbers(data, name), name)
        shape, width = scores.values.shape, len(self.classes)
        takes_vector = self.is_binary and not are_labels
        if shape[1:] != (width,) and not (takes_vector and len(shape) == 1):
            one, many = ("label", "labels") if are_labels else ("class", "classes")
            either = "one score per row, or " * takes_vector
            raise ValueError(
                f"{name} has shape {shape}, but the fit is for {width} {many}; pass {either}one "
                f"column per {one}."
            )
        warn_if_columns_disagree(data, self.classes, name)
        return scores

    def select(self, values: Array) -> Array:
        """The positive class's scores, or every column where there are more than two classes."""
        return values[:, self.positive] if self.is_binary and values.ndim == 2 else values


def assign_columns(
    truth: Coded, scores: Scores, given: Data, pos_label: Label, labels: list[Label] | None
) -> tuple[Columns, Array]:
    """The columns, and each row's true one; for two classes, 1 if it is positive and else 0."""
    if isinstance(pos_label, np.generic):
        pos_label = pos_label.item()
    rows = arrange(truth, scores, UNWEIGHTED, pos_label, labels, "never")
    if isinstance(rows, ClassRows):
        columns = Columns(rows.classes, rows.positive)
        if labels is None:
            warn_if_columns_disagree(given, rows.classes, scores.name)
    else:
        classes = labels or standard_pair(truth.classes) or truth.classes
        positive = positive_class(sorted(classes), pos_label, "never")
        if len(classes) < 2 or positive not in classes:
            raise ValueError(
                f"y_true holds only {truth.classes[0]!r}, so nothing names the other class; list "
                "both in labels=."
            )
        columns = Columns(classes, classes.index(positive))
    order = columns.negative_first() if columns.is_binary else columns.classes
    return columns, codes_among(truth, order, "y_true")


def read_columns(stored: Reader) -> Columns:
    """Stored columns."""
    part = stored.part("columns")
    return Columns(part.labels("classes"), part.count("positive", 2))
