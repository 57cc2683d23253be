"""The mean of several models' outputs for the same rows, or their most common label."""

import numpy as np

from ..._base.typing import Array, Data, Label
from ..._inputs.containers import is_sparse
from ..._inputs.labels import as_labels
from ..._reading.arguments import Argument
from ..._reading.estimators import PREDICTIONS
from .target import Target


class Average:
    """Several models' outputs as a running sum, and as votes for as long as they may be labels."""

    def __init__(self, method: str, target: Target) -> None:
        self._n_added, self._sum = 0, np.zeros(())
        has_classes = target.task in ("binary", "multiclass", "multilabel")
        self._are_labels = method == PREDICTIONS and has_classes
        self._are_labels &= target.options.input in (None, "label")
        self._votes: dict[Label, Array] = {}

    def add(self, output: Data) -> None:
        """Take in one more model's output."""
        given = Argument(output.toarray() if is_sparse(output) else output, "the prediction")
        self._are_labels &= not given.has_fractions
        if self._are_labels and not given.width:
            # Each bonus outweighs all the later ones, so the earliest model's choice wins a tie.
            vote = 1 + 0.5 ** (self._n_added + 1)
            for code, label in enumerate(given.coded.classes):
                is_chosen = given.coded.codes == code
                self._votes[label] = self._votes.get(label, 0) + is_chosen * vote
        if given.is_numeric:
            self._sum = self._sum + given.numbers.astype(np.float64)
        self._n_added += 1

    def result(self) -> Array:
        """The mean, or the labels that most models chose."""
        mean = self._sum / self._n_added
        if not self._are_labels:
            return mean
        if not self._votes:  # a 0/1 matrix, where half the models suffice for a label
            return (mean >= 0.5).astype(np.int64)
        return as_labels(list(self._votes), np.argmax(list(self._votes.values()), axis=0))


def require_averages(target: Target, option: str) -> None:
    """Refuse an option that averages predictions, where those are ranked lists."""
    if target.task == "ranking" and not target.is_long:
        raise ValueError(
            f"{option} averages the folds' predictions, and ranked lists have no mean; predict "
            "scores, with query= or task='multiclass'."
        )


def mean_of_repeats(output: Data, n_repeats: int, method: str, target: Target) -> Array:
    """Each row's average, from an output that has each row's repeats one after another."""
    average = Average(method, target)
    for repeat in range(n_repeats):
        average.add(output[repeat::n_repeats])
    return average.result()
