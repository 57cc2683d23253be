"""Order a long table's rows by query and falling score, sorting only those that can come first."""

import functools
import math

import numpy as np

from .._base import blocks
from .._base.typing import Array
from .._inputs.labels import Coded, distinct, starts_run
from .._inputs.ragged import as_matrices, owners, places
from .sorting import to_keys

# With more, the bound on a query's k-th score is tighter, and takes longer to find.
_BUCKETS_PER_PLACE = 2


def ranked_order(codes: Array, scores: Array) -> Array:
    """The rows by query and then falling score. Tied rows keep their order."""
    order = order_of_codes(codes)
    keys = ~to_keys(scores.take(order))  # inverted, so that a rising sort puts the best first

    def sort_queries(starts: Array, sizes: Array, block: slice) -> None:
        steps = np.arange(sizes.max())
        within = keys.take(starts[block] + steps, mode="clip").argsort(axis=1, kind="stable")
        # A row of the matrix runs on into the next query, whose entries are then left out.
        found = (within + starts[block])[within < sizes[block]]
        order[(starts[block] + steps)[steps < sizes[block]]] = order.take(found)

    for starts, sizes in as_matrices(np.bincount(codes)):
        work = functools.partial(sort_queries, starts, sizes)
        blocks.map_blocks(work, len(starts), int(sizes.max()))
    return order


def ranked_order_of_few(codes: Array, scores: Array, n_codes: int) -> Array:
    """`ranked_order`, three times as fast while the codes and the rows leave bits for a score."""
    return ranked_order_and_ties(codes, scores, n_codes)[0]


def ranked_order_and_ties(codes: Array, scores: Array, n_codes: int) -> tuple[Array, Array]:
    """That order, and the places in it that have the code and the score of the one before.

    The code, the score's leading bits and the row make one integer, and a bare sort orders those.
    """
    row_bits, code_bits = len(scores).bit_length(), n_codes.bit_length()
    keys = np.empty(len(scores), np.uint64)

    def fill(block: slice) -> None:
        some = (~to_keys(scores[block].astype(np.float64, copy=False))).view(np.uint64)
        some ^= np.uint64(1 << 63)
        some >>= np.uint64(code_bits + row_bits)
        some |= codes[block].astype(np.uint64) << np.uint64(64 - code_bits - row_bits)
        some <<= np.uint64(row_bits)
        np.bitwise_or(some, np.arange(*block.indices(len(keys)), dtype=np.uint64), out=keys[block])

    blocks.map_blocks(fill, len(keys))
    keys.sort()
    order = (keys & np.uint64((1 << row_bits) - 1)).view(np.int64)
    keys >>= np.uint64(row_bits)
    # Scores that differ only in their last bits are still in the order of their rows.
    is_start = starts_run(keys)
    near = np.flatnonzero(~(is_start & np.roll(is_start, -1)))
    ranked, follows = scores.take(order.take(near)), ~is_start.take(near[1:])
    if len(swapped := np.flatnonzero(follows & (ranked[1:] > ranked[:-1]))):
        starts = np.append(np.flatnonzero(is_start.take(near)), len(near))
        runs = distinct(starts.searchsorted(swapped, "right") - 1)
        sizes = starts[runs + 1] - starts[runs]
        at = starts[runs].repeat(sizes) + places(sizes)
        best = at[ranked_order(owners(sizes), ranked[at])]
        order[near[at]], ranked[at] = order[near[best]], ranked[best]
    return order, near[1:][follows & (ranked[1:] == ranked[:-1])]


def order_of_codes(codes: Array) -> Array:
    """The stable order, sixteen bits at a time, which numpy sorts stably in linear time."""
    order = codes.astype(np.uint16).argsort(kind="stable")
    for shift in range(16, int(codes.max(initial=0)).bit_length(), 16):
        order = order.take((codes.take(order) >> shift).astype(np.uint16).argsort(kind="stable"))
    return order


def contenders(queries: Coded, scores: Array, depth: int | None) -> Array:
    """The retrieved rows, less most of those that `depth` others of their query outscore.

    A query's rows are dealt into buckets. The k-th greatest of the buckets' highest scores is at
    most the query's k-th score, so a row below it is not among the first k, nor tied with them.
    """
    codes, n_queries = queries.codes, len(queries.classes)
    if depth is None or (n_buckets := depth * _BUCKETS_PER_PLACE) * n_queries >= len(scores):
        return np.flatnonzero(scores > -math.inf)

    with np.errstate(over="ignore", under="ignore"):  # rounding only lets a few more rows through
        keys = blocks.transform(lambda some: to_keys(some.astype(np.float32)), scores, np.int32)
    highest = np.full((n_queries, n_buckets), np.iinfo(np.int32).min, np.int32)
    buckets = _scattered(blocks.SIZE)[: len(scores)] % n_buckets
    for block in blocks.slices(len(scores), blocks.SIZE):
        cells = np.multiply(codes[block], n_buckets, dtype=np.intp)
        cells += buckets[: len(cells)]
        np.maximum.at(highest.reshape(-1), cells, keys[block])
    highest.sort(axis=1)
    bound = highest[:, -depth].copy()

    def of_block(block: slice) -> Array:
        is_kept = keys[block] >= bound.take(codes[block])
        is_kept &= scores[block] > -math.inf
        return np.flatnonzero(is_kept) + block.indices(len(scores))[0]

    return np.concatenate(blocks.map_blocks(of_block, len(scores)))


@functools.cache
def _scattered(size: int) -> Array:
    """Numbers without a period, since tables repeat their queries in every pattern."""
    return np.random.default_rng(0).integers(2**31, size=size, dtype=np.int32)


def run_starts(is_start: Array) -> Array:
    """For each entry, the position at which its run begins."""
    starts = np.flatnonzero(is_start)
    return starts.repeat(np.diff(starts, append=len(is_start)))


def tie_starts(codes: Array, scores: Array) -> Array:
    """Among ordered rows, mark the first of each run with one query and one score."""
    is_start: Array = starts_run(codes) | starts_run(scores)
    return is_start
