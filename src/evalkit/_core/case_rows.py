"""Rows that each hold many cases. Weights, groups and resamples go by row."""

from typing import NamedTuple

import numpy as np

from .._base.caching import cached_property
from .._base.typing import Array, Label
from .._inputs.labels import encode
from .._inputs.ragged import owners
from .._inputs.weights import Weights
from .counts import Outcomes
from .label_rows import LabelRows


class ClassesInRows(NamedTuple):
    """An entry for each class that a row has or is predicted to have, in the order of the classes.

    `sizes` has the number of elements in every row.
    """

    row: Array
    code: Array
    outcomes: Outcomes[Array]
    sizes: Array


class CaseLabels:
    """The labels of the cases, of which each row has so many, with the weights of the rows."""

    def __init__(
        self, cases: LabelRows, lengths: Array, counts: Array | None, weights: Weights
    ) -> None:
        self.cases, self._lengths, self._counts, self.weights = cases, lengths, counts, weights
        self.classes = cases.classes

    def reweighted(self, weights: Weights) -> "CaseLabels":
        rows = CaseLabels(self.cases, self._lengths, self._counts, weights)
        rows.by_class = self.by_class
        return rows

    @cached_property
    def by_class(self) -> ClassesInRows:
        """Each row's own unweighted outcomes. Predicting the ignored label is a miss."""
        cases, n_rows, row = self.cases, len(self._lengths), owners(self._lengths)
        counts = np.ones(len(row)) if self._counts is None else self._counts
        codes = np.concatenate([cases.true, cases.predicted], dtype=np.int64, casting="unsafe")
        keys, entry = encode(codes * n_rows + np.tile(row, 2), "classes")
        true, predicted = np.split(entry, 2)
        wrong = counts * (true != predicted)
        tp, fp, fn = (
            np.bincount(at, amounts, len(keys))
            for at, amounts in ((true, counts - wrong), (predicted, wrong), (true, wrong))
        )
        sizes = np.bincount(row, counts, n_rows)
        code, row = np.divmod(np.array(keys), n_rows)
        is_class = code != (-1 if cases.no_class is None else cases.no_class)
        outcomes = (own[is_class] for own in (tp, fp, fn, sizes[row] - tp - fp - fn))
        return ClassesInRows(row[is_class], code[is_class], Outcomes(*outcomes), sizes)

    def outcomes_of(self, label: Label) -> Outcomes[Array]:
        """One class against the rest, in every row."""
        found = self.by_class
        table = np.zeros((4, len(found.sizes)))
        table[3] = found.sizes
        if label in self.classes:
            entries = slice(*found.code.searchsorted(self.classes.index(label) + np.arange(2)))
            table[:, found.row[entries]] = [own[entries] for own in found.outcomes]
        return Outcomes(*table)


def one_apart(cases: LabelRows, counts: Array | None) -> tuple[int, int] | None:
    """The step of 1 or -1 by which most classes are mostly missed, and the elements that are."""
    if not isinstance(cases.classes[0], (int, float)):
        return None
    values = np.array(cases.classes, np.float64)
    steps = values[cases.predicted] - values[cases.true]
    if np.count_nonzero(abs(steps) == 1) < 2:
        return None
    # For each true class, its elements that are predicted as any other, the next and the previous.
    cells = cases.true * np.intp(3) + (steps == 1) + 2 * (steps == -1)
    table = np.bincount(cells, counts, 3 * len(values)).reshape(-1, 3)
    support = table.sum(1, keepdims=True)
    _, *n_missed = (2 * table > support).sum(0).tolist()
    if (most := max(n_missed)) < 2 or 2 * most <= np.count_nonzero(support):
        return None
    step = 1 if n_missed[0] == most else -1
    return step, int(table[:, step].sum())
