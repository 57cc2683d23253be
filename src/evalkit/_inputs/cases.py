"""The elements of masks or sequences, each of which is a case to classify."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._base.typing import Array


class Cases(NamedTuple):
    """The cases of consecutive rows, laid end to end. `lengths` has their number in each row.

    `predicted` may have a column for each class. Where equal elements have been merged, `counts`
    tells how many each case stands for.
    """

    lengths: Array
    true: Array
    predicted: Array
    counts: Array | None = None

    @property
    def n_elements(self) -> int:
        """How many elements they stand for."""
        return len(self.true) if self.counts is None else int(self.counts.sum())

    def take(self, kept: Array) -> "Cases":
        """The cases at some ascending positions, in as many rows."""
        lengths = np.diff(kept.searchsorted(self.lengths.cumsum()), prepend=0)
        counts = None if self.counts is None else self.counts[kept]
        return Cases(lengths, self.true[kept], self.predicted[kept], counts)


class Block(NamedTuple):
    """Cases from the row `first` on. That row may have begun in the block before."""

    first: int
    cases: Cases

    def row_numbers(self) -> Array:
        """The row of each case."""
        lengths = self.cases.lengths
        if len(lengths) == 1:
            return np.broadcast_to(self.first, lengths.item())
        return np.arange(self.first, self.first + len(lengths)).repeat(lengths)


def join_blocks(blocks: Iterable[Block]) -> Block:
    """A copy of the cases of blocks that follow one another."""
    blocks = list(blocks)
    first, last = blocks[0].first, blocks[-1]
    lengths = np.zeros(last.first + len(last.cases.lengths) - first, np.int64)
    for block in blocks:
        lengths[block.first - first :][: len(block.cases.lengths)] += block.cases.lengths
    parts = [block.cases for block in blocks if len(block.cases.true)] or [last.cases]
    true = concatenated([part.true for part in parts])
    predicted = concatenated([part.predicted for part in parts])
    counts = None
    if any(part.counts is not None for part in parts):
        counts = np.concatenate(
            [np.ones(len(p.true), np.int64) if p.counts is None else p.counts for p in parts]
        )
    return Block(first, Cases(lengths, true, predicted, counts))


def concatenated(arrays: list[Array]) -> Array:
    """Numbers stay numbers beside text, where numpy would spell them."""
    has_text = any(array.dtype.kind not in "biuf" for array in arrays)
    return np.concatenate(arrays, dtype=object if has_text else None)
