"""Sort scores once and count each class at each distinct score.

Short input is ordered with argsort. Long input takes a faster route to the same counts: numpy sorts
bare integers several times faster than it finds an order, so each score becomes an integer key
with its label in the lowest bit. The keys are first dealt into ranges of value, so that every range
sorts in cache and on any thread. No range spans zero, which frees the sign bit for the label.
"""

from typing import NamedTuple

import numpy as np

from .. import _blocks
from .._inputs.labels import distinct, starts_run
from .._inputs.weights import Weights
from .._typing import Array
from .sorted_counts import Piece, SortedCounts

_SIGN = np.int64(-(2**63))
_MOST_RANGES = 255  # with the split at zero, a range's number fits the byte that numpy radix-sorts
_BIN_BITS = 18
_SAMPLE_SIZE = 8192


def sort_counts(scores: Array, is_positive: Array, weights: Weights) -> SortedCounts:
    """Count scores that hold no NaN. Rows of zero weight leave no trace."""
    weight = weights.values
    if weight is not None and weights.has_zero:
        kept = weight.nonzero()[0]
        scores, is_positive, weight = scores[kept], is_positive[kept], weight[kept]
    if len(scores) > _blocks.SIZE >> 6:
        return SortedCounts(_sort_by_keys(scores, is_positive, weight), weights.unit)
    order = scores.argsort()[::-1]
    weight = None if weight is None else weight[order]
    return SortedCounts([_count_ties(scores[order], is_positive[order], weight)], weights.unit)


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


def stable_order(values: Array, *, is_falling: bool = False) -> Array:
    """The order that sorts numbers without NaN, in which equal ones keep their places."""
    keys = _to_keys(values) ^ (~_SIGN if is_falling else _SIGN)
    if len(keys) > _blocks.SIZE >> 6:
        return _sort_with_order(keys.view(np.uint64))
    return keys.view(np.uint64).argsort(kind="stable")


def _count_ties(scores: Array, is_positive: Array, weight: Array | None) -> Piece:
    """Merge equal neighbours among sorted rows."""
    if weight is None:
        positive = is_positive.astype(bool)
        negative = ~positive
    else:
        positive = weight * is_positive
        negative = weight - positive
    if not np.count_nonzero(scores[1:] == scores[:-1]):
        return Piece(scores, positive, negative)
    starts = starts_run(scores).nonzero()[0]
    dtype = np.int64 if weight is None else np.float64
    return Piece(
        scores[starts], *(np.add.reduceat(c, starts, 0, dtype) for c in (positive, negative))
    )


def _to_keys(scores: Array, any_signed: bool = True) -> Array:
    """int64 keys in the order of the scores, equal exactly where the scores are."""
    if scores.dtype.kind == "f":
        if not any_signed:
            return scores.astype(np.float64, copy=False).view(np.int64)
        return _flip_negative(np.add(scores, 0.0, dtype=np.float64).view(np.int64))  # -0.0 to 0.0
    keys = scores.astype(np.int64, copy=False)
    return keys ^ _SIGN if scores.dtype.kind == "u" else keys


def _from_keys(keys: Array, dtype: np.dtype[np.generic], is_negative: bool) -> Array:
    """Turn a range's keys, which have lost their sign bit, back into scores, in place."""
    if dtype.kind == "f":
        if is_negative:
            np.invert(keys, out=keys)
        keys = keys.view(np.float64)
    elif is_negative != (dtype.kind == "u"):
        keys |= _SIGN
    return keys.astype(dtype, copy=False)


def _flip_negative(bits: Array) -> Array:
    # A negative float's bits grow as it falls, so invert all but its sign.
    flip = bits >> 63
    flip &= ~_SIGN
    bits ^= flip
    return bits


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
    low, high = _to_keys(ends).tolist()
    shift = max(0, (high - low).bit_length() - min(_BIN_BITS, len(scores).bit_length()))
    first, last = low >> shift, high >> shift
    edges = [first, 0] if first < 0 <= last else [first]
    n_ranges = min(_MOST_RANGES, len(scores) // (_blocks.SIZE >> 3))
    if n_ranges > 1:
        sample = np.sort(_to_keys(scores[:: max(1, len(scores) // _SAMPLE_SIZE)])) >> shift
        edges += sample[np.arange(1, n_ranges) * len(sample) // n_ranges].tolist()
    starts = distinct(np.array(edges))
    sizes = np.diff(starts - first, append=last - first + 1)
    numbers = np.arange(len(starts), dtype=np.uint8)
    return _Ranges(shift, first, np.repeat(numbers, sizes), (starts < 0).tolist())


def _sort_by_keys(scores: Array, is_positive: Array, weight: Array | None) -> list[Piece]:
    ends = np.array(_blocks.extremes(scores), scores.dtype)
    any_signed = bool(ends[0] <= 0)
    ranges = _choose_ranges(scores, ends)
    numbers = np.arange(len(ranges.is_negative), dtype=np.uint8)
    # Whole arrays get huge pages; an array per block would spend its time in page faults.
    dealt, merged = np.empty(len(scores), np.int64), np.empty(len(scores), np.uint64)
    dealt_weight = None if weight is None else np.empty(len(scores))

    def deal(block: slice) -> list[int]:
        """Order a block by range, and tell where each range begins and the last one ends."""
        keys = _to_keys(scores[block], any_signed)
        packed = ranges.bins(keys)
        number = ranges.range_of_bin.take(packed, mode="wrap")
        order = number.argsort(kind="stable")
        np.left_shift(keys, 1, out=packed)
        packed |= is_positive[block]
        packed.take(order, out=dealt[block], mode="wrap")
        if weight is not None and dealt_weight is not None:
            weight[block].take(order, out=dealt_weight[block], mode="wrap")
        return [*(number.searchsorted(numbers, sorter=order) + block.start).tolist(), block.stop]

    bounds = _blocks.map_items(deal, _blocks.slices(len(scores), 2 * _blocks.SIZE), len(scores))
    offsets = np.sum(bounds, 0) - sum(at[0] for at in bounds)

    def sort_range(number: int) -> Piece:
        stretches = [slice(at[number], at[number + 1]) for at in bounds]
        packed, sorted_weight = merged[offsets[number] : offsets[number + 1]], None
        np.concatenate([dealt[stretch] for stretch in stretches], out=packed.view(np.int64))
        if dealt_weight is None:
            packed.sort()
        else:
            order = _sort_with_order(packed)
            sorted_weight = np.concatenate([dealt_weight[stretch] for stretch in stretches]).take(
                order
            )
        labels = packed.astype(np.uint8) & 1
        packed >>= 1
        keys, *counts = _count_ties(packed.view(np.int64), labels, sorted_weight)
        if weight is None and len(keys) < len(packed):
            counts = [count.astype(np.min_scalar_type(count.max())) for count in counts]
            packed[: len(keys)] = keys
            keys = packed[: len(keys)].view(np.int64)
        ascending = _from_keys(keys, scores.dtype, ranges.is_negative[number]), *counts
        return Piece(*(column[::-1] for column in ascending))

    occupied = np.diff(offsets).nonzero()[0].tolist()
    return _blocks.map_items(sort_range, occupied[::-1], len(scores))


def _sort_with_order(keys: Array) -> Array:
    """Sort uint64 keys in place and return their order, by packing row numbers under the keys."""
    index_bits = len(keys).bit_length()
    tagged = keys - keys.min()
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
