"""Sort scores once and count each class at each distinct score.

Short input is ordered with argsort. Longer input takes a faster route to the same counts: numpy
sorts bare integers several times faster than it finds an order, so each score becomes an integer
key with its label in the lowest bit. The longest is first dealt into ranges of value, so that every
range sorts in cache and on any thread. No range spans zero, which frees the sign bit for the label.

The order of the negatives between two positives changes no curve and no area. So where many columns
each have few positives, a stretch of negatives becomes one step, and only the positives are sorted.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.caching import cached_property
from .._base.typing import Array, Numbers
from .._inputs.labels import distinct, starts_run
from .._inputs.weights import Weights
from .sorted_counts import SortedCounts, Stretch

# With at least this many cells for each positive, that is quicker than a full ranking.
CELLS_PER_POSITIVE = 32
# So many columns are read together, which uses the whole of each line of the cache.
_COLUMNS_AT_ONCE = 16
_SIGN = np.int64(-(2**63))
_MOST_RANGES = 255  # with the split at zero, a range's number fits the byte that numpy radix-sorts
_BIN_BITS = 18
_SAMPLE_SIZE = 8192
# By size in bytes. numpy takes longer to look up a type than to view an array as one.
_FLOAT, _SIGNED, _UNSIGNED = ({n: np.dtype(f"{kind}{n}") for n in (4, 8)} for kind in "fiu")
_ONE = np.array(1, np.uint8)  # which numpy takes up faster than Python's 1


def count_around_positives(
    scores: Array, members: list[Array], weights: Weights
) -> list[SortedCounts]:
    """Each column's ranking, given its positive rows. The steps carry no scores."""
    n_rows, n_columns = scores.shape
    dtype = np.float32 if scores.dtype == np.float16 else scores.dtype

    def of_columns(some: slice) -> list[SortedCounts]:
        columns = np.empty((some.stop - some.start, n_rows), dtype)
        for rows in blocks.slices(n_rows, max(1, blocks.SIZE // (4 * _COLUMNS_AT_ONCE))):
            columns[:, rows] = scores[rows, some].T
        pieces = (_steps(*column, weights.values) for column in zip(columns, members[some]))
        return [SortedCounts([piece], weights.unit) for piece in pieces]

    parts = blocks.map_items(of_columns, blocks.slices(n_columns, _COLUMNS_AT_ONCE), scores.size)
    return [counts for part in parts for counts in part]


def _steps(column: Array, members: Array, weight: Array | None) -> Stretch:
    """The weight below, at and between the positives' scores."""
    marked = np.sort(column[members])
    marked = marked[starts_run(marked)]
    n_steps = 2 * len(marked) + 1
    own_weight = None if weight is None else weight[members]
    positive = np.bincount(2 * marked.searchsorted(column[members]) + 1, own_weight, n_steps)
    if weight is not None:
        step = marked.searchsorted(column)
        if len(marked):  # odd steps are at a marked score, and even ones between two
            step = 2 * step + (marked.take(step, mode="clip") == column)
        step[members] = n_steps
        negative = np.bincount(step, weight, n_steps + 1)[:-1]
    else:
        above = column[column >= marked[0]] if len(marked) else column[:0]
        above.sort()
        edges = np.column_stack([above.searchsorted(marked), above.searchsorted(marked, "right")])
        negative = np.diff(edges.ravel(), prepend=len(above) - len(column), append=len(above))
        negative -= positive
    occupied = np.flatnonzero(positive + negative)[::-1]
    return Stretch(np.empty(0), positive[occupied], negative[occupied])


def sort_counts(scores: Array, is_positive: Array, weights: Weights) -> SortedCounts:
    """Count scores that hold no NaN. Rows of zero weight leave no trace."""
    weight = weights.values
    if weight is not None and weights.has_zero:
        kept = weight.nonzero()[0]
        scores, is_positive, weight = scores[kept], is_positive[kept], weight[kept]
    if is_short(scores):
        order = scores.argsort()[::-1]
        weight = None if weight is None else weight[order]
        return SortedCounts([_count_ties(scores[order], is_positive[order], weight)], weights.unit)
    if weight is None and len(scores) <= 4 * blocks.SIZE:
        return _PackedCounts(scores, is_positive)
    return SortedCounts(_sort_by_keys(scores, is_positive, weight), weights.unit)


def is_short(values: Array) -> bool:
    """Whether so few sort quicker than they turn into keys."""
    return len(values) <= blocks.SIZE >> 6


class _PackedCounts(SortedCounts):
    """Unweighted rows that fit in cache, as a sorted range of keys for either sign.

    The AUC is read off the keys, so the pieces are counted only if something else asks for them.
    """

    def __init__(self, scores: Array, is_positive: Array) -> None:
        self.unit, self._dtype = 1.0, scores.dtype
        has_negative = scores.dtype.kind == "u" or scores.item(scores.argmin()) < 0
        keys = to_keys(scores, has_negative)
        packed = keys + keys  # drops the sign, that of -0.0 too
        packed |= is_positive
        packed = packed.view(_UNSIGNED[packed.itemsize])
        sides = [(packed, False)]
        if has_negative:
            is_below = keys < 0
            sides = [(packed.compress(~is_below), False), (packed.compress(is_below), True)]
        self._ranges: list[tuple[Array, Array, bool]] = []
        weights: list[tuple[Numbers, Numbers]] = []
        for packed, is_negative in sides:
            if len(packed):
                packed.sort()
                n_positive = int(np.count_nonzero(labels := _labels(packed)))
                self._ranges.append((packed, labels, is_negative))
                weights.append((n_positive, len(packed) - n_positive))
        self._tally(weights)

    @cached_property
    def pieces(self) -> list[Stretch]:  # type: ignore[override]
        pieces, step = [], blocks.SIZE >> 3
        for packed, labels, is_negative in self._ranges:
            keys = packed >> _ONE
            starts = sorted({0, *keys.searchsorted(keys[step : -step // 2 : step]).tolist()})
            for start, stop in reversed([*pairwise([*starts, len(keys)])]):
                rising = _count_ties(keys[start:stop], labels[start:stop], None)
                pieces.append(_descending(rising, self._dtype, is_negative))
        self._tally([piece.weights() for piece in pieces])
        return pieces

    def misordered(self) -> Numbers:
        """From the sum of the positives' ranks, where each is above the negatives it ties with."""
        in_order, tied, n_below = 0, 0, 0
        for packed, labels, _ in reversed(self._ranges):
            ranks = labels.nonzero()[0]
            in_order += int(np.add.reduce(ranks)) + n_below * len(ranks)
            n_below += len(packed)
            ends = ((packed[1:] ^ packed[:-1]) == _ONE).nonzero()[0]  # of a tie's negatives
            if len(ends):
                key, middle = packed[ends], ends + 1
                n_positives = packed.searchsorted(key | _ONE, "right") - middle
                tied += int(n_positives.dot(middle - packed.searchsorted(key)))
        positive = self.positive
        return positive * (self.negative + (positive - 1) / 2) - in_order + tied / 2


def _labels(packed: Array) -> Array:
    labels: Array = (packed.astype(_ONE.dtype) & _ONE).view(bool)
    return labels


def sort_rows(scores: Array, marks: Array) -> tuple[Array, Array]:
    """Rank each row of a matrix, highest score first.

    Returns the total of `marks` and the number of entries in each group of tied scores, placed at
    the group's first position, with zeros at its other positions.
    """
    order = scores.argsort(axis=1)[:, ::-1] + np.arange(0, scores.size, scores.shape[1])[:, None]
    ranked = marks.take(order).astype(np.float64, copy=False)
    is_first = starts_run(scores.take(order))
    if is_first.all():
        return ranked, np.ones(scores.shape)
    starts = np.flatnonzero(is_first)
    totals, sizes = np.zeros((2, *scores.shape))
    totals.put(starts, np.add.reduceat(ranked.ravel(), starts))
    sizes.put(starts, np.diff(starts, append=scores.size))
    return totals, sizes


def order_of(values: Array) -> tuple[Array, Array]:
    """The order that sorts values without NaN, and ascending keys that tie where they do."""
    if is_short(values):
        order = values.argsort()
        return order, values.take(order)
    keys = blocks.transform(lambda block: to_keys(block) ^ _SIGN, values, np.int64).view(np.uint64)
    return _sort_with_order(keys), keys


def _count_ties(scores: Array, is_positive: Array, weight: Array | None) -> Stretch:
    """Merge equal neighbours among sorted rows."""
    if weight is None:
        positive = is_positive.astype(bool, copy=False)
        negative = ~positive
    else:
        positive = weight * is_positive
        negative = weight - positive
    if not np.count_nonzero(scores[1:] == scores[:-1]):
        return Stretch(scores, positive, negative)
    starts = starts_run(scores).nonzero()[0]
    if weight is not None:
        return Stretch(
            scores.take(starts), *(np.add.reduceat(c, starts) for c in (positive, negative))
        )
    # Whole counts can come from a running sum, which is far quicker than a sum for each tie.
    dtype = np.int32 if len(scores) < 2**31 else np.int64
    running = np.zeros(len(scores) + 1, dtype)
    running[1:] = positive
    bounds = np.concatenate((starts, (len(scores),)))
    reached = np.add.accumulate(running, dtype=dtype, out=running).take(bounds)
    positive, sizes = reached[1:] - reached[:-1], (bounds[1:] - starts).astype(dtype)
    return Stretch(scores.take(starts), positive, sizes - positive)


def to_keys(scores: Array, any_signed: bool = True) -> Array:
    """Signed integers in the order of the scores, equal exactly where the scores are.

    They have 32 bits for floats of up to that many, and otherwise 64. A caller who knows that
    no score is negative, or -0.0, saves a step with `any_signed=False`.
    """
    if scores.dtype.kind != "f":
        keys = scores.astype(np.int64, copy=False)
        return keys ^ _SIGN if scores.dtype.kind == "u" else keys
    size = max(scores.itemsize, 4)
    if not any_signed:
        return scores.astype(_FLOAT[size], copy=False).view(_SIGNED[size])
    bits = np.add(scores, 0.0, dtype=_FLOAT[size]).view(_SIGNED[size])  # -0.0 to 0.0
    # A negative float's bits grow as it falls, so invert all but its sign.
    flip = bits >> (8 * size - 1)
    flip &= (1 << (8 * size - 1)) - 1
    bits ^= flip
    return bits


def _descending(rising: Stretch, dtype: np.dtype[np.generic], is_negative: bool) -> Stretch:
    """Turn a range around, and in place its keys, which have lost their sign bit, into scores."""
    keys, positive, negative = rising
    if dtype.kind == "f":
        if is_negative:
            np.invert(keys, out=keys)
        keys = keys.view(_FLOAT[keys.itemsize])
    else:
        keys = keys.view(np.int64)
        if is_negative != (dtype.kind == "u"):
            keys |= _SIGN
    return Stretch(keys.astype(dtype, copy=False)[::-1], positive[::-1], negative[::-1])


class _Ranges(NamedTuple):
    """Ranges of keys with about equally many rows, looked up by a key's leading bits."""

    shift: int
    first_bin: int
    range_of_bin: Array
    is_negative: list[bool]

    def bins(self, keys: Array) -> Array:
        bins = keys >> self.shift
        bins -= self.first_bin
        return bins


def _choose_ranges(scores: Array, ends: Array) -> _Ranges:
    low, high = to_keys(ends).tolist()
    shift = max(0, (high - low).bit_length() - min(_BIN_BITS, len(scores).bit_length()))
    first, last = low >> shift, high >> shift
    edges = [first, 0] if first < 0 <= last else [first]
    n_ranges = min(_MOST_RANGES, len(scores) // (blocks.SIZE >> 3))
    if to_keys(ends).itemsize == 4:  # a range of twice as many fits the same cache
        n_ranges //= 2
    if n_ranges > 1:
        sample = np.sort(to_keys(scores[:: max(1, len(scores) // _SAMPLE_SIZE)])) >> shift
        edges += sample[np.arange(1, n_ranges) * len(sample) // n_ranges].tolist()
    starts = distinct(np.array(edges))
    sizes = np.diff(starts - first, append=last - first + 1)
    numbers = np.arange(len(starts), dtype=np.uint8)
    return _Ranges(shift, first, np.repeat(numbers, sizes), (starts < 0).tolist())


def _sort_by_keys(scores: Array, is_positive: Array, weight: Array | None) -> list[Stretch]:
    ends = np.array(blocks.extremes(scores), scores.dtype)
    any_signed = bool(ends[0] <= 0)
    ranges = _choose_ranges(scores, ends)
    numbers = np.arange(len(ranges.is_negative), dtype=np.uint8)
    # Whole arrays get huge pages; an array per block would spend its time in page faults.
    key_type = to_keys(ends).dtype
    dealt, merged = np.empty(len(scores), key_type), np.empty(len(scores), f"u{key_type.itemsize}")
    dealt_weight = None if weight is None else np.empty(len(scores))

    def deal(block: slice) -> list[int]:
        """Order a block by range, and tell where each range begins and the last one ends."""
        keys = to_keys(scores[block], any_signed)
        packed = ranges.bins(keys)
        number = ranges.range_of_bin.take(packed, mode="wrap")
        order = number.argsort(kind="stable")
        np.left_shift(keys, 1, out=packed)
        packed |= is_positive[block]
        packed.take(order, out=dealt[block], mode="wrap")
        if weight is not None and dealt_weight is not None:
            weight[block].take(order, out=dealt_weight[block], mode="wrap")
        return [*(number.searchsorted(numbers, sorter=order) + block.start).tolist(), block.stop]

    bounds = blocks.map_items(deal, blocks.slices(len(scores), 2 * blocks.SIZE), len(scores))
    offsets = np.sum(bounds, 0) - sum(at[0] for at in bounds)

    def sort_range(number: int) -> Stretch:
        stretches = [slice(at[number], at[number + 1]) for at in bounds]
        packed, sorted_weight = merged[offsets[number] : offsets[number + 1]], None
        np.concatenate([dealt[stretch] for stretch in stretches], out=packed.view(key_type))
        if dealt_weight is None:
            packed.sort()
        else:
            order = _sort_with_order(packed)
            sorted_weight = np.concatenate([dealt_weight[stretch] for stretch in stretches])
            sorted_weight = sorted_weight.take(order)
        labels = _labels(packed)
        packed >>= 1
        keys, *counts = _count_ties(packed.view(key_type), labels, sorted_weight)
        if weight is None and len(keys) < len(packed):
            counts = [count.astype(np.min_scalar_type(count.max())) for count in counts]
            packed[: len(keys)] = keys
            keys = packed[: len(keys)].view(key_type)
        return _descending(Stretch(keys, *counts), scores.dtype, ranges.is_negative[number])

    occupied = np.diff(offsets).nonzero()[0].tolist()
    return blocks.map_items(sort_range, occupied[::-1], len(scores))


def _sort_with_order(keys: Array) -> Array:
    """Sort unsigned keys in place and return their order, by packing row numbers under the keys."""
    index_bits = len(keys).bit_length()
    tagged = np.subtract(keys, keys.min(), dtype=np.uint64)
    tagged >>= max(0, int(tagged.max()).bit_length() + index_bits - 64)
    tagged <<= index_bits
    tagged |= np.arange(len(keys), dtype=np.uint64)
    tagged.sort()
    tagged &= (1 << index_bits) - 1
    order: Array = tagged.view(np.int64)
    keys[:] = keys.take(order)
    if (keys[1:] < keys[:-1]).any():  # they differ only in bits that made room for the row number
        repair = keys.argsort(kind="stable")
        keys[:], order = keys.take(repair), order.take(repair)
    return order
