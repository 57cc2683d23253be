"""Multiclass ROC AUC over pairs of classes (Hand and Till), in one pass per column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.blocks import map_items
from .._base.typing import Array, Label, Numbers
from .._core.arithmetic import ratio, total
from .._core.finish import Undefined, fill_undefined
from .._core.parts.score_parts import ClassParts
from .._core.score_rows import ClassRows
from .._core.sorting import sort_counts

MOST_CLASSES = 2_000


class PairWins(NamedTuple):
    """`wins[a, b]` weighs the pairs in which column a ranks a row of a above a row of b."""

    classes: Sequence[Label]
    wins: Array
    class_weight: Array

    def mean_area(self, average: str | None, undefined: Undefined) -> Numbers:
        """The mean AUC of the pairs of classes that both occur."""
        first, second = self.class_weight[..., :, None], self.class_weight[..., None, :]
        pairs = first * second * ~np.eye(self.wins.shape[-1], dtype=bool)
        counted = pairs > 0
        share = (first + second) * counted if average == "weighted" else counted
        areas = self.wins / np.where(counted, pairs, 1)
        value = ratio(total(total(areas * share)), total(total(share)))
        message = "ROC AUC needs two classes; it is NaN."
        return fill_undefined(value, undefined.fill, (lambda: message) if undefined.warns else None)


def _wins_of_rows(rows: ClassRows) -> PairWins:
    size, weight = len(rows.classes), rows.weights.values
    class_weight = np.bincount(rows.codes, weight, size).astype(np.float64)

    def wins_of(code: int) -> Array:
        if not class_weight[code]:
            return np.zeros(size)
        scores, members = np.ascontiguousarray(rows.scores.values[:, code]), rows.codes == code
        weights = rows.weights.take(members)
        own = scores[members]
        levels, _, at_level = sort_counts(own, np.zeros(len(own), np.uint8), weights).joined()
        # The class's own distinct scores, rising, and its weight at or above each.
        levels = levels[::-1].copy()
        at_or_above = np.append(at_level.cumsum()[::-1], 0)
        place = levels.searchsorted(scores)
        is_tied = levels.take(place, mode="clip") == scores
        # For every row, the class's weight that scores above it, and half of what ties with it.
        beaten_by = (at_or_above[place] + at_or_above[place + is_tied]) / 2
        return np.bincount(rows.codes, beaten_by if weight is None else beaten_by * weight, size)

    wins = np.array(map_items(wins_of, range(size), rows.scores.values.size))
    return PairWins(rows.classes, wins, class_weight)


def _wins_of_parts(parts: ClassParts) -> PairWins:
    size = len(parts.classes)
    wins = [parts.sum_by_class(parts.outranked_by(code)) for code in range(size)]
    return PairWins(parts.classes, np.stack(wins, -2), parts.sum_by_class(1.0))


def count_wins(rows: ClassRows, average: str | None) -> PairWins:
    """The summary of these rows, or a refusal before any work is done."""
    if average is None:
        raise NotImplementedError("multi_class='ovo' has no value per class; use 'ovr' for that.")
    if average == "micro":
        raise ValueError("With multi_class='ovo', average must be 'macro' or 'weighted'.")
    if len(rows.classes) > MOST_CLASSES:
        raise ValueError(
            f"y_score has {len(rows.classes):,} classes, and multi_class='ovo' takes at most "
            f"{MOST_CLASSES:,}; use multi_class='ovr', which has no limit."
        )
    rows.scores.check_row_sums()
    return _wins_of_parts(rows) if isinstance(rows, ClassParts) else _wins_of_rows(rows)
