"""Metrics of labels at every threshold, from one ranking."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from .._base.blocks import map_items
from .._base.typing import Array, Label
from .counts import Outcomes
from .finish import Plan
from .label_rows import ThresholdRows
from .sorted_counts import SortedCounts

Key = TypeVar("Key")


def sweep(
    plans: Mapping[Key, Plan],
    counts: SortedCounts,
    negative: Label,
    positive: Label,
    *,
    from_above: bool = True,
) -> dict[Key, Array]:
    """Each plan's values at each distinct score, highest first; `from_above` starts above them."""
    classes = sorted([negative, positive])
    ends = np.cumsum([len(piece.scores) for piece in counts.pieces])
    if from_above:
        ends += 1
    values: dict[Key, Array] = {}

    def fill(index: int) -> None:
        outcomes = counts.outcomes_around(index)
        if index or not from_above:  # the threshold above a piece is the last of the piece before
            outcomes = Outcomes(*(np.asarray(cell)[1:] for cell in outcomes))
        second = outcomes if classes[1] == positive else outcomes.mirrored()
        rows = ThresholdRows(classes, second, counts.unit)
        stop = ends[index]
        for key, plan in plans.items():
            found = plan.run(rows)
            assert isinstance(found, np.ndarray)
            if key not in values:
                values[key] = np.empty((ends[-1], *found.shape[1:]))
            values[key][stop - len(found) : stop] = found

    fill(0)  # alone, since it makes room for the rest
    map_items(fill, range(1, len(counts.pieces)), int(ends[-1]))
    return values
