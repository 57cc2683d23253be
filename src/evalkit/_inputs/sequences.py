"""Lists of labels, coded in one pass. An array for each short list would cost ten times as much."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from .._base import blocks
from .._base.typing import Array, Data
from .indicators import holds_collections
from .masks import Cases
from .pairing import NAMES
from .ragged import as_rows

_ROWS_IN_CACHE = 256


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
    seen: dict[Any, int] = defaultdict(count().__next__)
    try:
        (lengths, true), (others, predicted) = (
            _coded(as_rows(data, name), seen) for data, name in zip((y_true, y_pred), NAMES)
        )
    except TypeError:
        return None
    if not (seen and np.array_equal(lengths, others)):
        return None
    if all(isinstance(label, str) for label in seen):
        return CodedLists(Cases(lengths, true, predicted), list(map(str, seen)))
    if not all(type(label) is int and abs(label) < 2**63 for label in seen):
        return None
    numbers = np.array(list(seen))
    return CodedLists(Cases(lengths, numbers.take(true), numbers.take(predicted)), None)


def _coded(rows: Array | Sequence[Data], seen: dict[Any, int]) -> tuple[Array, Array]:
    """The rows' lengths and their labels' codes. TypeError unless they are lists of labels."""
    lengths, codes = list[int](), list[Array]()
    for block in blocks.slices(len(rows), _ROWS_IN_CACHE):
        some = rows[block]
        if not set(map(type, some)) <= {list, tuple, np.ndarray}:
            raise TypeError
        lengths += map(len, some)
        if type(next(chain.from_iterable(some), "")) not in (str, int, np.str_):
            raise TypeError  # scores, or arrays of numbers, which are quicker as they are
        try:
            codes.append(np.frombuffer(bytearray(map(seen.__getitem__, chain(*some))), np.uint8))
        except ValueError:  # there are over 256 labels
            codes.append(np.fromiter(map(seen.__getitem__, chain(*some)), np.int32))
    return np.array(lengths), np.concatenate(codes)
