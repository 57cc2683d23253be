"""Summaries that merge by arithmetic, of all the rows or of each group."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Label, Numbers
from ..._core.arithmetic import ignoring_underflow
from ..._core.counts import ClassCounts, Outcomes
from ..._core.finish import InBatches
from ..._core.parts.summaries import Piece, Pieces
from ..._core.sums import Sums
from ..._registry import Metric
from .kept_rows import unite

_Merge = Callable[[Pieces, Pieces], Pieces]


class Totals(NamedTuple):
    """Each metric's pieces, in the caller's weights. With `keys`, groups lie along the last axis.

    Rows that weigh nothing leave no pieces.
    """

    keys: list[Label] | None
    n_rows: Numbers
    weight: Numbers
    pieces: dict[str, Pieces]

    @property
    def size(self) -> int:
        """Roughly how many numbers it holds."""
        size = len(self.keys or ())
        for first, *_ in self.pieces.values():
            size = max(size, getattr(arrays(first)[-1], "size", 1))
        return size


def arrays(piece: Piece) -> Sequence[Numbers]:
    """A piece's numbers, with any groups on the last axis."""
    if isinstance(piece, ClassCounts):
        return piece.weight, np.moveaxis(np.array(piece.outcomes), -1, 1)
    numbers: Sequence[Numbers] = piece[:2] if isinstance(piece, Sums) else piece
    return numbers


def remake(piece: Piece, numbers: Sequence[Numbers]) -> Piece:
    """A piece of the same kind with other numbers."""
    if isinstance(piece, ClassCounts):
        outcomes = Outcomes(*np.moveaxis(np.asarray(numbers[1]), 1, -1))
        return ClassCounts(piece.classes, outcomes, numbers[0], 1.0, piece.layout)
    return type(piece)(*numbers)


@ignoring_underflow
def add_up(totals: Sequence[Totals], metrics: dict[str, Metric]) -> Totals:
    pieces, summed = {}, dict.fromkeys(key for batch in totals for key in batch.pieces)
    if totals[0].keys is None:
        for key in summed:
            found = [batch.pieces[key] for batch in totals if key in batch.pieces]
            if _have_other_labels(found):
                pieces[key] = (_add_by_label([own[0] for own in found]),)
            else:
                pieces[key] = reduce(_merger(metrics[key]), found)
        return Totals(None, sum(t.n_rows for t in totals), sum(t.weight for t in totals), pieces)

    keys, found_at = unite([batch.keys or [] for batch in totals])
    places = [slice(None) if at is None else at for at in found_at]
    n_rows, weight = np.zeros(len(keys), np.int64), np.zeros(len(keys))
    for batch, at in zip(totals, places):
        n_rows[at] += np.asarray(batch.n_rows)
        weight[at] += batch.weight
    for key in summed:
        having = [(own.pieces[key], at) for own, at in zip(totals, places) if key in own.pieces]
        own_pieces, own_places = zip(*having)
        aligned = _with_same_labels(own_pieces)
        pieces[key] = _scatter(aligned, own_places, len(keys), _merger(metrics[key]))
    return Totals(keys, n_rows, weight, pieces)


def _merger(metric: Metric) -> _Merge:
    way = metric._plan and metric._plan.in_batches
    own = way.merge if isinstance(way, InBatches) else None
    return own or (lambda first, second: tuple(a.merge(b) for a, b in zip(first, second)))


def _have_other_labels(found: Sequence[Pieces]) -> bool:
    """Lists of labels give each batch the counts of those that it happens to hold."""
    first = found[0][0]
    if not isinstance(first, ClassCounts) or first.layout != "lists":
        return False
    return any(pieces[0].classes != first.classes for pieces in found)


def _add_by_label(counts: Sequence[ClassCounts]) -> ClassCounts:
    """Each summary touches only its own labels, so that a merge does not cost all for each."""
    labels, places = unite([own.classes for own in counts])
    outcomes, covered = np.zeros((4, len(labels))), np.zeros(len(labels))
    weight: Numbers = 0.0
    for own, at in zip(counts, places):
        where = slice(None) if at is None else at
        outcomes[:, where] += own.outcomes
        covered[where] += own.weight
        weight = weight + own.weight
    outcomes[3] += weight - covered  # the rows of a summary that lacks a label are its negatives
    return ClassCounts(labels, Outcomes(*outcomes), weight, 1.0, "lists")


def _with_same_labels(found: Sequence[Pieces]) -> Sequence[Pieces]:
    if not _have_other_labels(found):
        return found
    labels, _ = unite([pieces[0].classes for pieces in found])
    return [(pieces[0].select(labels),) for pieces in found]


def _scatter(
    found: Sequence[Pieces], places: Sequence[Array | slice], size: int, merge: _Merge
) -> Pieces:
    """Merge pieces that each cover some of the groups. Zeros summarise no rows."""
    held: list[list[Array]] = [
        [np.zeros((*np.shape(numbers)[:-1], size)) for numbers in arrays(piece)]
        for piece in found[0]
    ]
    for pieces, at in zip(found, places):
        so_far = tuple(remake(p, [a[..., at] for a in own]) for p, own in zip(pieces, held))
        with np.errstate(all="ignore"):
            merged = merge(so_far, pieces)
        for piece, own in zip(merged, held):
            for target, numbers in zip(own, arrays(piece)):
                target[..., at] = numbers
    return tuple(remake(piece, own) for piece, own in zip(found[0], held))
