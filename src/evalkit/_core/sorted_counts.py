"""The summary of a ranking: each distinct score with the weight of either class at it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.blocks import map_items
from .._base.typing import Array, Numbers
from .arithmetic import dot, total
from .counts import Outcomes


class Stretch(NamedTuple):
    """A stretch of distinct scores, highest first. Unweighted counts have a narrow dtype."""

    scores: Array
    positive: Array
    negative: Array

    def weights(self) -> tuple[Numbers, Numbers]:
        """The weight of its positives, and of its negatives."""
        if self.positive.dtype.kind != "b":
            return total(self.positive), total(self.negative)
        n_positive = int(np.count_nonzero(self.positive[::-1]))
        return n_positive, len(self.positive) - n_positive


class Steps(NamedTuple):
    """A piece as formulas read it, with the weight of each class at higher scores than it."""

    positive: Array
    negative: Array
    positive_above: Numbers
    negative_above: Numbers

    def tp(self) -> Array:
        """The positive weight at each score or above."""
        return _running(self.positive, self.positive_above)

    def fp(self) -> Array:
        """The negative weight at each score or above."""
        return _running(self.negative, self.negative_above)

    def outranked(self) -> tuple[Array, Array]:
        """The other class's weight above a negative, and above a positive, with half of a tie."""
        return self.tp() - self.positive / 2, self.fp() - self.negative / 2


class SortedCounts:
    """Pieces in descending order of score, each small enough to be processed in cache."""

    __slots__ = ("_above", "_weights", "negative", "pieces", "positive", "unit")

    def __init__(self, pieces: list[Stretch], unit: float = 1.0) -> None:
        self.pieces, self.unit = pieces, unit
        self._tally([piece.weights() for piece in pieces])

    def _tally(self, weights: list[tuple[Numbers, Numbers]]) -> None:
        """Take note of either class's weight in each piece."""
        self.positive: Numbers = 0.0
        self.negative: Numbers = 0.0
        self._above: list[tuple[Numbers, Numbers]] = []
        self._weights = weights
        for positive, negative in weights:
            self._above.append((self.positive, self.negative))
            self.positive = self.positive + positive
            self.negative = self.negative + negative

    def add_up(self, term: Callable[[Steps], Numbers]) -> Numbers:
        """The sum of a term over the pieces.

        Short input is one piece and long input many, so the term must itself be a sum over the
        steps of its piece. For a maximum, use `largest`.
        """
        if len(self.pieces) == 1:
            return term(self._steps(0))
        return sum(self._of_each_piece(term))

    def misordered(self) -> Numbers:
        """The weight of the pairs whose negative scores above their positive; a tie counts half."""
        return self.add_up(lambda s: dot(s.positive, s.fp()) - dot(s.positive, s.negative) / 2)

    def largest(self, term: Callable[[Steps], Array]) -> Numbers:
        """The greatest value of a term at any score. The term gives one value for each step."""
        of_pieces = self._of_each_piece(lambda steps: term(steps).max(-1))
        greatest: Numbers = np.array(of_pieces).max(axis=0)
        return greatest

    def _steps(self, index: int) -> Steps:
        _, positive, negative = self.pieces[index]
        return Steps(_widen(positive), _widen(negative), *self._above[index])

    def _of_each_piece(self, term: Callable[[Steps], Numbers]) -> list[Numbers]:
        # The terms are light, so threads repay passing the GIL only on the longest input.
        work = sum(piece.positive.size for piece in self.pieces) // 8
        return map_items(lambda index: term(self._steps(index)), range(len(self.pieces)), work)

    def outcomes_around(self, index: int) -> Outcomes:
        """The outcomes of a threshold just above one piece, and then at each of its scores."""
        _, *sides = self.pieces[index]
        reached, missed = [], []
        for side, counts in enumerate(sides):
            above = self._above[index][side]
            below = sum(weights[side] for weights in self._weights[index + 1 :])
            if counts.dtype.kind == "f":  # summed from each end, so that nothing cancels
                reached.append(np.append(above, counts).cumsum())
                missed.append(np.append(below, counts[::-1]).cumsum()[::-1])
            else:
                reached.append(np.append(int(above), _widen(counts)).cumsum().astype(np.float64))
                missed.append((self.positive, self.negative)[side] - reached[-1])
        return Outcomes(*reached, *missed)

    def distinct_scores(self) -> Array:
        """The scores of all the pieces, highest first."""
        return np.concatenate([piece.scores for piece in self.pieces])

    def all_steps(self) -> Steps:
        """All the pieces as one run of steps."""
        _, positive, negative = zip(*self.pieces)
        sides = (np.concatenate(side, -1, dtype=np.float64) for side in (positive, negative))
        return Steps(next(sides), next(sides), 0, 0)

    def joined(self) -> Stretch:
        """All the pieces as one, with float64 counts."""
        scores, positive, negative = zip(*self.pieces)
        sides = (np.concatenate(side, dtype=np.float64) for side in (positive, negative))
        return Stretch(np.concatenate(scores), *sides)


def _widen(counts: Array) -> Array:
    return counts if counts.itemsize == 8 else counts.astype(np.int64)


def _running(counts: Array, start: Numbers) -> Array:
    sums = np.add.accumulate(counts, -1)
    if isinstance(start, np.ndarray):
        return sums + start[..., None]
    # Whole counts stay integers, which numpy accumulates three times as fast.
    return sums + sums.dtype.type(start) if start else sums
