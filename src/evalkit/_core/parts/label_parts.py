"""Parts of rows of labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inputs.labels import encode
from ..._inputs.ragged import owners, places
from ..arithmetic import sum_by
from ..counts import ClassCounts, PairCounts, tallied
from ..label_rows import CountedRows, LabelRows, MultilabelRows
from .bundles import Bundle, Draw


class RowCells(NamedTuple):
    """The cell that each row of a bundle falls in, and one row from each cell."""

    number: Array
    example: Array


def find_cells(models: Sequence[LabelRows], index: Array) -> RowCells:
    """Rows share a cell when they agree in the truth and in every model's prediction."""
    rows = index.ravel()
    number = models[0].true.take(rows)
    for model in models:
        pairs = number.astype(np.intp) * len(model.classes) + model.predicted.take(rows)
        cells, number = encode(pairs, "cells")
    example = np.empty(len(cells), np.intp)
    example[number] = rows
    return RowCells(number.astype(np.intp).reshape(index.shape), example)


class LabelParts(CountedRows):
    """One label per row."""

    def __init__(self, rows: LabelRows, draw: Draw) -> None:
        self._rows, self._draw = rows, draw

    def class_counts(self) -> ClassCounts:
        return self._draw.once((self._rows, "classes"), lambda: self.pair_counts().by_class())

    def pair_counts(self) -> PairCounts:
        return self._draw.once((self._rows, "pairs"), self._count_pairs)

    def _count_pairs(self) -> PairCounts:
        rows, bundle, weights = self._rows, self._draw.bundle, self._draw.weights
        index = bundle.index
        cells = bundle.once((rows, "cells"), lambda: find_cells([rows], index))
        if len(cells.example) <= index.shape[-1]:
            index, weights = cells.example, sum_by(cells.number, weights, len(cells.example))
        true, predicted = (codes[index].astype(np.intp) for codes in (rows.true, rows.predicted))
        return PairCounts(rows.classes, true, predicted, weights, bundle.unit, rows.no_class)


class MultilabelParts:
    """Several labels per row."""

    def __init__(self, rows: MultilabelRows, draw: Draw) -> None:
        self._rows, self._draw = rows, draw

    def class_counts(self) -> ClassCounts:
        return self._draw.once((self._rows, "classes"), self._count_classes)

    def _count_classes(self) -> ClassCounts:
        rows, draw = self._rows, self._draw
        outcomes = tallied(draw.weights, self._tally)
        return ClassCounts(rows.classes, outcomes, draw.weight, draw.bundle.unit, rows.layout)

    def _tally(self, weights: Array) -> list[Array]:
        rows, bundle = self._rows, self._draw.bundle
        n_resamples, n_groups, _ = weights.shape
        flat, shape = weights.reshape(n_resamples, -1), (n_resamples, n_groups, len(rows.classes))
        return [
            sum_by(bins, flat.take(positions, 1), n_groups * len(rows.classes)).reshape(shape)
            for positions, bins in bundle.once((rows, "marks"), lambda: _locate_marks(rows, bundle))
        ]


def _locate_marks(rows: MultilabelRows, bundle: Bundle) -> list[tuple[Array, Array]]:
    """For the hits, false alarms and misses: each one's flat position, and its (group, label)."""
    wanted, found = bundle.index.ravel(), []
    for row, column in rows.cells:
        starts = row.searchsorted(wanted)
        lengths = row.searchsorted(wanted, side="right") - starts
        positions = owners(lengths)
        group = positions // bundle.index.shape[-1]
        label = column[starts[positions] + places(lengths)]
        found.append((positions, group * len(rows.classes) + label))
    return found
