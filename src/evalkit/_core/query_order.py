"""Order a long table's rows by query and falling score, sorting only those that can come first."""

import functools
import math

import numpy as np

from .. import _blocks
from .._inputs.labels import Coded, starts_run
from .._typing import Array
from .sorting import stable_order

# With more, the bound on a query's k-th score is tighter, and takes longer to find.
_BUCKETS_PER_PLACE = 2


def ranked_order(codes: Array, scores: Array) -> Array:
    """The rows by query and then falling score. Tied rows keep their order."""
    by_score = stable_order(scores, is_falling=True)
    return by_score.take(stable_order(codes.take(by_score)))


def contenders(queries: Coded, scores: Array, depth: int | None) -> Array:
    """The retrieved rows, less most of those that `depth` others of their query outscore.

    A query's rows are dealt into buckets. The k-th greatest of the buckets' highest scores is at
    most the query's k-th score, so a row below it is not among the first k, nor tied with them.
    """
    codes, n_queries = queries.codes, len(queries.classes)
    scores = scores.view(np.uint8) if scores.dtype == bool else scores
    is_float = scores.dtype.kind == "f"
    if depth is None or (n_buckets := depth * _BUCKETS_PER_PLACE) * n_queries >= len(scores):
        return np.flatnonzero(scores > -math.inf) if is_float else np.arange(len(scores))

    highest = np.full(n_queries * n_buckets, -math.inf if is_float else scores.min(), scores.dtype)
    buckets = _scattered(_blocks.SIZE)[: len(scores)] % n_buckets
    for block in _blocks.slices(len(scores), _blocks.SIZE):
        cells = np.multiply(codes[block], n_buckets, dtype=np.intp)
        cells += buckets[: len(cells)]
        np.maximum.at(highest, cells, scores[block])
    table = highest.reshape(n_queries, n_buckets)
    table.sort(axis=1)
    bound = table[:, -depth].copy()
    if is_float:
        np.maximum(bound, np.finfo(scores.dtype).min, out=bound)

    def of_block(block: slice) -> Array:
        found: Array = np.flatnonzero(scores[block] >= bound.take(codes[block]))
        return found + block.indices(len(scores))[0]

    return np.concatenate(_blocks.map_blocks(of_block, len(scores)))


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
