"""What calibration and stacking share: their rows, their safe output and their scores."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ..._base.typing import Array
from ..._base.warnings import held_back
from ..._core.arithmetic import effective_rows, per_entry, total
from ..._core.score_rows import BinaryRows, ClassRows
from ..._core.scores import LinkedScores, Scores
from ..._engine.classification import Classification
from ..._inputs.labels import positions
from ..._inputs.weights import Weights
from ..._reading.problem import Problem
from ..._registry import resolve
from ..folds import Folds
from .class_columns import Columns, columns_of

_Candidate = TypeVar("_Candidate")

# The options that both verbs refuse, and why.
OF_LABELS = {"task": "each row has one class", "threshold": "it gives probabilities, and no labels"}
FLOOR = 1e-12
CEILING = math.nextafter(1 - FLOOR, 0)  # 1 - FLOOR rounds to slightly less than FLOOR away from 1


class Truth(NamedTuple):
    """Each row's true column; for two classes, 1 if it is positive and else 0."""

    columns: Columns
    codes: Array
    weights: Weights
    problem: Problem

    @property
    def weight(self) -> Array:
        return self.weights.of_rows(len(self.codes))

    @property
    def strata(self) -> Array:
        """Codes to deal folds by, which the order of the columns does not change."""
        if self.columns.is_binary:
            return self.codes
        return np.take(positions(self.columns.classes, sorted(self.columns.classes)), self.codes)

    def take(self, rows: Array) -> "Truth":
        return self._replace(codes=self.codes[rows], weights=self.weights.take(rows))

    def effective_size(self) -> float:
        """The number of equally weighted rows that would tell as much, after Kish."""
        return effective_rows(self.weight / self.weight.max())

    def scores(
        self, names: Iterable[str], values: Array, *, are_logits: bool = False
    ) -> dict[str, float]:
        """Metrics of the positive class's probabilities or logits, or of every class's."""
        given = Scores(values, "y_proba", "score" if are_logits else "proba")
        probabilities = given
        if are_logits:
            probabilities = LinkedScores(values, "y_proba", is_softmax=values.ndim == 2)
        found = {}
        with held_back():  # the input's own faults were reported when it was read
            for name, metric in resolve(names).items():
                is_ranked = metric.needs == "score" and self.columns.is_binary
                rows = self._rows(given if is_ranked else probabilities)
                found[name] = float(self.problem.plan(metric)[0].run(rows))
        return found

    def _rows(self, scores: Scores) -> BinaryRows | ClassRows:
        if self.columns.is_binary:
            return BinaryRows(self.codes, scores, self.weights)
        classes, ignored = self.columns.classes, self.problem.options.ignore_label
        no_class = classes.index(ignored) if ignored is not None and ignored in classes else None
        return ClassRows(classes, self.codes, scores, self.weights, 0, no_class)


def logits_of(scores: LinkedScores, columns: Columns) -> Array:
    """The positive class's log odds, or every class's logit measured from the row's highest."""
    logits = scores.logits
    if columns.is_binary and logits.ndim == 2:
        return np.subtract(logits[:, columns.positive], logits[:, 1 - columns.positive])
    return logits


def read_truth(task: Classification) -> Truth:
    """The truth, which must have something to fit to."""
    weights = task.observations.weights
    truth = Truth(*columns_of(task), weights, task.problem)
    if np.count_nonzero(np.bincount(truth.codes, weights.values)) < 2:
        raise ValueError(
            "y_true has weight in one class only, so there is nothing to fit; pass rows of at "
            "least two classes."
        )
    return truth


def kept_inside(probabilities: Array) -> Array:
    """Probabilities away from 0 and 1, with the rows of a matrix summing to 1."""
    if probabilities.ndim == 2:
        probabilities = np.maximum(probabilities, FLOOR)
        probabilities /= per_entry(total(probabilities))
    return np.clip(probabilities, FLOOR, CEILING)


def as_given(probabilities: Array, columns: Columns, has_columns: bool) -> Array:
    """The positive class's probabilities as two columns, if that is how they came."""
    if has_columns and columns.is_binary:
        both = [np.clip(1 - probabilities, FLOOR, CEILING), probabilities]
        probabilities = np.stack(both if columns.positive else both[::-1], 1)
    return columns.handed_out(probabilities)


def held_out_losses(
    truth: Truth,
    folds: Folds,
    options: Sequence[_Candidate],
    predict: Callable[[Array, Array], Iterable[Array]],
) -> dict[_Candidate, float]:
    """Each option's out-of-fold log loss. `predict(train, test)` yields each one's predictions."""
    sums, whole, weight = np.zeros(len(options)), 0.0, truth.weight
    for train, test in folds:
        if weight[train].any() and (share := float(total(weight[test]))):
            tested = truth.take(test)
            losses = [tested.scores(["log_loss"], p)["log_loss"] for p in predict(train, test)]
            sums += share * np.array(losses)
            whole += share
    return dict(zip(options, (sums / (whole or 1)).tolist()))
