"""What calibration and stacking share: their rows, their safe output and their scores."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._core.arithmetic import dot, per_entry, total
from .._core.score_arguments import check_scores
from .._core.score_rows import BinaryRows, ClassRows, Scores
from .._folds import Folds
from .._inputs.classes import as_label_list
from .._inputs.labels import Coded
from .._inputs.weights import Weights
from .._registry import RECORDS, build_plan
from .._typing import Array, Data, Label
from .._warnings import held_back
from .class_columns import Columns, assign_columns

Option = TypeVar("Option")

FLOOR = 1e-12
CEILING = math.nextafter(1 - FLOOR, 0)  # 1 - FLOOR rounds to slightly less than FLOOR away from 1


class Truth(NamedTuple):
    """Each row's true column; for two classes, 1 if it is positive and else 0."""

    columns: Columns
    codes: Array
    weights: Weights

    @property
    def weight(self) -> Array:
        """Each row's weight."""
        return self.weights.of_rows(len(self.codes))

    def take(self, rows: Array) -> "Truth":
        """Some of the rows."""
        return Truth(self.columns, self.codes[rows], self.weights.take(rows))

    def effective_size(self) -> float:
        """The number of equally weighted rows that would tell as much, after Kish."""
        weight = self.weight / self.weight.max()
        return float(total(weight) ** 2 / dot(weight, weight))

    def scores(self, names: Iterable[str], probabilities: Array) -> dict[str, float]:
        """Metrics of the positive class's probabilities, or of every class's."""
        scores, classes = Scores(probabilities, "y_proba"), self.columns.classes
        rows: Any = BinaryRows(self.codes, scores, self.weights)
        if not self.columns.is_binary:
            rows = ClassRows(classes, self.codes, scores, self.weights, 0)
        with held_back():  # the input's own faults were reported when it was read
            return {
                name: build_plan(RECORDS[name], {"multi_class": "ovr"}).run(rows) for name in names
            }


def read_truth(
    y_true: Data, given: Data, name: str, pos_label: Label, labels: Data, sample_weight: Data
) -> tuple[Truth, Scores]:
    """Check the truth against one model's scores."""
    targets, scores, weights = check_scores(y_true, given, sample_weight, name)
    if not isinstance(targets, Coded):
        raise ValueError(
            "y_true is a matrix, and this needs one label per row; fit each label's column by "
            "itself, or pass y_true.argmax(axis=1) for one-hot rows."
        )
    listed = None if labels is None else as_label_list(labels)
    truth = Truth(*assign_columns(targets, scores, given, pos_label, listed), weights)
    if np.count_nonzero(np.bincount(truth.codes, weights.values)) < 2:
        raise ValueError(
            "y_true has weight in one class only, so there is nothing to fit; pass rows of at "
            "least two classes."
        )
    return truth, scores


def kept_inside(probabilities: Array) -> Array:
    """Probabilities away from 0 and 1, with the rows of a matrix summing to 1."""
    if probabilities.ndim == 2:
        probabilities = np.maximum(probabilities, FLOOR)
        probabilities /= per_entry(total(probabilities))
    return np.clip(probabilities, FLOOR, CEILING)


def as_given(probabilities: Array, columns: Columns, has_columns: bool) -> Array:
    """The positive class's probabilities as two columns, if that is how they came."""
    if not (has_columns and columns.is_binary):
        return probabilities
    both = [np.clip(1 - probabilities, FLOOR, CEILING), probabilities]
    return np.stack(both if columns.positive else both[::-1], 1)


def held_out_losses(
    truth: Truth,
    folds: Folds,
    options: Sequence[Option],
    predict: Callable[[Array, Array], Iterable[Array]],
) -> dict[Option, float]:
    """Each option's out-of-fold log loss. `predict(train, test)` yields each one's predictions."""
    sums, whole, weight = np.zeros(len(options)), 0.0, truth.weight
    for train, test in folds:
        if weight[train].any() and (share := total(weight[test])):
            tested = truth.take(test)
            losses = [tested.scores(["log_loss"], p)["log_loss"] for p in predict(train, test)]
            sums += share * np.array(losses)
            whole += share
    return dict(zip(options, (sums / (whole or 1)).tolist()))
