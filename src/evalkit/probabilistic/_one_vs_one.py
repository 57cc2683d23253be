"""Multiclass ROC AUC over pairs of classes (Hand and Till), in one pass per column."""

import math
from typing import NamedTuple

import numpy as np

from .._blocks import map_items
from .._core.arithmetic import ratio
from .._core.finish import UNIT, Plan, fill_undefined
from .._core.score_rows import ClassRows
from .._core.sorting import sort_counts
from .._typing import Array, Numbers

MOST_CLASSES = 2_000


class _PairWins(NamedTuple):
    """`wins[a, b]` weighs the pairs in which column a ranks a row of a above a row of b."""

    wins: Array
    class_weight: Array


def _count_wins(rows: ClassRows) -> _PairWins:
    size, weight = len(rows.classes), rows.weights.values
    class_weight = np.bincount(rows.codes, weight, size).astype(np.float64)

    def wins_of(code: int) -> Array:
        if not class_weight[code]:
            return np.zeros(size)
        scores, members = np.ascontiguousarray(rows.scores.values[:, code]), rows.codes == code
        weights = rows.weights._replace(values=None if weight is None else weight[members])
        own = scores[members]
        levels, _, at_level = sort_counts(own, np.zeros(len(own), np.uint8), weights).joined()
        levels, at_or_above = levels[::-1].copy(), np.append(at_level.cumsum()[::-1], 0)
        place = levels.searchsorted(scores)
        is_tied = levels.take(place, mode="clip") == scores
        beaten_by = (at_or_above[place] + at_or_above[place + is_tied]) / 2
        return np.bincount(rows.codes, beaten_by if weight is None else beaten_by * weight, size)

    return _PairWins(
        np.array(map_items(wins_of, range(size), rows.scores.values.size)), class_weight
    )


def one_vs_one_plan(rows: ClassRows, average: str | None) -> Plan:
    """The plan for these rows, or a refusal before any work is done."""
    if average is None:
        raise NotImplementedError("multi_class='ovo' has no value per class; use 'ovr' for that.")
    if average == "micro":
        raise ValueError("With multi_class='ovo', average must be 'macro' or 'weighted'.")
    if len(rows.classes) > MOST_CLASSES:
        raise ValueError(
            f"y_score has {len(rows.classes):,} classes, and multi_class='ovo' takes at most "
            f"{MOST_CLASSES:,}; use multi_class='ovr', which has no limit."
        )

    def finish(summary: _PairWins) -> Numbers:
        wins, class_weight = summary
        pairs = np.outer(class_weight, class_weight)
        np.fill_diagonal(pairs, 0)
        counted = pairs > 0
        share = np.add.outer(class_weight, class_weight) if average == "weighted" else counted
        value = ratio((wins[counted] / pairs[counted] * share[counted]).sum(), share[counted].sum())
        return fill_undefined(value, math.nan, lambda: "ROC AUC needs two classes; it is NaN.")

    return Plan(_count_wins, finish, UNIT)
