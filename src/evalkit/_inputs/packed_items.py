"""Items of lists as bytes and as hashes, which are far quicker to make than codes of them all.

Equal items have equal hashes. The reverse is for the caller to confirm, on the bytes.
"""

import functools
import itertools
import operator
from collections.abc import Iterable, Sequence

import numpy as np

from .._base import blocks
from .._base.typing import Array, Data

_WORD = 4  # bytes; in words of 8, a change in the last byte would reach only 8 bits of a hash
_MOST_PADDING = 8  # times the size of the texts, which one long item must not exceed


def cut_to(depth: int | None, rows: Sequence[Data]) -> tuple[Array, Iterable[Data]]:
    """The lengths and the rows, cut one at a time: a list of new lists sets the collector off."""
    lengths = np.fromiter(map(len, rows), np.intp, len(rows))
    if depth is None or lengths.max() <= depth:
        return lengths, rows
    return np.minimum(lengths, depth), map(operator.itemgetter(slice(depth)), rows)


def pack(rows: Sequence[Data], depth: int | None) -> tuple[Array, Array] | None:
    """The rows' lengths, and their texts as bytes of one width. None if they are anything else."""
    lengths, parts = [], []
    for block in blocks.slices(len(rows), 1 + blocks.SIZE // 4 // max(len(rows[0]), 16)):
        sizes, some = cut_to(depth, rows[block])
        lengths.append(sizes)
        if sizes.any():
            filled = some if sizes.all() else itertools.compress(some, sizes.tolist())
            if (part := _in_one_width(filled, int(sizes.sum()))) is None:
                return None
            parts.append(part)
    size = max((part.itemsize for part in parts), default=0) * sum(map(len, parts))
    is_compact = 0 < size <= _MOST_PADDING * sum(part.nbytes for part in parts)
    return (np.concatenate(lengths), np.concatenate(parts)) if is_compact else None


def _in_one_width(rows: Iterable[Data], n_items: int) -> Array | None:
    """None if an item is no text, has a zero byte, or is far longer than the others."""
    try:
        text = "\0".join([*map("\0".join, rows), ""]).encode(errors="surrogatepass")
    except TypeError:
        return None
    is_end = np.frombuffer(text, np.uint8) == 0
    if np.count_nonzero(is_end) != n_items:
        return None
    step, rest = divmod(len(text), n_items)
    if not rest and step >= _WORD and is_end[step - 1 :: step].all():
        return np.frombuffer(text, f"S{step}")
    ends = np.flatnonzero(is_end)
    starts = np.append(0, ends[:-1] + 1)
    sizes = ends - starts
    width = max(int(sizes.max()), _WORD)
    if width > min(_MOST_PADDING * (step + _WORD), n_items + 256):
        return None
    windows = np.ndarray(len(text), f"S{width}", text + bytes(width), strides=(1,))
    items: Array = windows[starts]
    is_own = np.tri(width + 1, width, -1, np.uint8)  # each window runs on into the next item
    items.view(np.uint8)[:] *= is_own.take(sizes, 0).ravel()
    return items


def hashes(items: Array, n_bits: int) -> Array:
    """A number of so many bits for each packed text or 64-bit integer, whatever its padding."""
    width = items.itemsize
    starts = range(0, width, _WORD)

    def of_block(some: Array) -> Array:
        some, sums = np.ascontiguousarray(some), np.zeros(len(some), np.uint64)
        for start, multiplier in zip(starts, _multipliers(len(starts))):
            beyond = max(start + _WORD - width, 0)  # a last word is read from further back
            word = np.ndarray(len(some), "<u4", some, start - beyond, (width,)).astype(np.uint64)
            if beyond:
                word >>= np.uint64(8 * beyond)
            word *= multiplier
            sums += word
        sums >>= np.uint64(64 - n_bits)
        return sums.view(np.int64)

    return blocks.transform(of_block, items, np.int64) if len(items) else np.zeros(0, np.int64)


@functools.lru_cache(64)
def _multipliers(n_words: int) -> Array:
    """Those for fewer words are the first of these."""
    return np.random.default_rng(0).integers(2**64, size=n_words, dtype=np.uint64) | np.uint64(1)
