"""Lists of labels, coded in one pass. An array for each short list would cost ten times as much."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from .._base.typing import Array, Data
from .indicators import holds_collections
from .masks import Cases
from .ragged import as_rows


class CodedLists(NamedTuple):
    """The cases hold whole numbers, which are positions in `texts` if there are those."""

    cases: Cases
    texts: list[str] | None


def coded_lists(y_true: Data, y_pred: Data) -> CodedLists | None:
    """None unless both sides are lists of the same lengths, of text alone or of integers alone.

    `Masks` reads anything else, and says what is wrong with it.
    """
    if not (holds_collections(y_true) and holds_collections(y_pred)):
        return None
    sides = as_rows(y_true, "y_true"), as_rows(y_pred, "y_pred")
    if not all(map(_are_plain_lists, sides)):
        return None
    lengths, others = (np.fromiter(map(len, rows), np.intp, len(rows)) for rows in sides)
    if not np.array_equal(lengths, others):
        return None
    seen: dict[Any, int] = defaultdict(count().__next__)
    try:
        true, predicted = (_codes(rows, seen) for rows in sides)
    except TypeError:  # a list within a list
        return None
    if all(isinstance(label, str) for label in seen):
        return CodedLists(Cases(lengths, true, predicted), list(map(str, seen)))
    if not all(type(label) is int and abs(label) < 2**63 for label in seen):
        return None
    numbers = np.array(list(seen))
    return CodedLists(Cases(lengths, numbers.take(true), numbers.take(predicted)), None)


def _are_plain_lists(rows: Array | Sequence[Data]) -> bool:
    """Arrays of numbers are quicker as they are."""
    types = set(map(type, rows))
    if not types <= {list, tuple, np.ndarray}:
        return False
    if np.ndarray in types and not all(np.ndim(row) for row in rows if type(row) is np.ndarray):
        return False
    first = next((row[0] for row in rows if len(row)), None)
    return isinstance(first, str) or type(first) is int


def _codes(rows: Array | Sequence[Data], seen: dict[Any, int]) -> Array:
    try:
        return np.frombuffer(bytes(map(seen.__getitem__, chain.from_iterable(rows))), np.uint8)
    except ValueError:  # there are over 256 labels
        return np.fromiter(map(seen.__getitem__, chain.from_iterable(rows)), np.int32)
