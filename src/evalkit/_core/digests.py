"""What is kept of masks or sequences: enough of each row to weigh it in any group or resample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.typing import Array
from .._inputs.cases import Block, Cases, join_blocks
from .sums import Sums


class Digest(NamedTuple):
    """Predictions that may be labels are kept as `values`, which serve any reading and any metric.

    Of scores there are `choices`, the truth against the position that the rule gives them; the
    `sums` of each loss, with the rows on their last axis; and `scores` only if a metric needs them.
    """

    n_rows: int
    n_ignored: int
    values: Cases | None = None
    choices: Cases | None = None
    sums: dict[str, list[Sums]] | None = None
    scores: Cases | None = None


def join_digests(parts: Sequence[tuple[int, Digest]]) -> Digest:
    """Each part has the number of its first row, which may have begun in the part before."""
    n_rows = parts[-1][0] + parts[-1][1].n_rows

    def joined(columns: list[Cases | None]) -> Cases | None:
        blocks = [Block(at, own) for (at, _), own in zip(parts, columns) if own is not None]
        if not blocks:
            return None
        every_row = Block(0, Cases(np.zeros(n_rows, np.int64), *np.zeros((2, 0), np.uint8)))
        return join_blocks([every_row, *blocks, every_row]).cases

    sums: dict[str, list[tuple[Array, Array]]] = {}
    for first, part in parts:
        rows = slice(first, first + part.n_rows)
        for key, pieces in (part.sums or {}).items():
            if key not in sums:
                shapes = [(*np.shape(piece.total)[:-1], n_rows) for piece in pieces]
                sums[key] = [(np.zeros(n_rows), np.zeros(shape)) for shape in shapes]
            for (weight, total), piece in zip(sums[key], pieces):
                weight[rows] += piece.weight
                total[..., rows] += piece.total
    return Digest(
        n_rows,
        sum(part.n_ignored for _, part in parts),
        joined([part.values for _, part in parts]),
        joined([part.choices for _, part in parts]),
        {key: [Sums(*piece) for piece in pieces] for key, pieces in sums.items()},
        joined([part.scores for _, part in parts]),
    )
